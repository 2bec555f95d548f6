import assert from "node:assert/strict";
import { test } from "node:test";
import { describeCut } from "../src/data/cut";
import { arranged } from "../src/data/stored-rows";
import type { Cell, Column, TablePage, TraceFile } from "../src/protocol";
import { toCsv } from "../src/table/csv";

function pageOf(rows: Cell[][]): TablePage {
  const common = { description: "", is_detail: false };
  const columns: Column[] = [
    { ...common, name: "name", unit: "name", max: null, sum: null },
    { ...common, name: "self_ns", unit: "duration", max: 1000, sum: 1000 },
  ];
  return { columns, rows, total: rows.length, short_names: [], if_empty: "" };
}

const line = (...cells: Cell[]): string =>
  toCsv(pageOf([cells])).slice("name,self_ns\n".length, -1);

test("CSV keeps a spreadsheet from running text, and leaves negative numbers alone", () => {
  for (const text of ["=1+1", "+1", "-1", "@SUM(A1)", "  =1"])
    assert.equal(line(text, -5), `'${text},-5`);
  assert.equal(line("\tx", 1), `"'\tx",1`);
  assert.equal(line("x;=1", 1), `"x;=1",1`);
  assert.equal(line("a=b", 1), "a=b,1");
});

test("CSV quotes what would split a cell, and tells empty text from null", () => {
  assert.equal(line('a,"b"\n', true), `"a,""b""\n",true`);
  assert.equal(line("", null), `"",`);
  assert.equal(line("\u001b[2J", 0), "\\u001b[2J,0");
});

const ROWS = pageOf([
  ["mm", 5],
  ["Conv", null],
  ["add", 9],
  ["conv_back", -7],
]);

test("stored rows sort as the server's do, with nulls last", () => {
  const names = (sort: string): unknown[] => arranged(ROWS, { sort }).rows.map((row) => row[0]);
  assert.deepEqual(names("self_ns"), ["add", "mm", "conv_back", "Conv"]);
  assert.deepEqual(names("self_ns:asc"), ["conv_back", "mm", "add", "Conv"]);
  assert.deepEqual(names("name"), ["Conv", "add", "conv_back", "mm"]);
});

test("totals cover the rows that match, on all pages", () => {
  const { rows, total, columns } = arranged(ROWS, { search: "CONV", limit: 1 });
  assert.deepEqual([rows, total, columns[1]?.sum, columns[1]?.max], [[["Conv", null]], 2, -7, 7]);
});

test("each limit of an export is named", () => {
  const files = Array.from(
    { length: 8 },
    (_, file) => ({ file, worker: file >> 1, rank: file >> 1, window: file % 2 }) as TraceFile,
  );
  assert.deepEqual(describeCut({ run: "r", files: files.map(({ file }) => file) }, files), []);
  const cut = { run: "r", files: [3, 5], steps: [7], phase: "decode", from: 0, to: 2e6 };
  assert.deepEqual(describeCut(cut, files), [
    "ranks 1-2 (2 of 4)",
    "window 1",
    "step 7",
    "phase decode",
    "0.000 ms to 2.000 ms",
  ]);
});
