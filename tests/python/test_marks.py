import sys
from pathlib import Path

import pytest
import stepscope as package
from conftest import Program

JOB = """
import stepscope
for step in range(4):
    with stepscope.scope("outer é"), stepscope.scope("inner"):
        stepscope.set_counter("loss", step)
    stepscope.end_step()
stepscope.dump()
"""


def test_marks_reach_the_recorder(private_host, tmp_path):
    Program().run("record", "--output", tmp_path, "--port", 0, "--", sys.executable, "-c", JOB)
    ops = Program().report("ops", tmp_path / "dump-step4")
    assert {(op["name"], op["calls"]) for op in ops} >= {("outer é", 4), ("inner", 4)}


def test_marks_do_nothing_outside_it():
    with package.scope("alone"):
        assert package.end_step() is None


def record_python(folder, code, *flags):
    command = (sys.executable, *flags, "-c", code)
    result = Program().run("record", "--output", folder, "--port", 0, "--", *command)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_marks_work_with_nothing_installed(private_host, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stepscope").mkdir()  # Such as a folder of traces, which is no package.
    beyond = "try: stepscope.open\nexcept AttributeError as error: print(error)"
    assert "For the rest, install Stepscope in" in record_python(tmp_path, JOB + beyond)
    ops = Program().report("ops", tmp_path / "dump-step4")
    assert {(op["name"], op["calls"]) for op in ops} >= {("outer é", 4), ("inner", 4)}


# With -S, the lent marks stay first on the path. A folder that the job appends comes after them.
@pytest.mark.parametrize("flags", [(), ("-S",)])
def test_an_installed_package_wins(private_host, tmp_path, monkeypatch, flags):
    monkeypatch.delenv("PYTHONPATH")
    start = f"import sys; sys.path.append({str(Path(package.__file__).parent.parent)!r})"
    end = "from stepscope import _core; print('whole', stepscope.__version__, _core.version)"
    version = package.__version__
    assert f"whole {version} {version}" in record_python(tmp_path, start + JOB + end, *flags)
    assert "inner" in {op["name"] for op in Program().report("ops", tmp_path / "dump-step4")}
