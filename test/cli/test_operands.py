"""Commands widen a type that is too narrow, and match their operands by name."""

from pathlib import Path

import numpy as np
import pytest


def result_of(shell, *command, widens):
    shell(*command, "-o", "out.npy", warns="become" if widens else None)
    result = np.load("out.npy")
    return result.dtype.name, result.ravel().tolist()


@pytest.mark.parametrize(
    ("dtype", "value", "wider"),
    [
        ("uint8", 255, "uint8"),
        ("uint8", 300, "uint16"),
        ("uint8", -1, "int32"),
        ("int32", 2**40, "int64"),
        ("int64", 2**63 - 1, "int64"),
        ("int64", 2**63, "float64"),
        ("uint8", 0.5, "float64"),
        ("float16", 1e6, "float32"),
    ],
)
@pytest.mark.parametrize("from_file", [False, True])
def test_assign_widens(shell, dtype, value, wider, from_file):
    np.save("t.npy", np.array([[1, 2]], dtype))
    Path("v.csv").write_text(f"{value}\n")
    command = ["assign", "t.npy", "0,0", "v.csv" if from_file else value]
    assert result_of(shell, *command, widens=wider != dtype) == (wider, [value, 2])
    if wider != dtype:
        shell.fails(*command, "--dtype", dtype, says=["does not fit"])


def test_large_integers_are_not_rounded_to_take_a_fraction(shell):
    np.save("t.npy", np.array([[1, 2**53 + 1]]))
    shell.fails("assign", "t.npy", "0,0", 0.5, says=[str(2**53 + 1), "--dtype f64"])


def test_every_band_of_a_large_matrix_is_looked_at(shell):
    table = np.ones((3000, 1000), np.int64)
    table[-1, 1:], table[-1, 0] = 0, 2**63 - 1
    np.save("t.npy", table)
    wanted = {"nnz": np.count_nonzero(table), "shortest_row": 1, "longest_row": 1000}
    assert shell.info("t.npy").items() >= wanted.items()
    shell.fails("assign", "t.npy", "0,0", 0.5, says=[str(2**63 - 1)])


@pytest.mark.parametrize(
    ("dtype", "op", "updates", "expected"),
    [
        ("int64", "multiply", [0.5, 1.5, 1], ("float64", [5, 15])),
        ("uint8", "add", [-1, -3, 0], ("uint8", [9, 7])),
        ("uint8", "add", [1, 200, 100], ("uint16", [11, 310])),
        ("uint8", "subtract", [11, 0, 0], ("int32", [-1, 10])),
        ("int32", "multiply", [1, 2**20, 2**20], ("int64", [10, 10 * 2**40])),
        ("uint8", "min", [300, 4, 500], ("uint8", [10, 4])),
        ("uint8", "set", [300, 4, 5], ("uint16", [300, 5])),
    ],
)
def test_scatter_widens(shell, dtype, op, updates, expected):
    np.save("t.npy", np.full((2, 1), 10, dtype))
    np.save("u.npy", np.array(updates)[:, None])
    command = ["scatter", "t.npy", "[0,1,1]", "u.npy", "--op", op]
    assert result_of(shell, *command, widens=expected[0] != dtype) == expected


def test_a_scatter_that_no_type_holds_is_refused(shell):
    np.save("t.npy", np.array([[2**62]]))
    shell.fails("scatter", "t.npy", "[0]", "t.npy", says=["row 0, column 0", "i64"])
    np.save("t.npy", np.array([[200]]))
    shell.fails("scatter", "t.npy", "[0]", "t.npy", "--dtype=u8", says=["400", "u8"])


def test_reading_with_a_type_refuses_but_a_slice_saturates(shell):
    Path("a.csv").write_text("1,NA\n300,-2\n")
    shell.fails("convert", "a.csv", "a.npy", "--dtype=u8", says=["nan in row 0, column 1", "u8"])
    assert shell("slice", "a.csv", ":,:", "--dtype=u8") == "1,0\n255,0\n"
    assert shell("slice", "a.csv", ":,:", "--dtype=i64") == "1,0\n300,-2\n"


@pytest.mark.parametrize(
    ("command", "other", "aligned", "by_position"),
    [
        (["assign", "t.csv", "0,:"], "b,{}\n20,10\n", "10,20\n", "20,10\n"),
        (["scatter", "t.csv", "[0]"], "b,{}\n20,10\n", "11,22\n", "21,12\n"),
        (["matmul", "t.csv"], ",p\nb,20\n{},10\n", "50\n", "40\n"),
    ],
)
def test_operands_are_matched_by_name(shell, command, other, aligned, by_position):
    Path("t.csv").write_text("a,b\n1,2\n")
    Path("o.csv").write_text(other.format("a"))
    assert shell(*command, "o.csv") == aligned
    Path("o.csv").write_text(other.format("c"))
    shell.fails(*command, "o.csv", says=["'a' is missing", "--by-position"])
    assert shell(*command, "o.csv", "--by-position") == by_position
