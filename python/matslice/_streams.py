"""The streams on which other libraries work.

DLPack orders two libraries once, when an array changes hands. But memory that both go on using
needs an order at every use, so a matrix remembers its *frameworks*: functions that give, for a GPU,
the stream that a library is using just now. Neither library is ever imported here.
"""

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

Framework: TypeAlias = Callable[[int], int]
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# CUDA's default stream, as DLPack and the library spell it.
LEGACY_STREAM = 1


def torch_stream(device: int) -> int:
    torch = sys.modules["torch"]
    if not torch.cuda.is_initialized():
        return LEGACY_STREAM
    # torch.cuda.current_stream takes longer than a slice does.
    return int(torch._C._cuda_getCurrentRawStream(device)) or LEGACY_STREAM


def cupy_stream(device: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(device).ptr) or LEGACY_STREAM


_LIBRARIES = (("torch", "Tensor", torch_stream), ("cupy", "ndarray", cupy_stream))


def framework_of(array: object) -> Framework | None:
    for library, kind, framework in _LIBRARIES:
        if isinstance(array, getattr(sys.modules.get(library), kind, ())):
            return framework
    return None


def uncompiled(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Has torch.compile call a function that handles tensors. It would trace the function
    otherwise, with tensors that have no memory."""

    chosen = function

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        nonlocal chosen
        if chosen is function and hasattr(compiler := sys.modules.get("torch._dynamo"), "disable"):
            chosen = cast("Any", compiler).disable(function)
        return chosen(*arguments, **keywords)

    return call


def loaded_frameworks() -> list[Framework]:
    return [framework for library, _, framework in _LIBRARIES if sys.modules.get(library)]


def on_device_of(array: Any, framework: Framework, device: int) -> AbstractContextManager[object]:
    """Either library exports an array only while its GPU is the current one."""
    if framework is cupy_stream:
        return cast("AbstractContextManager[object]", array.device)
    cuda = sys.modules["torch"].cuda
    return nullcontext() if cuda.current_device() == device else cuda.device(device)


def tell_autograd(tensors: Iterable[Any]) -> None:
    """Says that PyTorch's tensors are changed in place, so that a backward pass that needs their
    old values fails. None stands for one that has ended."""
    for tensor in tensors:
        if tensor is not None and not tensor.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(tensor)


def stream_owner(framework: Framework, device: int) -> object:
    """What keeps a framework's current stream valid. PyTorch never destroys its own."""
    return sys.modules["cupy"].cuda.get_current_stream(device) if framework is cupy_stream else None


def stream_address(stream: Any) -> int:
    """Of a stream of PyTorch, CuPy or cuda.core, or an address itself. 0 is the default stream."""
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    address = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if operator.index(address) < 0:
        raise ValueError(f"{address} is not a CUDA stream")
    return operator.index(address) or LEGACY_STREAM
