"""Handing a matrix's values to other libraries."""

from __future__ import annotations

import importlib
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matslice import _core
from matslice._arrays import (
    BF16,
    DLPACK_CPU,
    DLPACK_CUDA,
    F16,
    F32,
    F64,
    I32,
    I64,
    dtype_of,
    new_array,
    numpy_dtype,
    to_numpy,
    view_numpy,
)
from matslice._base import MatrixBase
from matslice._call import Call
from matslice._context import Context, default_context
from matslice._errors import RangeError, StateError
from matslice._lease import Lease
from matslice._streams import (
    LEGACY_STREAM,
    cupy_stream,
    loaded_frameworks,
    stream_address,
    stream_owner,
    torch_stream,
)


def _index_type(entries: int) -> int:
    return I32 if entries < 2**31 else I64


def unnamed_copy(
    matrix: MatrixBase, sparse: bool, rows: slice | None = None, dtype: object = None
) -> MatrixBase:
    """A copy for which no names are read from a file."""
    with Call.on(matrix) as call:
        options = (*call.transform(sparse, dtype=dtype), True)
        return MatrixBase._of(_core.matrix_slice(matrix._handle, rows, None, options), call.context)


def download(matrix: MatrixBase) -> NDArray[Any]:
    array = np.empty(matrix.shape, numpy_dtype(matrix._code))
    with Call.on(matrix):
        _core.matrix_download_dense(matrix._handle, view_numpy(array))
    return array


