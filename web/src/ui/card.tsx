import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  /** A few words on what it shows. */
  note?: ComponentChildren;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, controls, children }: Props) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="note">{note}</span>
        {controls}
      </header>
      {children}
    </section>
  );
}

export function Figure(props: { label: string; value: string; note?: string }) {
  return (
    <div class="figure">
      <dt>{props.label}</dt>
      <dd class="figure-value">{props.value}</dd>
      {props.note && <dd class="note">{props.note}</dd>}
    </div>
  );
}
