import assert from "node:assert/strict";
import { test } from "node:test";
import { curesFor } from "../src/screens/verdict/cures";
import { withoutFindings } from "../src/screens/verdict/standing";
import { describeFactor } from "../src/screens/what-if/factor";

test("a run without findings is well only if it was judged and is explained", () => {
  const explained = [{ part: "unexplained", share: 0.1, note: null }];
  const unexplained = [{ part: "unexplained", share: 0.4, note: "The GPU is idle." }];
  assert.equal(withoutFindings({ basis: "marked" }, explained).isWell, true);
  assert.deepEqual(withoutFindings({ basis: "marked" }, unexplained), {
    text: "None, yet 40.0% of the time is unexplained. The GPU is idle.",
    isWell: false,
  });
  assert.equal(withoutFindings({ basis: "cut", not_judged: "why" }, explained).isWell, false);
});

test("a cure names an event, and never a group of them", () => {
  const changes = (kind: string, key: string, subject: string) =>
    curesFor(kind, [{ key, subject }]).map((cure) => cure.changes);
  assert.deepEqual(changes("low_occupancy", "lost_in_kernel_ns", "(others)"), []);
  assert.deepEqual(changes("low_efficiency", "efficiency", "aten::mm on fp16 [3, 5]"), [
    { scale: "aten::mm", factor: "0.5" },
  ]);
  assert.deepEqual(changes("exposed_comm", "exposed_ns", "all_reduce"), [{ comm: "0.5" }]);
  assert.deepEqual(changes("straggler", "extra_loading_ns", ""), []);
});

test("a factor is put in words", () => {
  assert.deepEqual(["0", "0.25", "1", "1.5", "-1", "x"].map(describeFactor), [
    "free",
    "4× as fast",
    "as measured",
    "1.5× as long",
    "no factor",
    "no factor",
  ]);
});
