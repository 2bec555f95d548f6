import { screenLink } from "../data/links";
import { selection } from "../selection";

/** A value and its label. */
export type Option = readonly [string, string];

interface ChoiceProps {
  label: string;
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
}

export function Choice({ label, value, options, onChange }: ChoiceProps) {
  // A link may carry a value that is not on offer, such as a list of ranks.
  const all = options.some(([key]) => key === value) ? options : [...options, [value, value]];
  return (
    <label class="field">
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {all.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** The option that the URL names under a key, or else the first. */
export function chosen(key: string, options: readonly Option[]): Option {
  return options.find(([value]) => value === selection.value[key]) ?? options[0] ?? ["", ""];
}

export function Tabs({ screen, tabs }: { screen: string; tabs: readonly Option[] }) {
  const [current] = chosen("tab", tabs);
  return (
    <nav class="tabs" aria-label="Views">
      {tabs.map(([tab, label]) => (
        <a key={tab} href={screenLink(screen, { tab })} aria-current={tab === current && "page"}>
          {label}
        </a>
      ))}
    </nav>
  );
}
