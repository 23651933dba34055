"""An embedding: a gather of rows, and the scatter-add that is its adjoint."""

from typing import Any

import torch

from matslice import _core
from matslice._call import PLAIN
from matslice._context import default_context
from matslice.torch._direct import capture, in_order, is_capturing, is_plain_call, view

_ADD = (0, False, 0.0)  # a scatter's operation, with no factor


def _run(table: torch.Tensor, now: Any, planned: Any, *arguments: object) -> None:
    """On a matrix that neither holds the tensor nor waits for the device when it ends: the call
    comes before PyTorch's later work, so the memory is not used again too soon."""
    context = default_context(str(table.device))

    def matrix() -> _core.Handle:
        return _core.matrix_view_dense(context._handle, view(table))

    if is_capturing(table):
        capture(context, lambda: planned(matrix(), *arguments))
    else:
        in_order(context, (), now, matrix(), *arguments)


def _places(indices: torch.Tensor, table: torch.Tensor) -> torch.Tensor:
    """matslice would count a negative index from the end."""
    if indices.device != table.device:
        raise ValueError(f"the indices are on {indices.device}, and the rows on {table.device}")
    if indices.is_cuda:
        indices = torch.threshold(indices, -1, -(1 << 8 * indices.element_size() - 1))
    elif indices.numel() > 0 and indices.min() < 0:
        raise IndexError(f"index {int(indices.min())} of an embedding is negative")
    return indices.contiguous()


def _gather(weight: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    rows, count = weight.new_empty((*places.shape, weight.shape[1])), places.numel()
    if rows.numel() > 0:
        arguments = (view(places, 1), None, PLAIN, view(rows, count))
        _run(weight.contiguous(), _core.matrix_slice_into, _core.plan_slice, *arguments)
    return rows


def _scatter(updates: torch.Tensor, places: torch.Tensor, rows: int, padding: int) -> torch.Tensor:
    sums, updates = updates.new_zeros((rows, updates.shape[-1])), updates.contiguous()
    if updates.numel() > 0:
        repeatable = torch.are_deterministic_algorithms_enabled()
        arguments = (view(places, 1), view(updates, places.numel()), *_ADD, repeatable)
        _run(sums, _core.matrix_scatter, _core.plan_scatter, *arguments)
    if padding >= 0:
        sums[padding].zero_()
    return sums


@torch.library.custom_op("matslice::embedding", mutates_args=())
def embedding(weight: torch.Tensor, indices: torch.Tensor, padding: int) -> torch.Tensor:
    """The rows of `weight` at the indices. That at `padding`, unless it is -1, gets no gradient."""
    return _gather(weight, _places(indices, weight))


@torch.library.custom_op("matslice::embedding_backward", mutates_args=())
def embedding_backward(
    updates: torch.Tensor, indices: torch.Tensor, rows: int, padding: int
) -> torch.Tensor:
    """The sum of the updates for each of so many rows."""
    return _scatter(updates, _places(indices, updates), rows, padding)


@embedding.register_fake
def _(weight: torch.Tensor, indices: torch.Tensor, padding: int) -> torch.Tensor:
    return weight.new_empty((*indices.shape, weight.shape[1]))


@embedding_backward.register_fake
def _(updates: torch.Tensor, indices: torch.Tensor, rows: int, padding: int) -> torch.Tensor:
    return updates.new_empty((rows, updates.shape[-1]))


def _keep(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    """It keeps nothing of the weight, whose memory FSDP and others free and replace."""
    ctx.save_for_backward(inputs[1])
    ctx.height, ctx.padding = inputs[0].shape[:1], inputs[-1]


def _gradient_of_gather(ctx: Any, updates: torch.Tensor) -> tuple[Any, ...]:
    return embedding_backward(updates, ctx.saved_tensors[0], ctx.height[0], ctx.padding), None, None


def _gradient_of_scatter(ctx: Any, sums: torch.Tensor) -> tuple[Any, ...]:
    (indices,) = ctx.saved_tensors
    rows = embedding(sums, indices, ctx.padding)
    return rows.masked_fill((indices == ctx.padding).unsqueeze(-1), 0), None, None, None


embedding.register_autograd(_gradient_of_gather, setup_context=_keep)
embedding_backward.register_autograd(_gradient_of_scatter, setup_context=_keep)


class _Direct(torch.autograd.Function):
    """The same without the operators, whose dispatch takes longer than all the rest."""

    @staticmethod
    def forward(ctx: Any, weight: torch.Tensor, indices: torch.Tensor, padding: int) -> Any:
        places = _places(indices, weight)
        _keep(ctx, (weight, places, padding), weight)
        return _gather(weight, places)

    @staticmethod
    def backward(ctx: Any, updates: torch.Tensor) -> tuple[Any, ...]:
        if torch.is_grad_enabled() or not is_plain_call(updates):
            return _gradient_of_gather(ctx, updates)
        return _scatter(updates, ctx.saved_tensors[0], ctx.height[0], ctx.padding), None, None


class Embedding(torch.nn.Embedding):
    """`torch.nn.Embedding` with a backward pass that no distribution of indices slows down.

    It is repeatable under `torch.use_deterministic_algorithms`. `max_norm`, `scale_grad_by_freq`
    and `sparse` are refused. An index that is negative or too large raises IndexError. On a GPU it
    gives a row of NaN, and the first call after its kernel has run raises.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.max_norm is not None or self.scale_grad_by_freq or self.sparse:
            raise NotImplementedError(
                "max_norm, scale_grad_by_freq and sparse need torch.nn.Embedding"
            )

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"indices are int32 or int64, not {input.dtype}")
        if torch._C._are_functorch_transforms_active():  # our operators have no rule for jvp
            return super().forward(input)
        padding = -1 if self.padding_idx is None else self.padding_idx
        weight = self.weight
        gather: Any = _Direct.apply if is_plain_call(weight) else embedding
        rows: torch.Tensor = gather(weight, input, padding)
        return rows
