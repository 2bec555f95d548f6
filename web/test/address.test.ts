import assert from "node:assert/strict";
import { test } from "node:test";
import { formatKeys, type Keys, parseKeys, read, spell, withUnread } from "../src/address/address";
import { formatList, inList } from "../src/address/lists";
import type { Traces } from "../src/address/names";
import { runOf } from "./traces";

/** What a link saved in one run selects in another. */
const reopened = (selection: Keys, then: Traces, now: Traces) =>
  read(parseKeys(formatKeys(spell(selection, then))), now);

const TWO = runOf("job", [{ rank: 2 }, { rank: 5, start_ns: 40 }]);

test("lists are written with ranges, and read back", () => {
  assert.equal(formatList([9, 3, 10, 8, 0, 3]), "0,3,8-10");
  assert.deepEqual([0, 1, 3, 7, 9].filter(inList("0,8-10,x,3")), [0, 3, 9]);
});

test("the address has names for positions, and leaves other keys alone", () => {
  assert.deepEqual(spell({ worker: "1", from: "50", open: "1,0", search: "a&b" }, TWO), {
    run: "job",
    rank: "5",
    clock: "r5.json",
    from: "10",
    open: "r5.json,r2.json",
    search: "a&b",
  });
});

test("a lower rank that started earlier moves nothing", () => {
  const three = runOf("job", [{ rank: 0 }, { rank: 2, start_ns: 700 }, { rank: 5, start_ns: 733 }]);
  const selection = { worker: "1", event: "1_77", open: "0,1", view: "-10_90", at: "45" };
  assert.deepEqual(reopened(selection, TWO, three).selection, {
    run: "job",
    worker: "2",
    event: "2_77",
    open: "1,2",
    view: "683_783",
    at: "738",
  });
});

test("an earlier window moves nothing", () => {
  const late = { rank: 0, worker: 0, path: "late.json" };
  const one = runOf("job", [late]);
  const both = runOf("job", [
    { ...late, path: "early.json" },
    { ...late, window: 1, start_ns: 9e9 },
  ]);
  const { selection } = reopened({ window: "0", from: "1", to: "2" }, one, both);
  assert.deepEqual(selection, { run: "job", window: "1", from: "9000000001", to: "9000000002" });
});

test("replicas and processes without a rank go by their process", () => {
  const workers = [
    { rank: 0, worker_name: "rank0:a:1", path: "a" },
    { rank: 0, worker_name: "rank0:b:2", path: "b" },
    { worker_name: "4711", path: "c" },
  ];
  const run = runOf("job", workers);
  const grown = runOf("job", [{ rank: 4711 }, ...workers]);
  assert.equal(spell({ worker: "1" }, run).rank, "rank0:b:2");
  assert.equal(reopened({ worker: "1-2" }, run, grown).selection.worker, "2-3");
});

test("any file's name survives, as do the traces that share a file", () => {
  const paths = ["7", "1-2", "a,b_1_2.json", "50%#1 +&=.json", "x"];
  const files = [...paths.map((path) => ({ path })), { path: "x", place_in_file: 1 }];
  const [run, grown] = [runOf("job", files), runOf("job", [{ path: "new" }, ...files])];
  for (const { file } of run.files) {
    const { selection } = reopened({ open: `${file}`, event: `${file}_3` }, run, grown);
    assert.deepEqual(selection, { run: "job", open: `${file + 1}`, event: `${file + 1}_3` });
  }
});

test("a link with positions opens as it did", () => {
  const old = { worker: "1", window: "0", from: "5", to: "9", view: "1_20", event: "1_4" };
  assert.deepEqual(read(old, TWO), { selection: old, problems: [], unread: {} });
});

test("what is gone is said, and never stands for something else", () => {
  const without = runOf("job", [{ rank: 2 }, { rank: 6 }]);
  const reading = reopened({ worker: "1", event: "1_7", from: "50", step: "3" }, TWO, without);
  assert.deepEqual(reading.selection, { run: "job", step: "3" });
  assert.equal(reading.problems.length, 3);
  assert.match(reading.problems[0] ?? "", /no rank 5/);
  assert.match(read({ worker: "9" }, TWO).problems.join(), /no worker 9/);
  assert.match(read({ rank: "2,3" }, TWO).problems.join(), /no rank 3, so only the others/);

  const kept = withUnread(spell(reading.selection, without), reading.unread);
  assert.equal(read(kept, TWO).selection.event, "1_7");
  assert.equal(withUnread(spell({ at: "1" }, without), reading.unread).from, undefined);
});

test("an event of a trace that was written again is not taken for another", () => {
  const rewritten = runOf("job", [{ rank: 2, fingerprint: "ffffff" }]);
  const { selection, problems } = reopened({ event: "0_7" }, TWO, rewritten);
  assert.equal(selection.event, undefined);
  assert.match(problems.join(), /r2\.json has been written again/);
});
