"""The recorder's NVIDIA source, under `stepscope record`, with doubles in place of a GPU."""

import copy
import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from conftest import BINARY, ROOT

from integration.test_doctor import comparison

LIBRARIES = BINARY.parent / "lib" / "stepscope"
REAL_CUPTI = ROOT / "build" / "cuda-12" / "lib" / "libcupti.so.12"
FILL = "void at::native::fill<float>(float*)"
EVERYTHING = ("init", "launch", "thread", "graph", "transfer", "sync")


def headers_of(major):
    pattern = {12: "cuda-12/targets/*/include", 13: "cuda-headers/include"}[major]
    headers = next((ROOT / "build").glob(pattern), None)
    assert headers, "Run scripts/cupti_environments.sh first."
    return headers


def compile_against(major, output, *arguments):
    headers = headers_of(major)
    flags = ["-std=c++20", "-fPIC", "-isystem", headers, "-I", ROOT / "src", "-o", output]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, *arguments], check=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder for each CUDA, with the doubles, the job, and the source built with its headers."""
    assert (LIBRARIES / "libstepscope_cupti.so").exists(), "Build again, now that headers exist."
    ring = [f"-L{LIBRARIES}", "-lstepscope_record", f"-Wl,-rpath,{LIBRARIES}"]
    folders = {major: tmp_path_factory.mktemp(f"cuda{major}") for major in (12, 13)}
    for major, folder in folders.items():
        doubles = {"cuda_driver.cc": "libcuda.so.1", "cupti.cc": f"libcupti.so.{major}"}
        for source, name in doubles.items():
            path = ROOT / "tests" / "doubles" / source
            compile_against(major, folder / name, "-shared", f"-Wl,-soname,{name}", path)
        job = ROOT / "tests" / "integration" / "cupti" / "job.cc"
        libraries = [folder / name for name in doubles.values()]
        compile_against(major, folder / "job", job, *libraries, f"-Wl,-rpath,{folder}", *ring)
        # As one file, which parses the headers once.
        sources = sorted((ROOT / "src" / "record" / "cupti").glob("*.cc"))
        (folder / "all.cc").write_text("".join(f'#include "{path}"\n' for path in sources))
        compile_against(major, folder / "source.so", "-shared", folder / "all.cc", *ring)
    return folders


class Recording:
    def __init__(self, result, folder):
        self.code, self.stdout, self.stderr = result.returncode, result.stdout, result.stderr
        self.folder = folder
        self.refusals = [line for line in self.stderr.splitlines() if "without the GPU in" in line]

    @property
    def document(self):
        (path,) = self.folder.rglob("*.json.gz")
        return json.loads(gzip.decompress(path.read_bytes()))

    def events(self, category):
        return [event for event in self.document["traceEvents"] if event.get("cat") == category]

    def names(self, category):
        return Counter(event["name"] for event in self.events(category))


@pytest.fixture
def record_command(stepscope, private_host, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_CUPTI_REAL", str(REAL_CUPTI))
    monkeypatch.delenv("CUDA_INJECTION64_PATH", raising=False)

    def run(*command, flags=(), **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        folder = tmp_path / "traces"
        options = ["--output", folder, "--port", "0", *flags]
        return Recording(
            stepscope.run("record", *options, "--", "env", *settings, *command), folder
        )

    return run


@pytest.fixture
def record(record_command, built):
    return lambda *actions, cuda=12, **options: record_command(
        built[cuda] / "job", *actions, **options
    )


def assert_refused(recording, reason):
    assert recording.code == 0, recording.stderr
    (line,) = recording.refusals
    assert line.startswith("stepscope: ")
    assert reason in line


# With CUDA 12, the real library walks the buffers.
@pytest.mark.parametrize("cuda", [12, 13])
@pytest.mark.parametrize("headers", [12, 13])
def test_decodes_either_cupti_whatever_the_headers(record, built, cuda, headers):
    run = record(*EVERYTHING, cuda=cuda, CUDA_INJECTION64_PATH=built[headers] / "source.so")
    assert (run.code, run.refusals) == (0, []), run.stderr
    assert run.names("kernel") == {FILL: 1, "f": 1, "node": 2}
    assert run.names("cuda_driver") == {"cuLaunchKernel": 1, "cuMemcpyDtoDAsync_v2": 1}
    assert set(run.names("cuda_runtime")) == {
        "cudaLaunchKernel",
        "cudaGraphLaunch",
        "cudaMemcpyAsync",
        "cudaMemsetAsync",
        "cudaStreamSynchronize",
        "cudaDeviceSynchronize",
    }

    kernel, _, *nodes = sorted(run.events("kernel"), key=lambda event: event["ts"])
    assert (kernel["pid"], kernel["tid"], kernel["dur"]) == (1, 7, 5)
    # The figures that Kineto wrote for such a kernel on an A100.
    assert kernel["args"] == {
        "device": 1,
        "context": 3,
        "stream": 7,
        "correlation": 2,
        "registers per thread": 122,
        "shared memory": 12544,
        "blocks per SM": pytest.approx(5.925926),
        "warps per SM": pytest.approx(23.703703),
        "grid": [8, 16, 5],
        "block": [128, 1, 1],
        "est. achieved occupancy %": 25,
    }
    assert [(n["args"]["graph id"], n["args"]["graph node id"]) for n in nodes] == [(9, 1), (9, 2)]

    transfers = run.events("gpu_memcpy") + run.events("gpu_memset")
    assert [(event["name"], event["args"]["bytes"]) for event in transfers] == [
        ("Memcpy HtoD (Pinned -> Device)", 5_000_000_000),
        ("Memcpy PtoP (Device -> Device)", 64),
        ("Memset (Device)", 512),
    ]
    assert [(e["name"], e["pid"], e["args"]["correlation"]) for e in run.events("cuda_sync")] == [
        ("Stream Sync", 1, 9),
        ("Context Sync", 1, 10),
    ]
    assert run.events("cuda_sync")[0]["args"]["stream"] == 7
    assert run.document["deviceProperties"] == [
        {
            "id": 1,
            "name": "NVIDIA A100-PG509-200",
            "totalGlobalMem": 42297524224,
            "computeMajor": 8,
            "computeMinor": 0,
            "maxThreadsPerBlock": 1024,
            "maxThreadsPerMultiprocessor": 2048,
            "regsPerBlock": 65536,
            "regsPerMultiprocessor": 65536,
            "warpSize": 32,
            "sharedMemPerBlock": 49152,
            "sharedMemPerMultiprocessor": 167936,
            "numSms": 108,
            "sharedMemPerBlockOptin": 166912,
        }
    ]


def test_every_field_that_is_read_lies_where_the_newest_headers_have_it(tmp_path):
    headers = "".join(path.read_text() for path in headers_of(13).glob("cupti_activity*.h"))
    source = "".join(path.read_text() for path in (ROOT / "src" / "record" / "cupti").iterdir())
    read = set(re.findall(r"\.(\w+)", source))
    checks = []
    for ours, family in set(re.findall(r"As<((CUpti_Activity[A-Za-z]+)\d*)>", source)):
        body = headers[: headers.index(f"}} {ours};")].rpartition("typedef struct")[2]
        fields = read & set(re.findall(r"(\w+);", re.sub(r"(?s)/\*.*?\*/", "", body)))
        versions = re.findall(rf"}} {family}(\d*);", headers)
        # A job may have any release from ours to the newest.
        later = [v for v in versions if int(v or 1) >= int(ours.removeprefix(family) or 1)]
        checks += [f"SAME({ours}, {family}{v}, {field});" for v in later for field in fields]
    assert "SAME(CUpti_ActivityKernel9, CUpti_ActivityKernel13, graphNodeId);" in checks
    lines = [
        "#include <cupti_activity.h>",
        "#include <cstddef>",
        "#define SAME(A, B, f) static_assert(offsetof(A, f) == offsetof(B, f)"
        ' && sizeof(A::f) == sizeof(B::f), #B "::" #f)',
    ]
    (tmp_path / "layouts.cc").write_text("\n".join(lines + checks))
    compile_against(13, tmp_path / "layouts.o", "-c", tmp_path / "layouts.cc")


def test_accepts_cupti_up_to_the_newest_headers_and_no_further(record):
    text = (headers_of(13) / "cupti_version.h").read_text()
    newest = int(re.search(r"#define CUPTI_API_VERSION (\d+)", text)[1])
    for version in (130300, 130400, newest):
        assert record("init", cuda=13, FAKE_CUPTI_VERSION=version).refusals == []
    unknown = newest // 100 * 100 + 100
    assert_refused(record("init", cuda=13, FAKE_CUPTI_VERSION=unknown), f"version {unknown}")


def test_work_is_linked_to_its_launch_operator_and_scope(record, stepscope):
    run = record(*EVERYTHING)
    launches = stepscope.report("launches", run.folder, "--strict")
    assert {(row["name"], row["call"], row["op"]) for row in launches} == {
        (FILL, "cudaLaunchKernel", None),
        ("f", "cuLaunchKernel", "backward"),
        ("node", "cudaGraphLaunch", None),
        ("Memcpy HtoD (Pinned -> Device)", "cudaMemcpyAsync", None),
        ("Memcpy PtoP (Device -> Device)", "cuMemcpyDtoDAsync_v2", None),
        ("Memset (Device)", "cudaMemsetAsync", None),
    }
    device_time = {r["name"]: r["device_total_ns"] for r in stepscope.report("ops", run.folder)}
    scopes = {"forward": 5000, "backward": 5000, "replay": 10000, "transfer": 15000, "wait": 0}
    assert {name: device_time[name] for name in scopes} == scopes
    syncs = {row["name"] for row in stepscope.report("syncs", run.folder)}
    assert syncs == {"cudaStreamSynchronize", "cudaDeviceSynchronize"}


def test_a_sync_finds_its_device_before_any_work(record):
    assert {event["pid"] for event in record("init", "sync").events("cuda_sync")} == {1}


def test_a_sync_of_the_whole_device_has_no_stream(record):
    _, sync = record("init", "sync").events("cuda_sync")
    assert (sync["tid"], sync["args"]["stream"]) == (-1, -1)


def test_many_buffers_arrive_whole(record):
    kernels = record("init", "flood").events("kernel")
    assert sorted(kernel["args"]["grid"][0] for kernel in kernels) == list(range(8, 5008))


def test_no_gpu_leaves_cupti_alone(record):
    assert "traced: 0" in record("init", "launch", "traced", flags=["--no-gpu"]).stdout


def test_flushed_records_survive_a_kill(record):
    assert record("init", "launch", "await-flush", "kill").names("kernel") == {FILL: 1}


@pytest.mark.parametrize("cuda", [12, 13])
def test_records_behind_a_hung_kernel_are_forced_out_while_a_watchdog_polls(record, cuda):
    actions = ("init", "watchdog", "hang", "launch", "await-flush", "kill")
    run = record(*actions, cuda=cuda, flags=["--hang-after", "2s"])
    assert run.names("kernel") == {FILL: 1}
    assert "cudaEventQuery" in run.names("cuda_runtime")


def test_a_collective_that_waits_ten_seconds_is_kept(record):
    (collective,) = record("init", "late-rank").events("kernel")
    assert collective["name"] == "ncclDevKernel_AllReduce"
    assert collective["dur"] > 10e6


def test_dropped_and_unfinished_records_are_counted(record, stepscope):
    run = record("init", "launch", "drop", "hang")
    assert run.names("kernel") == {FILL: 1}
    assert 42 in [row["count"] for row in stepscope.report("defects", run.folder)]


def test_a_forked_child_exits_without_flushing(record):
    run = record("init", "launch", "fork", "launch")
    assert (run.code, run.names("kernel")) == (0, {FILL: 2})


def test_a_second_injection_changes_nothing(record):
    run = record("init", "init", "launch")
    assert (run.refusals, run.names("kernel")) == ([], {FILL: 1})


def test_an_earlier_subscriber_keeps_cupti(record):
    run = record("subscribe", "take-over", "init", "traced")
    assert_refused(run, "another profiler or debugger has subscribed")
    assert "traced: 1" in run.stdout


def test_a_later_subscriber_is_refused(record):
    run = record("init", "subscribe", "launch")
    assert "subscribe: 39" in run.stdout
    assert run.names("kernel") == {FILL: 1}


def test_yields_to_a_profiler_that_does_not_subscribe(record):
    run = record("init", "launch", "await-flush", "take-over", "await-stop", "traced")
    assert_refused(run, "has taken over CUPTI")
    assert "traced: 1" in run.stdout
    assert run.names("kernel") == {FILL: 1}


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"FAKE_CUDA_STUB": 1}, "no NVIDIA driver"),
        ({"FAKE_CUPTI_VERSION": 17}, "version 17"),
        ({"FAKE_CUPTI_VERSION": 140000}, "version 140000"),
        ({"FAKE_CUPTI_FAIL": "cuptiSetThreadIdType"}, "system thread ids"),
        ({"FAKE_CUPTI_FAIL": "cuptiActivityEnable"}, "enable tracing (CUPTI_ERROR_UNKNOWN)"),
        ({"FAKE_CUPTI_FAIL": "cuptiActivityFlushAll"}, "failed to flush"),
    ],
)
def test_the_job_is_recorded_without_a_cupti_that_fails(record, variables, reason):
    run = record("init", "await-stop", "launch", **variables)
    assert_refused(run, reason)
    assert (run.names("user_annotation"), run.names("kernel")) == ({"forward": 1}, {})


def python_that_loads(*libraries, then):
    loads = "".join(f"library = ctypes.CDLL('{path}'); " for path in libraries)
    return sys.executable, "-c", f"import ctypes; {loads}library.{then}"


def test_injection_without_a_driver(record_command):
    job = python_that_loads(LIBRARIES / "libstepscope_cupti.so", then="InitializeInjection()")
    assert_refused(record_command(*job), "no NVIDIA driver is loaded")


def test_the_real_cupti_has_all_functions_and_refuses_the_doubled_driver(record_command, built):
    job = python_that_loads(REAL_CUPTI, built[12] / "libcuda.so.1", then="cuInit(0)")
    assert_refused(record_command(*job), "failed to start (CUPTI_ERROR_NOT_INITIALIZED)")


@pytest.mark.parametrize(
    ("runtime", "cupti", "reason"),
    [
        ("cuda_runtime/lib/libcudart.so.12", "cuda_cupti/lib/libcupti.so.12", "version 1,"),
        ("cu13/lib/libcudart.so.13", "cu13/lib/libcupti.so.13", "version 1,"),
        ("lib/libcudart.so.11.0", "lib/libcupti.so.12", "older than CUDA 12"),
    ],
)
def test_finds_cupti_beside_the_runtime(record_command, built, tmp_path, runtime, cupti, reason):
    driver = built[13] / "libcuda.so.1"
    # Any library serves as the runtime. The odd version shows which CUPTI was opened.
    for source, path in ((driver, runtime), (built[13] / "libcupti.so.13", cupti)):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / path)
    job = python_that_loads(driver, tmp_path / runtime, then="cuInit(0)")
    assert_refused(record_command(*job, FAKE_CUPTI_VERSION=1), reason)


@pytest.mark.parametrize(
    ("variables", "is_in_use"), [({}, True), ({"FAKE_CUPTI_VERSION": 1}, False)]
)
def test_pytorchs_profiler_gets_only_a_refused_cupti(record_command, built, variables, is_in_use):
    ask = "cuInit(0); import stepscope_profiler as p; print('in use:', p.cupti_is_in_use())"
    job = python_that_loads(built[13] / "libcupti.so.13", built[13] / "libcuda.so.1", then=ask)
    assert f"in use: {is_in_use}" in record_command(*job, **variables).stdout


def test_the_comparison_notices_a_difference(record, capsys):
    document = record(*EVERYTHING).document
    spans = {event["name"]: event for event in document["traceEvents"]}
    spans["forward"].update(name=comparison.REGION, dur=1e9)
    ours = comparison.Trace(copy.deepcopy(document))
    assert comparison.compare(ours, ours)

    spans["backward"]["name"] = "other"
    assert not comparison.compare(ours, comparison.Trace(document))
    assert "cuLaunchKernel in other" in capsys.readouterr().out
