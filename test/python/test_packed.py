"""Packed rows and the .matslice file."""

import contextlib
import pickle
import subprocess
from pathlib import Path

import native_reader
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import matslice

DTYPES = ["float64", "float32", "float16", "bfloat16", "int64", "int32", "uint16", "uint8"]


pytestmark = pytest.mark.usefixtures("in_a_folder")


def counts(rows, cols, density=0.2, seed=0):
    rng = np.random.default_rng(seed)
    return rng.geometric(0.6, (rows, cols)).astype("f4") * (rng.random((rows, cols)) < density)


def varied(cols=1500):
    """Rows for each coding, and of no, one and several segments."""
    cells, rng = counts(8, cols, 0.5), np.random.default_rng(1)
    cells[1], cells[2, 5:], cells[3] = 0, 0, np.log1p(cells[3])
    cells[4] *= 100 * rng.random(cols)
    cells[5] *= rng.integers(1, 20, cols)
    return cells


def sparse(cells, context="cpu", **options):
    return matslice.Matrix(scipy.sparse.csr_matrix(cells), context, **options)


def annotated(matrix):
    k = np.arange(len(matrix))
    matrix.row_names = [f"é{n}" for n in k]
    matrix.column_names = [f"g{n}" for n in range(matrix.shape[1])]
    matrix.row_table["flag"], matrix.row_table["depth"] = k % 3 == 0, k / 4
    matrix.column_table["place"] = np.arange(matrix.shape[1], dtype="i2")
    return matrix


def test_packing_changes_no_result(context):
    cells = counts(300, 3000)
    m = sparse(cells, context)
    before = m.info.bytes
    assert m.pack() is m
    assert (m.layout, m.info.packed_bytes + m.info.saved_bytes) == ("csr", before)
    assert 5 * m.info.bytes < before
    right = np.random.default_rng(0).integers(0, 3, (3000, 4)).astype("f4")
    assert_array_equal(m[::-3, 2900:10:-7], cells[::-3, 2900:10:-7])
    assert_allclose(m.reduce("column_variance"), cells.var(0, dtype="f8"), rtol=1e-6)
    assert_array_equal(m @ right, cells @ right)
    assert_array_equal(m.T, cells.T)
    assert_array_equal(pickle.loads(pickle.dumps(m)), cells)
    m[7, :5] = cells[7, :5] = 9
    assert_array_equal(m.to_scipy().toarray(), cells)


def test_every_backend_packs_alike(context):
    m = sparse(varied(), context).pack()
    assert m.info.packed_bytes == sparse(varied()).pack().info.packed_bytes > 0


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", ["dense", "csr", "short rows"])
def test_a_file_follows_its_specification(context, dtype, layout):
    cells = np.eye(9, 70_000, 69_991) if layout == "short rows" else varied()
    m = matslice.Matrix(cells, context).slice(dtype=dtype, sparse=layout != "dense")
    m.write("a.matslice")
    opened = matslice.open("a.matslice", context)
    assert (opened.dtype, opened.layout, opened.nnz) == (m.dtype, m.layout, m.nnz)
    assert (opened.info.packed_bytes > 0) == (layout == "csr")
    assert_array_equal(opened[[4, 0], 3:], np.asarray(m)[[4, 0], 3:], strict=True)
    assert_array_equal(opened, np.asarray(m), strict=True)
    assert_array_equal(
        native_reader.read(Path("a.matslice").read_bytes())[0], np.asarray(m), strict=True
    )


@pytest.mark.parametrize("shape", [(0, 0), (0, 5), (5, 0), (5, 5)])
@pytest.mark.parametrize("make", [sparse, matslice.Matrix])
def test_a_file_may_have_nothing(make, shape):
    make(np.zeros(shape)).write("a.matslice")
    assert_array_equal(matslice.open("a.matslice"), np.zeros(shape), strict=True)


def test_names_are_specified_too():
    annotated(sparse(varied())).write("a.matslice")
    columns = native_reader.read(Path("a.matslice").read_bytes())[1]
    assert columns[0, ""] == [f"é{n}" for n in range(8)]
    assert columns[4, "flag"] == [n % 3 == 0 for n in range(8)]
    assert columns[5, "place"] == list(range(1500))


