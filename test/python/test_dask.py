"""matslice.dask, in this process and on a cluster of processes."""

import os
import pickle
import signal
import tracemalloc
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import matslice

distributed = pytest.importorskip("distributed")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

import matslice.dask  # noqa: E402
from matslice.dask import Chunk, from_matrix  # noqa: E402

pytestmark = pytest.mark.release_build

CELLS = np.random.default_rng(0).poisson(0.5, (23, 7)).astype(np.float32)


@pytest.fixture(params=["dense", "csr"])
def matrix(request, device):
    with dask.config.set({"matslice.device": device}):
        data = CELLS if request.param == "dense" else scipy.sparse.csr_matrix(CELLS)
        yield matslice.Matrix(data, device)


def lists(length):
    return st.lists(st.integers(-length, length - 1), max_size=30) | arrays.arrays(bool, length)


BASIC = arrays.basic_indices(CELLS.shape, allow_newaxis=True)
ONE_LIST = st.tuples(lists(23), st.slices(7) | st.integers(0, 6)) | st.tuples(
    st.slices(23) | st.integers(0, 22), lists(7)
)
FANCY = arrays.integer_array_indices(CELLS.shape, result_shape=arrays.array_shapes(max_dims=2))


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@given(key=BASIC | ONE_LIST | FANCY | arrays.arrays(bool, CELLS.shape))
def test_a_chunk_is_indexed_as_numpy_does(matrix, key):
    assert_same(Chunk(matrix)[key], CELLS[key])


@given(key=BASIC | ONE_LIST)
def test_an_array_is_indexed_as_one_of_numpy_chunks(matrix, key):
    expected = da.from_array(CELLS, (5, 7))[key].compute()
    assert_same(from_matrix(matrix, rows_per_chunk=5)[key].compute(), expected)


def test_selections_and_concatenations_stay_in_matslice(matrix):
    x, rows = from_matrix(matrix, 5), [22, 3, 3, 10, 4]
    assert x.chunks == ((5, 5, 5, 5, 3), (7,))
    for lazy, expected in [
        (x[3:19:2, 1:], CELLS[3:19:2, 1:]),
        (x[:2], CELLS[:2]),
        (x[rows][:, [6, 0]], CELLS[rows][:, [6, 0]]),
        (da.concatenate([x, x[::-1]]), np.concatenate([CELLS, CELLS[::-1]])),
        (da.concatenate([x, x[:, :2]], 1), np.concatenate([CELLS, CELLS[:, :2]], 1)),
        (x.rechunk((8, 3)), CELLS),
    ]:
        matrix.context.reset_stats()
        result = lazy.compute()
        assert matrix.context.stats().counters["from_device"].count == 0
        assert (result.matrix.layout, result.matrix.context) == (matrix.layout, matrix.context)
        assert_same(result, expected)


