"""The methods that say where a matrix's values are to be, and hand them to other libraries."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from matslice import _core, _export
from matslice._base import MatrixBase
from matslice._call import Call
from matslice._lease import Lease
from matslice._streams import uncompiled


class ExchangeableMatrix(MatrixBase):
    # Residency

    def prefetch(self, rows: object = None) -> None:
        """Starts uploading the blocks that hold `rows`, as many as fit."""
        with Call.on(self) as call:
            _core.matrix_prefetch(self._handle, call.selection(self, rows, None)[0])

    def pin(self) -> None:
        """Uploads the matrix and keeps it on the device, until as many calls of `unpin`."""
        _core.matrix_pin(self._handle)

    def unpin(self) -> None:
        """Undoes one call of `pin`."""
        _core.matrix_unpin(self._handle)

    def evict(self) -> None:
        """Takes the matrix off the device."""
        _core.matrix_evict(self._handle)

    def pack(self) -> Self:
        """Packs the sparse rows in place, where that makes them smaller, and returns the matrix."""
        with Call.on(self):
            _core.matrix_pack(self._handle)
        return self

    def mark_ready(self) -> None:
        """Unless it is used in between, an export will wait only for the work enqueued by now."""
        _core.matrix_mark_ready(self._handle)

    def lease(
        self, *, writable: bool = False, index_dtype: object = None, joined: bool = False
    ) -> Lease:
        """Uploads the matrix and lends its blocks; if `joined`, after making them into one."""
        return Lease(self, writable, index_dtype, joined)

    # Leaving matslice

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """Downloads it. bfloat16 becomes float32."""
        if copy is False:
            raise ValueError("a download is a copy: np.from_dlpack makes none on the CPU")
        return np.asarray(_export.download(self), dtype)

    def item(self) -> Any:
        """The one value of a 1 x 1 matrix, as a Python number."""
        if self.shape != (1, 1):
            raise ValueError(f"a matrix of shape {self.shape} is not a single value")
        return np.asarray(self).item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def to_scipy(self) -> Any:
        """Downloads it as a `scipy.sparse.csr_matrix`. The 16-bit floats become float32."""
        return _export.to_scipy(self)

    @uncompiled
    def to_torch(self, *, copy: bool = True) -> Any:
        """A dense or a sparse CSR tensor in memory of PyTorch's own. With `copy=False` it shares
        the matrix's values instead, as through DLPack."""
        return _export.to_torch(self, copy)

    def to_cupy(self) -> Any:
        """An array or a `cupyx.scipy.sparse.csr_matrix` that shares the matrix's values. The latter
        holds only float32 or float64, so other types are copied into one that is exact."""
        return _export.to_cupy(self)

    @uncompiled
    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _export.dlpack(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _export.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _export.cuda_array_interface(self)
