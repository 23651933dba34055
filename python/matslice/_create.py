"""Making the library's matrices from other libraries' arrays."""

import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from matslice import _core
from matslice._arrays import (
    DEVICE,
    HOST,
    I32,
    I64,
    Array,
    dtype_of,
    host_array,
    numpy_at,
    view_capsule,
)
from matslice._call import Call, check_gpu, gpu_of
from matslice._context import Context, as_context
from matslice._errors import RangeError
from matslice._streams import LEGACY_STREAM, framework_of, torch_stream


def is_sparse(data: Any) -> bool:
    """Whether it is a sparse matrix of SciPy, CuPy or PyTorch."""
    if framework_of(data) is torch_stream:
        return str(data.layout) != "torch.strided"
    return hasattr(data, "tocsr")


def is_anndata(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("anndata"), "AnnData", ()))


def values_of_anndata(data: Any) -> Any:
    """Its X, in memory."""
    values = data.X
    if values is None:
        raise TypeError("the AnnData has no X")
    return values.to_memory() if hasattr(values, "to_memory") else values


def context_for(data: Any, context: Context | str | None) -> Context:
    """By default, an array that is on a GPU stays there."""
    if context is None:
        if framework_of(data) is torch_stream:
            gpu = data.device.index if data.is_cuda else None
        else:
            gpu = gpu_of(getattr(data, "data", None) if is_sparse(data) else data)
        if gpu is not None:
            context = f"cuda:{max(gpu, 0)}"
    return as_context(context)


def _in_place(call: Call, array: object) -> Array:
    try:
        return call.view(array)
    except (NotImplementedError, TypeError) as error:
        raise ValueError(f"a copy is forbidden, but {error}") from None


def _borrows(call: Call, array: Array, copy: bool | None) -> bool:
    borrows = array.location == DEVICE if copy is None else not copy
    if borrows:
        call.must_wait = False  # the matrix holds the array
    else:
        call.frameworks.clear()
    return borrows


def from_array(call: Call, array: Array, copy: bool | None) -> _core.Handle:
    if not _borrows(call, array, copy):
        return _core.matrix_from_dense(call.context._handle, array)
    if isinstance(array.owner, _core.Handle):
        return _core.dlpack_import(call.context._handle, array.owner)
    return _core.matrix_borrow_dense(call.context._handle, array, array.read_only)


def _indices(call: Call, name: str, values: Any) -> Array:
    vector = call.vector(name, values)
    if vector.dtype in (I32, I64) or vector.location == DEVICE:
        return vector
    if vector.cols > 0 and np.asarray(values).dtype.kind != "u":
        raise TypeError(f"{name} must be integers")
    return host_array(values, np.int64)


def from_csr(
    call: Call, parts: tuple[Any, Any, Any], shape: tuple[int, int], copy: bool | None
) -> _core.Handle:
    if copy is False:
        for part in parts:
            _in_place(call, part)
    values = call.vector("values", parts[0])
    columns, offsets = _indices(call, "columns", parts[1]), _indices(call, "offsets", parts[2])
    if columns.cols != values.cols or offsets.cols != shape[0] + 1:
        raise ValueError(
            f"{shape[0]} rows and {values.cols} values need {shape[0] + 1} offsets and "
            f"{values.cols} columns, not {offsets.cols} and {columns.cols}"
        )
    if not values.location == columns.location == offsets.location:
        raise ValueError("some of the CSR arrays are on the device, and some on the host")
    csr = (shape[1], offsets, columns, values)
    if _borrows(call, values, copy):
        return _core.matrix_borrow_csr(call.context._handle, csr, copy is False)
    return _core.matrix_from_csr(call.context._handle, csr)


def from_coo(call: Call, parts: tuple[Any, Any, Any], shape: tuple[int, int]) -> _core.Handle:
    values = call.vector("values", parts[0])
    rows, columns = _indices(call, "rows", parts[1]), _indices(call, "columns", parts[2])
    if not values.cols == rows.cols == columns.cols:
        raise ValueError(f"{values.cols} values have {rows.cols} rows and {columns.cols} columns")
    if DEVICE in (values.location, rows.location, columns.location):
        raise ValueError("entries are taken from the host: convert those on a device to CSR")
    return _core.matrix_from_coo(call.context._handle, shape, rows, columns, values)


