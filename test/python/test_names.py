"""Whatever combines named matrices aligns them or refuses."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import matslice
from matslice import Matrix


@pytest.fixture
def named(context):
    def make(cells, columns=None, rows=None):
        names = {"column_names": columns and list(columns), "row_names": rows and list(rows)}
        return Matrix(np.array(cells, np.float32), context, **names)

    return make


def test_a_stack_aligns_columns(named):
    parts = [named([[5, 6]]), named([[1, 2]], "ab"), named([[20, 10]], "ba")]
    assert_array_equal(matslice.stack(parts[1:]), [[1, 2], [10, 20]])
    assert_array_equal(matslice.stack(parts), [[5, 6], [1, 2], [10, 20]])
    with pytest.raises(ValueError, match="'b' is missing"):
        matslice.stack([parts[1], named([[20, 10]], "ac")])


def test_a_mere_numbering_goes_by_position_unless_that_is_ambiguous(named):
    parts = [named([[5, 6]], "01"), named([[1, 2]], "ab"), named([[20, 10]], "ba")]
    stacked = matslice.stack(parts)
    assert_array_equal(stacked, [[5, 6], [1, 2], [10, 20]])
    assert stacked.column_names == ["a", "b"]
    with pytest.raises(ValueError, match="numbered in another order"):
        matslice.stack([parts[0], named([[6, 5]], "10")])


def test_many_rounds_of_stacking_and_slicing_make_no_chain(named, tmp_path):
    stacked = named([[0, 0]], "ab", ["r0"])
    for k in range(1, 501):
        stacked = matslice.stack([stacked, named([[k, 0]], "ab", [f"r{k}"])])
    for _ in range(2000):
        stacked = stacked[::-1, :]
    stacked.write(tmp_path / "a.csv")
    again = matslice.open(tmp_path / "a.csv", "cpu")
    assert again.row_names == [f"r{k}" for k in range(501)]
    assert int(again["r377", "a"]) == 377


def test_assignment_aligns_both_axes(named):
    target = named(np.zeros((3, 2)), "ab", "xyz")
    target[1:, :] = named([[4, 3], [2, 1]], "ba", "zy")
    assert_array_equal(target, [[0, 0], [1, 2], [3, 4]])
    target[:, :] = named([[20, 10]], "ba", "q")  # broadcast
    assert_array_equal(target, [[10, 20]] * 3)
    for rows, source in [
        (slice(2), named(np.ones((2, 2)), "ac")),
        (slice(2), named(np.ones((2, 2)), rows="yz")),
        (slice(3), named(np.ones((3, 2)), rows="pqr")),
    ]:
        with pytest.raises(ValueError, match="is missing"):
            target[rows, :] = source
    assert_array_equal(target, [[10, 20]] * 3)


def test_two_subsets_of_one_matrix_are_aligned(named):
    whole = named([[1, 2, 3]], "abc")
    target = whole[:, ["a", "b"]]
    target[:, :] = whole[:, ["b", "a"]]
    assert_array_equal(target, [[1, 2]])


def test_cells_move_within_a_matrix_by_position(named):
    matrix = named([[1, 2, 3]], "abc")
    matrix[:, 1:] = matrix[:, :2]
    matrix[:, [0, 2]] = matrix[:, [2, 0]]
    assert_array_equal(matrix, [[2, 1, 1]])


def test_names_can_be_removed_to_go_by_position(named):
    target, source = named([[0, 0]], "ab"), named([[1, 2]], "xy")
    source.column_names = None
    target[:, :] = source
    assert_array_equal(target, [[1, 2]])
    with pytest.raises(ValueError, match="3 names for an axis of 2"):
        target.column_names = list("abc")


@pytest.mark.parametrize("turn_left", [False, True])
@pytest.mark.parametrize("turn_right", [False, True])
def test_a_product_aligns_its_inner_axis(named, turn_left, turn_right):
    left, right = named([[1, 2, 3]], "abc", "x"), named([[100], [1], [10]], "p", "cab")
    options = {"transpose_left": turn_left, "transpose_right": turn_right}
    left, right = left.T if turn_left else left, right.T if turn_right else right
    product = matslice.matmul(left, right, **options)
    assert (float(product), product.row_names, product.column_names) == (321, ["x"], ["p"])
    setattr(right, "column_names" if turn_right else "row_names", list("cax"))
    with pytest.raises(ValueError, match="'b' is missing"):
        matslice.matmul(left, right, **options)


def test_a_scatter_and_a_comparison_align_too(named):
    table = named([[0, 0]], "ab")
    table.scatter([0], named([[20, 10]], "ba"))
    assert_array_equal(table, [[10, 20]])
    assert (table == named([[20, 10]], "ba")).all()
    with pytest.raises(ValueError, match="is missing"):
        table.scatter([0], named([[20, 10]], "bc"))
    with pytest.raises(ValueError, match="another order"):
        table.plan_scatter([0], named([[20, 10]], "ba"))


def test_a_plain_number_is_no_formula(named, tmp_path):
    names = ["-0.5", "+3", "-1e-3", "-1+1", "-inf", "'-0.5", "=1"]
    named([range(7)], names).write(tmp_path / "a.csv")
    with open(tmp_path / "a.csv") as file:
        assert next(csv.reader(file)) == [*names[:3], *("'" + name for name in names[3:])]
    assert matslice.open(tmp_path / "a.csv", "cpu").column_names == names


@pytest.mark.parametrize("kind", ["dense", "sparse", "view", "backed"])
def test_an_anndata_gives_its_values_and_names(context, kind, tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    cells = sparse.eye(3000, format="csr", dtype=np.float32)
    data = anndata.AnnData(cells.toarray() if kind == "dense" else cells)
    data.var_names = [f"g{k}" for k in range(3000)]
    if kind == "backed":
        data.write_h5ad(tmp_path / "a.h5ad")
        data = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    matrix = Matrix(data[:2999] if kind == "view" else data, context)
    assert matrix.layout == ("dense" if kind == "dense" else "csr")
    assert_array_equal(matrix[["7", "8"], "g7"], [[1], [0]])
