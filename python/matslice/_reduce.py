"""Reductions: which figures are wanted, of which groups of rows, and where they go."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from matslice import _core, _indexing
from matslice._arrays import Array, as_numpy
from matslice._base import MatrixBase
from matslice._call import Call, gpu_of
from matslice._errors import choice
from matslice._names import ROW_NAMES, Names, may_hold_names, reordering
from matslice._tables.column import Column
from matslice._tables.convert import from_arrays

# In the order of their enum.
Reduction: TypeAlias = Literal[
    "row_sum", "column_sum", "column_mean", "column_variance", "row_count", "column_count"
]

_REDUCTIONS = get_args(Reduction)


def _select(select: Callable[..., _core.Handle], whole: _core.Handle, rows: Any) -> _core.Handle:
    try:
        return select(whole, rows)
    except ValueError as error:
        raise ValueError(
            "a table's column or a Series cannot follow rows that are prepared or on a GPU: give "
            "groups a code for each selected row"
        ) from error


def _of_selected_rows(matrix: MatrixBase, rows: Any, groups: Any) -> Any:
    """A column of its own table describes all rows. Other groups describe the selected ones."""
    column: Any = matrix.row_table[groups] if isinstance(groups, str) else groups
    if isinstance(rows, slice) and rows == slice(None):
        return matrix._in_order(ROW_NAMES, column)
    if hasattr(column, "iloc") and (names := matrix.row_names) and may_hold_names(column.index):
        places = reordering(
            Names._of(_select(_core.names_select, names._handle, rows)), column.index
        )
        return column if places is None else column.iloc[places]
    if not isinstance(column, Column) or not column._rows_of or column._rows_of() is not matrix:
        return column
    coded = from_arrays(column.codes, None, from_arrays(column.categories))
    return Column._of(_select(_core.column_select, coded, rows))


def _groups(call: Call, groups: Any) -> tuple[int, Array]:
    """The number of groups, and each row's."""
    if isinstance(groups, Column):
        return max(len(groups.categories), 1), call.vector("groups", groups.codes.astype(np.int32))
    if gpu_of(groups) is None:
        groups = as_numpy(groups)
        if groups.size and groups.dtype.kind not in "iub":
            raise TypeError(
                "groups has an integer code for each selected row: "
                "np.unique(labels, return_inverse=True) makes those from labels"
            )
        groups = groups if groups.dtype == np.int32 else groups.astype(np.int64, copy=False)
    codes = call.vector("groups", groups)
    known = groups if hasattr(groups, "max") else call.on_host(codes)
    return max(int(known.max()) if codes.cols else 0, 0) + 1, codes


def _flat(call: Call, out: Any, shape: tuple[int, ...]) -> Array:
    view = call.output(out, len(shape))
    if len(shape) == 1:
        return view
    if view.shape != shape or (view.rows > 1 and view.row_stride not in (0, view.cols)):
        raise ValueError(f"out must be contiguous and of shape {shape}")
    return view._replace(rows=1, cols=view.rows * view.cols, ndim=1)


def reduce(
    call: Call,
    matrix: MatrixBase,
    selection: tuple[Any, Any],
    options: tuple[Any, ...],
    figures: Sequence[tuple[Reduction, Any]],
    groups: object,
    ddof: float,
) -> list[Any]:
    """Returns the `out` of each figure, or a new array where that is None."""
    groups = _of_selected_rows(matrix, selection[0], groups)
    group_count, codes = (0, None) if groups is None else _groups(call, groups)
    results, pairs = [], []
    for kind, given in figures:
        code, axis = choice("what", kind, _REDUCTIONS), int(kind.startswith("column"))
        shape: tuple[int, ...] = (group_count,) if axis and group_count else ()
        if given is None or shape:
            shape += (_indexing.count(call, selection[axis], matrix.shape[axis]),)
        results.append(np.empty(shape) if given is None else given)
        pairs.append((code, _flat(call, results[-1], shape or (0,))))
    _core.matrix_reduce(matrix._handle, *selection, options, group_count, codes, ddof, tuple(pairs))
    return results
