import assert from "node:assert/strict";
import { test } from "node:test";
import { formatCell, formatRanges, formatShare, shownUnit } from "../src/format";
import type { Cell, Unit } from "../src/protocol";

function check(unit: Unit, cases: [Cell, string][]): void {
  for (const [cell, text] of cases) assert.equal(formatCell(cell, unit), text);
}

test("amounts are scaled to three digits", () => {
  check("duration", [
    [0, "0"],
    [999, "999 ns"],
    [999.6, "1.00 µs"],
    [-12_345_678, "-12.3 ms"],
    [7.2e12, "7200 s"],
  ]);
  check("bytes", [
    [0, "0 B"],
    [1536, "1.50 KiB"],
    [1023, "1.00 KiB"],
    [2 ** 34, "16.0 GiB"],
  ]);
  check("flop_rate", [[9.894e14, "989 TFLOP/s"]]);
  check("count", [[1_234_567, "1,234,567"]]);
  check("id", [[1_234_567, "1234567"]]);
  check("instant", [[1_234_567, "1.235 ms"]]);
});

test("a small number never reads as zero", () => {
  check("number", [
    [0, "0.00"],
    [0.5, "0.50"],
    [0.004321, "0.00432"],
    [-0.00001234, "-1.23e-05"],
  ]);
  check("duration", [[0.004, "0.004 ns"]]);
  check("byte_rate", [[0.00123, "0.00123 B/s"]]);
  check("count", [[0.25, "0.25"]]);
  assert.deepEqual([0, 0.0004, 0.123].map(formatShare), ["0.0%", "0.04%", "12.3%"]);
});

test("what is unknown is not zero", () => {
  check("duration", [[null, "–"]]);
  check("flag", [
    [null, "–"],
    [false, "no"],
  ]);
});

test("a query's column takes the unit that its name promises", () => {
  const unitOf = (name: string): Unit => shownUnit({ name, unit: "number" });
  assert.deepEqual(["mean_ns", "bytes", "bus_bytes_per_s", "flops"].map(unitOf), [
    "duration",
    "bytes",
    "byte_rate",
    "flops",
  ]);
  for (const name of ["calls / total_ns", "flops_per_ns", "megabytes", "tflops", "columns"])
    assert.equal(unitOf(name), "number", name);
  assert.equal(shownUnit({ name: "start_ns", unit: "instant" }), "instant");
  assert.equal(shownUnit({ name: "label_ns", unit: "text" }), "text");
});

test("neighbouring numbers become ranges", () => {
  assert.equal(formatRanges([11, 0, 9, 10, 3, 3, 8]), "0, 3, 8-11");
});
