import assert from "node:assert/strict";
import { test } from "node:test";
import { runOptions } from "../src/shell/run-options";

const labels = (...names: string[]): string[] =>
  runOptions(names.map((name) => ({ name }))).map(([, label]) => label);

test("runs are shown without the folders that they share", () => {
  assert.deepEqual(labels("/a/b/before", "/a/b/c/after"), ["before", "c/after"]);
});

test("a run keeps its last folder, even if another run is inside it", () => {
  assert.deepEqual(labels("/a/b"), ["b"]);
  assert.deepEqual(labels("/a/b", "/a/b/c"), ["b", "b/c"]);
});
