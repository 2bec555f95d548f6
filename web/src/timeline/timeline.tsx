import { useLayoutEffect, useState } from "preact/hooks";
import { Axis } from "./axis";
import { watchLook } from "./canvas";
import { Details } from "./details";
import { FoundGapDetails } from "./gap-details";
import { CloseButton, Help } from "./help";
import { followKeys } from "./keys";
import { Legend } from "./legend";
import { Minimap } from "./minimap";
import { Model, type Run } from "./model";
import { Search } from "./search";
import { Toolbar } from "./toolbar";
import { Totals } from "./totals";
import { TrackList } from "./tracks";
import { followUrl } from "./url";
import "./timeline.css";

function Screen({ run }: { run: Run }) {
  const [model] = useState(() => new Model(run));
  const [search] = useState(() => new Search(model));
  useLayoutEffect(() => {
    const stops = [
      watchLook(),
      followUrl(model, search),
      followKeys(model, (direction) => search.step(direction)),
      model.load(),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }, [model, search]);

  const [picked, range, error] = [model.picked.value, model.range.value, model.error.value];
  return (
    <div class="tl">
      <Toolbar model={model} search={search} />
      {error && (
        <div class="tl-error" role="alert">
          {error}
          <CloseButton close={() => model.fail("")} />
        </div>
      )}
      <Minimap model={model} />
      <Axis model={model} />
      <TrackList model={model} />
      {picked && <Details model={model} picked={picked} />}
      {!picked && range && <Totals model={model} search={search} range={range} />}
      {!picked && !range && <FoundGapDetails model={model} />}
      <Legend model={model} />
      <Help model={model} />
    </div>
  );
}

export function Timeline({ run }: { run: Run }) {
  // Files are known by their place in the run, so a change among them starts afresh from the URL.
  return <Screen key={JSON.stringify(run)} run={run} />;
}
