"""NumPy's reductions, products and elementwise functions, on a matrix that is not made dense.

Each gives None where it cannot give what NumPy would.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matslice import _export
from matslice._matrix import Matrix

Axes = tuple[int, ...]

_TYPES = frozenset(map(np.dtype, ("f8", "f4", "f2", "i8", "i4", "u2", "u1")))
_EXACT_IN_F64 = 2**53


def _is_sparse(matrix: Matrix) -> bool:
    return matrix.layout != "dense"


def _entries(matrix: Matrix) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The values, rows and columns of the entries on the host, and the offsets of the rows."""
    csr = matrix if matrix.layout == "csr" else matrix.slice(sparse=True)
    values, columns, offsets = _export.download_csr(csr)
    return values, np.repeat(np.arange(matrix.shape[0]), np.diff(offsets)), columns, offsets


def _on_entries(matrix: Matrix, change: Callable[[Any, Any, Any], NDArray[Any]]) -> Matrix | None:
    """For integer results, which wrap around in NumPy but would saturate in a slice."""
    if not _is_sparse(matrix):
        return None
    values, rows, columns, offsets = _entries(matrix)
    changed = change(values, rows, columns)
    return Matrix.from_csr(changed, columns, offsets, matrix.shape, matrix.context)


def _kept(figures: NDArray[Any], axes: Axes) -> NDArray[Any]:
    """The figures of rows or of columns, with a length of 1 along each axis that is summed over."""
    if len(axes) == 2:
        return np.full((1, 1), figures.sum())
    return np.expand_dims(figures, axes)


def total(matrix: Matrix, axes: Axes, dtype: np.dtype[Any]) -> NDArray[Any] | None:
    own = np.dtype(matrix.dtype)
    if dtype.kind == "f" and np.can_cast(own, dtype, "same_kind"):
        exact = True
    elif dtype.kind in "iu" and own.kind in "iu" and dtype.itemsize == 8:
        exact = matrix.shape[axes[-1]] * 256**own.itemsize <= _EXACT_IN_F64
    else:
        return None
    if exact:
        sums = matrix.reduce("column_sum" if axes == (0,) else "row_sum")
        return _kept(sums if dtype.kind == "f" else sums.astype(np.int64), axes).astype(dtype)
    if not _is_sparse(matrix):
        return None
    values, rows, columns, _ = _entries(matrix)
    sums = np.zeros(matrix.shape[axes == (0,)], dtype)
    np.add.at(sums, columns if axes == (0,) else rows, values.astype(dtype))
    return _kept(sums, axes)


def count(matrix: Matrix, axes: Axes) -> NDArray[Any]:
    """Of the cells that are not zero."""
    return _kept(matrix.reduce("column_count" if axes == (0,) else "row_count"), axes)


class Moments:
    """The sums along some axes and the deviations from them, from one pass."""

    def __init__(self, matrix: Matrix, axes: Axes) -> None:
        lines = matrix.T if axes == (1,) else matrix
        self._sums, self._variances = lines.reduce(["column_sum", "column_variance"])
        self._count, self.axes = lines.shape[0], axes

    def total(self) -> NDArray[Any]:
        return _kept(self._sums, self.axes)

    def squares(self, centre: NDArray[Any]) -> NDArray[Any]:
        """The sum of (cell - centre)², where the centre does not vary along the axes."""
        figures = self._sums / self._count
        figures -= centre.ravel()
        figures *= figures
        figures += self._variances
        figures *= self._count
        return _kept(figures, self.axes)


def cast(matrix: Matrix, dtype: np.dtype[Any]) -> Matrix | None:
    if dtype not in _TYPES:
        return None
    if dtype.kind == "f" or np.can_cast(matrix.dtype, dtype):
        return matrix.astype(dtype)
    return _on_entries(matrix, lambda values, *_: values.astype(dtype))


def log1p(matrix: Matrix) -> Matrix:
    dtype = np.log1p(np.zeros(0, matrix.dtype)).dtype
    return matrix.slice(sparse=_is_sparse(matrix), log1p=True, dtype=dtype)


def scale(matrix: Matrix, ufunc: np.ufunc, operand: Any) -> Matrix | None:
    """Multiplies or divides by a number, a row or a column, if every zero then stays zero."""
    factors, (height, width) = np.atleast_2d(operand), matrix.shape
    if factors.dtype.kind not in "fiub" or factors.shape not in ((1, 1), (1, width), (height, 1)):
        return None
    sample = operand if np.ndim(operand) == 0 else factors.ravel()[:0]
    dtype = ufunc(np.zeros(0, matrix.dtype), sample).dtype
    if dtype not in _TYPES:
        return None
    factors = factors.astype(dtype)
    if dtype.kind != "f":
        spread = np.broadcast_to(factors, matrix.shape)
        return _on_entries(matrix, lambda values, rows, columns: values * spread[rows, columns])
    working = np.promote_types(dtype, np.float32)
    with np.errstate(all="ignore"):
        given, factors = factors, ufunc(1, factors.astype(working))
    tiny = (np.abs(factors) < np.finfo(working).tiny) & (given != 0)
    if not np.isfinite(factors).all() or tiny.any():
        return None
    sparse = _is_sparse(matrix)
    if factors.shape[1] > 1:
        return matrix.slice(sparse=sparse, column_scale=factors[0], dtype=dtype)
    by_row = np.ascontiguousarray(np.broadcast_to(factors[:, 0], height))
    return matrix.slice(sparse=sparse, row_scale=by_row, dtype=dtype)


def product(matrix: Matrix, axis: int, dense: NDArray[Any]) -> NDArray[Any] | None:
    """Sums over an axis of the matrix and the first of `dense`, which has one or two."""
    dtype = np.result_type(matrix.dtype, dense.dtype)
    if dtype not in (np.float32, np.float64) or dense.ndim not in (1, 2):
        return None
    # A zero that is not stored would not turn into NaN.
    if len(dense) != matrix.shape[axis] or dense.size == 0 or not np.isfinite(dense).all():
        return None
    left = matrix if matrix.dtype == dtype else matrix.astype(dtype)
    right = dense.astype(dtype, copy=False).reshape(len(dense), -1)
    result = np.asarray(left._matmul(right, None, axis == 0, False))
    return result if dense.ndim == 2 else result[:, 0]
