"""Leases: a matrix's device arrays, lent to other code."""

from __future__ import annotations

import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from matslice import _core
from matslice._arrays import BF16, DType, dtype_code, dtype_of, width_of
from matslice._context import Context
from matslice._streams import Partner, loaded_partners, stream_owner

if TYPE_CHECKING:
    from matslice._matrix import Matrix


class Loan:
    """Holds something of the library's that other streams use, and lets it end only after them."""

    def __init__(self, context: Context, handle: _core.Handle, partners: list[Partner]) -> None:
        self.context, self.handle, self.partners = context, handle, list(partners)
        self._streams: dict[int, object] = {}  # with what keeps each valid
        # Not __del__: in a cycle of garbage, a CuPy stream might be destroyed before that ran.
        weakref.finalize(self, _end, context, handle, self.partners, self._streams).atexit = False

    def note_streams(self) -> list[int]:
        """The partners' current streams, which from now on count as users."""
        current = _current_streams(self.context, self.partners)
        self._streams |= {s: owner for s, owner in current.items() if not self._streams.get(s)}
        return list(current)


def _current_streams(context: Context, partners: list[Partner]) -> dict[int, object]:
    gpu = context._gpu
    return {} if gpu is None else {partner(gpu): stream_owner(partner, gpu) for partner in partners}


def _end(
    context: Context, handle: _core.Handle, partners: list[Partner], streams: dict[int, object]
) -> None:
    for stream in streams | _current_streams(context, partners):
        with suppress(RuntimeError):  # a capture or a callback is under way
            context.follow_stream(stream)


class LeasedArray:
    """One array of a lease, which lasts as long as this does. `cupy.asarray` and `torch.as_tensor`
    take it with no copy, as on the CPU `np.asarray` does."""

    def __init__(
        self, loan: Loan, described: tuple[int, int, int, int, int], ndim: int, writable: bool
    ) -> None:
        self._loan, self._writable = loan, writable
        self.address, rows, cols, row_stride, self._code = described
        self.shape = (rows, cols)[2 - ndim :]
        width = width_of(self._code)
        self.strides = (row_stride * width, width)[2 - ndim :]

    @property
    def dtype(self) -> DType:
        return dtype_of(self._code)

    def _interface(self, on_gpu: bool) -> dict[str, Any]:
        if on_gpu == (self._loan.context._gpu is None):
            raise AttributeError(f"the array is on {self._loan.context.device}")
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
        interface, loan = self._interface(on_gpu=True), self._loan
        # PyTorch ignores the stream that is named here.
        loan.partners[:] = loaded_partners()
        for stream in loan.note_streams():
            loan.context.lead_stream(stream)
        return interface | {"stream": loan.context.stream}


class LeasedBlock(NamedTuple):
    """The rows from `first_row` on. Dense ones have neither columns nor offsets."""

    first_row: int
    values: LeasedArray
    columns: LeasedArray | None = None
    offsets: LeasedArray | None = None


class Lease:
    """From `Matrix.lease`. The blocks stay put until it has ended and all its arrays are gone."""

    def __init__(self, matrix: Matrix, writable: bool, index_dtype: object, joined: bool) -> None:
        if writable:
            matrix._make_batches()
        with matrix._call():
            handle = _core.matrix_lease(matrix._handle, writable, dtype_code(index_dtype), joined)
        self._context = matrix.context
        loan = Loan(matrix.context, handle, [])
        self.blocks: list[LeasedBlock] = []
        for index in range(_core.lease_block_count(handle)):
            first_row, arrays = _core.lease_describe(handle, index)
            values = LeasedArray(loan, arrays[0], 2 if len(arrays) == 1 else 1, writable)
            indices = [LeasedArray(loan, array, 1, writable) for array in arrays[1:]]
            self.blocks.append(LeasedBlock(first_row, values, *indices))
        matrix._share_with(loaded_partners())

    def end(self, stream: object = None) -> None:
        """Ends it, after the work now enqueued on `stream` and on PyTorch's and CuPy's."""
        if stream is not None:
            self._context.follow_stream(stream)
        self.blocks = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.end()
