"""LIBSVM's labels, which are also columns of the row table."""

from pathlib import Path

import pytest

import matslice

pytestmark = pytest.mark.usefixtures("in_a_folder")


def test_libsvm_takes_booleans_as_labels():
    m = matslice.Matrix([[2], [3]], "cpu")
    m.row_table["label"] = [True, False]
    m.write("a.svm")
    assert Path("a.svm").read_text() == "1 1:2\n0 1:3\n"


@pytest.mark.parametrize(("title", "systemds"), [("label", False), ("qid", False), ("label", True)])
def test_libsvm_refuses_text(title, systemds):
    m = matslice.Matrix([[2], [3]], "cpu")
    m.row_table[title] = ["1", "cat"]
    with pytest.raises(matslice.FormatError, match=f"a.svm: the {title} of row 1 is 'cat'"):
        m.write("a.svm", systemds=systemds)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("labels", [[1, None, None], ["1", None, None], [True, None, None]])
def test_a_missing_label_is_no_class(labels):
    m = matslice.Matrix([[2], [0], [3]], "cpu")
    m.row_table["label"] = labels
    m.write("a.svm")
    assert Path("a.svm").read_text() == "1 1:2\nnan\nnan 1:3\n"


def test_a_missing_category_and_an_empty_line_are_no_class_either():
    m = matslice.Matrix([[2], [0]], "cpu")
    m.row_table["label"] = pytest.importorskip("pandas").Categorical([1, None])
    m.write("a.svm")
    m.write("b.svm", labels=["1", ""])
    assert Path("a.svm").read_text() == Path("b.svm").read_text() == "1 1:2\nnan\n"


def test_query_ids_are_whole_numbers():
    m = matslice.Matrix([[2], [3]], "cpu")
    m.row_table["qid"] = [1.0, 1e5]
    m.write("a.svm")
    assert Path("a.svm").read_text() == "0 qid:1 1:2\n0 qid:100000 1:3\n"
    for unfit in (1.5, None):
        m.row_table["qid"] = [1, unfit]
        with pytest.raises(matslice.FormatError, match=r"qid of row 1 .* a whole number"):
            m.write("a.svm")


def test_an_edit_is_written_however_small_and_leaves_other_rows_alone():
    Path("a.svm").write_text(f"1,2 qid:{2**53} 1:2\n qid:1 1:3\n")
    m = matslice.open("a.svm", "cpu")
    m.row_table["qid"] = [2**53 + 1, 1]
    m.row_table["label"] = ["1,3", *list(m.row_table["label"])[1:]]
    m.write("b.svm")
    assert Path("b.svm").read_text() == f"1,3 qid:{2**53 + 1} 1:2\n qid:1 1:3\n"


def test_a_decimal_comma_does_not_make_two_labels():
    Path("a.csv").write_text("label;a\n1,5;2,5\n")
    m = matslice.open("a.csv", "cpu", text_columns=["label"])
    with pytest.raises(matslice.FormatError, match="'1,5', which may be one number or several"):
        m.write("a.svm")
    m.write("a.svm", labels=m.row_table["label"])
    assert Path("a.svm").read_text() == "1,5 1:2.5\n"


def test_labels_that_are_given_stand_in_for_text():
    m = matslice.Matrix([[2], [3]], "cpu")
    m.row_table["label"] = ["dog", "cat"]
    m.write("a.svm", labels=["1", "0"])
    m.row_table["label"] = m.row_table["label"].codes
    m.write("b.svm")
    assert Path("a.svm").read_text() == Path("b.svm").read_text() == "1 1:2\n0 1:3\n"


def test_the_labels_of_libsvm_are_a_table():
    Path("a.libsvm").write_text("+1 qid:7 1:2\n-1 qid:8 2:3\n")
    Path("b.libsvm").write_text("1,2 1:2\n3 2:3\n")
    table = matslice.open("a.libsvm", "cpu").row_table
    assert (list(table["label"]), list(table["qid"])) == ([1, -1], [7, 8])
    assert list(matslice.open("b.libsvm", "cpu").row_table["label"]) == ["1,2", "3"]


def test_libsvm_gets_the_labels_of_the_table():
    Path("a.libsvm").write_text(text := "+1 qid:7 0:2\nnan qid:8 1:3\n")
    m = matslice.open("a.libsvm", "cpu")
    m.write("b.libsvm")
    assert Path("b.libsvm").read_text() == text
    m.row_table["label"] = [5, 6]
    m.write("b.libsvm")
    assert Path("b.libsvm").read_text() == "5 qid:7 0:2\n6 qid:8 1:3\n"
    m.write("b.h5ad")
    matslice.open("b.h5ad", "cpu").write("c.libsvm", base=0)
    assert Path("c.libsvm").read_text() == Path("b.libsvm").read_text()
