"""The examples in docs/python.md."""

import re

from conftest import ROOT

MANUAL = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


def examples(heading):
    section = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)
