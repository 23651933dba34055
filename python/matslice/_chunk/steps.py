"""Dask takes a variance as sum((x - mean)**2), and a count as x.astype(bool).astype(int).sum(). The
steps in between would be dense, so they are put off until it is known that no sum follows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from matslice._chunk import work
from matslice._chunk.work import Axes
from matslice._matrix import Matrix


class HasCells(NDArrayOperatorsMixin):
    """What can stand for a NumPy array, and leaves to that all that it does not know."""

    ndim = 2
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def _sum(self, axes: Axes, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """With both dimensions kept."""
        raise NotImplementedError

    def sum(self, *arguments: Any, **options: Any) -> Any:
        return np.sum(self, *arguments, **options)  # type: ignore[call-overload]

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        return in_numpy(getattr(ufunc, method), arguments, options)

    def __array_function__(
        self, function: Any, types: object, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        result = _sum(*arguments, **options) if function is np.sum else None
        return in_numpy(function, arguments, options) if result is None else result


def as_numpy(value: Any) -> Any:
    """A download is read-only, since a write to it would not reach the chunk."""
    if type(value) in (list, tuple):
        return type(value)(map(as_numpy, value))
    if isinstance(value, HasCells):
        value = np.asarray(value).view()
        value.flags.writeable = False
    return value


def in_numpy(
    function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    return function(*map(as_numpy, arguments), **{k: as_numpy(x) for k, x in options.items()})


def _sum(cells: Any, axis: Any = None, dtype: Any = None, *more: Any, **options: Any) -> Any:
    keep = options.pop("keepdims", False)
    if more or options or not isinstance(cells, HasCells) or cells.size == 0 or axis == ():
        return None
    axes = (0, 1) if axis is None else tuple(sorted(normalize_axis_tuple(axis, 2)))
    sums = cells._sum(axes, np.sum(np.zeros(0, cells.dtype), dtype=dtype).dtype)
    return sums if keep or sums is None else sums.squeeze(axes)[()]


class PutOff(HasCells):
    """An array that is computed from a matrix once something other than its sum is asked for."""

    def __init__(self, matrix: Matrix, dtype: DTypeLike) -> None:
        self._matrix = matrix
        self.shape, self.dtype = matrix.shape, np.dtype(dtype)
        self._cells: NDArray[Any] | None = None

    def _compute(self, cells: NDArray[Any]) -> NDArray[Any]:
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._cells is None:
            self._cells = self._compute(np.asarray(self._matrix))
        return np.array(self._cells, dtype, copy=copy)

    def __sizeof__(self) -> int:
        return self._matrix.info.bytes if self._cells is None else self._cells.nbytes

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[as_numpy(key)]

    def __setitem__(self, key: Any, value: Any) -> None:
        np.asarray(self)[as_numpy(key)] = as_numpy(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def __reduce__(self) -> Any:
        return np.asarray, (np.asarray(self),)


class Nonzero(PutOff):
    """Whether each cell is not zero, in any type."""

    def _compute(self, cells: NDArray[Any]) -> NDArray[Any]:
        return cells.astype(bool).astype(self.dtype)

    def astype(self, dtype: DTypeLike, *more: Any, **options: Any) -> Any:
        if more or options or self._cells is not None or np.dtype(dtype).kind not in "iuf":
            return np.asarray(self).astype(dtype, *more, **options)
        return Nonzero(self._matrix, dtype)

    def _sum(self, axes: Axes, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        if self._cells is not None:
            return None
        return work.count(self._matrix, axes).astype(np.int64).astype(dtype)


class Deviations(PutOff):
    """The cells less their mean along some axes, or the squares of that."""

    def __init__(
        self, matrix: Matrix, moments: work.Moments, mean: NDArray[Any], power: int = 1
    ) -> None:
        super().__init__(matrix, np.result_type(matrix.dtype, mean.dtype))
        self._moments, self._mean, self._power = moments, mean, power

    def _compute(self, cells: NDArray[Any]) -> NDArray[Any]:
        deviations: NDArray[Any] = (cells - self._mean) ** self._power
        return deviations

    def __pow__(self, power: Any) -> Any:
        if type(power) is int and power == 2 and self._power == 1 and self._cells is None:
            return Deviations(self._matrix, self._moments, self._mean, power)
        return np.asarray(self) ** power

    def _sum(self, axes: Axes, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        step = self._power, axes, dtype.kind
        if self._cells is not None or step != (2, self._moments.axes, "f"):
            return None
        return self._moments.squares(self._mean).astype(dtype)
