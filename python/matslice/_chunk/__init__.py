"""The chunks of Dask arrays, and the context that they live in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import dask.config
import numpy as np
from dask.array.dispatch import numel_lookup
from numpy.typing import DTypeLike, NDArray

from matslice._chunk import work
from matslice._chunk.steps import Deviations, HasCells, Nonzero, as_numpy
from matslice._chunk.work import Axes
from matslice._context import Context
from matslice._core import ArrayBuffer
from matslice._functions import stack
from matslice._matrix import Matrix, _rebuild

_contexts: dict[str, Context] = {}
_contexts_lock = threading.Lock()


class _Variance(threading.local):
    """Dask takes a chunk's variance in steps: it counts the cells, sums them, and subtracts their
    mean. This carries one pass over the matrix from each step to the next."""

    chunk_id: int | None = None
    moments: work.Moments | None = None


_variance = _Variance()


def count_cells(chunk: Chunk, **options: Any) -> Any:
    """Dask's `numel`, which a mean calls with a type and a variance without."""
    _variance.chunk_id = None if "dtype" in options else id(chunk)
    _variance.moments = None
    return numel_lookup.dispatch(np.ndarray)(chunk, **options)


def context() -> Context:
    """This process's context for chunks, made on first use. Dask's configuration has its keywords,
    as in `dask.config.set({"matslice.budget_bytes": 2**30})`."""
    options = {key.replace("-", "_"): x for key, x in dask.config.get("matslice", {}).items()}
    device = options.pop("device", "auto")
    with _contexts_lock:
        if device not in _contexts:
            # Dask keeps the chunks, so a file's rows need no cache, and none beyond them are read.
            _contexts[device] = Context(device, **{"cache_bytes": 1, **options})
        return _contexts[device]


def _dimensions(index: Any) -> int | None:
    """Of a number or a list that matslice reads as NumPy does; -1 for a slice, and else None."""
    if isinstance(index, slice):
        return -1
    items = np.asarray(index)
    kinds = {0: "iu", 1: "iub"}.get(items.ndim, "")
    return items.ndim if items.dtype.kind in kinds else None


