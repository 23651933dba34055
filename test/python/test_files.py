"""Files, and the names that come with them."""

import os
import subprocess
import time
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Matrix, Names

A = np.array([[1, 0, 2], [0, 0, 0], [4, 5, 0], [0, 7, 8]], np.float64)
CELLS, GENES = ["c0", "c1", "zelle-ä", "c3"], ["CD4", "CD8A", "MS4A1"]


@pytest.fixture
def named(context):
    return Matrix(scipy.sparse.csr_array(A), context, row_names=CELLS, column_names=GENES)


@pytest.mark.parametrize("ending", ["mtx", "mtx.gz", "npy", "npz", "h5ad", "csv", "tsv", "ijv"])
def test_what_is_written_reads_back(context, tmp_path, ending):
    path = tmp_path / f"m.{ending}"
    Matrix(scipy.sparse.csr_array(A), context).write(path)
    assert matslice.output_format(path) == matslice.File(path).info.format
    assert_array_equal(matslice.open(path, context), A)
    turned = matslice.open(str(path), context, transpose=True, dtype=np.uint8)
    assert_array_equal(turned, A.T.astype("u1"), strict=True)


def test_names_select_and_follow_their_rows_into_a_file(named, tmp_path):
    rows = np.array([3, 2])
    part = named[rows, :][:, ["MS4A1", "CD4"]]
    rows[:] = 0
    part.write(tmp_path / "part.h5ad")
    back = matslice.open(tmp_path / "part.h5ad", named.context)
    assert (back.row_names, back.column_names) == (["c3", "zelle-ä"], ["MS4A1", "CD4"])
    assert_array_equal(back, [[8, 0], [0, 4]])
    assert back["zelle-ä", "CD4"] == 4


def test_names_follow_every_kind_of_result(named):
    assert named[1:3, ::-1].column_names == GENES[::-1]
    assert named[A[:, 0] > 0].row_names == ["c0", "zelle-ä"]
    assert named.slice(cols=named.prepare(["CD8A"])).column_names == ["CD8A"]
    assert named[np.ix_(["c1"], ["CD4"])].row_names == ["c1"]
    assert named.T.row_names == GENES
    both = matslice.stack([named, named[:1]])
    assert (both.row_names, both.column_names) == ([*CELLS, "c0"], GENES)
    assert named[[0, 1], [0, 1]].row_names is None
    with pytest.raises(IndexError, match="CD9"):
        named[:, ["CD9"]]
    with pytest.raises(IndexError, match="c0"):
        both["c0"]


def test_names_are_a_sequence(tmp_path):
    Names(CELLS).write(tmp_path / "names.txt")
    names = Names.read(tmp_path / "names.txt")
    assert (len(names), names[-1], names[::2], names[[1]]) == (4, "c3", CELLS[::2], ["c1"])
    assert list(names.find(["c3", "c0"])) == [3, 0]
    with pytest.raises(IndexError):
        names[4]
    with pytest.raises(ValueError, match="null"):
        Names(["a\0b"])
    with pytest.raises(TypeError):
        Names("abc")


def test_an_anndata_file_is_read_lazily(context, tmp_path):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(scipy.sparse.csr_matrix(A), layers={"twice": 2 * A})
    data.var_names = GENES
    data.write_h5ad(tmp_path / "cells.h5ad")
    file = matslice.File(tmp_path / "cells.h5ad")
    assert file.info[:4] == ("h5ad", (4, 3), np.float64, "csr")
    assert (file.info.lazy, file.info.others) == (True, ["layers/twice"])
    m = file.load(context)
    assert m.info.host_bytes == 0
    assert_array_equal(m[2:, GENES[:2]], A[2:, :2])
    assert_array_equal(matslice.open(f"{tmp_path}/cells.h5ad:layers/twice", context), 2 * A)
    with pytest.raises(matslice.StateError, match="already"):
        file.load(context)


