"""The daemon's telemetry, on a made-up /proc and /sys and a double of NVML."""

import gzip
import json
import os
import re
import socket
import struct

import pytest
from conftest import ROOT
from daemons import FAKE_JOB, wait_until
from machines import AWKWARD_JOB, GIB, PORT, cpu_line, interfaces


def test_the_kernels_numbers_come_in_base_units(machine):
    machine.start()
    assert machine.scrape('mode="user"') == {"cpu_seconds_total.user": 10}
    assert machine.scrape()["memory_used_bytes"] == 1000 * 1024
    assert machine.scrape('device="nvme0n1"') == {
        "disk_read_bytes_total": 4096,
        "disk_written_bytes_total": 8192,
        "disk_busy_seconds_total": 1.5,
    }
    assert machine.scrape('device="ens1"') == {
        "network_received_bytes_total": 1000,
        "network_sent_bytes_total": 2000,
        "network_packets_total.received": 11,
        "network_errors_total.received": 12,
        "network_drops_total.received": 13,
        "network_packets_total.sent": 21,
        "network_errors_total.sent": 22,
        "network_drops_total.sent": 23,
    }
    assert machine.scrape('device="mlx5_0"', 'port="1"') == {
        "rdma_received_bytes_total": 400,
        "rdma_sent_bytes_total": 800,
        "rdma_errors_total": 3,
        "rdma_drops_total": 4,
    }
    assert machine.scrape('device="efa_0"') == {"rdma_received_bytes_total": 77}
    devices = set(re.findall(r'device="(\w+)"', machine.page()))
    assert devices == {"nvme0n1", "ens1", "mlx5_0", "efa_0"}


def test_nvidia_gpus_report_what_they_offer_and_nothing_else(machine):
    machine.start()
    wait_until(lambda: "gpu_sm_active_ratio" in machine.scrape())
    assert machine.scrape('gpu="0"', 'model="NVIDIA H100"', 'uuid="GPU-0"') == {
        "gpu_utilization_ratio": 0.9,
        "gpu_memory_busy_ratio": 0.4,
        "gpu_memory_used_bytes": 60 * GIB,
        "gpu_memory_size_bytes": 80 * GIB,
        "gpu_power_watts": 650.5,
        "gpu_power_limit_watts": 700,
        "gpu_temperature_celsius": 71,
        "gpu_clock_hertz": 1980e6,
        "gpu_memory_clock_hertz": 2619e6,
        "gpu_throttled.power": 1,
        "gpu_throttled.heat": 0,
        "gpu_throttled.hardware": 0,
        "gpu_sm_active_ratio": 0.8,
        "gpu_sm_occupancy_ratio": 0.3,
        "gpu_pipe_active_ratio.tensor": 0.55,
        "gpu_pipe_active_ratio.fp64": 0.01,
        "gpu_pipe_active_ratio.fp32": 0.02,
        "gpu_pipe_active_ratio.fp16": 0.03,
        "gpu_memory_bandwidth_ratio": 0.45,
        "gpu_pcie_bytes_per_second.sent": 100 << 20,
        "gpu_pcie_bytes_per_second.received": 200 << 20,
    }
    older = machine.scrape('gpu="1"')
    assert (older["gpu_memory_used_bytes"], older["gpu_throttled.heat"]) == (2 * GIB, 1)
    assert not {"gpu_power_watts", "gpu_sm_active_ratio"} & older.keys()
    assert machine.scrape('gpu="2"') == {}

    machine.write({"lost.0": ""})
    wait_until(lambda: not machine.scrape('uuid="GPU-0"'))
    assert machine.scrape('gpu="1"') == older


def test_amd_gpus_are_read_from_sysfs(machine):
    machine.start()
    assert machine.scrape('vendor="amd"', 'gpu="0"', 'model="Instinct MI300X"') == {
        "gpu_utilization_ratio": 0.75,
        "gpu_memory_used_bytes": GIB,
        "gpu_memory_size_bytes": 192 * GIB,
        "gpu_power_watts": 400,
        "gpu_temperature_celsius": 61.5,
        "gpu_clock_hertz": 2.1e9,
    }


