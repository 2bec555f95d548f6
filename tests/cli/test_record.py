import gzip
import json
import re
import resource
import signal
import subprocess
import sys

import pytest
from conftest import BINARY
from daemons import recording, wait_until

JOB = BINARY.parent / "tests" / "record" / "marked_job"
pytestmark = pytest.mark.usefixtures("private_host")


def record(folder, *words, flags=()):
    return *recording(folder, *flags), JOB, *words


def calls(stepscope, folder):
    return {op["name"]: op["calls"] for op in stepscope.report("ops", folder)}


def whole_steps(stepscope, folder):
    return [step["step"] for step in stepscope.report("steps", folder) if not step["is_cut"]]


def test_a_job_leaves_valid_json(stepscope, tmp_path):
    result = stepscope.run(*record(tmp_path, 15, "fork"))
    assert result.returncode == 0
    assert "Step time" in result.stdout
    [file] = tmp_path.glob("*.pt.trace.json.gz")
    events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    assert [e["args"]["value"] for e in events if e["ph"] == "C"] == [n / 2 for n in range(15)]
    assert calls(stepscope, file) == {"ProfilerStep*": 15, "work": 15, "helper": 15, "fork": 1}
    assert whole_steps(stepscope, file) == list(range(1, 15))


def test_threads_that_crowd_and_follow_each_other_keep_their_own_calls(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, 11, "crowds", flags=("--slow-step", 0)))
    [file] = tmp_path.glob("*.gz")
    events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
    members = [event for event in events if event["name"].isdigit()]
    assert len(members) == 600
    assert all(int(e["name"]) == e["tid"] and "finished" not in e["args"] for e in members)


def test_marks_do_nothing_outside_the_recorder():
    assert subprocess.run([JOB, "12", "dump"], capture_output=True).stdout == b"done\n"


def test_a_schedule_gives_windows(stepscope, tmp_path):
    flags = ("--skip-first", 2, "--wait", 1, "--warm-up", 1, "--active", 3, "--repeat", 2)
    stepscope.run(*record(tmp_path, 20, flags=flags))
    steps = [(step["window"], step["step"]) for step in stepscope.report("steps", tmp_path)]
    assert steps == [(0, 4), (0, 5), (0, 6), (1, 9), (1, 10), (1, 11)]
    assert calls(stepscope, tmp_path)["work"] == 6


def test_a_slow_step_and_a_request_are_written(stepscope, tmp_path):
    assert "already holds" not in stepscope.run(*record(tmp_path, 30, "slow")).stderr
    [folder] = tmp_path.glob("slow-step*")
    assert "already holds traces" in stepscope.run(*record(tmp_path, 30, "dump")).stderr
    assert 5 in whole_steps(stepscope, folder)
    assert calls(stepscope, next(tmp_path.glob("dump-step*")))["dump"] == 1


@pytest.mark.parametrize(
    ("habit", "code", "words"),
    [("die", 128 + signal.SIGKILL, "was killed"), ("fail", 4, "ended with an error")],
)
def test_a_crash_leaves_its_exit_code_and_the_open_call(stepscope, tmp_path, habit, code, words):
    assert stepscope.run(*record(tmp_path, 30, habit)).returncode == code
    finding = stepscope.report("findings", tmp_path)[0]
    assert (finding["kind"], finding["step"]) == ("crash", 10)
    assert f'{words}. It was in "{habit}"' in finding["message"]


def test_a_hang_is_written_and_can_be_asked_for(stepscope, background, tmp_path):
    job = background(BINARY, *record(tmp_path, 30, "hang", flags=("--hang-after", "2s")))
    job.wait_for("No step of process .* has ended")
    job.process.send_signal(signal.SIGUSR2)
    job.wait_for("A signal asked")
    assert stepscope.run("capture", "--output", tmp_path / "asked", "--steps", 3).returncode == 0
    assert whole_steps(stepscope, tmp_path / "asked") == [7, 8, 9]
    more = stepscope.run("capture", "--output", tmp_path / "more", "--steps", 50)
    assert re.search("asked for 50, but the trace of process [0-9]+ has 10", more.stderr)
    assert whole_steps(stepscope, tmp_path / "dump-step10") == list(range(1, 10))
    assert job.stop() == 128 + signal.SIGTERM
    assert 'is in "hang"' in stepscope.report("findings", tmp_path / "hang-step10")[0]["message"]
    assert "crash" not in [finding["kind"] for finding in stepscope.report("findings", tmp_path)]


def test_the_job_outlives_the_recorder(stepscope, background, tmp_path):
    job = background(BINARY, *record(tmp_path, 300, "fork"))
    wait_until(lambda: stepscope.run("capture", "--list").stdout.count("marked_job"))
    job.process.kill()
    assert wait_until(lambda: "done" in job.said())


def test_a_full_disk_costs_only_the_trace(tmp_path):
    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, resource.RLIM_INFINITY))

    job = ("sh", "-c", 'ulimit -f unlimited; "$0" 20 && exit 4', JOB)
    command = [BINARY, *record(tmp_path)[:-1], *job]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_disk)
    assert (result.returncode, result.stdout) == (4, "done\n")
    assert "is lost" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_another_sitecustomize_still_runs(stepscope, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('theirs')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = stepscope.run(*record(tmp_path)[:-1], sys.executable, "-c", "print('job')")
    assert result.stdout == "theirs\njob\n"
    assert "No process recorded anything" in result.stderr


def test_an_old_import_hook_does_not_harm_the_job(stepscope, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    hook = "type('Hook', (), {'find_module': lambda *_: None})()"
    job = f"import sys; sys.meta_path.insert(1, {hook}); import torch; print('job')"
    assert stepscope.run(*record(tmp_path)[:-1], sys.executable, "-c", job).stdout == "job\n"


# As wrapt's does, it asks all finders again, and so ours twice.
ASKING_FINDER = """
import importlib.util
class Finder:
    def find_spec(self, name, *_):
        sys.meta_path.remove(self)
        return importlib.util.find_spec(name)
sys.meta_path.insert(1, Finder())
"""


@pytest.mark.parametrize(
    ("before", "complaints"),
    [
        ("sys.path[:] = [folder for folder in sys.path if 'lib/stepscope' not in folder]", 1),
        (ASKING_FINDER, 1),
        ("sys.stderr.close()", 0),
        ("sys.stderr = None", 0),
    ],
    ids=["own path", "asking finder", "closed stderr", "no stderr"],
)
def test_the_import_of_torch_is_left_as_it_is(stepscope, tmp_path, monkeypatch, before, complaints):
    (tmp_path / "torch.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = f"import sys\n{before}\npath = sys.path[:]\nimport torch\nprint(path == sys.path)"
    result = stepscope.run(*record(tmp_path)[:-1], sys.executable, "-c", job)
    assert result.stdout == "True\n"
    assert result.stderr.count("has no optimizers") == complaints
