"""For Dask: arrays whose chunks are matslice matrices."""

import operator
import os
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any, Unpack

import dask.array
import numpy as np
from dask.array.chunk_types import register_chunk_type
from dask.array.dispatch import numel_lookup
from dask.utils import parse_bytes

import matslice
from matslice._chunk import Chunk, context, count_cells
from matslice._export import unnamed_copy
from matslice._files import Paths, is_one_path, list_paths

__all__ = ["Chunk", "context", "from_matrix", "open", "stats"]

register_chunk_type(Chunk)
numel_lookup.register(Chunk, count_cells)

# Arithmetic makes a chunk dense, so a sparse row counts as dense, up to this many times its size.
_MOST_GROWTH = 16

# The longest tick of the clock that gives files their times on Linux.
_CLOCK_TICK_SECONDS = 0.01


def _cut(matrix: matslice.Matrix, rows: slice) -> Chunk:
    return Chunk(matrix._derive(unnamed_copy(matrix, matrix.layout != "dense", rows)._handle))


def _array(
    matrix: matslice.Matrix,
    rows_per_chunk: int | None,
    graph: dict[Any, Any],
    task: Callable[[slice], object],
) -> dask.array.Array:
    height, width = matrix.shape
    meta = Chunk(matslice.Matrix(np.empty((0, 0)), "cpu", dtype=matrix.dtype))
    if rows_per_chunk is None:
        size = min(height * width * meta.dtype.itemsize, _MOST_GROWTH * matrix.info.bytes)
        wanted = parse_bytes(dask.config.get("array.chunk-size"))
        rows_per_chunk = max(height * wanted // max(size, 1), 1)
    if operator.index(rows_per_chunk) < 1:
        raise ValueError(f"a chunk needs at least one row, not {rows_per_chunk}")
    heights = [min(rows_per_chunk, height - k) for k in range(0, height, rows_per_chunk)] or [0]
    name = f"matslice-{uuid.uuid4().hex}"
    for k, end in enumerate(accumulate(heights)):
        graph[name, k, 0] = task(slice(end - heights[k], end))
    return dask.array.Array(graph, name, (tuple(heights), (width,)), meta=meta)


def from_matrix(matrix: matslice.Matrix, rows_per_chunk: int | None = None) -> dask.array.Array:
    """A copy of the matrix, in chunks of whole rows. Each goes to the worker that needs it."""
    return _array(matrix, rows_per_chunk, {}, lambda rows: _cut(matrix, rows))


class _File:
    """Travels as paths. A worker opens it once, and closes it when Dask has no more use for it."""

    def __init__(
        self, path: str | list[str], options: matslice.ReadOptions, info: matslice.FileInfo
    ) -> None:
        self._path, self._options, self._info = path, options, info
        self._matrix: matslice.Matrix | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _File, (self._path, self._options, self._info)

    def read(self, rows: slice) -> Chunk:
        with self._lock:
            if self._matrix is None:
                file = matslice.File(self._path, **self._options)
                if file.info.stamp != self._info.stamp:
                    name = self._path if isinstance(self._path, str) else "one of the files"
                    raise matslice.FormatError(f"{name} has changed since it was opened")
                self._matrix = file.load(context())
            chunk = _cut(self._matrix, rows)
            self._matrix.evict()
        return chunk


def open(
    path: Paths, rows_per_chunk: int | None = None, **options: Unpack[matslice.ReadOptions]
) -> dask.array.Array:
    """The matrix in a file or a list of them, of which each worker reads its own rows, from the
    same paths. If a file has changed by then, computing raises.

    A file that cannot be read lazily is parsed here, and its chunks are sent to the workers.
    """
    path = path if is_one_path(path) else list_paths(path)
    if (columns := options.get("columns")) is not None:
        options["columns"] = matslice.Names(columns)
    file = matslice.File(path, **options)
    matrix = file.load("cpu")
    if not file.info.lazy:
        return from_matrix(matrix, rows_per_chunk)
    options.pop("progress", None)
    # Workers know the file by its times, which have to differ for any write from now on.
    time.sleep(_CLOCK_TICK_SECONDS)
    key = f"matslice-file-{uuid.uuid4().hex}"
    paths = [os.path.abspath(each) for each in list_paths(path)]
    graph = {key: (partial(_File, paths[0] if is_one_path(path) else paths, options, file.info),)}
    return _array(matrix, rows_per_chunk, graph, lambda rows: (_File.read, key, rows))


def _snapshot() -> tuple[int, matslice.Stats]:
    return os.getpid(), context().stats()


def stats(client: Any = None) -> matslice.Stats:
    """The merged statistics of a `distributed.Client`'s living workers; or this process's."""
    if client is None:
        return context().stats()
    # Workers that are threads of one process share its context.
    by_process = {
        (address.rpartition(":")[0], pid): snapshot
        for address, (pid, snapshot) in client.run(_snapshot).items()
    }
    return matslice.Stats.merge(by_process.values())
