"""Stepscope's marks, which `stepscope record` lends to a Python that lacks the package.

The build copies this file to stepscope/__init__.py, in the folder that goes on the job's path.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

__all__ = ["dump", "end_step", "scope", "set_counter"]


def _find_installed() -> ModuleSpec | None:
    """The job's own package wins, even from later on the path or from a later finder."""
    specs = [PathFinder.find_spec(__name__, [folder]) for folder in sys.path]
    specs += [f.find_spec(__name__, None) for f in sys.meta_path if hasattr(f, "find_spec")]
    # A mere folder of that name has no origin.
    return next((s for s in specs if s and s.origin and not _is_lent(s.origin)), None)


def _is_lent(origin: str) -> bool:
    """This file, or its like from another install of the program."""
    return os.path.exists(os.path.join(os.path.dirname(origin), "..", "stepscope_attach.py"))


def __getattr__(name: str) -> object:
    raise AttributeError(
        f"stepscope.{name} is not among the marks that `stepscope record` provides "
        f"({', '.join(__all__)}). For the rest, install Stepscope in {sys.executable}."
    )


_installed = _find_installed()
if _installed and _installed.loader:
    sys.modules[__name__] = module_from_spec(_installed)
    _installed.loader.exec_module(sys.modules[__name__])
else:
    from stepscope._marks import dump, end_step, scope, set_counter
