"""LIBSVM's labels, which are also columns of the row table."""

from pathlib import Path

import pytest

import matslice


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