def test_labels_keep_their_base():
    Path("a.libsvm").write_text("+1 qid:3 0:2 2:3\n-1 qid:4 1:5\n")
    matslice.open("a.libsvm").write("a.matslice")
    matslice.open("a.matslice").write("b.libsvm")
    assert Path("b.libsvm").read_text().endswith(Path("a.libsvm").read_text())


def test_files_are_cast_turned_and_joined(context):
    cells = counts(900, 3000)
    annotated(sparse(cells)).write("a.matslice")
    assert_array_equal(matslice.open("a.matslice", context, dtype="uint8"), cells)
    assert_array_equal(matslice.open("a.matslice", context, transpose=True)[5:9, :], cells.T[5:9])
    twice = matslice.open(["a.matslice"] * 2, context)
    assert twice.info.packed_bytes == twice.info.bytes
    assert_array_equal(twice[899:901, :], cells[[899, 0]])
    assert_array_equal(twice.row_table["depth"], np.tile(np.arange(900) / 4, 2))
    some = matslice.open(["a.matslice"], context, columns=["g7", "other", "g2"])
    assert_array_equal(some, cells[:, [7, 0, 2]] * [1, 0, 1])


@pytest.mark.parametrize("window_rows", [None, 500, 6000])
@pytest.mark.parametrize("budget_bytes", [None, 2 << 20])
def test_an_epoch_gives_each_row_once(device, window_rows, budget_bytes):
    cells = counts(6000, 2000, 0.6)
    sparse(cells).write("a.matslice")
    context = matslice.Context(device, budget_bytes=budget_bytes, host_budget_bytes=budget_bytes)
    m, seen = matslice.open("a.matslice", context), []
    assert m.info.blocks > 8
    for batch in m.batches(50, shuffle=True, window_rows=window_rows, columns=slice(0, 2000, 9)):
        assert_array_equal(batch, cells[batch.rows, ::9])
        seen += batch.rows.tolist()
    assert sorted(seen) == list(range(6000)) != seen
    assert_array_equal(m.T[:40, :], cells.T[:40])


def test_opening_reads_only_the_index():
    part = sparse(counts(3000, 4000, 0.5))
    matslice.stack([part] * 10).write("a.matslice")

    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = bytes_read()
    m = matslice.open("a.matslice", "cpu")
    assert_array_equal(m[29_999, :], part[2999, :])
    assert bytes_read() - before < 50_000 < Path("a.matslice").stat().st_size / 400


def read_all(context):
    m = matslice.open("b.matslice", context)
    tables = [np.asarray(x) for table in (m.row_table, m.column_table) for x in table.values()]
    return m, list(m.row_names or []), list(m.column_names or []), tables, np.asarray(m)


@pytest.mark.parametrize("make", [sparse, matslice.Matrix])
def test_a_flipped_bit_or_a_short_file_is_an_error(make):
    annotated(make(varied(300))).write("a.matslice")
    data = Path("a.matslice").read_bytes()
    flipped = (
        data[:k] + bytes([data[k] ^ 1 << k % 8]) + data[k + 1 :] for k in range(0, len(data), 37)
    )
    short = (data[:k] for k in [*range(0, len(data), 256), *range(len(data) - 9, len(data))])
    for damaged in (
        *flipped,
        *short,
        data[:1024] + data[2048:3072] + data[1024:2048] + data[3072:],
    ):
        Path("b.matslice").write_bytes(damaged)
        with pytest.raises(ValueError, match=r"^b\.matslice: "):
            read_all("cpu")


def test_a_forged_file_is_refused_or_gives_canonical_rows(context):
    """Its checksums are right. The sanitizers watch this test."""
    annotated(sparse(varied(700))).write("a.matslice")
    stream, rng, opened = (
        native_reader.stream_of(Path("a.matslice").read_bytes()),
        np.random.default_rng(0),
        0,
    )
    for _ in range(600):
        forged = bytearray(stream)
        for place in rng.integers(
            *((16, 3500) if rng.random() < 0.8 else (-600, 0)), rng.integers(1, 3)
        ):
            forged[place] = rng.choice([0, 255, forged[place] ^ 1 << rng.integers(8)])
        Path("b.matslice").write_bytes(native_reader.pages_of(forged))
        with contextlib.suppress(ValueError):
            m = read_all(context)[0]
            rows = m.slice(sparse=True).to_scipy()
            rows.check_format()
            assert scipy.sparse.csr_matrix(
                (rows.data, rows.indices, rows.indptr)
            ).has_canonical_format
            m.slice(normalize=1, log1p=True), m[:, [5, 0, 5]], m.top_k(9), m[[0, 3], [699, 2]]
            context.synchronize()
            opened += 1
    assert 100 < opened < 550


