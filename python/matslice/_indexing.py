"""What `m[key]` means: the rules of SciPy's sparse matrices, on the library's selections."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from matslice import _core, _create, _export
from matslice._arrays import DEVICE, HOST, Array, host_array, numpy_dtype
from matslice._base import MatrixBase
from matslice._call import Call, Selector
from matslice._errors import RangeError
from matslice._names import host_selector


class Points(NamedTuple):
    """Pairs of a row and a column, which fill a result of `shape`."""

    rows: Array
    cols: Array
    shape: tuple[int, ...]


def _split(key: object) -> tuple[Any, Any]:
    parts = list(key) if isinstance(key, tuple) else [key]
    if any(part is None for part in parts):
        raise IndexError("None would add an axis, but a result has exactly 2")
    ellipses = [k for k, part in enumerate(parts) if part is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if ellipses:
        parts[ellipses[0] : ellipses[0] + 1] = [slice(None)] * (3 - len(parts))
    if len(parts) > 2:
        raise IndexError(f"a matrix has 2 dimensions, but {len(parts)} were indexed")
    rows, cols, *_ = *parts, slice(None), slice(None)
    return rows, cols


def _numbers(call: Call, index: Any) -> NDArray[Any]:
    if isinstance(index, Selector | slice):
        raise IndexError("an index of 2 dimensions goes with numbers, not a slice or a Selector")
    items = call.on_host(index) if isinstance(index, Array) else np.asarray(index)
    return np.flatnonzero(items) if items.dtype == bool else items


def _pair(call: Call, rows: Any, cols: Any) -> Points:
    alike = isinstance(rows, Array) and isinstance(cols, Array) and rows.shape == cols.shape
    if alike and rows.ndim == 1 and not rows.boolean and not cols.boolean:
        return Points(rows, cols, rows.shape)
    rows, cols = _numbers(call, rows), _numbers(call, cols)
    try:
        shape = np.broadcast_shapes(rows.shape, cols.shape)
    except ValueError:
        raise IndexError(
            f"indices of shapes {rows.shape} and {cols.shape} cannot be paired into points; "
            "np.ix_ crosses them"
        ) from None
    rows, cols = (host_selector(np.broadcast_to(index, shape).ravel()) for index in (rows, cols))
    return Points(rows, cols, shape)


def _masked_points(call: Call, matrix: MatrixBase, mask: Any) -> Points | None:
    if not _create.is_sparse(mask):
        items = call.indices(mask)
        mask = call.on_host(items) if items.boolean else None
    if mask is None:
        return None
    if mask.shape != matrix.shape or mask.dtype != bool:
        raise IndexError(f"a mask of the whole matrix holds {matrix.shape} booleans")
    return _pair(call, *map(host_selector, mask.nonzero()))


def resolve(call: Call, matrix: MatrixBase, key: Any) -> Points | tuple[Any, Any]:
    """Points, or two indices that cross."""
    given = [part for part in key if part is not ...] if isinstance(key, tuple) else [key]
    whole = len(given) == 1 and getattr(given[0], "ndim", 0) == 2
    if whole and (points := _masked_points(call, matrix, given[0])):
        return points
    (height, width), (rows, cols) = matrix.shape, _split(key)
    rows = call.index(rows, height, matrix, 0)
    cols = call.index(cols, width, matrix, 1)
    dimensions = [index.ndim if isinstance(index, Array) else 0 for index in (rows, cols)]
    if sum(dimensions) < 2:
        return rows, cols
    if dimensions[0] == 2 and dimensions[1] > 0 and rows.cols == 1 and cols.rows == 1:
        if rows.row_stride != 1:
            rows = host_selector(_numbers(call, rows).ravel())
        return rows._replace(rows=1, cols=rows.rows * rows.cols, ndim=1), cols._replace(ndim=1)
    return _pair(call, rows, cols)


def read_points(call: Call, matrix: MatrixBase, points: Points) -> _core.Handle:
    """The result is made as a dense slice of nothing, and filled through a lease."""
    context, code = call.context._handle, matrix._code
    none = host_selector([])
    shape = (1, *points.shape)[-2:]
    nothing = _core.matrix_from_coo(context, shape, none, none, none._replace(dtype=code))
    result = _core.matrix_slice(nothing, None, None)
    lease = _core.matrix_lease(result, True, 0, True)
    address = _core.lease_describe(lease, 0)[1][0][0]
    values = Array(address, 1, points.rows.cols, 0, code, DEVICE)
    _core.matrix_lookup(matrix._handle, points.rows, points.cols, values)
    return result


def _single_value(matrix: MatrixBase, value: Any) -> Array | None:
    if not isinstance(value, np.generic | int | float):
        return None
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        if numpy_dtype(matrix._code).kind != "f":
            raise RangeError(f"the value {value} does not fit {matrix.dtype}")
        value = float(value)
    return host_array([value])


def count(call: Call, selector: Any, length: int) -> int:
    if isinstance(selector, Array) and selector.boolean and selector.location != HOST:
        selector = _core.selector_prepare(call.context._handle, selector, length)
    return _core.selector_count(selector, length)


def _source(call: Call, matrix: MatrixBase, value: Any, shape: tuple[int, int]) -> _core.Handle:
    """The value as a matrix of the selection's shape."""
    if isinstance(value, MatrixBase):
        for framework in value._frameworks:
            call.follow(framework)
        handle: _core.Handle = value._handle
        given = value.shape
    else:
        array = call.array(value)
        if array.ndim == 1 and shape == (array.cols, 1):
            array = array.as_column()
        context, given = call.context._handle, (array.rows, array.cols)
        handle = _core.matrix_from_dense(context, array)  # a copy: it may be the matrix's memory
    if given == shape:
        return handle
    if any(have not in (1, need) for have, need in zip(given, shape, strict=True)):
        raise ValueError(f"could not broadcast a value of shape {given} into shape {shape}")
    rows, cols = (
        None if have == need else host_selector(np.zeros(need, np.int32))
        for have, need in zip(given, shape, strict=True)
    )
    # Zeros are not spelled out for a target that would not store them.
    sparse = matrix.layout == "csr" or (isinstance(value, MatrixBase) and value.layout == "csr")
    options = call.transform(sparse)
    if sparse:
        handle = _core.matrix_slice(handle, None, None, options)
    repeated = _core.matrix_slice(handle, rows, cols, options)
    for axis in (0, 1):
        if given[axis] != shape[axis]:  # one name cannot match many
            _core.matrix_set_names(repeated, axis, None)
    return repeated


def write_block(call: Call, matrix: MatrixBase, rows: Any, cols: Any, value: object) -> None:
    rows, cols = call.selection(matrix, rows, cols)
    if single := _single_value(matrix, value):
        _core.matrix_fill(matrix._handle, rows, cols, single)
        return
    shape = (count(call, rows, matrix.shape[0]), count(call, cols, matrix.shape[1]))
    _core.matrix_assign(matrix._handle, rows, cols, _source(call, matrix, value, shape))


def write_points(call: Call, matrix: MatrixBase, points: Points, value: object) -> None:
    values = _single_value(matrix, value)
    if not values and not isinstance(value, MatrixBase) and len(points.shape) == 1:
        array = call.array(value)
        values = array if array.shape == points.shape else None
    if not values:
        height, width = (1, *points.shape)[-2:]
        source = MatrixBase._of(_source(call, matrix, value, (height, width)), call.context)
        values = host_array(_export.download(source).ravel())
    _core.matrix_assign_points(matrix._handle, points.rows, points.cols, values)
