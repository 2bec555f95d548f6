"""Finds the licence of everything that a wheel bundles, by asking the package that provided it."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Licence = tuple[str, list[Path]]  # A package's name, and its texts.


def ask(*command: str | Path) -> list[str]:
    """The lines of the answer. Empty if the program is absent or has no answer."""
    if not shutil.which(command[0]):
        return []
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout.splitlines() if result.returncode == 0 else []


def from_conda(path: Path, prefix: Path) -> Licence | None:
    for record in (prefix / "conda-meta").glob("*.json"):
        package = json.loads(record.read_text())
        if str(path.relative_to(prefix)) not in package["files"]:
            continue
        info = Path(package.get("extracted_package_dir") or package["link"]["source"], "info")
        texts = [text for text in info.glob("licenses/**/*") if text.is_file()]
        # SQLite is in the public domain, and has only a record that says so.
        if not texts and package.get("license") in ("blessing", "Unlicense"):
            texts = list(info.glob("about.json"))
        return package["name"], texts
    return None


def from_debian(path: Path) -> Licence | None:
    # dpkg knows a file by one name only, and /lib is /usr/lib.
    owners = ask("dpkg-query", "--search", path) or ask(
        "dpkg-query", "--search", str(path).removeprefix("/usr")
    )
    if not owners:
        return None
    name = re.split("[:,]", owners[-1])[0]
    notice = Path("/usr/share/doc", name, "copyright")
    if not notice.exists():
        return name, []
    # Debian keeps the long texts in one place, and refers to them.
    cited = set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text("latin-1")))
    return name, [notice, *(Path(text) for text in sorted(cited) if Path(text).exists())]


def from_rpm(path: Path) -> Licence | None:
    names = ask("rpm", "--query", "--file", path, "--queryformat", "%{NAME}\n")
    if not names:
        return None
    texts = map(Path, ask("rpm", "--query", "--licensefiles", names[0]))
    return names[0], [text for text in texts if text.is_file()]


def licence_of(path: Path) -> Licence:
    path = path.resolve()
    conda = next((folder for folder in path.parents if (folder / "conda-meta").is_dir()), None)
    found = from_conda(path, conda) if conda else from_debian(path) or from_rpm(path)
    if not found or not found[1]:
        sys.exit(
            f"The wheel would bundle {path}, but no package of conda, dpkg or rpm gives its "
            "licence text. Reinstall its package with its documentation, or use environment.yml."
        )
    return found


def shared_libraries(build: Path, bundled: list[str]) -> Iterator[Licence]:
    lines = ask("ldd", build / "stepscope", *build.glob("python/stepscope/_core*.so"))
    paths = [Path(path).resolve() for path in re.findall(r"=> (/.*) \(0x", "\n".join(lines))]
    originals = {path.name: path for path in paths}
    for name in bundled:
        # auditwheel puts a hash before the first dot.
        yield licence_of(originals[re.sub(r"-[0-9a-f]{8}(?=\.)", "", name, count=1)])


def compiled_in(build: Path) -> Iterator[Licence]:
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))
    for name in ("CLI11", "fmt", "nlohmann_json"):
        yield licence_of(min(Path(cache[f"{name}_DIR"]).glob("*.cmake")))
    yield licence_of(Path(cache["beast_INCLUDE_DIR"], "boost/beast/http.hpp"))
    site_packages = Path(cache["nanobind_DIR"]).parent.parent
    yield "nanobind", list(site_packages.glob("nanobind-*.dist-info/**/LICENSE*"))
    for name in ("preact", "@preact/signals", "@preact/signals-core"):  # In the viewer.
        yield name.lstrip("@").replace("/", "-"), [ROOT / "web/node_modules" / name / "LICENSE"]


def copy_licences(build: Path, bundled: list[str], folder: Path) -> None:
    """Writes a folder for each package, and an index of the shared libraries."""
    shared = list(shared_libraries(build, bundled))
    for name, texts in (*shared, *compiled_in(build)):
        if not texts:
            sys.exit(f"The wheel would bundle {name}, whose licence text is missing. Reinstall it.")
        for text in texts:
            # A conda package may have several texts of one name, in folders.
            copy = folder / name / (str(text).partition("/info/licenses/")[2] or text.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, copy)
    index = (f"{file} {name}\n" for file, (name, _) in zip(bundled, shared, strict=True))
    (folder / "libraries.txt").write_text("".join(sorted(index)))
