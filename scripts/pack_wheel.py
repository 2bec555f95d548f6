"""Packs a finished build into a self-contained wheel: pack_wheel.py BUILD OUTPUT.

Letting scikit-build-core drive CMake, as pip does, would compile everything a second time.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from bundled_licences import copy_licences
from scikit_build_core.build import build_wheel

ROOT = Path(__file__).resolve().parent.parent


def run(*command: str | Path) -> None:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}")


def run_module(*command: str | Path) -> None:
    run(sys.executable, "-m", *command)


def only(folder: Path, pattern: str = "*") -> Path:
    (path,) = folder.glob(pattern)
    return path


def unpack(wheel: Path, folder: Path) -> Path:
    run_module("wheel", "unpack", wheel, "--dest", folder)
    return only(folder)


def pack(tree: Path, folder: Path) -> Path:
    folder.mkdir()
    run_module("wheel", "pack", tree, "--dest-dir", folder)
    return only(folder)


def prefix_of(tree: Path) -> Path:
    """The folder that pip copies to the root of the environment."""
    return tree / f"{tree.name}.data" / "data"


def choose_platform(build: Path) -> str:
    """In the environment of environment.yml, a wheel that old systems cannot run is an error."""
    conda = os.environ.get("CONDA_PREFIX")
    if not conda or not Path(conda, "include/isa-l.h").exists():
        return "auto"
    if f"isal_LIBRARY:FILEPATH={conda}/" not in (build / "CMakeCache.txt").read_text():
        sys.exit(f"{build} was made outside this conda environment. Run `make clean` first.")
    return f"manylinux_2_28_{platform.machine()}"


def choose_pythons(build: Path) -> str:
    """The oldest Python whose stable ABI the module keeps to, or "" if it serves only this one."""
    if any(build.glob("python/nanobind_backend.*")):
        return "cp310"
    if (build / "python/stepscope/_core.abi3.so").exists():
        return "cp312"
    if not (build / f"python/stepscope/_core{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
        sys.exit(f"{build} was made for another Python. Run `make clean` first.")
    return ""


def assemble(build: Path, work: Path) -> Path:
    """The wheel that pip would build, which needs this system's libraries."""
    pythons = choose_pythons(build)
    settings = {"wheel.cmake": "false", "wheel.platlib": "true", "wheel.py-api": pythons}
    tree = unpack(work / build_wheel(str(work), settings), work / "assembled")
    run("cmake", "--install", build, "--strip", "--prefix", prefix_of(tree))
    run("cmake", "--install", build, "--strip", "--prefix", tree, "--component", "python")
    if pythons != "cp310":  # The backend is linked in.
        metadata = only(tree, "*.dist-info/METADATA")
        metadata.write_bytes(re.sub(rb"Requires-Dist: nanobind.*\n", b"", metadata.read_bytes()))
    return pack(tree, work / "plain")


def lead_prefix_to_libraries(tree: Path) -> None:
    """auditwheel puts libraries in site-packages, whose path from bin/ depends on the Python.

    They stay there, since only there does the module find them however it was installed.
    """
    layouts = ("lib/{}/site-packages", "lib/{}/dist-packages", "lib64/{}/site-packages")
    sites = [layout.format(f"python3.{minor}") for layout in layouts for minor in range(10, 20)]
    sites.append(".")  # After `pip install --target`.
    rpath = ":".join(f"$ORIGIN/../{site}/stepscope.libs" for site in sites)
    prefix = prefix_of(tree)
    run("patchelf", "--force-rpath", "--set-rpath", rpath, prefix / "bin" / "stepscope")
    for library in prefix.glob("lib/stepscope/*.so"):  # These need only each other.
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", library)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    build, output = (Path(argument).resolve() for argument in sys.argv[1:])
    tag = choose_platform(build)
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        plain = assemble(build, work)
        run_module("auditwheel", "repair", plain, "--plat", tag, "--wheel-dir", work / "repaired")
        tree = unpack(only(work / "repaired"), work / "tree")
        bundled = [path.name for path in (tree / "stepscope.libs").iterdir()]
        copy_licences(build, bundled, only(tree, "*.dist-info") / "licenses" / "bundled")
        lead_prefix_to_libraries(tree)
        wheel = pack(tree, work / "final")
        output.mkdir(parents=True, exist_ok=True)
        print(shutil.move(wheel, output / wheel.name))


if __name__ == "__main__":
    main()
