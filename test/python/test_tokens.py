"""top_k, against NumPy."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matslice


def ranked(cells, k):
    columns, values = np.full((len(cells), k), -1), np.zeros((len(cells), k), cells.dtype)
    for i, row in enumerate(cells):
        stored = np.flatnonzero(row)
        falling = -row[stored] if row.dtype.kind == "f" else ~row[stored]
        best = stored[np.argsort(falling, kind="stable")][:k]
        columns[i, : len(best)], values[i, : len(best)] = best, row[best]
    return columns, values, (columns >= 0).sum(1)


def assert_tokens(tokens, expected):
    for ours, theirs in zip(tokens, expected, strict=True):
        assert_array_equal(np.asarray(ours), theirs)


def counts(lengths, cols, seed=0):
    rng = np.random.default_rng(seed)
    cells = np.zeros((len(lengths), cols), "f4")
    for row, length in zip(cells, lengths, strict=True):
        row[rng.choice(cols, length, replace=False)] = rng.geometric(0.4, length)
    return cells


def test_the_tokens_are_those_of_geneformers_rule(context):
    cells = counts([0, 1, 700, 2047, 2048, 2049, 4700, 12000], 25000).astype("f8")
    medians = np.random.default_rng(1).lognormal(size=25000)
    m = matslice.Matrix(scipy.sparse.csr_matrix(cells), context)
    columns, values, lengths = m.top_k(2048, normalize=1e4, column_scale=1 / medians)
    expected = ranked(cells / np.maximum(cells.sum(1, keepdims=True), 1) * 1e4 / medians, 2048)
    assert_array_equal(columns, expected[0])
    assert_allclose(values, expected[1], rtol=1e-14)
    assert_array_equal(lengths, expected[2])


COLS = 7000
COLUMNS = [
    None,
    slice(100, 6000, 3),
    slice(None, None, -1),
    np.arange(0, COLS, 5),
    np.random.default_rng(0).integers(COLS, size=9000),
    [5, 5, 5, 6999],
]
TRANSFORMS = [
    {},
    {"normalize": 64.0},
    {"normalize": 8.0, "normalize_all_columns": True},
    {"dtype": "float16", "log1p": True},
    {"dtype": "uint8"},
    {"clip": (-1, 2)},
]


@settings(max_examples=160)
@given(
    k=st.sampled_from([1, 7, 288, 289, 2500, 6000]),
    dtype=st.sampled_from(["f8", "f4", "f2", "i8", "i4", "u2", "u1"]),
    layout=st.sampled_from(["csr", "dense", "mixed", "packed", "packed and dense"]),
    cols=st.sampled_from(COLUMNS),
    transform=st.sampled_from(TRANSFORMS),
    short=st.booleans(),
)
def test_the_tokens_are_the_largest_cells_of_the_slice(
    context, k, dtype, layout, cols, transform, short
):
    cells = counts([0, 3, 40, 600, 7000 - 6400 * short, 5000 - 4990 * short], COLS)
    cells[:, ::7] *= 1 if dtype[0] == "u" else -1
    cells = cells.astype("f4" if dtype == "f2" else dtype)
    sparse, dense = (
        matslice.Matrix(x, context, dtype=np.dtype(dtype))
        for x in (scipy.sparse.csr_matrix(cells), cells)
    )
    sparse = sparse.pack() if "packed" in layout else sparse
    alone = {"csr": sparse, "packed": sparse, "dense": dense}
    m = alone[layout] if layout in alone else matslice.stack([sparse, dense])
    rows = [4, 0, -1, 3, 4, 2, 1]
    expected = ranked(np.asarray(m.slice(rows, cols, **transform)), k)
    assert_tokens(m.top_k(k, rows, cols, **transform), expected)


def test_nan_comes_last_and_stored_zeros_are_no_tokens(context):
    values = np.array([np.nan, 0, -np.inf, -0.0, np.inf, -1], "f4")
    m = matslice.Matrix.from_csr(values, np.arange(6), [0, 6], (1, 6), context)
    assert_tokens(m.top_k(5), ([[4, 5, 2, 0, -1]], [[np.inf, -1, -np.inf, np.nan, 0]], [4]))


@pytest.mark.parametrize("k", [5, 3000])
def test_a_sample_is_seeded_descending_and_the_same_on_every_backend(context, k):
    cells = counts([0, 4, 50, 6000], COLS)
    m, on_cpu = (matslice.Matrix(scipy.sparse.csr_matrix(cells), c) for c in (context, "cpu"))
    tokens = m.top_k(k, sample=True, seed=3)
    assert_tokens(tokens, map(np.asarray, on_cpu.top_k(k, sample=True, seed=3)))
    kept = np.zeros_like(cells)
    for i, columns in enumerate(np.asarray(tokens.columns)):
        kept[i, columns[columns >= 0]] = cells[i, columns[columns >= 0]]
    assert_tokens(tokens, ranked(kept, k))
    assert_array_equal(tokens.lengths, np.minimum([0, 4, 50, 6000], k))
    assert (tokens.columns != m.top_k(k, sample=True, seed=4).columns).any()


def test_a_sample_favours_no_cell(context):
    m = matslice.Matrix(scipy.sparse.csr_matrix(np.arange(11.0)[None]), context)
    columns = np.asarray(m.top_k(3, np.zeros(10000, int), sample=True).columns)
    assert_allclose(np.bincount(columns.ravel()), [0] + [3000] * 10, atol=200)


def test_budgets_and_buffers_do_not_change_the_tokens(device, tmp_path):
    cells = counts([300] * 900, 1000)
    np.save(tmp_path / "a.npy", np.asfortranarray(cells))
    tight = matslice.Context(
        device, budget_bytes=2**20 if device == "cuda" else None, block_bytes=2**16
    )
    expected = [np.asarray(x) for x in matslice.Matrix(cells, "cpu").top_k(200, sample=True)]
    for m in (
        matslice.Matrix(scipy.sparse.csr_matrix(cells), tight),
        matslice.open(tmp_path / "a.npy", tight),
    ):
        assert_tokens(m.top_k(200, sample=True), expected)
        out = np.full((900, 203), 7, "i4")[:, :200], np.empty((900, 200), "f8"), np.empty(900, "i4")
        assert_tokens(m.top_k(200, sample=True, out=out), expected)
        assert (out[0].base[:, 200:] == 7).all()


def test_what_top_k_cannot_do_is_refused():
    m = matslice.Matrix(np.eye(3), "cpu")
    with pytest.raises(ValueError, match="k is 0"):
        m.top_k(0)
    with pytest.raises(ValueError, match="column shift"):
        m.top_k(1, column_shift=np.ones(3))
    with pytest.raises(ValueError, match="3 x 2"):
        m.top_k(2, out=(np.empty((3, 1), int), np.empty((3, 1)), np.empty(3, int)))
    assert m.top_k(2, []).columns.shape == (0, 2)
    assert_tokens(m.top_k(1, [0], []), ([[-1]], [[0]], [0]))


def test_batches_of_tokens_know_their_rows():
    cells = counts([5] * 10, 20)
    for tokens in matslice.Matrix(cells, "cpu").batches(
        4, shuffle=True, top_k=3, targets=np.arange(10)
    ):
        assert_tokens(tokens, ranked(cells[tokens.rows], 3))
        assert_array_equal(tokens.targets, tokens.rows)
