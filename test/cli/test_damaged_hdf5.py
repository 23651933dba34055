"""HDF5 itself may crash or hang on a damaged file. The program gives an error all the same."""

import os
import signal
import subprocess
from pathlib import Path

import anndata
import numpy as np
import pytest
import scipy.sparse

# ASan stops at HDF5's first stray read, before the crash that the program handles.
pytestmark = pytest.mark.release_build


@pytest.fixture
def sound(shell):
    counts = scipy.sparse.random(30, 20, 0.2, format="csr", dtype="f4", random_state=0)
    cells = anndata.AnnData(counts, {"type": ["a", "b", "c"] * 10}, layers={"counts": counts})
    cells.write_h5ad("sound.h5ad")
    return Path("sound.h5ad").read_bytes()


def test_random_damage_gives_a_result_or_an_error(shell, sound):
    random, statuses = np.random.default_rng(0), []
    used = np.flatnonzero(np.frombuffer(sound, np.uint8))
    for count in [1, 4, 16, 64] * 20:
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[random.choice(used, count)] = random.integers(256, size=count)
        damaged.tofile("a.h5ad")
        status, _, err = shell.run("convert", "a.h5ad", "b.h5ad", timeout=120)
        assert status == 0 or (status == 1 and "matslice: " in err), err
        statuses.append(status)
    assert set(statuses) == {0, 1}


@pytest.mark.parametrize("object_bytes", [0, 1 << 31], ids=["loops", "overruns"])
def test_a_heap_of_strings_with_a_wrong_size(shell, sound, object_bytes):
    """An object in a global heap has its number, two more fields and its size. Number 0 is the free
    space, whose size includes those 16 bytes, so that 0 is no step forward."""
    first = sound.index(b"GCOL") + 16
    number = sound[first : first + 2] if object_bytes else bytes(2)
    header = number + bytes(6) + object_bytes.to_bytes(8, "little")
    Path("a.h5ad").write_bytes(sound[:first] + header + sound[first + 16 :])
    shell.fails("convert", "a.h5ad", "b.h5ad", says=["a.h5ad"], timeout=120)


def test_any_other_crash_stays_one(shell):
    os.mkfifo("pipe.csv")
    with subprocess.Popen([shell.program, "info", "pipe.csv"]) as process, open("pipe.csv", "w"):
        process.send_signal(signal.SIGABRT)
        assert process.wait() == -signal.SIGABRT


def test_closing_a_file_uses_no_freed_memory(shell, m, monkeypatch):
    """A sanitizer does not see into HDF5, but glibc can overwrite what is freed."""
    shell("convert", "m.mtx", "m.h5ad")
    monkeypatch.setenv("MALLOC_PERTURB_", "165")
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
    shell("convert", "m.h5ad", "m.h5ad", "-o", "twice.npy")
    assert shell.read("twice.npy").tolist() == 2 * m.tolist()
