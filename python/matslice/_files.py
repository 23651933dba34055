"""Matrices in files."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, TypedDict, Unpack

import matslice
from matslice import _core
from matslice._arrays import DType, dtype_code, dtype_of
from matslice._context import Context, Path, as_context
from matslice._errors import FileWarning, check_keywords, choice
from matslice._names import names_handle

if TYPE_CHECKING:
    from matslice._matrix import Matrix

# Takes the units of work that are done, and their total, which is 0 if it is not known.
Progress: TypeAlias = Callable[[int, int], object]

LAYOUTS = ("dense", "csr", "mixed")
_BASES = (None, 0, 1)
_CHOICES = (None, True, False)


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


class FileInfo(NamedTuple):
    format: str
    shape: tuple[int, int]
    dtype: DType
    layout: str
    boolean: bool  # the file holds booleans, which have become uint8
    lazy: bool  # rows are read when they are first needed
    member: str | None
    others: list[str]  # the file's other matrices, each as it would follow "FILE:"
    stamp: int  # the same for as long as the file is unchanged


@contextmanager
def _observer(progress: Progress | None) -> Iterator[Callable[[Any], None]]:
    """Warnings wait until the library has returned. Ctrl-C, or any exception, stops the call."""
    messages: list[bytes] = []

    def observe(news: bytes | tuple[int, int]) -> None:
        if isinstance(news, bytes):
            messages.append(news)
        elif progress:
            progress(*news)

    yield observe
    for message in messages:
        warnings.warn(message.decode(errors="replace"), FileWarning, stacklevel=5)


def _character(name: str, value: str | None) -> bytes:
    if value is not None and len(value.encode()) != 1:
        raise ValueError(f"{name} is one ASCII character, not {value!r}")
    return (value or "\0").encode()


class File:
    """A file that is parsed or described but not yet loaded, which needs no context."""

    def __init__(self, path: Path, **options: Unpack[ReadOptions]) -> None:
        self._open(path, options, 0)

    def _open(self, path: Path, options: ReadOptions, host_budget_bytes: int) -> None:
        check_keywords(options, ReadOptions)
        self._lock = threading.Lock()
        with _observer(options.get("progress")) as observer:
            self._handle = _core.file_open(
                os.fsencode(path),
                options.get("format"),
                dtype_code(options.get("dtype")),
                options.get("transpose"),
                observer,
                choice("base", options.get("base"), _BASES),
                options.get("cols") or 0,
                choice("header", options.get("header"), _CHOICES),
                choice("row_names", options.get("row_names"), _CHOICES),
                _character("separator", options.get("separator")),
                _character("decimal", options.get("decimal")),
                options.get("skip_rows", 0),
                host_budget_bytes,
            )
        format, shape, code, layout, *rest = _core.file_describe(self._handle)
        self.info = FileInfo(format, shape, dtype_of(code), LAYOUTS[layout], *rest)

    def load(self, context: Context | str | None = None) -> Matrix:
        """Hands the values to a new matrix, which can be done once."""
        context = as_context(context)
        with self._lock:
            handle = _core.file_load(self._handle, context._handle)
        return matslice.Matrix._of(handle, context)

    def close(self) -> None:
        """Lets go of the file. A matrix that was loaded from it stays valid."""
        self._handle = _core.CLOSED

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def open(
    path: Path, context: Context | str | None = None, **options: Unpack[ReadOptions]
) -> Matrix:
    """The matrix in a file of any format, with its names. "FILE:member" picks one of several.

    Large files are read lazily, and stay open until the matrix ends or is closed. If one is changed
    in place meanwhile, reading from it raises OSError.
    """
    context = as_context(context)
    with object.__new__(File) as file:
        file._open(path, options, context._host_budget_bytes)
        return file.load(context)


def output_format(path: Path, format: str | None = None) -> str:
    """The format that `Matrix.write` would use. It raises as that would if there is none."""
    return _core.format_for_output(os.fsencode(path), format)


def write(
    matrix: Matrix,
    path: Path,
    format: str | None,
    given: tuple[Iterable[str] | None, ...],
    base: int | None,
    progress: Progress | None,
) -> None:
    names = tuple(map(names_handle, given))
    with matrix._call(), _observer(progress) as observer:
        base_code = choice("base", base, _BASES)
        _core.matrix_write(matrix._handle, os.fsencode(path), format, observer, names, base_code)
