"""Single columns: making them from what other libraries hold, and what they then compare as."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import matslice

pd = pytest.importorskip("pandas")


def test_ordered_columns_compare_with_each_other_by_their_order():
    levels = ["lo", "mid", "hi"]
    a, b = (
        pd.Categorical(values, levels, ordered=True)
        for values in (["lo", "mid", "hi", "hi", None, "lo"], ["hi", "hi", "lo", "mid", "hi", None])
    )
    for other in matslice.Column(b), b, list(matslice.Column(b)):
        assert_array_equal(matslice.Column(a) < other, a < b)
    with pytest.raises(ValueError, match="'top' is none"):
        _ = matslice.Column(a) < ["top"] * 6


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_arrow_columns_come_back_with_their_categories_and_nulls(library):
    module = pytest.importorskip(library)
    m = matslice.Matrix(np.ones((4, 1)), "cpu")
    columns = {
        "plain": pd.Categorical(["b", None, "a", "b"]),
        "large": pd.array([2**53 + 1, None, 3, 4], "Int64"),
        "flag": pd.array([True, None, False, True], "boolean"),
        "text": ["x", None, "y", "z"],
    }
    m.row_table = columns
    before = m.row_table.to_pandas()
    if library == "polars":
        theirs = module.DataFrame(m.row_table)
        ranked = module.Series(["lo", "hi", None], dtype=module.Enum(["lo", "mid", "hi"]))
    else:
        theirs = module.table(m.row_table)
        ranked = module.array(pd.Categorical(["lo", "hi", None], ["lo", "mid", "hi"], ordered=True))
    m.row_table = {title: theirs[title] for title in columns}
    pd.testing.assert_frame_equal(m.row_table.to_pandas(), before)
    assert (matslice.Column(ranked) > "mid").tolist() == [False, True, False]


def test_unusual_columns_of_pyarrow():
    pa = pytest.importorskip("pyarrow")
    assert list(matslice.Column(pa.array(["a", None], pa.string_view()))) == ["a", None]
    encoded = pa.array(["a", None]).dictionary_encode(null_encoding="encode")
    assert list(matslice.Column(encoded)) == ["a", None]
    chunks = [
        pa.DictionaryArray.from_arrays([1], levels, ordered=True)
        for levels in (["lo", "hi"], ["lo", "mid", "hi"])
    ]
    column = matslice.Column(pa.chunked_array(chunks))
    assert (list(column), column.ordered) == (["hi", "mid"], False)


def test_times_keep_their_order_and_their_gaps():
    dates = matslice.Column(np.array(["2020-01-01", "NaT", "2022-01-03"], "M8[D]"))
    assert (dates > "2021").tolist() == [False, False, True]
    spans = np.array([2, "NaT", 10], "m8[D]")
    for values in spans, pd.Series(spans):
        assert_array_equal(matslice.Column(values), [2 * 86400, np.nan, 10 * 86400])
    assert list(matslice.Column(pd.to_timedelta([500], "ns"))) == [5e-7]


def test_columns_take_what_other_libraries_hand_over():
    m = matslice.Matrix([[1], [2]], "cpu")
    m.row_table = pytest.importorskip("polars").DataFrame({"kept": [True, False]})
    m.row_table.update(word=["a", pd.NA], share=np.float32([0.1, 0.2]))
    assert_array_equal(~m.row_table["kept"], [False, True])
    assert_array_equal(m.row_table["word"].missing, [False, True])
    assert_array_equal(m.row_table["share"].isin([0.1]), [True, False])
