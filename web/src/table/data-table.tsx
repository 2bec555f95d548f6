// Any table of the catalogue.
import { urlOf } from "../api";
import { rowLink } from "../data/links";
import { answerFromReport, hasTable, report, storedTable, toCsv } from "../data/report";
import { type Run, scopeOf, state } from "../data/store";
import { useTable } from "../data/use-reply";
import { formatCount } from "../format";
import type { TableRequest } from "../protocol";
import { Choice, type Option } from "../ui/controls";
import { labelOf } from "./columns";
import { download, downloadText } from "./download";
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
  const stored = storedTable(run.name, name);
  if (!stored || stored.rows.length >= stored.total) return undefined;
  const kept = `${formatCount(stored.rows.length)} of ${formatCount(stored.total)}`;
  return `This file has only the first ${kept} rows. For all: stepscope report ${name}`;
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
  const request: TableRequest = { ...subject, ...view.paging, group_by: view.group };
  const reply = useTable(request);
  const onDownload = (): void => {
    const all = { ...request, offset: 0, limit: 0 };
    if (report) downloadText(toCsv(answerFromReport(all)), `${name}.csv`);
    else download(urlOf("table", { ...all, format: "csv" }), `${name}.csv`);
  };
  const options = groupings(info?.group_by ?? []);
  const controls = !report && options.length > 1 && (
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
      footnote={rowsLeftOff(run, name)}
      onDownload={onDownload}
      linkOf={(row) => rowLink(run, name, row)}
    />
  );
}

/** Keyed, so that one table's rows never linger under another's title. */
export function DataTable(props: Props) {
  return hasTable(props.run.name, props.name) ? <Table key={props.name} {...props} /> : null;
}
