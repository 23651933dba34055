"""Minibatches."""

from __future__ import annotations

import operator
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from matslice import _core
from matslice._base import MatrixBase
from matslice._call import Call, Transform
from matslice._errors import whole_number

Made = TypeVar("Made")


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


class _Info(NamedTuple):
    """As ms_batches_info."""

    batch_count: int
    batch_rows: int
    cols: int
    dtype: int
    layout: int
    order_hash: int
    prefetching: bool
    changes_unseen: bool


class Source:
    """Makes any batch of any epoch, though fastest the one after the last."""

    def __init__(self, matrix: MatrixBase, handle: _core.Handle) -> None:
        self.matrix, self.handle, self._readers = matrix, handle, matrix._readers
        self.info = _Info(*_core.batches_describe(handle))
        self._position = (0, 0)
        self._lock = threading.Lock()

    def may_wait(self) -> bool:
        """Whether a batch is better made when it is first used, and would be the same then."""
        now = _Info(*_core.batches_describe(self.handle))
        return not now.prefetching and not now.changes_unseen

    def _step(
        self, epoch: int, index: int, step: Callable[..., Made], *more: object
    ) -> tuple[Made, NDArray[np.int64]]:
        rows = np.empty(self.info.batch_rows, np.int64)
        with self._lock:
            if self._position != (epoch, index):
                _core.batches_seek(self.handle, epoch, index)
            self._position = (-1, -1)  # in case of an interrupt
            made = step(self.handle, rows.ctypes.data, *more)
            self._position = (epoch, index + 1)
        return made, rows

    def make(self, epoch: int, index: int) -> tuple[_core.Handle, NDArray[np.int64]]:
        with Call.on(self.matrix):
            return self._step(epoch, index, _core.batches_next)

    def write(self, epoch: int, index: int, out: Any) -> NDArray[np.int64]:
        """Into the first rows of an array with room for a full batch. Returns the batch's rows."""
        with Call.on(self.matrix) as call:
            count, rows = self._step(epoch, index, _core.batches_next_into, call.output(out, 2))
        return rows[:count]


class Epochs:
    """The order of the batches, and the position in it."""

    def __init__(
        self,
        matrix: MatrixBase,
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
        # With the hash of the rows, all that the order depends on but for the rank.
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
        with Call.on(matrix) as call:
            selection = call.selection(matrix, rows, columns)
            slicing = call.transform(sparse, **transform)
            handle = _core.batches_create(
                matrix._handle, *selection, slicing, options, (rows, columns)
            )
        self._source = Source(matrix, handle)
        self._begin_at(epoch, start)

    def _begin_at(self, epoch: int, start: int) -> None:
        if not 0 <= operator.index(start) <= len(self):
            raise IndexError(f"batch {start} is outside an epoch of {len(self)} batches")
        # Where the next loop begins, and what the latest one would hand out next.
        self._beginning = (whole_number("epoch", epoch, 0, 62), operator.index(start))
        self._progress = list(self._beginning)

    def __len__(self) -> int:
        return self._source.info.batch_count

    def _loop(self, make: Callable[[int, int], Made]) -> Iterator[Made]:
        epoch, start = self._beginning
        self._beginning = (epoch + 1, 0)
        self._progress = progress = [epoch, start]
        for index in range(start, len(self)):
            made = make(epoch, index)
            progress[1] = index + 1
            yield made
            del made
        progress[:] = epoch + 1, 0

    def set_epoch(self, epoch: int) -> None:
        """Has the next loop take that epoch: from its start, unless it is about to be resumed."""
        self._begin_at(epoch, self._beginning[1] if epoch == self._beginning[0] else 0)

    def state_dict(self) -> dict[str, int]:
        """Where to resume: after the last batch that was handed out. It suits every rank."""
        epoch, batch = self._progress
        return {
            "epoch": epoch,
            "batch": batch,
            **self._terms,
            "order": self._source.info.order_hash,
        }

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Raises ValueError for the state of batches that come in another order."""
        for name, ours in self._terms.items():
            if state[name] != ours:
                raise ValueError(
                    f"the state is of batches with {name}={state[name]}, but these have {ours}"
                )
        # States from 0.1 have no hash.
        if "order" in state and state["order"] != self._source.info.order_hash:
            raise ValueError(
                "the state is of batches in another order: their rows differ, or the matrix is "
                "stored otherwise"
            )
        self._begin_at(state["epoch"], state["batch"])
