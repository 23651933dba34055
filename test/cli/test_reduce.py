"""The command reduce and the option --clip, against NumPy."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

OF_COLUMNS = {
    "column-variance": lambda x: x.var(0),
    "column-sum": lambda x: x.sum(0),
    "column-count": lambda x: np.count_nonzero(x, 0),
    "column-mean": lambda x: x.mean(0),
}


def of_rows(x):
    return np.column_stack([np.count_nonzero(x, 1), x.sum(1)])


@pytest.fixture
def named(shell):
    Path("named.csv").write_text(",a,b\nw,1,0\nx,3,4\ny,0,8\nz,5,6\n")


@pytest.mark.parametrize("source", ["m.mtx", "m.npy"])
@pytest.mark.parametrize(
    ("selection", "key"),
    [([], np.s_[:]), (["-3:, ::-2"], np.s_[-3:, ::-2]), (["[3,0,3], 1:"], np.s_[[3, 0, 3], 1:])],
)
def test_figures_come_in_the_order_asked(shell, m, source, selection, key):
    got = shell.rows("reduce", source, *selection, *OF_COLUMNS)
    assert_allclose(got, [figure(m[key]) for figure in OF_COLUMNS.values()], rtol=1e-14)
    got = shell.rows("reduce", source, "row_count, row-sum", "row-sum", *selection)
    assert_array_equal(got, of_rows(m[key]))


def test_transforms_come_first_and_the_cast_last(shell, m):
    part = m[:, 1:]
    logs = np.log1p(100 * part / np.maximum(part.sum(1, keepdims=True), 1)).clip(None, 4)
    flags = ["--normalize", 100, "--log1p", "--clip", ",4", "--ddof", 1, "--dtype", "f32"]
    shell("reduce", "m.mtx", ":,1:", "column-variance", *flags, "-o", "out.npy")
    assert np.load("out.npy").dtype == np.float32
    assert_allclose(np.load("out.npy"), [logs.var(0, ddof=1)], rtol=1e-6)


def test_all_figures_take_one_pass_over_a_file(shell):
    cells = np.random.default_rng(0).poisson(0.3, (4000, 300)).astype(np.float32)
    anndata.AnnData(scipy.sparse.csr_matrix(cells)).write_h5ad("cells.h5ad")
    flags = ["--host-memory", "1M", "--block-size", "64K", "--stats=stats.json"]

    def bytes_read(*arguments):
        shell("reduce", "cells.h5ad", *arguments, *flags)
        return json.loads(Path("stats.json").read_text())["source_reads"]["bytes"]

    outputs = ["-o", "columns.npy", "--row-output", "rows.npy"]
    everything = bytes_read("row-count", "row-sum", *OF_COLUMNS, *outputs)
    assert 2**20 < everything == bytes_read("row-sum")
    assert_array_equal(np.load("rows.npy"), of_rows(cells))
    assert_allclose(np.load("columns.npy"), [f(cells.astype(float)) for f in OF_COLUMNS.values()])


def test_no_rows_have_sums_but_no_means(shell, m):
    got = shell.rows("reduce", "m.mtx", "0:0, :2", "column-sum", "column-mean")
    assert_array_equal(got, [[0, 0], [np.nan, np.nan]])
    assert shell("reduce", "m.mtx", "0:0, :", "row-sum") == ""


def test_results_have_the_names_of_the_matrix_and_the_figures(shell, named):
    assert shell("reduce", "named.csv", "::-2, :", "row-sum", "-o", "-") == ",row-sum\nz,11\nx,7\n"
    got = shell("reduce", "named.csv", ':, "b"', "column-sum", "column-count", "-o", "-")
    assert got == ",b\ncolumn-sum,18\ncolumn-count,3\n"


def test_a_terminal_shows_both_tables_with_the_places_in_the_input(shell, m):
    lines = shell.on_terminal("reduce", "m.mtx", "2:, 3:", "row-sum", "column-sum")
    assert [line.split() for line in lines] == [
        *(["row-sum"], ["2", "6"], ["3", "8"], ["2", "x", "1", "f64"]),
        *(["3", "4"], ["column-sum", "8", "6"], ["1", "x", "2", "f64"]),
    ]


def test_groups_are_sorted_and_follow_the_selection(shell, named):
    Path("types.txt").write_text("10\n2\n\n10\n")
    grouped = ["--groups", "types.txt", "-o", "-"]
    assert shell("reduce", "named.csv", "column-sum", *grouped) == ',a,b\n"2",3,4\n"10",6,6\n'
    assert (
        shell("reduce", "named.csv", "[3,2,3], :", "column-sum", *grouped) == ',a,b\n"10",10,12\n'
    )
    shell("reduce", "named.csv", "column-mean", "column-count", *grouped[:2], "-o", "out.csv")
    got = pd.read_csv("out.csv", index_col=0)
    assert list(got.index) == [f"{k}:column-{f}" for f in ("mean", "count") for k in (2, 10)]
    assert_array_equal(got, [[3, 4], [3, 3], [1, 1], [2, 1]])


def test_labels_are_any_text_as_a_spreadsheet_saves_it(shell, named):
    text = '\ufeff"T, naïve"\r\nB cell \r\nB cell\r\n"T, naïve"\r\n\r\n'
    flags = ["--groups", "-", "-o", "out.h5ad"]
    shell("reduce", "named.csv", "column-sum", *flags, stdin=text.encode())
    got = anndata.read_h5ad("out.h5ad")
    assert (list(got.obs_names), list(got.var_names)) == (["B cell", "T, naïve"], ["a", "b"])
    assert_array_equal(got.X, [[3, 12], [6, 6]])


def test_a_table_in_place_of_labels_gets_a_warning(shell, named):
    Path("types.csv").write_text("w,B\nx,B\ny,T\nz,T\n")
    shell("reduce", "named.csv", "column-sum", "--groups", "types.csv", warns="group of its own")


def test_the_labels_of_libsvm_stay_with_their_rows(shell):
    Path("in.libsvm").write_text("+1 qid:7 1:2 3:4\n-1 qid:8 2:5\n")
    shell("reduce", "in.libsvm", "::-1, :", "row-sum", "-o", "out.libsvm")
    assert Path("out.libsvm").read_text() == "-1 qid:8 1:5\n+1 qid:7 1:6\n"


@pytest.mark.parametrize(
    ("labels", "says"),
    [
        ("a\nb\n", ["types.txt", "2 lines", "4 rows"]),
        ("type\na\nb\na\nb\n", ["5 lines", "heading"]),
        ("a\nb\n \na\nb\n", ["5 lines", "line 3 is blank"]),
        ("\n\n\n\n", ["no label"]),
        (None, ["types.txt", "No such file"]),
    ],
)
def test_a_file_of_groups_that_does_not_fit_is_refused(shell, m, labels, says):
    if labels:
        Path("types.txt").write_text(labels)
    shell.fails("reduce", "m.mtx", "column-sum", "--groups", "types.txt", "-o", "x.npy", says=says)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("sum", ["'sum'", "row-sum", "column-count"]),
        (":,:", ["name a figure"]),
        ("1:3, 2: row-sum", ["'2:'", "second selection"]),
        ("row-sum column-sum", ["--row-output"]),
        ("row-sum column-sum -o x.npy --row-output x.npy", ["another file"]),
        ("column-sum --row-output x.npy", ["--row-output", "row-sum"]),
        ("row-sum --row-output x.npy -o y.npy", ["none for -o"]),
        ("row-sum --groups types.txt", ["--groups", "column-sum"]),
        ("column-mean --ddof 1", ["--ddof", "column-variance"]),
        ("column-variance --ddof -1", ["--ddof", "'-1'"]),
        ("row-sum --clip 1,2", ["--clip", "include 0"]),
    ],
)
def test_wrong_calls_say_what_to_change(shell, m, arguments, says):
    shell.fails("reduce", "m.mtx", *arguments.split(), says=says, status=2)


@pytest.mark.parametrize("source", ["m.mtx", "m.npy"])
def test_slices_are_clipped_after_they_are_standardized(shell, m, source):
    assert_array_equal(shell.read(source, "--clip", "2,5.5"), m.clip(2, 5.5))
    assert_array_equal(shell.read(source, "--clip", ",3", "--sparse"), m.clip(None, 3))
    expected = ((m - m.mean(0)) / m.std(0)).clip(-0.7, 1)
    assert_allclose(shell.read(source, "--standardize", "--clip", "-0.7, 1"), expected)


@pytest.mark.parametrize("bounds", ["3", "1,2,3", "a,b", "nan,1", "2,1", "1:2"])
def test_bad_bounds_are_refused(shell, m, bounds):
    shell.fails("slice", "m.mtx", ":,:", "--clip", bounds, says=["--clip", bounds], status=2)


def test_a_sparse_slice_keeps_its_zeros(shell, m):
    shell.fails("slice", "m.mtx", ":,:", "--sparse", "--clip", "1,2", says=["include 0"], status=2)
