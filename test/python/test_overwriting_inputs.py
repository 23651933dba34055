"""What a write over an input keeps or refuses does not depend on what the process did before."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import matslice

pytestmark = pytest.mark.usefixtures("in_a_folder")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "1,2\n3,{}\n", {"skip_rows": 1}),
        ("a.csv", "# in mg\ngene;a;b\nx;1,5;{}\n", {}),
        ("a.svm", "# made by\n+1 qid:3 0:1 1:{}\n", {}),
    ],
)
def test_every_save_keeps_what_the_first_does(name, text, options):
    Path(name).write_text(text.format(4))
    m = matslice.open(name, "cpu", **options)
    for value in (5, 6, 7):
        m[0, 1] = value
        m.write(name)
        assert Path(name).read_text() == text.format(value)
        matslice.File(name, **options)


def test_a_save_does_not_end_the_protection():
    Path("a.svm").write_text(text := "1 qid:3 0:1 1:2\n")
    m = matslice.open("a.svm", "cpu")
    m.write("a.svm")
    plain = matslice.Matrix(np.asarray(m), "cpu")
    with pytest.raises(OSError, match="its labels would be lost"):
        plain.write("a.svm")
    with pytest.raises(OSError, match="its query ids would be lost"):
        plain.write("a.svm", labels=["1"])
    plain.write("a.svm", labels=["1"], query_ids=["3"])
    assert Path("a.svm").read_text() == text


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("g,batch,a\nx,1,2\ny,3,4\n", {"text_columns": ["batch"]}, {}),
        ("1,2\n3,4\n5,6\n", {"skip_rows": 1}, {}),
        ("1,2\n3,4\n5,6\n", {}, {"skip_rows": 1}),
    ],
)
def test_another_reading_does_not_end_the_protection(text, first, second):
    Path("a.csv").write_text(text)
    m = matslice.open("a.csv", "cpu", **first)
    matslice.File("a.csv", **second)
    with pytest.raises(OSError, match="would be lost"):
        m.write("a.csv")
    assert Path("a.csv").read_text() == text


@pytest.mark.parametrize(("stated", "base"), [("zero", 1), ("one", 0), ("zero", None)])
def test_a_comment_that_states_the_base_stays_true(stated, base):
    Path("a.svm").write_text(f"# Column indices are {stated}-based\n#\n1 1:2 2:3\n")
    cells = np.asarray(matslice.open("a.svm", "cpu")) + 1
    matslice.Matrix(cells, "cpu").write("a.svm", labels=["1"], base=base)
    assert Path("a.svm").read_text().startswith(f"# Column indices are {'one' if base else 'zero'}")
    again = matslice.open("a.svm", "cpu")
    assert_array_equal(again, cells)
    again.write("a.svm")


def test_another_reading_does_not_renumber_the_features():
    Path("a.svm").write_text(text := "1 2:2 3:3\n")
    m = matslice.open("a.svm", "cpu")
    matslice.File("a.svm", base=0)
    m.write("a.svm")
    assert Path("a.svm").read_text() == text


@pytest.mark.parametrize("name", ["a.zarr", "a.h5ad", "a.matslice"])
def test_a_new_column_can_be_saved_again_and_again(name):
    matslice.Matrix(np.eye(2), "cpu").write(name)
    m = matslice.open(name, "cpu").copy()
    for value in (1, 2):
        m.row_table["c"] = [value, 0]
        m.write(name)
    assert list(matslice.open(name, "cpu").row_table["c"]) == [2, 0]