def download_csr(matrix: MatrixBase) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The values, columns and offsets of a CSR matrix."""
    (rows, cols), room = matrix.shape, matrix.nnz
    index = _index_type(room)
    offsets, columns = new_array((rows + 1,), index), new_array((room,), index)
    values = new_array((room,), matrix._code)
    with Call.on(matrix):
        nnz = _core.matrix_download_csr(matrix._handle, (cols, offsets, columns, values))
    data = to_numpy(values) if matrix._code == BF16 else values.owner
    return data[:nnz], columns.owner[:nnz], offsets.owner


def to_scipy(matrix: MatrixBase) -> Any:
    sparse = importlib.import_module("scipy.sparse")
    if matrix.layout != "csr" or matrix._code == F16:
        matrix = unnamed_copy(matrix, True, dtype=numpy_dtype(F32) if matrix._code == F16 else None)
    result = sparse.csr_matrix(download_csr(matrix), shape=matrix.shape)
    result.has_canonical_format = True
    return result


def dlpack_device(matrix: MatrixBase) -> tuple[int, int]:
    gpu = matrix.context._gpu
    return (DLPACK_CPU, 0) if gpu is None else (DLPACK_CUDA, gpu)


def _capsules(
    matrix: MatrixBase, stream: int | None, index_type: int, copy: bool | None, versioned: bool
) -> tuple[object, ...]:
    """One for a dense matrix; given an index type, three for CSR. A stream of None is ours."""
    gpu = matrix.context._gpu
    consumers, owners = [], None
    if gpu is not None and stream is not None:
        consumers = [framework for framework in loaded_frameworks() if framework(gpu) == stream]
        owners = [
            stream_owner(framework, gpu) for framework in consumers if framework is cupy_stream
        ]
    # To be written through, read-only arrays would have to be copied first.
    read_only = copy is False and matrix.info.read_only_bytes > 0
    if read_only and not versioned:
        raise BufferError("the matrix is read-only, which DLPack can say only from version 1.0")
    if not copy:
        matrix._make_batches()
    arguments = (matrix._handle, index_type != 0, stream, index_type, read_only)
    with Call.on(matrix):
        try:
            capsules = _core.dlpack_export(*arguments, copy, versioned, owners or None)
        except NotImplementedError:
            if copy is False:
                raise BufferError("borrowed host memory gets to a GPU only as a copy") from None
            return _core.dlpack_export(*arguments, True, versioned, owners or None)
    if not copy:
        matrix._share_with(consumers)
    return capsules


def _on_host(matrix: MatrixBase) -> MatrixBase:
    values = new_array(matrix.shape, matrix._code)
    with Call.on(matrix):
        _core.matrix_download_dense(matrix._handle, values)
    context = default_context("cpu")
    return MatrixBase._of(_core.matrix_borrow_dense(context._handle, values, False), context)


def dlpack(
    matrix: MatrixBase,
    stream: Any,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    if matrix.layout != "dense":
        raise BufferError("DLPack holds dense arrays: export m[:, :], or use to_torch or to_cupy")
    if device is not None and tuple(device) != dlpack_device(matrix):
        if device[0] != DLPACK_CPU or copy is False:
            raise BufferError(f"the matrix is on {matrix.context.device}, not on device {device}")
        matrix = _on_host(matrix)
    if matrix.context._gpu is None or stream == -1:
        address = None
    else:
        address = LEGACY_STREAM if stream is None else stream_address(stream)
    versioned = max_version is not None and max_version[0] >= 1
    return _capsules(matrix, address, 0, copy, versioned)[0]


def cuda_array_interface(matrix: MatrixBase) -> dict[str, Any]:
    """A consumer holds the matrix and never says when it is done, so the matrix holds the lease."""
    if matrix.context._gpu is None or matrix.layout != "dense" or matrix._code == BF16:
        raise AttributeError(
            "only a dense matrix on a GPU, and not of bfloat16, has this interface"
        )
    try:
        lease = Lease(matrix, True, None, True)
    except (NotImplementedError, StateError) as error:
        raise AttributeError(str(error)) from None
    matrix._interface = matrix._interface or lease.blocks[0].values
    interface: dict[str, Any] = matrix._interface.__cuda_array_interface__
    return interface


class _Exported:
    """A capsule that was made for its consumer's stream already."""

    def __init__(self, capsule: object, device: tuple[int, int]) -> None:
        self._capsule, self._device = capsule, device

    def __dlpack__(self, **options: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device


def _as_csr(matrix: MatrixBase) -> MatrixBase:
    return matrix if matrix.layout == "csr" else unnamed_copy(matrix, True)


def empty_tensor(shape: tuple[int, int], code: int, context: Context) -> Any:
    """From PyTorch's allocator."""
    torch = importlib.import_module("torch")
    return torch.empty(shape, dtype=getattr(torch, str(dtype_of(code))), device=context.device)


def csr_tensor(matrix: MatrixBase, own: bool) -> Any:
    """Of a CSR matrix. It shares the matrix's values unless it is to `own` all of its arrays."""
    torch, gpu = importlib.import_module("torch"), matrix.context._gpu
    if gpu is not None:
        torch.cuda.init()
    index = _index_type(matrix.nnz)
    capsules = _capsules(matrix, None if gpu is None else torch_stream(gpu), index, None, False)
    values, columns, offsets = (x.clone() if own else x for x in map(torch.from_dlpack, capsules))
    return torch.sparse_csr_tensor(offsets, columns, values, matrix.shape, check_invariants=False)


def to_torch(matrix: MatrixBase, copy: bool) -> Any:
    dense = matrix.layout == "dense"
    if copy and dense:
        out = empty_tensor(matrix.shape, matrix._code, matrix.context)
        with Call.on(matrix) as call:
            _core.matrix_slice_into(
                matrix._handle, None, None, call.transform(), call.output(out, 2)
            )
        return out
    if copy:
        return csr_tensor(unnamed_copy(matrix, True), own=True)
    torch = importlib.import_module("torch")
    tensor = torch.from_dlpack(matrix) if dense else csr_tensor(_as_csr(matrix), own=False)
    matrix._tensors = (*(x for x in matrix._tensors if x() is not None), weakref.ref(tensor))
    return tensor


def _as_floats(matrix: MatrixBase, cupy: Any) -> MatrixBase:
    """CuPy's sparse matrices hold float32 or float64."""
    if matrix._code in (F32, F64):
        return _as_csr(matrix)
    if matrix._code == I64:
        with Lease(unnamed_copy(matrix, True), False, None, True) as lease:
            values = cupy.asarray(lease.blocks[0].values)
            floats = values.astype("float64")
            if not ((floats < 2.0**63) & (floats.astype("int64") == values)).all():
                raise RangeError(
                    "CuPy's sparse matrices hold floats, which would round some values"
                )
    return unnamed_copy(matrix, True, dtype=dtype_of(F64 if matrix._code in (I32, I64) else F32))


def to_cupy(matrix: MatrixBase) -> Any:
    cupy, gpu = importlib.import_module("cupy"), matrix.context._gpu
    if gpu is None:
        raise ValueError("the matrix is on the CPU, and CuPy's arrays are on a GPU")
    with cupy.cuda.Device(gpu):
        if matrix.layout == "dense":
            return cupy.from_dlpack(matrix)
        capsules = _capsules(_as_floats(matrix, cupy), cupy_stream(gpu), I32, None, False)
        arrays = tuple(cupy.from_dlpack(_Exported(c, (DLPACK_CUDA, gpu))) for c in capsules)
        result = importlib.import_module("cupyx.scipy.sparse").csr_matrix(arrays, matrix.shape)
    result.has_canonical_format = True
    return result
