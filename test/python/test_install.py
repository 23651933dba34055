"""Starting from the sources: with ./dev, with pip from git, and as a repaired wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import matslice

ROOT = Path(__file__).resolve().parents[2]
pytestmark = [
    pytest.mark.release_build,
    pytest.mark.skipif(not (ROOT / "meson.build").exists(), reason="this is a bundle"),
]

# What is tested is the packaging, so the build is as quick as it can be.
QUICK = ["-Csetup-args=-Dcuda=disabled", "-Csetup-args=-Doptimization=0"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(folder, *arguments):
    """Into a new environment. Returns its bin/, and what pip said."""
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python"]
    return folder / "env/bin", run(*pip, "install", "-v", *arguments, cwd=folder)


def test_dev_builds_and_runs_the_program_of_a_new_checkout(source):
    environment = os.environ | {"MATSLICE_CUDA": "disabled", "CFLAGS": "-O0"}
    command = ["./dev", "run", "slice", "docs/examples/ratings.mtx", "2, 3:8"]
    assert subprocess.check_output(command, cwd=source, env=environment) == b"0,5,3,0,0\n"


def test_an_install_from_git_needs_only_numpy_and_says_what_it_lacks(source, tmp_path):
    without = "-Csetup-args=-Dhdf5=disabled"
    programs, log = install(tmp_path, f"git+file://{source}", without, *QUICK)
    shutil.rmtree(source)
    assert "libhdf5-dev" in log
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    assert {path.name.split("-")[0] for path in packages.glob("*-info")} == {"matslice", "numpy"}
    assert (packages / "matslice/py.typed").exists()
    assert (packages / "matslice/_core.pyi").exists()
    script = """if True:
        import matslice
        m = matslice.Matrix([[1, 2], [3, 4]])[1:, ::-1]
        m.write("m.npy")
        try:
            m.write("m.h5ad")
        except NotImplementedError as error:
            print(error)
    """
    assert "libhdf5-dev" in run(programs / "python", "-c", script, cwd=tmp_path)
    assert run(programs / "matslice", "slice", "m.npy", ":,:", cwd=tmp_path) == "4,3\n"


def test_a_repaired_wheel_carries_the_format_libraries(source, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "..", ".", *QUICK, cwd=source)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "auditwheel", "repair", wheel, cwd=tmp_path)
    (wheel,) = tmp_path.glob("wheelhouse/*.whl")
    assert wheel.name.startswith(f"matslice-{matslice.__version__}-cp3")
    assert "-abi3-manylinux" in wheel.name
    assert not any(name.endswith((".a", ".h")) for name in zipfile.ZipFile(wheel).namelist())
    programs, _ = install(tmp_path, wheel)
    script = """if True:
        import matslice
        for name in ("m.h5ad", "m.npz", "m.png"):
            matslice.Matrix([[1, 2]]).write(name)
        print(open("/proc/self/maps").read())
    """
    loaded = run(programs / "python", "-c", script, cwd=tmp_path).split()
    for library in ("libhdf5", "libarchive", "libjson-c", "liblzf", "libpng"):
        assert {Path(path).parent.name for path in loaded if library in path} == {"matslice.libs"}
    assert run(programs / "matslice", "slice", "m.h5ad", "0,1", cwd=tmp_path).endswith("2\n")