WEIGHTS = np.random.default_rng(1).normal(size=(7, 3)).astype(np.float32)
AXES = {"rows": 1, "columns": 0, "all": None}
KEPT_IN_MATSLICE = {
    **{
        f"{function.__name__}-{name}": partial(function, axis=axis)
        for function in (np.sum, np.mean, np.var, np.std, np.count_nonzero)
        for name, axis in AXES.items()
    },
    "ddof": lambda x: x.var(0, ddof=1),
    "product": lambda x: x @ WEIGHTS,
    "vector": lambda x: x @ WEIGHTS[:, 0].astype(float),
    "dot": lambda x: x.dot(WEIGHTS),
    "from the left": lambda x: np.ones((2, 23), np.float32) @ x,
    "transposed product": lambda x: x.T @ np.ones((23, 2), np.float32),
    "transposed": lambda x: x.T,
    "cast": lambda x: x.astype(np.float16),
    "narrowed": lambda x: (x * 200).astype(np.int32).astype(np.uint8),
    "number": lambda x: 3 * x / 7,
    "row": lambda x: x * np.arange(7),
    "column": lambda x: x / np.arange(1.0, 24)[:, None],
    "logged": lambda x: np.log1p(x * 2.5),
    "normalised": lambda x: (x / (1 + x.sum(1, keepdims=True))).var(0),
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "uint16"])
@pytest.mark.parametrize("name", KEPT_IN_MATSLICE)
def test_work_that_stays_in_matslice(name, dtype, matrix):
    work = KEPT_IN_MATSLICE[name]
    expected = work(da.from_array(CELLS.astype(dtype), (5, 7)))
    lazy = work(from_matrix(matrix.astype(dtype), 5))
    matrix.context.reset_stats()
    result = lazy.compute()
    assert matrix.context.stats().counters["to_dense"].count == 0
    if matrix.layout == "csr" and expected.size == CELLS.size:
        assert result.matrix.layout == "csr"
    assert lazy.dtype == expected.dtype
    np.testing.assert_allclose(np.asarray(result), expected.compute(), 2e-5, 1e-6, strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("rows_per_chunk", [5, 23])
@pytest.mark.parametrize(
    "work",
    [
        lambda x: x / np.arange(7, dtype=np.float32),
        lambda x: x * np.nan,
        lambda x: x @ np.full((7, 1), np.inf, np.float32),
        lambda x: x * CELLS,
        lambda x: (x.astype(np.int64) * (2**55 + 1)).sum(0),
        lambda x: x.astype(bool)[::2],
        lambda x: x.astype(bool).astype(np.float32) + 1,
        lambda x: (x - x.sum(1, keepdims=True)) ** 2,
        lambda x: x - x.sum(1, keepdims=True),
    ],
)
def test_what_a_slice_would_get_wrong_is_still_right(work, rows_per_chunk, matrix):
    result = work(from_matrix(matrix, rows_per_chunk)).compute()
    assert type(result) is np.ndarray
    assert_same(result, work(CELLS))


def test_a_variance_takes_one_pass_over_each_chunk(matrix):
    x = from_matrix(matrix, 5).persist()
    matrix.context.reset_stats()
    x.var(0).compute()
    assert matrix.context.stats().operations["reduce"].count == x.npartitions


def test_a_wide_matrix_is_reduced_in_megabytes(device):
    cells = scipy.sparse.eye(2000, 1_000_000, format="csr")
    x = from_matrix(matslice.Matrix(cells, device), 1000)
    tracemalloc.start()
    figures = dask.compute(x.sum(), da.count_nonzero(x), x.var(), scheduler="sync")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(figures, [2000, 2000, 1e-6 - 1e-12])
    assert peak_bytes < 40 << 20


def test_the_statistics_point_to_what_was_made_dense(device):
    matrix = matslice.Matrix(scipy.sparse.csr_matrix(CELLS), matslice.Context(device))
    from_matrix(matrix, 5).max(0).compute()
    stats = matrix.context.stats()
    assert (stats.counters["to_dense"].count, stats.counters["to_dense"].bytes) == (5, CELLS.nbytes)
    assert "Downloads made 644 B of dense cells" in stats.render("report")


def test_all_else_is_left_to_numpy(matrix):
    x = from_matrix(matrix, 5)
    assert_same(x.sum(axis=0).compute(), CELLS.sum(axis=0))
    assert_same((2 * x.astype(int) + x).max(1).compute(), 3.0 * CELLS.astype(int).max(1))
    assert_same((x.T @ x).compute(), CELLS.T @ CELLS)
    assert_same(x.dot(np.ones(7, np.float32)).compute(), CELLS.sum(axis=1))
    assert_same(x[x[:, 0] > 0].compute(), CELLS[CELLS[:, 0] > 0])
    assert_same(da.concatenate([x, da.from_array(CELLS)]).compute(), np.vstack([CELLS, CELLS]))
    changed = x.copy()
    changed[4:6, 1] = 9
    assert_same(changed[:, 1].compute()[3:7], np.float32([CELLS[3, 1], 9, 9, CELLS[6, 1]]))
    matrix[0, :] = 8
    assert_same(x, CELLS)


def test_functions_of_matrices_can_be_mapped(matrix):
    x = from_matrix(matrix, 5).map_blocks(lambda c: Chunk(c.matrix.slice(sparse=True, dtype="u8")))
    assert x.dtype == np.uint8
    assert_same(x.compute().matrix, CELLS.astype(np.uint8))


def test_numpy_cannot_write_to_a_download_unnoticed(matrix):
    with pytest.raises(ValueError, match="read-only"):
        np.add(CELLS, 1, out=Chunk(matrix))


def test_a_pickled_chunk_keeps_its_layout_and_joins_others(matrix):
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(Chunk(matrix)))))
    assert (copy.matrix.layout, copy.matrix.context) == (matrix.layout, matslice.dask.context())
    assert_same(np.concatenate([copy, Chunk(matrix)]), np.vstack([CELLS, CELLS]))


def test_odd_input(tmp_path):
    assert from_matrix(matslice.Matrix(CELLS[:0])).compute().shape == (0, 7)
    with dask.config.set({"array.chunk-size": "280B"}):
        assert from_matrix(matslice.Matrix(CELLS)).chunks[0] == (10, 10, 3)
    with pytest.raises(ValueError, match="at least one row"):
        from_matrix(matslice.Matrix(CELLS), 0)
    with pytest.raises(TypeError, match="bfloat16"):
        from_matrix(matslice.Matrix(CELLS, dtype="bfloat16"))
    np.save(tmp_path / "cells.npy", CELLS)
    x = matslice.dask.open(tmp_path / "cells.npy")
    np.save(tmp_path / "cells.npy", CELLS[:3])
    with pytest.raises(matslice.FormatError, match="has changed"):
        x.compute()


