"""Minibatches as tensors."""

from collections.abc import Iterator, Mapping
from typing import Any, NoReturn, Unpack

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from matslice import _core, _export, _files
from matslice._arrays import DEVICE, HOST
from matslice._batches import BatchOptions, Source, Targets, for_rows_of
from matslice._context import device_count
from matslice._matrix import Batch, Batches, Matrix
from matslice._tables.column import Column
from matslice._tokens import Tokens
from matslice.torch._direct import in_order, sharing_default_stream, torch_dtype, view

# The columns of a table are gathered for batches of so many rows at once, since a gather on the
# device takes as long as the rest of a small batch.
_GATHERED_ROWS = 1 << 15

_ONE_PROCESS = (
    "a BatchDataset stays in the process that made it, where it reads ahead and makes its batches "
    "on the device: use num_workers=0, and have each rank make its own"
)


class _Tensors:
    """Makes the dense batches of one source."""

    def __init__(self, source: Source) -> None:
        self._source, self._context = source, source.matrix.context
        self._shape = source.info.batch_rows, source.info.cols
        self._dtype, self._device = (
            torch_dtype(source.info.dtype),
            torch.device(self._context.device),
        )
        self._layout = view(torch.empty(self._shape, dtype=self._dtype, device="meta"))[1:-1]
        self._location = HOST if self._context._gpu is None else DEVICE

    def _step(self, epoch: int, index: int, *call: Any) -> int:
        frameworks = self._source.matrix._frameworks
        count: int = in_order(self._context, frameworks, self._source.step, epoch, index, *call)
        return count

    def cells(self, epoch: int, index: int) -> torch.Tensor:
        out = torch.empty(self._shape, dtype=self._dtype, device=self._device)
        cells = (out.data_ptr(), *self._layout, self._location)
        count = self._step(epoch, index, _core.batches_next_into, None, cells)
        return out if count == self._shape[0] else out.resize_(count, self._shape[1])

    def tokens(self, epoch: int, index: int, options: tuple[int, bool, int]) -> Tokens:
        rows, k = self._shape[0], options[0]
        kinds = ((rows, k), torch.int64), ((rows, k), self._dtype), ((rows,), torch.int64)
        out = [torch.empty(shape, dtype=dtype, device=self._device) for shape, dtype in kinds]
        count = self._step(
            epoch, index, _core.batches_next_top_k, None, options, tuple(map(view, out))
        )
        return Tokens(*(out if count == rows else (x.resize_(count, *x.shape[1:]) for x in out)))


