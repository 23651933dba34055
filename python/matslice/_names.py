"""The names of rows and columns."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from matslice import _core
from matslice._arrays import HOST, I32, I64, Array, host_array, to_numpy, view_numpy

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
    array = np.asarray(index)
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


def lasting(selector: object) -> object:
    """A selector that later changes to the caller's array leave alone; failing that, Ellipsis."""
    if not isinstance(selector, Array):
        return selector
    if selector.location != HOST:
        return ...
    items = to_numpy(selector)
    return host_selector(items if selector.dtype in (I32, I64) else items != 0)


class Naming:
    """A matrix's names of each kind, which are read or selected when they are first asked for."""

    __slots__ = ("_fetch", "_known")

    def __init__(self, fetch: Callable[[int], Names | None]) -> None:
        self._fetch = fetch
        self._known: dict[int, Names | None] = {}

    def get(self, kind: int) -> Names | None:
        if kind not in self._known:
            self._known[kind] = self._fetch(kind)
        return self._known[kind]

    def select(self, rows: object, cols: object) -> "Naming":
        """For a slice by two lasting selectors."""

        def fetch(kind: int) -> Names | None:
            selector = cols if kind == COLUMN_NAMES else rows
            names = None if selector is ... else self.get(kind)
            return None if names is None else Names._of(_core.names_select(names._handle, selector))

        return Naming(fetch)

    def transpose(self) -> "Naming":
        turned = {ROW_NAMES: COLUMN_NAMES, COLUMN_NAMES: ROW_NAMES}
        return Naming(lambda kind: self.get(turned[kind]) if kind in turned else None)


def stack_namings(parts: Sequence[Naming | None]) -> Naming | None:
    """A stack has the kinds of names that every part has, and those of columns if they agree."""
    namings = [part for part in parts if part]

    def fetch(kind: int) -> Names | None:
        lists = [found for naming in namings if (found := naming.get(kind)) is not None]
        if len(lists) < len(namings):
            return None
        if kind == COLUMN_NAMES:
            return lists[0] if all(other == lists[0] for other in lists[1:]) else None
        return Names(name for part in lists for name in part)

    return Naming(fetch) if len(namings) == len(parts) else None
