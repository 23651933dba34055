"""Spreads a matrix file over a Dask cluster, slices it there, and reports what the workers did.

    python cluster.py [cells.h5ad]

Without a file it writes one. Give `Client` a scheduler's address to use other machines.
"""

import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import matslice
import matslice.dask


def simulate(path: Path) -> Path:
    counts = np.random.default_rng(0).poisson(0.1, (20_000, 300))
    matslice.Matrix(counts, "cpu", dtype="float32").slice(sparse=True).write(path)
    return path


def normalise(chunk: matslice.dask.Chunk) -> matslice.dask.Chunk:
    """Runs on a worker, and on its GPU if it has one."""
    return matslice.dask.Chunk(chunk.matrix.slice(sparse=True, normalize=100, dtype="float32"))


def analyse(client: Client, path: Path) -> None:
    cells = matslice.dask.open(path, rows_per_chunk=2500)
    scaled = cells.map_blocks(normalise).persist()
    drawn = np.random.default_rng(0).integers(len(cells), size=500)
    sample = da.concatenate([scaled[:100], scaled[drawn]]).compute()
    print(sample.matrix)
    print(f"a row sums to {np.median(np.sum(sample, axis=1)):.1f}")
    print(matslice.dask.stats(client))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        given = Path(sys.argv[1]) if len(sys.argv) > 1 else simulate(Path(folder, "cells.h5ad"))
        analyse(client, given)
