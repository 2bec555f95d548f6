import { formatBytes, formatCount, formatDuration } from "../format";
import type { Meeting } from "../protocol";
import type { Model } from "./model";
import { Facts, Link, Section } from "./sections";

const MOST_LISTED = 16;
const TITLES = { send: "Sends to", recv: "Receives from", collective: "On the other ranks" };

function arrival({ is_last, wait_ns }: Pick<Meeting, "is_last" | "wait_ns">): string {
  return is_last ? "arrived last" : wait_ns === null ? "" : `waited ${formatDuration(wait_ns)}`;
}

/** A collective, send or receive, and the ranks at its other ends. */
export function MeetingSection({ model, meeting }: { model: Model; meeting: Meeting }) {
  const weight = (other: Meeting["others"][number]) =>
    other.is_last ? 2 : Number(model.open.value.has(other.file));
  const others = [...meeting.others].sort((a, b) => weight(b) - weight(a));
  const peer = meeting.peer_rank === null ? "" : `Rank ${meeting.peer_rank}. `;
  return (
    <Section title={TITLES[meeting.role]}>
      {others.slice(0, MOST_LISTED).map((other) => {
        const file = model.run.files[other.file];
        const go = (): void => {
          if (file) model.setOpen(file, true);
          void model.pick(other.file, other.id, "pan");
        };
        return <Link key={other.file} name={file?.label ?? ""} note={arrival(other)} go={go} />;
      })}
      {others.length > MOST_LISTED && <p>and {formatCount(others.length - MOST_LISTED)} more</p>}
      {others.length === 0 && <div class="tl-note">{peer}It was matched in no other trace.</div>}
      <Facts
        facts={[
          ["This rank", arrival(meeting) || null],
          ["Size", meeting.bytes === null ? null : formatBytes(meeting.bytes)],
        ]}
      />
    </Section>
  );
}
