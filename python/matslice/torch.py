"""For PyTorch: a dataset of minibatches, and an embedding whose backward pass is a scatter."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn, Unpack

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

import matslice
from matslice._context import Path

__all__ = ["BatchDataset", "Embedding"]

_ONE_PROCESS = (
    "a BatchDataset stays in the process that made it, where it reads ahead and makes its batches "
    "on the device: use num_workers=0, and have each rank make its own"
)


class BatchDataset(IterableDataset[Any]):
    """`Matrix.batches` as tensors on the matrix's device, for `DataLoader(batch_size=None)`.

    The rank and the world size are by default those of `torch.distributed` at first use. Given
    `targets`, one per row of the matrix, it yields pairs of a batch and its targets.
    """

    def __init__(
        self,
        matrix: matslice.Matrix | Path,
        batch_size: int,
        targets: object = None,
        **options: Unpack[matslice.BatchOptions],
    ) -> None:
        if not isinstance(matrix, matslice.Matrix):
            on_gpu = torch.cuda.is_available() and matslice.device_count() > 0
            matrix = matslice.open(
                matrix, f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu"
            )
        self.matrix = matrix
        self.targets = None
        if targets is not None:
            self.targets = torch.as_tensor(targets, device=matrix.context.device)
            if self.targets.shape[:1] != matrix.shape[:1]:
                shape = tuple(self.targets.shape)
                raise ValueError(f"targets of shape {shape} do not match {len(matrix)} rows")
        self._batch_size, self._options = batch_size, options
        self._made: matslice.Batches | None = None

    @property
    def batches(self) -> matslice.Batches:
        """Made on first use, since a dataset often comes before the process group."""
        if self._made is None:
            options = self._options.copy()
            given = "rank" in options or "world_size" in options
            if (
                not given
                and torch.distributed.is_available()
                and torch.distributed.is_initialized()
            ):
                options["rank"] = torch.distributed.get_rank()
                options["world_size"] = torch.distributed.get_world_size()
            self._made = self.matrix.batches(self._batch_size, **options)
        return self._made

    def __len__(self) -> int:
        return len(self.batches)

    def _tensors(self, batch: matslice.Batch) -> Any:
        if self.targets is None:
            return batch.to_torch()
        rows = torch.from_numpy(batch.rows).to(self.targets.device, non_blocking=True)
        return batch.to_torch(), self.targets[rows]

    def __iter__(self) -> Iterator[Any]:
        # A generator, so that a worker reports the error as it would any other.
        if get_worker_info() is not None:
            raise RuntimeError(_ONE_PROCESS)
        yield from map(self._tensors, self.batches)

    def __getstate__(self) -> NoReturn:
        raise RuntimeError(_ONE_PROCESS)

    def set_epoch(self, epoch: int) -> None:
        self.batches.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        return self.batches.state_dict()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        self.batches.load_state_dict(state)


class _Table:
    """A weight as a matrix. It is kept between steps, since ending a loan waits for the device."""

    def __init__(self, weight: torch.Tensor) -> None:
        self.weight = weight.detach()
        self.matrix = matslice.Matrix(self.weight, str(weight.device), copy=False)
        offsets = np.zeros(len(weight) + 1, np.int64)
        self._zeros = matslice.Matrix.from_csr(
            np.empty(0, np.float32), offsets[:0], offsets, self.matrix.shape, self.matrix.context
        )

    def zeros(self) -> matslice.Matrix:
        return self._zeros.slice(dtype=self.weight.dtype)

    def holds(self, weight: torch.Tensor) -> bool:
        alike = (weight.device, weight.dtype) == (self.weight.device, self.weight.dtype)
        return alike and self.weight.is_set_to(weight)


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, weight: torch.Tensor, indices: torch.Tensor, table: _Table, padding: int | None
    ) -> torch.Tensor:
        ctx.save_for_backward(indices)
        ctx.table, ctx.padding = table, padding
        rows = weight.new_empty((*indices.shape, weight.shape[1]))
        if rows.numel() > 0:
            table.matrix.slice(indices.flatten(), out=rows.view(-1, weight.shape[1]))
        return rows

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, updates: torch.Tensor) -> tuple[torch.Tensor, None, None, None]:
        sums = ctx.table.zeros()
        if updates.numel() > 0:
            sums.scatter(
                ctx.saved_tensors[0].flatten(),
                updates.reshape(-1, sums.shape[1]).contiguous(),
                repeatable=torch.are_deterministic_algorithms_enabled(),
            )
        gradient = sums.to_torch()
        if ctx.padding is not None:
            gradient[ctx.padding] = 0
        return gradient, None, None, None


class Embedding(torch.nn.Embedding):
    """`torch.nn.Embedding` with a backward pass that no distribution of indices slows down.

    It is repeatable under `torch.use_deterministic_algorithms`. Negative indices count from the
    end. `max_norm`, `scale_grad_by_freq` and `sparse` are refused.
    """

    _table: _Table | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.max_norm is not None or self.scale_grad_by_freq or self.sparse:
            raise NotImplementedError(
                "max_norm, scale_grad_by_freq and sparse need torch.nn.Embedding"
            )

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        weight = self.weight.contiguous()
        if input.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"indices are int32 or int64, not {input.dtype}")
        if self._table is None or not self._table.holds(weight):
            self._table = _Table(weight)
        rows: torch.Tensor = _Lookup.apply(weight, input, self._table, self.padding_idx)
        return rows

    def _apply(self, *arguments: Any, **options: Any) -> Any:
        self._table = None  # or it would hold the old weight after `to`
        return super()._apply(*arguments, **options)  # type: ignore[no-untyped-call]

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_table": None}  # type: ignore[no-untyped-call]
