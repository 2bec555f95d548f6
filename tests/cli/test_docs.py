import subprocess
import sys

from conftest import BINARY, ROOT


def test_the_table_reference_is_up_to_date():
    script = ROOT / "scripts" / "table_docs.py"
    generated = subprocess.check_output([sys.executable, script, BINARY], encoding="utf-8")
    assert generated == (ROOT / "docs" / "tables.md").read_text(encoding="utf-8"), "run: make docs"
