"""Python runs this at its start, as `record` and `daemon` put its folder first on PYTHONPATH.

So does every tool that the job starts. It must run on a system's old Python, hence the quotes.
"""

import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.machinery import ModuleSpec
from types import ModuleType

FOLDER = os.path.dirname(os.path.abspath(__file__))
# Modules, and the function of stepscope_attach that surrounds the import of each.
WATCHED = {"torch": "around_import", "torch._dynamo.utils": "around_compiler_import"}


def import_ours(name: str) -> ModuleType:
    if FOLDER in sys.path:
        return importlib.import_module(name)
    sys.path.append(FOLDER)  # Launchers such as pex replace the path.
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(FOLDER)


def surround_import(stack: ExitStack, module: ModuleType) -> None:
    name = module.__name__
    try:
        if "STEPSCOPE_RECORDER" in os.environ:
            stack.enter_context(getattr(import_ours("stepscope_attach"), WATCHED[name])(module))
        if "STEPSCOPE_DAEMON" in os.environ and name == "torch":
            stack.enter_context(import_ours("stepscope_daemon").around_import(module))
    except Exception as error:
        cause = "It needs Python 3.10 or later." if sys.version_info < (3, 10) else error
        with suppress(Exception):
            if name == "torch":
                sys.stderr.write(f"stepscope: PyTorch runs without Stepscope. {cause}\n")


class TorchWatcher:
    """Lets the usual finders find torch, and attaches the recorder when it has been imported."""

    def __init__(self) -> None:
        self.importing: "set[str]" = set()  # noqa: UP037

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in WATCHED or self not in sys.meta_path:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        # Before Python 3.12, a finder may have only find_module.
        modern = (finder for finder in later if hasattr(finder, "find_spec"))
        found = (finder.find_spec(name, path, target) for finder in modern)
        spec = next(filter(None, found), None)
        if spec is None or spec.loader is None or not hasattr(spec.loader, "exec_module"):
            return spec
        execute = spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            # A loader may serve many modules, and another finder may have asked us a second time.
            if module.__name__ != name or name in self.importing:
                return execute(module)
            self.importing.add(name)
            with ExitStack() as stack:
                stack.callback(self.importing.discard, name)
                surround_import(stack, module)
                return execute(module)

        with suppress(AttributeError):  # A loader may be immutable.
            spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec


def run_the_hidden_one() -> None:
    """The system or the user may have a module of this name too."""
    path, ours = sys.path[:], sys.modules.pop("sitecustomize")
    sys.path[:] = [folder for folder in path if os.path.abspath(folder) != FOLDER]
    try:
        importlib.import_module("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)
        sys.path.append(FOLDER)


sys.meta_path.insert(0, TorchWatcher())
run_the_hidden_one()
