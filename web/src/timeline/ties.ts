// What ties the open ranks together: sends to their receives, and the selected event to its peers.
import { computed, effect, signal } from "@preact/signals";
import { ask } from "../api";
import type { EventPlace, Transfers } from "../protocol";
import type { Model } from "./model";

/** A moment in a lane of a file. Without a lane, in the file's heading. */
export interface Spot {
  file: number;
  lane?: number;
  instant: number;
}

export class Ties {
  private readonly byFile = signal<ReadonlyMap<number, Transfers>>(new Map());
  private readonly asked = new Set<number>();
  /** Where the selected event's peers are on the open files, by file and id. */
  readonly peers = signal<ReadonlyMap<string, EventPlace>>(new Map());

  /** Between open files. */
  readonly transfers = computed(() => {
    const open = [...this.byFile.value].filter(([file]) => this.model.open.value.has(file));
    const sends = new Map<number, Spot>();
    for (const [file, own] of open) {
      for (const [meeting, lane, instant] of own.sends) sends.set(meeting, { file, lane, instant });
    }
    return open.flatMap(([file, own]) =>
      own.receives.flatMap(([meeting, lane, instant]): [send: Spot, receive: Spot][] => {
        const send = sends.get(meeting);
        return send ? [[send, { file, lane, instant }]] : [];
      }),
    );
  });

  constructor(private readonly model: Model) {}

  /** Asks only about files that are loaded anyway. Returns the function that stops. */
  follow(): () => void {
    const stops = [effect(() => this.loadTransfers()), effect(() => this.loadPeers())];
    return () => {
      for (const stop of stops) stop();
    };
  }

  private loaded(): number[] {
    const { listings, open } = this.model;
    return [...open.value].filter((file) => "tracks" in (listings.value.get(file) ?? {}));
  }

  private loadTransfers(): void {
    const files = this.loaded();
    for (const file of files.length > 1 ? files : []) {
      if (this.asked.has(file)) continue;
      this.asked.add(file);
      ask("transfers", { run: this.model.run.name, file }).then(
        (reply) => {
          this.byFile.value = new Map(this.byFile.value).set(file, reply);
        },
        (error) => {
          this.asked.delete(file);
          this.model.fail(error);
        },
      );
    }
  }

  private loadPeers(): () => void {
    const stop = new AbortController();
    const files = this.loaded();
    const others = this.model.picked.value?.event.meetings.flatMap(({ others }) => others) ?? [];
    const places = others
      .filter(({ file }) => files.includes(file))
      .map(async ({ file, id }) => {
        const place = await ask("event", { run: this.model.run.name, file, id }, stop.signal);
        return [`${file} ${id}`, place] as const;
      });
    Promise.all(places).then(
      (found) => {
        if (!stop.signal.aborted) this.peers.value = new Map(found);
      },
      (error) => stop.signal.aborted || this.model.fail(error),
    );
    return () => stop.abort();
  }
}
