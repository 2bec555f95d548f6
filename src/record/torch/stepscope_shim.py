"""Builds shim.cc against a job's PyTorch, once for each build of PyTorch."""

import fcntl
import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from stepscope_profiler import say

FOLDER = Path(__file__).resolve().parent
SOURCES = (FOLDER / "shim.cc", *sorted(FOLDER.glob("record/*/*.h")))
PASSING_TROUBLES = (b"signal terminated", b"Killed", b"No space left", b"memory exhausted")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stepscope"


def flags_for(torch: ModuleType) -> list[str]:
    package = Path(torch.__path__[0])
    # conda keeps the headers beside those of other packages.
    shared = (folder / "include" for folder in (Path(sys.prefix), *package.parents[:4]))
    roots = [root for root in (package / "include", *shared) if (root / "ATen").is_dir()]
    if not roots:
        raise RuntimeError(f"The PyTorch in {package} has no C++ headers. Install one that has.")
    return [
        *("-std=c++20", "-O2", "-shared", "-fPIC", "-fno-plt", "-fvisibility=hidden", "-w"),
        "-DNDEBUG",  # Without it, RecordFunction has another layout than in PyTorch's binaries.
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch._C._GLIBCXX_USE_CXX11_ABI)}",
        *(f"-I{folder}" for folder in (FOLDER, roots[0], roots[0] / "torch/csrc/api/include")),
        *(f"-L{package / 'lib'}", "-ltorch_cpu", "-lc10", "-ldl"),
    ]


def failure_log(shim: Path, compiler: Path, command: list[str]) -> Path:
    """While this file exists, the same compiler is not tried again."""
    program = compiler.resolve()
    paths = [os.environ.get(name) for name in ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")]
    attempt = (program, program.stat().st_size, program.stat().st_mtime, command, paths)
    return shim.with_suffix(f".{hashlib.sha256(repr(attempt).encode()).hexdigest()[:8]}.log")


def compile_shim(flags: list[str], shim: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    program = shutil.which(compiler[0])
    if program is None:
        raise RuntimeError(
            f"The recorder needs a C++20 compiler once for each PyTorch, and {compiler[0]} is not "
            f"there. Install g++, set CXX, or record once on a machine that shares {shim.parent}."
        )
    log = failure_log(shim, Path(program), [*compiler, *flags])
    if not log.exists():
        say("Building the recorder for this PyTorch, once.")
        draft = shim.with_suffix(f".{os.urandom(4).hex()}")
        command = [*compiler, str(SOURCES[0]), *flags, "-o", str(draft)]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if result.returncode == 0:
            draft.replace(shim)
            return
        said = result.stdout + result.stderr
        if result.returncode < 0 or any(words in said for words in PASSING_TROUBLES):
            raise RuntimeError("The compiler was stopped, or ran out of memory or disk. Try again.")
        log.write_bytes(said)
    raise RuntimeError(
        f"The recorder does not compile against it. See {log}. Set CXX to another compiler, or "
        "delete that file to try this one again."
    )


def build_shim(torch: ModuleType) -> Path:
    flags = flags_for(torch)
    identity = hashlib.sha256(b"".join(source.read_bytes() for source in SOURCES))
    library = (Path(torch.__path__[0]) / "lib" / "libtorch_cpu.so").stat()
    build = (torch.version.git_version, library.st_size, platform.machine(), platform.libc_ver())
    identity.update(repr(build).encode())
    shim = cache_folder() / f"torch-{torch.__version__}-{identity.hexdigest()[:16]}.so"
    if not shim.exists():
        shim.parent.mkdir(parents=True, exist_ok=True)
        with shim.with_suffix(".lock").open("w") as lock:
            # Where locks do not work, ranks each build it, and the renaming keeps that safe.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not shim.exists():
                compile_shim(flags, shim)
    return shim
