// The names beside the tracks. They are elements, so that the keyboard can fold and unfold them.
import type { ComponentChildren } from "preact";
import { counted, formatCell } from "../format";
import type { Track } from "../protocol";
import type { Row } from "./layout";
import type { Model } from "./model";

const PREFIXES: Partial<Record<Track["kind"], string>> = { python: "Python", marks: "Marks" };

function nameOfTrack({ kind, name }: Track): string {
  return PREFIXES[kind] ? `${PREFIXES[kind]} · ${name.replace(/ \(.*\)$/, "")}` : name;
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
      const name = <span>{nameOfTrack(row.track)}</span>;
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

function titleOf(row: Row): string | undefined {
  if (row.type === "track")
    return `${nameOfTrack(row.track)}: ${counted(row.track.events, "event")}`;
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
            title={titleOf(row)}
            style={{ top, height: row.height, paddingTop }}
          >
            <Name model={model} row={row} />
          </div>
        );
      })}
    </div>
  );
}
