import { formatCount } from "../format";
import { fitSelection } from "./keys";
import type { Model } from "./model";
import type { Search } from "./search";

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

function SearchBox({ search }: { search: Search }) {
  const [text, matches] = [search.text.value, search.matches.value];
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter") void search.step(event.shiftKey ? -1 : 1);
    // Enter goes on working outside the box, and so do the other keys.
    if (event.key === "Enter" || event.key === "Escape") {
      document.querySelector<HTMLElement>(".tl-tracks")?.focus({ preventScroll: true });
    }
  };
  return (
    <div class="tl-search">
      <input
        type="search"
        aria-label="Search events"
        placeholder="Search events  ( / )"
        spellcheck={false}
        value={text}
        onInput={(event) => search.type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <Button
        name="Previous match"
        hotkey="Shift+Enter"
        icon="‹"
        disabled={!text}
        act={() => search.step(-1)}
      />
      <Button
        name="Next match"
        hotkey="Enter"
        icon="›"
        disabled={!text}
        act={() => search.step(1)}
      />
      <output>
        {matches &&
          (matches.total === 0
            ? "No match in the open ranks"
            : `${formatCount(matches.position + 1)} of ${formatCount(matches.total)}`)}
      </output>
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
  const selected = model.picked.value ?? model.range.value;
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
