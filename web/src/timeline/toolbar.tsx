import { describeRow, type RowKey } from "../data/row-key";
import { counted, formatCount } from "../format";
import { fitSelection } from "./keys";
import type { Model } from "./model";
import type { Search } from "./search";
import "./toolbar.css";

function Button(props: {
  name: string;
  hotkey: string;
  icon?: string;
  act: () => void;
  disabled?: boolean;
  pressed?: boolean;
}) {
  return (
    <button
      type="button"
      class="tl-button"
      title={`${props.name} (${props.hotkey})`}
      aria-label={props.name}
      aria-pressed={props.pressed}
      disabled={props.disabled}
      onClick={props.act}
    >
      {props.icon ?? props.name}
    </button>
  );
}

function statusOf(search: Search): string {
  const [matches, row] = [search.matches.value, search.row.value];
  if (search.isLookingFurther.value) return "Looking in the other traces…";
  if (!matches) return "";
  const { total, position, isShown, replayed, counts } = matches;
  const inGraphs = `${counted(replayed, "call")} in replayed graphs, without events of their own`;
  if (total === 0) {
    if (replayed > 0) return `This row has only ${inGraphs}`;
    if (!row) return "No match in the open ranks";
    const where = matches.isComplete ? "chosen ranks, steps and range" : "open ranks";
    return row.trace
      ? "This row's event is in no open trace"
      : `No event of this row in the ${where}`;
  }
  const place = isShown
    ? `${formatCount(position + 1)} of ${formatCount(total)}`
    : `${formatCount(total)} found`;
  const files = formatCount(search.candidates().length);
  const part = row && !matches.isComplete ? ` in ${counts.length} of ${files} traces` : "";
  return `${place}${part}${replayed > 0 ? `, and ${inGraphs}` : ""}`;
}

/** Shown while the matches are those of a table's row. */
function RowChip({ row, clear }: { row: RowKey; clear: () => void }) {
  const words = describeRow(row);
  return (
    <div class="tl-row" title={words}>
      <b>Row of {row.table}</b>
      <span>{words}</span>
      <button type="button" aria-label="Leave the row" title="Leave the row" onClick={clear}>
        ×
      </button>
    </div>
  );
}

function SearchBox({ search }: { search: Search }) {
  const [text, row, rank] = [search.text.value, search.row.value, search.rankFiles.value[0]];
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") void search.step(event.shiftKey ? -1 : 1);
    // Enter goes on working outside the box, and so do the other keys.
    if (event.key === "Enter" || event.key === "Escape") {
      document.querySelector<HTMLElement>(".tl-tracks")?.focus({ preventScroll: true });
    }
  };
  const disabled = !row && !text.trim();
  return (
    <div class="tl-search">
      {row && <RowChip row={row} clear={() => search.type("")} />}
      <input
        type="search"
        aria-label="Search events"
        placeholder={row ? "Search" : "Search events or ranks  ( / )"}
        spellcheck={false}
        value={text}
        onInput={(event) => search.type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <Button
        name="Previous match"
        hotkey="Shift+Enter"
        icon="‹"
        disabled={disabled}
        act={() => search.step(-1)}
      />
      <Button
        name="Next match"
        hotkey="Enter"
        icon="›"
        disabled={disabled}
        act={() => search.step(1)}
      />
      {rank && (
        <button type="button" class="tl-button" onClick={() => search.openRank()}>
          Open {rank.label}
        </button>
      )}
      <output>{statusOf(search)}</output>
    </div>
  );
}

export function Toolbar({ model, search }: { model: Model; search: Search }) {
  const toggle = (flag: { value: boolean }) => ({
    pressed: flag.value,
    act: () => {
      flag.value = !flag.value;
    },
  });
  const selected = model.picked.value ?? model.found.value ?? model.range.value;
  return (
    <div class="tl-toolbar">
      <SearchBox search={search} />
      <Button name="Critical path" hotkey="C" {...toggle(model.showPath)} />
      <div class="tl-buttons">
        <Button name="Zoom out" hotkey="S" icon="−" act={() => model.zoom(2)} />
        <Button name="Zoom in" hotkey="W" icon="+" act={() => model.zoom(0.5)} />
        <Button
          name="Fit selection"
          hotkey="F"
          disabled={!selected}
          act={() => fitSelection(model)}
        />
        <Button name="Show all" hotkey="0" act={() => model.show(model.bounds.value)} />
      </div>
      <Button name="Keys" hotkey="?" {...toggle(model.showHelp)} />
    </div>
  );
}
