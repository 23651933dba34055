"""One call into the library: its arguments, and its order among other libraries' work."""

from __future__ import annotations

import sys
from typing import Any, Self, TypedDict, Unpack

import numpy as np

from matslice import _core
from matslice._arrays import (
    DEVICE,
    DLPACK_CUDA,
    DLPACK_CUDA_MANAGED,
    DLPACK_VERSION,
    F32,
    F64,
    HOST,
    I32,
    I64,
    Array,
    as_numpy,
    dtype_code,
    host_array,
    new_array,
    view_capsule,
    view_cuda_array,
    view_numpy,
)
from matslice._base import MatrixBase
from matslice._context import Context, as_context
from matslice._errors import check_keywords
from matslice._names import host_selector
from matslice._streams import (
    Framework,
    cupy_stream,
    framework_of,
    on_device_of,
    tell_autograd,
    torch_stream,
    uncompiled,
)

_NO_ORDERING = -1  # as a DLPack stream

# What `Call.transform` gives for no keywords.
PLAIN = (None, 0.0, None, None, None, None, False, -np.inf, np.inf, 0, 0)


class Transform(TypedDict, total=False):
    """What happens to selected values on their way out, in this order."""

    row_scale: object  # one factor per row of the result
    normalize: float | None  # or scale each row to this sum
    normalize_all_columns: bool  # a sum over all columns, not just the selected ones
    log1p: bool
    column_shift: object  # one term per column of the result
    column_scale: object
    clip: tuple[float | None, float | None] | None  # the lowest and the highest value
    dtype: object


def _clip_fields(bounds: Any) -> tuple[bool, float, float]:
    try:
        low, high = (None, None) if bounds is None else bounds
    except (TypeError, ValueError):
        raise ValueError(f"clip is a pair (low, high), not {bounds!r}") from None
    return bounds is not None, -np.inf if low is None else low, np.inf if high is None else high


def gpu_of(array: Any) -> int | None:
    """The GPU that an array is on, or None for the host. -1 is one that does not say which."""
    if framework_of(array) is torch_stream:  # whose method below is slow
        return int(array.device.index) if array.is_cuda else None
    if hasattr(array, "__dlpack_device__"):
        kind, index = array.__dlpack_device__()
        return int(index) if kind in (DLPACK_CUDA, DLPACK_CUDA_MANAGED) else None
    return -1 if hasattr(array, "__cuda_array_interface__") else None


def check_gpu(context: Context, gpu: int) -> None:
    """Refuses an array on a GPU that is not the context's."""
    if context._gpu is None or gpu not in (-1, context._gpu):
        where = "a GPU" if gpu < 0 else f"cuda:{gpu}"
        raise ValueError(f"the array is on {where}, but the context is on {context.device}")


@uncompiled
def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
    except TypeError:
        return array.__dlpack__(stream=stream)


def other_streams(context: Context, frameworks: tuple[Framework, ...]) -> list[int]:
    """The frameworks' current streams, but for the one that the context is on."""
    gpu, own, streams = context._gpu or 0, context._given[1], []
    for framework in frameworks:
        if (stream := framework(gpu)) != own:
            streams.append(stream)
    return streams


