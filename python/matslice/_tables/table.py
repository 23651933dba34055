"""A table: columns by their titles."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

from matslice import _core
from matslice._names import Names
from matslice._tables.column import Column


def put(table: _core.Handle | None, title: object, values: object) -> _core.Handle | None:
    if not isinstance(title, str):
        raise TypeError(f"the title of a column is a str, not {title!r}")
    return _core.table_put(table, title, Column(values)._handle)


def handle_of(columns: Any, in_order: Callable[[Any], Any]) -> _core.Handle | None:
    """From None, a Table, a mapping or a DataFrame."""
    if isinstance(columns := in_order(columns), Table):
        return columns._get()
    if not hasattr(columns, "items") and hasattr(columns, "to_dict"):  # Polars
        columns = columns.to_dict()
    if columns is not None and not hasattr(columns, "items"):
        raise TypeError(f"a table is a mapping or a DataFrame, not a {type(columns).__name__}")
    table = None
    for title, values in () if columns is None else columns.items():
        table = put(table, str(title), values if hasattr(columns, "iloc") else in_order(values))
    return table


class Table(MutableMapping[str, Column]):
    """A matrix's `row_table` or `column_table`. A column is read when it is first asked for.

    Setting or deleting a column changes that matrix alone.
    """

    def __init__(
        self,
        get: Callable[[], _core.Handle | None],
        set: Callable[[_core.Handle | None], None],
        names: Callable[[], Names | None],
        in_order: Callable[[Any], Any] = lambda values: values,
        rows_of: Callable[[], object] | None = None,
    ) -> None:
        self._get, self._set, self._names = get, set, names
        self._in_order, self._rows_of = in_order, rows_of

    def _titles(self) -> list[str]:
        handle = _core.table_titles(self._get())
        return [] if handle is None else list(Names._of(handle))

    def __iter__(self) -> Iterator[str]:
        return iter(self._titles())

    def __len__(self) -> int:
        return len(self._titles())

    def __contains__(self, title: object) -> bool:
        return title in self._titles()

    def __getitem__(self, title: str) -> Column:
        try:
            column = Column._of(_core.table_column(self._get(), str(title)))
        except IndexError as error:
            raise KeyError(str(error)) from None
        column._rows_of = self._rows_of
        return column

    def __setitem__(self, title: str, values: object) -> None:
        self._set(put(self._get(), title, self._in_order(values)))

    def __delitem__(self, title: str) -> None:
        if title not in self:
            raise KeyError(title)
        self._set(_core.table_put(self._get(), title, None))

    def to_pandas(self) -> Any:
        """A DataFrame whose index is the axis's names."""
        names = self._names()
        columns = {title: column._pandas_array() for title, column in self.items()}
        index = None if names is None else list(names)
        return importlib.import_module("pandas").DataFrame(columns, index)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _core.table_export(self._get())

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)

    def __repr__(self) -> str:
        return f"<matslice.Table: {', '.join(self) or 'no columns'}>"
