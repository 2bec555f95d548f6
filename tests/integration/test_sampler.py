"""Reading another process's Python, on every supported version."""

import ctypes
import json
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import pytest
from conftest import BINARY, ROOT

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
SOURCES = ROOT / "tests" / "record"
SAMPLER = BINARY.parent / "tests" / "record" / "sample_python"


def prefix_of(version):
    prefix = ROOT / "build" / f"python-{version}"
    assert (prefix / "ready").exists(), "Run scripts/python_environments.sh first."
    return prefix


def python_of(version):
    return prefix_of(version) / "bin" / "python"


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@contextmanager
def started(*command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, preexec_fn=allow_siblings, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def allow_siblings():
    """Under Yama, only ancestors may read a process, and the sampler here is none."""
    set_ptracer = 0x59616D61
    ctypes.CDLL(None).prctl(set_ptracer, ctypes.c_ulong(os.getppid()), 0, 0, 0)


@contextmanager
def running(python, name):
    with started(python, SOURCES / "sampled_job.py", name) as job:
        job.facts = json.loads(job.stdout.readline())
        yield job


@contextmanager
def watched(job, microseconds):
    """Sampled from now until it has gone."""
    with started(SAMPLER, str(job.pid), str(10**9), str(microseconds)) as watcher:
        watcher.stdout.readline()
        yield watcher


def sample(pid, count, microseconds=500, wrapper=()):
    command = [*wrapper, SAMPLER, str(pid), str(count), str(microseconds)]
    return json.loads(subprocess.check_output(command, timeout=120))


def sample_until(pid, count, is_done):
    for _ in range(100):
        if is_done(result := sample(pid, count)):
            return result
    pytest.fail(str(result))


def functions(sight):
    return [frame[0] for frame in sight["stack"]]


def assert_stacks_are_pythons_own(python):
    with running(python, "resting") as job:
        result = sample(job.pid, 80, 100)  # Past the first check of settled names.
    assert result["outcomes"] == {"sampled": 80}
    for name, expected in job.facts["threads"].items():
        sights = [sight for sight in result["seen"] if sight["name"] == name]
        assert sights, name
        assert all([sight["thread"], sight["stack"]] == expected for sight in sights), name


def test_offsets_are_those_of_the_headers(version, tmp_path):
    include = prefix_of(version) / "include" / f"python{version}"
    flags = [f"-I{include}", f"-I{include}/internal/mimalloc", "-o", tmp_path / "layout"]
    subprocess.run(["cc", SOURCES / "python_layout.c", *flags], check=True)
    printed = subprocess.check_output([tmp_path / "layout"], text=True)
    table = (ROOT / "src" / "record" / "python" / "layouts.cc").read_text()
    [ours] = [part for part in table.split("\n\n") if f".minor = {version[2:]}," in part]

    def offsets(text):
        fixed = dict(re.findall(r"\.(\w+) = (\d+)", text))
        places = re.findall(r"::(\w+), (\d+)", text)
        return fixed | {name: f"published at {place}" for name, place in places}

    assert offsets(ours) == offsets(printed)


def test_stacks_lines_and_thread_names_are_pythons_own(version):
    assert_stacks_are_pythons_own(python_of(version))


def test_the_systems_python_is_read():
    assert_stacks_are_pythons_own(sys.executable)


def test_a_shared_library_is_read_in_a_stripped_program(version, tmp_path):
    library = prefix_of(version) / "lib"
    source = "int Py_BytesMain(int, char**); int main(int n, char** a) {return Py_BytesMain(n, a);}"
    (tmp_path / "bin").mkdir()
    (tmp_path / "lib").symlink_to(library)
    flags = ["-s", "-o", tmp_path / "bin" / "host", f"-L{library}", f"-Wl,-rpath,{library}"]
    subprocess.run(
        ["cc", "-xc", "-", *flags, f"-lpython{version}"], input=source, text=True, check=True
    )
    assert_stacks_are_pythons_own(tmp_path / "bin" / "host")


def test_the_gil_has_a_holder_a_waiter_and_a_bystander(version):
    expected = {"MainThread": "held", "wanting": "awaited", "idle": "released"}

    def usual(result):
        ordered = sorted(result["seen"], key=lambda sight: sight["count"])
        return {sight["name"]: sight["gil"] for sight in ordered}

    with running(python_of(version), "contended") as job:
        sample_until(job.pid, 30, lambda result: usual(result) == expected)
        assert usual(sample(job.pid, 100)) == expected


def test_shares_are_true_even_for_code_that_is_all_short_calls(version):
    with running(python_of(version), "shares") as job:
        result = sample(job.pid, 3000, 400)
        spent = json.loads(job.communicate()[0])
    sights = [sight for sight in result["seen"] if sight["thread"] == job.pid]
    counts, impossible = Counter(), 0
    for sight in sights:
        names = functions(sight)
        counts.update(dict.fromkeys(set(names) & set(spent), sight["count"]))
        if {"middle_a", "leaf_b"} <= set(names) or {"middle_b", "leaf_a"} <= set(names):
            impossible += sight["count"]
    assert sum(sight["count"] for sight in sights if sight["torn"]) < 60
    assert impossible < 60
    for name, seconds in spent.items():
        # Busy cores delay samples unevenly. The benchmark holds them to 2 points.
        truth = seconds / sum(spent.values())
        assert counts[name] / counts.total() == pytest.approx(truth, abs=0.08), name


def test_a_function_does_not_get_the_name_of_one_that_had_its_address(version):
    with running(python_of(version), "regenerated") as job:
        result = sample(job.pid, 400)
    pairs = [(functions(sight)[-2:], sight["count"]) for sight in result["seen"]]
    pairs = [(names, count) for names, count in pairs if names[-1:] in (["even"], ["odd"])]
    wrong = sum(count for (caller, callee), count in pairs if not caller.startswith(callee))
    assert len({caller for (caller, _), _ in pairs}) > 10
    # The sampler may lose its core between reading the frames and their names.
    assert wrong <= 4


def test_a_forked_child_has_its_own_thread_and_no_others(version):
    with running(python_of(version), "forked") as job:
        child = job.facts["pid"]
        result = sample(child, 5)
    if result["outcomes"] == {"forbidden": 5}:
        pytest.skip("Yama lets only ancestors read the child")
    assert {sight["thread"] for sight in result["seen"]} == {child}
    assert all(functions(s)[:3] == ["<module>", "forked", "in_child"] for s in result["seen"])


def test_threads_and_then_the_process_end_in_the_middle_of_samples(version):
    with running(python_of(version), "churning") as job, watched(job, 0) as watcher:
        result = sample_until(job.pid, 400, lambda r: len({s["thread"] for s in r["seen"]}) > 5)
        job.kill()
        last = json.loads(watcher.stdout.read())
        assert watcher.wait() == 0
    assert last["outcomes"]["gone"] == 1
    assert last["outcomes"]["sampled"] > 10 * last["outcomes"].get("torn", 0)
    files = {frame[1] for s in result["seen"] + last["seen"] for frame in s["stack"]}
    assert all(os.path.exists(file) or file.startswith("<frozen ") for file in files), files


def test_a_damaged_object_tears_only_its_own_thread(version):
    with running(python_of(version), "damaged") as job:
        result = sample(job.pid, 5)
    torn = {(sight["name"], sight["torn"], bool(sight["stack"])) for sight in result["seen"]}
    assert torn == {("spoiled", True, False), ("MainThread", False, True)}


def test_a_process_that_becomes_another_python_is_followed():
    with running(python_of("3.10"), "replaced") as job, watched(job, 100) as watcher:
        print(python_of("3.14"), file=job.stdin, flush=True)
        job.stdout.readline()
        sample(job.pid, 1000)  # Meanwhile, the watcher searches again.
        job.kill()
        result = json.loads(watcher.stdout.read())
    assert {"replaced", "contended"} <= {name for s in result["seen"] for name in functions(s)}


def test_a_free_threaded_python_is_refused():
    with running(python_of("3.14t"), "contended") as job:
        result = sample(job.pid, 3)
    assert result["outcomes"] == {"unknown": 3}
    assert "3.14 is a free-threaded build" in result["problem"]


def test_a_native_program_has_no_python():
    with started("cat") as job:
        assert sample(job.pid, 3)["outcomes"] == {"no python": 3}


def test_a_process_that_may_not_be_read_says_what_to_change():
    without_privilege = ["setpriv", "--bounding-set=-sys_ptrace"] if os.getuid() == 0 else []
    with running(sys.executable, "guarded") as job:
        result = sample(job.pid, 3, wrapper=without_privilege)
    assert result["outcomes"] == {"forbidden": 3}
    assert "SYS_PTRACE" in result["problem"]
