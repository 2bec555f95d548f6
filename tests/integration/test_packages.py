"""The wheel and the .deb, packed from the build under test and used outside the checkout."""

import http.client
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import BINARY, ROOT

# What manylinux lets a wheel take from the system, as far as we use it.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so\.\d")
# A build in the conda-forge environment does not.
SERVES_ALL = not Path(os.environ.get("CONDA_PREFIX", "/"), "include/isa-l.h").exists()


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(target, dist):
    output(
        "make",
        "-o",
        "all",
        "-o",
        "module",
        target,
        f"BUILD={BINARY.parent}",
        f"DIST={dist}",
        cwd=ROOT,
    )
    (package,) = dist.iterdir()
    return package


def installed_files(prefix):
    paths = [
        path for folder in ("include", "lib", "share") for path in (prefix / folder).rglob("*")
    ]
    return {"bin/stepscope"} | {str(path.relative_to(prefix)) for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    return shutil.copytree(ROOT / "examples" / "ddp", tmp_path_factory.mktemp("traces") / "ddp")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return make("wheel", tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("user") / "a venv"
    output(sys.executable, "-m", "venv", folder)
    output(folder / "bin" / "python", "-m", "pip", "install", wheel)
    return folder


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return make("package", tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def usr(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    output("dpkg-deb", "--extract", deb, folder)
    return folder / "usr"


@pytest.fixture(params=["venv", "usr"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_the_program_needs_nothing_from_the_environment(prefix, traces):
    program = prefix / "bin" / "stepscope"
    assert program.read_bytes().startswith(b"\x7fELF")
    assert output(program, "summary", traces, env={}, cwd=traces) == output(
        BINARY, "summary", traces, env={}
    )


def test_the_program_serves_the_viewer(prefix, traces):
    command = [prefix / "bin" / "stepscope", "view", traces, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}, cwd=traces) as server:
        try:
            url = urlsplit(server.stdout.readline().strip())
            link = http.client.HTTPConnection(url.netloc, timeout=60)
            link.request("GET", f"{url.path}app.js")
            assert link.getresponse().read() == (BINARY.parent / "page" / "app.js").read_bytes()
            link.close()
        finally:
            server.terminate()


def test_the_program_records(prefix, private_host, tmp_path):
    library = "ctypes.CDLL(os.environ['STEPSCOPE_RECORDER_LIBRARY'])"
    job = f"import ctypes, os; {library}.stepscope_begin(b'planted', None)"
    record = (prefix / "bin" / "stepscope", "record", "--output", tmp_path, "--port", "0")
    assert "planted" in output(*record, "--", sys.executable, "-c", job)


def test_packages_have_the_layout_of_make_install(prefix, tmp_path):
    output("cmake", "--install", BINARY.parent, "--prefix", tmp_path)
    expected = installed_files(tmp_path)
    assert {"share/doc/stepscope/LICENSE", "lib/stepscope/libstepscope_cupti.so"} <= expected
    assert "share/stepscope/skills/stepscope/SKILL.md" in expected
    assert [name for name in expected if not (prefix / name).is_file()] == []


def test_the_wheel_is_named_for_the_programs_version(wheel):
    version = output(BINARY, "--version").split()[-1]
    pythons = "cp310-abi3" if SERVES_ALL else r"cp3\d+-(abi3|cp3\d+)"
    assert re.fullmatch(rf"stepscope-{version}-{pythons}-manylinux.*\.whl", wheel.name)


def test_the_wheel_brings_its_libraries(venv):
    (module,) = venv.glob("lib/*/site-packages/stepscope/_core*.so")
    for binary in (venv / "bin" / "stepscope", module):
        libraries = re.findall(r"(\S+) => (.*)", output("ldd", binary))
        foreign = [name for name, place in libraries if not place.startswith(str(venv))]
        assert len(foreign) < len(libraries)
        assert [name for name in foreign if not SYSTEM_LIBRARY.fullmatch(name)] == []


def test_the_wheel_holds_each_library_once_with_its_licence(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    libraries = [Path(name).name for name in files if re.search(r"-[0-9a-f]{8}\.so", name)]
    texts = {name.partition("/licenses/bundled/")[2]: text for name, text in files.items()}
    packages = dict(line.split() for line in texts["libraries.txt"].decode().splitlines())
    assert sorted(libraries) == sorted(packages)
    assert any(name.startswith("libisal") for name in libraries)
    for package in (*packages.values(), "nanobind", "preact"):
        text = b"".join(text for name, text in texts.items() if name.startswith(f"{package}/"))
        assert re.search(rb"(?i)copyright|public domain", text), package


@pytest.mark.skipif(not SERVES_ALL, reason="this wheel may serve only one Python")
def test_the_same_wheel_serves_another_python_and_another_layout(wheel, traces, tmp_path):
    python = ROOT / "build" / "torch-newest" / "bin" / "python"
    version = output(python, "-c", "import sys; print(*sys.version_info[:2], sep='.', end='')")
    options = ("--target", tmp_path, "--python-version", version, "--only-binary", ":all:")
    output(sys.executable, "-m", "pip", "install", *options, wheel)
    assert output(tmp_path / "bin" / "stepscope", "--version") == output(BINARY, "--version")
    code = """
import stepscope
print(len(stepscope.open(".").table("steps")) > 0)
try:
    stepscope.open("absent").summary()
except stepscope.Error as error:
    print("absent" in str(error))
"""
    assert output(python, "-c", code, env={"PYTHONPATH": tmp_path}, cwd=traces) == "True\nTrue\n"


def test_the_module_works_without_the_extras(venv, traces, stepscope):
    code = "import stepscope as s; print(len(s.open('.').table('ops')), s.__file__, end='')"
    rows, path = output(venv / "bin" / "python", "-c", code, env={}, cwd=traces).split(" ", 1)
    assert Path(path).is_relative_to(venv)
    assert int(rows) == len(stepscope.report("ops", traces, "--limit", 0))


def test_the_module_is_typed(venv, tmp_path):
    code = "import stepscope; stepscope.open(1)"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--python-executable",
        venv / "bin" / "python",
        "-c",
        code,
    ]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert re.findall(r"error: .*\[(.*)\]$", result.stdout, re.MULTILINE) == ["arg-type"]


def test_the_wheel_declares_its_extras_and_its_plugin(venv):
    code = """
from importlib.metadata import distribution
package = distribution("stepscope")
print(*sorted(package.metadata.get_all("Provides-Extra")))
print(*(f"{point.group} {point.value}" for point in package.entry_points))
"""
    assert output(venv / "bin" / "python", "-c", code, cwd=venv).splitlines() == [
        "cluster remote tensorboard",
        "tensorboard_plugins stepscope._tensorboard:Plugin",
    ]


def test_the_deb_depends_on_libraries_to_run_and_not_to_build(deb):
    depends = [item.split()[0] for item in output("dpkg-deb", "--field", deb, "Depends").split(",")]
    assert {"libarchive13", "libc6", "libisal2", "libsqlite3-0", "libzstd1"} <= set(depends)
    assert [name for name in depends if not name.startswith("lib") or name.endswith("-dev")] == []


def test_a_build_without_a_library_says_how_to_install_it(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert "sudo apt-get install libfmt-dev" in result.stderr
    assert "micromamba create -f environment.yml" in result.stderr


def test_a_build_without_nvidias_headers_stops_unless_told_to_leave_them_out(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-DSTEPSCOPE_CUDA_ROOT={tmp_path}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert "STEPSCOPE_CUPTI=OFF" in result.stderr
    assert "CUPTI source is left out" in output(
        *command, env=os.environ | {"STEPSCOPE_CUPTI": "OFF"}
    )


def test_a_build_by_pip_takes_nvidias_headers_from_its_own_packages(tmp_path):
    package = tmp_path / "site-packages" / "nvidia" / "cu13"
    package.parent.mkdir(parents=True)
    package.symlink_to(ROOT / "build" / "cuda-headers")
    # This is how scikit-build-core names the packages that pip installed for the build.
    prefix = f"-DCMAKE_PREFIX_PATH={tmp_path / 'site-packages'}"
    said = output("cmake", "-S", ROOT, "-B", tmp_path / "build", prefix)
    assert f"CUPTI's headers: {package}/include" in said
