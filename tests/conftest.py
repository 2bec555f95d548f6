import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
BINARY = Path(os.environ.get("STEPSCOPE", ROOT / "build" / "release" / "stepscope")).resolve()

# The package is built beside the program. Workers and other subprocesses need it too.
PACKAGE = str(BINARY.parent / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))

# A shell's background job ignores SIGINT, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["daemons", "machines"]


class Program:
    def run(self, *args, cwd=None, stdin=None):
        result = subprocess.run(
            [BINARY, *map(str, args)], cwd=cwd, input=stdin, capture_output=True, timeout=120
        )
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        return result

    def rows(self, *args, **options):
        result = self.run(*args, "--format", "json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def report(self, table, *args, **options):
        return self.rows("report", table, *args, **options)


@pytest.fixture(scope="session")
def stepscope():
    return Program()
