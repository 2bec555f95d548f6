import contextlib
import http.client
import json
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import time

import pytest
from conftest import BINARY
from daemons import FAKE_JOB, wait_until


@pytest.fixture
def start_rank(background, start_daemon, stepscope):
    """Starts a daemon that serves one stand-in for a rank."""

    def start(rank=0, habit="", flags=(), world=2, **variables):
        place = {"RANK": str(rank), "WORLD_SIZE": str(world), **variables}
        daemon = start_daemon(*flags, "--", *FAKE_JOB, habit, env=os.environ | place)
        listing = ("capture", "--list", "--hosts", f"127.0.0.1:{daemon.port}")
        if "--tls-cert" not in flags:
            daemon.job = wait_until(lambda: stepscope.rows(*listing))[0]["pid"]
        return daemon

    return start


def post(port, route, token):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", route, "{}", {"Authorization": f"Bearer {token}"})
    return connection.getresponse().status


def test_a_capture_gathers_ranks_from_their_daemons(start_rank, stepscope, tmp_path):
    ranks = [start_rank(0), start_rank(1)]
    flags = ("--shapes", "--memory", "--duration", "250ms", "--kineto", "ACTIVITY_TYPES=cpu_op")
    result = stepscope.run("capture", "--output", tmp_path, *flags)
    assert result.returncode == 0, result.stderr
    assert "aten::mm" in result.stdout
    assert "PyTorch ignored --memory" in result.stderr
    assert "crash if a job exits" in result.stderr
    traces = stepscope.report("traces", tmp_path)
    assert [(t["rank"], t["world_size"], t["operators"]) for t in traces] == [(0, 2, 5), (1, 2, 5)]
    assert "CPU" in str([e["name"] for e in stepscope.report("events", tmp_path)])
    for line in ("MSECS=250", "PROFILE_REPORT_INPUT_SHAPES=true", "ACTIVITY_TYPES=cpu_op"):
        assert line in ranks[0].said()


def test_a_trace_without_the_steps_asked_for_is_named(start_rank, stepscope, tmp_path):
    start_rank(0, world=1)
    result = stepscope.run("capture", "--output", tmp_path, "--steps", 3)
    assert "asked for 3, but the trace of rank 0 has none" in result.stderr


def test_ranks_are_listed_and_chosen(start_rank, stepscope, tmp_path):
    ranks = [start_rank(rank, SLURM_JOB_ID="77") for rank in range(2)]
    listed = sorted((p["rank"], p["pid"], p["job"]) for p in stepscope.rows("capture", "--list"))
    assert listed == [(0, ranks[0].job, "77"), (1, ranks[1].job, "77")]
    assert [p["rank"] for p in stepscope.rows("capture", "--list", "--rank", "1")] == [1]
    assert stepscope.run("capture", "--output", tmp_path, "--rank", "1").returncode == 0
    assert [t["rank"] for t in stepscope.report("traces", tmp_path)] == [1]


def test_slurm_names_a_job_and_its_hosts(start_rank, stepscope, private_host, monkeypatch):
    hosts = ",".join(f"127.0.0.1:{start_rank(n, SLURM_JOB_ID=f'7{n}').port}" for n in range(2))
    squeue = private_host / "squeue"
    squeue.write_text(f"""#!/bin/sh
case $3 in
  --jobs=70_5) echo "71 70_5 {hosts}" ;;
  --jobs=70) echo "71 70_5 {hosts}"; echo "70 70_6 {hosts}" ;;
  --jobs=80) echo "80 80 " ;;
esac
""")
    squeue.chmod(0o755)
    monkeypatch.setenv("PATH", f"{private_host}:{os.environ['PATH']}")
    capture = ("capture", "--output", private_host / "traces", "--slurm-job")
    assert stepscope.run(*capture, "70_5").returncode == 0
    assert [t["rank"] for t in stepscope.report("traces", private_host / "traces")] == [1]
    assert "2 running parts. Choose one, such as 70_5" in stepscope.run(*capture, "70").stderr
    assert "is not running" in stepscope.run(*capture, "80").stderr
    assert "is no Slurm job id" in stepscope.run(*capture, "70,80").stderr


def test_a_dead_host_and_a_dead_rank_are_named(start_rank, background, stepscope, tmp_path):
    living, dying, dead = (
        start_rank(n, habit, world=3) for n, habit in enumerate(["", "hang", ""])
    )
    dead.stop()
    hosts = ",".join(f"127.0.0.1:{daemon.port}" for daemon in (living, dying, dead))
    capture = background(BINARY, "capture", "--output", tmp_path, "--hosts", hosts)
    dying.wait_for("tracing")
    os.kill(dying.job, signal.SIGKILL)
    assert capture.process.wait(60) == 1
    assert f"127.0.0.1:{dead.port} does not answer" in capture.said()
    assert f"No trace from rank 1 (process {dying.job}" in capture.said()
    assert "The process ended during its trace" in capture.said()
    assert [t["rank"] for t in stepscope.report("traces", tmp_path)] == [0]


def test_all_are_asked_again_when_a_rank_misses_the_start(start_rank, stepscope, tmp_path):
    ranks = [start_rank(0), start_rank(1, "miss")]
    result = stepscope.run("capture", "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Asking all again" in result.stderr
    assert [rank.said().count("tracing") for rank in ranks] == [2, 1]
    assert [t["rank"] for t in stepscope.report("traces", tmp_path)] == [0, 1]


def test_a_link_in_place_of_the_trace_is_not_served(start_rank, stepscope, tmp_path):
    start_rank(habit="link", world=1)
    result = stepscope.run("capture", "--output", tmp_path)
    assert result.returncode == 1
    assert "is a link" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--kineto", "ACTIVITIES_LOG_FILE=/tmp/x.json"), "the daemon's to set"),
        (("--kineto", "A=1\nACTIVITIES_LOG_FILE=x"), "no Kineto setting"),
        (("--duration", "5"), "no time such as"),
        (("--hosts", "node[3-"), "node[3-"),
    ],
)
def test_wrong_usage_is_refused(private_host, stepscope, flags, message):
    result = stepscope.run("capture", "--output", private_host, *flags)
    assert result.returncode == 2
    assert message in result.stderr


