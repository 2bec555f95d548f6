"""rocprofv3's JSON and CSV give the same trace, however the files are named, packed or saved."""

import csv
import gzip
import io
import json
import random
import sqlite3

import pytest
from test_archives import KINDS, packed

T = 342_331_000_000_000
GEMM = "void gemm<float, 2>(float const*, int)"
# Domain, function, correlation, start, end.
CALLS = [
    ("MARKER_CORE_RANGE_API", "aten::mm, seq = 4, op_id = 9, sizes = [[8, 4]]", 1, 0, 5000),
    ("HIP_RUNTIME_API_EXT", "hipLaunchKernel", 2, 1000, 4000),
    ("RCCL_API", "ncclAllReduce", 3, 6000, 9000),
    ("HIP_RUNTIME_API_EXT", "hipExtLaunchKernel", 4, 7000, 8000),
    ("HIP_RUNTIME_API_EXT", "hipMemcpyAsync", 5, 10_000, 11_000),
    ("MARKER_CORE_RANGE_API", 'said "done" here', 6, 12_000, 12_000),
]
KERNELS = [(GEMM, 2, 5000, 25_000), ("ncclDevKernel_Generic_1", 4, 26_000, 56_000)]
FILE_OF = {"MAR": "marker_api", "HIP": "hip_api", "RCC": "rccl_api"}
GPU = "AMD Instinct MI300X"


def process_json(pid=71):
    def record(correlation, start, end, **rest):
        ids = {"internal": correlation, "external": 0}
        times = {"start_timestamp": T + start, "end_timestamp": T + end}
        return {"size": 1, "thread_id": pid, "correlation_id": ids, **times, **rest}

    kinds = [{"kind": "MEMORY_COPY", "operations": ["NONE", "MEMORY_COPY_DEVICE_TO_HOST"]}]
    lists = {"kernel_dispatch": [], "hip_api": [], "marker_api": [], "rccl_api": []}
    messages = []
    for domain, name, *rest in CALLS:
        if domain.startswith("MARKER"):
            messages.append({"key": rest[0], "value": name})
        lists[FILE_OF[domain[:3]]].append(record(*rest, kind=len(kinds), operation=0))
        kinds.append({"kind": domain, "operations": ["roctx" if "MARKER" in domain else name]})
    for number, (_, *rest) in enumerate(KERNELS):
        info = {
            "agent_id": {"handle": 902},
            "queue_id": {"handle": 1},
            "kernel_id": number,
            "workgroup_size": {"x": 256, "y": 1, "z": 1},
            "grid_size": {"x": 1025, "y": 2, "z": 1},
        }
        lists["kernel_dispatch"].append(record(*rest, dispatch_info=info, stream_id={"handle": 3}))
    agents = {"src_agent_id": {"handle": 902}, "dst_agent_id": {"handle": 900}}
    copy = record(5, 57_000, 60_000, kind=0, operation=1, bytes=4096, **agents)
    gpu = {"type": 2, "product_name": GPU, "cu_count": 304}
    return {
        "metadata": {"node": {"hostname": "node1"}, "pid": pid, "command": ["python"]},
        "agents": [{"id": {"handle": 900}, "type": 1}]
        + [{"id": {"handle": handle}, **gpu} for handle in (901, 902)],
        "strings": {"buffer_records": kinds, "marker_api": messages},
        "kernel_symbols": [
            {"kernel_id": number, "formatted_kernel_name": kernel[0]}
            for number, kernel in enumerate(KERNELS)
        ],
        "buffer_records": {**lists, "memory_copy": [{**copy, "stream_id": {"handle": 3}}]},
    }


def document(*processes, **options):
    return json.dumps({"rocprofiler-sdk-tool": processes or [process_json()]}, **options)


