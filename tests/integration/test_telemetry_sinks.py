"""The daemon's sinks, read by Prometheus itself and by OpenTelemetry's own definitions."""

import json
import shutil
import socket
import subprocess
import urllib.request

import pytest
from daemons import wait_until
from google.protobuf import json_format
from machines import AWKWARD_JOB, interfaces
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE


@pytest.fixture
def busy_machine(machine, start_job):
    # The last byte is not UTF-8.
    machine.write({"pids.0": start_job(SLURM_JOB_ID=AWKWARD_JOB + "\udcff")})
    return machine


def test_promtool_finds_no_fault_in_names_or_format(busy_machine):
    busy_machine.start()
    wait_until(lambda: "gpu_sm_active_ratio" in busy_machine.scrape())
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=busy_machine.page().encode(), capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")


def test_prometheus_scrapes_it(busy_machine, background, tmp_path):
    assert shutil.which("prometheus"), "Run it through make test-integration."
    busy_machine.start()
    job = {
        "job_name": "stepscope",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [busy_machine.url.split("/")[2]]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    server = background(
        "prometheus",
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/store",
        "--web.listen-address=127.0.0.1:0",
    )
    address = server.wait_for(r"Listening on.*address=(127\.0\.0\.1:[1-9]\d*)")[1]
    server.wait_for("ready to receive")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def query(name):
        with opener.open(f"http://{address}/api/v1/query?query={name}", timeout=30) as reply:
            return json.load(reply)["data"]["result"]

    power = {
        row["metric"]["vendor"]: (row["metric"].get("job_id"), row["value"][1])
        for row in wait_until(lambda: query("stepscope_gpu_power_watts"), "a scrape")
    }
    assert power == {"nvidia": (AWKWARD_JOB + "\ufffd", "650.5"), "amd": (None, "400")}
    assert query("stepscope_network_sent_bytes_total")[0]["value"][1] == "2000"


def attributes(message):
    return {each.key: each.value.string_value for each in message.attributes}


def test_otlp_decodes_with_the_official_definitions(busy_machine, collector):
    busy_machine.start("--otlp", collector.url)

    def receive():
        path, headers, body = collector.posts.get(timeout=60)
        assert (path, headers["Content-Type"]) == ("/v1/metrics", "application/json")
        [resource] = json_format.Parse(body, ExportMetricsServiceRequest()).resource_metrics
        assert attributes(resource.resource)["host.name"] == socket.gethostname()
        return {metric.name: metric for metric in resource.scope_metrics[0].metrics}

    def sent():
        total = receive()["stepscope_network_sent_bytes"].sum
        assert total.is_monotonic
        assert total.aggregation_temporality == AGGREGATION_TEMPORALITY_CUMULATIVE
        return total.data_points[0]

    power = receive()["stepscope_gpu_power_watts"]
    point = power.gauge.data_points[0]
    assert (power.unit, point.as_double) == ("W", 650.5)
    assert attributes(point)["job_id"] == AWKWARD_JOB + "\ufffd"

    first, second = sent(), sent()
    assert first.start_time_unix_nano == second.start_time_unix_nano < second.time_unix_nano
    busy_machine.write({"proc/net/dev": interfaces(ens1=(1, 2))})
    reset = wait_until(lambda: (point := sent()).as_double == 2 and point, "the reset")
    assert reset.start_time_unix_nano > second.time_unix_nano
