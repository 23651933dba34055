"""Value types, and descriptions of other libraries' arrays."""

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from matslice import _core

HOST, DEVICE = 0, 1
DLPACK_VERSION = (1, 0)
DLPACK_CPU, DLPACK_CUDA, DLPACK_CUDA_MANAGED = 1, 2, 13

# In the order of ms_dtype.
_NAMES = ("", "float64", "float32", "float16", "bfloat16", "int64", "int32", "uint16", "uint8")
F64, F32, F16, BF16, I64, I32, U16, U8 = range(1, 9)
_WIDER = {"int8": I32, "int16": I32, "uint32": I64, "uint64": I64}
_CODES = {np.dtype(name): code for code, name in enumerate(_NAMES) if code not in (0, BF16)}

# NumPy has no bfloat16.
DType: TypeAlias = np.dtype[Any] | Literal["bfloat16"]


class Array(NamedTuple):
    """Row-major values somewhere, as in ms_dense. With fewer than two dimensions it is one row."""

    address: int
    rows: int
    cols: int
    row_stride: int
    dtype: int
    location: int
    owner: Any = None
    ndim: int = 2
    read_only: bool = False
    boolean: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, self.cols)[2 - self.ndim :]

    def as_column(self) -> "Array":
        """One row, stood upright."""
        return self._replace(rows=self.cols, cols=1, row_stride=1, ndim=2)


def dtype_code(dtype: object) -> int:
    """Takes NumPy's types, PyTorch's, and names such as "bfloat16" or "f32". None gives 0."""
    if dtype is None:
        return 0
    name = str(dtype).removeprefix("torch.")
    if name not in (*_NAMES[1:], "f16", "u8"):  # NumPy would count the last two in bytes
        with suppress(TypeError):
            name = np.dtype(dtype).name  # type: ignore[call-overload]
    try:
        return _core.dtype_parse(name)
    except ValueError as error:
        raise TypeError(str(error)) from None


def dtype_of(code: int) -> DType:
    return "bfloat16" if code == BF16 else np.dtype(_NAMES[code])


def numpy_dtype(code: int) -> np.dtype[Any]:
    """The NumPy type that holds every value of one of ours."""
    return np.dtype(_NAMES[F32 if code == BF16 else code])


def width_of(code: int) -> int:
    return numpy_dtype(U16 if code == BF16 else code).itemsize


def _code_for(dtype: np.dtype[Any]) -> int | None:
    return _CODES.get(dtype) or {"bool": U8, "bfloat16": BF16}.get(dtype.name)


def _row_stride(shape: tuple[int, ...], strides: tuple[int, ...] | None, width: int) -> int | None:
    """In values; None unless the layout is row-major."""
    rows, cols = (1, 1, *shape)[-2:]
    if not strides or rows * cols == 0:
        return cols
    stride, rest = divmod(strides[0], width) if rows > 1 else (cols, 0)
    return stride if stride >= cols and not rest and (cols == 1 or strides[-1] == width) else None


def _describe(
    owner: Any,
    dtype: np.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...] | None,
    data: tuple[int, bool],
    location: int,
) -> Array:
    code, stride = _code_for(dtype), _row_stride(shape, strides, dtype.itemsize)
    if len(shape) > 2:
        raise ValueError(f"the array has {len(shape)} dimensions, but a matrix has 2")
    if code is None:
        raise TypeError(f"the array holds {dtype}: cast it to one of {', '.join(_NAMES[1:])}")
    if stride is None:
        raise NotImplementedError("the array is not row-major: make a contiguous copy of it")
    rows, cols = (1, 1, *shape)[-2:]
    address, read_only = data
    boolean = dtype.kind == "b"
    return Array(address, rows, cols, stride, code, location, owner, len(shape), read_only, boolean)


def view_numpy(array: NDArray[Any]) -> Array:
    """Describes an array as it is. NotImplementedError says that a contiguous copy would do."""
    # NumPy calls an empty array aligned wherever it lies.
    if not array.flags.aligned or array.ctypes.data % array.dtype.alignment:
        raise NotImplementedError("the array is not aligned: make a copy of it")
    data = (array.ctypes.data, not array.flags.writeable)
    return _describe(array, array.dtype, array.shape, array.strides, data, HOST)


def view_cuda_array(array: Any, interface: dict[str, Any]) -> Array:
    if interface.get("mask") is not None:
        raise TypeError("the array is masked: fill it first")
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    return _describe(array, dtype, shape, interface.get("strides"), interface["data"], DEVICE)


def view_capsule(capsule: object, *, trusted: bool) -> Array:
    """Takes over a DLPack capsule. The array's owner is then the handle of its tensor."""
    tensor = _core.dlpack_take(capsule, trusted)
    dense, ndim, read_only, boolean, _ = _core.dlpack_describe(tensor)
    return Array(*dense, tensor, ndim, read_only, boolean)


def _is_array_like(value: Any) -> bool:
    if not hasattr(value, "__getitem__") or isinstance(value, Sequence):
        return True
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return True
    with suppress(TypeError), memoryview(value):
        return True
    return False


def as_numpy(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """np.asarray, which would take any other object that can be indexed apart cell by cell."""
    item = values
    for _ in range(3):
        if not isinstance(item, np.ndarray) and not _is_array_like(item):
            raise TypeError(f"a {type(item).__name__} is not an array")
        if isinstance(item, list | tuple) and item:
            item = item[0]
    return np.asarray(values, dtype)


def host_array(values: object, dtype: DTypeLike | None = None) -> Array:
    """Anything that NumPy makes an array of, copied only if its type or its layout is not ours."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise TypeError("the array is masked: fill it first")
    array = as_numpy(values, dtype)
    if array.dtype not in _CODES:
        if array.dtype.name == "uint64" and array.size and array.max() >= 1 << 63:
            raise OverflowError(f"{array.max()} does not fit in int64, the widest integer type")
        code = _WIDER.get(array.dtype.name)
        array = array.astype(_NAMES[code] if code else array.dtype.newbyteorder("="), copy=False)
    try:
        return view_numpy(array)
    except NotImplementedError:
        return view_numpy(array.copy())


def new_array(shape: tuple[int, ...], code: int) -> Array:
    """Uninitialised values on the host. Those of bfloat16 are owned by an array of uint16."""
    return view_numpy(np.empty(shape, _NAMES[U16 if code == BF16 else code]))._replace(dtype=code)


def convert(array: Array, code: int) -> Array:
    """A host array in another type, which its values must fit."""
    if array.dtype == code:
        return array
    result = new_array(array.shape, code)
    packed = array.row_stride == array.cols
    runs, length = (1, array.rows * array.cols) if packed else (array.rows, array.cols)
    for row in range(runs):
        _core.vector_check_fit(_run(array, row, length), code)
        _core.vector_cast(_run(array, row, length), _run(result, row, length))
    return result


def _run(array: Array, row: int, length: int) -> Array:
    address = array.address + row * array.row_stride * width_of(array.dtype)
    return array._replace(address=address, rows=1, cols=length)


def to_numpy(vector: Array, code: int | None = None) -> NDArray[Any]:
    """The values of a host vector, cast as the library does: by default, exactly."""
    result = np.empty(vector.cols, numpy_dtype(code or vector.dtype))
    _core.vector_cast(vector, view_numpy(result))
    return result


def numpy_at(address: int, count: int, dtype: DTypeLike) -> NDArray[Any]:
    """A view of host memory that is someone else's."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer(memoryview((ctypes.c_char * size).from_address(address)), dtype)