def tables(pid=71, agent="Agent {}".format):
    times = ["Correlation_Id", "Start_Timestamp", "End_Timestamp"]
    sizes = [f"{what}_Size_{axis}" for what in ("Workgroup", "Grid") for axis in "XYZ"]
    ids = ["Agent_Id", "Queue_Id", "Stream_Id", "Thread_Id"]
    files = {
        "kernel_trace": [["Kind", *ids, "Kernel_Name", *times, *sizes]]
        + [
            [
                "KERNEL_DISPATCH",
                agent(2),
                1,
                3,
                pid,
                name,
                link,
                T + a,
                T + b,
                256,
                1,
                1,
                1025,
                2,
                1,
            ]
            for name, link, a, b in KERNELS
        ],
        "memory_copy_trace": [
            ["Direction", "Stream_Id", "Source_Agent_Id", "Destination_Agent_Id", *times],
            ["MEMORY_COPY_DEVICE_TO_HOST", 3, agent(2), agent(0), 5, T + 57_000, T + 60_000],
        ],
        "agent_info": [
            ["Node_Id", "Logical_Node_Id", "Agent_Type", "Cu_Count", "Product_Name"],
            [0, 0, "CPU", 64, "EPYC"],
            [1, 1, "GPU", 304, GPU],
            [2, 2, "GPU", 304, GPU],
        ],
        "kernel_stats": [["Name", "Calls", "TotalDurationNs"], [GEMM, 1, 20_000]],
    }
    for domain, name, link, a, b in CALLS:
        header = ["Domain", "Function", "Process_Id", "Thread_Id", *times]
        rows = files.setdefault(f"{FILE_OF[domain[:3]]}_trace", [header])
        rows.append([domain, name, pid, pid, link, T + a, T + b])
    return files


def as_csv(rows, encoding="utf-8", **options):
    text = io.StringIO()
    options = {"quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\n", **options}
    csv.writer(text, **options).writerows(rows)
    return text.getvalue().encode(encoding)


def save(folder, files, prefix="71", **options):
    for name, rows in files.items():
        (folder / f"{prefix}_{name}.csv").write_bytes(as_csv(rows, **options))


def work(stepscope, *paths):
    (trace,) = stepscope.report("traces", *paths)
    return trace["kernels"], trace["kernel_ns"], trace["runtime_calls"]


def defects(stepscope, path):
    return {row["kind"]: row["message"] for row in stepscope.report("defects", path)}


WHOLE = (2, 50_000, 3)


@pytest.mark.parametrize("form", ["json", "sorted", "csv", "2024", "type-relative"])
def test_every_domain_is_read_and_linked(stepscope, tmp_path, form):
    if form in ("json", "sorted"):
        text = document(sort_keys=True, indent=1) if form == "sorted" else document()
        (tmp_path / "71_results.json").write_text(text)
    elif form == "2024":
        files = tables(agent=int)
        for name, column in (("kernel_trace", 3), ("memory_copy_trace", 1)):
            files[name] = [row[:column] + row[column + 1 :] for row in files[name]]
        save(tmp_path, files)
    else:
        typed = {0: "CPU 0", 2: "GPU 1"}.get
        save(tmp_path, tables() if form == "csv" else tables(agent=typed))
    assert work(stepscope, tmp_path) == WHOLE
    events = {row["name"]: row for row in stepscope.report("events", tmp_path)}
    by_id = {row["id"]: name for name, row in events.items()}
    assert by_id[events[GEMM]["parent_id"]] == "hipLaunchKernel"
    assert by_id[events["hipLaunchKernel"]["parent_id"]] == "aten::mm"
    assert by_id[events["Memcpy DtoH"]["parent_id"]] == "hipMemcpyAsync"
    assert (events[GEMM]["device"], events[GEMM]["stream"]) == (1, 1 if form == "2024" else 3)
    assert "[[8,4]]" in str(events["aten::mm"]["args"]).replace(" ", "")
    assert 'said "done" here' in events
    assert "[5,2,1]" in str(events[GEMM]["args"]).replace(" ", "")
    (collective,) = stepscope.report("collectives", tmp_path)
    assert "all_reduce" in collective.values()
    assert ("copy_size_unknown" in defects(stepscope, tmp_path)) == (form not in ("json", "sorted"))
    assert GPU in stepscope.run("summary", tmp_path).stdout


def test_one_file_or_all_stand_for_the_set(stepscope, tmp_path):
    save(tmp_path, tables())
    files = sorted(tmp_path.iterdir())
    for paths in (files, files[:1], [tmp_path / "71_kernel_stats.csv"], [tmp_path, files[1]]):
        assert work(stepscope, *paths) == WHOLE
        assert stepscope.run("summary", "--strict", *paths).returncode == 0


