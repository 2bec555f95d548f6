// What can be compared, and which way round.
import type { Traces } from "../address/names";
import type { TraceFile } from "../protocol";
import { runOptions } from "../shell/run-options";

/** A whole run, or one of its trace files. */
export interface Side {
  name: string;
  label: string;
  run: string;
  files: TraceFile[];
}

/** As they were named to `stepscope view`, then as they were recorded. */
function inOrder(sides: Side[]): Side[] {
  const least = (side: Side, key: "argument" | "recorded_ms"): number =>
    side.files.reduce((lowest, file) => Math.min(lowest, file[key]), Number.POSITIVE_INFINITY);
  return sides
    .map((side) => ({ side, argument: least(side, "argument"), time: least(side, "recorded_ms") }))
    .sort((a, b) => a.argument - b.argument || a.time - b.time)
    .map(({ side }) => side);
}

function filesOf(whole: Side, prefix: string): Side[] {
  const sides = new Map<string, Side>();
  for (const file of whole.files) {
    const { path } = file;
    const isInside = path.startsWith(`${whole.name}/`);
    const label = isInside ? prefix + path.slice(whole.name.length + 1) : path;
    const side = sides.get(path) ?? { name: path, label, run: whole.name, files: [] };
    side.files.push(file);
    sides.set(path, side);
  }
  return inOrder([...sides.values()]);
}

/** Each run, followed by its files if it has several. */
export function sidesOf(runs: Traces[]): Side[] {
  const labels = new Map(runOptions(runs));
  const wholes = runs.map(({ name, files }) => ({
    name,
    label: labels.get(name) ?? name,
    run: name,
    files,
  }));
  return inOrder(wholes).flatMap((whole) => {
    const files = filesOf(whole, runs.length > 1 ? `${whole.label}/` : "");
    if (files.length === 1) return [whole];
    return [whole, ...files.filter((file) => file.name !== whole.name)];
  });
}

/** A file that was one of several may since have become its whole run. */
export function sideNamed(sides: Side[], name: string | undefined): Side | undefined {
  return (
    sides.find((side) => side.name === name) ??
    sides.find((side) => side.files.every((file) => file.path === name))
  );
}

/**
 * The sides that are named. One that is not is the other's neighbour; if neither is, they are
 * `run` and its neighbour, or the first two files of the only run.
 */
export function pairOf(
  sides: Side[],
  run: string,
  named: { before?: string; after?: string },
): [Side, Side] | null {
  const wholes = sides.filter((side) => side.name === side.run);
  const peers = wholes.length > 1 ? wholes : sides.filter((side) => !wholes.includes(side));
  const neighbour = (side: Side, step: 1 | -1): Side | undefined => {
    const at = peers.indexOf(side);
    return (at < 0 ? undefined : peers[at + step]) ?? peers.find((peer) => peer !== side);
  };
  let before = sideNamed(sides, named.before);
  let after = sideNamed(sides, named.after);
  if (after === before) after = undefined;
  if (!before && !after) {
    const at = peers.findIndex((side) => side.name === run);
    before = peers[Math.max(0, at - 1)];
  }
  if (before) after ??= neighbour(before, 1);
  if (after) before ??= peers.find((peer) => peer.name === run && peer !== after);
  if (after) before ??= neighbour(after, -1);
  return before && after ? [before, after] : null;
}
