"""The chunks of Dask arrays, and the context that they live in."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

import dask.config
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from matslice._context import Context
from matslice._core import ArrayBuffer
from matslice._functions import stack
from matslice._matrix import Matrix, _rebuild

_contexts: dict[str, Context] = {}
_contexts_lock = threading.Lock()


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


def _as_numpy(value: Any) -> Any:
    """A download is read-only, since a write to it would not reach the chunk."""
    if type(value) in (list, tuple):
        return type(value)(map(_as_numpy, value))
    if isinstance(value, Chunk):
        value = value.__array__()
        value.flags.writeable = False
    return value


def _in_numpy(
    function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    return function(*map(_as_numpy, arguments), **{k: _as_numpy(x) for k, x in options.items()})


def _dimensions(index: Any) -> int | None:
    """Of a number or a list that matslice reads as NumPy does; -1 for a slice, and else None."""
    if isinstance(index, slice):
        return -1
    items = np.asarray(index)
    kinds = {0: "iu", 1: "iub"}.get(items.ndim, "")
    return items.ndim if items.dtype.kind in kinds else None


class Chunk(NDArrayOperatorsMixin, ArrayBuffer):
    """A matrix behind NumPy's rules.

    Indexing and concatenation run in matslice, and give a chunk of the same layout if they give two
    dimensions. Everything else downloads the chunk, and gives what NumPy does. That includes taking
    its buffer, by which a Dask cluster measures the pieces that it sends between workers.
    """

    ndim = 2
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

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __getitem__(self, key: Any) -> Any:
        parts = [_as_numpy(part) for part in (key if isinstance(key, tuple) else [key])]
        if parts and parts[0] is ... and len(parts) <= 3:
            parts[:1] = [slice(None)] * (3 - len(parts))
        parts += [slice(None)] * (2 - len(parts))
        dimensions = [_dimensions(part) for part in parts]
        if len(parts) > 2 or None in dimensions:
            return np.asarray(self.matrix)[_as_numpy(key)]
        matrix = self.matrix
        if dimensions == [1, 1]:
            return np.asarray(matrix[parts[0], parts[1]])[0]
        if 0 not in dimensions:
            return Chunk(matrix.slice(parts[0], parts[1], sparse=matrix.layout != "dense"))
        kept = tuple(slice(None) if count else 0 for count in dimensions)
        return np.asarray(matrix.slice(parts[0], parts[1]))[kept]

    def __setitem__(self, key: Any, value: Any) -> None:
        cells = np.asarray(self.matrix)
        cells[_as_numpy(key)] = _as_numpy(value)
        changed = Matrix(cells, self.matrix.context)
        sparse = self.matrix.layout != "dense"
        vars(self).update(vars(Chunk(changed.slice(sparse=True) if sparse else changed)))

    def copy(self) -> Chunk:
        return Chunk(stack([self.matrix]))

    @property
    def T(self) -> Chunk:
        return Chunk(self.matrix.T)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.matrix.__array__(dtype, copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.matrix.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.matrix.__dlpack_device__()

    def __bool__(self) -> bool:
        return bool(self.matrix)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        return _in_numpy(getattr(ufunc, method), arguments, options)

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        ours = _FUNCTIONS.get(function)
        result = ours(*arguments, **options) if ours else None
        return _in_numpy(function, arguments, options) if result is None else result

    def __getattr__(self, name: str) -> Any:
        if name not in _METHODS:
            raise AttributeError(f"a Chunk has no attribute {name!r}")
        return getattr(_as_numpy(self), name)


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


# Each gives None to leave a call to NumPy.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.concatenate: _concatenate,
    np.take: _take,
    np.zeros_like: _zeros_like,
}

# Those of NumPy's arrays that change nothing in place.
_METHODS = frozenset(
    "all any argmax argmin astype clip conj cumprod cumsum dot flatten imag item max mean min "  # noqa: SIM905
    "nonzero prod ravel real repeat reshape round squeeze std sum swapaxes tolist transpose var "
    "view".split()
)