@pytest.mark.parametrize("kind", KINDS)
def test_sets_in_an_archive(stepscope, tmp_path, kind):
    files = [
        (f"out/{pid}_{name}.csv.gz", gzip.compress(as_csv(rows)))
        for pid in (71, 72)
        for name, rows in tables(pid).items()
    ]
    (tmp_path / "out").write_bytes(packed(kind, files))
    for path in (tmp_path / "out", tmp_path / "out" / "out"):
        rows = stepscope.report("traces", path)
        assert [(row["kernels"], row["runtime_calls"]) for row in rows][:1] == [(2, 3)]


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "utf-8-sig", "lineterminator": "\r\n"},
        {"encoding": "utf-16", "delimiter": "\t", "quoting": csv.QUOTE_MINIMAL},
        {"delimiter": ";", "quoting": csv.QUOTE_ALL, "lineterminator": "\r"},
        {"delimiter": "|", "encoding": "utf-16-be", "lineterminator": "\r\r\n"},
    ],
)
def test_csv_as_people_save_it(stepscope, tmp_path, options):
    save(tmp_path, {name: [["Run 3"], [], *rows, []] for name, rows in tables().items()}, **options)
    assert work(stepscope, tmp_path) == WHOLE


def test_csv_that_went_through_pandas(stepscope, tmp_path):
    def saved(header, *rows):
        floats = [[float(cell) if isinstance(cell, int) else cell for cell in row] for row in rows]
        return [["", *header], *([index, *row] for index, row in enumerate(floats))]

    save(tmp_path, {name: saved(*rows) for name, rows in tables().items()}, quoting=0)
    assert work(stepscope, tmp_path) == WHOLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_people_save_it(stepscope, tmp_path, encoding):
    text = "\n" + document(indent="\t", sort_keys=True) + "\n"
    (tmp_path / "results.json").write_text(text, encoding, newline="\r\n")
    assert work(stepscope, tmp_path) == WHOLE


def test_json_whose_numbers_became_floats(stepscope, tmp_path):
    (tmp_path / "results.json").write_text(json.dumps(json.loads(document(), parse_int=float)))
    assert work(stepscope, tmp_path) == WHOLE
    assert stepscope.report("traces", tmp_path)[0]["process"] == "71"


def test_a_kernel_without_a_name_is_a_loss(stepscope, tmp_path):
    (tmp_path / "results.json").write_text(document().replace(GEMM, ""))
    assert "the name of kernel 0" in defects(stepscope, tmp_path)["unreadable_events"]


def test_concatenated_csv_on_standard_input(stepscope):
    (row,) = stepscope.report("traces", "-", stdin=b"".join(map(as_csv, tables().values())))
    assert (row["kernels"], row["runtime_calls"]) == (2, 3)


def test_processes_are_kept_apart(stepscope, tmp_path):
    def later(pid):
        files = tables(pid)
        files["kernel_trace"][2][8] += pid
        return files

    folders = [tmp_path / name for name in ("sets", "converted")]
    for folder in folders:
        folder.mkdir()
    converted = {}
    for pid in (71, 72):
        save(folders[0], later(pid), prefix=pid)
        for name, (header, *rows) in later(pid).items():
            lower = ["guid", *map(str.lower, header)]
            target = converted.setdefault("regions_trace" if "api" in name else name, [lower])
            target.extend([f"id-{pid}", *row] for row in rows)
    save(folders[1], converted, prefix="out")
    for folder in folders:
        rows = stepscope.report("traces", folder)
        assert [(row["kernel_ns"], row["runtime_calls"]) for row in rows] == [
            (50_071, 3),
            (50_072, 3),
        ]


def test_json_and_csv_of_one_process_count_once(stepscope, tmp_path):
    save(tmp_path, tables())
    (tmp_path / "71_results.json").write_text(document())
    assert work(stepscope, tmp_path) == WHOLE


def test_times_that_a_spreadsheet_rounded_are_refused(stepscope, tmp_path):
    files = tables()
    for row in files["kernel_trace"][1:]:
        row[7] = "3.42331E+14"
    save(tmp_path, files)
    result = stepscope.run("summary", tmp_path)
    assert result.returncode == 1
    assert 'line 2 of 71_kernel_trace.csv, where start_timestamp is "3.42331E+14"' in result.stderr


