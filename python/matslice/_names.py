"""The names of rows and columns."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matslice import _core
from matslice._arrays import Array, as_numpy, host_array, view_numpy

# In the order of ms_names_kind.
ROW_NAMES, COLUMN_NAMES, LABELS, QUERY_IDS = KINDS = range(4)


def _encode(names: Iterable[str]) -> tuple[bytes, ...]:
    if isinstance(names, str):
        raise TypeError("names come in a list, not as one str")
    try:
        return tuple(str.encode(name, errors="surrogateescape") for name in names)
    except TypeError:
        raise TypeError("names come in a list of str") from None


def host_selector(index: object) -> Array:
    """A list of integers or a mask, from anything that NumPy makes an array of."""
    array = as_numpy(index)
    kind = array.dtype.kind
    if array.ndim > 2:
        raise IndexError(f"an index has {array.ndim} dimensions, but a result has 2")
    if kind not in "biu" and array.size > 0:
        raise IndexError(f"an index holds integers or booleans, not {array.dtype}")
    if kind == "u" and array.size > 0 and array.max() >= 1 << 63:
        raise IndexError(f"index {array.max()} is outside its axis")
    return host_array(array, None if kind == "b" or array.dtype == np.int32 else np.int64)


class Names(Sequence[str]):
    """A list of strings that never changes."""

    def __init__(self, names: Iterable[str]) -> None:
        if hasattr(names, "_as_names"):  # a column of a table
            names = names._as_names()
        self._handle: _core.Handle = (
            names._handle if isinstance(names, Names) else _core.names_create(_encode(names))
        )

    @classmethod
    def _of(cls, handle: _core.Handle) -> "Names":
        names = cls.__new__(cls)
        names._handle = handle
        return names

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Names":
        """The lines of a text file."""
        return cls._of(_core.names_read(os.fsencode(path)))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Saves the names, one to a line."""
        _core.names_write(self._handle, os.fsencode(path))

    def find(self, wanted: Iterable[str]) -> NDArray[np.int64]:
        """Where each wanted name is. Raises IndexError for one that is missing or ambiguous."""
        encoded = _encode(wanted)
        indices = np.empty(len(encoded), np.int64)
        _core.names_find(self._handle, encoded, view_numpy(indices))
        return indices

    def __len__(self) -> int:
        return _core.names_count(self._handle)

    def __iter__(self) -> Iterator[str]:
        return (_core.names_get(self._handle, k) for k in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice | ArrayLike) -> "Names": ...
    def __getitem__(self, index: Any) -> "str | Names":
        if isinstance(index, int | np.integer):
            return _core.names_get(self._handle, range(len(self))[index])
        selector = index if isinstance(index, slice) else host_selector(index)
        return Names._of(_core.names_select(self._handle, selector))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Names | list | tuple) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (list(self),)

    def __repr__(self) -> str:
        shown = [*map(repr, self[:5]), *["..."] * (len(self) > 5)]
        return f"<{len(self)} matslice.Names: {', '.join(shown)}>"


def names_handle(names: Iterable[str] | None) -> _core.Handle | None:
    return None if names is None else Names(names)._handle


def may_hold_names(index: Any) -> bool:
    """Whether an index of pandas is of a type for text."""
    return bool(index.nlevels == 1 and index.dtype.kind not in "biufmM")


def _check_same_order(ours: list[str], theirs: list[Any]) -> None:
    """Names may differ in their places, as when one side has made repeated ones unique."""
    pairs = list(zip(ours, theirs, strict=True))
    shared = set(ours) & set(theirs)
    moved = shared - {our for our, their in pairs if our == their}
    for our, their in pairs:
        if our != their and (our in moved or {our, their} <= shared):
            raise ValueError(
                f"the index has {our!r} in another place than the matrix, but names that are "
                "repeated or unknown keep them from being matched: put them in the same order, "
                "or pass a plain array to go by position"
            )


def reordering(names: Names | None, index: Any) -> NDArray[np.intp] | None:
    """The place of each name in other names or in an index of pandas, if that has just these in
    another order. Raises ValueError if it has some of them in another order."""
    if names is None or index is None or len(names) != len(index):
        return None
    if not isinstance(index, Names):
        if not may_hold_names(index):
            return None
        index = [x if isinstance(x, str) else None for x in index.get_level_values(0).tolist()]
    ours, theirs = list(names), list(index)
    if ours == theirs:
        return None
    place_of = {name: place for place, name in enumerate(theirs)}
    places = np.array([place_of.get(name, -1) for name in ours], np.intp)
    if np.array_equal(np.sort(places), np.arange(len(ours))):
        return places
    if list(map(str, range(len(ours)))) not in (ours, theirs):
        _check_same_order(ours, theirs)
    return None
