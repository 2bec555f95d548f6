// Finds events by name, or those behind a table's row. It searches the whole of each open file, and
// numbers the matches through the files in their order.
import { batch, computed, signal } from "@preact/signals";
import { ask } from "../api";
import { rankNamedBy } from "../data/matching";
import { type Cells, type RowKey, traceName } from "../data/row-key";
import { selectedNumber } from "../data/store";
import type { TraceFile } from "../protocol";
import type { Match, NameQuery, RowQuery } from "../protocol/search";
import { selection } from "../selection";
import { isChosen } from "./arrival";
import { type Approach, type Model, spanOfFile } from "./model";
import { overlaps, spanOf } from "./span";

type Query = NameQuery | RowQuery;

interface Matches {
  /** The query and the files that were searched. */
  key: string;
  counts: { file: number; count: number }[];
  total: number;
  replayed: number;
  /** Whether no other file could have more. */
  isComplete: boolean;
  position: number;
  /** False until the match at `position` has been gone to. */
  isShown: boolean;
  /** The match that counting began at. */
  nearest?: { file: number; match: Match };
}

/** How many closed files are searched at once for a row that the open ones lack. */
const FILES_AT_ONCE = 4;

function rowQuery({ table, trace }: RowKey, cells: Cells): RowQuery {
  const { step, phase } = selection.value;
  const [from, to, at] = ["from", "to", "at"].map(selectedNumber);
  return {
    table,
    columns: Object.keys(cells).join(),
    ...Object.fromEntries(Object.entries(cells).map(([column, cell]) => [`cell.${column}`, cell])),
    ...(trace ? {} : { step, phase, from, to, at }),
  };
}

export class Search {
  readonly text = signal("");
  /** Whether `text` is a whole name. */
  readonly exact = signal(false);
  readonly row = signal<RowKey | null>(null);
  readonly matches = signal<Matches | null>(null);
  readonly isLookingFurther = signal(false);
  /** The traces of the rank that the text names, if it names one. */
  readonly rankFiles = computed(() => {
    const [rank, label] = [rankNamedBy(this.text.value), this.text.value.trim().toLowerCase()];
    const named = (file: TraceFile) =>
      file.label === label || (rank !== null && file.rank === rank);
    return this.exact.value ? [] : this.model.run.files.filter(named);
  });
  private turn = 0;

  constructor(private readonly model: Model) {}

  type(text: string, exact = false, row: RowKey | null = null): void {
    this.turn++;
    batch(() => {
      this.text.value = text;
      this.exact.value = exact;
      this.row.value = row;
      this.matches.value = null;
      this.isLookingFurther.value = false;
    });
  }

  /** Goes to the first event of this whole name at or after `from`. */
  find(name: string, from: number): Promise<void> {
    this.type(name, true);
    return this.step(1, from);
  }

  /** The files that may have matches, open or not. */
  candidates(): TraceFile[] {
    const row = this.row.value;
    const holds = (file: TraceFile) =>
      row?.trace ? traceName(file) === row.trace : isChosen(file, selection.value);
    return row ? this.model.run.files.filter(holds) : this.model.run.files;
  }

  openRank(): void {
    const files = this.rankFiles.value;
    const file = files.find((it) => overlaps(spanOfFile(it), this.model.view.value)) ?? files[0];
    if (!file) return;
    this.type("");
    this.model.openFirst(file);
  }

  /** Goes to the first match at or after `from`. A row is also looked for in the closed files. */
  start(from: number): Promise<void> {
    return this.inTurn(async (query, isCurrent) => {
      const row = this.row.value;
      const likely = row?.mostly && rowQuery(row, { ...row.cells, ...row.mostly });
      let matches = await this.count(query, from);
      if (row && matches.total === 0 && !matches.isComplete && isCurrent()) {
        const file = await this.lookFurther(query, isCurrent);
        if (!isCurrent()) return;
        if (file) this.model.openOnly([file]);
        if (file) this.model.show(this.model.view.value);
        matches = file ? await this.count(query, from) : { ...matches, isComplete: true };
      }
      const typical = likely && (await this.count(likely, from)).nearest;
      if (typical) matches = await this.count(query, typical.match.start_ns, typical.file);
      if (isCurrent()) await this.goTo(query, matches, matches.position, isCurrent);
    });
  }

  /** Counts the matches and leaves the view alone. Stepping goes on from what is selected. */
  recount(): Promise<void> {
    return this.inTurn(async (query, isCurrent) => {
      const [picked, view] = [this.model.picked.value, this.model.view.value];
      const matches = await this.count(query, picked?.event.start_ns ?? view.from, picked?.file);
      if (!isCurrent()) return;
      const { file, match } = matches.nearest ?? {};
      const isStretch = !picked && match?.id === null && overlaps(spanOf(match), view);
      const isShown = picked !== null && picked.file === file && picked.event.id === match?.id;
      this.matches.value = { ...matches, isShown };
      if (isStretch) await this.goTo(query, matches, matches.position, isCurrent, "stay");
    });
  }

