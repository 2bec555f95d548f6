"""CUDA memory snapshots, from a toy allocator that writes what PyTorch's does."""

import gzip
import json
import pickle
import random

import pytest

MIB = 1 << 20
TORCH = "/venv/lib/python3.12/site-packages/torch/"


def frames(*places):
    return [dict(zip(("filename", "line", "name"), place, strict=True)) for place in places]


MAIN = ("train.py", 90, "<module>")
CALL = (TORCH + "nn/modules/module.py", 1790, "_call_impl")
WEIGHTS = frames((TORCH + "nn/modules/module.py", 930, "_apply"), ("train.py", 5, "build"), MAIN)
FORWARD = frames(("model.py", 12, "forward"), CALL, MAIN)
LOGGED = frames(("train.py", 40, "log"), MAIN)
STEP = frames((TORCH + "optim/adam.py", 700, "_multi_tensor_adam"), ("train.py", 30, "run"), MAIN)
NATIVE = frames(
    ("??", 0, "at::_ops::empty_strided::call(c10::ArrayRef<c10::SymInt>)"),
    ("??", 0, "at::_ops::mul_Tensor::call(at::Tensor const&)"),
    ("??", 0, "torch::autograd::Engine::thread_main()"),
)


class Device:
    """Puts each block at the first free place of one segment."""

    def __init__(self, reserved=1000, expandable=False):
        self.size, self.expandable, self.blocks, self.history = reserved * MIB, expandable, {}, []

    def note(self, action, size, stack=(), **more):
        time = 1_780_000_000_000_000 + 10 * len(self.history)
        entry = {"action": action, "size": size, "time_us": time, "frames": list(stack)}
        self.history.append(entry | more)

    def alloc(self, mib, stack):
        address = MIB
        for start, (size, _) in sorted(self.blocks.items()):
            if start - address >= mib * MIB:
                break
            address = start + size
        self.blocks[address] = (mib * MIB, stack)
        self.note("alloc", mib * MIB, stack, addr=address)
        return address

    def free(self, *addresses):
        for address in addresses:
            size, _ = self.blocks.pop(address)
            self.note("free_requested", size, addr=address)
            self.note("free_completed", size, addr=address)

    def grow(self, mib):
        action = "segment_map" if mib > 0 else "segment_unmap"
        self.note(action, abs(mib) * MIB, addr=MIB + self.size + min(mib, 0) * MIB)
        self.size += mib * MIB

    def fail(self, mib, free):
        self.note("oom", mib * MIB, FORWARD, device_free=free * MIB)

    def segment(self, number):
        blocks = [
            {"address": at, "size": size, "requested_size": size, "frames": stack}
            | {"state": "active_allocated"}
            for at, (size, stack) in sorted(self.blocks.items())
        ]
        head = {"device": number, "address": MIB, "total_size": self.size, "segment_type": "large"}
        return head | {"is_expandable": self.expandable, "blocks": blocks}


def snapshot(*devices):
    return {
        "segments": [device.segment(number) for number, device in enumerate(devices)],
        "device_traces": [device.history for device in devices],
    }


def training(steps=3, leak=0, backward=NATIVE):
    """Its peak is in the backward pass of each step but the first."""
    device = Device()
    device.alloc(100, WEIGHTS)
    for step in range(steps):
        scratch = device.alloc(20, FORWARD)
        kept = device.alloc(300, FORWARD)
        device.free(scratch)
        passing, gradient = device.alloc(50, backward), device.alloc(100, backward)
        device.free(passing, kept)
        if step == 0:
            device.alloc(200, STEP)
        device.free(device.alloc(100, STEP), gradient)
        if leak:
            device.alloc(leak, LOGGED)
    return device


@pytest.fixture
def save(tmp_path):
    def write(value, name="snapshot.pickle", protocol=4):
        (tmp_path / name).write_bytes(pickle.dumps(value, protocol))
        return tmp_path / name

    return write


@pytest.fixture
def report(stepscope):
    def rows(table, path, columns, *flags):
        text = stepscope.run("report", table, path, "--format", "json", *flags).stdout
        return [
            tuple(row[c] / MIB if "bytes" in c and row[c] else row[c] for c in columns.split())
            for row in json.loads(text)
        ]

    return rows


PEAK = {
    ("activations", 300),
    ("optimizer state", 200),
    ("parameters", 100),
    ("gradients", 100),
    ("temporaries", 50),
}


@pytest.mark.parametrize(("protocol", "backward"), [(2, NATIVE), (4, NATIVE), (5, [])])
def test_the_peak_is_split_by_use(save, report, protocol, backward):
    path = save(snapshot(training(backward=backward)), protocol=protocol)
    assert set(report("memory_uses", path, "use bytes")) == PEAK
    assert report("memory", path, "peak_allocated_bytes peak_reserved_bytes") == [(750, 1000)]
    assert report("findings", path, "kind") == report("defects", path, "kind") == []


def test_owners_are_lines_stacks_and_operators(save, report):
    path = save(snapshot(training()))
    owners = report("memory_owners", path, "op line at_peak_bytes stack", "--group-by", "stack")
    stack = "train.py(90): <module>;torch/nn/modules/module.py(1790): _call_impl;"
    assert owners[0] == (None, "model.py(12): forward", 300, stack + "model.py(12): forward")
    assert ("aten::mul", None, 100, None) in owners


