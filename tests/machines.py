"""A made-up /proc and /sys, a double of NVML, and a collector for the daemon's telemetry."""

import json
import os
import queue
import re
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import BINARY
from daemons import wait_until

GIB = 1 << 30
TICKS = os.sysconf("SC_CLK_TCK")
AMD = "sys/class/drm/renderD129/device"
PORT = "sys/class/infiniband/mlx5_0/ports/1/counters"
AWKWARD_JOB = 'a"b\\c\nd'


def cpu_line(user, idle, iowait):
    return f"cpu  {user * TICKS} 0 {2 * TICKS} {idle * TICKS} {iowait * TICKS} 0 0 0 7 0\ncpu0 1"


def interfaces(**counts):
    rows = [f"{name}:{a} 11 12 13 0 0 0 0 {b} 21 22 23 0 0 0 0" for name, (a, b) in counts.items()]
    return "\n".join(["Inter-| Receive | Transmit", " face |bytes packets", *rows])


FILES = {
    "proc/stat": cpu_line(user=10, idle=100, iowait=5),
    "proc/meminfo": "MemTotal:     4000 kB\nMemFree:   1 kB\nMemAvailable:  3000 kB",
    "proc/diskstats": "\n".join(
        f" 259   0 {name} 1 0 8 0 1 0 16 0 0 1500 9"
        for name in ["nvme0n1", "nvme0n1p1", "nvme0c0n1", "loop0"]
    ),
    "sys/block/nvme0n1/device": "",
    "sys/block/nvme0c0n1/device": "",
    "proc/net/dev": interfaces(lo=(1, 1), bond0=(1, 1), ens1=(1000, 2000)),
    "sys/class/net/ens1/device": "",
    f"{PORT}/port_rcv_data": 100,
    f"{PORT}/port_xmit_data": 200,
    f"{PORT}/port_rcv_errors": 3,
    f"{PORT}/port_xmit_discards": 4,
    "sys/class/infiniband/efa_0/ports/1/hw_counters/rx_bytes": 77,
    "sys/class/drm/renderD128/device/vendor": "0x8086",
    f"{AMD}/product_name": "Instinct MI300X",
    f"{AMD}/gpu_busy_percent": 75,
    f"{AMD}/mem_info_vram_total": 192 * GIB,
    f"{AMD}/mem_info_vram_used": GIB,
    f"{AMD}/hwmon/hwmon3/power1_average": 400_000_000,
    f"{AMD}/hwmon/hwmon3/temp2_input": 61_500,
    f"{AMD}/hwmon/hwmon3/freq1_input": 2_100_000_000,
    "sys/class/kfd/kfd/topology/nodes/2/gpu_id": 4242,
    "sys/class/kfd/kfd/topology/nodes/2/properties": "simd_count 4\ndrm_render_minor 129",
}


class FakeMachine:
    def __init__(self, root, start_daemon):
        self.root, self.start_daemon = root, start_daemon
        self.jsonl = root / "samples.jsonl"

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / "next").write_text(f"{content}\n")
            (self.root / "next").replace(self.root / name)

    def start(self, *flags):
        self.daemon = self.start_daemon(
            "--interval", "100ms", "--jsonl", self.jsonl, "--prometheus", "0", *flags
        )
        self.url = self.daemon.wait_for(r"Metrics are at (\S+/metrics)")[1]
        return self.daemon

    def page(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url, timeout=30) as reply:
            return reply.read().decode()

    def scrape(self, *labels):
        """The values that have these labels, by name and the value of any label for a part."""
        found = {}
        for name, all_labels, value in re.findall(r"(?m)^stepscope_(\w+)(.*) (\S+)$", self.page()):
            if all(label in all_labels for label in labels):
                part = re.findall(r'(?:mode|direction|reason|pipe)="(\w+)"', all_labels)
                found[".".join([name, *part])] = float(value)
        return found

    def lines(self, **wanted):
        rows = map(json.loads, self.jsonl.read_text().split("\n")[:-1])
        return [row for row in rows if wanted.items() <= row.items()]

    def wait_for_samples(self, count=3):
        before = len(self.lines(source="memory"))
        wait_until(lambda: len(self.lines(source="memory")) >= before + count, "more samples")


@pytest.fixture
def bare_machine(tmp_path, start_daemon, monkeypatch):
    doubles = BINARY.parent / "tests" / "doubles"
    assert (doubles / "libnvidia-ml.so.1").exists(), "Build the target nvml_double first."
    monkeypatch.setenv("LD_LIBRARY_PATH", str(doubles), prepend=os.pathsep)
    monkeypatch.setenv("FAKE_NVML", str(tmp_path))
    monkeypatch.setenv("STEPSCOPE_SYSTEM_ROOT", str(tmp_path))
    return FakeMachine(tmp_path, start_daemon)


@pytest.fixture
def machine(bare_machine):
    bare_machine.write(FILES)
    return bare_machine


@pytest.fixture
def start_job(background):
    def start(**variables):
        job = background("sh", "-c", "echo up; exec sleep 600", env=variables)
        job.wait_for("up")
        return job.pid

    return start


@pytest.fixture
def collector():
    """Keeps each request's path, headers and body, and answers with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()
            server.posts.put((self.path, self.headers, body))

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.posts = 200, queue.Queue()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()
