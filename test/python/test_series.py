"""A pandas Series whose index names the rows is never taken in another order."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import matslice

pd = pytest.importorskip("pandas")

USES = {
    "mask": lambda m, y: m[y == 1, :],
    "targets": lambda m, y: m.batches(4, targets=y),
    "weights": lambda m, y: m.batches(4, weights=y),
    "column": lambda m, y: m.row_table.update(y=y),
    "groups": lambda m, y: m.reduce("column_sum", groups=y),
}


def named(names):
    return matslice.Matrix(np.arange(4.0)[:, None], "cpu", row_names=list(names))


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("names", "index"),
    [
        ("acag", "agac"),
        ("aabb", "bbaa"),
        ("abcd", "bacx"),
        ("abcd", "cdxy"),
        ("abcd", [*"cba", pd.NA]),
        ("aabb", "abab"),
    ],
)
def test_another_order_that_cannot_be_matched_is_refused(use, names, index):
    with pytest.raises(ValueError, match="pass a plain array"):
        USES[use](named(names), pd.Series([0, 1, 2, 3], list(index)))


@pytest.mark.parametrize(
    ("names", "index"), [("acag", "acag"), ("acag", "acxg"), ("acxg", "acag"), ("0123", "1279")]
)
def test_the_same_order_goes_by_position_even_if_names_were_made_unique(names, index):
    m = named(names)
    m.row_table["y"] = pd.Series([0, 1, 2, 3], list(index))
    assert list(m.row_table["y"]) == [0, 1, 2, 3]


@pytest.mark.parametrize("rows", [slice(0, 4), np.ones(4, bool), [3, 0, 1], ["d", "a", "b"]])
def test_groups_are_matched_with_the_selected_rows(rows):
    m = named("abcd")
    groups = pd.Series([0, 0, 1, 1], list("abcd"))[list(m[rows, :].row_names)][::-1]
    assert_array_equal(
        m.reduce("column_sum", rows, groups=groups), [[1], [5 if len(groups) == 4 else 3]]
    )


def test_named_groups_cannot_follow_prepared_rows():
    m = named("abcd")
    rows, groups = m.prepare([0, 1, 2], axis=0), pd.Series([1, 1, 0], list("cba"))
    with pytest.raises(ValueError, match="a code for each selected row"):
        m.reduce("column_sum", rows, groups=groups)
    assert_array_equal(
        m.reduce("column_sum", rows, groups=groups.reset_index(drop=True)), [[2], [1]]
    )
