import "./shell.css";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useState } from "preact/hooks";
import { filtersOf } from "../data/filters";
import { screenLink } from "../data/links";
import { currentRun, type Run, scopeWithoutRange, state, stateError } from "../data/store";
import { useTable } from "../data/use-reply";
import { counted } from "../format";
import { History } from "../screens/history";
import { addressProblems, select, selection } from "../selection";
import { ClearFilters, Empty, Message } from "../ui/status";
import { Tooltip } from "../ui/tooltip";
import { Menu } from "./menu";
import { currentScreen, type Screen } from "./screens";
import { isFiltered, SelectionBar } from "./selection-bar";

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
  const [error, forget] = useErrorBoundary((thrown) => console.error(thrown));
  useEffect(() => {
    if (error) forget();
  }, [selection.value, state.value]);
  return error ? <Message kind="error">This screen failed: {String(error)}</Message> : children;
}

/** One message in place of the same refusal from each of a screen's tables. */
function IfChosenExists({ run, children }: { run: Run; children: ComponentChildren }) {
  const scope = scopeWithoutRange(run);
  const { error } = useTable(
    scope.step || scope.phase ? { ...scope, name: "steps", limit: 1 } : null,
  );
  if (!error || stateError.value) return children;
  return (
    <div class="refusal">
      <Message kind="error">{error}</Message>
      <ClearFilters filters={filtersOf(run, scope)} />
    </div>
  );
}

function AddressProblems({ run }: { run: Run }) {
  const wanted = selection.value.run ?? run.name;
  const problems = [
    ...(wanted === run.name ? [] : [`There is no run named ${wanted}. This is ${run.name}.`]),
    ...addressProblems.value,
  ];
  if (problems.length === 0) return null;
  return (
    <Message kind="warning">
      <p class="warnings">{problems.join(" ")}</p>
      <button type="button" class="link" onClick={() => select({ run: run.name })}>
        Dismiss
      </button>
    </Message>
  );
}

function Content({ run, screen }: { run: Run; screen: Screen }) {
  const view = <screen.view run={run} />;
  return isFiltered(screen.id) ? <IfChosenExists run={run}>{view}</IfChosenExists> : view;
}

function NoRun({ screen }: { screen: Screen }) {
  if (!state.value)
    return stateError.value ? null : <div class="empty waiting">Reading traces…</div>;
  // A recorded job has a log of its steps before it has any trace.
  if (screen.id === "history") return <History />;
  return (
    <Empty title="No traces yet">
      They will appear here as soon as they are written. Record some with stepscope record, or with
      torch.profiler and on_trace_ready=tensorboard_trace_handler(FOLDER). A job under stepscope
      record shows its steps in <a href={screenLink("history")}>History</a> already.
    </Empty>
  );
}

export function App() {
  const screen = currentScreen();
  const run = currentRun.value;
  useEffect(() => {
    document.title = `${screen.title} · Stepscope`;
    // On a phone the menu is wider than the page.
    document
      .querySelector(".menu [aria-current=page]")
      ?.scrollIntoView({ block: "nearest", inline: "center" });
  }, [screen]);
  return (
    <div class="shell">
      <Menu />
      <div class="shell-body">
        <header class="selection-bar">
          <h1>{screen.title}</h1>
          {run && <SelectionBar run={run} screen={screen.id} />}
        </header>
        {stateError.value && <Message kind="error">{stateError.value}</Message>}
        <Warnings warnings={state.value?.warnings ?? []} />
        {run && <AddressProblems run={run} />}
        <main key={`${screen.id} ${run?.name}`} class={screen.id === "timeline" ? "whole" : "page"}>
          <Guard>{run ? <Content run={run} screen={screen} /> : <NoRun screen={screen} />}</Guard>
        </main>
      </div>
      <Tooltip />
    </div>
  );
}
