import "../screens.css";
import "./what-if.css";
import { useEffect, useState } from "preact/hooks";
import type { RequestOf } from "../../api";
import { numberIn, rowsOf } from "../../data/rows";
import { type Run, scopeWithoutRange } from "../../data/store";
import { type Reply, useReply, useTable } from "../../data/use-reply";
import type { Changes, Prediction } from "../../protocol";
import { select, selection } from "../../selection";
import { Card } from "../../ui/card";
import { Icon } from "../../ui/icon";
import { Empty, Loaded } from "../../ui/status";
import { hasSteps } from "../verdict/standing";
import { Glance, Predicted } from "./prediction";
import { Slider } from "./slider";
import { Targets } from "./targets";

const UNCHANGED: Record<keyof Changes, undefined> = {
  scale: undefined,
  factor: undefined,
  comm: undefined,
  host: undefined,
  balance: undefined,
};

/** One request at a time, and then the latest: the positions that a slider passed are never sent. */
function usePrediction(request: RequestOf<"whatif">): Reply<Prediction> {
  const [sent, setSent] = useState(request);
  const reply = useReply("whatif", sent);
  const isBehind = JSON.stringify(sent) !== JSON.stringify(request);
  useEffect(() => {
    if (isBehind && !reply.loading) setSent(request);
  });
  return isBehind ? { data: reply.data, loading: true } : reply;
}

function Levers({ run }: { run: Run }) {
  const summary = useTable({ run: run.name, name: "runs" });
  const { scale, balance } = selection.value;
  return (
    <div class="levers">
      <section>
        <h3>One operator, kernel, function or module</h3>
        <Loaded reply={summary}>
          {(page) => (
            <Targets
              key={selection.value.among}
              run={run}
              hasDevice={Boolean(numberIn(rowsOf(page)[0] ?? {}, "devices"))}
            />
          )}
        </Loaded>
        {scale && (
          <>
            <p class="scaled">
              <code title={scale}>{scale}</code>
              <button
                type="button"
                aria-label="Scale nothing by name"
                onClick={() => select({ scale: undefined, factor: undefined })}
              >
                <Icon name="close" />
              </button>
            </p>
            <Slider name="factor" label="Its time" />
          </>
        )}
      </section>
      <section>
        <h3>
          Network <span class="note">Every transfer, but not the wait for other ranks</span>
        </h3>
        <Slider name="comm" label="Network time" />
      </section>
      <section>
        <h3>
          Host <span class="note">All but its waits; without a GPU, the computation too</span>
        </h3>
        <Slider name="host" label="Host time" />
      </section>
      <section>
        <label>
          <input
            type="checkbox"
            checked={Boolean(balance)}
            onChange={() => select({ balance: balance ? undefined : "1" })}
          />
          <b>Balance</b>
          <span class="note">Even out computation over ranks, stages and steps</span>
        </label>
      </section>
    </div>
  );
}

function Replay({ run }: { run: Run }) {
  const { scale, factor, comm, host, balance } = selection.value;
  const changes: Changes = { scale, factor, comm, host, balance };
  const reply = usePrediction({ ...scopeWithoutRange(run), ...changes });
  const reset = (
    <button
      type="button"
      class="button"
      disabled={!Object.values(changes).some(Boolean)}
      onClick={() => select(UNCHANGED)}
    >
      Reset
    </button>
  );
  return (
    <div class="what-if">
      <Card title="Changes" note="They combine" controls={reset}>
        <Levers run={run} />
      </Card>
      <Card title="Prediction" note="From a replay of all ranks">
        <Loaded reply={reply}>{(prediction) => <Predicted prediction={prediction} />}</Loaded>
      </Card>
      {reply.data && <Glance prediction={reply.data} />}
    </div>
  );
}

/** False for snapshots and dumps. */
export function useCanReplay(run: Run | undefined): boolean {
  const page = useTable(run ? { run: run.name, name: "standing" } : null).data;
  return hasSteps((page && rowsOf(page)[0]) ?? {});
}

export function WhatIf({ run }: { run: Run }) {
  if (useCanReplay(run)) return <Replay run={run} />;
  return (
    <Empty title="Nothing to replay">
      Memory snapshots and flight-recorder dumps have no steps. Open a trace of the job.
    </Empty>
  );
}
