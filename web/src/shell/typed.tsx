import { useId } from "preact/hooks";
import { Icon } from "../ui/icon";

interface Props {
  label: string;
  title: string;
  placeholder: string;
  value: string;
  hints?: string[];
  /** Returns why it refuses the text, if it does. */
  onChange: (text: string) => string | undefined;
}

/** A filter that is typed as a list, such as "3,5-8". */
export function Typed({ label, title, placeholder, value, hints = [], onChange }: Props) {
  const id = useId();
  const submit = (input: HTMLInputElement): void => {
    input.setCustomValidity(onChange(input.value.replaceAll(" ", "")) ?? "");
    input.reportValidity();
  };
  return (
    <span class="field typed">
      <label for={id}>{label}</label>
      <input
        id={id}
        key={value}
        class="steps-input"
        autocomplete="off"
        placeholder={placeholder}
        title={title}
        list={hints.length > 0 ? `${id}-hints` : undefined}
        defaultValue={value}
        onInput={(event) => event.currentTarget.setCustomValidity("")}
        onChange={(event) => submit(event.currentTarget)}
      />
      <datalist id={`${id}-hints`}>
        {hints.map((hint) => (
          <option key={hint} value={hint} />
        ))}
      </datalist>
      {value && (
        <button
          type="button"
          class="typed-clear"
          aria-label={`Show all: ${label.toLowerCase()}`}
          onClick={() => onChange("")}
        >
          <Icon name="close" />
        </button>
      )}
    </span>
  );
}
