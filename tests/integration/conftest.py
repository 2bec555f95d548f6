"""Tests that need PyTorch or a peer tool. `make test-integration` installs both."""

import os

import pytest
from conftest import ROOT
from viewer.conftest import browser  # noqa: F401


@pytest.fixture(autouse=True)
def _shim_cache(private_host, monkeypatch, tmp_path_factory, worker_id):
    """All workers share it, so that the shim is compiled once for each PyTorch."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared / "cache"))


@pytest.fixture(scope="session", params=["oldest", "newest"])
def torch_python(request):
    family = os.environ.get("TORCH_ENVIRONMENTS", "torch")
    python = ROOT / "build" / f"{family}-{request.param}" / "bin" / "python"
    assert python.exists(), "Run scripts/torch_environments.sh first."
    return python


@pytest.fixture(scope="session")
def transformers_python():
    """The newest PyTorch, with Hugging Face's transformers and accelerate."""
    prefix = ROOT / "build" / "torch-newest"
    assert (prefix / "ready-transformers").exists(), "Run scripts/torch_environments.sh first."
    return prefix / "bin" / "python"
