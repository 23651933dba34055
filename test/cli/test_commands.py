"""The commands, against NumPy."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from terminal import Terminal

SELECTIONS = {
    "1:3, 2:": np.s_[1:3, 2:],
    "-2:, ::-2": np.s_[-2:, ::-2],
    "2, 4::-2": np.s_[2:3, 4::-2],
    "[3,0,-2], 0:5:2": np.s_[[3, 0, 2], 0:5:2],
    "[0,2],[0,4]": np.ix_([0, 2], [0, 4]),
    ",-1": np.s_[:, 4:],
    "-99:99": np.s_[:, :],
}


@pytest.mark.parametrize("source", ["m.mtx", "m.npy"])
@pytest.mark.parametrize("text", SELECTIONS)
def test_slices_as_numpy_does(shell, m, source, text):
    assert_array_equal(shell.rows("slice", source, text), m[SELECTIONS[text]])
    shell("slice", source, text, "--sparse", "-o", "out.npz")
    assert_array_equal(scipy.sparse.load_npz("out.npz").toarray(), m[SELECTIONS[text]])


def test_lists_masks_and_names_come_from_files(shell, m):
    Path("rows.txt").write_bytes(b"\xef\xbb\xbf3\r\n0\r\n\r\n")
    np.save("keep.npy", np.array([1, 0, 0, 1, 1], bool))
    np.save("rows.npy", np.array([3, 0], np.uint8))
    for rows in ("@rows.txt", "@rows.npy"):
        assert_array_equal(
            shell.rows("slice", "m.mtx", f"{rows}, @keep.npy"), m[[3, 0]][:, [0, 3, 4]]
        )
    Path("named.csv").write_text(",a,b c\nx,1,2\ny,3,4\n")
    Path("genes.txt").write_text("b c\n")
    assert shell("slice", "named.csv", "::-1, @genes.txt", "-o", "-") == ',"b c"\ny,4\nx,2\n'


def test_one_based_includes_the_end_and_refuses_the_outside(shell, m):
    assert_array_equal(shell.rows("slice", "m.mtx", "2:3, 5", "--one-based"), m[1:3, 4:])
    shell.fails("slice", "m.mtx", "1:9,:", "--one-based", says=["1:9", "4 x 5"])
    shell.fails("slice", "m.mtx", "3:2,:", "--one-based", says=["3:2", "reversed"])


def test_transforms_come_in_order(shell, m):
    part = m[:, 1:]
    logs = np.log1p(100 * part / np.maximum(part.sum(1, keepdims=True), 1))
    flags = ["--normalize", 100, "--log1p", "--standardize", "--dtype", "f32"]
    shell("slice", "m.mtx", ":,1:", *flags, "-o", "out.npy")
    assert np.load("out.npy").dtype == np.float32
    assert_allclose(np.load("out.npy"), (logs - logs.mean(0)) / logs.std(0), rtol=1e-6)
    assert_array_equal(shell.rows("slice", "m.mtx", "[0,0,0],:", "--standardize"), np.zeros((3, 5)))


@pytest.mark.parametrize("source", ["m.mtx", "m.npy"])
def test_assign(shell, m, source):
    Path("block.csv").write_text("0,9\n8,0\n")
    m[2:, :2] = [[0, 9], [8, 0]]
    shell("assign", source, "2:,:2", "block.csv", "-o", source)
    m[:, 4] = -0.5
    assert_array_equal(shell.rows("assign", source, ":,4", "-0.5"), m)
    shell.fails("assign", source, ":,:", "block.csv", "-o", "out.mtx", says=["4 x 5", "2 x 2"])


def test_fractions_are_not_lost_in_a_file_of_integers(shell):
    Path("whole.csv").write_text("1,2\n")
    assert shell("assign", "whole.csv", "0,0", 0.5, warns="become f64") == "0.5,2\n"
    assert shell("assign", "whole.csv", "0,0", 2**62 + 1) == f"{2**62 + 1},2\n"


@pytest.mark.parametrize("op", ["add", "subtract", "multiply", "divide", "min", "max"])
def test_scatter(shell, m, op):
    updates = np.arange(1.0, 16).reshape(3, 5)
    np.save("updates.npy", updates)
    getattr(np, {"min": "minimum", "max": "maximum"}.get(op, op)).at(m, [2, 0, 2], updates)
    assert_allclose(
        shell.rows("scatter", "m.npy", "[2,0,2]", "updates.npy", "--op", op, "--repeatable"), m
    )
    shell.fails("scatter", "m.npy", "[2,0,4]", "updates.npy", "-o", "out.npy", says=["row 4"])


def test_matmul(shell, m):
    assert_array_equal(shell.rows("matmul", "m.mtx", "m.npy", "--transpose-right"), m @ m.T)
    assert_array_equal(shell.rows("matmul", "m.npy", "m.mtx", "--transpose"), m.T @ m)
    shell.fails("matmul", "m.mtx", "m.npy", says=["4 x 5 by 4 x 5"])


def test_info(shell, m):
    wanted = {"rows": 4, "cols": 5, "nnz": 8, "dtype": "f64", "shortest_row": 0, "longest_row": 3}
    assert shell.info("m.mtx").items() >= (wanted | {"layout": "csr"}).items()
    assert shell.info("m.npy").items() >= (wanted | {"layout": "dense"}).items()
    assert "  | # # |" in [line.replace("█", "#") for line in shell.on_terminal("info", "m.mtx")]


def test_a_terminal_gets_an_abridged_table(shell):
    np.save("big.npy", np.arange(10_000).reshape(100, 100))
    lines = shell.on_terminal("slice", "big.npy", "50:, :")
    assert max(map(len, lines)) <= 80
    assert lines[1].split()[:2] == ["50", "5000"]
    assert lines[-2].split()[-1] == "9999"
    assert "..." in lines
    assert lines[-1] == "50 x 100 i64"


def test_a_slow_read_shows_a_bar_on_a_terminal(program):
    command, awaited = [program, "convert", "-", "-"], b"reading standard input ["
    with Terminal() as terminal:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": terminal.device}
        with subprocess.Popen(command, **pipes) as child:
            assert awaited in terminal.read_until(awaited)
            assert child.communicate(b"7,8\n")[0] == b"7,8\n"


def test_failures_are_one_line_and_leave_the_output_alone(shell, m):
    Path("out.csv").write_text("precious")
    shell.fails("slice", "m.mtx", "4,:", "-o", "out.csv", says=["row 4", "4 x 5"])
    shell.fails("slice", "missing.mtx", ":,:", says=["missing.mtx", "No such file"])
    shell.fails("slice", "m.mtx", ":,:", "--device", "cuda:99", says=["GPU"])
    shell.fails("slice", "m.mtx", "1:x,:", says=["x"], status=2)
    shell.fails("slice", "m.mtx", ":,:", "-o", "out.xls", says=["out.xls"], status=2)
    shell.fails("slice", "m.mtx", ":,:", "--spars", says=["--spars"], status=2)
    Path("huge.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n900000 2000000000 0\n"
    )
    shell.fails("slice", "huge.mtx", ":,:", "-o", "out.csv", says=["too large"])
    assert Path("out.csv").read_text() == "precious"


def test_the_gpu_agrees_with_the_cpu(shell):
    if "cuda:0" not in shell("devices"):
        assert os.environ.get("MATSLICE_REQUIRE_GPU") != "1"
        pytest.skip("there is no GPU")
    matrix = scipy.sparse.random(3000, 500, 0.1, "csr", random_state=1)
    scipy.sparse.save_npz("a.npz", matrix)
    for memory in ("1G", "256K"):
        shell("slice", "a.npz", "::-1, 3:", "--device", "cuda", "--memory", memory, "-o", "out.npy")
        assert_array_equal(np.load("out.npy"), matrix.toarray()[::-1, 3:])


def test_threads_are_a_positive_number(shell, m):
    assert np.array_equal(shell.read("m.mtx", "--threads", 3), m)
    shell.fails("slice", "m.mtx", ":,:", "--threads", 0, says=["--threads", "from 1"], status=2)
