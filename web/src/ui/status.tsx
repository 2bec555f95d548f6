// What stands in for content that is on its way, missing or broken.
import type { ComponentChildren } from "preact";
import type { Filter } from "../data/filters";
import { emptiedBy, type Reply } from "../data/use-reply";
import type { TablePage } from "../protocol";
import { select } from "../selection";

export function Message(props: { kind: "warning" | "error"; children: ComponentChildren }) {
  return (
    <div class={`message ${props.kind}`} role={props.kind === "error" ? "alert" : "status"}>
      {props.children}
    </div>
  );
}

export function Empty({ title, children }: { title?: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      {title && <strong>{title}</strong>}
      <p>{children}</p>
    </div>
  );
}

interface Props<T> {
  reply: Reply<T>;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ reply, children }: Props<T>) {
  if (reply.error) return <Message kind="error">{reply.error}</Message>;
  return (
    <div class="loaded" aria-busy={reply.loading}>
      {reply.data ? children(reply.data) : <div class="empty waiting">Loading…</div>}
    </div>
  );
}

/** Shows a table's rows in any way, or else says what would record them. */
export function WithRows({ reply, children }: Props<TablePage>) {
  return (
    <Loaded reply={reply}>
      {(page) => (page.rows.length > 0 ? children(page) : <NoRows page={page} />)}
    </Loaded>
  );
}

export function ClearFilters({ filters }: { filters: Filter[] }) {
  return (
    <span class="clear-filters">
      {filters.map(({ noun, keys }) => (
        <button
          key={noun}
          type="button"
          class="button"
          onClick={() => select(Object.fromEntries(keys.map((key) => [key, undefined])))}
        >
          Drop the {noun} filter
        </button>
      ))}
    </span>
  );
}

export function NoRows({ page }: { page: TablePage }) {
  const filters = emptiedBy.get(page);
  return (
    <Empty title={filters ? "Nothing in this selection" : "Nothing to show"}>
      {page.if_empty || "No row is in this selection."}
      {filters && <ClearFilters filters={filters} />}
    </Empty>
  );
}
