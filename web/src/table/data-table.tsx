// Any table of the catalogue.
import { urlOf } from "../api";
import { rowLink } from "../data/links";
import { answerFromReport, hasTable, report, storedRowsNote, storedTable } from "../data/report";
import { type Run, scopeOf, state } from "../data/store";
import { useTable } from "../data/use-reply";
import type { TableRequest } from "../protocol";
import { Choice, type Option } from "../ui/controls";
import { labelOf } from "./columns";
import { toCsv } from "./csv";
import { download, downloadBlob } from "./download";
import { TableCard } from "./table-card";
import { useView } from "./use-view";

interface Props {
  run: Run;
  name: string;
  title: string;
  /** Default: what a row is. */
  note?: string;
  /** Overrides the shared selection. */
  request?: Partial<TableRequest>;
  /** Headings by column, where the usual ones would mislead. */
  labels?: Record<string, string>;
}

/** Says so if an exported page has only the first rows of a table. */
export function rowsLeftOff(run: Run, name: string): string | undefined {
  return storedRowsNote(run.name, name);
}

function groupings(keys: string[]): Option[] {
  const others = keys.filter((key) => key !== "name");
  return [
    ["", "Name"],
    ...others.map((key): Option => [`name,${key}`, `Name and ${labelOf(key).toLowerCase()}`]),
  ];
}

function Table({ run, name, title, note, labels, request: overrides }: Props) {
  const info = state.value?.tables.find((table) => table.name === name);
  const subject = { ...scopeOf(run), ...overrides, name };
  const view = useView(name, subject);
  const grouping = view.group ?? overrides?.group_by;
  const request: TableRequest = { ...subject, ...view.paging, group_by: grouping };
  const reply = useTable(request);
  const stored = storedTable(run.name, name);
  const isCut = stored && stored.rows.length < stored.total;
  const leftOff = rowsLeftOff(run, name);
  const onDownload = (): void => {
    const all = { ...request, offset: 0, limit: 0 };
    if (!stored) {
      download(urlOf("table", { ...all, format: "csv" }), `${name}.csv`);
      return;
    }
    const part = isCut ? `-of-first-${stored.rows.length}-rows` : leftOff ? "-merged" : "";
    const file = new Blob([toCsv(answerFromReport(all))], { type: "text/csv" });
    downloadBlob(file, `${name}${part}.csv`);
  };
  const options = groupings(info?.group_by ?? []);
  const controls = !report && !overrides?.group_by && options.length > 1 && (
    <Choice
      label="Group by"
      value={view.group ?? ""}
      options={options}
      onChange={(group) => view.set("group", group)}
    />
  );
  return (
    <TableCard
      title={title}
      note={note ?? (info && `Each row is ${info.row}`)}
      labels={labels}
      reply={reply}
      view={view}
      controls={controls}
      caveat={
        leftOff &&
        `${leftOff} Search, sorting, totals and the CSV cover only these. The viewer has all.`
      }
      onDownload={onDownload}
      linkOf={(row) => rowLink(run, name, row, request)}
    />
  );
}

/** Keyed, so that one table's rows never linger under another's title. */
export function DataTable(props: Props) {
  return hasTable(props.run.name, props.name) ? <Table key={props.name} {...props} /> : null;
}
