"""SystemDS's files in both directions, against the real SystemDS."""

import json
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

RANDOM = np.random.default_rng(0)


def drawn(rows, cols, density):
    return scipy.sparse.random(rows, cols, density, rng=RANDOM).toarray().round(3)


MATRICES = {
    "dense": drawn(1100, 12, 0.9),
    "sparse": np.pad(drawn(1050, 1100, 0.01), (0, 3)),  # it ends in rows and columns of zeros
    "ultra": drawn(2100, 1001, 1e-5),
    "column": drawn(1200, 1, 0.1),
    "empty": np.zeros((3, 4)),
    "odd": np.array([[np.nan, 1e-300, 0], [np.inf, -np.inf, 1e300]]),
    "integers": np.array([[1, 0], [-5, 7]], np.int32),
}
THEIRS = {
    "text": 'format="text"',
    "mm": 'format="mm"',
    "csv": 'format="csv"',
    "blanks": 'format="csv", sparse=TRUE',
    "headed": 'format="csv", sparse=TRUE, header=TRUE, sep=";"',
    "libsvm": 'format="libsvm"',
    "spaced": 'format="libsvm", sep=" ", indSep=":"',
    "binary": 'format="binary"',
    "hdf5": 'format="hdf5", dataset="X"',
}
OURS = ["sysds", "ijv", "mtx", "csv", "tsv", "libsvm"]


