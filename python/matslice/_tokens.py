"""The largest cells of each row."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from matslice import _core, _indexing
from matslice._arrays import view_numpy
from matslice._base import MatrixBase
from matslice._call import Call
from matslice._errors import whole_number


class Tokens(NamedTuple):
    """Each row's largest values that are not zero, descending, and their places among the selected
    columns. A row has `lengths` of them, and is then padded with 0 and -1."""

    columns: Any
    values: Any
    lengths: Any


def top_k_options(k: int, sample: bool, seed: int) -> tuple[int, bool, int]:
    """The fields of ms_top_k_options."""
    return whole_number("k", k, 1, 31), bool(sample), whole_number("seed", seed, 0, 64)


def top_k(
    call: Call, matrix: MatrixBase, kind: type[MatrixBase], query: tuple[Any, ...], out: Any
) -> Tokens:
    """`query` has the rows, columns, transform and options. `kind` is the class of results."""
    rows, cols, transform, options = query
    if out is None:
        lengths = np.empty(_indexing.count(call, rows, matrix.shape[0]), np.int64)
        handles = _core.matrix_top_k(
            matrix._handle, rows, cols, transform, options, view_numpy(lengths)
        )
        columns, values = (kind._of(handle, matrix.context) for handle in handles)
        return Tokens(columns, values, lengths)
    given = Tokens(*out)
    views = tuple(call.output(array, ndim) for array, ndim in zip(given, (2, 2, 1), strict=True))
    _core.matrix_top_k_into(matrix._handle, rows, cols, transform, options, views)
    return given
