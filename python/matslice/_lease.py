"""Leases and plans, which hold a matrix's device arrays for work on other libraries' streams."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from matslice import _core
from matslice._arrays import BF16, DType, dtype_code, dtype_of, width_of
from matslice._base import MatrixBase
from matslice._call import Call
from matslice._context import Context
from matslice._streams import Framework, loaded_frameworks, stream_owner


class StreamGuard:
    """Holds something of the library's that other streams use, and lets it end only after them."""

    def __init__(self, context: Context, handle: _core.Handle, frameworks: list[Framework]) -> None:
        self.context, self.handle, self.frameworks = context, handle, list(frameworks)
        self._streams: dict[int, object] = {}  # with what keeps each valid
        # Not __del__: in a cycle of garbage, a CuPy stream might be destroyed before that ran.
        weakref.finalize(self, _end, context, handle, self.frameworks, self._streams).atexit = False

    def note_streams(self) -> list[int]:
        """The frameworks' current streams, which from now on count as users."""
        current = _current_streams(self.context, self.frameworks)
        self._streams |= {s: owner for s, owner in current.items() if not self._streams.get(s)}
        return list(current)


def _current_streams(context: Context, frameworks: list[Framework]) -> dict[int, object]:
    gpu = context._gpu
    return (
        {}
        if gpu is None
        else {framework(gpu): stream_owner(framework, gpu) for framework in frameworks}
    )


def _end(
    context: Context, handle: _core.Handle, frameworks: list[Framework], streams: dict[int, object]
) -> None:
    for stream in streams | _current_streams(context, frameworks):
        with suppress(RuntimeError):  # a capture or a callback is under way
            context.follow_stream(stream)


class LeasedArray:
    """One array of a lease, which lasts as long as this does. `cupy.asarray` and `torch.as_tensor`
    take it with no copy, as on the CPU `np.asarray` does."""

    def __init__(
        self,
        guard: StreamGuard,
        described: tuple[int, int, int, int, int],
        ndim: int,
        writable: bool,
    ) -> None:
        self._guard, self._writable = guard, writable
        self.address, rows, cols, row_stride, self._code = described
        self.shape = (rows, cols)[2 - ndim :]
        width = width_of(self._code)
        self.strides = (row_stride * width, width)[2 - ndim :]

    @property
    def dtype(self) -> DType:
        return dtype_of(self._code)

    def _interface(self, on_gpu: bool) -> dict[str, Any]:
        if on_gpu == (self._guard.context._gpu is None):
            raise AttributeError(f"the array is on {self._guard.context.device}")
        if self._code == BF16:
            raise AttributeError("this interface has no bfloat16: use DLPack")
        packed = len(self.shape) == 1 or self.strides[0] == self.shape[1] * self.strides[1]
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": np.dtype(self.dtype).str,
            "data": (0 if on_gpu and 0 in self.shape else self.address, not self._writable),
            "strides": None if packed else self.strides,
        }

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface(on_gpu=False)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface, guard = self._interface(on_gpu=True), self._guard
        # PyTorch ignores the stream that is named here.
        guard.frameworks[:] = loaded_frameworks()
        for stream in guard.note_streams():
            guard.context.lead_stream(stream)
        return interface | {"stream": guard.context.stream}


class LeasedBlock(NamedTuple):
    """The rows from `first_row` on. Dense ones have neither columns nor offsets."""

    first_row: int
    values: LeasedArray
    columns: LeasedArray | None = None
    offsets: LeasedArray | None = None


class Lease:
    """From `Matrix.lease`. The blocks stay put until it has ended and all its arrays are gone."""

    def __init__(
        self, matrix: MatrixBase, writable: bool, index_dtype: object, joined: bool
    ) -> None:
        if writable:
            matrix._make_batches()
        with Call.on(matrix):
            handle = _core.matrix_lease(matrix._handle, writable, dtype_code(index_dtype), joined)
        self._context = matrix.context
        guard = StreamGuard(matrix.context, handle, [])
        self.blocks: list[LeasedBlock] = []
        for index in range(_core.lease_block_count(handle)):
            first_row, arrays = _core.lease_describe(handle, index)
            values = LeasedArray(guard, arrays[0], 2 if len(arrays) == 1 else 1, writable)
            indices = [LeasedArray(guard, array, 1, writable) for array in arrays[1:]]
            self.blocks.append(LeasedBlock(first_row, values, *indices))
        matrix._share_with(loaded_frameworks())

    def end(self, stream: object = None) -> None:
        """Ends it, after the work now enqueued on `stream` and on PyTorch's and CuPy's."""
        if stream is not None:
            self._context.follow_stream(stream)
        self.blocks = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.end()


class Plan:
    """From `Matrix.plan_slice` or `Matrix.plan_scatter`. It holds its arrays, and reads those on
    the device anew on every run. It must outlive the graphs that captured it."""

    def __init__(
        self, handle: _core.Handle, call: Call, matrix: MatrixBase, note_write: Callable[[], None]
    ) -> None:
        # The last framework is that of the output or of the updates.
        self._guard: StreamGuard | None = StreamGuard(call.context, handle, call.frameworks)
        self._must_wait = call.must_wait
        self._note_write = note_write
        matrix._share_with(call.frameworks)

    def run(self) -> None:
        """Enqueues the operation: on the current stream of its arrays' library, if that is PyTorch
        or CuPy, and else on the context's. That stream may be capturing."""
        if self._guard is None:
            raise ValueError("the plan is closed")
        context, handle, streams = (
            self._guard.context,
            self._guard.handle,
            self._guard.note_streams(),
        )
        self._note_write()
        if not streams:
            _core.plan_run(handle)
        else:
            with context._switching:
                for stream in streams[:-1]:
                    context.follow_stream(stream)
                with context.use_stream(streams[-1]):
                    _core.plan_run(handle)
                for stream in streams[:-1]:
                    context.lead_stream(stream)
        if self._must_wait:
            context.synchronize()

    def close(self) -> None:
        """Lets go of the matrix's blocks and of the arrays."""
        self._guard = None
        self._note_write = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
