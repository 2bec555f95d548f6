"""A job on several hosts. Each is a network namespace, and they reach nothing but one another."""

import shutil
import subprocess
import sys

import pytest
from conftest import BINARY, ROOT
from daemons import wait_until

JOB = (sys.executable, ROOT / "tests" / "doubles" / "stepping_job.py", 0, 0.005)


def inside(host):
    return "nsenter", "--target", str(host.pid), "--user", "--net", "--preserve-credentials"


@pytest.fixture
def hosts(background):
    """Three, at 192.0.2.1 to 192.0.2.3."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs unshare, nsenter and ip")
    probe = ("unshare", "-Urn", "sh", "-c", "ip link add type bridge && ip link add type veth")
    if (refusal := subprocess.run(probe, capture_output=True, text=True)).returncode:
        pytest.skip(f"network namespaces cannot be made and joined: {refusal.stderr}")

    def start(*way):
        host = background(*way, "sh", "-c", "ip link set lo up; echo up; exec sleep 600")
        host.wait_for("up")
        return host

    def configure(host, script):
        subprocess.run([*inside(host), "ip", "-batch", "-"], input=script, text=True, check=True)

    hosts = [start("unshare", "-Urn")]
    configure(hosts[0], "link add hub up type bridge\naddress add 192.0.2.1/24 dev hub\n")
    for n in (2, 3):
        hosts.append(host := start(*inside(hosts[0]), "unshare", "-n"))
        configure(hosts[0], f"link add to{n} up master hub type veth peer wire netns {host.pid}\n")
        configure(host, f"link set wire up\naddress add 192.0.2.{n}/24 dev wire\n")
    return hosts


@pytest.fixture
def start_rank(background):
    started = []

    def start(host, rank, folder, *flags, variables=("MASTER_ADDR=192.0.2.1", "MASTER_PORT=29500")):
        place = (f"RANK={rank}", "WORLD_SIZE=3", "LOCAL_WORLD_SIZE=1", *variables)
        quiet = () if "--slow-step" in flags else ("--slow-step", 0)
        record = (BINARY, "record", "--output", folder, *quiet, *flags, "--")
        started.append(
            background(*inside(host), *record, "env", *place, *JOB, stdin=subprocess.PIPE)
        )
        started[-1].wait_for("job")
        return started[-1]

    yield start
    for rank in started:
        rank.process.stdin.close()


def order(rank, word):
    rank.process.stdin.write(word + b"\n")
    rank.process.stdin.flush()


def end(*ranks):
    for rank in ranks:
        rank.process.stdin.close()
    assert [rank.process.wait(30) for rank in ranks] == [0] * len(ranks)


def dumps(folder):
    """The ranks in each."""
    return {
        inner.name: sorted(file.name[:5] for file in inner.glob("rank*"))
        for inner in folder.glob("*-step*")
    }


def test_all_hosts_write_though_they_share_no_folder(hosts, start_rank, tmp_path):
    folders = [tmp_path / name for name in "abc"]
    ranks = [
        start_rank(hosts[0], 0, folders[0]),
        start_rank(hosts[1], 1, folders[1], "--slow-step", 50),
        start_rank(hosts[2], 2, folders[2], "--hang-after", "2s"),
    ]
    order(ranks[1], b"slow")
    order(ranks[2], b"hang")
    for rank in ranks:
        rank.wait_for(r"Wrote 1 trace to .*slow-step")
        rank.wait_for(r"Wrote 1 trace to .*hang-step")
    end(*ranks)
    for number, folder in enumerate(folders):
        assert dumps(folder) == {name: [f"rank{number}"] for name in dumps(folders[0])}
    assert "on another host" in ranks[0].said()


def test_a_shared_folder_is_enough(stepscope, hosts, start_rank, tmp_path):
    flags = ("--hang-after", "2s")
    ranks = [
        start_rank(host, n, tmp_path, *(flags if n else ()), variables=())
        for n, host in enumerate(hosts)
    ]
    order(ranks[1], b"hang")
    order(ranks[2], b"hang")
    wait_until(lambda: ["rank0", "rank1", "rank2"] in dumps(tmp_path).values())
    end(*ranks)
    assert all(found == ["rank0", "rank1", "rank2"] for found in dumps(tmp_path).values())


def test_a_host_with_another_token_is_not_heard(hosts, start_rank, tmp_path):
    flags = ("--hang-after", "2s")
    hub = start_rank(hosts[0], 0, tmp_path / "hub")
    stranger = start_rank(hosts[1], 1, tmp_path / "a", *flags, "--token-file", tmp_path / "token")
    order(stranger, b"hang")
    stranger.wait_for("none answered by UDP at 192.0.2.1:29500 with the same token")
    # By the time that a later order is obeyed, the stranger's would have been.
    member = start_rank(hosts[2], 2, tmp_path / "b", *flags)
    order(member, b"hang")
    hub.wait_for("hangs on another host")
    end(member, hub, stranger)
    assert dumps(tmp_path / "hub").keys() == dumps(tmp_path / "b").keys()
    assert "on another host" not in stranger.said() + member.said()
