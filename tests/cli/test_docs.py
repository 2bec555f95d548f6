import subprocess
import sys

from conftest import BINARY, ROOT

from bench.simulator.faults import FAULTS


def test_the_table_reference_is_up_to_date():
    script = ROOT / "scripts" / "table_docs.py"
    generated = subprocess.check_output([sys.executable, script, BINARY], encoding="utf-8")
    assert generated == (ROOT / "docs" / "tables.md").read_text(encoding="utf-8"), "run: make docs"


def test_the_manual_defines_every_kind_of_finding():
    manual = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    assert [kind for kind in FAULTS if f"| `{kind}` |" not in manual] == []
