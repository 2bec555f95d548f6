"""Daemons, and stand-ins for PyTorch, kept away from the machine's own sockets and files."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from conftest import BINARY, ROOT


def wait_until(condition, what="the condition", seconds=45):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return result


def recording(folder, *flags):
    """The arguments that go before a job's command."""
    return "record", "--output", folder, "--port", "0", *flags, "--"


class Background:
    """A process whose output goes to a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options
            )
        self.pid = self.process.pid

    def said(self):
        return self.log.read_text()

    def wait_for(self, pattern):
        def found():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.said())
            assert match or not has_ended, self.said()
            return match

        return wait_until(found, pattern)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


@pytest.fixture
def private_host(monkeypatch):
    """A folder, short enough for sockets, that stands for all that daemons share on a host."""
    with tempfile.TemporaryDirectory(prefix="host") as folder:
        monkeypatch.setenv("KINETO_IPC_SOCKET_DIR", folder)
        monkeypatch.setenv("KINETO_ONDEMAND_TRACE_DIR", f"{folder}/")
        monkeypatch.setenv("STEPSCOPE_RUNTIME_DIR", f"{folder}/run")
        monkeypatch.setenv("XDG_CONFIG_HOME", f"{folder}/config")
        yield Path(folder)


@pytest.fixture
def background(private_host):
    started = []

    def start(*command, **options):
        started.append(Background(command, private_host / f"{len(started)}.log", **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.stop()


@pytest.fixture
def start_daemon(background):
    def start(*flags, **options):
        daemon = background(BINARY, "daemon", "--port", "0", *flags, **options)
        daemon.port = int(daemon.wait_for(r"Listening on .*:(\d+)")[1])
        return daemon

    return start


FAKE_JOB = (sys.executable, ROOT / "tests" / "doubles" / "kineto_client.py")
