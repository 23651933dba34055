"""The manual's fenced blocks, and small files of the names that its examples use."""

import gzip
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.sparse
from terminal import run_on_terminal

import matslice

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]

# What a new user may follow, each on a machine that has nothing yet: headings, in order.
ROUTES = {
    "readme": ["matslice", "From Python"],
    "program": ["The program"],
    "c": ["The C library", "The C API"],
    "python": ["Python"],
    "wheel": ["The libraries of the formats", "Python", "A wheel for other machines"],
}
ROUTE_PAGES = [ROOT / name for name in ("README.md", "docs/install.md", "docs/c-api.md")]


@dataclass
class Block:
    language: str
    line: int  # of the opening fence, from 1
    code: str
    heading: str  # the last one above it
    shown: str | None = None  # its output: a `text` block with only blank lines before it


def blocks_of(text):
    blocks, end, heading = [], 0, ""
    for found in re.finditer(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", text, re.MULTILINE):
        indent, language, code = found.groups()
        code = re.sub(f"(?m)^{indent}", "", code)
        heading = [heading, *re.findall(r"(?m)^#+ (.*)", text[end : found.start()])][-1]
        if language == "text" and blocks and text[end : found.start()].isspace():
            blocks[-1].shown = code
        else:
            blocks.append(Block(language, text.count("\n", 0, found.start()) + 1, code, heading))
        end = found.end()
    return blocks


def blocks_of_route(name):
    blocks = [block for page in ROUTE_PAGES for block in blocks_of(page.read_text())]
    return [block for heading in ROUTES[name] for block in blocks if block.heading == heading]


def screen_of(command, **options):
    """What the command shows on a terminal, without colours."""
    return re.sub(r"\r|\x1b\[[\d;]*m", "", run_on_terminal(command, **options))


def write_matrices(folder, random):
    def sparse(rows, cols):
        return scipy.sparse.csr_array(random.poisson(0.1, (rows, cols)).astype(float))

    scipy.io.mmwrite(folder / "ratings.mtx", sparse(200, 120))
    scipy.io.mmwrite(folder / "mesh.mtx", sparse(50, 50))
    for name in ("big", "x"):
        scipy.sparse.save_npz(folder / name, sparse(200, 120))
    heights = {"factors": 120, "errors": 200, "weights": 9, "rows": 2, "table": 9, "gradients": 3}
    for name, rows in heights.items():
        np.save(folder / name, random.random((rows, 4)))
    np.save(folder / "ids", [5, 5, 2])
    for name in ("table.csv", "rows.csv"):
        np.savetxt(folder / name, random.random((3, 4)), delimiter=",")
    (folder / "train.libsvm").write_text("1 1:0.5 3:2\n-1 2:1\n")
    (folder / "roadNet-CA.txt.gz").write_bytes(gzip.compress(b"# Nodes: 3 Edges: 2\n0\t1\n1\t2\n"))

    genes, counts = [f"g{k}" for k in range(300)], sparse(5000, 300)
    cells = matslice.Matrix(counts, "cpu", dtype="f32", column_names=genes)
    cells.row_table["cell_type"] = np.resize(["B cell", "T cell", "T cell"], len(cells))
    cells.write(folder / "cells.h5ad")
    matslice.Matrix(counts[:9, :5], "cpu", column_names=genes[:5]).write(folder / "more.zarr")
    (folder / "genes.txt").write_text("g7\ng3\n")
    with h5py.File(folder / "cells.h5ad", "a") as file:
        file.copy("X", "layers/counts")
    with h5py.File(folder / "filtered.h5", "w") as file:
        for name in ("data", "indices", "indptr"):
            file[f"matrix/{name}"] = getattr(counts, name)
        file["matrix/shape"] = counts.shape[::-1]
        file["matrix/barcodes"] = np.arange(5000).astype("S")
        file["matrix/features/name"] = file["matrix/features/id"] = np.array(genes, "S")


def write_words(folder, random):
    words = ["king", "river", "piano", *(f"w{k}" for k in range(47))]
    text = "".join(" ".join(line) + "\n" for line in random.choice(words, (1000, 20)))
    (folder / "corpus.txt").write_text(text)
    (folder / "news.txt.gz").write_bytes(gzip.compress(text.encode()))
    vectors = matslice.Matrix(random.random((50, 8), np.float32), "cpu", row_names=words)
    for name in ("vectors.txt", "vectors.bin"):
        matslice.write_vectors(vectors, folder / name)


def write_statistics(folder):
    context = matslice.Context("cpu")
    matslice.Matrix(np.eye(3), context)[1:, :]
    for name in ("run", "before", "after", *(f"rank-{k}" for k in range(8))):
        context.stats().write(folder / f"{name}.json")
    (folder / "systemds.log").write_text("SystemDS Statistics:\nTotal elapsed time:\t1.5 sec.\n")


def write_samples(folder):
    random = np.random.default_rng(0)
    shutil.copytree(ROOT / "docs/examples", folder / "docs/examples")
    write_matrices(folder, random)
    write_words(folder, random)
    write_statistics(folder)
