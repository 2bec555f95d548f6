// The names beside the tracks. They are elements, so that the keyboard can fold and unfold them.
import type { ComponentChildren } from "preact";
import { counted, formatCell } from "../format";
import type { Track } from "../protocol";
import type { Row } from "./layout";
import type { Model } from "./model";

const PREFIXES: Partial<Record<Track["kind"], string>> = {
  python: "Python",
  samples: "Python samples",
  gc: "Garbage collection",
  gil: "GIL waits, sampled",
  marks: "Marks",
};

const ABOUT: Partial<Record<Track["kind"], string>> = {
  samples: "Stacks seen at intervals. Edges are estimates, and short calls may be missing.",
  gil: "Seen at intervals. Edges are estimates, and short waits may be missing.",
  gc: "Exact times.",
};

function nameOfTrack(model: Model, { kind, name }: Track): string {
  if (kind === "path" && model.slices.ofJob.value) return "Job's critical path";
  if (kind === "path" && model.run.files.some((file) => file.worker > 0))
    return "Critical path, this rank";
  const prefix = PREFIXES[kind];
  if (!prefix) return name;
  // A sampled thread may have no other track to give its name.
  const own = ABOUT[kind] && /\((.+)\)$/.exec(name)?.[1];
  return `${prefix} · ${own || name.replace(/ \(.*\)$/, "")}`;
}

function Fold(props: { open: boolean; toggle: () => void; children: ComponentChildren }) {
  return (
    <button type="button" class="tl-name" aria-expanded={props.open} onClick={props.toggle}>
      {props.children}
    </button>
  );
}

function Name({ model, row }: { model: Model; row: Row }) {
  switch (row.type) {
    case "file": {
      const { file } = row;
      const several = model.run.files.some((f) => f.worker === file.worker && f !== file);
      return (
        <Fold open={row.open} toggle={() => model.setOpen(file, !row.open)}>
          <b>{several ? `${file.label}, window ${file.window}` : file.label}</b>
          <small>{row.note || file.path.split("/").at(-1)}</small>
        </Fold>
      );
    }
    case "track": {
      const hidden = row.track.lanes - row.lanes;
      const name = <span>{nameOfTrack(model, row.track)}</span>;
      if (!row.foldable) return <div class="tl-name">{name}</div>;
      return (
        <Fold open={hidden === 0} toggle={() => model.setUnfolded(row.key, hidden > 0)}>
          {name}
          {hidden > 0 && <small>+{hidden}</small>}
        </Fold>
      );
    }
    case "counters":
      return (
        <Fold open={row.open} toggle={() => model.setUnfolded(row.key, !row.open)}>
          <span>Counters</span>
          <small>{row.count}</small>
        </Fold>
      );
    case "counter":
      return (
        <div class="tl-name">
          <span>{row.counter.name}</span>
          <small>peak {formatCell(row.counter.max, row.counter.unit)}</small>
        </div>
      );
  }
}

function titleOf(model: Model, row: Row): string | undefined {
  if (row.type === "track") {
    const { kind, name, events } = row.track;
    if (kind === "path") return nameOfTrack(model, row.track);
    const title = `${[PREFIXES[kind], name].filter(Boolean).join(" · ")}: ${counted(events, "event")}`;
    return ABOUT[kind] ? `${title}. ${ABOUT[kind]}` : title;
  }
  if (row.type === "counter") return row.counter.name;
  return row.type === "file" ? row.file.path : undefined;
}

export function Labels({ model }: { model: Model }) {
  return (
    <div class="tl-labels">
      {model.visibleRows.value.map((row) => {
        const top = row.top - model.scrollTop.value;
        // The name of a tall track stays in sight for as long as the track does.
        const paddingTop = row.type === "track" ? Math.max(0, Math.min(-top, row.height - 22)) : 0;
        return (
          <div
            key={row.key}
            class={`tl-label tl-label-${row.type}`}
            data-kind={row.type === "track" ? row.track.kind : undefined}
            title={titleOf(model, row)}
            style={{ top, height: row.height, paddingTop }}
          >
            <Name model={model} row={row} />
          </div>
        );
      })}
    </div>
  );
}
