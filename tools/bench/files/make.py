"""The matrix C in files, and what an epoch over it should give."""

import argparse
import contextlib
import os
import shutil
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from peers import installed
from versus.cases import ROW_SUM
from versus.device import Device
from versus.subjects import Sizes, Subject

THREADS = len(os.sched_getaffinity(0))
ROWS_PER_TASK = 1024
PACKED_COPIES = 5  # of C, in the .matslice file
CHUNK_ROWS, SHARD_BYTES = 64, 1 << 30  # the defaults of annbatch.write_sharded


def fastest_zarr() -> contextlib.AbstractContextManager[object]:
    """Has zarr use zarrs, as annbatch asks, if that is installed."""
    settings = {"codec_pipeline.path": "zarrs.ZarrsCodecPipeline"} if installed("zarrs") else {}
    manager: contextlib.AbstractContextManager[object] = installed("zarr").config.set(settings)
    return manager


def write_h5ad(counts: Subject, path: Path) -> None:
    installed("anndata").AnnData(counts.matrix).write_h5ad(path)


def write_deflated(group: Any, name: str, array: Any) -> None:
    dataset = group.create_dataset(name, array.shape, array.dtype, maxshape=(None,), compression=4)
    (length,) = dataset.chunks

    def deflate(first: int) -> bytes:
        chunk = array[first : first + length].tobytes()
        return zlib.compress(chunk.ljust(length * array.itemsize, b"\0"), 4)

    starts = range(0, len(array), length)
    with ThreadPoolExecutor(THREADS) as pool:
        for first, chunk in zip(starts, pool.map(deflate, starts), strict=True):
            dataset.id.write_direct_chunk((first,), chunk)


def write_gzip(counts: Subject, path: Path) -> None:
    """The chunks that anndata writes with compression="gzip", but deflated on every core."""
    empty = counts.device.sparse.csr_matrix(counts.matrix.shape)
    installed("anndata").AnnData(empty).write_h5ad(path, compression="gzip")
    with installed("h5py").File(path, "r+") as file:
        for name in ("data", "indices", "indptr"):
            del file["X"][name]
            write_deflated(file["X"], name, getattr(counts.matrix, name))


def write_zarr(counts: Subject, path: Path) -> None:
    """The shards that annbatch.write_sharded writes, without needing annbatch."""
    anndata, zarr, matrix = installed("anndata"), installed("zarr"), counts.matrix
    matrix_bytes = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes
    row_entries, shard_rows = (
        matrix.nnz / counts.height,
        SHARD_BYTES * counts.height // matrix_bytes,
    )
    chunk = min(int(CHUNK_ROWS * row_entries), matrix.nnz)
    shard = min(int(shard_rows * row_entries), matrix.nnz) // chunk * chunk
    blosc = zarr.codecs.BloscCodec(cname="lz4", clevel=3, shuffle="shuffle")
    layout = {"chunks": (chunk,), "shards": (shard,), "compressors": (blosc,)}
    group = zarr.open_group(path, mode="w", zarr_format=3)
    narrow = {"write_csr_csc_indices_with_min_possible_dtype": True}
    anndata.io.write_elem(group, "/", anndata.AnnData(shape=matrix.shape))
    with anndata.settings.override(**narrow), fastest_zarr():
        anndata.io.write_elem(zarr.open_group(path), "X", matrix, dataset_kwargs=layout)
    zarr.consolidate_metadata(path)


def write_packed(counts: Subject, path: Path) -> None:
    matslice = installed("matslice")
    matslice.stack([matslice.Matrix(counts.matrix, "cpu")] * PACKED_COPIES).write(path)


def write_selection(counts: Subject, path: Path) -> None:
    np.savez(path, listed=counts.listed(), entries=counts.matrix.nnz)


def write_expected(counts: Subject, path: Path) -> None:
    """The listed columns, logged."""
    listed = counts.listed()
    cells = np.zeros((counts.height, len(listed)), np.float16)

    def fill(first: int) -> None:
        rows = counts.matrix[first : first + ROWS_PER_TASK]
        sums, kept = rows @ np.ones(counts.width, np.float32), rows[:, listed].tocoo()
        cells[first + kept.row, kept.col] = np.log1p(kept.data * ROW_SUM / sums[kept.row])

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, range(0, counts.height, ROWS_PER_TASK)))
    np.save(path, cells)


WRITERS: dict[str, Callable[[Subject, Path], None]] = {
    "plain.h5ad": write_h5ad,
    "gzip.h5ad": write_gzip,
    "sharded.zarr": write_zarr,
    "packed.matslice": write_packed,
    "selection.npz": write_selection,
    "expected.npy": write_expected,
}


class Files:
    """Each is made on first use, unless an earlier run has left it in the folder."""

    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.sizes, self._arguments = Sizes(False, float(arguments.scale)), arguments
        self._folder = folder / "counts-{}x{}".format(*self.sizes.counts)

    @cached_property
    def _counts(self) -> Subject:
        return Subject("C", Device(gpu=False), self.sizes, self._arguments)

    def path(self, name: str) -> Path:
        path, unfinished = self._folder / name, self._folder / "unfinished"
        if not path.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            WRITERS[name](self._counts, unfinished / name)
            (unfinished / name).rename(path)
        return path
