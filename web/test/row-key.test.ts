import assert from "node:assert/strict";
import { test } from "node:test";
import { rowsMatching } from "../src/data/matching";
import { abbreviated, describeRow, keyOfRow, parseRowKey } from "../src/data/row-key";
import type { Column, TablePage, TraceFile } from "../src/protocol";

const file = { path: "a/b.json", worker_name: "rank1", start_ns: 100, clock_offset_ns: 30 };

test("a column tells the row only under its grouping", () => {
  const row = { name: "k", op: "aten::mm", grid: null, calls: 3 };
  assert.deepEqual(keyOfRow("kernels", row, [], undefined), {
    table: "kernels",
    cells: { name: "k" },
    mostly: { op: "aten::mm" },
  });
  const key = keyOfRow("kernels", row, ["op", "launch"], undefined);
  assert.deepEqual(key?.cells, { name: "k", op: "aten::mm", grid: "" });
  assert.equal(key && describeRow(key), "k · op aten::mm");
});

test("instants count from the trace's start, whatever its clock's offset", () => {
  const row = { device: "cpu", bytes: 8, start_ns: 135, end_ns: null };
  const key = keyOfRow("allocations", row, [], file as TraceFile);
  assert.deepEqual(key?.cells, { device: "cpu", bytes: "8", start_ns: "5", end_ns: "" });
});

test("rows without events have no key", () => {
  assert.equal(keyOfRow("critical_path", { id: null }, [], file as TraceFile), null);
  assert.equal(keyOfRow("memory_owners", { op: "(before recording)" }, [], undefined), null);
  assert.equal(keyOfRow("budget", { part: "host" }, [], undefined), null);
});

test("long texts that differ only at their ends stay apart", () => {
  const [a, b] = ["a", "b"].map((end) => abbreviated("µ".repeat(5000) + end));
  assert.notEqual(a, b);
  assert.equal(a?.length, 57);
});

test("damaged keys are refused", () => {
  const keys = [
    "",
    "null",
    "{",
    '{"table":"ops","cells":{}}',
    '{"table":"ops","cells":{"name":1}}',
  ];
  for (const text of keys) assert.equal(parseRowKey(text), null);
});

test("a table's search takes short names and ranks, and ignores spaces around them", () => {
  const page = {
    columns: ["rank", "name", "worker"].map((name) => ({ name }) as Column),
    rows: [
      [3, "void f<int>()", "rank3:30"],
      [30, "tile300", "rank30:3"],
    ],
    short_names: [["void f<int>()", "f<add>"]],
  } as TablePage;
  const ranks = (text: string) => rowsMatching(page, text).map(([rank]) => rank);
  assert.deepEqual([" F<add> ", "3", "rank 30", "300"].map(ranks), [[3], [3], [30], [30]]);
});