def test_a_later_version_is_named():
    sparse(varied()).write("a.matslice")
    stream = bytearray(native_reader.stream_of(Path("a.matslice").read_bytes()))
    stream[8] = 2
    Path("a.matslice").write_bytes(native_reader.pages_of(stream))
    with pytest.raises(NotImplementedError, match="version 2 of the format"):
        matslice.open("a.matslice")


@pytest.mark.parametrize(
    ("name", "logged", "most_bits"),
    [
        ("celltypist", False, 8.9),
        ("celltypist", True, 10),
        ("visium", False, 10.2),
        ("atac", False, 7.2),
        ("newsgroups", False, 14.5),
    ],
)
def test_real_counts_are_small(shared_data, name, logged, most_bits):
    m = matslice.open(shared_data.parent / f"field/counts/{name}.npz", "cpu")
    m = m.slice(normalize=1e4, log1p=True, sparse=True) if logged else m
    m.write("a.matslice")
    assert 8 * Path("a.matslice").stat().st_size <= most_bits * m.nnz
    assert (matslice.open("a.matslice").to_scipy() != m.to_scipy()).nnz == 0


@pytest.mark.parametrize("dtype", ["u1", "f8"])
@pytest.mark.parametrize("row_entries", [0, 1, 3, 8, 300])
def test_no_file_is_much_larger_than_csr(dtype, row_entries):
    rng, rows = np.random.default_rng(0), 5000
    columns = np.arange(row_entries) * 200 + rng.integers(0, 200, (rows, row_entries))
    values = (1 + 254 * rng.random(columns.size)).astype(dtype)
    offsets = np.arange(rows + 1) * row_entries
    matslice.Matrix.from_csr(values, columns.ravel(), offsets, (rows, 60_000)).write("a.matslice")
    assert (
        Path("a.matslice").stat().st_size
        <= 1.02 * (4 * rows + 2 * values.size + values.nbytes) + 4096
    )


def test_the_second_epoch_over_a_file_five_times_too_large_reads_nothing(device):
    cells = counts(2000, 3000, 0.4)
    matslice.stack([sparse(cells)] * 4).write("a.h5ad")
    budget = matslice.open("a.h5ad").info.bytes // 5
    context = matslice.Context(device, budget_bytes=budget, host_budget_bytes=budget)
    m = matslice.open("a.h5ad", context)
    for _ in range(2):
        context.reset_stats()
        for batch in m.batches(256, shuffle=True, columns=slice(1000, 1100)):
            assert_array_equal(batch, cells[batch.rows % 2000, 1000:1100])
    assert_array_equal(m.reduce("column_sum"), 4 * cells.sum(0))
    assert context.stats().counters["source_reads"].bytes == 0
    assert m.info.packed_bytes + m.info.saved_bytes == m.info.bytes
    m[3, 1000] = 77
    assert_array_equal(m[3, 1000], [[77]])


def test_the_program_converts_many_files_into_one(build_dir):
    cells = counts(40, 900)
    for name in ("a.h5ad", "b.zarr"):
        annotated(sparse(cells)).write(name)
    for _ in range(2):
        subprocess.run(
            [build_dir / "matslice", "convert", "a.h5ad", "b.zarr", "-o", "c.matslice"], check=True
        )
    subprocess.run(
        [build_dir / "matslice", "slice", "c.matslice", "flag==true,:", "-o", "d.matslice"],
        check=True,
    )
    m = matslice.open("d.matslice")
    assert (m.layout, m.row_names[1]) == ("csr", "é3")
    assert_array_equal(m, np.tile(cells[::3], (2, 1)))
