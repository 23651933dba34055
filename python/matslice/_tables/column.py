"""A column of a table."""

from __future__ import annotations

import importlib
import itertools
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from matslice import _core
from matslice._arrays import view_numpy
from matslice._names import Names, host_selector
from matslice._tables import convert


class _Info(NamedTuple):
    """As ms_column_info."""

    length: int
    kind: str
    width: int
    values: int
    offsets: int
    valid: int
    categories: _core.Handle | None
    ordered: bool


class _Memory:
    """An array of a column's, which NumPy takes without a copy and keeps alive."""

    def __init__(self, owner: _core.Handle, address: int, count: int, dtype: str) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "shape": (count,),
            "typestr": np.dtype(dtype).str,
            "data": (address, True),
        }


class Column:
    """Numbers, booleans, strings or categories that never change, of which some may be missing.

    It is made from a list, an array, or a column of pandas, Polars or PyArrow. Comparing it gives a
    mask, in which a missing value is unequal to everything.
    """

    _rows_of: Callable[[], object] | None = None  # the matrix whose row table has it, held weakly

    def __init__(self, values: object) -> None:
        self._adopt(values._handle if isinstance(values, Column) else convert.from_any(values))

    def _adopt(self, handle: _core.Handle) -> None:
        self._handle = handle
        self._info = _Info(*_core.column_describe(handle))

    @classmethod
    def _of(cls, handle: _core.Handle) -> Column:
        column = cls.__new__(cls)
        column._adopt(handle)
        return column

    def _view(self, address: int, count: int, dtype: str) -> NDArray[Any]:
        return np.asarray(_Memory(self._handle, address, count, dtype))

    def _flags(self, address: int) -> NDArray[np.bool_]:
        bits = self._view(address, -(-len(self) // 8), "u1")
        return np.unpackbits(bits, count=len(self), bitorder="little").view(bool)

    def _stored(self) -> NDArray[Any]:
        """The values or the codes, with anything where they are missing."""
        info = self._info
        if info.kind == "b":
            return self._flags(info.values)
        if info.kind != "O":
            return self._view(info.values, len(self), f"{info.kind}{info.width}")
        offsets = self._view(info.offsets, len(self) + 1, "i8").tolist()
        text = self._view(info.values, offsets[-1], "u1").tobytes()
        strings = (text[begin:end].decode() for begin, end in itertools.pairwise(offsets))
        return np.fromiter(strings, object, len(self))

    def __len__(self) -> int:
        return self._info.length

    @property
    def kind(self) -> Literal["number", "boolean", "string", "category"]:
        if self._info.categories is not None:
            return "category"
        return (
            "boolean"
            if self._info.kind == "b"
            else "string"
            if self._info.kind == "O"
            else "number"
        )

    @property
    def ordered(self) -> bool:
        """Whether it has categories that rise."""
        return self._info.ordered

    @property
    def missing(self) -> NDArray[np.bool_]:
        """A mask of the values that are missing, NaN among them."""
        info = self._info
        mask = ~self._flags(info.valid) if info.valid else np.zeros(len(self), bool)
        return mask | np.isnan(self._stored()) if info.kind == "f" else mask

    @cached_property
    def _coding(self) -> tuple[NDArray[Any], NDArray[Any]]:
        if self._info.categories is not None:
            return Column._of(self._info.categories)._stored(), self._stored()
        present, codes = ~self.missing, np.full(len(self), -1)
        categories, codes[present] = np.unique(self._stored()[present], return_inverse=True)
        return categories, codes

    @property
    def categories(self) -> NDArray[Any]:
        """Its categories; for a column of another kind, its distinct values in order."""
        return self._coding[0]

    @property
    def codes(self) -> NDArray[Any]:
        """The place of each value among the `categories`, or -1 where it is missing."""
        return self._coding[1]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Numbers that are missing are NaN, and other values None. Plain numbers are not copied."""
        missing = self.missing if self._info.valid else None
        if self.kind != "category":
            values = self._stored()
        elif len(self.categories) > 0:
            values = self.categories[self.codes]
        else:
            values = np.zeros(len(self), object)
        if missing is not None and missing.any():
            numbers = values.dtype.kind in "iuf"
            values = values.astype(
                values.dtype if values.dtype.kind == "f" else float if numbers else object
            )
            values[missing] = np.nan if numbers else None
        return np.array(values, dtype, copy=copy)

    def _numbers(self) -> NDArray[Any]:
        """For a model: reals as they are, and integers, booleans and codes as int64."""
        if self.kind == "string":
            return self.codes
        real = self._info.kind == "f" or (self.kind == "number" and self.missing.any())
        numbers = np.empty(
            len(self),
            f"f{self._info.width}" if self._info.kind == "f" else float if real else np.int64,
        )
        _core.column_to_vector(self._handle, view_numpy(numbers))
        return numbers

    def _as_names(self) -> Names:
        return Names._of(_core.column_to_names(self._handle))

    def __iter__(self) -> Iterator[Any]:
        items: list[Any] = np.asarray(self).tolist()
        return iter(items)

    def __getitem__(self, index: Any) -> Any:
        """One value, or for a slice, a list or a mask another column."""
        if isinstance(index, int | np.integer):
            return next(iter(Column._of(_core.column_select(self._handle, int(index)))))
        selector = index if isinstance(index, slice) else host_selector(index)
        return Column._of(_core.column_select(self._handle, selector))

    def _test(
        self, test: Callable[[NDArray[Any]], Any], per_row: bool = False
    ) -> NDArray[np.bool_]:
        """Categories are tested once each. What is missing fails."""
        if self.kind == "category" and not per_row:
            return np.asarray(np.append(test(self.categories), False)[self.codes], bool)
        values = np.asarray(self) if self.kind == "category" else self._stored()
        return np.asarray(np.logical_and(test(values), ~self.missing), bool)

    def _has_unordered_words(self) -> bool:
        return self.kind == "category" and not self.ordered and self.categories.dtype == object

    def _ranks(self, values: Any) -> NDArray[np.float64]:
        """The place of each value among the ordered categories, and NaN for a missing one."""
        other = Column(values if np.ndim(values) > 0 else [values])
        rank_of = {category: rank for rank, category in enumerate(self.categories.tolist())}
        ranks = np.array([*(rank_of.get(x, -1) for x in other.categories.tolist()), np.nan])
        if (unknown := ranks[other.codes] == -1).any():
            value = other[int(unknown.argmax())]
            raise ValueError(f"{value!r} is none of the column's ordered categories")
        return np.asarray(ranks[other.codes])

    def _compare(self, compare: Callable[[Any, Any], Any], other: Any) -> NDArray[np.bool_]:
        if compare is not operator.eq and self._has_unordered_words():
            raise TypeError("the column's categories have no order: choose some with isin")
        if compare is not operator.eq and self.ordered:
            return np.asarray(compare(self.codes, self._ranks(other)) & ~self.missing)
        if np.ndim(other) > 0:
            return self._test(lambda values: compare(values, np.asarray(other)), per_row=True)
        return self._test(lambda values: compare(values, other))

    def __eq__(self, other: object) -> Any:
        return self._compare(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __lt__(self, other: object) -> NDArray[np.bool_]:
        return self._compare(operator.lt, other)

    def __le__(self, other: object) -> NDArray[np.bool_]:
        return self._compare(operator.le, other)

    def __gt__(self, other: object) -> NDArray[np.bool_]:
        return self._compare(operator.gt, other)

    def __ge__(self, other: object) -> NDArray[np.bool_]:
        return self._compare(operator.ge, other)

    def __invert__(self) -> NDArray[np.bool_]:
        if self.kind != "boolean":
            raise TypeError(f"~ takes a boolean column, not one of kind {self.kind}")
        return self._test(np.logical_not)

    __hash__ = object.__hash__

    def isin(self, values: Iterable[object]) -> NDArray[np.bool_]:
        """A mask of the values that are among these."""
        if isinstance(values, str):
            raise TypeError("isin takes a list of values, not one str")
        wanted = set(values)
        if self._info.kind == "f":  # as == does, which rounds to the column's type
            real = np.dtype(f"f{self._info.width}").type
            wanted |= {float(real(item)) for item in wanted if isinstance(item, float)}
        return self._test(lambda items: [item in wanted for item in items.tolist()])

    def _pandas_array(self) -> Any:
        pandas, info = importlib.import_module("pandas"), self._info
        if self.kind == "category":
            return pandas.Categorical.from_codes(self.codes, self.categories, self.ordered)
        if not info.valid or info.kind == "f":
            return np.asarray(self)
        if info.kind == "O":
            return pandas.array(np.asarray(self), "string")
        masked = pandas.arrays.BooleanArray if info.kind == "b" else pandas.arrays.IntegerArray
        return masked(self._stored(), self.missing)

    def to_pandas(self) -> Any:
        """A Series, which shares the column's numbers and cannot be written to."""
        return importlib.import_module("pandas").Series(self._pandas_array(), copy=False)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return _core.column_export(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        info = self._info
        categories = None if info.categories is None else Column._of(info.categories)
        missing = self.missing if info.valid else None
        return _rebuild, (self._stored(), missing, categories, info.ordered)

    def __repr__(self) -> str:
        shown = [*map(repr, self[:5]), *["..."] * (len(self) > 5)]
        return f"<matslice.Column of {len(self)}, {self.kind}: {', '.join(shown)}>"


def _rebuild(
    values: NDArray[Any],
    missing: NDArray[np.bool_] | None,
    categories: Column | None,
    ordered: bool,
) -> Column:
    """Stored pickles name this function, and call it with these arguments."""
    handle = None if categories is None else categories._handle
    return Column._of(convert.from_arrays(values, missing, handle, ordered))
