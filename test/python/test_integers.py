"""A value that does not fit is an error, unless a cast of a result was asked for."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Matrix, RangeError


@pytest.mark.parametrize("key", [(0, 0), (slice(None), 0), ([0, 1], [0, 0])], ids=str)
@pytest.mark.parametrize("value", [300, -1, 0.5, np.nan, 2**70, np.int64(256), [256.0]], ids=repr)
@pytest.mark.parametrize("sparse", [False, True])
def test_assignment_refuses(context, sparse, value, key):
    matrix = Matrix(np.array([[1], [2]], np.uint8), context).slice(sparse=sparse)
    with pytest.raises(RangeError, match="does not fit"):
        matrix[key] = value
    assert_array_equal(matrix, [[1], [2]])
    matrix[key] = 255.0
    assert int(matrix[0, 0]) == 255


@pytest.mark.parametrize(
    ("dtype", "op", "updates"), [("int64", "multiply", [0.5, 1.5]), ("uint8", "add", [-1, -3])]
)
def test_a_scatter_refuses_updates_that_it_would_change(context, dtype, op, updates):
    table = Matrix(np.full((2, 1), 10, dtype), context)
    with pytest.raises(RangeError):
        table.scatter([0, 1], updates, op)
    table.scatter([0, 1], [2.0, 250.0])
    assert_array_equal(table, np.array([[12], [260]]).astype(dtype))  # it wraps, as NumPy does


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("uint8", [200, 100]),
        ("int32", [-(2**31), -1]),
        ("int64", [2**62, 2**62]),
        ("float16", [6e4, 6e4]),
    ],
)
def test_repeats_that_add_up_to_too_much_are_refused(context, dtype, values):
    with pytest.raises(RangeError, match="row 1, column 2"):
        Matrix.from_coo(np.array(values, dtype), [1, 1], [2, 2], (2, 3), context)


def test_repeats_are_rounded_once(context):
    ones, zeros = np.ones(3000, np.float16), np.zeros(3000, int)
    assert float(Matrix.from_coo(ones, zeros, zeros, (1, 1), context)) == 3000
    large = np.array([2**62, 2**62, -(2**62), 1])
    assert int(Matrix.from_coo(large, zeros[:4], zeros[:4], (1, 1), context)) == 2**62 + 1


def test_torchs_repeats_do_not_wrap(context):
    torch = pytest.importorskip("torch")
    values = torch.tensor([200, 100], dtype=torch.uint8)
    with pytest.raises(RangeError):
        Matrix(torch.sparse_coo_tensor([[0, 0], [0, 0]], values, check_invariants=True), context)


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.mtx", "a.npz", "a.h5ad"])
@pytest.mark.parametrize("transpose", [False, True])
def test_reading_with_a_type_names_the_first_cell(context, tmp_path, name, transpose):
    cells = scipy.sparse.csr_array([[1, 0, 0], [0, 0, 0], [0, 300, -2]])
    Matrix(cells, context).write(tmp_path / name)
    place = "row 1, column 2" if transpose else "row 2, column 1"
    with pytest.raises(RangeError, match=f"300 in {place} does not fit u8"):
        np.asarray(matslice.open(tmp_path / name, context, dtype="uint8", transpose=transpose))


def test_a_row_source_does_not_wrap(context):
    matrix = Matrix.from_source(lambda *_: np.array([[2**40]]), (1, 1), "int32", context)
    with pytest.raises(RangeError, match="1099511627776"):
        np.asarray(matrix)


def test_a_slice_still_saturates(context):
    assert_array_equal(Matrix([[300, -2, np.nan]], context).slice(dtype="uint8"), [[255, 0, 0]])
