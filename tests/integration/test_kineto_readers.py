"""Other tools accept our exports of traces that they cannot read as they are."""

import gzip
import json
import sys
from types import SimpleNamespace

import pytest
from conftest import DATA


@pytest.fixture(params=["rocm_without_correlation", "rank_in_collective_args", "quotes_in_names"])
def exported(request, stepscope, tmp_path):
    """The folder, and the rows of the original's traces table."""
    source = DATA / "damaged" / request.param
    assert stepscope.run("export", source, "--to", "kineto", "--output", tmp_path).returncode == 0
    return tmp_path, stepscope.report("traces", source)


def load(path):
    with gzip.open(path) as text:
        return json.load(text)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_holistic_trace_analysis_finds_ranks_kernels_and_launches(exported):
    from hta.trace_analysis import TraceAnalysis

    folder, traces = exported
    analysis = TraceAnalysis(trace_dir=str(folder), include_last_profiler_step=True)
    assert sorted(analysis.t.traces) == sorted(trace["rank"] or 0 for trace in traces)
    kernel = analysis.t.symbol_table.get_sym_id_map()["kernel"]
    for trace in traces:
        events = analysis.t.get_trace(trace["rank"] or 0)
        kernels = events[events["cat"] == kernel]
        assert len(kernels) == trace["kernels"]
        assert (kernels["index_correlation"] > 0).sum() == trace["linked_kernels"]
    assert (analysis.get_temporal_breakdown(visualize=False)["compute_time(us)"] > 0).all()


def test_chakra_finds_each_kernels_launch(exported, monkeypatch):
    # Chakra takes a file opener and a type hint from a package that pip cannot install by name.
    reader = SimpleNamespace(read_dictionary_from_json_file=load)
    monkeypatch.setitem(sys.modules, "et_replay", SimpleNamespace(utils=reader))
    monkeypatch.setitem(sys.modules, "et_replay.utils", reader)
    monkeypatch.setitem(sys.modules, "et_replay.execution_trace", SimpleNamespace(Node=object))
    from chakra.src.trace_link.chakra_device_trace_loader import ChakraDeviceTraceLoader

    folder, traces = exported
    kernels = 0
    for path in folder.iterdir():
        operators, _, _, launches, work, *_ = ChakraDeviceTraceLoader().load(str(path))
        assert operators
        assert all(item.correlation in launches for item in work)
        kernels += sum(item.category == "kernel" for item in work)
    assert kernels == sum(trace["kernels"] for trace in traces)