class Chunk(HasCells, ArrayBuffer):
    """A matrix behind NumPy's rules.

    Indexing, concatenation, sums, products, casts, scaling and log1p run in matslice, and keep its
    layout where they give a matrix of its shape. Everything else downloads the chunk, and gives
    what NumPy does. That includes taking its buffer, by which a Dask cluster measures the pieces
    that it sends between workers.
    """

    base = None  # as for an array that is no view
    __array_priority__ = 1.0

    def __init__(self, matrix: Matrix) -> None:
        if isinstance(matrix.dtype, str):
            raise TypeError("Dask arrays have NumPy's types, so cast bfloat16 with astype first")
        self.shape, self.dtype = matrix.shape, matrix.dtype
        self._stored_bytes = matrix.info.bytes
        self._held: Matrix | tuple[Any, ...] = matrix

    @property
    def matrix(self) -> Matrix:
        held = self._held
        if not isinstance(held, Matrix):
            held = self._held = _rebuild(held[0], held[1], held[2], held[3], context())
        return held

    def __getstate__(self) -> dict[str, Any]:
        """It arrives as arrays on the host, so a scheduler that only passes it on needs no GPU."""
        held = self._held
        return {**vars(self), "_held": held._contents() if isinstance(held, Matrix) else held}

    def __sizeof__(self) -> int:
        return self._stored_bytes

    def __repr__(self) -> str:
        return "<matslice.dask.Chunk: {} x {} {}>".format(*self.shape, self.dtype)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __getitem__(self, key: Any) -> Any:
        parts = [as_numpy(part) for part in (key if isinstance(key, tuple) else [key])]
        if parts and parts[0] is ... and len(parts) <= 3:
            parts[:1] = [slice(None)] * (3 - len(parts))
        parts += [slice(None)] * (2 - len(parts))
        dimensions = [_dimensions(part) for part in parts]
        if len(parts) > 2 or None in dimensions:
            return np.asarray(self.matrix)[as_numpy(key)]
        matrix = self.matrix
        if dimensions == [1, 1]:
            return np.asarray(matrix[parts[0], parts[1]])[0]
        if 0 not in dimensions:
            return Chunk(matrix.slice(parts[0], parts[1], sparse=matrix.layout != "dense"))
        kept = tuple(slice(None) if count else 0 for count in dimensions)
        return np.asarray(matrix.slice(parts[0], parts[1]))[kept]

    def __setitem__(self, key: Any, value: Any) -> None:
        cells = np.asarray(self.matrix)
        cells[as_numpy(key)] = as_numpy(value)
        changed = Matrix(cells, self.matrix.context)
        sparse = self.matrix.layout != "dense"
        vars(self).update(vars(Chunk(changed.slice(sparse=True) if sparse else changed)))

    def copy(self) -> Chunk:
        return Chunk(stack([self.matrix]))

    @property
    def T(self) -> Chunk:
        return Chunk(self.matrix.T)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: DTypeLike, *more: Any, **options: Any) -> Any:
        plain = not more and options.keys() <= {"copy"}
        if plain and self.size > 0 and np.dtype(dtype).kind == "b":
            return Nonzero(self.matrix, bool)
        result = work.cast(self.matrix, np.dtype(dtype)) if plain else None
        return np.asarray(self).astype(dtype, *more, **options) if result is None else Chunk(result)

    def _sum(self, axes: Axes, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        if _variance.chunk_id != id(self) or dtype.kind != "f" or self.size == 0:
            return work.total(self.matrix, axes, dtype)
        _variance.moments = work.Moments(self.matrix, axes)
        return _variance.moments.total().astype(dtype)

    def _deviations(self, mean: Any) -> Deviations | None:
        """If this is the step of a variance that follows its sum."""
        moments = _variance.moments if _variance.chunk_id == id(self) else None
        _variance.chunk_id = _variance.moments = None
        if moments is None or type(mean) is not np.ndarray or mean.dtype.kind != "f":
            return None
        shape = tuple(1 if axis in moments.axes else size for axis, size in enumerate(self.shape))
        return Deviations(self.matrix, moments, mean.copy()) if mean.shape == shape else None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.matrix.__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.matrix.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.matrix.__dlpack_device__()

    def __bool__(self) -> bool:
        return bool(self.matrix)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        ours = _UFUNCS.get(ufunc) if method == "__call__" and not options else None
        result = ours(*arguments) if ours else None
        if result is None:
            return super().__array_ufunc__(ufunc, method, *arguments, **options)
        return Chunk(result) if isinstance(result, Matrix) else result

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        ours = _FUNCTIONS.get(function)
        result = ours(*arguments, **options) if ours else None
        if result is None:
            return super().__array_function__(function, types, arguments, options)
        return result

    def __getattr__(self, name: str) -> Any:
        if name not in _METHODS:
            raise AttributeError(f"a Chunk has no attribute {name!r}")
        return getattr(as_numpy(self), name)


def _concatenate(parts: Sequence[Any], axis: int | None = 0, *more: Any, **options: Any) -> Any:
    alike = all(isinstance(part, Chunk) and part.dtype == parts[0].dtype for part in parts)
    if more or options or not alike or axis not in (0, 1, -1, -2):
        return None
    home = parts[0].matrix.context
    matrices = [x if x.context is home else Matrix(x, home) for x in (p.matrix for p in parts)]
    if axis in (0, -2) or len(parts) == 1:
        return Chunk(stack(matrices))
    return Chunk(stack(matrix.T for matrix in matrices).T)


def _take(chunk: Any, indices: Any, axis: int | None = None, *more: Any, **options: Any) -> Any:
    plain = isinstance(chunk, Chunk) and np.asarray(indices).dtype.kind in "iu"
    if more or options or not plain or axis not in (0, 1, -1, -2):
        return None
    return chunk[indices] if axis in (0, -2) else chunk[:, indices]


def _zeros_like(chunk: Chunk, *more: Any, **options: Any) -> Any:
    """Dask makes such a sample to learn the type that a mapped function gives."""
    zeros = np.zeros_like(np.broadcast_to(chunk.dtype.type(), chunk.shape), *more, **options)
    if zeros.ndim != 2 or zeros.dtype != chunk.dtype:
        return zeros
    return Chunk(Matrix(zeros, chunk.matrix.context))


def _is_plain(value: Any) -> bool:
    return type(value) in (np.ndarray, int, float) or isinstance(value, np.generic)


def _multiply(left: Any, right: Any) -> Any:
    chunk, factors = (left, right) if isinstance(left, Chunk) else (right, left)
    return work.scale(chunk.matrix, np.multiply, factors) if _is_plain(factors) else None


def _divide(chunk: Any, divisors: Any) -> Any:
    return work.scale(chunk.matrix, np.divide, divisors) if _is_plain(divisors) else None


def _transpose(chunk: Chunk, axes: Any = None) -> Any:
    return chunk.T if axes is None or tuple(axes) == (1, 0) else None


def _contract(left: Any, right: Any, left_axis: int, right_axis: int) -> Any:
    """The product of a chunk and an array, in either order, over one axis of each."""
    first = isinstance(left, Chunk)
    chunk, dense = (left, right) if first else (right, left)
    chunk_axis, dense_axis = (left_axis, right_axis) if first else (right_axis, left_axis)
    if isinstance(dense, Chunk) and dense.matrix.layout == "dense":
        dense = np.asarray(dense)
    if type(dense) is not np.ndarray or dense.ndim == 0 or chunk.size == 0:
        return None
    result = work.product(chunk.matrix, chunk_axis % 2, np.moveaxis(dense, dense_axis, 0))
    return result if first or result is None else result.T


def _matmul(left: Any, right: Any, *more: Any, **options: Any) -> Any:
    return None if more or options else _contract(left, right, -1, 0)


def _tensordot(left: Any, right: Any, axes: Any = 2) -> Any:
    pair = [axis for side in axes for axis in np.ravel(side)] if np.iterable(axes) else []
    return _contract(left, right, *pair) if len(pair) == 2 else None


# Each of these gives None to leave a call to NumPy.
_UFUNCS: dict[Any, Callable[..., Any]] = {
    np.multiply: _multiply,
    np.divide: _divide,
    np.log1p: lambda chunk: work.log1p(chunk.matrix),
    np.subtract: lambda left, right: left._deviations(right) if isinstance(left, Chunk) else None,
    np.matmul: _matmul,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.dot: _matmul,
    np.tensordot: _tensordot,
    np.transpose: _transpose,
    np.concatenate: _concatenate,
    np.take: _take,
    np.zeros_like: _zeros_like,
}

# Those of NumPy's arrays that change nothing in place.
_METHODS = frozenset(
    "all any argmax argmin clip conj cumprod cumsum dot flatten imag item max mean min "  # noqa: SIM905
    "nonzero prod ravel real repeat reshape round squeeze std swapaxes tolist var "
    "view".split()
)
