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
from matslice._call import Call, Transform, aligned
from matslice._errors import whole_number
from matslice._names import COLUMN_NAMES, ROW_NAMES
from matslice._streams import framework_of, torch_stream
from matslice._tables.column import Column
from matslice._tokens import top_k_options

Made = TypeVar("Made")

_ODD = 0x9E3779B97F4A7C15  # its multiples lie far apart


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
    weights: object  # one for each row of the matrix, or the title of a column of its row table
    balance: object  # likewise classes
    top_k: int | None
    sample: bool


class Targets(NamedTuple):
    """What goes along with a batch: arrays with an item for each row of the matrix, and the sources
    of further matrices. A single target has the name None."""

    named: dict[str | None, Any]

    def each(self, take: Callable[[Any], Any]) -> Any:
        """What `take` makes of the one target, or a dict of that for each, or None."""
        if None in self.named:
            return take(self.named[None])
        return {name: take(target) for name, target in self.named.items()} or None


def for_rows_of(matrix: MatrixBase, given: Any) -> Any:
    """A title becomes its column of the row table, and named rows come in the matrix's order."""
    if isinstance(given, str):
        return matrix.row_table[given]
    if isinstance(given, MatrixBase) and len(given) == len(matrix):
        return aligned(given, matrix, ROW_NAMES)
    return matrix._in_order(ROW_NAMES, given)


def _name_targets(matrix: MatrixBase, targets: Any) -> dict[str | None, Any]:
    """A column of the row table becomes its numbers."""
    if targets is None:
        return {}
    if isinstance(targets, list | tuple) and targets and isinstance(targets[0], str):
        targets = {title: title for title in targets}
    named = dict(targets) if isinstance(targets, Mapping) else {None: targets}
    for name, given in named.items():
        target = for_rows_of(matrix, given)
        if hasattr(target, "tocsr"):
            raise TypeError("to use a sparse matrix as a target, make a matslice.Matrix of it")
        if isinstance(target, Column):
            target = target._numbers()
        elif isinstance(target, list | tuple | range) or hasattr(target, "iloc"):
            target = np.asarray(target)
        named[name] = target
        shape = tuple(getattr(target, "shape", None) or np.shape(target))
        if shape[:1] != matrix.shape[:1]:
            raise ValueError(f"targets of shape {shape} do not match {len(matrix)} rows")
    return named


def _on_host(values: Any) -> Any:
    return values.cpu() if framework_of(values) is torch_stream else values


def _as_layer(other: MatrixBase, matrix: MatrixBase) -> MatrixBase | None:
    """The other matrix with its columns in this one's order, if it has the same ones."""
    if other.shape != matrix.shape:
        return None
    theirs, ours = other.column_names, matrix.column_names
    if theirs == ours:
        return other
    same = sorted(theirs or ()) == sorted(ours or ())
    return aligned(other, matrix, COLUMN_NAMES) if same else None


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
        self.targets = Targets({})
        self._position = (0, 0)
        self._lock = threading.Lock()

    def may_wait(self) -> bool:
        """Whether a batch is better made when it is first used, and would be the same then."""
        now = _Info(*_core.batches_describe(self.handle))
        return not now.prefetching and not now.changes_unseen

    def step(self, epoch: int, index: int, step: Callable[..., Made], *more: object) -> Made:
        """Runs one of the extension's functions that make the next batch."""
        with self._lock:
            if self._position != (epoch, index):
                _core.batches_seek(self.handle, epoch, index)
            self._position = (-1, -1)  # in case of an interrupt
            made = step(self.handle, *more)
            self._position = (epoch, index + 1)
        return made

    def make(self, epoch: int, index: int) -> tuple[_core.Handle, NDArray[np.int64]]:
        rows = np.empty(self.info.batch_rows, np.int64)
        with Call.on(self.matrix):
            return self.step(epoch, index, _core.batches_next, rows.ctypes.data), rows

    def rows_of(self, epoch: int, first: int, count: int) -> NDArray[np.int64]:
        """Those of up to `count` batches, which are not made."""
        rows = np.empty(count * self.info.batch_rows, np.int64)
        return rows[: _core.batches_list(self.handle, epoch, first, count, rows.ctypes.data)]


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
        weights: object = None,
        balance: object = None,
        top_k: int | None = None,
        sample: bool = False,
        targets: object = None,
        **transform: Unpack[Transform],
    ) -> None:
        # With the hash of the rows, all that the order depends on but for the rank.
        self._terms = {
            "matrix_rows": matrix.shape[0],
            "batch_size": whole_number("batch_size", batch_size, 1),
            "shuffle": bool(shuffle) or weights is not None or balance is not None,
            "seed": whole_number("seed", seed, 0, 64),
            "world_size": whole_number("world_size", world_size, 1),
            "drop_last": bool(drop_last),
            "window_rows": 0
            if window_rows is None
            else whole_number("window_rows", window_rows, 1),
        }
        self._top_k, self._sample, self._rank = top_k, sample, rank
        if top_k is not None:
            top_k_options(top_k, sample, seed)
        elif sample:
            raise ValueError("sample chooses the tokens of top_k, which is not given")
        weights, balance = for_rows_of(matrix, weights), for_rows_of(matrix, balance)
        classes = None if balance is None else Column(_on_host(balance))._handle
        order = (
            *(batch_size, shuffle, self._terms["seed"], rank, world_size),
            *(drop_last, window_rows or 0, not prefetch),
        )

        def source(of: MatrixBase, cols: object, sparse: bool, transform: Transform) -> Source:
            with Call(matrix.context, matrix, of) as call:
                selection = (
                    call.selector(rows, len(matrix), matrix),
                    call.selector(cols, of.shape[1], of, 1),
                )
                options = (*order, call.reals("weights", weights), classes, matrix._handle)
                slicing = call.transform(sparse, **transform)
                handle = _core.batches_create(
                    of._handle, *selection, slicing, options, (rows, cols)
                )
            return Source(of, handle)

        self._source = source(matrix, columns, sparse or top_k is not None, transform)
        self._source.targets = Targets(_name_targets(matrix, targets))
        for name, other in (named := self._source.targets.named).items():
            if isinstance(other, MatrixBase):
                layer = _as_layer(other, matrix)
                cut = (other, None) if layer is None else (layer, columns)
                named[name] = source(*cut, False, {})
        self._begin_at(epoch, start)

    def _begin_at(self, epoch: int, start: int) -> None:
        if not 0 <= operator.index(start) <= len(self):
            raise IndexError(f"batch {start} is outside an epoch of {len(self)} batches")
        # Where the next loop begins, and what the latest one would hand out next.
        self._beginning = (whole_number("epoch", epoch, 0, 62), operator.index(start))
        self._progress = list(self._beginning)

    def __len__(self) -> int:
        return self._source.info.batch_count

    def _top_k_options(self, epoch: int, index: int) -> tuple[int, bool, int]:
        """Each batch of each rank samples by a seed of its own."""
        place = (epoch * len(self) + index) * self._terms["world_size"] + self._rank
        return self._top_k or 0, self._sample, (self._terms["seed"] * _ODD + place) % 2**64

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
