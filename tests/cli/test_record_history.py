import os
import random
import re
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import urllib.request
from itertools import pairwise

import pytest
from conftest import BINARY, ROOT
from daemons import recording, wait_until

JOBS = ROOT / "tests" / "record"
LONG_KINDS = {"drift", "periodic_work", "memory_growth"}
pytestmark = pytest.mark.usefixtures("private_host")


def record(folder, *words, flags=(), job="long_job.py"):
    return *recording(folder, *flags), sys.executable, JOBS / job, *words


def is_gapless(rows):
    return rows[0]["step"] == 0 and all(
        a["step"] + a["steps"] == b["step"] for a, b in pairwise(rows)
    )


def findings(stepscope, folder):
    return {row["kind"]: row for row in stepscope.report("findings", *folder.glob("*.gz"))}


@pytest.fixture(scope="module")
def decayed(tmp_path_factory):
    """Only steps 180 to 189 are in a trace of the run itself."""
    folder = tmp_path_factory.mktemp("decayed")
    words = record(folder, "decay", flags=("--skip-first", 180, "--active", 10, "--repeat", 1))
    home = {"XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("config"))}
    subprocess.run(map(str, (BINARY, *words)), check=True, env=os.environ | home)
    return folder


def test_every_step_has_its_parts_its_memory_and_its_trace(stepscope, decayed):
    rows = stepscope.report("history", decayed)
    assert [row["step"] for row in rows] == list(range(200))
    for row in rows:
        parts = [row[f"{part}_ns"] for part in ("loading", "forward", "backward", "optimizer")]
        least = [row["step"] * 150e3, 5e6, 2e6, 1e6]
        assert all(part >= 0.95 * floor for part, floor in zip(parts, least, strict=True))
        assert sum(parts) <= row["duration_ns"] + 4
        assert row["collectives_ns"] is None
    assert rows[-1]["memory_bytes"] - rows[1]["memory_bytes"] > 120 * 2**20
    assert [row["step"] for row in rows if row["window"] == 0] == list(range(180, 190))
    assert any("slow-step" in (row["file"] or "") for row in rows)
    for step in stepscope.report("steps", rows[185]["file"]):
        assert rows[step["step"]]["duration_ns"] == pytest.approx(step["duration_ns"], rel=0.01)


def test_findings_reach_beyond_the_traces(stepscope, decayed):
    found = findings(stepscope, decayed)
    assert "is in data loading" in found["drift"]["message"]
    assert "Every 50th step" in found["periodic_work"]["message"]
    assert "The process's memory grows" in found["memory_growth"]["message"]
    assert "periodic_work" not in [
        row["part"] for row in stepscope.report("budget", *decayed.glob("*.gz"))
    ]


def number(value):
    bits, packed = value * 2, b""
    while bits >= 128:
        packed, bits = packed + bytes([bits & 127 | 128]), bits >> 7
    return packed + bytes([bits])


def rewritten(source, folder, durations, memory):
    """The recording's trace beside another history, in version 1 of the format."""
    [trace], [history] = source.glob("*.gz"), source.glob("*.history")
    shutil.copy(trace, folder)
    pid, time = map(int, re.search(r"_(\d+)\.(\d+)\.history", history.name).groups())
    host = os.uname().nodename.encode()
    values = [pid, 0, 0, 6, *[0] * 6, len(durations)]
    for step, duration in enumerate(map(int, durations)):
        values += [step, 1, time, duration, duration, duration, step, 0, 6, *[0] * 6]
        values += [int(memory(step))] * 2
        time += duration
    body = number(len(host)) + host + b"".join(map(number, [*values, 0]))
    checksum = 2166136261
    for byte in body:
        checksum = (checksum ^ byte) * 16777619 % 2**32
    frame = struct.pack("<II", len(body), checksum) + body
    (folder / history.name).write_bytes(b"Stepscope history 1\n" + frame)
    return folder


def noisy(seed, steps=3000):
    """With outliers, and a neighbour that comes and goes."""
    draw, load, durations = random.Random(seed), 1, []
    for _ in range(steps):
        load = draw.choice((1, 1, 1.5, 3)) if draw.random() < 0.004 else load
        outlier = draw.expovariate(1 / 3) if draw.random() < 0.03 else 0
        durations.append(1e8 * load * (draw.lognormvariate(0, 0.1) + outlier))
    return durations


def test_noise_and_a_filling_cache_raise_no_alarm(stepscope, decayed, tmp_path):
    for seed in range(5):
        rewritten(
            decayed, tmp_path, noisy(seed), lambda n, s=seed: 2e9 - 1e9 * 0.5 ** (n / 80 / (s + 1))
        )
        assert not LONG_KINDS & findings(stepscope, tmp_path).keys()
    assert len(stepscope.report("history", tmp_path)) == 3000


def test_a_drift_is_found_through_a_spell_of_load(stepscope, decayed, tmp_path):
    def load(step):
        return 1.5 if 300 < step < 600 and step % 5 else 1

    durations = [1e8 * (1 + step / 1000) * load(step) for step in range(2000)]
    found = findings(stepscope, rewritten(decayed, tmp_path, durations, lambda _: 1e9))
    assert LONG_KINDS & found.keys() == {"drift"}


def test_a_long_period_is_found_in_noise(stepscope, decayed, tmp_path):
    durations = [time + 5e9 * (step % 700 == 9) for step, time in enumerate(noisy(0))]
    found = findings(stepscope, rewritten(decayed, tmp_path, durations, lambda _: 1e9))
    assert LONG_KINDS & found.keys() == {"periodic_work"}
    assert found["periodic_work"]["lost_ns"] == pytest.approx(5e9 / 700, rel=0.05)


def test_a_history_is_read_without_traces_and_as_far_as_it_is_whole(stepscope, decayed, tmp_path):
    [source] = decayed.glob("*.history")
    whole, file = source.read_bytes(), tmp_path / source.name
    file.write_bytes(whole[:-5])
    rows = stepscope.report("history", tmp_path)
    assert 0 < len(rows) < 200
    assert is_gapless(rows)
    file.write_bytes(whole[:-5] + b"wrong")
    assert (
        f"only its first {len(rows)} steps" in stepscope.run("report", "history", tmp_path).stderr
    )
    file.write_bytes(whole.replace(b"history 1", b"history 2"))
    assert "another format" in stepscope.run("report", "history", tmp_path).stderr


def test_very_short_steps_are_thinned_and_all_counted(stepscope, tmp_path):
    stepscope.run(
        *record(tmp_path, "race", 100_000, flags=("--active", 1, "--repeat", 1, "--slow-step", 0))
    )
    rows = stepscope.report("history", tmp_path)
    assert is_gapless(rows)
    assert rows[-1]["step"] == 99_999
    assert len(rows) <= 8192 + 16384
    assert all(row["min_ns"] <= row["duration_ns"] <= row["max_ns"] for row in rows)


def test_passes_of_a_model_are_steps(stepscope, tmp_path):
    stepscope.run(*record(tmp_path, "serve", job="operator_job.py"))
    rows = stepscope.report("history", tmp_path)
    assert [row["step"] for row in rows] == list(range(30))
    assert rows[12]["duration_ns"] > 1.4e9


def test_a_change_of_pace_the_metrics_and_a_kill(
    stepscope, background, collector, tmp_path, monkeypatch
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "api-key=a%20b=, Team = x")
    collector.status = 503
    folder, stop = tmp_path / "a run", tmp_path / "stop"
    flags = "--prometheus", "127.0.0.1:0", "--otlp", collector.url, "--interval", "1h"
    run = background(BINARY, *record(folder, "change_pace", stop, flags=flags))
    try:
        url = run.wait_for(r"Metrics are at (\S+)\.\n")[1]
        recorder = int(run.wait_for(r"job \d+ below (\d+)")[1])
        first, again = (collector.posts.get(timeout=60) for _ in range(2))
        assert first[2] == again[2]
        assert (again[1]["api-key"], again[1]["Team"]) == ("a b=", "x")

        words = shlex.split(run.wait_for(r"run `stepscope (diff .*)`")[1])
        assert "DataLoader" in stepscope.run(*words, "--format", "json").stdout

        def scrape():
            with urllib.request.urlopen(url) as reply:
                text = reply.read().decode()
            return text if 'job_finding{kind="data_loading",rank="0"} 1' in text else None

        text = wait_until(scrape)
        assert float(re.search(r"\nstepscope_job_step_seconds\S+ (\S+)", text)[1]) >= 0.06
        assert re.search(r"\nstepscope_job_stalled\S+ 0\n", text)
        wait_until(lambda: "/before/" in str(stepscope.report("history", folder)))
        os.kill(recorder, signal.SIGKILL)
    finally:
        stop.touch()
    rows = stepscope.report("history", folder)
    assert is_gapless(rows)
    assert any("/before/" in (row["file"] or "") for row in rows)


def test_a_malformed_header_is_refused_and_not_shown(stepscope, collector, tmp_path, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "key=secret%0Amore")
    said = stepscope.run(*record(tmp_path, "race", 1, flags=("--otlp", collector.url))).stderr
    assert "Entry 1 of OTEL_EXPORTER_OTLP_HEADERS is no header" in said
    assert "secretmore" not in said
    assert "secret%0A" not in said
