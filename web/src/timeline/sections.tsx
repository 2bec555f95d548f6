// The parts that the panels below the tracks are made of.
import type { ComponentChildren } from "preact";

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }) {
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

export function Link(props: { name: string; note: string; title?: string; go: () => void }) {
  return (
    <button type="button" class="tl-link" title={props.title} onClick={props.go}>
      <span>{props.name}</span>
      <small>{props.note}</small>
    </button>
  );
}
