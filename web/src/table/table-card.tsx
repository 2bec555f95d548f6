// A table with its search box, switches and pager, whatever its rows come from.
import "./table-card.css";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Row } from "../data/rows";
import type { Reply } from "../data/use-reply";
import { counted, formatCount } from "../format";
import type { TablePage } from "../protocol";
import { Card } from "../ui/card";
import { Icon } from "../ui/icon";
import { Empty, Loaded, NoRows } from "../ui/status";
import { visibleColumns } from "./columns";
import { Grid } from "./grid";
import { PAGE_ROWS, type View } from "./use-view";

const TYPING_PAUSE_MS = 200;

function Search({ value, onChange }: { value: string; onChange: (value: string) => void }) {
  const [text, setText] = useState(value);
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    if (text === value) return;
    const timer = setTimeout(() => onChange(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder="Search"
      value={text}
      onInput={(event) => setText(event.currentTarget.value)}
    />
  );
}

function Pager({ page, view }: { page: TablePage; view: View }) {
  const { offset } = view.paging;
  const end = Math.min(offset + PAGE_ROWS, page.total);
  if (offset === 0 && page.total <= PAGE_ROWS) return <span>{counted(page.total, "row")}</span>;
  return (
    <>
      <span>
        {formatCount(offset + 1)}–{formatCount(end)} of {counted(page.total, "row")}
      </span>
      <button
        type="button"
        class="button"
        aria-label="Previous page"
        disabled={offset === 0}
        onClick={() => view.setOffset(offset - PAGE_ROWS)}
      >
        <Icon name="left" />
      </button>
      <button
        type="button"
        class="button"
        aria-label="Next page"
        disabled={end >= page.total}
        onClick={() => view.setOffset(end)}
      >
        <Icon name="right" />
      </button>
    </>
  );
}

interface Props {
  title: string;
  note?: string;
  labels?: Record<string, string>;
  reply: Reply<TablePage>;
  view: View;
  controls?: ComponentChildren;
  /** Beside the pager. */
  footnote?: string;
  /** Above the rows, and there even if a search leaves none. */
  caveat?: string;
  onDownload: () => void;
  linkOf?: (row: Row) => string | undefined;
}

export function TableCard(props: Props) {
  const { reply, view } = props;
  const { sort, search, offset } = view.paging;
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => scroller.current?.scrollTo({ top: 0 }), [sort, search, offset]);
  const page = reply.data;
  // A link may name a page that the table no longer has.
  const total = reply.loading ? undefined : page?.total;
  useEffect(() => {
    if (total !== undefined && offset > 0 && offset >= total)
      view.setOffset(Math.max(Math.ceil(total / PAGE_ROWS) - 1, 0) * PAGE_ROWS);
  }, [total, offset]);
  const isBare = page?.total === 0 && !search && !view.group && !reply.loading;
  const hasDetails = page && visibleColumns(page, true).length > visibleColumns(page, false).length;
  const controls = (
    <>
      {props.controls}
      {hasDetails && (
        <label class="field">
          <input
            type="checkbox"
            checked={view.details}
            onChange={() => view.set("details", view.details ? "" : "1")}
          />
          <span>All columns</span>
        </label>
      )}
      <Search value={search ?? ""} onChange={(text) => view.set("search", text)} />
      <button type="button" class="button" onClick={props.onDownload}>
        <Icon name="download" />
        CSV
      </button>
    </>
  );
  const rows = (page: TablePage): ComponentChildren => {
    if (page.total === 0)
      return search ? <Empty>No row has “{search}”.</Empty> : <NoRows page={page} />;
    return (
      <>
        <div class="grid-scroller" ref={scroller}>
          <Grid
            labels={props.labels}
            page={page}
            details={view.details}
            sort={sort}
            onSort={(next) => view.set("sort", next)}
            linkOf={props.linkOf}
          />
        </div>
        <footer class="grid-footer">
          <span class="grid-footnote">{props.footnote}</span>
          <Pager page={page} view={view} />
        </footer>
      </>
    );
  };
  return (
    <Card title={props.title} note={props.note} controls={!isBare && controls}>
      {props.caveat && <p class="rows-caveat">{props.caveat}</p>}
      <Loaded reply={reply}>{rows}</Loaded>
    </Card>
  );
}
