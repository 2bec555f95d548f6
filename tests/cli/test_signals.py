"""A job under `record` or `daemon` gets signals, and uses its terminal, as it would without."""

import os
import pty
import re
import select
import shlex
import signal
import sys
from pathlib import Path

import pytest
from conftest import BINARY
from daemons import wait_until

pytestmark = pytest.mark.usefixtures("private_host")

# Python's handlers would merge signals that come close together.
LISTENER = """
import os, signal, sys
numbers = {1, 2, 10, 14, 15, signal.SIGRTMIN, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
if sys.argv[1:]:
    os.setsid()
print("job", os.getpid(), flush=True)
while (number := signal.sigwait(numbers)) != signal.SIGHUP:
    print("got", int(number), flush=True)
sys.exit(7)
"""


@pytest.fixture(params=["record", "daemon"])
def wrapper(request, tmp_path):
    output = ("--output", str(tmp_path)) if request.param == "record" else ()
    return [str(BINARY), request.param, *output, "--port", "0", "--"]


def descendants(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    children = [int(word) for task in tasks for word in (task / "children").read_text().split()]
    return children + [below for child in children for below in descendants(child)]


class Listener:
    def __init__(self, background, wrapper, *words):
        self.run = background(
            *wrapper, sys.executable, "-c", LISTENER, *words, start_new_session=True
        )
        self.run.wait_for(r"job \d+")
        self.seen = 0
        self.arrivals()

    def arrivals(self):
        """Since the last call. The highest signal is forwarded last, and so ends the list."""
        os.kill(self.run.pid, signal.SIGRTMAX)

        def news():
            numbers = [int(n) for n in re.findall(r"got (\d+)\n", self.run.said())][self.seen :]
            return numbers if signal.SIGRTMAX in numbers else None

        numbers = wait_until(news)
        self.seen += len(numbers)
        return numbers[:-1]

    def end(self):
        os.kill(self.run.pid, signal.SIGHUP)
        return self.run.process.wait(30)


def test_a_signal_arrives_once(background, wrapper):
    job = Listener(background, wrapper)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGALRM, signal.SIGRTMIN):
        for send in (os.killpg, os.kill, os.killpg):
            send(job.run.pid, number)
            assert job.arrivals() == [number], send
    # As Slurm and systemd do.
    for pid in reversed([job.run.pid, *descendants(job.run.pid)]):
        os.kill(pid, signal.SIGRTMIN)
    assert job.arrivals() == [signal.SIGRTMIN]
    # As `pkill stepscope` does.
    for pid in [*descendants(job.run.pid), job.run.pid]:
        if Path(f"/proc/{pid}/comm").read_text() == "stepscope\n":
            os.kill(pid, signal.SIGTERM)
    assert job.arrivals() == [signal.SIGTERM]
    assert job.end() == 7


def test_a_job_that_left_the_group_still_gets_its_signals(background, wrapper):
    job = Listener(background, wrapper, "leave")
    os.killpg(job.run.pid, signal.SIGTERM)
    assert job.arrivals() == [signal.SIGTERM]
    assert job.end() == 7


class Terminal:
    def __init__(self, *command):
        self.pid, self.master = pty.fork()
        if self.pid == 0:
            for number in (signal.SIGINT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
                signal.signal(number, signal.SIG_DFL)
            os.execvpe(command[0], command, {**os.environ, "TERM": "dumb", "HISTFILE": ""})
        self.text = ""

    def type(self, keys, answer):
        os.write(self.master, keys.encode())
        while not (match := re.search(answer, self.text)):
            assert select.select([self.master], [], [], 45)[0], self.text
            self.text += os.read(self.master, 4096).decode()
        self.text = self.text[match.end() :]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.waitpid(self.pid, 0)


TALKER = """
import pdb, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
while (line := input("say> ")) != "debug":
    print(line.upper(), signal.sigtimedwait({signal.SIGINT}, 0) is not None)
pdb.set_trace()
sys.exit(7)
"""


@pytest.fixture
def talker(wrapper, private_host):
    (private_host / "talker.py").write_text(TALKER)
    return [*wrapper, sys.executable, str(private_host / "talker.py")]


def test_the_terminal_works_under_a_shell(talker):
    with Terminal("bash", "--norc", "--noediting", "-i") as terminal:
        terminal.type(f"stty tostop; {shlex.join(talker)}\n", "say> ")
        terminal.type("one\n", r"ONE False\s+say> ")
        terminal.type("\x03", r"\^C")
        terminal.type("two\n", r"TWO True\s+say> ")
        terminal.type("\x1a", "Stopped")
        # The shell waits only for its child, and a job that has yet to stop would take a key.
        wait_until(lambda: any(map(is_stopped_python, descendants(terminal.pid))))
        terminal.type("fg\n", r"talker\.py[\s\S]*talker\.py")
        terminal.type("three\n", "THREE False")
        terminal.type("debug\n", r"\(Pdb\)")
        terminal.type("p 6 * 7\n", r"42\s+\(Pdb\)")
        terminal.type("continue\necho code $?\n", "code 7")


def test_ctrl_z_does_nothing_where_no_shell_could_undo_it(talker):
    with Terminal(*talker) as terminal:
        terminal.type("", "say> ")
        wait_until(lambda: any(map(is_witness, descendants(terminal.pid))))
        terminal.type("\x1a", r"\^Z")
        terminal.type("one\n", "ONE False")


def is_stopped_python(pid):
    return re.search(r"\(python.*\) T ", Path(f"/proc/{pid}/stat").read_text())


def is_witness(pid):
    return Path(f"/proc/{pid}/comm").read_text() == "signal-witness\n"
