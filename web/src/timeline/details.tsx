import type { ComponentChildren } from "preact";
import { formatCount, formatDuration } from "../format";
import type { EventPlace } from "../protocol";
import { CloseButton } from "./help";
import type { Model, Picked } from "./model";
import { formatInstant } from "./ticks";

function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
  return (
    <dl class="tl-facts">
      {facts.map(
        ([name, value]) =>
          value !== null && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Details({ model, picked }: { model: Model; picked: Picked }) {
  const { file, event } = picked;
  const links = (title: string, places: EventPlace[], count = places.length) =>
    places.length > 0 && (
      <Section title={title}>
        {places.map((place) => (
          <button
            key={place.id}
            type="button"
            class="tl-link"
            title={place.name}
            onClick={() => model.pick(file, place.id, "pan")}
          >
            <span>{place.short_name}</span>
            <small>{formatDuration(place.duration_ns)}</small>
          </button>
        ))}
        {count > places.length && <p>and {formatCount(count - places.length)} more</p>}
      </Section>
    );
  const label = model.run.files.find((candidate) => candidate.file === file)?.label;
  const related = [event.sources, event.targets, event.parents].some((list) => list.length > 0);

  return (
    <aside class="tl-panel" aria-label="Selected event">
      <header>
        <h2 title={event.name} aria-live="polite">
          {event.short_name}
        </h2>
        <p>{[event.kind.replaceAll("_", " "), event.track, label].join(" · ")}</p>
        <CloseButton close={() => model.unpick()} />
      </header>
      <div class="tl-columns" key={`${file} ${event.id}`}>
        <div>
          <Section title="Event">
            <Facts
              facts={[
                ["Duration", formatDuration(event.duration_ns)],
                ["Start", formatInstant(event.start_ns)],
                ["End", formatInstant(event.start_ns + event.duration_ns)],
                ["Step", event.step],
                ["Operator", event.op],
                ["Module", event.module],
                ["Full name", event.name === event.short_name ? null : event.name],
              ]}
            />
          </Section>
        </div>
        {related && (
          <div>
            {links("Comes from", event.sources)}
            {links("Called in", [...event.parents].reverse())}
            {links("Leads to", event.targets, event.target_count)}
          </div>
        )}
        {event.args.length > 0 && (
          <div>
            <Section title="Arguments">
              <Facts facts={event.args} />
            </Section>
          </div>
        )}
        {event.stack.length > 0 && (
          <div>
            <Section title="Python stack, innermost first">
              <ol class="tl-stack">
                {[...event.stack].reverse().map((frame, depth) => (
                  <li key={depth}>{frame}</li>
                ))}
              </ol>
            </Section>
          </div>
        )}
      </div>
    </aside>
  );
}