def _may_wrap(coo: Any) -> bool:
    """Whether PyTorch would add up repeats in an integer type."""
    return not coo.is_coalesced() and "int" in str(coo.dtype)


def _from_sparse(call: Call, data: Any, copy: bool | None) -> _core.Handle:
    if len(data.shape) != 2:
        raise ValueError(f"the array has {len(data.shape)} dimensions, but a matrix has 2")
    shape, from_torch = (data.shape[0], data.shape[1]), framework_of(data) is torch_stream
    layout = str(data.layout).removeprefix("torch.sparse_") if from_torch else data.format
    if copy is False and layout != "csr":
        raise ValueError(f"a copy is forbidden, but the matrix is {layout} and not csr")
    if from_torch and layout == "coo" and _may_wrap(data):
        entries = data.cpu()
        return from_coo(call, (entries._values(), *entries._indices()), shape)
    if from_torch:
        csr = data.detach().to_sparse_csr()
        return from_csr(call, (csr.values(), csr.col_indices(), csr.crow_indices()), shape, copy)
    # SciPy's own conversion is needed for booleans, whose repeats do not add up.
    if layout == "coo" and isinstance(data.data, np.ndarray) and data.dtype != bool:
        return from_coo(call, (data.data, data.row, data.col), shape)
    csr = data.tocsr()
    return from_csr(call, (csr.data, csr.indices, csr.indptr), shape, copy)


def from_any(call: Call, data: Any, copy: bool | None) -> _core.Handle:
    """Afterwards the call's frameworks are those with whom the matrix shares memory."""
    if is_sparse(data):
        return _from_sparse(call, data, copy)
    array = _in_place(call, data) if copy is False else call.array(data)
    if array.ndim == 0:
        raise ValueError("a matrix is made from an array, not from a single value")
    return from_array(call, array, copy)


def from_capsule(capsule: object, context: Context | str | None) -> tuple[_core.Handle, Context]:
    """A bare capsule was made for no stream in particular, which means the default one."""
    array = view_capsule(capsule, trusted=False)
    gpu = _core.dlpack_describe(array.owner)[4]  # -1 for managed memory
    home = "cpu" if array.location == HOST else f"cuda:{max(gpu, 0)}"
    context = as_context(context or home)
    if array.location == DEVICE:
        check_gpu(context, gpu)
        context.follow_stream(LEGACY_STREAM)
    return _core.dlpack_import(context._handle, array.owner), context


def _fill(address: int, name: str, values: object, shape: tuple[int, ...], kind: Any) -> None:
    array = np.asarray(values)
    if array.shape != shape:
        raise ValueError(f"the source gave {name} of shape {array.shape} instead of {shape}")
    if array.size > 0:
        dtype = np.dtype(kind)
        # The library cannot be called from here, so NumPy says whether they fit.
        with np.errstate(all="ignore"):
            converted = array.astype(
                dtype, casting="unsafe" if array.dtype.kind in "iu" else "same_kind", copy=False
            )
        if converted is not array:
            lost = (
                np.isinf(converted) > np.isinf(array) if dtype.kind == "f" else converted != array
            )
            if lost.any():
                raise RangeError(f"the source gave {array[lost][0]}, which does not fit {dtype}")
        np.copyto(numpy_at(address, array.size, dtype).reshape(shape), converted)


def from_source(
    context: Context,
    read: Callable[[int, int], Any],
    shape: tuple[int, int],
    code: int,
    offsets: Any,
) -> tuple[_core.Handle, object]:
    """The matrix, and the reader that its users must hold. The library's reference is weak, since
    the garbage collector could not see a cycle through it."""
    dtype = dtype_of(code)
    if offsets is not None:
        offsets = np.asarray(offsets).astype(np.int64, casting="same_kind")
        if offsets.shape != (shape[0] + 1,):
            raise ValueError(f"{shape[0]} rows need {shape[0] + 1} offsets")

    def fill(first: int, count: int, columns_at: int, values_at: int) -> None:
        rows = read(first, first + count)
        if offsets is None:
            _fill(values_at, "rows", rows, (count, shape[1]), dtype)
            return
        entries = (int(offsets[first + count] - offsets[first]),)
        values, columns = rows
        _fill(values_at, "values", values, entries, dtype)
        _fill(columns_at, "columns", columns, entries, np.int64)

    vector = None if offsets is None else host_array(offsets)
    return _core.matrix_from_source(weakref.proxy(fill), context._handle, shape, code, vector), fill
