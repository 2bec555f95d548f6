import "./shell.css";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { currentRun, state, stateError } from "../data/store";
import { counted } from "../format";
import { selection } from "../selection";
import { Empty, Message } from "../ui/status";
import { Tooltip } from "../ui/tooltip";
import { Menu } from "./menu";
import { currentScreen } from "./screens";
import { SelectionBar } from "./selection-bar";

function Warnings({ warnings }: { warnings: string[] }) {
  const [dismissed, setDismissed] = useState<string[]>([]);
  const fresh = warnings.filter((warning) => !dismissed.includes(warning));
  if (fresh.length === 0) return null;
  return (
    <Message kind="warning">
      <div class="warnings">
        {fresh.length > 1 && <strong>{counted(fresh.length, "warning")}</strong>}
        {fresh.map((warning) => (
          <p key={warning}>{warning}</p>
        ))}
      </div>
      <button type="button" class="link" onClick={() => setDismissed(warnings)}>
        Dismiss
      </button>
    </Message>
  );
}

/** Keeps the menu alive if a screen fails to draw. */
function Guard({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary((thrown) => console.error(thrown));
  return error ? <Message kind="error">This screen failed: {String(error)}</Message> : children;
}

function NoRun() {
  if (!state.value)
    return stateError.value ? null : <div class="empty waiting">Reading traces…</div>;
  return (
    <Empty title="No traces yet">
      They will appear here as soon as they are written. Record some with stepscope record, or with
      torch.profiler and on_trace_ready=tensorboard_trace_handler(FOLDER).
    </Empty>
  );
}

export function App() {
  const screen = currentScreen();
  const run = currentRun.value;
  const wanted = selection.value.run;
  useEffect(() => {
    document.title = `${screen.title} · Stepscope`;
  }, [screen]);
  return (
    <div class="shell">
      <Menu />
      <div class="shell-body">
        <header class="selection-bar">
          <h1>{screen.title}</h1>
          {run && <SelectionBar run={run} />}
        </header>
        {stateError.value && <Message kind="error">{stateError.value}</Message>}
        <Warnings warnings={state.value?.warnings ?? []} />
        {run && wanted && wanted !== run.name && (
          <Message kind="warning">
            There is no run named {wanted}. This is {run.name}.
          </Message>
        )}
        <main key={`${screen.id} ${run?.name}`} class={screen.id === "timeline" ? "whole" : "page"}>
          <Guard>{run ? <screen.view run={run} /> : <NoRun />}</Guard>
        </main>
      </div>
      <Tooltip />
    </div>
  );
}