class _Rows:
    """The rows of batches, as tensors, listed for many batches at once."""

    def __init__(self, source: Source) -> None:
        self._source, self._size = source, source.info.batch_rows
        self.batches = max(_GATHERED_ROWS // self._size, 1)
        self.listed = (-1, 0)  # the epoch, and the first of the batches

    def enter(self, epoch: int, index: int) -> int:
        """Returns the batch's place among those that are listed."""
        first = index - index % self.batches
        if self.listed != (epoch, first):
            self.on_host = self._source.rows_of(epoch, first, self.batches)
            self.listed = (epoch, first)
        return index - first

    def take(self, values: np.ndarray[Any, Any]) -> tuple[torch.Tensor, ...]:
        """A tensor of those on the host for each batch."""
        taken = torch.from_numpy(values[self.on_host])
        return torch.unsafe_split(
            taken.to(self._source.matrix.context.device, non_blocking=True), self._size
        )

    def of_batch(self, place: int) -> torch.Tensor:
        return torch.from_numpy(self.on_host[place * self._size : (place + 1) * self._size])


class BatchDataset(IterableDataset[Any]):
    """`Matrix.batches` as tensors on the matrix's device, for `DataLoader(batch_size=None)`.

    The tensors come from PyTorch's allocator, and are made in the order of its current stream.
    The rank and the world size are by default those of `torch.distributed` at first use.

    Given `targets`, it yields pairs of a batch and its targets. A target is the title of a column
    of the row table, an array with an item for each row, or another matrix of the same rows. A list
    of titles, or a dict of targets, gives a dict of tensors.
    """

    def __init__(
        self,
        matrix: Matrix | _files.Paths,
        batch_size: int,
        targets: object = None,
        **options: Unpack[BatchOptions],
    ) -> None:
        if not isinstance(matrix, Matrix):
            on_gpu = torch.cuda.is_available() and device_count() > 0
            matrix = _files.open(matrix, f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu")
        self.matrix = matrix
        self.targets = self._on_device(targets)
        self._batch_size, self._options = batch_size, options
        self._awaits_group = "rank" not in options and "world_size" not in options
        self._begin()

    def _on_device(self, targets: Any) -> Any:
        """The caller's arrays become tensors, which it may go on changing."""
        if isinstance(targets, Mapping):
            return {name: self._on_device(target) for name, target in targets.items()}
        first = targets[0] if isinstance(targets, list | tuple) and targets else targets
        if first is None or isinstance(first, str | Column | Matrix) or hasattr(first, "tocsr"):
            return targets
        targets = for_rows_of(self.matrix, targets)
        if isinstance(targets, np.ndarray) or hasattr(targets, "iloc"):
            array = np.asarray(targets)
            if array.dtype.kind in "OSU":
                return Column(targets)
            targets = array.copy() if min(array.strides, default=0) < 0 else array
        return torch.as_tensor(targets, device=self.matrix.context.device)

    def _begin(self) -> None:
        self._made = self.matrix.batches(self._batch_size, targets=self.targets, **self._options)
        source = self._made._source
        self._tensors, self._rows = _Tensors(source), _Rows(source)
        named = source.targets.named.items()
        self._targets = Targets({k: _Tensors(x) if isinstance(x, Source) else x for k, x in named})
        self._taken: dict[int, tuple[torch.Tensor, ...]] = {}

    @property
    def batches(self) -> Batches:
        """A dataset often comes before the process group, so that is looked for on first use."""
        distributed = torch.distributed
        if self._awaits_group and distributed.is_available() and distributed.is_initialized():
            self._options["rank"] = distributed.get_rank()
            self._options["world_size"] = distributed.get_world_size()
            self._begin()
        self._awaits_group = False
        return self._made

    def __len__(self) -> int:
        return len(self.batches)

    def _make_targets(self, epoch: int, index: int) -> Any:
        listed, place = self._rows.listed, self._rows.enter(epoch, index)
        if listed != self._rows.listed:
            columns = (x for x in self._targets.named.values() if isinstance(x, np.ndarray))
            self._taken = {id(column): self._rows.take(column) for column in columns}

        def take(target: Any) -> Any:
            if taken := self._taken.get(id(target)):
                return taken[place]
            if isinstance(target, _Tensors):
                return target.cells(epoch, index)
            return target[self._rows.of_batch(place).to(target.device, non_blocking=True)]

        return self._targets.each(take)

    def _make(self, epoch: int, index: int) -> Any:
        made = self._made
        batch: Any
        if made._top_k:
            batch = self._tensors.tokens(epoch, index, made._top_k_options(epoch, index))
        elif made._source.info.layout:
            batch = _export.csr_tensor(Batch(made._source, epoch, index, later=False), own=True)
        else:
            batch = self._tensors.cells(epoch, index)
        return (batch, self._make_targets(epoch, index)) if self._targets.named else batch

    def __iter__(self) -> Iterator[Any]:
        # A generator, so that a worker reports the error as it would any other.
        if get_worker_info() is not None:
            raise RuntimeError(_ONE_PROCESS)
        self._rows.listed = (-1, 0)  # the last loop's targets may have been written to
        with sharing_default_stream(self.matrix.context):
            yield from self.batches._loop(self._make)

    def __getstate__(self) -> NoReturn:
        raise RuntimeError(_ONE_PROCESS)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next loop."""
        self.batches.set_epoch(epoch)

    def state_dict(self) -> dict[str, int]:
        """The position after the last batch that was handed out."""
        return self.batches.state_dict()

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Makes the next loop resume at a saved position."""
        self.batches.load_state_dict(state)
