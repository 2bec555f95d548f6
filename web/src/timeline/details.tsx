import { formatCount, formatDuration } from "../format";
import type { EventPlace } from "../protocol";
import { CloseButton } from "./help";
import { MeetingSection } from "./meetings";
import type { Model, Picked } from "./model";
import { aboutSamples, NO_LAUNCH } from "./reasons";
import { Facts, Link, Section } from "./sections";
import { formatInstant } from "./ticks";

export function Details({ model, picked }: { model: Model; picked: Picked }) {
  const { file, event } = picked;
  const links = (title: string, places: EventPlace[], count = places.length) =>
    places.length > 0 && (
      <Section title={title}>
        {places.map((place) => (
          <Link
            key={place.id}
            name={place.short_name}
            note={formatDuration(place.duration_ns)}
            title={place.name}
            go={() => model.pick(file, place.id, "pan")}
          />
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
        <p>
          {[event.sampled ? "sampled" : event.kind.replaceAll("_", " "), event.track, label].join(
            " · ",
          )}
        </p>
        <CloseButton close={() => model.unpick()} />
      </header>
      <div class="tl-columns" key={`${file} ${event.id}`}>
        <div>
          <Section title="Event">
            {event.sampled && <div class="tl-note">{aboutSamples(event.sampled)}</div>}
            <Facts
              facts={[
                [
                  "Duration",
                  `${event.sampled ? "about " : ""}${formatDuration(event.duration_ns)}`,
                ],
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
        {event.meetings.length > 0 && (
          <div>
            {event.meetings.map((meeting, index) => (
              <MeetingSection key={index} model={model} meeting={meeting} />
            ))}
          </div>
        )}
        {(related || event.no_launch) && (
          <div>
            {event.no_launch && (
              <Section title="No launch">
                <div class="tl-note">{NO_LAUNCH[event.no_launch]}</div>
              </Section>
            )}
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
            <Section
              title={`${event.stack_is_sampled ? "Sampled " : ""}Python stack, innermost first`}
            >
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
