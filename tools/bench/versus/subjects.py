"""The matrices, and the operands that the cases name. Equal arguments give equal data."""

import argparse
import ctypes
import math
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from peers import draw_matrix, installed

from versus.device import Device
from versus.side import ALL

BATCH_ROWS, LISTED_COLUMNS, GROUP_COUNT, PRODUCT_COLUMNS, REPEATED_ROWS = 4096, 2000, 50, 64, 16
BLOCK_SIDE = 4


@lru_cache(maxsize=2)
def shuffled(length: int) -> NDArray[Any]:
    return np.random.default_rng(1).permutation(length)


def call_counts(program: Path, function: str, *arguments: int | NDArray[Any]) -> None:
    """A function of cases/counts.h."""
    library = ctypes.CDLL(str(program.resolve().with_name("counts.so")))
    library[function](*(ctypes.c_int64(x) if isinstance(x, int) else x.ctypes for x in arguments))


@lru_cache(maxsize=1)
def draw_counts(
    program: Path, height: int, width: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The values, columns and offsets of C."""
    offsets = np.empty(height + 1, np.int32)
    call_counts(program, "counts_draw_offsets", height, width, offsets)
    columns, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1], np.float32)
    call_counts(program, "counts_draw_entries", height, width, offsets, columns, values)
    return values, columns, offsets


class Sizes:
    """Those of the group `versus-cpu` are smaller, and `--scale` shrinks them all."""

    def __init__(self, small: bool, scale: float) -> None:
        self.scale = scale
        self.counts = self.of(10_000 if small else 200_000), self.of(60_000)
        self.hub = self.of(200_000 if small else 2_000_000)
        self.dense = self.of(4096 if small else 16_384)
        self.points = self.of(50_000 if small else 100_000)
        self.most_cells = self.of(self.of(25_000_000 if small else 400_000_000))  # of a result

    def of(self, full: int) -> int:
        return math.ceil(full * self.scale)


class Subject:
    """A matrix of CuPy, SciPy or NumPy: C, H, dense, or the name of a file of real counts."""

    def __init__(
        self, name: str, device: Device, sizes: Sizes, arguments: argparse.Namespace
    ) -> None:
        self.name, self.device, self.sizes, self._arguments = name, device, sizes, arguments
        self.matrix = self._make()
        self.height, self.width = self.matrix.shape

    def _make(self) -> Any:
        gpu, sizes = self.device.gpu, self.sizes
        if self.name == "C":
            return self._draw_counts(*sizes.counts)
        if self.name == "H":
            return draw_matrix(gpu, sizes.hub, sizes.hub, "f32", 16 * sizes.hub, 3)
        if self.name == "dense":
            return self._uniform(sizes.dense, sizes.dense)
        whole = installed("scipy.sparse").load_npz(self._arguments.counts / f"{self.name}.npz")
        part = whole.tocsr()[: sizes.of(whole.shape[0]), : sizes.of(whole.shape[1])]
        part.sum_duplicates()
        return self.device.csr(part.data.astype("float32"), part.indices, part.indptr, part.shape)

    def _draw_counts(self, height: int, width: int) -> Any:
        """A GPU gets a copy of the arrays, so one draw can serve all its groups."""
        draw = draw_counts if self.device.gpu else draw_counts.__wrapped__
        return self.device.csr(*draw(self._arguments.program, height, width), (height, width))

    def _uniform(self, *shape: int) -> Any:
        return self.device.xp.random.default_rng(0).random(shape, dtype=np.float32)

    def _indices(self, indices: Any) -> Any:
        return self.device.xp.asarray(np.asarray(indices, np.int32))

    def _drawn(self, length: int, count: int, seed: int) -> Any:
        return self._indices(np.random.default_rng(seed).integers(length, size=count))

    def _share(self, wanted: int, length: int, across: int) -> int:
        """How much to take of an axis: at most half, and so little that a dense result fits."""
        return max(min(self.sizes.of(wanted), length // 2, self.sizes.most_cells // across), 1)

    @property
    def _batch_height(self) -> int:
        return self._share(BATCH_ROWS, self.height, self.width)

    @property
    def _listed_width(self) -> int:
        return self._share(LISTED_COLUMNS, self.width, self.height)

    @cached_property
    def _picked_columns(self) -> NDArray[Any]:
        """In random order. Those of C are among its heaviest."""
        if self.name != "C":
            return shuffled(self.width)[: self._listed_width]
        columns = np.empty(self._listed_width, np.int32)
        call_counts(
            self._arguments.program, "counts_draw_listed", self.width, len(columns), columns
        )
        return columns

    # Selectors

    def all(self) -> slice:
        return ALL

    def batch(self) -> Any:
        return self._indices(shuffled(self.height)[: self._batch_height])

    def small_batch(self) -> Any:
        return self.batch()[: self.sizes.of(128)]

    def row_range(self) -> slice:
        return slice(self.height // 3, self.height // 3 + self._batch_height)

    def column_range(self) -> slice:
        return slice(self.width // 3, self.width // 3 + self._listed_width)

    def step(self) -> slice:
        return slice(0, self.width, self.width // self._listed_width)

    def listed(self) -> Any:
        return self._indices(np.sort(self._picked_columns))

    def few_listed(self) -> Any:
        return self._indices(np.sort(self._picked_columns[: self.sizes.of(200)]))

    def unsorted(self) -> Any:
        return self._indices(self._picked_columns)

    def mask(self) -> Any:
        return self.device.xp.asarray(shuffled(self.width) % 3 == 0)

    def permutation(self) -> Any:
        return self._indices(shuffled(self.width))

    def point_rows(self) -> Any:
        return self._drawn(self.height, self.sizes.points, seed=2)

    def point_columns(self) -> Any:
        return self._drawn(self.width, self.sizes.points, seed=3)

    def stored_rows(self) -> Any:
        """With `stored_columns`, points at which the matrix has entries."""
        entries = self._drawn(self.matrix.nnz, self.sizes.points, seed=4)
        return (self.device.xp.searchsorted(self.matrix.indptr, entries, "right") - 1).astype(
            "int32"
        )

    def stored_columns(self) -> Any:
        return self.matrix.indices[self._drawn(self.matrix.nnz, self.sizes.points, seed=4)]

    def corner(self) -> slice:
        return slice(0, BLOCK_SIDE)

    def gap(self) -> slice:
        """The last columns in which the corner's rows store nothing."""
        stored = set(self.matrix.indices[: int(self.matrix.indptr[BLOCK_SIDE])].tolist())
        starts = range(self.width - BLOCK_SIDE, -1, -1)
        start = next(k for k in starts if stored.isdisjoint(range(k, k + BLOCK_SIDE)))
        return slice(start, start + BLOCK_SIDE)

    def middle_row(self) -> slice:
        return slice(self.height // 2, self.height // 2 + 1)

    def middle_rows(self) -> slice:
        return slice(self.height // 2, min(self.height // 2 + REPEATED_ROWS, self.height))

    def entry_row(self) -> int:
        """With `entry_column`, the place of the middle entry."""
        if self.name == "dense":
            return int(self.height // 2)
        return int((self.matrix.indptr <= self.matrix.nnz // 2).sum()) - 1

    def entry_column(self) -> int:
        if self.name == "dense":
            return int(self.width // 2)
        return int(self.matrix.indices[self.matrix.nnz // 2])

    # Values

    def groups(self) -> Any:
        """Every group has a row."""
        return self._indices(shuffled(self.height) % GROUP_COUNT)

    def row(self) -> Any:
        """A row to assign, in the matrix's layout."""
        if self.name == "dense":
            return self._uniform(1, self.width) + 1
        columns = np.sort(self._picked_columns).astype(np.int32)
        values = np.arange(1, len(columns) + 1, dtype=np.float32)
        return self.device.csr(values, columns, np.array([0, len(columns)], "i4"), (1, self.width))

    def updates(self) -> Any:
        return self._uniform(self._batch_height, self.width)

    def vector(self) -> Any:
        return self._uniform(self.width)

    def factor(self) -> Any:
        return self._uniform(self.width, PRODUCT_COLUMNS)

    def factor_of_rows(self) -> Any:
        return self._uniform(self.height, PRODUCT_COLUMNS)
