"""Devices and contexts."""

import atexit
import os
import re
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from matslice import _core
from matslice._errors import choice
from matslice._stats import Stats
from matslice._streams import stream_address

Path: TypeAlias = str | os.PathLike[str]

_BACKENDS = ("auto", "cpu", "cuda")
_EVICTIONS = ("lru", "mru", "lfu", "fewest")


class DeviceInfo(NamedTuple):
    device: str
    name: str
    processors: int
    memory_bytes: int
    bus_width_bits: int
    peak_bytes_per_second: float


class Allocator(Protocol):
    """Device memory from the host runtime, in the order of `stream`. It must not call matslice."""

    def allocate(self, size: int, stream: int, /) -> int | None:
        """An address aligned to 256 bytes. None, or an exception, says that there is no room."""

    def release(self, address: int, size: int, stream: int, /) -> None:
        """Takes back memory, which work that is already on the stream may still use."""


def _parse_device(device: object) -> tuple[int, int]:
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d{1,4}))?", str(device))
    if not match:
        raise ValueError(f"a device is 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")
    return _BACKENDS.index(match[0].partition(":")[0]), int(match[1] or 0)


def _device_info(described: tuple[int, int, str, int, int, int, float]) -> DeviceInfo:
    backend, index = described[:2]
    return DeviceInfo("cpu" if _BACKENDS[backend] == "cpu" else f"cuda:{index}", *described[2:])


def device_count() -> int:
    """The number of GPUs: 0 without a driver, or without CUDA in this build."""
    return _core.device_count()


def device_info(device: str = "auto") -> DeviceInfo:
    """The name and the size of a device, such as "cuda:0" or "cpu"."""
    return _device_info(_core.device_describe(*_parse_device(device)))


def _leave_stream(context: _core.Handle, given: list[Any]) -> None:
    """An export may keep the library's context after ours has let go of the caller's stream."""
    if given[0] is not None:
        _core.context_set_stream(context, None)


class Context:
    """One device, with its memory budgets, its stream and its statistics.

    It lasts as long as anything made from it, and may be used from any thread. One call
    uses at most `threads` threads on the host: by default one for each core that the process may
    run on, or OMP_NUM_THREADS if that is set.
    """

    def __init__(
        self,
        device: str = "auto",
        *,
        budget_bytes: int | None = None,
        host_budget_bytes: int | None = None,
        block_bytes: int | None = None,
        cache_bytes: int | None = None,
        eviction: Literal["lru", "mru", "lfu", "fewest"] = "lru",
        time_device: bool = False,
        trace: bool = False,
        allocator: Allocator | None = None,
        threads: int | None = None,
    ) -> None:
        def manage(size: int, stream: int, address: int | None = None) -> int | None:
            assert allocator is not None
            if address is None:
                return allocator.allocate(size, stream)
            allocator.release(address, size, stream)
            return None

        sizes = (budget_bytes, host_budget_bytes, block_bytes, cache_bytes)
        if 0 in sizes:
            raise ValueError("a budget or the block size is 0: give None for the default")
        if threads is not None and threads < 1:
            raise ValueError(f"threads is at least 1, or None for the default, not {threads}")
        self._handle = _core.context_create(
            *_parse_device(device),
            budget_bytes or 0,
            host_budget_bytes or 0,
            block_bytes or 0,
            cache_bytes or 0,
            choice("eviction", eviction, _EVICTIONS),
            time_device,
            trace,
            None if allocator is None else manage,
            threads or 0,
        )
        self._host_budget_bytes = host_budget_bytes or 0
        described = _core.context_describe(self._handle)
        self.info = _device_info(described)
        # The CUDA ordinal, or None on the CPU.
        self._gpu = None if self.device == "cpu" else described[1]
        # The caller's stream, if one is set, and its address.
        self._given: list[Any] = [None, None]
        weakref.finalize(self, _leave_stream, self._handle, self._given).atexit = False
        self._switching = threading.RLock()
        _alive.add(self)

    def __repr__(self) -> str:
        return f"<matslice.Context on {self.device}: {self.info.name}>"

    @property
    def device(self) -> str:
        """Either "cpu" or "cuda:N"."""
        return self.info.device

    @property
    def stream(self) -> int:
        """The address of the current CUDA stream; 0 on the CPU."""
        return _core.context_stream(self._handle)

    def set_stream(self, stream: object) -> None:
        """Sends later work to `stream`, after the earlier work. None is the context's own."""
        address = None if stream is None else stream_address(stream)
        with self._switching:
            _core.context_set_stream(self._handle, address)
            self._given[:] = stream, address

    @contextmanager
    def use_stream(self, stream: object) -> Iterator[None]:
        """`set_stream` for the length of a `with` block."""
        previous = self._given[0]
        self.set_stream(stream)
        try:
            yield
        finally:
            self.set_stream(previous)

    def follow_stream(self, stream: object) -> None:
        """Orders the context's later work after what is now enqueued on `stream`."""
        _core.context_follow_stream(self._handle, stream_address(stream))

    def lead_stream(self, stream: object) -> None:
        """Orders later work on `stream` after what the context has now enqueued."""
        _core.context_lead_stream(self._handle, stream_address(stream))

    def synchronize(self) -> None:
        """Waits for the context's work. Raises IndexError if an index on the device was bad."""
        _core.context_synchronize(self._handle)

    def set_budget(self, budget_bytes: int) -> None:
        """Changes the budget on the device, and evicts blocks until they fit it."""
        _core.context_set_budget(self._handle, budget_bytes)

    def trim(self) -> None:
        """Gives back the memory that is kept for reuse."""
        _core.context_trim(self._handle)

    def stats(self) -> Stats:
        """A snapshot of what the context has counted so far."""
        return Stats(_core.context_stats(self._handle))

    def reset_stats(self) -> None:
        """Starts counting again from zero."""
        _core.context_reset_stats(self._handle)

    def write_trace(self, path: Path) -> None:
        """Writes what the `trace` option kept, as a Chrome trace."""
        _core.context_write_trace(self._handle, os.fsencode(path))


_alive: weakref.WeakSet[Context] = weakref.WeakSet()
_defaults: dict[str, Context] = {}
_defaults_lock = threading.RLock()


@atexit.register
def _end_contexts() -> None:
    """A context does this when it ends, but the interpreter does not end all that it holds."""
    contexts = list(_alive)
    for context in contexts:
        try:
            with suppress(RuntimeError):
                context.synchronize()
        except IndexError as error:
            print(f"matslice: {error}", file=sys.stderr)
    if contexts and (path := os.environ.get("MATSLICE_STATS")):
        with suppress(OSError, RuntimeError):
            Stats.merge(context.stats() for context in contexts).write(path)


def default_context(device: str = "auto") -> Context:
    """The process's shared context on a device, made on first use."""
    with _defaults_lock:
        name = str(device)
        if name not in _defaults:
            backend, index = _parse_device(name)
            on_cpu = name == "cpu" or (
                _BACKENDS[backend] == "auto" and device_info().device == "cpu"
            )
            full_name = "cpu" if on_cpu else f"cuda:{index}"
            _defaults[name] = Context(name) if name == full_name else default_context(full_name)
        return _defaults[name]


def set_default_context(context: Context) -> None:
    """Makes it the default on its device, and wherever no device is named."""
    with _defaults_lock:
        _defaults.pop("cuda", None)
        _defaults["auto"] = _defaults[context.device] = context


def as_context(context: Context | str | None) -> Context:
    """What a `context` argument means: a device's name stands for its default context."""
    return context if isinstance(context, Context) else default_context(context or "auto")
