"""What a recording needs of the machine. Each check says what it found, and how to mend it."""

import ctypes
import os
import platform
import re
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

OK, NOTE, FAIL = "ok", "note", "FAIL"
FILES = Path(__file__).resolve().parent.parent
BUFFER_BYTES = 65 << 20  # The default --buffer, and its header.


class Check(NamedTuple):
    state: str
    topic: str
    found: str
    remedy: str = ""


def run(*command: object, stdin: str = "", seconds: int = 120) -> tuple[bool, str]:
    """Whether it succeeded, and all that it printed."""
    try:
        result = subprocess.run(
            [str(word) for word in command],
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    ending = f"\nKilled by signal {-result.returncode}." if result.returncode < 0 else ""
    return result.returncode == 0, (result.stdout + ending).strip()


def last_line(output: str) -> str:
    return output.rpartition("\n")[2]


def read(path: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return ""


def check_python() -> Check:
    found = f"{platform.python_version()}, {sys.executable}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text("print('heeded')")
        _, output = run("env", f"PYTHONPATH={folder}", sys.executable, "-c", "")
    if "heeded" in output:
        return Check(OK, "Python", found)
    remedy = "It runs no sitecustomize from PYTHONPATH. Use one that does."
    return Check(FAIL, "Python", found, remedy)


def check_compiler() -> Check:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    source = "#include <concepts>\nstatic_assert(std::integral<int>);"
    works, output = run(*compiler, "-std=c++20", "-fsyntax-only", "-xc++", "-", stdin=source)
    if works:
        return Check(OK, "Compiler", run(*compiler, "--version")[1].partition("\n")[0])
    # Only a note: the recording below fails unless the shim has been built before.
    remedy = "Operators are recorded only with one. Install g++ 10 or later, or set CXX."
    first = output.partition("\n")[0]
    return Check(NOTE, "Compiler", f"{compiler[0]} compiles no C++20: {first}", remedy)


def check_cache() -> Check:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "stepscope")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        if os.statvfs(folder).f_flag & os.ST_NOEXEC:
            raise OSError("it is mounted noexec")
    except OSError as error:
        remedy = "Set XDG_CACHE_HOME to a folder in which you can write and run programs."
        return Check(NOTE, "Cache", f"{folder} cannot take a new shim: {error}", remedy)
    return Check(OK, "Cache", str(folder))


def check_shared_memory() -> Check:
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    if limit != resource.RLIM_INFINITY and limit < BUFFER_BYTES:
        found = f"files are limited to {limit} bytes, and so is the history"
        return Check(FAIL, "Shared memory", found, "Raise `ulimit -f`, or lower --buffer.")
    return Check(OK, "Shared memory", "no limit is below the default --buffer")


def read_child_memory() -> int:
    """Returns 0, or the error of process_vm_readv. The child has run exec, as a job has."""
    script = (
        "import ctypes; word = ctypes.c_int(); print(ctypes.addressof(word), flush=True); input()"
    )
    command = [sys.executable, "-I", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout
        word, span, one = ctypes.c_int(), ctypes.c_size_t * 2, ctypes.c_ulong(1)
        here, there = span(ctypes.addressof(word), 4), span(int(child.stdout.readline()), 4)
        libc = ctypes.CDLL(None, use_errno=True)
        size = libc.process_vm_readv(child.pid, here, one, there, one, ctypes.c_ulong(0))
        child.communicate(b"\n")
    return 0 if size == 4 else ctypes.get_errno()


def judge_memory_reading(error: int, ptrace_scope: str) -> Check:
    if error == 0:
        return Check(OK, "Job's memory", "a parent may read it (process_vm_readv)")
    remedy = {
        "2": "Run `sysctl kernel.yama.ptrace_scope=1`, or grant CAP_SYS_PTRACE.",
        "3": "kernel.yama.ptrace_scope is 3 until the next boot. Have it set to 1 then.",
    }.get(ptrace_scope, "In a container, add CAP_SYS_PTRACE, or allow that call in seccomp.")
    found = f"process_vm_readv fails on a child: {os.strerror(error)}"
    return Check(NOTE, "Job's memory", found, f"Only sampling stacks needs it. {remedy}")


def check_memory_reading() -> Check:
    return judge_memory_reading(read_child_memory(), read("/proc/sys/kernel/yama/ptrace_scope"))


def check_torch(torch: dict[str, Any]) -> Check:
    build = f"ROCm {torch['hip']}" if torch["hip"] else f"CUDA {torch['cuda'] or 'absent'}"
    found = f"{torch['version']}, {build}, {torch['folder']}"
    if tuple(map(int, re.findall(r"\d+", torch["version"])[:2])) < (2, 4):
        return Check(FAIL, "PyTorch", found, "Recording needs 2.4 or later. Upgrade it.")
    return Check(OK, "PyTorch", found)


def driver_cuda_version() -> tuple[int, int] | None:
    """The newest CUDA that NVIDIA's driver serves. Asking does not start it."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except (OSError, AttributeError):
        return None
    return (version.value // 1000, version.value % 1000 // 10) if version.value else None


def check_driver(torch: dict[str, Any], driver: tuple[int, int] | None) -> Check:
    release = re.search(r"\d+\.\d+(\.\d+)?", read("/proc/driver/nvidia/version"))
    found = "no NVIDIA driver"
    if driver:
        found = f"NVIDIA {release[0] if release else 'driver'}, for CUDA {driver[0]}.{driver[1]}"
    if torch["device"] != "cpu":
        return Check(OK, "Driver", torch["device_name"] + (f", {found}" if torch["cuda"] else ""))
    if torch["hip"]:
        remedy = "Check that you may open /dev/kfd and /dev/dri (groups render and video)."
        return Check(NOTE, "Driver", "PyTorch finds no AMD GPU", remedy)
    if driver and torch["cuda"] and driver[0] < int(torch["cuda"].split(".")[0]):
        remedy = f"Update it, or install a PyTorch for CUDA {driver[0]}."
        return Check(FAIL, "Driver", f"{found}, too old for CUDA {torch['cuda']}", remedy)
    if torch["cuda"]:
        remedy = "Run this where the job runs. Check CUDA_VISIBLE_DEVICES and a container's --gpus."
        return Check(NOTE, "Driver", f"{found}; PyTorch finds no GPU", remedy)
    if driver:
        return Check(NOTE, "Driver", found, "To use the GPU, install a PyTorch for CUDA.")
    return Check(OK, "Driver", f"{found}; the CPU is checked")


def check_cupti(torch: dict[str, Any], recorder_output: str) -> Check:
    """The source itself judges the job's CUPTI, and says why if it stops."""
    if torch["device"] != "cuda" or torch["hip"]:
        return Check(OK, "CUPTI", "not needed without an NVIDIA GPU")
    found = torch["cupti"] or "PyTorch has loaded none"
    if tool := os.environ.get("CUDA_INJECTION64_PATH"):
        return Check(FAIL, "CUPTI", f"left to {tool}", "Unset CUDA_INJECTION64_PATH.")
    if not (FILES / "libstepscope_cupti.so").exists():
        remedy = "Install Stepscope's wheel, or build it with CUPTI's headers."
        return Check(FAIL, "CUPTI", "this Stepscope was built without its CUPTI source", remedy)
    if refusal := re.search(r"without the GPU in process \d+: (.*)", recorder_output):
        remedy = "End other profilers, use a PyTorch for CUDA 12 or later, or update Stepscope."
        return Check(FAIL, "CUPTI", f"{found}: {refusal[1]}", remedy)
    return Check(OK, "CUPTI", found)