@pytest.fixture
def dml(systemds_java, shell):
    def run(lines, settings=""):
        options, classes = systemds_java
        Path("a.dml").write_text("\n".join(lines))
        Path("a.xml").write_text(f"<root>{settings}</root>")
        main = ["org.apache.sysds.api.DMLScript", "-exec", "singlenode", "-config", "a.xml"]
        command = ["java", *options, "-cp", classes, *main, "-f", "a.dml"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert "Exception" not in done.stdout + done.stderr, done.stdout + done.stderr

    return run


def save_for_systemds(name, cells):
    """Without matslice, so that the two directions are tested apart."""
    lines = "\n".join(",".join(map(repr, row)) for row in cells.tolist())
    Path(name).write_text(lines.replace("nan", "NaN").replace("inf", "Infinity"))
    rows, cols = cells.shape
    return f'{name} = read("{name}", format="csv", rows={rows}, cols={cols}, data_type="matrix")'


def cells_of(shell, path):
    shell("convert", path, "cells.npy")
    return np.load("cells.npy")


@pytest.mark.release_build
def test_we_read_what_it_writes(shell, dml):
    # It fails to write an empty matrix as HDF5.
    cases = [(m, f) for m in MATRICES for f in THEIRS if (m, f) != ("empty", "hdf5")]
    script = [save_for_systemds(f"m_{name}", cells) for name, cells in MATRICES.items()]
    script += [f'write(m_{m}, "{m}.{f}", {THEIRS[f]})' for m, f in cases]
    dml([*script, 'write(m_dense, "packed", format="compressed")'])
    for name, ending in cases:
        assert_array_equal(cells_of(shell, f"{name}.{ending}"), MATRICES[name], f"{name}.{ending}")
    assert [shell.info(f"{m}.binary")["layout"] for m in ("dense", "sparse")] == ["dense", "csr"]
    shell.fails("info", "packed", says=["format 'compressed'"])

    codec = "<sysds.io.compression.encoding>deflate</sysds.io.compression.encoding>"
    dml([script[1], 'write(m_sparse, "deflated", format="binary")'], codec)
    assert_array_equal(cells_of(shell, "deflated"), MATRICES["sparse"])


@pytest.mark.release_build
def test_it_reads_what_we_write(shell, dml):
    cases = [f"{name}.{ending}" for name in MATRICES for ending in OURS]
    for name, cells in MATRICES.items():
        np.save(f"{name}.npy", cells)
    for path in cases:
        shell("convert", Path(path).with_suffix(".npy"), path, "--systemds")
    Path("named.txt").write_text(",a,b\nx,1,2\ny,3,4\n")
    shell("convert", "named.txt", "named.csv", "--systemds")
    dml(
        f'm{k} = read("{path}"); m{k} = 2 * m{k}; write(m{k}, "{path}.out", format="csv")'
        for k, path in enumerate([*cases, "named.csv"])
    )
    for path in cases:
        parts = sorted(Path(f"{path}.out").glob("[0-9]*")) or [Path(f"{path}.out")]
        doubled = np.loadtxt("".join(map(Path.read_text, parts)).split(), delimiter=",", ndmin=2)
        assert_array_equal(doubled, 2 * MATRICES[Path(path).stem], path)
        assert_array_equal(cells_of(shell, path), MATRICES[Path(path).stem], path)
    assert_array_equal(np.loadtxt("named.csv.out", delimiter=","), [[2, 4], [6, 8]])


@pytest.mark.release_build
def test_it_gets_the_labels_of_libsvm_as_the_last_column(shell, dml):
    Path("a.svm").write_text("+1 qid:1 1:2 3:5\n0 qid:1 2:3\n-2.5 qid:2\nnan qid:2 3:1\n")
    wanted = [[2, 0, 5, 1], [0, 3, 0, 0], [0, 0, 0, -2.5], [0, 0, 1, np.nan]]
    shell("convert", "a.svm", "b.svm", "--systemds")
    assert_array_equal(cells_of(shell, "b.svm"), wanted)
    assert json.loads(Path("b.svm.mtd").read_text())["nnz"] == np.count_nonzero(wanted)
    dml(['m = read("b.svm"); m = 2 * m; write(m, "doubled", format="csv")'])
    assert_array_equal(cells_of(shell, "doubled") / 2, wanted)


def test_it_takes_one_label_a_row(shell):
    Path("a.svm").write_text("1 1:2\n3,4 2:3\n")
    shell.fails("convert", "a.svm", "b.svm", "--systemds", says=["row 1 is '3,4'", "one number"])


@pytest.mark.parametrize(
    ("name", "text", "lost"),
    [
        ("a.svm", "1 qid:1 1:2\n", "its format"),
        ("a.csv", ",a,b\nx,1,2\n", "its row names"),
        ("a.tsv", "# made by\na\tb\n1\t2\n", "its titles"),
        ("a.csv", "a;b\n1,5;2\n", "decimal commas"),
    ],
)
def test_its_form_replaces_no_input_that_holds_more(shell, name, text, lost):
    Path(name).write_text(text)
    shell.fails("convert", name, name, "--systemds", says=[lost, "would be lost"])
    assert Path(name).read_text() == text


def test_its_form_replaces_an_input_that_holds_no_more(shell):
    Path("a.csv").write_text(text := "a;b\n1.5;2\n")
    shell("convert", "a.csv", "a.csv", "--systemds")
    assert Path("a.csv").read_text() == text
    assert json.loads(Path("a.csv.mtd").read_text())["sep"] == ";"


def sequence_file(blocks, codec=None):
    """Of (row, column, value), with a marker before each."""
    classes = [f"x.Matrix{name}" for name in ("Indexes", "Block")]
    texts = [bytes([len(text)]) + text.encode() for text in [*classes, codec or ""]]
    head = b"SEQ\6" + texts[0] + texts[1] + (b"\1\0" + texts[2] if codec else b"\0\0")
    records = [head + bytes(4) + b"m" * 16]
    for row, col, value in blocks:
        stored = zlib.compress(value) if codec else value
        records += [b"\xff" * 4 + b"m" * 16, struct.pack(">iiqq", 16 + len(stored), 16, row, col)]
        records += [stored]
    return b"".join(records)


def save_blocks(blocks, codec=None, **stated):
    described = {"format": "binary", "rows": 3, "cols": 2, "rows_in_block": 2, "cols_in_block": 2}
    Path("x.mtd").write_text(json.dumps(described | stated))
    Path("x").write_bytes(sequence_file(blocks, codec))


LOWER = (2, 1, struct.pack(">iibdd", 1, 2, 3, 5, 6))


@pytest.mark.parametrize("codec", [None, "y.DeflateCodec"])
def test_blocks_may_be_left_out_and_marked(shell, codec):
    save_blocks([LOWER], codec, nnz=2)
    assert_array_equal(shell.read("x"), [[0, 0], [0, 0], [5, 6]])


@pytest.mark.parametrize(
    ("blocks", "stated", "words"),
    [
        ([LOWER, LOWER], {}, "block (2, 1): it occurs twice"),
        ([LOWER], {"nnz": 3}, "some are missing"),
        ([LOWER], {"rows": 4}, "does not fit the shape"),
        ([LOWER], {"codec": "y.SnappyCodec"}, "SnappyCodec"),
        ([(2, 1, LOWER[2][:-1])], {}, "damaged"),
        ([(2, 1, struct.pack(">iibiiid", 1, 2, 1, 1, 0, 2, 5))], {}, "damaged"),
        ([(2, 1, struct.pack(">iib", 1, 2, 4))], {}, "type 4"),
        ([], {"rows": 10**6, "cols": 10**6, "nnz": 10**12}, "past the limit"),
    ],
)
def test_bad_blocks_are_refused(shell, blocks, stated, words):
    save_blocks(blocks, **stated)
    shell.fails("info", "x", says=[words])


def test_blocks_need_their_mtd_file(shell, m):
    shell("convert", "m.npy", "m.sysds")
    shutil.copy("m.sysds", "alone")
    shell.fails("info", "alone", says=["SystemDS", ".mtd", "missing"])


def test_what_systemds_cannot_hold_is_refused(shell):
    np.save("big.npy", [[2**53 + 1]])
    shell.fails("convert", "big.npy", "big.sysds", says=["would round"])
    shell.fails("convert", "big.npy", "big.npz", "--systemds", says=["does not read npz"], status=2)


def test_a_column_of_blanks_may_be_followed_by_more(shell):
    Path("x.mtd").write_text('{"format": "csv", "rows": 3, "cols": 1}')
    Path("x").write_text("\n5\n\n\n\n")
    assert_array_equal(shell.read("x"), [[0], [5], [0]])
