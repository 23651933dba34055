"""Making the library's columns from what NumPy, pandas, Polars, PyArrow and Python hold."""

from __future__ import annotations

import sys
from datetime import timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matslice import _core
from matslice._arrays import as_numpy


def _address(array: NDArray[Any] | None) -> int | None:
    return None if array is None else array.ctypes.data


def _bits(flags: NDArray[Any]) -> NDArray[np.uint8]:
    return np.packbits(flags, bitorder="little")


def from_arrays(
    values: NDArray[Any],
    missing: NDArray[np.bool_] | None = None,
    categories: _core.Handle | None = None,
    ordered: bool = False,
) -> _core.Handle:
    """Durations become seconds, and what else is neither a number nor a boolean becomes text."""
    if values.ndim != 1:
        raise ValueError(f"a column has 1 dimension, not {values.ndim}")
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    if values.dtype.kind == "M" and np.isnat(values).any():
        missing = np.isnat(values) if missing is None else missing | np.isnat(values)
    kind, offsets = values.dtype.kind, None
    if kind == "b":
        data = _bits(values)
    elif kind in "iuf":
        wide = values.itemsize > 8
        data = np.ascontiguousarray(values, float if wide else values.dtype.newbyteorder("="))
    else:
        absent = np.zeros(len(values), bool) if missing is None else missing
        texts = [
            b"" if gone else item if isinstance(item, bytes) else str(item).encode(errors="replace")
            for item, gone in zip(values, absent.tolist(), strict=True)
        ]
        kind, data = "O", np.frombuffer(b"".join(texts) + b"\0", np.uint8)
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    valid = None if missing is None else _bits(~missing)
    arrays = map(_address, (data, offsets, valid))
    return _core.column_create(len(values), kind, data.itemsize, *arrays, categories, ordered)


def _from_objects(values: NDArray[Any], missing: NDArray[np.bool_]) -> _core.Handle:
    """Python's objects have the type that NumPy finds for those that are there."""
    present = values[~missing].tolist()
    if all(isinstance(item, timedelta) for item in present):
        present = [item / timedelta(seconds=1) for item in present]
    if present and all(isinstance(item, int | float | np.number | np.bool_) for item in present):
        typed = np.array(present)
        values = np.zeros(len(values), typed.dtype)
        values[~missing] = typed
    return from_arrays(values, missing if missing.any() else None)


def _from_pandas(series: Any) -> _core.Handle:
    array = getattr(series, "array", series)
    if hasattr(getattr(array.dtype, "pyarrow_dtype", None), "index_type"):  # a dictionary
        return from_any(array.__arrow_array__())
    if array.dtype == "category":
        return from_arrays(np.asarray(array.codes), None, from_any(array.categories), array.ordered)
    missing = np.asarray(array.isna())
    plain = getattr(array.dtype, "numpy_dtype", np.dtype(object))
    if plain.kind not in "biuf":
        return _from_objects(array.to_numpy(object), missing)
    nullable = not isinstance(array, sys.modules["pandas"].arrays.NumpyExtensionArray)
    return (
        from_arrays(array.to_numpy(plain, na_value=plain.type(0)), missing)
        if nullable
        else from_arrays(np.asarray(array))
    )


def _from_arrow(array: Any, integers: bool) -> _core.Handle:
    """Arrow's own conversion would make integers real if some are null."""
    if integers and (missing := np.asarray(array.is_null())).any():
        return from_arrays(np.asarray(array.fill_null(0)), missing)
    return from_any(np.asarray(array))


def _from_polars(series: Any, polars: Any) -> _core.Handle:
    ordered = series.dtype == polars.Enum
    if not ordered and series.dtype != polars.Categorical:
        return _from_arrow(series, series.dtype.is_integer())
    texts = series.cast(polars.String)
    categories = series.dtype.categories if ordered else texts.drop_nulls().unique().sort()
    codes = texts.cast(polars.Enum(categories)).to_physical().cast(polars.Int32).fill_null(-1)
    return from_arrays(codes.to_numpy(), None, from_any(categories), ordered)


def _from_pyarrow(array: Any, pyarrow: Any) -> _core.Handle:
    if not pyarrow.types.is_dictionary(array.type):
        return _from_arrow(array, pyarrow.types.is_integer(array.type))
    chunks = getattr(array, "chunks", [array])
    if any(chunk.dictionary.null_count for chunk in chunks):
        return from_any(array.cast(array.type.value_type))
    agreed = all(chunk.dictionary.equals(chunks[0].dictionary) for chunk in chunks)
    whole = pyarrow.chunked_array(chunks, array.type).combine_chunks()
    codes = whole.indices.cast("int32").fill_null(-1).to_numpy()
    return from_arrays(codes, None, from_any(whole.dictionary), array.type.ordered and agreed)


def from_any(values: Any) -> _core.Handle:
    """None, NaN among strings, and whatever the values' library calls missing, are missing."""
    pandas, polars, pyarrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if polars and isinstance(values, polars.Series):
        return _from_polars(values, polars)
    if pyarrow and isinstance(values, pyarrow.Array | pyarrow.ChunkedArray):
        return _from_pyarrow(values, pyarrow)
    if pandas and isinstance(
        values, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray
    ):
        return _from_pandas(values)
    if isinstance(values, np.ma.MaskedArray):
        return from_arrays(values.data, np.ma.getmaskarray(values))
    array = as_numpy(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, object)  # or NaN would become a string
    if array.dtype != object or array.ndim != 1:
        return from_arrays(array)
    if pandas:
        return _from_objects(array, pandas.isna(array))
    missing = [item is None or (isinstance(item, float) and np.isnan(item)) for item in array]
    return _from_objects(array, np.array(missing, bool))