def test_damaged_csv_keeps_the_whole_rows(stepscope, tmp_path):
    files = tables()
    files["kernel_trace"][1].pop()
    save(tmp_path, files)
    calls = tmp_path / "71_hip_api_trace.csv"
    calls.write_bytes(calls.read_bytes()[:-4])
    assert work(stepscope, tmp_path) == (1, 30_000, 2)
    found = defects(stepscope, tmp_path)
    assert "line 2 of 71_kernel_trace.csv" in found["unreadable_events"]
    assert "71_hip_api_trace.csv ends early" in found["truncated"]


def test_damaged_json_keeps_the_whole_records(stepscope, tmp_path):
    text, path = document(), tmp_path / "results.json"
    path.write_text(text[: text.index('"marker_api": [{"size"') - 30])
    assert work(stepscope, path) == (2, 50_000, 2)
    assert "truncated" in defects(stepscope, path)
    path.write_text(text.replace('"dispatch_info": {', '"dispatch_info" ::{', 1))
    assert work(stepscope, path) == (1, 30_000, 3)
    assert "unreadable_events" in defects(stepscope, path)
    path.write_text(text.replace('"kernel_dispatch": [', '"kernel_dispatch": [}, ', 1))
    assert work(stepscope, path) == WHOLE
    assert "unreadable_events" in defects(stepscope, path)


def test_advice_names_rocprofs_flags(stepscope, tmp_path):
    save(tmp_path, {"kernel_trace": tables()["kernel_trace"]})
    found = defects(stepscope, tmp_path)
    assert "--marker-trace" in found["no_operators"]
    assert "--hip-runtime-trace" in found["unlinked_device_work"]


@pytest.mark.parametrize(
    "data", [document().encode(), b"".join(map(as_csv, tables().values()))], ids=["json", "csv"]
)
def test_mutations_are_read_or_refused(stepscope, tmp_path, data):
    rng = random.Random(18)
    for number in range(200):
        at = rng.randrange(len(data))
        filler = rng.choice([b"", b'"', b"{", b"]", b",", b"\n", b"\xff", b"-", b"9" * 18])
        rest = b"" if number % 5 == 0 else data[at + rng.randrange(9) :]
        (tmp_path / str(number)).write_bytes(data[:at] + filler + rest)
    rows = stepscope.report("traces", tmp_path)
    assert max(row["kernels"] for row in rows) == 2


def test_rocpd_gives_the_command_that_converts_it(stepscope, tmp_path):
    database = sqlite3.connect(tmp_path / "my results.db")
    database.executescript(
        "CREATE TABLE rocpd_kernel_dispatch_0a1 (id);"
        "CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_0a1"
    )
    database.close()
    for path in ("my results.db", "."):
        result = stepscope.run("summary", path, cwd=tmp_path)
        assert result.returncode == 1
        assert "rocpd convert -i 'my results.db' --output-format csv" in result.stderr


def test_pytorchs_own_collective_range_is_not_counted_twice(stepscope, tmp_path):
    files = tables()
    mark = ["MARKER_CORE_RANGE_API", "nccl:all_reduce, op_id = 10", 71, 71, 9, T + 5500, T + 9500]
    files["marker_api_trace"].append(mark)
    save(tmp_path, files)
    (collective,) = stepscope.report("collectives", tmp_path)
    assert "all_reduce" in collective.values()


def test_the_share_of_graphs_counts_work_without_a_launch(stepscope, tmp_path):
    files = tables()
    calls = files["hip_api_trace"][:3]
    calls[1][1] = "hipGraphLaunch"
    calls[2][1], calls[2][4], calls[2][6] = "hipDeviceSynchronize", 99, T + 60_000
    save(tmp_path, {"kernel_trace": files["kernel_trace"], "hip_api_trace": calls})
    assert "40.0% of GPU time is replayed" in stepscope.run("summary", tmp_path).stdout


@pytest.mark.parametrize("rest", ["}", '{"agents": [}'])
def test_a_missing_value_in_a_list_ends_the_reading(stepscope, tmp_path, rest):
    (tmp_path / "results.json").write_text('{"rocprofiler-sdk-tool": [' + rest + "]}")
    result = stepscope.run("summary", tmp_path / "results.json")
    assert result.returncode == 1
    assert "results.json" in result.stderr
