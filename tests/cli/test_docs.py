import re
import subprocess
import sys

import pytest
from conftest import BINARY, ROOT

from bench.simulator.faults import FAULTS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_table_reference_is_up_to_date():
    script = ROOT / "scripts" / "table_docs.py"
    generated = subprocess.check_output([sys.executable, script, BINARY], encoding="utf-8")
    assert generated == (ROOT / "docs" / "tables.md").read_text(encoding="utf-8"), "run: make docs"


def test_the_manual_defines_every_kind_of_finding():
    manual = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    assert [kind for kind in FAULTS if f"| `{kind}` |" not in manual] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_manual_names_every_flag_and_its_commands_use_no_other(stepscope):
    manual = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    flag = re.compile(r"--[a-z][a-z-]*")
    for command in re.findall(r"^  (\w+)   ", stepscope.run("--help").stdout, re.MULTILINE):
        flags = set(flag.findall(stepscope.run(command, "--help").stdout))
        assert flags - {"--help"} <= set(flag.findall(manual)), command
        for words in re.findall(rf"(?<!-m )stepscope {command} ([^`\n#]*)", manual):
            assert set(flag.findall(f" {words}".partition(" -- ")[0])) <= flags, words


def test_a_folder_includes_only_those_above_it_in_the_architecture():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `src/(\w+)`", page, re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    analysing = set(order[order.index("table") : order.index("process")])
    for place, folder in enumerate(order):
        allowed = set(order[: place + 1])
        if folder in ("process", "telemetry", "daemon", "record"):
            allowed -= analysing
        for source in (ROOT / "src" / folder).rglob("*.[ch]*"):
            if source.suffix in (".cc", ".h"):
                used = re.findall(r'^#include "(\w+)/', source.read_text("utf-8"), re.MULTILINE)
                assert set(used) <= allowed, source
