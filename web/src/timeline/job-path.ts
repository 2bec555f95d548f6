// The critical path across ranks, which stands in for each rank's own while the path is shown.
import { computed, effect, signal } from "@preact/signals";
import { ask } from "../api";
import { type Leg, sharesIn } from "./legs";
import type { Model } from "./model";

export class JobPath {
  readonly legs = signal<Leg[] | null>(null);
  readonly error = signal("");
  readonly isWanted = computed(() => {
    const { run, showPath } = this.model;
    return showPath.value && run.files.some((file) => file.worker !== run.files[0]?.worker);
  });
  readonly shares = computed(() => sharesIn(this.legs.value ?? [], this.model.view.value));

  constructor(private readonly model: Model) {}

  /** It takes every rank's trace, so it is asked for only once shown. Returns the function that stops. */
  follow(): () => void {
    const { run, slices } = this.model;
    return effect(() => {
      slices.ofJob.value = this.isWanted.value && this.legs.value !== null;
      if (!this.isWanted.value || this.legs.value) return;
      const stop = new AbortController();
      this.error.value = "";
      ask("legs", { run: run.name }, stop.signal).then(
        ({ legs }) => {
          this.legs.value = legs.map(([file, from, to, follows]) => ({ file, from, to, follows }));
        },
        (error: Error) => {
          if (!stop.signal.aborted) this.error.value = error.message;
        },
      );
      return () => stop.abort();
    });
  }
}
