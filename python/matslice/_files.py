"""Reading files, and single values as text exactly as files have them."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypedDict, TypeGuard, Unpack, cast

from matslice import _core
from matslice._arrays import F64, DType, dtype_code, dtype_of, host_array, new_array, to_numpy
from matslice._base import LAYOUTS
from matslice._context import Context, Path, as_context
from matslice._errors import check_keywords, choice
from matslice._matrix import Matrix
from matslice._names import names_handle
from matslice._write import BASES, Progress, observer_of

_CHOICES = (None, True, False)
_JOINS = (None, "inner", "outer")

# One file, or several whose rows follow each other.
Paths: TypeAlias = Path | Iterable[Path]


class ReadOptions(TypedDict, total=False):
    """The options of the command line, of the same names. By default each is found out."""

    format: str | None
    dtype: object
    transpose: bool
    progress: Progress | None
    base: Literal[0, 1] | None
    cols: int | None
    header: bool | None
    row_names: bool | None
    separator: str | None
    decimal: str | None
    skip_rows: int
    row_names_from: str | None
    column_names_from: str | None
    text_columns: Iterable[str | int] | None
    bipartite: bool
    join: Literal["inner", "outer"] | None
    columns: Iterable[str] | None


class FileInfo(NamedTuple):
    format: str  # "mixed" for files of several
    shape: tuple[int, int]
    dtype: DType
    layout: str
    boolean: bool  # the file holds booleans, which have become uint8
    lazy: bool  # rows are read when they are first needed
    member: str | None
    others: list[str]  # the file's other matrices, each as it would follow "FILE:"
    stamp: int  # the same for as long as the file is unchanged
    file_rows: list[int]  # how many rows come from each file
    read_as: str | None  # what had to be chosen to read a text file


def _character(name: str, value: str | None) -> bytes:
    value = {"tab": "\t", "space": " "}.get(value or "", value)
    if value is not None and len(value.encode()) != 1:
        raise ValueError(f"{name} is one ASCII character, not {value!r}")
    return (value or "\0").encode()


def _list_of_titles(titles: Iterable[str | int] | None) -> str | None:
    """As a line of CSV."""
    titles = [titles] if isinstance(titles, str) else titles or ()
    return ",".join('"' + str(title).replace('"', '""') + '"' for title in titles) or None


def is_one_path(path: Paths) -> TypeGuard[Path]:
    return isinstance(path, str | bytes | os.PathLike)


def list_paths(path: Paths) -> list[Path]:
    if isinstance(path, set | frozenset):
        raise TypeError("a set of paths has no order for the rows: sort it")
    return [path] if is_one_path(path) else list(cast("Iterable[Path]", path))


def _read(path: Paths, options: ReadOptions, context: Context | None) -> _core.Handle:
    """A matrix, or with no context a file."""
    check_keywords(options, ReadOptions)
    paths = tuple(map(os.fsencode, list_paths(path)))
    join = choice("join", options.get("join"), _JOINS), names_handle(options.get("columns"))
    with observer_of(options.get("progress")) as observer:
        fields = (
            options.get("format"),
            dtype_code(options.get("dtype")),
            options.get("transpose"),
            observer,
            choice("base", options.get("base"), BASES),
            options.get("cols") or 0,
            choice("header", options.get("header"), _CHOICES),
            choice("row_names", options.get("row_names"), _CHOICES),
            _character("separator", options.get("separator")),
            _character("decimal", options.get("decimal")),
            options.get("skip_rows", 0),
            context._host_budget_bytes if context else 0,
            options.get("row_names_from"),
            options.get("column_names_from"),
            _list_of_titles(options.get("text_columns")),
            options.get("bipartite"),
        )
        single = is_one_path(path) and join == (0, None)
        if context is None:
            return (
                _core.file_open(paths[0], fields)
                if single
                else _core.file_open_many(paths, fields, join)
            )
        if single:
            return _core.matrix_read(context._handle, paths[0], fields)
        return _core.matrix_read_many(context._handle, paths, fields, join)


class File:
    """A file or a list of them, parsed or described but not loaded, which needs no context."""

    def __init__(self, path: Paths, **options: Unpack[ReadOptions]) -> None:
        self._lock = threading.Lock()
        self._handle = _read(path, options, None)
        format, shape, code, layout, *rest = _core.file_describe(self._handle)
        self.info = FileInfo(format, shape, dtype_of(code), LAYOUTS[layout], *rest)

    def load(self, context: Context | str | None = None) -> Matrix:
        """Hands the values to a new matrix, which can be done once."""
        context = as_context(context)
        with self._lock:
            handle = _core.file_load(self._handle, context._handle)
        return Matrix._of(handle, context)

    def close(self) -> None:
        """Lets go of the file. A matrix that was loaded from it stays valid."""
        self._handle = _core.CLOSED

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def open(
    path: Paths, context: Context | str | None = None, **options: Unpack[ReadOptions]
) -> Matrix:
    """The matrix in a file of any format, with its names and tables.

    "FILE:member" picks one of several. `column_names_from` and `row_names_from` take an axis's
    names from a column of its table.

    A list of paths gives one matrix, whose rows follow each other. The files must have the same
    column names, in any order, unless `join` is "inner" or "outer", or `columns` lists those to
    keep. A column that a file lacks is zero, and a 10x file in a list has its cells as rows.

    Large files are read lazily, and stay open until the matrix ends or is closed. If one is changed
    in place meanwhile, reading from it raises OSError.
    """
    context = as_context(context)
    return Matrix._of(_read(path, options, context), context)


def format_value(value: float, dtype: object = "float64") -> str:
    """The shortest text that reads back as the value, once that is cast to `dtype`."""
    held = new_array((1,), dtype_code(dtype) or F64)
    _core.vector_cast(host_array([value]), held)
    return _core.value_format(held)


def parse_value(text: str, dtype: object = "float64") -> Any:
    """All of `text` as one number, cast to `dtype`."""
    value = new_array((1,), dtype_code(dtype) or F64)
    _core.value_parse(text, value)
    return to_numpy(value)[0]
