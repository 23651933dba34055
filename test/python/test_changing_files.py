"""A file that is being read is never harmed, and never gives values that are not its own."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice

h5py = pytest.importorskip("h5py")

# Files of the first size are copied when they are opened, and those of the second stay open.
SMALL, LARGE = (4, 3), (4500, 1000)
SIZES = pytest.mark.parametrize("shape", [SMALL, LARGE], ids=["small", "large"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    monkeypatch.chdir(tmp_path / "inner")


def cells(shape, first=0):
    return first + np.arange(shape[0] * shape[1], dtype=np.float32).reshape(shape) % 251


def save(path, values):
    """In place, as np.save and anndata do."""
    if path.endswith(".npy"):
        np.save(path, values)
        return
    with h5py.File(path, "w") as file:
        file["X"] = values
        file["obs"] = [f"cell{k}".encode() for k in range(len(values))]


def is_open(path):
    links = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return os.path.realpath(path) in links or path in Path("/proc/self/maps").read_text()


@SIZES
def test_anndata_saves_over_a_file_that_is_being_read(shape, context):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(cells(shape)).write_h5ad("a.h5ad")
    matrix = matslice.open("a.h5ad", context)
    row = matrix[1, :]
    anndata.AnnData(cells((6, 5), 7)).write_h5ad("a.h5ad")
    assert_array_equal(anndata.read_h5ad("a.h5ad").X, cells((6, 5), 7))
    assert_array_equal(row, cells(shape)[1:2])
    assert row.row_names == ["1"]


def test_no_lock_is_taken_or_needed(context):
    save("a.h5ad", cells(LARGE))
    matrix = matslice.open("a.h5ad", context)
    with open("a.h5ad") as other:
        fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert_array_equal(matslice.open("a.h5ad", context)[:2], matrix[:2])


@pytest.mark.parametrize("path", ["a.npy", "a.h5ad"])
def test_only_the_matrix_keeps_its_file_open(path, context):
    save(path, cells(LARGE))
    with matslice.open(path, context) as matrix:
        results = [matrix[5:7, :], matrix[[9, 2], 1:3].T, next(iter(matrix.batches(3)))]
        assert is_open(path)
    assert not is_open(path)
    os.remove(path)
    assert_array_equal(results[0], cells(LARGE)[5:7])
    if path == "a.h5ad":
        assert results[1].column_names == ["cell9", "cell2"]
        assert results[2].row_names == ["cell0", "cell1", "cell2"]
    assert "closed" in repr(matrix)
    with pytest.raises(ValueError, match="closed"):
        matrix[0, :]


def test_a_file_object_can_be_closed():
    save("a.h5ad", cells(LARGE))
    with matslice.File("a.h5ad") as file:
        assert is_open("a.h5ad")
    assert not is_open("a.h5ad")
    with pytest.raises(ValueError, match="closed"):
        file.load()


def with_its_times_set_back(path, values):
    before = os.stat(path)
    save(path, values)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "other values": lambda path, shape: save(path, cells(shape, 1)),
    "another type": lambda path, shape: save(path, cells(shape).astype(np.int32)),
    "disguised": lambda path, shape: with_its_times_set_back(path, cells(shape, 1)),
    "emptied": lambda path, shape: os.truncate(path, 0),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("path", ["a.npy", "a.h5ad"])
@SIZES
def test_a_change_in_place_gives_the_old_values_or_an_error(shape, path, change, context):
    save(path, cells(shape))
    matrix = matslice.open(path, context)
    CHANGES[change](path, shape)
    if shape == SMALL:
        assert_array_equal(matrix, cells(shape))
    else:
        with pytest.raises(OSError, match=f"{path}: it has changed since it was opened"):
            matrix[-2:, :]


@pytest.mark.parametrize("path", ["a.npy", "a.h5ad", "a.zarr.zip", "a.matslice"])
def test_a_file_that_is_cut_short_within_an_epoch_gives_right_batches_and_then_an_error(
    path, device
):
    values = np.random.default_rng(0).random((12_000, 600), np.float32)
    layout = np.asarray if path.endswith(".npy") else scipy.sparse.csr_matrix
    options = {"compression": "none"} if "zarr" in path else {}
    matslice.Matrix(layout(values), "cpu").write(path, **options)
    context = matslice.Context(device, cache_bytes=2**20, threads=2)
    batches = iter(matslice.open(path, context).batches(100, shuffle=True, window_rows=1000))

    def take(batches):
        for batch in batches:
            assert_array_equal(batch, values[batch.rows])

    take([next(batches)])
    os.truncate(path, os.path.getsize(path) // 2)
    with pytest.raises(OSError, match=f"{path}.*changed"):
        take(batches)


@pytest.mark.parametrize(
    "read",
    [
        lambda **given: matslice.open("a.libsvm", "cpu", **given),
        partial(matslice.Corpus, "a.libsvm"),
    ],
)
def test_text_that_is_cut_short_while_it_is_parsed_is_an_error(read):
    Path("a.libsvm").write_text("1 1:1 2:2 3:3 4:4 5:5 6:6 7:7 8:8\n" * 4_000_000)
    with pytest.raises(OSError, match=r"a\.libsvm: it has changed since it was opened"):
        read(progress=lambda done, total: os.truncate("a.libsvm", 100))


def test_other_bus_errors_reach_the_program():
    Path("a.libsvm").write_text("1 1:1 2:2 3:3 4:4 5:5 6:6 7:7 8:8\n" * 1_000_000)
    script = """
        import mmap, os, matslice
        file = os.memfd_create("own")
        os.truncate(file, 8192)
        own = mmap.mmap(file, 0)
        os.truncate(file, 0)
        matslice.open("a.libsvm", "cpu", progress=lambda done, total: own[5000])
    """
    for flags, said in ([], ""), (["-X", "faulthandler"], "Bus error"):
        command = [sys.executable, *flags, "-c", textwrap.dedent(script)]
        unsanitized = os.environ | {"ASAN_OPTIONS": "handle_sigbus=0"}
        ended = subprocess.run(
            command, capture_output=True, text=True, env=unsanitized, check=False
        )
        assert ended.returncode == -signal.SIGBUS
        assert said in ended.stderr


@pytest.mark.parametrize("path", ["a.npy", "a.h5ad"])
def test_a_file_may_be_renamed_or_replaced(path, context):
    for step in (
        lambda: os.rename(path, "elsewhere"),
        lambda: os.chmod(path, 0o600),
        lambda: (
            matslice.Matrix([[1]], context).write("new" + path) or os.replace("new" + path, path)
        ),
    ):
        save(path, cells(LARGE))
        matrix = matslice.open(path, context)
        step()
        assert_array_equal(matrix[-2:, :], cells(LARGE)[-2:])
        Path(path).unlink(missing_ok=True)


@SIZES
def test_a_rewritten_file_opens_as_it_is_now(shape, context):
    save("a.h5ad", cells(shape))
    save("b.h5ad", cells((6, 5), 9))
    old = matslice.open("a.h5ad", context)
    kept = old[:2, :]
    shutil.copyfile("b.h5ad", "a.h5ad")
    assert_array_equal(matslice.open("a.h5ad", context), cells((6, 5), 9))
    assert_array_equal(kept, cells(shape)[:2])


def test_numpy_saves_a_small_file_over_itself(context):
    np.save("a.npy", cells((1000, 1000)))
    before = Path("a.npy").read_bytes()
    np.save("a.npy", matslice.open("a.npy", context))
    assert Path("a.npy").read_bytes() == before


def in_raw_file(name):
    with h5py.File("a.h5ad", "w") as file:
        file.create_dataset("X", SMALL, np.float32, external=[(name, 0, 48)])


def in_virtual_dataset(name, dataset="X", rows=4):
    layout = h5py.VirtualLayout(SMALL, np.float32)
    layout[:rows] = h5py.VirtualSource(name, dataset, SMALL)[:rows]
    with h5py.File("a.h5ad", "w") as file:
        file.create_virtual_dataset("X", layout)


def behind_link(name):
    sparse = scipy.sparse.csr_matrix(np.ones(SMALL))
    with h5py.File("a.h5ad", "w") as file:
        group = file.create_group("X")
        group.attrs.update({"shape": SMALL, "encoding-type": "csr_matrix"})
        group["indptr"], group["indices"] = sparse.indptr, sparse.indices
        group["data"] = h5py.ExternalLink(name, "flat")


def in_virtual_raw_file(name, spelling=os.path.abspath):
    in_raw_file(spelling(name))
    os.rename("a.h5ad", "middle.h5")
    in_virtual_dataset("middle.h5")


ELSEWHERE = pytest.mark.parametrize(
    "refer", [in_raw_file, in_virtual_dataset, behind_link, in_virtual_raw_file]
)


def store_for(refer, path):
    if refer in (in_raw_file, in_virtual_raw_file):
        cells(SMALL).tofile(path)
    else:
        with h5py.File(path, "w") as file:
            file["X"], file["flat"] = cells(SMALL), cells(SMALL).ravel()


@ELSEWHERE
@pytest.mark.parametrize("spelling", [str, os.path.abspath])
def test_values_may_lie_in_or_below_the_same_folder(refer, spelling):
    os.mkdir("parts")
    store_for(refer, "parts/values")
    refer(spelling("parts/values"))
    os.chdir("..")
    matrix = matslice.open("inner/a.h5ad", "cpu")
    assert_array_equal(matrix[:1, :], cells(SMALL)[:1])


def test_a_raw_file_is_never_sought_in_the_working_directory():
    store_for(in_raw_file, "values")
    (cells(SMALL) + 1).tofile("../values")
    in_virtual_raw_file("values", str)
    os.chdir("..")
    with pytest.raises(NotImplementedError, match="raw file values"):
        matslice.open("inner/a.h5ad", "cpu")[:1, :]


@ELSEWHERE
@pytest.mark.parametrize("name", ["../secret", "absolute", "link", "../inner-not/secret"])
def test_values_outside_the_folder_are_refused(refer, name):
    os.mkdir("../inner-not")
    store_for(refer, "../secret")
    store_for(refer, "../inner-not/secret")
    os.symlink("../secret", "link")
    refer(os.path.abspath("../secret") if name == "absolute" else name)
    with pytest.raises(matslice.FormatError, match="outside its folder"):
        np.asarray(matslice.open("a.h5ad", "cpu"))


@ELSEWHERE
def test_a_change_in_another_file_is_an_error(refer):
    store_for(refer, "values")
    refer("values")
    matrix = matslice.open("a.h5ad", "cpu")
    with open("values", "r+b") as file:
        file.write(file.read(1) * 4)
    with pytest.raises(OSError, match="has changed"):
        np.asarray(matrix)


def with_unwritten_entries(**storage):
    with h5py.File("a.h5ad", "w") as file:
        group = file.create_group("X")
        group.attrs.update({"shape": SMALL, "encoding-type": "csr_matrix"})
        group["indptr"], group["indices"] = [0, 1, 2, 3, 4], [0, 1, 2, 0]
        values = group.create_dataset("data", (4,), np.float32, **storage)
        if storage:
            values[:2] = 1


MISSING = {
    "raw file": lambda: in_raw_file("gone"),
    "end of a raw file": lambda: Path("short").write_bytes(bytes(40)) and in_raw_file("short"),
    "source file": lambda: in_virtual_dataset("gone"),
    "source dataset": lambda: save("b.h5", cells(SMALL)) or in_virtual_dataset("b.h5", "gone"),
    "end of a source": lambda: save("b.h5", cells((2, 3))) or in_virtual_dataset("b.h5"),
    "mapping": lambda: save("b.h5", cells(SMALL)) or in_virtual_dataset("b.h5", rows=3),
    "entries": with_unwritten_entries,
    "chunk of entries": lambda: with_unwritten_entries(chunks=(2,)),
}


@pytest.mark.parametrize("part", MISSING)
def test_a_missing_part_is_an_error(part):
    MISSING[part]()
    with pytest.raises(matslice.FormatError, match="missing"):
        np.asarray(matslice.open("a.h5ad", "cpu"))


def test_a_virtual_dataset_of_itself_is_refused():
    in_virtual_dataset("a.h5ad")
    with pytest.raises(matslice.FormatError, match="past the limit"):
        matslice.open("a.h5ad", "cpu")


def test_a_folder_of_parts_is_whole_and_stays_inside():
    os.mkdir("x")
    Path("x.mtd").write_text('{"rows": 2, "cols": 2, "nnz": 2, "format": "text"}')
    Path("x/part-0").write_text("1 1 5\n")
    with pytest.raises(matslice.FormatError, match="some are missing"):
        matslice.open("x", "cpu")
    Path("../secret").write_text("2 2 6\n")
    os.symlink("../../secret", "x/part-1")
    with pytest.raises(matslice.FormatError, match="leads out of"):
        matslice.open("x", "cpu")