def test_the_readers_options(tmp_path):
    path = tmp_path / "table.txt"
    path.write_text("notes\nx;7;8\n1;1,5;2\n")
    options = {"separator": ";", "decimal": ",", "skip_rows": 1, "header": True, "row_names": True}
    m = matslice.open(path, format="csv", **options)
    assert (m.row_names, m.column_names, np.asarray(m).tolist()) == (["1"], ["7", "8"], [[1.5, 2]])

    path = tmp_path / "m.libsvm"
    Matrix(A[2:]).write(path, labels=["+1", "-1"], query_ids=["5", "6"], base=0)
    m = matslice.open(path, base=0, cols=4)
    assert (m.shape, m.labels, m[1:].query_ids) == ((2, 4), ["+1", "-1"], ["6"])


def test_failures_are_the_usual_exceptions(tmp_path):
    (tmp_path / "bad.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\nx\n")
    with pytest.raises(FileNotFoundError, match=r"absent\.mtx"):
        matslice.open(tmp_path / "absent.mtx")
    with pytest.raises(matslice.FormatError, match=r"bad\.mtx"):
        matslice.open(tmp_path / "bad.mtx")
    with pytest.raises(FileNotFoundError):
        Matrix(A).write(tmp_path / "absent" / "m.npy")
    with pytest.raises(ValueError, match="xls"):
        matslice.open(tmp_path / "bad.mtx", format="xls")
    with pytest.raises(TypeError, match="sep"):
        matslice.open(tmp_path / "bad.mtx", sep=";")


def test_warnings_and_progress(tmp_path):
    path, steps = tmp_path / "m.csv", []
    Matrix(np.ones((3000, 300))).write(path, progress=lambda *step: steps.append(step))
    assert steps[-1][0] == steps[-1][1] > 0
    with pytest.raises(ZeroDivisionError):
        matslice.open(path, progress=lambda done, total: 1 / 0)
    path.write_text("1,2\n3,\n")
    with pytest.warns(matslice.FileWarning, match="empty cells") as caught:
        matslice.open(path)
    assert caught[0].filename == __file__


def test_an_input_stays_protected_after_a_change_but_a_new_file_is_not(tmp_path):
    path = tmp_path / "m.npz"

    def save():
        scipy.sparse.save_npz(path, scipy.sparse.csr_array(A))
        with zipfile.ZipFile(path, "a") as file:
            file.writestr("notes.txt", "mine")

    save()
    if subprocess.check_output(["stat", "--format=%W", path]).strip() in (b"0", b"?"):
        pytest.skip("this file system has no times of birth")
    time.sleep(0.02)  # for a tick of the file system's clock
    matrix = matslice.open(path, "cpu")
    os.utime(path, (0, 0))
    with pytest.raises(OSError, match="would be lost"):
        matrix.write(path)
    path.unlink()
    save()
    matrix.write(path)
    assert "notes.txt" not in zipfile.ZipFile(path).namelist()


def test_writing_over_an_input_is_refused_by_any_route(context, tmp_path):
    path = tmp_path / "two.npz"
    np.savez(path, a=np.eye(2), b=np.eye(3))
    before = path.read_bytes()
    matrix = matslice.open(f"{path}:a", context)
    for result in (matrix, matrix[:1, :].T, matslice.Matrix(np.asarray(matrix), "cpu")):
        with pytest.raises(OSError, match="would be lost"):
            result.write(path)
    assert path.read_bytes() == before


def test_features_keep_their_numbers(context, tmp_path):
    (tmp_path / "a.libsvm").write_text("1 0:2 2:3\n-1 1:4\n")
    matrix = matslice.open(tmp_path / "a.libsvm", context)
    matslice.stack([matrix[1:, :], matrix[:1, :]]).write(tmp_path / "b.libsvm")
    assert (tmp_path / "b.libsvm").read_text() == "-1 1:4\n1 0:2 2:3\n"
