"""Several files as one input: operands, patterns and lists."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture(autouse=True)
def parts(shell):
    Path("part-2.csv").write_text(",a,b\nx,1,2\n")
    Path("part-10.csv").write_text(",b,a\ny,3,4\n")
    Path("other.csv").write_text(",c,b\nz,5,6\n")


def test_a_pattern_or_a_list_stands_for_a_file(shell):
    Path("files.txt").write_text("part-10.csv\n\npart-2.csv\n")
    assert_array_equal(shell.read("part-*.csv"), [[1, 2], [4, 3]])
    assert_array_equal(shell.read("@files.txt"), [[3, 4], [2, 1]])
    assert_array_equal(shell.read("@-", stdin=b"part-2.csv\npart-2.csv\n"), [[1, 2], [1, 2]])
    assert_array_equal(shell.rows("slice", "part-*.csv", '"y","a"'), [[4]])
    assert_array_equal(shell.rows("reduce", "part-*.csv", "column-sum"), [[5, 5]])
    np.save("ones.npy", np.ones((2, 1), int))
    assert_array_equal(shell.rows("matmul", "part-*.csv", "ones.npy"), [[3], [7]])


def test_a_file_that_exists_is_no_pattern(shell):
    np.savez("part-[2].npz", first=[[7]], **{"se*": [[8]]})
    np.savez("part-2.npz", first=[[9]])
    Path("@list").write_text("5\n")
    assert_array_equal(shell.read("part-[2].npz:se*"), [[8]])
    assert_array_equal(shell.read("part-*.npz:first"), [[9], [7]])
    assert_array_equal(shell.read("@list"), [[5]])


def test_columns_are_joined_or_given(shell):
    Path("genes.txt").write_text("c\nd\na\n")
    assert_array_equal(shell.read("*.csv", "--join", "inner"), [[6], [2], [3]])
    assert_array_equal(shell.read("other.csv", "--columns", "genes.txt"), [[5, 0, 0]])
    shell("convert", "part-*.csv", "other.csv", "all.tsv", "--join", "outer")
    assert Path("all.tsv").read_text() == "\ta\tb\tc\nx\t1\t2\t0\ny\t4\t3\t0\nz\t0\t6\t5\n"


def test_blank_lines_name_no_column_and_no_file(shell):
    Path("genes.txt").write_text("c\n\na\n  \n\n")
    Path("list").write_text("other.csv\n \n\n")
    assert_array_equal(shell.read("@list", "--columns", "genes.txt"), [[5, 0]])
    Path("genes.txt").write_text("\n")
    shell.fails("info", "@list", "--columns", "genes.txt", says=["genes.txt", "no columns"])


def test_info_counts_the_files(shell):
    np.save("more.npy", [[0.5, 0]])
    info = shell.info("part-*.csv", "more.npy")
    assert [info[key] for key in ("files", "format", "rows", "dtype")] == [3, "mixed", 3, "f64"]
    assert "files          2\n" in shell("info", "part-*.csv")


def test_a_forgotten_output_does_not_cost_the_last_input(shell):
    files = ["other.csv", "other.csv", "part-2.csv"]
    shell.fails("convert", *files, says=["part-2.csv exists"], status=2)
    assert_array_equal(shell.read("part-2.csv"), [[1, 2]])


def test_failures_name_what_is_wrong(shell):
    Path("blank.txt").write_text("\n")
    shell.fails("info", "*.csv", says=["part-2.csv: it has a column 'a'", "other.csv", "--join"])
    shell.fails("info", "*.h5ad", says=["*.h5ad: no file"])
    shell.fails("info", "@blank.txt", says=["blank.txt: it lists no files"])
    shell.fails("info", "@gone.txt", says=["gone.txt"])
    shell.fails("info", "*.csv", "--join", "left", says=["inner"], status=2)