class Call:
    """A `with` block around a call, which comes after the work that the libraries of its arrays
    have enqueued, and before what they enqueue next. It holds the arrays until then."""

    __slots__ = ("_held", "_streams", "context", "frameworks", "in_place", "must_wait", "tensors")

    def __init__(self, context: Context, *matrices: MatrixBase) -> None:
        self.context = context
        self.frameworks: list[Framework] = []
        self.must_wait = False  # for an array of a library whose stream is not known
        self.in_place = False  # arrays on the device are read again later, so no copy will do
        self.tensors: list[Any] = []  # of PyTorch, in the order in which they were viewed
        self._streams: set[int] = set()
        self._held: list[Array] = []
        for matrix in matrices:
            for framework in matrix._frameworks:
                self.follow(framework)

    @classmethod
    def on(cls, matrix: MatrixBase) -> Self:
        return cls(matrix.context, matrix)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        for stream in self._streams:
            if stream != self.context._given[1]:
                _core.context_lead_stream(self.context._handle, stream)
        if self.must_wait:
            self.context.synchronize()

    def follow(self, framework: Framework) -> None:
        assert self.context._gpu is not None
        stream = framework(self.context._gpu)
        if stream != self.context._given[1]:
            _core.context_follow_stream(self.context._handle, stream)
        self._streams.add(stream)
        if framework not in self.frameworks:
            self.frameworks.append(framework)

    def _view_on_device(self, array: Any, gpu: int) -> Array:
        context = self.context
        check_gpu(context, gpu)
        if gpu < 0:
            interface = array.__cuda_array_interface__
            view, stream = view_cuda_array(array, interface), interface.get("stream")
            if stream:
                context.follow_stream(stream)
            self.must_wait = True
            return view
        if framework := framework_of(array):
            self.follow(framework)
            with on_device_of(array, framework, gpu):
                return view_capsule(_capsule(array, _NO_ORDERING), trusted=True)
        if getattr(array, "context", None) is context:
            for framework in array._frameworks:
                self.follow(framework)
            return view_capsule(_capsule(array, _NO_ORDERING), trusted=True)
        self.must_wait = True
        return view_capsule(_capsule(array, context.stream), trusted=False)

    def view(self, array: Any) -> Array:
        """An array as it is. NotImplementedError says that a contiguous copy would do."""
        if isinstance(array, np.ndarray):
            return view_numpy(array)
        framework = framework_of(array)
        if framework is torch_stream:
            array = array.detach()
            self.tensors.append(array)
        gpu = gpu_of(array)
        if gpu is not None:
            self._held.append(self._view_on_device(array, gpu))
            return self._held[-1]
        if not hasattr(array, "__dlpack__"):
            raise TypeError(f"a {type(array).__name__} is not an array that can be used in place")
        return view_capsule(_capsule(array, None), trusted=framework is not None)

    def array(self, values: Any) -> Array:
        """An array to read, which is converted if it has to be and can be."""
        if isinstance(values, np.ndarray) or not (
            hasattr(values, "__dlpack__") or hasattr(values, "__cuda_array_interface__")
        ):
            return host_array(values)
        try:
            return self.view(values)
        except (NotImplementedError, TypeError):
            framework, on_host = framework_of(values), gpu_of(values) is None
            if self.in_place and not on_host:
                raise
            if framework is torch_stream and not values.is_contiguous():
                return self.array(values.contiguous())
            if framework is cupy_stream and not values.flags.c_contiguous:
                return self.array(values.copy("C"))
            if not on_host:
                raise
        return host_array(values.detach() if framework is torch_stream else values)

    def vector(self, name: str, values: object) -> Array:
        vector = self.array(values)
        if vector.ndim != 1:
            raise ValueError(f"{name} has {vector.ndim} dimensions instead of 1")
        return vector

    def output(self, out: Any, ndim: int) -> Array:
        try:
            view = self.view(out)
        except NotImplementedError:
            raise ValueError("out must be aligned and row-major") from None
        if view.read_only:
            raise ValueError("out is read-only")
        if view.boolean:
            raise TypeError("out holds booleans: use uint8")
        if view.ndim != ndim:
            raise ValueError(f"out has {view.ndim} dimensions instead of {ndim}")
        if framework_of(out) is torch_stream:
            if out.requires_grad and sys.modules["torch"].is_grad_enabled():
                raise ValueError("out requires a gradient, which writing to it would make wrong")
            tell_autograd([out])
        return view

    def live(self, argument: Any) -> Any:
        """For a plan, which reads anew what is on its device: on the CPU, that is the host."""
        on_cpu = isinstance(argument, Array) and self.context._gpu is None
        return argument._replace(location=DEVICE) if on_cpu and not argument.boolean else argument

    def on_host(self, array: Array) -> Any:
        """An array of indices as NumPy's."""
        if array.location == HOST:
            return array.owner
        copy = new_array(array.shape, array.dtype)
        _core.matrix_download_dense(_core.matrix_from_dense(self.context._handle, array), copy)
        return copy.owner.astype(bool) if array.boolean else copy.owner

    def indices(self, index: Any) -> Array:
        """Integers or booleans, in up to two dimensions."""
        if isinstance(index, np.ndarray | list) or gpu_of(index) is None:
            return host_selector(index)
        items = self.array(index)
        if items.dtype not in (I32, I64) and not items.boolean:
            raise IndexError("an index on the device holds int32, int64 or booleans")
        return items

    def index(self, index: Any, length: int, named: MatrixBase | None = None, axis: int = 0) -> Any:
        """A slice, an int, an Array of any shape or a Selector. Names become numbers."""
        if index is None or index is ...:
            return slice(None)
        if isinstance(index, slice | Selector):
            return index
        if isinstance(index, int | np.integer) and not isinstance(index, bool):
            return int(index)
        if not isinstance(index, Array) and gpu_of(index) is None:
            given, index = index, as_numpy(index)
            if named is not None and index.dtype == bool and index.ndim == 1:
                index = as_numpy(named._in_order(axis, given)) if hasattr(given, "iloc") else index
            if index.dtype.kind in "UOT" and index.size and isinstance(index.flat[0], str):
                names = None if named is None else named._names(axis)
                if names is None:
                    raise IndexError(f"the {('rows', 'columns')[axis]} have no names")
                index = names.find(index.flat).reshape(index.shape)
        items = index if isinstance(index, Array) else self.indices(index)
        if items.boolean and items.shape != (length,):
            raise IndexError(f"a mask of shape {items.shape} does not match an axis of {length}")
        return int(items.owner) if items.ndim == 0 and items.location == HOST else items

    def selector(
        self, index: Any, length: int, named: MatrixBase | None = None, axis: int = 0
    ) -> Any:
        """One axis of a selection, as the extension takes it."""
        index = self.index(index, length, named, axis)
        if isinstance(index, Array) and index.ndim > 1:
            raise IndexError("an index has 2 dimensions here, but only 1 is allowed")
        return index._handle if isinstance(index, Selector) else index

    def selection(self, matrix: MatrixBase, rows: object, cols: object) -> tuple[Any, Any]:
        height, width = matrix.shape
        return self.selector(rows, height, matrix, 0), self.selector(cols, width, matrix, 1)

    def reals(self, name: str, values: Any) -> Array | None:
        if values is None:
            return None
        vector = self.vector(name, values)
        if vector.dtype in (F32, F64) or vector.location == DEVICE:
            return vector
        return host_array(values, np.float64)

    def transform(self, sparse: bool = False, **options: Unpack[Transform]) -> tuple[Any, ...]:
        """The fields of ms_slice_options."""
        check_keywords(options, Transform)
        if options.get("normalize") == 0:
            raise ValueError("normalize is the sum that rows are scaled to, and cannot be 0")
        return (
            self.reals("row_scale", options.get("row_scale")),
            options.get("normalize") or 0.0,
            options.get("normalize_all_columns"),
            options.get("log1p"),
            self.reals("column_shift", options.get("column_shift")),
            self.reals("column_scale", options.get("column_scale")),
            *_clip_fields(options.get("clip")),
            dtype_code(options.get("dtype")),
            1 if sparse else 0,
        )


class Selector:
    """An index for any axis of `length`, checked, uploaded and indexed once for many selections."""

    def __init__(self, index: object, length: int, context: Context | str | None = None) -> None:
        context = as_context(context)
        with Call(context) as call:
            selector = call.selector(index, length)
            self._handle: _core.Handle = _core.selector_prepare(context._handle, selector, length)
        self._count = _core.selector_count(self._handle, length)

    def __len__(self) -> int:
        return self._count


def aligned(other: MatrixBase, like: MatrixBase, *axes: int) -> MatrixBase:
    """The other matrix, or a copy of it that has these axes in the order of the names of `like`."""
    for axis in axes:
        with Call.on(other):
            handle = _core.matrix_align(other._handle, axis, _core.matrix_names(like._handle, axis))
        other = other if handle is None else other._derive(handle)
    return other
