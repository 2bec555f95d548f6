import assert from "node:assert/strict";
import { test } from "node:test";
import { pairOf, sidesOf } from "../src/screens/compare-sides";
import { runOf } from "./traces";

const run = (name: string, argument: number, recorded_ms: number) =>
  runOf(name, [{ rank: 0, argument, recorded_ms }]);
const pair = (runs: ReturnType<typeof run>[], current: string, named = {}) =>
  pairOf(sidesOf(runs), current, named)?.map((side) => side.name);

test("the order of the arguments decides, whichever run is selected", () => {
  const runs = [run("a", 1, 5), run("b", 0, 9)];
  assert.deepEqual(pair(runs, "a"), ["b", "a"]);
  assert.deepEqual(pair(runs, "b"), ["b", "a"]);
});

test("within one argument, a run is compared with the one recorded before it", () => {
  const runs = [run("a", 0, 30), run("b", 0, 10), run("c", 0, 20)];
  assert.deepEqual(pair(runs, "a"), ["c", "a"]);
  assert.deepEqual(pair(runs, "b"), ["b", "c"]);
});

test("the files of the only run are ordered likewise", () => {
  const files = [
    { path: "after", argument: 1 },
    { path: "before", recorded_ms: 7 },
  ];
  assert.deepEqual(pair([runOf("d", files)], "d"), ["d/before", "d/after"]);
  assert.equal(pair([run("a", 0, 0)], "a"), undefined);
});

test("named sides are kept", () => {
  const runs = [run("a", 0, 1), run("b", 0, 2), run("c", 0, 3)];
  assert.deepEqual(pair(runs, "b", { before: "c", after: "a" }), ["c", "a"]);
  assert.deepEqual(pair(runs, "c", { after: "a" }), ["c", "a"]);
});
