import sys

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
