"""Calls on PyTorch's own tensors, in the order of its current stream.

These need none of the checks and conversions of `Call`, which take longer than a small batch does.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

from matslice import _core
from matslice._arrays import DEVICE, HOST, Array, dtype_code, dtype_of
from matslice._context import Context
from matslice._streams import LEGACY_STREAM, Framework, torch_stream

Result = TypeVar("Result")

_CODES: dict[torch.dtype, int] = {}

# Nothing tells when a CUDA graph ends, so the plans that were captured in one never do.
_captured: list[_core.Handle] = []


def torch_dtype(code: int) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, str(dtype_of(code)))
    return dtype


def view(tensor: torch.Tensor, rows: int = 0) -> Array:
    """A contiguous tensor, of one or two dimensions unless `rows` is given. The view does not keep
    it."""
    code = _CODES.get(tensor.dtype) or _CODES.setdefault(tensor.dtype, dtype_code(tensor.dtype))
    rows, cols = (rows, tensor.numel() // rows) if rows else (1, *tensor.shape)[-2:]
    return Array(tensor.data_ptr(), rows, cols, cols, code, DEVICE if tensor.is_cuda else HOST)


def in_order(
    context: Context,
    frameworks: tuple[Framework, ...],
    function: Callable[..., Result],
    *arguments: Any,
) -> Result:
    """The call comes after the frameworks' work so far, and before their next."""
    gpu, handle = context._gpu, context._handle
    if gpu is None:
        return function(*arguments)
    streams = {torch_stream(gpu)}
    for framework in frameworks:
        streams.add(framework(gpu))
    streams.discard(context._given[1])
    for stream in streams:
        _core.context_follow_stream(handle, stream)
    try:
        return function(*arguments)
    finally:
        for stream in streams:
            _core.context_lead_stream(handle, stream)


@contextmanager
def sharing_default_stream(context: Context) -> Iterator[None]:
    """While PyTorch works on the default stream, a context that was given none does so too, since
    ordering two streams takes as long as a small call. That stream never ends or captures."""
    gpu, given = context._gpu, context._given
    shares = gpu is not None and given[1] is None and torch_stream(gpu) == LEGACY_STREAM
    if shares:
        context.set_stream(LEGACY_STREAM)
        given[0] = None
    try:
        yield
    finally:
        if shares and given[0] is None:
            context.set_stream(None)


def is_plain_call(tensor: torch.Tensor) -> bool:
    """Whether nothing traces or transforms it, so that it need not go through an operator."""
    return (
        not torch.compiler.is_compiling()
        and type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._get_tracing_state()
        and not tensor.is_meta
    )


def is_capturing(tensor: torch.Tensor) -> bool:
    return tensor.is_cuda and torch.cuda.is_current_stream_capturing()


def capture(context: Context, make_plan: Callable[[], _core.Handle]) -> None:
    """Adds an operation to the graph that PyTorch is capturing. Its plan is made on another stream,
    since that allocates and waits."""
    assert context._gpu is not None
    with context.use_stream(None):
        plan = make_plan()
    _captured.append(plan)
    with context.use_stream(torch_stream(context._gpu)):
        _core.plan_run(plan)
