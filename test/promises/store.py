"""Writes what users store, into stored-VERSION. Run it once for each release, on that release.

test_stored.py opens the folders of all releases, so this file may gain cases but must keep those
that it has.
"""

import json
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np

CELLS = np.array([[1, 0, 2], [0, 0, 0], [4, 5, 0], [0, 7, 8]])
ROWS, COLUMNS = ["r0", "r1", "ré", "r3"], ["a", "b", "c"]
TABLE = {"type": ["B", "T", None, "T"], "age": [31, None, 58, 4], "kept": [True, False] * 2}
DTYPES = ["float64", "float32", "float16", "bfloat16", "int64", "int32", "uint16", "uint8"]

# The keywords of each loader. Those that begin with "file" read a lazy matrix of several runs.
LOADERS = {
    "plain": {},
    "shuffled": {"shuffle": True, "seed": 7},
    "some rows": {"shuffle": True, "seed": 2**63 + 1, "rows": list(range(999, 100, -7))},
    "ranks": {"shuffle": True, "rank": 1, "world_size": 3, "drop_last": True},
    "file": {"shuffle": True, "seed": 3},
    "file in windows": {"shuffle": True, "seed": 3, "window_rows": 300},
    "weighted": {"seed": 5, "weights": np.arange(1000.0) % 7},
    "file balanced": {"seed": 5, "balance": np.arange(1000) // 900, "window_rows": 300},
}


def file_cells(layout):
    """Those of the files in matslice-VERSION. The packed rows have each coding of values."""
    k = np.arange(600)
    wide = np.array(
        [k % 7 // 3 * (k % 11 - 2), 0 * k, k % 5 / 4, (k % 9 == 0) * k / 8 + 0.5 * (k == 0)]
    )
    return (wide if layout == "packed" else CELLS).astype("f4")


def loader(matslice, name, folder):
    path = Path(folder) / "rows.npy"
    if not path.exists():
        np.lib.format.open_memmap(path, "w+", np.uint8, (1000, 20_000))
    lazy = name.startswith("file")
    matrix = matslice.open(path, "cpu") if lazy else matslice.Matrix(np.zeros((1000, 1)), "cpu")
    return matrix.batches(32, columns=[0], **LOADERS[name])


def objects(matslice, folder):
    from matslice.dask import Chunk

    named = matslice.Matrix(CELLS, "cpu", row_names=ROWS, column_names=COLUMNS)
    for dtype in DTYPES:
        yield f"dense {dtype}", named.slice(dtype=dtype)
        yield f"csr {dtype}", named.slice(dtype=dtype, sparse=True)
    unnamed = matslice.Matrix(CELLS, "cpu")
    yield "unnamed", unnamed
    yield "mixed", matslice.stack([named[:2, :], named.slice(slice(2, 4), sparse=True)])
    yield "batch", next(iter(named.batches(4)))
    yield "names", named.row_names
    yield "dense chunk", Chunk(unnamed)
    yield "csr chunk", Chunk(unnamed.slice(sparse=True))
    path = Path(folder) / "ranked.libsvm"
    path.write_text("+1 qid:3 1:1 3:2\n-1 qid:3\n2,5 qid:4 1:4 2:5\n0 qid:4 2:7 3:8\n")
    yield "labelled", matslice.open(path, "cpu")
    annotated = named.copy()
    annotated.row_table = TABLE
    yield "annotated", annotated
    yield "table", annotated.row_table
    yield "packed", matslice.Matrix(file_cells("packed"), "cpu").slice(sparse=True).pack()


def states(matslice, folder):
    """For each loader a state from within its second epoch, and the rows that came after it."""
    for name in LOADERS:
        batches = loader(matslice, name, folder)
        batches.set_epoch(1)
        rest = iter(batches)
        for _ in range(3):
            next(rest)
        state = batches.state_dict()
        yield name, {"state": state, "rows": [batch.rows[:4].tolist() for batch in rest]}


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "build/python"))
    import matslice

    release = Path(__file__).with_name("stored-" + matslice.__version__.rpartition(".")[0])
    release.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for protocol in (2, 5):
            stored = pickle.dumps(dict(objects(matslice, scratch)), protocol)
            (release / f"protocol-{protocol}.pickle").write_bytes(stored)
        matslice.default_context("cpu").stats().write(release / "dump.json")
        (release / "loaders.json").write_text(json.dumps(dict(states(matslice, scratch))) + "\n")