def test_gpus_are_labelled_by_the_jobs_on_them(machine, start_job):
    slurm, torchrun = start_job(SLURM_JOB_ID="17"), start_job(TORCHELASTIC_RUN_ID=AWKWARD_JOB)
    machine.write(
        {
            "pids.0": f"{slurm} " * 70 + f"{start_job(SLURM_JOB_ID='18')} {start_job()}",
            "pids.1": torchrun,
            f"sys/class/kfd/kfd/proc/{slurm}/vram_4242": 4096,
            f"sys/class/kfd/kfd/proc/{torchrun}/vram_4242": 0,
        }
    )
    machine.start()
    machine.wait_for_samples()
    jobs = [row["job_id"] for row in machine.lines(source="gpu")[:3]]
    assert jobs == ["17,18", AWKWARD_JOB, "17"]
    assert machine.scrape(r'job_id="a\"b\\c\nd"')["gpu_utilization_ratio"] == 0.91

    machine.write({"pids.0": ""})
    wait_until(lambda: "job_id" not in machine.lines(uuid="GPU-0")[-1])


def test_utilisation_leaves_out_waiting_and_survives_iowait_falling(machine):
    machine.start()
    machine.wait_for_samples()
    machine.write({"proc/stat": cpu_line(user=13, idle=101, iowait=4)})
    machine.wait_for_samples()
    ratios = [row.get("cpu_utilization_ratio") for row in machine.lines(source="cpu")]
    assert [ratio for ratio in ratios if ratio is not None] == [pytest.approx(0.75)]
    assert machine.scrape()["cpu_seconds_total.iowait"] == 5


def test_resets_and_returning_devices_give_no_false_rates(machine):
    machine.start()
    grown, reset, gone, back = (4000, 3000), (5, 10**9), None, (10**12, 10**12)
    for counts in [grown, reset, gone, back]:
        machine.wait_for_samples()
        machine.write({"proc/net/dev": interfaces(ens1=counts) if counts else ""})
    machine.wait_for_samples()
    rates = [
        (row["network_received_bytes_per_second"], row["network_sent_bytes_per_second"])
        for row in machine.lines(device="ens1")
    ]
    [(received, sent)] = [pair for pair in rates if any(pair)]
    assert received == pytest.approx(3 * sent)


def test_missing_and_garbled_sources_are_said_once_and_the_rest_go_on(bare_machine):
    bare_machine.write(
        {
            "no_driver": "",
            "proc/meminfo": "MemTotal: 4 kB",
            "proc/stat": "cpu  nan x",
            "proc/net/dev": "eth0:\n:",
            "proc/diskstats": "1 2",
            f"{PORT}/port_rcv_data": "N/A (no PMA)",
            f"{PORT}/port_xmit_data": 2**32 - 1,
        }
    )
    daemon = bare_machine.start()
    bare_machine.wait_for_samples()
    [line] = re.findall("No telemetry from .*", daemon.said())
    for source in ["CPU time", "disks", "network", "RDMA", "NVIDIA GPUs (no driver)", "AMD GPUs"]:
        assert source in line
    # Perf events cannot be made up, and this machine may have them.
    names = bare_machine.scrape().keys() - {"cpu_instructions_total", "cpu_cycles_total"}
    assert names == {"memory_size_bytes"}


def test_without_a_sink_nothing_is_sampled(bare_machine, start_daemon):
    daemon = start_daemon()
    with open(f"/proc/{daemon.pid}/maps") as maps:
        assert "libnvidia-ml" not in maps.read()
    assert daemon.stop() == 0
    assert "telemetry" not in daemon.said()


