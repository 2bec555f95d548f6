import re
from collections import Counter

import pytest
from conftest import BINARY, ROOT
from pages import EXAMPLE, SKILL

from bench.simulator.faults import FAULTS
from scripts import generate_docs

PAGES = [ROOT / "README.md", EXAMPLE / "README.md", SKILL, *sorted((ROOT / "docs").glob("*.md"))]


def test_the_generated_parts_are_up_to_date():
    for page, text in generate_docs.pages(str(BINARY)).items():
        assert page.read_text(encoding="utf-8") == text, "run: make docs"


def test_every_kind_of_finding_has_a_file_and_a_unit_test():
    manual = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    kinds = re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE)
    assert set(FAULTS) <= set(kinds)
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/unit/*findings_test.cc"))
    for kind in kinds:
        assert (ROOT / "src" / "findings" / f"{kind}.cc").exists()
        assert f'"{kind} ' in tests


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
        if folder in ("process", "control", "telemetry", "daemon", "record"):
            allowed -= analysing
        for source in (ROOT / "src" / folder).rglob("*.[ch]*"):
            if source.suffix in (".cc", ".h"):
                used = re.findall(r'^#include "(\w+)/', source.read_text("utf-8"), re.MULTILINE)
                assert set(used) <= allowed, source


def test_only_the_reader_matches_vendors_and_frameworks_names():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    order = re.findall(r"^\| `src/(\w+)`", page, re.MULTILINE)
    name = re.compile(
        r'"((aten|at|c10d|autograd|torch)::|(cuda|hip|nccl|gloo)[A-Z:]|ProfilerStep|Memcpy'
        r'|Pageable|[DH]to[DH]|nn\.Module:)[^" ]* ?"'
    )
    for folder in ["trace", *order[order.index("write") : order.index("process")]]:
        for source in (ROOT / "src" / folder).rglob("*.[ch]*"):
            assert not name.search(source.read_text("utf-8")), source


def test_no_two_headers_define_a_type_of_the_same_name():
    """The linker would silently use one's functions for the other."""
    definition = re.compile(r"^(?:struct|class|enum class) (\w+) .*\{", re.MULTILINE)
    texts = [header.read_text() for header in (ROOT / "src").rglob("*.h")]
    names = Counter(
        ("namespace stepscope::python {" in text, name)
        for text in texts
        for name in definition.findall(text)
    )
    assert [name for name, count in names.items() if count > 1] == []
