"""Tests that need PyTorch or a peer tool. `make test-integration` installs both."""

import os

import pytest
from conftest import ROOT
from viewer.conftest import browser  # noqa: F401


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
