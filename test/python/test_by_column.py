"""Files that are stored by column, and transposition through a temporary file."""

import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import anndata
import h5py
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import matslice

ROWS, COLS = 600, 900
SPARSE = scipy.sparse.random(ROWS, COLS, 0.4, "csc", np.float32, np.random.default_rng(1))
A = SPARSE.toarray()
SMALL_BUDGET = 512 << 10


def write_10x(path):
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(SPARSE, name)


WRITERS = {
    "a.h5ad": lambda path: anndata.AnnData(SPARSE).write_h5ad(path),
    "a.h5": write_10x,
    "a.npy": lambda path: np.save(path, np.asfortranarray(A)),
}


@pytest.fixture(scope="module", params=WRITERS)
def path(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("by_column") / request.param
    WRITERS[request.param](path)
    return path


@pytest.fixture
def tight(device):
    return matslice.Context(
        device, host_budget_bytes=SMALL_BUDGET, budget_bytes=SMALL_BUDGET, block_bytes=16 << 10
    )


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder of temporary files, in which none may ever be seen."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


def files_open_in(folder):
    links = [f"/proc/self/fd/{name}" for name in os.listdir("/proc/self/fd")]
    return sum(os.readlink(link).startswith(str(folder)) for link in links if os.path.lexists(link))


def bytes_read(context):
    return context.stats().counters["source_reads"].bytes


def test_only_the_selected_columns_are_read(context, path):
    m = matslice.open(path, context)
    assert (m.shape, m.T.shape) == (A.shape, A.T.shape)
    assert m.nnz == (A.size if m.layout == "dense" else SPARSE.nnz)
    assert bytes_read(context) == 0

    assert_array_equal(m[:, 10:14], A[:, 10:14])
    assert_array_equal(m.slice([5, 2], [800, 3]), A[np.ix_([5, 2], [800, 3])])
    assert_allclose(m.reduce("column_sum", cols=[7]), A[:, [7]].sum(0), rtol=1e-5)
    assert_array_equal(m.T[20], A.T[20:21])
    assert m[9, 30] == A[9, 30]
    used = A[:, [10, 11, 12, 13, 800, 3, 7, 20, 30]]
    assert bytes_read(context) == (used.nbytes if m.layout == "dense" else 6 * (used != 0).sum())


def test_a_transform_of_columns_sees_what_it_would_by_row(context, path):
    m, by_row = matslice.open(path, context), matslice.Matrix(A, context)
    scale = np.linspace(1, 2, 3)
    for options in [
        {"column_scale": scale},
        {"row_scale": scale},
        {"normalize": 10, "log1p": True},
    ]:
        got, expected = (x.slice([4, 1, 4], [8, 2, 500], **options) for x in (m, by_row))
        assert_allclose(got, expected, rtol=1e-6)
    whole = {"normalize": 10, "normalize_all_columns": True}
    assert_allclose(m.slice(cols=[8], **whole), by_row.slice(cols=[8], **whole), rtol=1e-5)


def test_names_follow(context, tmp_path):
    data = anndata.AnnData(SPARSE[:3, :4])
    data.obs_names, data.var_names = list("abc"), list("wxyz")
    data.write_h5ad(tmp_path / "a.h5ad")
    m = matslice.open(tmp_path / "a.h5ad", context)
    part = m.slice(["c", "a"], ["y"])
    assert (list(part.row_names), list(part.column_names)) == (["c", "a"], ["y"])
    assert (list(m.T.row_names), list(m.T.column_names)) == (list("wxyz"), list("abc"))


@pytest.mark.parametrize(
    "use",
    [
        lambda m: m[3],
        lambda m: m.reduce("row_sum"),
        lambda m: matslice.stack([m, m])[ROWS + 1],
        lambda m: matslice.matmul(m, np.ones((COLS, 1), np.float32)),
        lambda m: (m.pin(), m.prefetch(), m[3])[-1],
        lambda m: np.from_dlpack(m[:2].astype(np.float64), device="cpu"),
    ],
)
def test_any_use_of_rows_turns_it(context, path, use):
    assert_allclose(use(matslice.open(path, context)), use(matslice.Matrix(A, context)), rtol=1e-5)


def test_threads_may_turn_it_at_once(context, path):
    for _ in range(5):
        m = matslice.open(path, context)
        with ThreadPoolExecutor(4) as pool:
            rows = list(pool.map(m.__getitem__, [[k] for k in range(4)]))
        assert_array_equal(np.vstack(rows), A[:4])
        assert_array_equal(m, A)


def test_it_is_turned_once_within_the_budget(tight, path, scratch):
    m = matslice.open(path, tight)
    assert_array_equal(m[[599, 0, 300]], A[[599, 0, 300]])
    assert files_open_in(scratch) == 1
    assert bytes_read(tight) < 1.5 * m.info.bytes
    assert_allclose(m.reduce("column_sum"), A.sum(0), rtol=1e-5)
    assert m.info.host_bytes <= SMALL_BUDGET
    m.close()
    assert files_open_in(scratch) == 0


@pytest.mark.parametrize("kib", [256, 400, 512, 1000, 2048])
def test_a_host_budget_alone_is_enough_to_turn_and_write_it(path, scratch, tmp_path, kib):
    m = matslice.open(path, matslice.Context("cpu", host_budget_bytes=kib << 10))
    assert_allclose(m.reduce("row_sum"), A.sum(1), rtol=1e-5)
    for name in ("b.matslice", "b.h5ad"):
        m.write(tmp_path / name)
        assert_array_equal(matslice.open(tmp_path / name, "cpu"), A)


def test_an_epoch_has_the_order_of_a_matrix_in_memory(context, tight, path, scratch):
    def epoch(m):
        return np.concatenate([np.asarray(batch) for batch in m.batches(16, shuffle=True, seed=3)])

    expected = epoch(matslice.Matrix(A, context))
    assert_array_equal(epoch(matslice.open(path, context)), expected)
    assert_array_equal(epoch(matslice.open(path, tight)), expected)


def test_a_lazy_matrix_of_rows_is_transposed_beyond_the_budget(tight, path, scratch):
    turned = matslice.open(path, tight, transpose=True).T
    assert files_open_in(scratch) == 1
    for first in range(0, ROWS, 20):
        assert_array_equal(turned[first : first + 20], A[first : first + 20])


def test_repeated_and_unsorted_entries_are_summed(tight, tmp_path, scratch):
    random = np.random.default_rng(2)
    rows, values = random.integers(0, 300, 200_000), random.integers(1, 9, 200_000)
    offsets = np.arange(0, 200_001, 500)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("matrix")
        group.update(data=values, indices=rows, indptr=offsets, shape=[300, 400])
    expected = scipy.sparse.csc_matrix((values, rows, offsets), (300, 400)).toarray()
    m = matslice.open(tmp_path / "a.h5", tight)
    for first in range(0, 300, 20):
        assert_array_equal(m[first : first + 20], expected[first : first + 20])
    assert m.nnz == np.count_nonzero(expected)


def test_no_room_on_the_disk_loses_nothing(tight, path, scratch):
    m = matslice.open(path, tight)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, usual[1]))
    try:
        with pytest.raises(OSError, match=f"temporary file of .* in {scratch}: .*TMPDIR"):
            m[0]
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert files_open_in(scratch) == 0
    assert_array_equal(m[0], A[:1])


def test_ctrl_c_stops_the_turning(tmp_path, scratch):
    shape = (50_000, 20_000)
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, shape, fortran_order=True)
    m = matslice.open(tmp_path / "a.npy", matslice.Context("cpu", host_budget_bytes=16 << 20))

    def press_ctrl_c_once_it_has_begun(*_):
        if files_open_in(scratch):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    usual = signal.signal(signal.SIGALRM, press_ctrl_c_once_it_has_begun)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            m[0]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    assert (m.info.blocks, files_open_in(scratch)) == (0, 0)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_empty_matrices(context, tmp_path, shape):
    anndata.AnnData(scipy.sparse.csc_matrix(shape)).write_h5ad(tmp_path / "a.h5ad")
    m = matslice.open(tmp_path / "a.h5ad", context)
    assert (np.asarray(m.T).shape, np.asarray(m).shape) == (shape[::-1], shape)