@pytest.mark.parametrize("gpu_is_known", [True, False])
def test_a_capture_holds_the_counters_of_its_own_gpus(
    machine, start_daemon, stepscope, gpu_is_known
):
    start_daemon("--", *FAKE_JOB)
    [job] = wait_until(lambda: stepscope.rows("capture", "--list"))
    machine.write({"pids.0": job["pid"] if gpu_is_known else ""})
    result = stepscope.run("capture", "--output", machine.root / "traces")
    assert result.returncode == 0, result.stderr
    [trace] = (machine.root / "traces").glob("*.gz")
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    counters = {event["name"]: event["args"] for event in events if event["ph"] == "C"}
    assert counters["GPU 0 power"] == {"W": 650.5}
    assert counters["GPU 0 throttled by power"] == {"on": 1}
    assert counters["Network sent"] == {"MB/s": 0}
    assert ("GPU 1 utilisation" in counters) != gpu_is_known
    assert ("AMD GPU 0 utilisation" in counters) != gpu_is_known


def test_dyno_pauses_and_resumes_the_gpus_counters(machine):
    port = int(machine.start("--dyno", "0").wait_for(r"Answering dyno on .*:(\d+)")[1])

    def call(**request):
        text = json.dumps(request).encode()
        with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
            connection.sendall(struct.pack("i", len(text)) + text)
            with connection.makefile("rb") as reply:
                return json.loads(reply.read(*struct.unpack("i", reply.read(4))))

    wait_until(lambda: "gpu_sm_active_ratio" in machine.scrape())
    assert call(fn="dcgmProfPause", duration_s=600) == {"status": True}
    wait_until(lambda: "gpu_sm_active_ratio" not in machine.scrape())
    assert machine.scrape('uuid="GPU-0"')["gpu_power_watts"] == 650.5
    assert call(fn="dcgmProfResume") == {"status": True}
    wait_until(lambda: "gpu_sm_active_ratio" in machine.scrape())


def test_a_refusing_collector_is_said_once_and_tried_again(machine, collector):
    collector.status = 503
    daemon = machine.start("--otlp", collector.url + "/own/path")
    assert [collector.posts.get(timeout=60)[0] for _ in range(3)] == ["/own/path"] * 3
    assert daemon.said().count("HTTP status 503") == 1


def test_a_post_does_not_wait_for_leave_to_go_on(machine, collector):
    machine.start("--otlp", collector.url)
    _, headers, body = collector.posts.get(timeout=60)
    assert len(body) > 1024
    assert "Expect" not in headers


def test_a_silent_collector_stalls_neither_sampling_nor_stopping(machine):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        daemon = machine.start("--otlp", f"http://127.0.0.1:{silent.getsockname()[1]}")
        machine.wait_for_samples(5)
        assert daemon.stop() == 0


def test_a_reader_that_leaves_is_said_once(machine):
    os.mkfifo(machine.jsonl)
    reader = os.open(machine.jsonl, os.O_RDONLY | os.O_NONBLOCK)
    daemon = machine.start()
    os.close(reader)
    daemon.wait_for("cannot be written")
    assert machine.scrape()["memory_size_bytes"] == 4000 * 1024
    assert daemon.stop() == 0
    assert daemon.said().count("cannot be written") == 1


def test_a_job_shorter_than_the_interval_leaves_samples_on_standard_output(machine, stepscope):
    result = stepscope.run("daemon", "--port", "0", "--jsonl", "-", "--", "true")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert {row["host"] for row in rows} == {socket.gethostname()}
    assert {"memory", "gpu"} <= {row["source"] for row in rows}


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--otlp", "127.0.0.1:4318", "needs a URL"),
        ("--otlp", "http://127.0.0.1:99999", "needs a URL"),
        ("--otlp", "http://", "needs a URL"),
        ("--jsonl", "absent/samples.jsonl", "cannot be written to absent/samples.jsonl"),
    ],
)
def test_an_unusable_sink_stops_the_daemon(machine, stepscope, flag, value, message):
    result = stepscope.run("daemon", "--port", "0", flag, value, cwd=machine.root)
    assert result.returncode != 0
    assert message in result.stderr


def test_the_manual_lists_every_metric():
    source = (ROOT / "src" / "telemetry" / "metrics.h").read_text(encoding="utf-8")
    manual = (ROOT / "docs" / "telemetry.md").read_text(encoding="utf-8")
    names = re.findall(r'Metric k\w+\{\s*"(\w+)"', source)
    assert names
    assert [name for name in names if f"`{name}`" not in manual] == []
