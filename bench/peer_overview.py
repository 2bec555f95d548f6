"""Loads a trace with a peer tool and computes its overview. Runs in the peers' environment."""

import sys
import tempfile
from pathlib import Path


def hta(trace: Path) -> None:
    from hta.trace_analysis import TraceAnalysis

    analysis = TraceAnalysis(trace_files={0: str(trace)}, trace_dir=str(trace.parent))
    print(analysis.get_temporal_breakdown(visualize=False))
    print(analysis.get_gpu_kernel_breakdown(visualize=False))


def tb(trace: Path) -> None:
    from torch_tb_profiler.profiler.data import RunProfileData
    from torch_tb_profiler.profiler.run_generator import RunGenerator

    with tempfile.TemporaryDirectory() as cache:
        data = RunProfileData.parse("worker", None, str(trace), cache)
    print(RunGenerator("worker", None, data).generate_run_profile().overview)


if __name__ == "__main__":
    {"hta": hta, "tb": tb}[sys.argv[1]](Path(sys.argv[2]).resolve())