@pytest.fixture
def client(device):
    with (
        dask.config.set({"matslice.device": device, "matslice.budget_bytes": 1 << 28}),
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    """A matrix of several of the reader's blocks, and its file."""
    data = scipy.sparse.random(4000, 1000, 0.5, "csr", np.float32, np.random.default_rng(0))
    path = tmp_path_factory.mktemp("dask") / "counts.h5ad"
    matslice.Matrix(data, "cpu").write(path)
    return data, path


def test_a_cluster_slices_what_it_is_sent(client, tmp_path):
    matrix = matslice.Matrix(scipy.sparse.csr_matrix(CELLS))
    matrix.write(tmp_path / "cells.mtx")
    rows = np.random.default_rng(0).integers(23, size=40)
    for x in (from_matrix(matrix, 4), matslice.dask.open(tmp_path / "cells.mtx", 4, dtype="f32")):
        result = da.concatenate([x[rows, 2:], x[5:, :5]]).compute()
        assert result.matrix.layout == "csr"
        assert_same(result, np.concatenate([CELLS[rows, 2:], CELLS[5:, :5]]))


def test_a_cluster_keeps_its_work_in_matslice(client):
    x = from_matrix(matslice.Matrix(scipy.sparse.csr_matrix(CELLS)), 5)
    results = dask.compute({name: work(x) for name, work in KEPT_IN_MATSLICE.items()})[0]
    for name, work in KEPT_IN_MATSLICE.items():
        expected = work(da.from_array(CELLS, (5, 7))).compute(scheduler="sync")
        np.testing.assert_allclose(np.asarray(results[name]), expected, 2e-5, 1e-6, err_msg=name)
    before = matslice.dask.stats(client).counters["to_dense"].count
    dask.compute(x.sum(0), x.var(0), x.mean(1), da.count_nonzero(x), x @ WEIGHTS)
    assert matslice.dask.stats(client).counters["to_dense"].count == before


def test_each_worker_reads_its_own_rows_into_its_one_context(client, counts):
    data, path = counts
    x = matslice.dask.open(path, rows_per_chunk=450)
    with dask.config.set({"optimization.fuse.active": False}):
        shares = dict(zip(client.nthreads(), (slice(1800), slice(1800, None)), strict=True))
        held = {}
        for address, rows in shares.items():
            held[address] = client.persist(x[rows], workers=[address])
            distributed.wait(held[address])
    read = client.run(lambda: matslice.dask.context().stats().counters["source_reads"].bytes)
    assert read == {address: 6 * data[rows].nnz for address, rows in shares.items()}

    def homes(dask_worker):
        chunks = [chunk for chunk in dask_worker.data.values() if isinstance(chunk, Chunk)]
        return {chunk.matrix.context is matslice.dask.context() for chunk in chunks}

    assert list(client.run(homes).values()) == [{True}, {True}]
    merged = matslice.dask.stats(client)
    assert (merged.info.contexts, merged.info.budget_bytes) == (2, 1 << 29)
    assert merged.info.backend == dask.config.get("matslice.device")
    assert merged.counters["source_reads"].bytes == 6 * data.nnz
    assert_same(da.concatenate(list(held.values())).compute(), data.toarray())


def test_a_job_survives_a_killed_worker(client, counts, tmp_path):
    data, path = counts

    def die_once(chunk, block_id=None):
        if block_id == (5, 0) and not (tmp_path / "died").exists():
            (tmp_path / "died").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    x = matslice.dask.open(path, rows_per_chunk=250).persist()
    distributed.wait(x)
    assert all(client.has_what().values())
    rows = np.random.default_rng(0).permutation(4000)[:500]
    result = x.map_blocks(die_once, meta=x._meta)[rows, 100:200].compute()
    assert_same(result, data[rows, 100:200].toarray())
    assert int((tmp_path / "died").read_text()) not in client.run(os.getpid).values()
    assert_same(x[::7].compute(), data[::7].toarray())


@pytest.mark.parametrize("sparse", [False, True])
def test_a_cluster_rechunks_many_chunks_into_columns(client, sparse):
    cells = np.random.default_rng(0).poisson(0.02, (700, 30)).astype(np.float32)
    x = from_matrix(matslice.Matrix(cells).slice(sparse=sparse), 10)
    for method in (None, "p2p"):
        assert np.array_equal(x.rechunk((-1, 10), method=method).compute(), cells)


def test_a_file_that_changes_under_an_array_is_an_error(tmp_path):
    np.save(tmp_path / "a.npy", CELLS)
    x = matslice.dask.open(tmp_path / "a.npy", 5)
    np.save(tmp_path / "a.npy", CELLS + 1)
    with pytest.raises(matslice.FormatError, match="has changed"):
        x.compute(scheduler="threads")


def test_workers_open_a_list_of_files_themselves(client, tmp_path):
    paths = [tmp_path / "a.h5ad", tmp_path / "b.csv"]
    for path, names in zip(paths, ("abcdefg", "gfedcbx"), strict=True):
        matslice.Matrix(scipy.sparse.csr_matrix(CELLS), column_names=list(names)).write(path)
    x = matslice.dask.open(iter(paths), 10, columns=iter("ga"), dtype="f32")
    assert_same(x.compute(), np.vstack([CELLS[:, [6, 0]], CELLS[:, [0, 0]] * np.float32([1, 0])]))
    x = matslice.dask.open(paths, 10, join="inner")
    matslice.Matrix(CELLS, column_names=list("gfedcba")).write(tmp_path / "c.csv")
    os.replace(tmp_path / "c.csv", paths[1])
    with pytest.raises(matslice.FormatError, match="has changed"):
        x.compute()
