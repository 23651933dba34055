"""What a matrix is and holds. The modules that do its work need only this, and not `Matrix`."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple, Self

from matslice import _core
from matslice._arrays import DType, dtype_of
from matslice._context import Context
from matslice._names import (
    COLUMN_NAMES,
    LABELS,
    QUERY_IDS,
    ROW_NAMES,
    Names,
    names_handle,
    reordering,
)
from matslice._streams import Framework, tell_autograd
from matslice._tables.table import Table, handle_of

LAYOUTS = ("dense", "csr", "mixed")


class MatrixInfo(NamedTuple):
    """As ms_matrix_info."""

    nnz: int
    blocks: int
    bytes: int
    device_bytes: int
    host_bytes: int
    pinned_bytes: int
    borrowed: bool
    read_only_bytes: int
    packed_bytes: int
    saved_bytes: int


class MatrixBase:
    """A matrix of the extension's, with its description and its names."""

    context: Context
    _handle: _core.Handle
    # The rest are set on an instance only when they differ, which keeps a result cheap to make.
    _frameworks: tuple[Framework, ...] = ()
    _head: tuple[tuple[int, int], int] | None = None
    _interface: Any = None  # the leased array behind __cuda_array_interface__
    _tensors: tuple[Callable[[], Any], ...] = ()  # each gives one of PyTorch's that shares memory
    _readers: frozenset[object] = frozenset()  # of the rows that come from `from_source`
    _traced: frozenset[object] = frozenset()  # what PyTorch's graphs need to slice it
    _matched: tuple[int, Any, Any] | None = None  # an axis, an index of pandas, and its reordering
    _unmade: weakref.WeakValueDictionary[int, Any] | None = None  # batches

    @classmethod
    def _of(cls, handle: _core.Handle, context: Context) -> Self:
        """Wraps a matrix of the extension's."""
        matrix = object.__new__(cls)
        matrix._handle, matrix.context = handle, context
        return matrix

    def _derive(self, handle: _core.Handle) -> MatrixBase:
        return MatrixBase._of(handle, self.context)

    def _share_with(self, frameworks: Iterable[Framework]) -> None:
        if self.context._gpu is not None:
            self._frameworks = tuple(dict.fromkeys((*self._frameworks, *frameworks)))

    def _make_batches(self) -> None:
        """Batches that were handed out but not made yet have to be, before its values change."""
        for batch in list(self._unmade.values()) if self._unmade else ():
            batch._make()

    def _note_write(self) -> None:
        self._make_batches()
        tell_autograd(tensor() for tensor in self._tensors)

    def close(self) -> None:
        """Lets go of its memory and its file, after which it cannot be used.

        Its results stay valid. So do its stacks, batches, plans and exports, which keep what they
        share with it until they end.
        """
        self._handle, self._tensors, self._readers = _core.CLOSED, (), frozenset()
        self._traced = frozenset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    # What it is

    def _read_head(self) -> tuple[tuple[int, int], int]:
        rows, cols, code = _core.matrix_describe(self._handle)[:3]
        self._head = ((rows, cols), code)
        return self._head

    @property
    def shape(self) -> tuple[int, int]:
        return (self._head or self._read_head())[0]

    @property
    def _code(self) -> int:
        return (self._head or self._read_head())[1]

    @property
    def dtype(self) -> DType:
        """A NumPy type, or the string "bfloat16"."""
        return dtype_of(self._code)

    @property
    def ndim(self) -> int:
        return 2

    @property
    def layout(self) -> str:
        """One of "dense", "csr" and, for a stack of both, "mixed"."""
        return LAYOUTS[_core.matrix_describe(self._handle)[3]]

    @property
    def nnz(self) -> int:
        """The values that are stored, zeros included. Until a lazy matrix has been read, it also
        counts repeats and the entries of columns that a join leaves out."""
        return self.info.nnz

    @property
    def info(self) -> MatrixInfo:
        """How large it is, and where."""
        return MatrixInfo(*_core.matrix_describe(self._handle)[4:])

    def __len__(self) -> int:
        return self.shape[0]

    # Names

    def _names(self, kind: int) -> Names | None:
        handle = _core.matrix_names(self._handle, kind)
        return None if handle is None else Names._of(handle)

    def _set_names(self, kind: int, names: Iterable[str] | None) -> None:
        self._make_batches()
        self._matched = None
        _core.matrix_set_names(self._handle, kind, names_handle(names))

    def _in_order(self, axis: int, values: Any) -> Any:
        """A Series, a DataFrame or a table that has the axis's names in another order is put in
        theirs. The last index is remembered, since the columns of a frame share it."""
        if isinstance(values, Table):
            places = reordering(self._names(axis), values._names())
            return values if places is None else {x: values[x][places] for x in values}
        pandas = sys.modules.get("pandas")
        if not pandas or not isinstance(values, pandas.Series | pandas.DataFrame):
            return values
        index, known = values.index, self._matched
        if known is None or known[0] != axis or not known[1].is_(index):
            known = self._matched = axis, index, reordering(self._names(axis), index)
        return values if known[2] is None else values.iloc[known[2]]

    def _name(self, lists: Iterable[Iterable[str] | None]) -> None:
        """Sets the names of each kind that is given."""
        for kind, names in enumerate(lists):
            if names is not None:
                self._set_names(kind, names)

    @property
    def row_names(self) -> Names | None:
        """They can be set, as can those of the columns. None removes them."""
        return self._names(ROW_NAMES)

    @row_names.setter
    def row_names(self, names: Iterable[str] | None) -> None:
        self._set_names(ROW_NAMES, names)

    @property
    def column_names(self) -> Names | None:
        """Like `row_names`, for the columns."""
        return self._names(COLUMN_NAMES)

    @column_names.setter
    def column_names(self, names: Iterable[str] | None) -> None:
        self._set_names(COLUMN_NAMES, names)

    @property
    def labels(self) -> Names | None:
        """Those of a LIBSVM file, as they were written."""
        return self._names(LABELS)

    @property
    def query_ids(self) -> Names | None:
        """What follows `qid:` in each row of a LIBSVM file, or None."""
        return self._names(QUERY_IDS)

    # Tables

    def _get_table(self, axis: int) -> _core.Handle | None:
        return _core.matrix_table(self._handle, axis)

    def _set_table(self, axis: int, table: _core.Handle | None) -> None:
        self._make_batches()
        _core.matrix_set_table(self._handle, axis, table)

    def _table(self, axis: int) -> Table:
        get, put = partial(self._get_table, axis), partial(self._set_table, axis)
        owner = weakref.ref(self) if axis == ROW_NAMES else None
        return Table(get, put, partial(self._names, axis), partial(self._in_order, axis), owner)

    @property
    def row_table(self) -> Table:
        """What describes the rows, as AnnData's `obs`. It can be set to None, a mapping or a
        DataFrame. That is matched by name if its index holds just the row names."""
        return self._table(ROW_NAMES)

    @row_table.setter
    def row_table(self, columns: object) -> None:
        self._set_table(ROW_NAMES, handle_of(columns, partial(self._in_order, ROW_NAMES)))

    @property
    def column_table(self) -> Table:
        """The same for the columns, as AnnData's `var`."""
        return self._table(COLUMN_NAMES)

    @column_table.setter
    def column_table(self, columns: object) -> None:
        self._set_table(COLUMN_NAMES, handle_of(columns, partial(self._in_order, COLUMN_NAMES)))