def test_memory_that_predates_the_history_counts(save, report):
    device = training()
    freed = max(n for n, entry in enumerate(device.history) if entry["size"] == 20 * MIB)
    device.history = device.history[freed + 1 :]
    path = save(snapshot(device))
    assert report("memory", path, "peak_allocated_bytes initial_bytes") == [(750, 600)]
    assert {("parameters", 100), ("optimizer state", 200), ("unknown", 300)} <= set(
        report("memory_uses", path, "use bytes")
    )
    assert sum(size for (size,) in report("memory_owners", path, "at_peak_bytes")) == 750


def test_a_snapshot_without_history_shows_the_dump(stepscope, save, report):
    device = training()
    device.history = []
    for value in (snapshot(device), snapshot(device)["segments"]):
        path = save(value)
        assert report("memory_uses", path, "bytes") == [(200,), (100,)]
        assert "the peak is unknown" in " ".join(stepscope.run("summary", path).stdout.split())


def test_devices_and_expandable_segments(save, report):
    second = Device(100, expandable=True)
    second.grow(300)
    second.free(second.alloc(350, FORWARD))
    second.grow(-380)
    path = save(snapshot(training(), second))
    assert report("memory", path, "device peak_reserved_bytes") == [("gpu0", 1000), ("gpu1", 400)]
    curve = report("memory_curve", path, "device reserved_bytes")
    levels = [level for device, level in curve if device == "gpu1"]
    assert (levels[0], levels[-1]) == (100, 20)


@pytest.mark.parametrize(
    ("holes", "asked", "free", "message", "advice"),
    [
        (True, 300, 10, "the largest cached block was 100 MiB", "expandable_segments:True"),
        (False, 300, 10, "Real use is to blame", "activation checkpointing"),
        (False, 300, 900, "a limit on the process", "set_per_process_memory_fraction"),
        (True, 5000, 10, "The request alone", "Check the shapes"),
    ],
)
def test_out_of_memory_names_its_cause(save, report, holes, asked, free, message, advice):
    device = Device()
    blocks = [device.alloc(100, WEIGHTS if n == 1 else FORWARD) for n in range(10)]
    if holes:
        device.free(*blocks[::2])
    device.fail(asked, free)
    device.free(*list(device.blocks))  # As the error unwinds the stack.
    [found] = report("findings", save(snapshot(device)), "kind message advice")
    assert found[0] == "out_of_memory"
    assert "failed in model.py(12): forward" in found[1]
    assert f"activations {400 if holes else 900} MiB, parameters 100 MiB" in found[1]
    assert message in found[1]
    assert advice in found[2]


def test_growth_names_its_line(save, report):
    [found] = report("findings", save(snapshot(training(steps=7, leak=8))), "kind message")
    assert found[0] == "memory_growth"
    assert "8.00 MiB per step" in found[1]
    assert "train.py(40): log" in found[1]
    assert report("findings", save(snapshot(training(steps=7))), "kind") == []


def test_a_snapshot_is_no_step(save, report):
    path = save(snapshot(training()))
    assert report("steps", path, "step") == []
    assert report("budget", path, "part") == []
    assert report("ranks", path, "steps step_ns") == [(0, None)]
    assert set(report("memory_curve", path, "step")) == {(None,)}


def test_the_summary_is_about_memory_and_keeps_apart_from_traces(stepscope, save, report, tmp_path):
    text = stepscope.run("summary", save(snapshot(training()), "rank1.pickle")).stdout
    assert "750 MiB on gpu0" in text
    assert not {"step", "steps", "idle"} & set(text.lower().split())
    event = {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 1, "tid": 1, "ts": 5, "dur": 9}
    trace = {"distributedInfo": {"rank": 0, "world_size": 1}, "traceEvents": [event]}
    (tmp_path / "rank0.json").write_text(json.dumps(trace))
    assert report("runs", tmp_path, "ranks steps") == [(1, 1), (1, None)]
    text = stepscope.run("summary", tmp_path).stdout
    assert "aten::mm" in text
    assert "750 MiB on gpu0" in text


def test_a_cut_snapshot_keeps_its_whole_entries(report, tmp_path):
    data = pickle.dumps(snapshot(training(steps=9)))
    path = tmp_path / "cut.gz"
    path.write_bytes(gzip.compress(data[: len(data) * 2 // 3]))
    assert report("memory", path, "peak_allocated_bytes peak_reserved_bytes") == [(750, None)]
    assert report("defects", path, "kind") == [("truncated",)]


def test_a_pickle_that_is_more_than_data_is_refused(stepscope, save):
    path = save(snapshot(training()) | {"extra": random.Random})
    assert "opcode STACK_GLOBAL" in stepscope.run("summary", path).stderr
    assert "neither" in stepscope.run("summary", save({"loss": [1.5]})).stderr


def test_cycles_and_deep_nesting_are_harmless(report, save):
    value = snapshot(training())
    value["self"] = value
    path = save(value, protocol=2)
    deep = b"X\x01\0\0\0d" + b"]" * 200_000 + b"a" * 199_999 + b"s."
    path.write_bytes(path.read_bytes()[:-1] + deep)
    assert set(report("memory_uses", path, "use bytes")) == PEAK
