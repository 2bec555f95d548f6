"""Tests that need PyTorch or a peer tool. `make test-integration` installs both."""

import pytest
from conftest import ROOT
from viewer.conftest import browser  # noqa: F401


@pytest.fixture(scope="session", params=["oldest", "newest"])
def torch_python(request):
    python = ROOT / "build" / f"torch-{request.param}" / "bin" / "python"
    assert python.exists(), "Run scripts/torch_environments.sh first."
    return python
