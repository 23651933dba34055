"""The group `sizes`: the bits that an entry takes in each kind of file, from its usual writer.

Each figure is what the matrix adds to a file of its shape that has no entries, for AnnData, whose
files have names too. For a `.matslice` file it is the whole file.
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asked import is_asked_for
from peers import installed
from versus.device import Device
from versus.subjects import Sizes, Subject


def bytes_in(path: Path) -> int:
    return sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def anndata_bytes(matrix: Any, folder: Path) -> dict[str, int]:
    data = installed("anndata").AnnData(matrix)
    data.write_h5ad(folder / "plain.h5ad")
    data.write_h5ad(folder / "gzip.h5ad", compression="gzip")
    data.write_zarr(folder / "store.zarr")
    files = {"h5ad": "plain.h5ad", "gzip": "gzip.h5ad", "zarr": "store.zarr"}
    return {kind: bytes_in(folder / name) for kind, name in files.items()}


def measure(matrix: Any, folder: Path) -> dict[str, float]:
    matslice, packed = installed("matslice"), folder / "packed.matslice"
    matslice.Matrix(matrix, "cpu").write(packed)
    if (matslice.open(packed, "cpu").to_scipy() != matrix).nnz > 0:
        raise RuntimeError("the packed file has other values")
    empty = anndata_bytes(type(matrix)(matrix.shape, dtype=matrix.dtype), folder)
    sizes = {kind: size - empty[kind] for kind, size in anndata_bytes(matrix, folder).items()}
    sizes["matslice"] = bytes_in(packed)
    return {kind: 8 * size / matrix.nnz for kind, size in sizes.items()}


def measure_sizes(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    names = ["C", *sorted(path.stem for path in arguments.counts.glob("*.npz"))]
    names = [name for name in names if is_asked_for(arguments, "sizes", f"size-{name}")]
    if names and not installed("anndata"):
        print("sizes: it needs anndata", file=sys.stderr)
        return
    for name in names:
        sizes = Sizes(True, float(arguments.scale))
        matrix = Subject(name, Device(gpu=False), sizes, arguments).matrix
        if matrix.nnz == 0:
            continue
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            bits = measure(matrix, Path(folder))
        yield {"case": f"size-{name}", "group": "sizes", "entries": matrix.nnz, "bits": bits}
