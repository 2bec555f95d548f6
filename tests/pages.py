"""The commands that the manual and the agents' skill show."""

import re

from conftest import ROOT

SKILL = ROOT / "skills" / "stepscope" / "SKILL.md"
EXAMPLE = ROOT / "examples" / "tokenizer"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def commands(page):
    return "".join(blocks(page, "sh")).splitlines()