  step(direction: 1 | -1, from = this.model.view.value.from): Promise<void> {
    return this.inTurn(async (query, isCurrent) => {
      const known = this.matches.value;
      const matches = known?.key === this.keyOf(query) ? known : await this.count(query, from);
      if (!isCurrent()) return;
      // A number alone may also be a part of a name.
      const isNumber = /^\s*\d+\s*$/.test(this.text.value);
      if (this.rankFiles.value.length > 0 && (matches.total === 0 || !isNumber)) {
        return this.openRank();
      }
      const move = matches.isShown ? direction : Math.min(direction, 0);
      const position = (matches.position + move + matches.total) % (matches.total || 1);
      await this.goTo(query, matches, position, isCurrent);
    });
  }

  /** Work that is overtaken by later work must change nothing. */
  private async inTurn(work: (query: Query, isCurrent: () => boolean) => Promise<void>) {
    const [row, exact, text] = [this.row.value, this.exact.value, this.text.value];
    if (!row && text.trim() === "") return;
    const turn = ++this.turn;
    const isCurrent = () => turn === this.turn;
    this.isLookingFurther.value = false;
    try {
      await work(
        row ? rowQuery(row, row.cells) : { text, exact: exact ? 1 : undefined },
        isCurrent,
      );
    } catch (error) {
      if (isCurrent()) this.model.fail(error);
    }
    if (isCurrent()) this.isLookingFurther.value = false;
  }

  private async goTo(
    query: Query,
    matches: Matches,
    position: number,
    isCurrent: () => boolean,
    approach: Approach = "zoom",
  ): Promise<void> {
    this.isLookingFurther.value = false;
    this.matches.value = { ...matches, position, isShown: true };
    let index = position;
    for (const { file, count } of matches.counts) {
      if (index < count) {
        const { match } = await this.ask(query, file, { index });
        if (match && isCurrent()) await this.show(file, match, approach);
        return;
      }
      index -= count;
    }
  }

  private async show(file: number, match: Match, approach: Approach): Promise<void> {
    const [model, span] = [this.model, spanOf(match)];
    const kind = this.row.value?.table === "idle" ? "idle" : "path";
    if (match.id === null) return model.showStretch(file, span, kind, approach);
    await model.pick(file, match.id, approach);
    const event = model.picked.value?.event;
    if (event?.id === match.id && event.duration_ns !== match.duration_ns) {
      model.found.value = { ...span, file, kind };
    }
  }

  private searched(): number[] {
    const candidates = new Set(this.candidates().map(({ file }) => file));
    return this.model.openFiles.value.map(({ file }) => file).filter((it) => candidates.has(it));
  }

  private keyOf(query: Query): string {
    return JSON.stringify([query, this.searched()]);
  }

  /** Begins at the nearest match on any rank, or in `preferred` if that has any. */
  private async count(query: Query, from: number, preferred?: number): Promise<Matches> {
    const [key, after] = [this.keyOf(query), Math.floor(from)];
    const counts = await Promise.all(
      this.searched().map(async (file) => ({ file, ...(await this.ask(query, file, { after })) })),
    );
    const isComplete = counts.length === this.candidates().length;
    const matches: Matches = {
      key,
      counts,
      total: 0,
      replayed: 0,
      isComplete,
      position: 0,
      isShown: false,
    };
    let least = Infinity;
    for (const { file, count, index, match, replayed } of counts) {
      // One before `after` has wrapped around.
      const start = match && match.start_ns >= after ? match.start_ns : Infinity;
      const distance = file === preferred ? -Infinity : start;
      if (match && (!matches.nearest || distance < least)) {
        [matches.position, matches.nearest, least] = [
          matches.total + index,
          { file, match },
          distance,
        ];
      }
      matches.total += count;
      matches.replayed += replayed;
    }
    return matches;
  }

  private async lookFurther(query: Query, isCurrent: () => boolean) {
    this.isLookingFurther.value = true;
    const closed = this.candidates().filter(({ file }) => !this.model.open.value.has(file));
    for (let at = 0; at < closed.length && isCurrent(); at += FILES_AT_ONCE) {
      const files = closed.slice(at, at + FILES_AT_ONCE);
      const results = await Promise.all(files.map(({ file }) => this.ask(query, file, {})));
      const found = files[results.findIndex(({ count, replayed }) => count + replayed > 0)];
      if (found) return found;
    }
    return undefined;
  }

  private ask(query: Query, file: number, which: { index?: number; after?: number }) {
    return ask("search", { run: this.model.run.name, file, ...query, ...which });
  }
}
