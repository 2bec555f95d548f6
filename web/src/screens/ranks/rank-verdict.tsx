import "./ranks.css";
import type { ComponentChildren } from "preact";
import { stretchLink } from "../../data/links";
import { fileOf, type Row } from "../../data/rows";
import type { Run } from "../../data/store";
import { Icon } from "../../ui/icon";

export const STOPPING_KINDS = ["hang", "crash", "collective_mismatch"];

interface Props {
  run: Run;
  /** A row of the findings table. */
  finding: Row;
  heading?: string;
  children?: ComponentChildren;
}

/** A finding as the lead of a screen, with room for its figures. */
export function RankVerdict({ run, finding, heading, children }: Props) {
  const file = fileOf(run, finding);
  const href = stretchLink(file, finding);
  const stops = STOPPING_KINDS.includes(String(finding.kind));
  return (
    <article class={stops ? "rank-verdict stopped" : "rank-verdict"}>
      <h3>{heading ?? finding.title}</h3>
      <p>{finding.message}</p>
      {children}
      <p class="advice">
        <b>Fix</b> {finding.advice}
      </p>
      {href && (
        <div class="rank-links">
          <a class="button" href={href}>
            <Icon name="timeline" />
            Show {file?.label} in the timeline
          </a>
        </div>
      )}
    </article>
  );
}
