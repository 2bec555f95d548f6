"""The summary of a job that stopped shows where its threads were."""

from synthetic import Rank, write

END = 2e7


def stopped(rank, frames, mark="Recorder: no step has ended"):
    trace = Rank(rank, world=3).compute(10, 100)
    trace.span("user_annotation", "ProfilerStep#1", 1e5, END, {"finished": False})
    if rank != 2:
        trace.span("user_annotation", "gloo:all_reduce", 2e5, END, {"finished": False}, thread=2)
    for depth, name in enumerate(frames):
        args = {"sampled": True, "samples": 2000, "finished": False, "line": 10 + depth}
        trace.span("python_function", name, 1e5 + depth, END, args)
    trace.events.append({"ph": "i", "name": mark, "pid": 9, "tid": 1, "ts": 1e6 + END})
    return trace


def job(folder, mark="Recorder: no step has ended"):
    waits = ["train.py(1): train", *(f"torch/a.py(1): layer{depth}" for depth in range(9))]
    culprit = stopped(2, ["train.py(1): train", "data.py(1): read\x1b[2J"], mark)
    return write([stopped(0, waits), stopped(1, waits), culprit], folder)


def test_a_hang_shows_the_culprit_first_and_equal_stacks_once(stepscope, tmp_path):
    text = stepscope.run("summary", job(tmp_path)).stdout
    assert "\x1b" not in text
    assert "py-spy" not in text
    lines = [line.strip() for line in text[text.index("Last stacks") :].splitlines()]
    assert lines[1] == "rank 2 · thread 1"
    assert lines[2].endswith("(data.py:11)")
    assert lines[3:9] == [
        "train (train.py:10)",
        "ranks 0-1 · thread 1",
        "layer8 (torch/a.py:19)",
        "layer7 (torch/a.py:18)",
        "… 7 frames",
        "train (train.py:10)",
    ]
    assert len(stepscope.report("last_stacks", tmp_path)) == 12


def test_a_crash_names_its_line(stepscope, tmp_path):
    finding = stepscope.report("findings", job(tmp_path, "Recorder: process died"))[0]
    assert (finding["kind"], finding["rank"]) == ("crash", 2)
    assert "(data.py:11)" in finding["message"]
    assert "Last stacks" in stepscope.run("summary", tmp_path).stdout


def test_scaling_a_sampled_function_says_what_it_rests_on(stepscope, tmp_path):
    trace = Rank(0, world=1, steps=3)
    for start in (0, 1e5, 2e5):
        trace.compute(start + 5e4, start + 1e5)
        args = {"sampled": True, "samples": 5}
        trace.span("python_function", "a.py(1): tokenize", start, start + 5e4, args)
    [row] = stepscope.rows("whatif", write([trace], tmp_path), "--scale", "tokenize=0")
    assert row["predicted_ns"] == 50_000_000
    assert row["note"] == "tokenize is known from only 15 samples."


def test_an_exception_shows_the_stack_before_it_unwound(stepscope, tmp_path):
    trace = Rank(0, world=1, steps=2).compute(10, 100)
    for name, start, end, args in [
        ("train.py(1): <module>", 0, 1.5e5, {}),
        ("data.py(1): read", 1.2e5, 1.5e5, {}),
        ("threading.py(9): _shutdown", 1.5e5, 2e5, {"finished": False, "line": 10}),
    ]:
        trace.span("python_function", name, start, end, {"sampled": True, "samples": 3} | args)
    mark = {"ph": "i", "name": "Recorder: process failed", "pid": 9, "tid": 1, "ts": 1.2e6}
    trace.events += [
        mark,
        {"ph": "M", "name": "thread_name", "pid": 9, "tid": 1, "args": {"name": "thread 1 (Main)"}},
    ]
    rows = stepscope.report("last_stacks", write([trace], tmp_path))
    assert [(row["thread"], row["function"], row["line"]) for row in rows] == [
        ("Main", "read", None),
        ("Main", "<module>", None),
    ]
