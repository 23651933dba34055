"""Rows of a matrix by a tensor of indices, as an operator."""

from __future__ import annotations

import uuid
import weakref
from typing import Any, NoReturn, Self, Unpack

import torch

from matslice import _core
from matslice._call import Call, Transform
from matslice._matrix import Matrix
from matslice.torch._direct import capture, in_order, is_capturing, torch_dtype, view

_VECTORS = ("row_scale", "column_shift", "column_scale")


class _Query:
    """All of a slice but its rows, on the device. An operator's arguments can only name it."""

    def __init__(self, matrix: Matrix, columns: object, transform: Transform) -> None:
        self.context, self.frameworks = matrix.context, matrix._frameworks
        self.matrix, self.owner = matrix._handle, weakref.ref(matrix)
        self.columns = None if columns is None else matrix.prepare(columns)
        options: dict[str, Any] = dict(transform)
        for name in _VECTORS:
            if options.get(name) is not None:
                vector = torch.as_tensor(options[name], device=self.context.device).detach()
                wide = vector.dtype != torch.float32
                options[name] = vector.to(
                    torch.float64 if wide else torch.float32, copy=True
                ).contiguous()
        self.vectors = options
        self.row_scale = options.pop("row_scale", None)
        if self.row_scale is not None and self.row_scale.shape != matrix.shape[:1]:
            raise ValueError(f"row_scale needs a factor for each of the {len(matrix)} rows")
        no_rows = {} if self.row_scale is None else {"row_scale": self.row_scale[:1]}
        sample = matrix.slice(slice(len(no_rows)), self.columns, **options, **no_rows)
        self.cols, self.dtype = sample.shape[1], torch_dtype(sample._code)
        with Call.on(matrix) as call:
            self.options = call.transform(**options)
        self.key = uuid.uuid4().hex
        _queries[self.key] = self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Slice stays in the process that made it: save the model's state_dict")


_queries: weakref.WeakValueDictionary[str, _Query] = weakref.WeakValueDictionary()


def _query(key: str) -> _Query:
    if (query := _queries.get(key)) is None:
        raise RuntimeError("the matrix of this slice has ended, or belongs to another process")
    return query


@torch.library.custom_op("matslice::slice", mutates_args=())
def slice_rows(rows: torch.Tensor, key: str) -> torch.Tensor:
    """A dense row for each index, from the `Slice` that has this key."""
    query = _query(key)
    if str(rows.device) != query.context.device:
        raise ValueError(f"the rows are on {rows.device}, and the matrix on {query.context.device}")
    places = rows.contiguous().view(-1)
    out = rows.new_empty((*rows.shape, query.cols), dtype=query.dtype)
    if out.numel() == 0:
        return out
    options = query.options
    if query.row_scale is not None:
        factors = query.row_scale[places % len(query.row_scale)]
        options = (view(factors), *options[1:])
    columns = None if query.columns is None else query.columns._handle
    arguments = (query.matrix, view(places), columns, options, view(out.view(-1, query.cols)))
    if is_capturing(rows):
        capture(query.context, lambda: _core.plan_slice(*arguments))
    else:
        in_order(query.context, query.frameworks, _core.matrix_slice_into, *arguments)
    return out


@slice_rows.register_fake
def _(rows: torch.Tensor, key: str) -> torch.Tensor:
    """A graph that has been traced may outlive its module, so the matrix keeps the query."""
    query = _query(key)
    if (matrix := query.owner()) is not None:
        matrix._traced |= {query}
    return rows.new_empty((*rows.shape, query.cols), dtype=query.dtype)


class Slice(torch.nn.Module):
    """`module(rows)` is `matrix.slice(rows, columns, **transform)` as a tensor, for indices of any
    shape on the matrix's device. `row_scale` has a factor for each row of the matrix.

    It can be compiled, exported and captured in a CUDA graph. The matrix is data, not a parameter:
    it gets no gradient, is in no checkpoint, and stays on its device.
    """

    def __init__(
        self, matrix: Matrix, columns: object = None, **transform: Unpack[Transform]
    ) -> None:
        super().__init__()
        self._query = _Query(matrix, columns, transform)
        self._key = self._query.key

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if rows.dtype not in (torch.int32, torch.int64):
            raise TypeError(f"rows are int32 or int64, not {rows.dtype}")
        cells: torch.Tensor = slice_rows(rows, self._key)
        return cells
