"""What the manual and the agents' skill show is what the program does."""

import re
import shlex
import shutil
import subprocess

import pytest
from conftest import BINARY, ROOT
from pages import EXAMPLE, SKILL, blocks, commands

README = ROOT / "README.md"
QUOTES = [
    quote
    for page in (README, *sorted((ROOT / "docs").glob("*.md")))
    for block in blocks(page, "console")
    for quote in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
]


def output(stepscope, command, cwd):
    result = stepscope.run(*shlex.split(command)[1:], cwd=cwd)
    assert result.returncode == 0, f"{command}: {result.stderr}"
    return result.stdout


@pytest.mark.parametrize(("command", "quoted"), QUOTES, ids=[command for command, _ in QUOTES])
def test_quoted_output_is_the_programs(stepscope, command, quoted):
    printed = output(stepscope, command, ROOT)
    pattern = ".*".join(map(re.escape, quoted.split("...\n")))
    assert re.fullmatch(pattern, printed, re.DOTALL), printed


def test_the_readmes_savings_are_the_examples(stepscope):
    first = stepscope.report("findings", EXAMPLE / "before")[0]
    [before], [after] = (stepscope.report("runs", EXAMPLE / run) for run in ("before", "after"))
    predicted, measured = first["lost_ns"] / 1e6, (before["step_ns"] - after["step_ns"]) / 1e6
    words = " ".join(README.read_text(encoding="utf-8").split())
    assert f"predicted to save {predicted:.1f} ms a step, and saved {measured:.1f} ms" in words


def test_the_demo_diagnoses_predicts_and_confirms():
    command = ["make", "--old-file=all", "demo", f"STEPSCOPE={BINARY}"]
    printed = subprocess.check_output(command, cwd=ROOT, stdin=subprocess.DEVNULL, text=True)
    assert re.search(r"1\. python_overhead.*speedup.*%, beyond the noise", printed, re.DOTALL)


def test_the_skill_is_named_after_its_folder_and_says_when_it_applies():
    header = SKILL.read_text(encoding="utf-8").split("---\n")[1]
    assert re.findall(r"^(\w+):", header, re.MULTILINE) == ["name", "description"]
    assert f"name: {SKILL.parent.name}\n" in header
    assert len(header) < 1024


def test_the_skills_commands_lead_to_a_confirmed_cure(stepscope):
    """tests/integration/test_skill.py also runs those that record."""
    printed = {
        command.split(" before")[0]: output(stepscope, command, EXAMPLE)
        for command in commands(SKILL)
        if not command.startswith("stepscope record")
    }
    for command in ("summary", "report findings", "report evidence", "report stacks", "diff"):
        assert "train.py(14): tokenize" in printed[f"stepscope {command}"]
    assert "%, beyond the noise" in printed["stepscope diff"]
    assert "nothing stands out" in printed["stepscope summary after"]


def test_the_commands_for_each_symptom_run(stepscope, tmp_path):
    for folder in ("traces", "after"):
        shutil.copytree(ROOT / "examples" / "ddp", tmp_path / folder)
    page = (ROOT / "docs" / "symptoms.md").read_text(encoding="utf-8")
    shown = set(re.findall(r"stepscope (?:summary|report|whatif|diff) [^`\n]*", page))
    assert len(shown) > 20
    for command in shown:
        # The example has no such folders, phases or steps.
        command = re.sub(r"/\w+-step\d+(/\w+)?| --step 12", "", command)
        output(stepscope, re.sub(r"--phase \w+", "--phase train", command), tmp_path)
