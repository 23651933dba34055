"""m[key] against NumPy and SciPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import matslice

DTYPES = ["float64", "float32", "float16", "int64", "int32", "uint16", "uint8"]


@pytest.fixture
def small_blocks(device):
    return matslice.Context(device, block_bytes=128)


@st.composite
def arrays(draw):
    shape = draw(st.tuples(st.integers(0, 12), st.integers(0, 9)))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    values = random.integers(1, 200, shape) * (random.random(shape) < 0.6)
    return values.astype(draw(st.sampled_from(DTYPES)))


def numbers(length):
    return st.integers(-length, length - 1) if length else st.nothing()


def lists(length, size=None):
    items = st.lists(numbers(length), min_size=size or 0, max_size=7 if size is None else size)
    kinds = st.sampled_from([list, np.int8, np.int32, np.int64])
    return st.builds(lambda values, kind: kind(values), items if length else st.just([]), kinds)


def slices():
    bound = st.none() | st.integers(-15, 15) | st.sampled_from([-(2**70), 2**63, -(2**63)])
    step = st.none() | st.integers(-4, 4).filter(bool) | st.sampled_from([2**70, -(2**70)])
    return st.builds(slice, bound, bound, step)


def masks(length):
    items = st.lists(st.booleans(), min_size=length, max_size=length)
    return items.map(lambda values: np.array(values, bool))


def indices(length):
    return slices() | numbers(length) | lists(length) | masks(length)


def positions(index, length):
    return np.atleast_1d(np.arange(length)[index])


@st.composite
def keys(draw, shape):
    """A key, and the key that makes NumPy select the same cells in two dimensions."""
    height, width = shape
    kind = draw(st.sampled_from(["cross", "rows", "ix", "points", "grid", "mask"]))
    if kind in ("points", "grid") and height and width:
        down, across = draw(st.integers(1, 3)) if kind == "grid" else 1, draw(st.integers(0, 5))
        rows, cols = (draw(lists(length, down * across)) for length in shape)
        flat = [np.reshape(np.array(index, int), (down, across)) for index in (rows, cols)]
        return tuple(flat) if kind == "grid" else (rows, cols), tuple(flat)
    if kind == "mask":
        mask = draw(masks(height * width)).reshape(shape)
        key = draw(st.sampled_from([mask, (mask, ...), (..., mask)]))
        return key, tuple(index[None] for index in mask.nonzero())
    rows, cols = draw(indices(height)), slice(None) if kind == "rows" else draw(indices(width))
    crossed = np.ix_(positions(rows, height), positions(cols, width))
    if kind == "rows":
        return draw(st.sampled_from([rows, (rows,), (rows, ...)])), crossed
    paired = not isinstance(rows, slice | int) and not isinstance(cols, slice | int)
    return crossed if kind == "ix" or paired else (rows, cols), crossed


def make(array, sparse, context):
    if not sparse:
        return matslice.Matrix(array, context)
    return matslice.Matrix(scipy.sparse.csr_array(array.astype(float)), context, dtype=array.dtype)


@settings(max_examples=600)
@given(data=st.data(), array=arrays(), sparse=st.booleans())
def test_reading_selects_what_numpy_does(small_blocks, data, array, sparse):
    key, numpys = data.draw(keys(array.shape))
    result = make(array, sparse, small_blocks)[key]
    assert result.layout == "dense"
    assert_array_equal(np.asarray(result), array[numpys], strict=True)


@settings(max_examples=600)
@given(data=st.data(), array=arrays(), sparse=st.booleans())
def test_assignment_changes_what_numpy_does(small_blocks, data, array, sparse):
    key, numpys = data.draw(keys(array.shape))
    m = make(array, sparse, small_blocks)
    height, width = array[numpys].shape
    shape = data.draw(st.sampled_from([(), (1, 1), (1, width), (height, 1), (height, width)]))
    value = np.arange(np.prod(shape)).reshape(shape) % 5
    forms = [int, np.asarray] if shape == () else [np.asarray, scipy.sparse.csr_array]
    m[key] = data.draw(st.sampled_from(forms))(value)
    array[numpys] = value
    assert_array_equal(np.asarray(m), array, strict=True)


@settings(max_examples=300)
@given(data=st.data(), array=arrays(), sparse=st.booleans(), into_sparse=st.booleans())
def test_slice_crosses_any_two_indices(small_blocks, data, array, sparse, into_sparse):
    m = make(array, sparse, small_blocks)
    rows, cols = (data.draw(indices(length)) for length in array.shape)
    expected = array[np.ix_(positions(rows, m.shape[0]), positions(cols, m.shape[1]))]
    if data.draw(st.booleans()):
        rows, cols = m.prepare(rows, axis=0), m.prepare(cols)
        assert (len(rows), len(cols)) == expected.shape
    result = m.slice(rows, cols, sparse=into_sparse)
    assert_array_equal(np.asarray(result), expected, strict=True)
    assert_array_equal(result.to_scipy().toarray(), expected)
    assert_array_equal(m.slice(rows, cols, out=np.full_like(expected, 7)), expected)


A = np.arange(20.0).reshape(4, 5)


@pytest.mark.parametrize(
    "key",
    [
        1,
        [2, 0],
        (slice(None), 3),
        ([0, 3], 1),
        (1, [0, 3]),
        ([0, 3], [1, 2]),
        ([0, 3], [1]),
        ([[0], [3]], [1, 2, 4]),
        np.ix_([0, 3], [1, 2, 4]),
        ([[0, 1], [2, 3]], [1, 2]),
        (np.array([True, False, True, False]), [1, 2]),
        (..., 2),
        (range(1, 3), slice(2)),
        (np.int16(1), slice(np.int64(2), None)),
        (np.array([3, 1], np.uint8), slice(None)),
        A > 12,
        scipy.sparse.csr_matrix(A > 12),
    ],
    ids=lambda key: " ".join(repr(key).split())[:50],
)
def test_shapes_are_scipys(context, key):
    expected = scipy.sparse.csr_matrix(A)[key]
    expected = expected.toarray() if scipy.sparse.issparse(expected) else np.asarray(expected)
    assert_array_equal(np.asarray(matslice.Matrix(A, context)[key]), expected, strict=True)


def test_one_cell_is_a_matrix_that_acts_as_a_number(context):
    m = matslice.Matrix(A, context)
    assert m[2, -1].shape == (1, 1)
    assert (m[2, -1].item(), float(m[1, 1]), int(m[0, 3]), bool(m[0, 0])) == (14, 6, 3, False)
    assert m[2, 4] == 14
    assert [row.shape for row in m] == [(1, 5)] * 4
    with pytest.raises(ValueError, match="single value"):
        bool(m)


@pytest.mark.parametrize(
    "key",
    [
        4,
        (0, -6),
        2**80,
        [0, 4],
        [2**80],
        np.array([2**63], np.uint64),
        ([0, 1], [0, 5]),
        ([0, 1], [0, 1, 2]),
        (0, 0, 0),
        (..., ...),
        1.0,
        [0.5],
        "name",
        [True, False],
        A[:2] > 0,
        np.zeros((1, 1, 1), int),
        slice(0.5, 2),
        slice(None, None, 0),
        (slice(None), slice(None, None, 0)),
    ],
    ids=lambda key: " ".join(repr(key).split())[:50],
)
def test_a_bad_key_raises_what_numpy_does_and_changes_nothing(context, key):
    kind = IndexError
    if isinstance(key, slice) or "slice" in repr(key):
        with pytest.raises((TypeError, ValueError)) as numpys:
            A[key]
        kind = numpys.type
    m = matslice.Matrix(A, context)
    with pytest.raises(kind):
        m[key]
    with pytest.raises(kind):
        m[key] = 1
    assert_array_equal(np.asarray(m), A)


def test_assigned_values_are_checked_as_in_numpy(context):
    m = matslice.Matrix(A, context, dtype="uint8")
    with pytest.raises(OverflowError):
        m[0] = 300
    with pytest.raises(ValueError, match="broadcast"):
        m[:2] = np.ones((3, 5))
    with pytest.raises(TypeError, match="complex"):
        m[0] = 1j
    assert_array_equal(np.asarray(m), A)
    m[:, 1] = [9, 8, 7, 6]
    m[1:] = m[:-1]
    assert_array_equal(np.asarray(m[:, 1]), [[9], [9], [8], [7]])


def test_more_points_than_one_patch_holds(context):
    random = np.random.default_rng(0)
    array, values = np.zeros((90, 90), np.int64), random.integers(2**62, size=6000)
    rows, cols = random.integers(-90, 90, (2, 6000))
    m = matslice.Matrix(scipy.sparse.csr_array(array), context)
    m[rows, cols] = array[rows, cols] = values
    assert_array_equal(np.asarray(m), array)
    assert_array_equal(m.lookup(rows, cols), array[rows, cols], strict=True)


@pytest.mark.parametrize("sparse", [False, True])
def test_threads_that_assign_different_points_keep_them_all(context, sparse):
    matrix = matslice.Matrix(np.zeros((300, 300), np.float32), context).slice(sparse=sparse)
    shares = np.random.default_rng(0).permutation(300 * 300)[:32_000].reshape(4, -1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda points: matrix.__setitem__(divmod(points, 300), 1), shares))
    assert np.array_equal(np.flatnonzero(matrix), np.sort(shares.ravel()))


def test_an_odd_object_is_refused_without_being_taken_apart(context):
    class Odd:
        def __len__(self):
            return 3000

        def __getitem__(self, key):
            pytest.fail("it was indexed")

    matrix = matslice.Matrix([[1.0]], context)
    for use in (
        lambda: matslice.Matrix(Odd(), context),
        lambda: matslice.Matrix([Odd()], context),
        lambda: matrix[Odd(), :],
        lambda: matrix.__setitem__(0, Odd()),
        lambda: matrix @ Odd(),
    ):
        with pytest.raises(TypeError, match="Odd is not an array"):
            use()
