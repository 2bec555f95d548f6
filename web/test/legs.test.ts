import assert from "node:assert/strict";
import { test } from "node:test";
import { hopsIn, sharesIn } from "../src/timeline/legs";

const LEGS = [
  { file: 0, from: 0, to: 10, follows: false },
  { file: 2, from: 10, to: 90, follows: true },
  { file: 0, from: 90, to: 100, follows: true },
  { file: 1, from: 100, to: 200, follows: false },
];

test("a rank's share of the path counts only what is in view", () => {
  assert.deepEqual(sharesIn(LEGS, { from: 50, to: 100 }), [
    { file: 2, share: 0.8 },
    { file: 0, share: 0.2 },
  ]);
  assert.deepEqual(sharesIn(LEGS, { from: 300, to: 400 }), []);
});

test("a step that begins on another rank is no hop", () => {
  const hops = hopsIn(LEGS, { from: 50, to: 200 });
  assert.deepEqual(
    hops.map(([left, joined]) => [left.file, joined.file]),
    [[2, 0]],
  );
});
