"""`stepscope doctor`. Its comparison of GPU work is tested in test_cupti.py."""

import errno
import importlib.util
import subprocess
import sys

import pytest
from conftest import ROOT


def load(name):
    spec = importlib.util.spec_from_file_location(name, ROOT / "src/record/doctor" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


checks, comparison = load("stepscope_checks"), load("stepscope_comparison")
ON_GPU = {"device": "cuda", "device_name": "H100", "cuda": "13.0", "hip": None, "cupti": "v1"}


def test_a_healthy_machine(stepscope, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a secret")
    result = stepscope.run("doctor", "--python", ROOT / "build/torch-newest/bin/python")
    assert result.returncode == 0, result.stdout + result.stderr
    for topic in ("Python", "Compiler", "Cache", "PyTorch", "CUPTI", "Recording", "Comparison"):
        assert f"ok    {topic}: " in result.stdout
    assert "Job's memory: " in result.stdout
    assert "operators: same" in result.stdout
    assert "a secret" not in result.stdout


def test_it_says_how_to_mend_what_is_missing(stepscope, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "file").touch()
    monkeypatch.setenv("CXX", "no-such-compiler")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    result = stepscope.run("doctor", "--python", tmp_path / "bare/bin/python")
    assert result.returncode == 1
    assert "FAIL  PyTorch: ModuleNotFoundError" in result.stdout
    for remedy in ("Install g++", "Set XDG_CACHE_HOME", "install PyTorch"):
        assert remedy in result.stdout


def test_a_python_that_is_not_there(stepscope, tmp_path):
    result = stepscope.run("doctor", "--python", tmp_path / "python")
    assert result.returncode == 1
    assert "Name the job's Python with --python" in result.stderr


@pytest.mark.parametrize(
    ("scope", "remedy"), [("2", "ptrace_scope=1"), ("3", "next boot"), ("", "seccomp")]
)
def test_memory_that_cannot_be_read(scope, remedy):
    check = checks.judge_memory_reading(errno.EPERM, scope)
    assert check.state == checks.NOTE
    assert remedy in check.remedy


def test_a_driver_that_is_too_old():
    check = checks.check_driver(ON_GPU | {"device": "cpu"}, (12, 4))
    assert (check.state, check.remedy) == ("FAIL", "Update it, or install a PyTorch for CUDA 12.")
    assert checks.check_driver(ON_GPU, (13, 0)).state == checks.OK


def test_a_cupti_that_the_source_refuses(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "FILES", tmp_path)
    assert "built without" in checks.check_cupti(ON_GPU, "").found
    (tmp_path / "libstepscope_cupti.so").touch()
    assert checks.check_cupti(ON_GPU, "").state == checks.OK
    said = "stepscope: Recording goes on without the GPU in process 7: it is too new."
    assert checks.check_cupti(ON_GPU, said)[:3] == ("FAIL", "CUPTI", "v1: it is too new.")