def test_the_api_needs_the_token(start_daemon, private_host, stepscope):
    daemon = start_daemon()
    assert "Listening on 127.0.0.1:" in daemon.said()
    token = private_host / "config" / "stepscope" / "token"
    assert token.stat().st_mode & 0o777 == 0o600
    assert post(daemon.port, "/v1/list", "0" * 64) == 401
    assert post(daemon.port, "/v1/list", token.read_text().strip()) == 200
    token.chmod(0o644)
    assert "chmod 600" in stepscope.run("capture", "--list").stderr


def test_idle_clients_keep_nobody_out(start_daemon, stepscope):
    daemon = start_daemon()
    idle = [socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(300)]
    idle[-1].sendall(b"POST /v1/list HTTP/1.1\r\nLong: " + b"x" * 30000)
    assert stepscope.rows("capture", "--list") == []
    for client in idle:
        client.close()


def test_a_request_that_trickles_is_cut_off(start_daemon):
    with socket.create_connection(("127.0.0.1", start_daemon().port)) as client:
        client.sendall(b"POST /v1/list HTTP/1.1\r\n")
        began = time.monotonic()
        with contextlib.suppress(ConnectionError):
            while time.monotonic() < began + 60 and not select.select([client], [], [], 0.2)[0]:
                client.sendall(b"More: x\r\n")
    assert 4 < time.monotonic() - began < 30


@pytest.mark.parametrize("place", ["headers", "body", "chunks"])
def test_a_request_has_64_kib(start_daemon, private_host, place):
    port = start_daemon().port
    token = (private_host / "config" / "stepscope" / "token").read_text().strip()

    def status(kib):
        pieces = [b"x" * 1024] * kib
        body = {"headers": b"", "body": b"".join(pieces), "chunks": iter(pieces)}[place]
        headers = {f"More{n}": piece for n, piece in enumerate(pieces) if place == "headers"}
        headers["Authorization"] = f"Bearer {token}"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as link:
            try:
                link.request("POST", "/v1/list", body, headers)
                return link.getresponse().status
            except ConnectionError:
                return 400  # The refusal was lost, since the rest of the request went unread.

    assert (status(60), status(65)) == (200, 400)


def test_tls_is_checked(start_rank, private_host, stepscope, tmp_path):
    def certificate(name):
        files = private_host / f"{name}.pem", private_host / f"{name}.key"
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
        command = ["openssl", *request.split(), "-out", files[0], "-keyout", files[1]]
        subprocess.run(command, check=True, capture_output=True)
        return files

    ours, key = certificate("ours")
    daemon = start_rank(world=1, flags=("--tls-cert", ours, "--tls-key", key))
    assert stepscope.run("capture", "--output", tmp_path, "--tls-ca", ours).returncode == 0
    other = stepscope.run("capture", "--list", "--tls-ca", certificate("other")[0])
    assert "does not vouch" in other.stderr
    assert "--tls-ca" in stepscope.run("capture", "--list").stderr
    listing = ("capture", "--list", "--tls-ca", ours, "--hosts")
    assert "does not vouch" in stepscope.run(*listing, f"localhost:{daemon.port}").stderr
    plain = start_rank(world=1)
    assert "does not speak TLS" in stepscope.run(*listing, f"127.0.0.1:{plain.port}").stderr
    assert "holds no certificate" in stepscope.run("capture", "--list", "--tls-ca", key).stderr


def test_the_job_keeps_its_exit_code_and_signals(start_daemon, private_host, stepscope):
    assert stepscope.run("daemon", "--port", "0", "--", "sh", "-c", "exit 7").returncode == 7
    assert "no-such" in stepscope.run("daemon", "--port", "0", "--", "no-such").stderr
    script = "import signal,sys; signal.signal(15, lambda *_: sys.exit(9)); print('up', flush=True)"
    daemon = start_daemon("--", sys.executable, "-c", f"{script}; signal.pause()")
    daemon.wait_for("up")
    assert daemon.stop() == 9


def test_dyno_is_answered_but_chooses_no_file(start_rank, private_host):
    allowed = private_host / "allowed"
    daemon = start_rank(flags=("--dyno", "0", "--dyno-folder", allowed))
    port = int(daemon.wait_for(r"dyno on .*:(\d+)")[1])

    def call(**request):
        with socket.create_connection(("127.0.0.1", port)) as client:
            text = json.dumps(request).encode()
            client.sendall(struct.pack("i", len(text)) + text)
            reply = client.makefile("rb").read()
        return json.loads(reply[4:]) if reply else None

    assert call(fn="getStatus") == {"status": 1}
    assert call(fn="getVersion")["version"].startswith("stepscope")
    assert call(fn="dcgmProfResume") == {"status": False}
    assert call(fn="unknown") is None
    for count, path in enumerate((allowed / "mine.json", private_host / "theirs.json"), 1):
        reply = call(fn="setKinetOnDemandRequest", config=f"ACTIVITIES_LOG_FILE={path}", pids=[0])
        assert reply["activityProfilersTriggered"] == [daemon.job]
        wait_until(lambda count=count: len(list(allowed.glob("*.json"))) == count)
    assert (allowed / f"mine_{daemon.job}.json").exists()
    assert list(private_host.glob("theirs*")) == []
