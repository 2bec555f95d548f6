import assert from "node:assert/strict";
import { test } from "node:test";
import { ceilingOf, lifeText, parseSteps } from "../src/screens/history/points";
import { ranksName } from "../src/screens/ranks/rank-names";

test("a range of steps is read, and nothing else", () => {
  assert.deepEqual(parseSteps("0-12"), { first: 0, last: 12 });
  for (const text of [undefined, "", "5", "9-3", "-1-4", "1-1e9"])
    assert.equal(parseSteps(text), undefined);
});

test("the scale holds a slow step, but not the start-up", () => {
  const usual = [5000, ...Array(30).fill(100)];
  assert.equal(ceilingOf(usual, [5000, 300]), 315);
});

test("a job's life is told in its two largest units", () => {
  const texts = [2500, 125e3, 11_100e3, 180_000e3].map(lifeText);
  assert.deepEqual(texts, ["2.5 s", "2 min 5 s", "3 h 5 min", "2 d 2 h"]);
});

test("ranks are named in runs", () => {
  const files = [10, 0, 2, 1].map((rank) => ({ rank, label: "" }));
  assert.equal(
    ranksName([...files, { rank: null, label: "process 7" }]),
    "ranks 0-2, 10, process 7",
  );
});
