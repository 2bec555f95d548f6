// Searches the whole of each open file. Matches are numbered through the files in their order.
import { signal } from "@preact/signals";
import { ask } from "../api";
import type { Model } from "./model";

interface Matches {
  /** The text and the files that were searched. */
  key: string;
  counts: { file: number; count: number }[];
  total: number;
  position: number;
}

export class Search {
  readonly text = signal("");
  readonly matches = signal<Matches | null>(null);
  private exact = false;
  private turn = 0;

  constructor(private readonly model: Model) {}

  type(text: string, exact = false): void {
    this.turn++;
    this.exact = exact;
    this.text.value = text;
    this.matches.value = null;
  }

  /** Goes to the first event behind a table's row. Tables fold all step marks into one row. */
  find(name: string, from: number): Promise<void> {
    if (name === "ProfilerStep*") this.type("ProfilerStep#");
    else this.type(name, true);
    return this.step(1, from);
  }

  async step(direction: 1 | -1, from = this.model.view.value.from): Promise<void> {
    if (this.text.value === "") return;
    const turn = ++this.turn;
    const files = this.model.openFiles.value.map(({ file }) => file);
    const key = `${files} ${this.text.value}`;
    try {
      const known = this.matches.value;
      const matches = known?.key === key ? known : await this.count(key, files, from);
      if (turn !== this.turn) return;
      const move = matches === known ? direction : Math.min(direction, 0);
      const position = (matches.position + move + matches.total) % (matches.total || 1);
      this.matches.value = { ...matches, position };

      let index = position;
      for (const { file, count } of matches.counts) {
        if (index < count) {
          const { event } = await this.ask(file, { index });
          if (event && turn === this.turn) await this.model.pick(file, event.id, "zoom");
          return;
        }
        index -= count;
      }
    } catch (error) {
      this.model.fail(error);
    }
  }

  private async count(key: string, files: number[], from: number): Promise<Matches> {
    const results = await Promise.all(
      files.map(async (file) => ({ file, ...(await this.ask(file, { from: Math.floor(from) })) })),
    );
    // Start from the nearest match on any rank. One before `from` has wrapped around.
    let [total, position, nearest] = [0, -1, Infinity];
    for (const { count, index, event } of results) {
      const start = event && event.start_ns >= Math.floor(from) ? event.start_ns : Infinity;
      if (event && (position < 0 || start < nearest)) [position, nearest] = [total + index, start];
      total += count;
    }
    return { key, counts: results, total, position: Math.max(0, position) };
  }

  private ask(file: number, which: { index: number } | { from: number }) {
    const query = { text: this.text.value, exact: this.exact ? (1 as const) : undefined };
    return ask("search", { run: this.model.run.name, file, ...query, ...which });
  }
}
