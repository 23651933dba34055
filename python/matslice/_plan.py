"""Plans: operations prepared once, to be run many times or captured in a CUDA graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from matslice import _core
from matslice._call import Call
from matslice._lease import Loan

if TYPE_CHECKING:
    from matslice._matrix import Matrix


class Plan:
    """From `Matrix.plan_slice` or `Matrix.plan_scatter`. It holds its arrays, and reads those on
    the device anew on every run. It must outlive the graphs that captured it."""

    def __init__(
        self, handle: _core.Handle, call: Call, matrix: Matrix, note_write: Callable[[], None]
    ) -> None:
        # The last partner is that of the output or of the updates.
        self._loan: Loan | None = Loan(call.context, handle, call.partners)
        self._must_wait = call.must_wait
        self._note_write = note_write
        matrix._share_with(call.partners)

    def run(self) -> None:
        """Enqueues the operation: on the current stream of its arrays' library, if that is PyTorch
        or CuPy, and else on the context's. That stream may be capturing."""
        if self._loan is None:
            raise ValueError("the plan is closed")
        context, handle, streams = self._loan.context, self._loan.handle, self._loan.note_streams()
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
        self._loan = None
        self._note_write = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()
