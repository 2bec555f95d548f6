import { formatDuration, formatShare } from "../format";
import type { EventPlace } from "../protocol";
import { type FoundGap, useFoundGap } from "./gaps";
import { CloseButton } from "./help";
import type { Model } from "./model";
import { IDLE_CAUSES, NO_LAUNCH } from "./reasons";
import { Facts, Link, Section } from "./sections";
import { formatInstant } from "./ticks";

export function GapDetails({ model, found }: { model: Model; found: FoundGap }) {
  const { file, gap } = found;
  const link = (place: EventPlace) => (
    <Link
      name={place.short_name}
      note={formatDuration(place.duration_ns)}
      title={place.name}
      go={() => model.pick(file, place.id, "pan")}
    />
  );
  return (
    <aside class="tl-panel" aria-label="Idle gap">
      <header>
        <h2 aria-live="polite">
          GPU {gap.device} idle for {formatDuration(gap.duration_ns)}
        </h2>
        <p>{model.run.files[file]?.label}</p>
        <CloseButton
          close={() => {
            model.unpick();
            model.setRange(null);
          }}
        />
      </header>
      <div class="tl-columns">
        <div>
          <Section title="Why">
            <ul class="tl-causes">
              {[...new Set(gap.causes.map(({ cause }) => cause))].map((cause) => {
                const parts = gap.causes.filter((part) => part.cause === cause);
                const time = parts.reduce((sum, part) => sum + part.duration_ns, 0);
                const [name, meaning] = IDLE_CAUSES[cause];
                return (
                  <li key={cause}>
                    <b>{name}</b> {formatDuration(time)}, {formatShare(time / gap.duration_ns)}
                    <div class="tl-note">{meaning}</div>
                    <Facts
                      facts={parts
                        .filter(({ place }) => place)
                        .map((part) => [part.place, formatDuration(part.duration_ns)])}
                    />
                  </li>
                );
              })}
            </ul>
          </Section>
        </div>
        <div>
          <Section title="Ended by">
            {link(gap.next)}
            {gap.no_launch && <div class="tl-note">{NO_LAUNCH[gap.no_launch]}</div>}
          </Section>
          {gap.launch && <Section title="Launched by">{link(gap.launch)}</Section>}
        </div>
        <div>
          <Section title="Gap">
            <Facts
              facts={[
                ["Duration", formatDuration(gap.duration_ns)],
                ["Start", formatInstant(gap.start_ns)],
                ["End", formatInstant(gap.start_ns + gap.duration_ns)],
              ]}
            />
          </Section>
        </div>
      </div>
    </aside>
  );
}

/** For a link from a row of the idle table. */
export function FoundGapDetails({ model }: { model: Model }) {
  const found = useFoundGap(model);
  return found && <GapDetails model={model} found={found} />;
}
