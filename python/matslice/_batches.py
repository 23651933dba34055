"""Minibatches."""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterator, Mapping
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from matslice import _core
from matslice._call import Transform, origin
from matslice._errors import whole_number
from matslice._matrix import Matrix
from matslice._names import Naming, host_selector


class BatchOptions(Transform, total=False):
    """The keywords of `Batches`. `row_scale` has a factor for each row of the matrix."""

    shuffle: bool
    seed: int
    rows: object
    columns: object
    sparse: bool
    rank: int
    world_size: int
    drop_last: bool
    window_rows: int | None
    prefetch: bool
    epoch: int
    start: int


class _Source:
    """Makes any batch of any epoch, though fastest the one after the last."""

    def __init__(self, matrix: Matrix, handle: _core.Handle, columns: object) -> None:
        self.matrix, self.handle, self.columns = matrix, handle, columns
        self.count, self._batch_rows, _ = _core.batches_describe(handle)
        self._position = (0, 0)
        self._lock = threading.Lock()

    def make(self, epoch: int, index: int) -> tuple[_core.Handle, NDArray[np.int64]]:
        rows = np.empty(self._batch_rows, np.int64)
        with self._lock, self.matrix._call():
            if self._position != (epoch, index):
                _core.batches_seek(self.handle, epoch, index)
            self._position = (-1, -1)  # in case of an interrupt
            handle = _core.batches_next(self.handle, rows.ctypes.data)
            self._position = (epoch, index + 1)
        return handle, rows


class Batch(Matrix):
    """A matrix that knows where it came from: batch `index` of `epoch`."""

    def __init__(self, source: _Source, epoch: int, index: int) -> None:
        self.context, self.epoch, self.index = source.matrix.context, epoch, index
        self._origin = (source.matrix._naming, source.columns)
        self._made_from: _Source | tuple[_core.Handle, NDArray[np.int64]] = source

    def _make(self) -> tuple[_core.Handle, NDArray[np.int64]]:
        made = self._made_from
        if isinstance(made, _Source):
            made = self._made_from = made.make(self.epoch, self.index)
        return made

    @property
    def _handle(self) -> _core.Handle:  # type: ignore[override]
        return self._make()[0]

    @property
    def _naming(self) -> Naming | None:  # type: ignore[override]
        naming, columns = self._origin
        return naming and naming.select(host_selector(self.rows), columns)

    @property
    def rows(self) -> NDArray[np.int64]:
        """The matrix's row for each row of the batch."""
        return self._make()[1][: self.shape[0]]


class Batches:
    """From `Matrix.batches`. Each loop over it takes the next epoch, beginning at batch `start` of
    `epoch`. Its length is the number of batches in a whole epoch."""

    def __init__(
        self,
        matrix: Matrix,
        batch_size: int,
        *,
        shuffle: bool = False,
        seed: int = 0,
        rows: object = None,
        columns: object = None,
        sparse: bool = False,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        window_rows: int | None = None,
        prefetch: bool = True,
        epoch: int = 0,
        start: int = 0,
        **transform: Unpack[Transform],
    ) -> None:
        # All that the order depends on, but for the selection of rows and the rank.
        self._terms = {
            "matrix_rows": matrix.shape[0],
            "batch_size": whole_number("batch_size", batch_size, 1),
            "shuffle": bool(shuffle),
            "seed": whole_number("seed", seed, 0, 64),
            "world_size": whole_number("world_size", world_size, 1),
            "drop_last": bool(drop_last),
            "window_rows": 0
            if window_rows is None
            else whole_number("window_rows", window_rows, 1),
        }
        options = (
            *(batch_size, shuffle, self._terms["seed"], rank, world_size),
            *(drop_last, window_rows or 0, not prefetch),
        )
        with matrix._call() as call:
            selection = call.selection(matrix, rows, columns)
            slicing = call.transform(sparse, **transform)
            handle = _core.batches_create(
                matrix._handle, *selection, slicing, options, (rows, columns)
            )
            self._source = _Source(matrix, handle, origin(columns, selection[1]))
        self._begin_at(epoch, start)

    def _begin_at(self, epoch: int, start: int) -> None:
        if not 0 <= operator.index(start) <= len(self):
            raise IndexError(f"batch {start} is outside an epoch of {len(self)} batches")
        # Where the next loop begins, and what the latest one would hand out next.
        self._beginning = (whole_number("epoch", epoch, 0, 62), operator.index(start))
        self._progress = list(self._beginning)

    def __len__(self) -> int:
        return self._source.count

    def __iter__(self) -> Iterator[Batch]:
        epoch, start = self._beginning
        self._beginning = (epoch + 1, 0)
        self._progress = progress = [epoch, start]
        # A loop's variable holds its last batch until this one is handed out. Where room is short,
        # this one is therefore made only when it is used.
        at_once = _core.batches_describe(self._source.handle)[2]
        for index in range(start, len(self)):
            batch = Batch(self._source, epoch, index)
            if at_once:
                batch._make()
            progress[1] = index + 1
            yield batch
        progress[:] = epoch + 1, 0

    def set_epoch(self, epoch: int) -> None:
        """Has the next loop take that epoch: from its start, unless it is about to be resumed."""
        self._begin_at(epoch, self._beginning[1] if epoch == self._beginning[0] else 0)

    def state_dict(self) -> dict[str, int]:
        """Where to resume: after the last batch that was handed out. It suits every rank."""
        return {"epoch": self._progress[0], "batch": self._progress[1], **self._terms}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        for name, ours in self._terms.items():
            if state[name] != ours:
                raise ValueError(
                    f"the state is of batches with {name}={state[name]}, but these have {ours}"
                )
        self._begin_at(state["epoch"], state["batch"])
