"""What the program loads, and what it says of a GPU that it cannot use."""

import os
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.release_build


@pytest.mark.parametrize(
    ("output", "expected"), [("o.npy", set()), ("o.npz", {"archive"}), ("o.h5ad", {"hdf5"})]
)
def test_a_library_is_loaded_only_for_its_formats(shell, m, output, expected):
    status, _, log = shell.run("convert", "m.mtx", output, env=os.environ | {"LD_DEBUG": "files"})
    assert status == 0
    assert {name for name in ("archive", "hdf5") if f"file=lib{name}" in log} == expected
    assert expected or log.count("calling init") < 20


def test_a_library_that_is_not_the_expected_one_is_an_error(shell, m):
    Path("empty.c").write_text("")
    subprocess.run(["cc", "-shared", "empty.c", "-o", "libarchive.so.13"], check=True)
    wrong = os.environ | {"LD_LIBRARY_PATH": "."}
    shell.fails("convert", "m.mtx", "o.npz", says=["libarchive.so.13 lacks"], env=wrong)


def test_a_driver_that_is_too_old_is_named_once(shell, m):
    if b"libcuda.so.1" not in shell.program.read_bytes():
        pytest.skip("this build has no GPU backend")
    Path("old.c").write_text("int cuDriverGetVersion(int *v) { *v = 11040; return 0; }")
    subprocess.run(["cc", "-shared", "-fPIC", "old.c", "-o", "libcuda.so.1"], check=True)
    old = os.environ | {"LD_LIBRARY_PATH": "."}
    status, out, err = shell.run("slice", "m.npy", "0,0", env=old)
    assert (status, out, err.count("\n")) == (0, "1\n", 1)
    assert "using the CPU, because the NVIDIA driver is too old" in err
    assert "install version 5" in shell.run("devices", env=old)[1]
    assert shell.run("slice", "m.npy", "0,0", "--device", "cpu", env=old) == (0, "1\n", "")
