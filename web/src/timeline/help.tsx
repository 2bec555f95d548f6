import type { Model } from "./model";

const SECTIONS: Record<string, [keys: string[], action: string][]> = {
  Move: [
    [["W", "S"], "Zoom in, out (also + and −)"],
    [["A", "D"], "Pan left, right (also ← and →)"],
    [["↑", "↓"], "Scroll"],
    [["Ctrl+wheel"], "Zoom (also ⌘+wheel and pinch)"],
    [["Shift+drag"], "Pan"],
    [["F"], "Fit the selection (also double-click)"],
    [["0"], "Show everything"],
    [["/"], "Search the open ranks, or for a rank"],
    [["Enter", "Shift+Enter"], "Next, previous match or event of a table's row"],
  ],
  Select: [
    [["Click"], "An event"],
    [["Drag"], "A range, to sum what starts in it"],
    [[",", "."], "Previous, next event in the row"],
    [["[", "]"], "Follow an arrow back, forward"],
    [["U"], "The call around the event"],
    [["M"], "Make the event the range"],
    [["Shift+M"], "Keep a mark there, or remove it"],
    [["C"], "Highlight the critical path"],
    [["Esc"], "Deselect"],
  ],
};

export function CloseButton({ close }: { close: () => void }) {
  return (
    <button
      type="button"
      class="tl-button tl-close"
      aria-label="Close"
      title="Close (Esc)"
      onClick={close}
    >
      ×
    </button>
  );
}

export function Help({ model }: { model: Model }) {
  if (!model.showHelp.value) return null;
  const close = (): void => {
    model.showHelp.value = false;
  };
  return (
    <div class="tl-help" role="dialog" aria-label="Keys">
      {Object.entries(SECTIONS).map(([title, entries]) => (
        <section key={title}>
          <h3>{title}</h3>
          <dl>
            {entries.map(([keys, action]) => (
              <div key={action}>
                <dt>
                  {keys.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{action}</dd>
              </div>
            ))}
          </dl>
        </section>
      ))}
      <CloseButton close={close} />
    </div>
  );
}
