import { counted, formatShare } from "../format";
import type { JobPath } from "./job-path";
import { hopsIn, MOST_ARROWS } from "./legs";
import type { Model } from "./model";

const MOST_NAMED = 6;
const MOST_OPENED = 8;

function Ranks({ model, path }: { model: Model; path: JobPath }) {
  const ranks = path.shares.value.flatMap(({ file, share }) => {
    const found = model.run.files[file];
    return found ? [{ file: found, share }] : [];
  });
  if (ranks.length === 0) return <span>No step's critical path lies in view.</span>;
  const opened = ranks
    .slice(0, MOST_OPENED)
    .map(({ file }) => file)
    .sort((a, b) => a.file - b.file);
  const hops = hopsIn(path.legs.value ?? [], model.view.value).length;
  const openThem = (): void => {
    const view = model.view.value;
    model.openOnly(opened);
    model.show(view);
  };
  const reveal = (file: (typeof opened)[number]): void => {
    model.setOpen(file, true);
    const row = model.rows.value.find((candidate) => candidate.file.file === file.file);
    model.scrollTop.value = row?.top ?? 0;
  };
  return (
    <>
      <span>In view, the job's critical path runs through</span>
      {ranks.slice(0, MOST_NAMED).map(({ file, share }) => (
        <button key={file.file} type="button" class="tl-rank" onClick={() => reveal(file)}>
          {file.label} <small>{formatShare(share)}</small>
        </button>
      ))}
      {ranks.length > MOST_NAMED && <span>and {ranks.length - MOST_NAMED} more</span>}
      {hops > 0 && (
        <span>
          in {counted(hops, "hop")}
          {hops > MOST_ARROWS && ", drawn once you zoom in"}
        </span>
      )}
      <button type="button" class="tl-button" onClick={openThem}>
        {ranks.length > MOST_OPENED
          ? `Open the first ${MOST_OPENED}`
          : `Open only ${ranks.length === 1 ? "this rank" : "these ranks"}`}
      </button>
    </>
  );
}

export function PathBar({ model, path }: { model: Model; path: JobPath }) {
  if (!path.isWanted.value) return null;
  const [legs, error] = [path.legs.value, path.error.value];
  return (
    <section class="tl-path-bar" aria-label="The job's critical path" aria-busy={!legs && !error}>
      {legs ? (
        <Ranks model={model} path={path} />
      ) : error ? (
        <span role="alert">Each rank shows only its own critical path. {error}</span>
      ) : (
        <span>Following the critical path across ranks…</span>
      )}
    </section>
  );
}
