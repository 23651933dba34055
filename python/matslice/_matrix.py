"""The class Matrix, and its minibatches, which are matrices too."""

from __future__ import annotations

import builtins
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias, TypeVar, Unpack, get_args, overload

import numpy as np
from numpy.typing import NDArray

from matslice import _core, _create, _export, _indexing, _reduce, _tokens, _write
from matslice._arrays import F64, HOST, Array, DType, as_numpy, convert, dtype_code
from matslice._batches import BatchOptions, Epochs, Source
from matslice._call import Call, Selector, Transform, aligned, other_streams
from matslice._context import Context, Path, as_context
from matslice._errors import choice
from matslice._exchange import ExchangeableMatrix
from matslice._lease import Plan
from matslice._names import COLUMN_NAMES, KINDS, Names
from matslice._reduce import Reduction
from matslice._streams import framework_of, tell_autograd, torch_stream, uncompiled
from matslice._tokens import Tokens

Out = TypeVar("Out")
# In the order of their enum.
ScatterOp: TypeAlias = Literal["add", "subtract", "multiply", "divide", "min", "max", "set"]

_SCATTER_OPS = get_args(ScatterOp)
_slice = builtins.slice


class Matrix(ExchangeableMatrix):
    """A dense or CSR matrix on a context's device.

    `data` is an array or a sparse matrix of NumPy, SciPy, PyTorch, CuPy or JAX, anything else with
    DLPack or `__cuda_array_interface__`, nested lists, or an AnnData, which gives its X, its
    names and its tables. By default what is on a GPU is used in place where possible, and what is
    on the host is copied. `copy=False` insists on the former.
    """

    def __init__(
        self,
        data: object,
        context: Context | str | None = None,
        *,
        dtype: object = None,
        copy: bool | None = None,
        row_names: Iterable[str] | None = None,
        column_names: Iterable[str] | None = None,
    ) -> None:
        code = dtype_code(dtype)
        annotated: Any = data if _create.is_anndata(data) else None
        if annotated is not None:
            data = _create.values_of_anndata(annotated)
            row_names = map(str, annotated.obs_names) if row_names is None else row_names
            column_names = map(str, annotated.var_names) if column_names is None else column_names
        if isinstance(data, Matrix):
            if copy is False:
                raise ValueError("a copy is forbidden, but a Matrix is made from another by one")
            context = data.context if context is None else as_context(context)
            made = data.copy() if context is data.context else data._copy_to(context)
        else:
            with Call(_create.context_for(data, context)) as call:
                made = Matrix._made(_create.from_any(call, data, copy), call)
        if code not in (0, made._code):
            if copy is False:
                raise ValueError(f"a copy is forbidden, but the values are {made.dtype}")
            made = made.astype(dtype)
        vars(self).update(vars(made))
        self._name([row_names, column_names])
        if annotated is not None:
            self.row_table, self.column_table = annotated.obs, annotated.var

    @classmethod
    def _made(cls, handle: _core.Handle, call: Call) -> Self:
        matrix = cls._of(handle, call.context)
        if (call.frameworks or call.tensors) and matrix.info.borrowed:
            matrix._share_with(call.frameworks)
            matrix._tensors = tuple(x.detach for x in call.tensors)
        return matrix

    @classmethod
    def from_csr(
        cls,
        values: object,
        columns: object,
        offsets: object,
        shape: tuple[int, int],
        context: Context | str | None = None,
        *,
        copy: bool | None = None,
    ) -> Self:
        """From the three arrays of CSR. Rows are sorted, and repeats summed."""
        with Call(_create.context_for(values, context)) as call:
            return cls._made(_create.from_csr(call, (values, columns, offsets), shape, copy), call)

    @classmethod
    def from_coo(
        cls,
        values: object,
        rows: object,
        columns: object,
        shape: tuple[int, int],
        context: Context | str | None = None,
    ) -> Self:
        """From entries on the host, in any order. Repeats are summed."""
        with Call(as_context(context)) as call:
            return cls._of(_create.from_coo(call, (values, rows, columns), shape), call.context)

    @classmethod
    def from_source(
        cls,
        read: Callable[[int, int], Any],
        shape: tuple[int, int],
        dtype: object,
        context: Context | str | None = None,
        *,
        offsets: object = None,
    ) -> Self:
        """A matrix whose rows are read when they are needed, and dropped under the host budget.

        `read(start, stop)` returns those rows as an array; or, if there are CSR `offsets`, their
        values and their columns. It may run on any thread, and must not call matslice.
        """
        context = as_context(context)
        code = dtype_code(dtype) or F64
        handle, reader = _create.from_source(context, read, shape, code, offsets)
        matrix = cls._of(handle, context)
        matrix._readers = frozenset([reader])
        return matrix

    def _derive(self, handle: _core.Handle) -> Matrix:
        return Matrix._of(handle, self.context)

    def _copy_to(self, context: Context) -> Matrix:
        with Call.on(self):
            return Matrix._of(_core.matrix_copy_to(self._handle, context._handle), context)

    def _operand(self, data: object) -> Matrix:
        return data if isinstance(data, Matrix) else Matrix(data, self.context)

    def __repr__(self) -> str:
        if self._handle is _core.CLOSED:
            return "<matslice.Matrix: closed>"
        size = "{} x {}".format(*self.shape)
        return f"<matslice.Matrix: {size} {self.dtype}, {self.layout}, on {self.context.device}>"

    # Reading

    def __getitem__(self, key: Any) -> Matrix:
        """Selects as SciPy's sparse matrices do, into a new dense matrix of two dimensions."""
        if type(key) is tuple and len(key) == 2 and type(key[0]) is _slice is type(key[1]):
            # What a Call would do, spelled out: here it would take as long as the slice.
            (rows, cols), context = key, self.context
            streams = other_streams(context, self._frameworks) if self._frameworks else []
            for stream in streams:
                _core.context_follow_stream(context._handle, stream)
            handle = _core.matrix_slice(self._handle, rows, cols)
            for stream in streams:
                _core.context_lead_stream(context._handle, stream)
            return Matrix._of(handle, context)
        return self._select(key)

    @uncompiled
    def _select(self, key: object) -> Matrix:
        with Call.on(self) as call:
            selected = _indexing.resolve(call, self, key)
            if isinstance(selected, _indexing.Points):
                return self._derive(_indexing.read_points(call, self, selected))
            return self._slice(call, *selected)

    def _slice(self, call: Call, rows: object, cols: object, *transform: tuple[Any, ...]) -> Matrix:
        selection = call.selection(self, rows, cols)
        return self._derive(_core.matrix_slice(self._handle, *selection, *transform))

    @overload
    def slice(
        self,
        rows: object = None,
        cols: object = None,
        *,
        out: None = None,
        sparse: bool = False,
        **transform: Unpack[Transform],
    ) -> Matrix: ...
    @overload
    def slice(
        self, rows: object = None, cols: object = None, *, out: Out, **transform: Unpack[Transform]
    ) -> Out: ...
    @uncompiled
    def slice(
        self,
        rows: object = None,
        cols: object = None,
        *,
        out: object = None,
        sparse: bool = False,
        **transform: Unpack[Transform],
    ) -> object:
        """Every selected row by every selected column, transformed in the same pass.

        Each index is None, a slice, a number, a name, a list of those, a mask or a `Selector`.
        The result is a new matrix, CSR if `sparse`; or else `out`, an array of its shape.
        """
        with Call.on(self) as call:
            options = call.transform(sparse, **transform)
            if out is None:
                return self._slice(call, rows, cols, options)
            if sparse:
                raise ValueError("out is dense, so the result cannot be sparse")
            if out is self:
                raise ValueError("out must not overlap the matrix: assign the slice instead")
            selection = call.selection(self, rows, cols)
            _core.matrix_slice_into(self._handle, *selection, options, call.output(out, 2))
            return out

    @uncompiled
    def top_k(
        self,
        k: int,
        rows: object = None,
        cols: object = None,
        *,
        sample: bool = False,
        seed: int = 0,
        out: object = None,
        **transform: Unpack[Transform],
    ) -> Tokens:
        """The `k` largest values that are not zero in each row of the slice, or with `sample` as
        many at random. Equal values come in the order of their columns, and NaN comes last.

        The columns and the values are new matrices, and the lengths a NumPy vector, unless `out`
        has three arrays for them. With those on the device, it does not wait.
        """
        with Call.on(self) as call:
            options = call.transform(**transform), _tokens.top_k_options(k, sample, seed)
            return _tokens.top_k(
                call, self, Matrix, (*call.selection(self, rows, cols), *options), out
            )

    def batches(
        self, batch_size: int, *, targets: object = None, **options: Unpack[BatchOptions]
    ) -> Batches:
        """Epochs of minibatches of rows, each a new matrix that knows its `rows` and `targets`."""
        return Batches(self, batch_size, targets=targets, **options)

    def prepare(self, index: object, axis: Literal[0, 1] = 1) -> Selector:
        """A `Selector` of columns or of rows, which may be given by their names."""
        length = self.shape[choice("axis", axis, (0, 1))]
        with Call(self.context) as call:
            return Selector(call.index(index, length, self, axis), length, self.context)

    @uncompiled
    def lookup(self, rows: object, cols: object, *, out: Any = None) -> Any:
        """The values at (rows[k], cols[k]), in a NumPy vector or in `out`."""
        with Call.on(self) as call:
            pair = [call.indices(index) for index in (rows, cols)]
            if any(index.ndim != 1 or index.boolean for index in pair):
                raise IndexError("a lookup takes two lists of integers")
            if out is None:
                points = _indexing.Points(pair[0], pair[1], pair[0].shape)
                return np.asarray(self._derive(_indexing.read_points(call, self, points)))[0]
            _core.matrix_lookup(self._handle, pair[0], pair[1], call.output(out, 1))
            return out

    @uncompiled
    def reduce(
        self,
        what: Reduction | Sequence[Reduction],
        rows: object = None,
        cols: object = None,
        *,
        groups: object = None,
        ddof: float = 0,
        out: Any = None,
        **transform: Unpack[Transform],
    ) -> Any:
        """One number per row or column of a selection, in a NumPy vector of float64 or in `out`.

        A list of figures takes one pass and gives a list; `out` is then one too. `groups` has a
        code from 0 for each selected row, or -1 for none, and a figure of columns then has a row
        for each code. It may also be a column of the row table, or its title. A variance is divided
        by the number of rows less `ddof`.
        """
        several = isinstance(what, list | tuple)
        kinds: Any = what if several else [what]
        outs = [None] * len(kinds) if out is None else out if several else [out]
        if len(outs) != len(kinds):
            raise ValueError(f"out has {len(outs)} arrays for {len(kinds)} figures")
        with Call.on(self) as call:
            selection, options = call.selection(self, rows, cols), call.transform(**transform)
            figures = list(zip(kinds, outs, strict=True))
            results = _reduce.reduce(call, self, selection, options, figures, groups, ddof)
        return results if several else results[0]

    def astype(self, dtype: object) -> Matrix:
        """A copy, cast as a slice is: integers saturate, and NaN becomes 0."""
        return self.slice(sparse=self.layout != "dense", dtype=dtype)

    def copy(self) -> Matrix:
        """A new matrix of the same layout and type, which shares no memory with this one."""
        return self.astype(None)

    def transpose(self) -> Matrix:
        """A new matrix, not a view."""
        with Call.on(self):
            return self._derive(_core.matrix_transpose(self._handle))

    @property
    def T(self) -> Matrix:
        return self.transpose()

    @uncompiled
    def _matmul(
        self, right: object, rows: object, transpose_left: bool, transpose_right: bool
    ) -> Matrix:
        if not hasattr(right, "shape"):
            right = as_numpy(right)
        if len(getattr(right, "shape", ())) == 1:
            transpose_right = True
        other = self._operand(right)
        with Call(self.context, self, other) as call:
            selector = call.selection(self, rows, None)[0]
            options = (selector, transpose_left, transpose_right)
            return self._derive(_core.matrix_matmul(self._handle, other._handle, *options))

    def __matmul__(self, right: object) -> Matrix:
        return self._matmul(right, None, False, False)

    # Writing

    @uncompiled
    def __setitem__(self, key: object, value: object) -> None:
        """Assigns a number, or an array or matrix that is broadcast to the selection.

        The values must fit the type. A named matrix is matched by name, unless it is a slice of
        this one.
        """
        self._note_write()
        if _create.is_sparse(value) or _create.is_anndata(value):
            value = self._operand(value)
        with Call.on(self) as call:
            selected = _indexing.resolve(call, self, key)
            if isinstance(selected, _indexing.Points):
                _indexing.write_points(call, self, selected, value)
            else:
                _indexing.write_block(call, self, *selected, value)

    def _scattering(
        self, call: Call, indices: object, updates: Any, op: str, factor: float | None
    ) -> tuple[Array, Array, int, bool, float]:
        rows = call.indices(indices)
        if rows.ndim != 1 or rows.boolean:
            raise IndexError("a scatter takes one list of integers")
        self._note_write()
        ordered = aligned(updates, self, COLUMN_NAMES) if isinstance(updates, Matrix) else updates
        if ordered is not updates and call.in_place:
            raise ValueError(
                "a plan reads its updates in place, but their columns are in another order"
            )
        values = call.array(ordered)
        if values.location == HOST:
            values = convert(values, self._code)
        if values.ndim == 1 and self.shape[1] == 1:
            values = values.as_column()
        return rows, values, choice("op", op, _SCATTER_OPS), factor is not None, factor or 0.0

    @uncompiled
    def scatter(
        self,
        indices: object,
        updates: object,
        op: ScatterOp = "add",
        *,
        factor: float | None = None,
        repeatable: bool = False,
    ) -> None:
        """`self[indices[k]] op= factor * updates[k]` for every k, in a dense matrix.

        Updates on a device have the matrix's type, and those on the host must fit it. Integer
        results wrap around, as NumPy's do. `repeatable` gives the same bits on every run.
        """
        with Call.on(self) as call:
            arguments = self._scattering(call, indices, updates, op, factor)
            _core.matrix_scatter(self._handle, *arguments, repeatable)

    # Plans

    def plan_slice(
        self,
        rows: object = None,
        cols: object = None,
        *,
        out: object,
        **transform: Unpack[Transform],
    ) -> Plan:
        """Prepares `slice` for an `out` on the context's device."""
        with Call.on(self) as call:
            call.in_place = True
            rows, cols = map(call.live, call.selection(self, rows, cols))
            options = tuple(map(call.live, call.transform(**transform)))
            handle = _core.plan_slice(
                self._handle, rows, cols, options, call.live(call.output(out, 2))
            )
            written = [out] if framework_of(out) is torch_stream else []
            return Plan(handle, call, self, lambda: tell_autograd(written))

    def plan_scatter(
        self,
        indices: object,
        updates: object,
        op: ScatterOp = "add",
        *,
        factor: float | None = None,
        repeatable: bool = False,
    ) -> Plan:
        """Prepares `scatter`."""
        with Call.on(self) as call:
            call.in_place = True
            rows, values, code, scaled, by = self._scattering(call, indices, updates, op, factor)
            rows, values = call.live(rows), call.live(values)
            handle = _core.plan_scatter(self._handle, rows, values, code, scaled, by, repeatable)
            return Plan(handle, call, self, self._note_write)

    # Comparing and saving

    def _comparable(self, other: object) -> object:
        if not isinstance(other, Matrix):
            return other
        axes = [axis for axis in (0, 1) if other.shape[axis] == self.shape[axis]]
        return np.asarray(aligned(other, self, *axes))

    def __eq__(self, other: object) -> Any:
        """Downloads it, and compares cell by cell. A named matrix is matched by name."""
        return np.asarray(self) == self._comparable(other)

    def __ne__(self, other: object) -> Any:
        return np.asarray(self) != self._comparable(other)

    __hash__ = object.__hash__

    def write(
        self,
        path: Path,
        *,
        format: str | None = None,
        row_names: Iterable[str] | None = None,
        column_names: Iterable[str] | None = None,
        labels: Iterable[str] | None = None,
        query_ids: Iterable[str] | None = None,
        base: Literal[0, 1] | None = None,
        compression: _write.Compression | None = None,
        systemds: bool = False,
        progress: _write.Progress | None = None,
    ) -> None:
        """Writes a file, whole or not at all, with the matrix's names unless others are given.
        AnnData gets its tables too.

        Over a file that this process has read, it raises OSError if anything else would be lost.
        `compression` is for AnnData: by default "none" for .h5ad, and "blosc" for Zarr.
        `systemds` writes text as SystemDS reads it, with a .mtd file.
        """
        names = (row_names, column_names, labels, query_ids)
        _write.write(self, path, format, names, base, compression, systemds, progress)

    def _contents(self) -> tuple[Any, tuple[int, int], DType, list[Names | None]]:
        if self.layout == "dense":
            arrays: Any = _export.download(self)
        else:
            arrays = _export.download_csr(self if self.layout == "csr" else self.copy())
        return arrays, self.shape, self.dtype, [self._names(kind) for kind in KINDS]

    def __copy__(self) -> Matrix:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Matrix:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """It is unpickled into the default context: that of the CPU, if it was there."""
        device = "cpu" if self.context._gpu is None else None
        return _rebuild, (*self._contents(), device, self.row_table, self.column_table)


class Batch(Matrix):
    """A matrix that knows where it came from: batch `index` of `epoch`."""

    def __init__(self, source: Source, epoch: int, index: int, later: bool) -> None:
        matrix, self._targets = source.matrix, source.targets
        self.context, self.epoch, self.index = matrix.context, epoch, index
        self._made_from: Source | tuple[_core.Handle, NDArray[np.int64]] = source
        if not later:
            self._make()
            return
        if matrix._unmade is None:
            matrix._unmade = weakref.WeakValueDictionary()
        matrix._unmade[id(self)] = self

    def _make(self) -> tuple[_core.Handle, NDArray[np.int64]]:
        made = source = self._made_from
        if isinstance(source, Source):
            made = self._made_from = source.make(self.epoch, self.index)
            if source.matrix._unmade:
                source.matrix._unmade.pop(id(self), None)
        assert isinstance(made, tuple)
        return made

    @property
    def _handle(self) -> _core.Handle:
        return self._make()[0]

    @_handle.setter
    def _handle(self, handle: _core.Handle) -> None:
        self._made_from = (handle, self.rows)

    @property
    def rows(self) -> NDArray[np.int64]:
        """The matrix's row for each row of the batch."""
        return self._make()[1][: self.shape[0]]

    @cached_property
    def targets(self) -> Any:
        """The targets of its rows: a NumPy array or a batch, or a dict of those."""

        def take(target: Any) -> Any:
            if isinstance(target, Source):
                return Batch(target, self.epoch, self.index, later=False)
            return np.asarray(target)[self.rows]

        return self._targets.each(take)


class TokenBatch(Tokens):
    """The tokens of a batch, with its `rows` and its `targets`."""

    _batch: Batch

    @property
    def rows(self) -> NDArray[np.int64]:
        return self._batch.rows

    @property
    def targets(self) -> Any:
        return self._batch.targets


class Batches(Epochs):
    """From `Matrix.batches`. Each loop over it takes the next epoch, beginning at batch `start` of
    `epoch`. Its length is the number of batches in a whole epoch."""

    def _batch(self, epoch: int, index: int, later: bool) -> Batch:
        """Targets are taken at once, since nothing tells when they are written to. The arrays of
        other libraries may not convert, so they wait until they are asked for."""
        targets = self._source.targets.named.values()
        if not targets or not all(isinstance(target, np.ndarray | Source) for target in targets):
            return Batch(self._source, epoch, index, later)
        batch = Batch(self._source, epoch, index, later=False)
        _ = batch.targets
        return batch

    def _tokens(self, epoch: int, index: int) -> TokenBatch:
        batch = self._batch(epoch, index, later=False)
        k, sample, seed = self._top_k_options(epoch, index)
        tokens = TokenBatch(*batch.top_k(k, sample=sample, seed=seed))
        tokens._batch = batch
        return tokens

    def __iter__(self) -> Iterator[Any]:
        if self._top_k:
            return self._loop(self._tokens)
        later = True

        # A loop's variable holds its last batch until this one is handed out. Where room is short,
        # this one is therefore made only when it is used.
        def make(epoch: int, index: int) -> Batch:
            nonlocal later
            later = later and self._source.may_wait()
            return self._batch(epoch, index, later)

        return self._loop(make)


def _rebuild(
    arrays: Any,
    shape: tuple[int, int],
    dtype: DType,
    names: list[Names | None],
    context: Context | str | None,
    row_table: object = None,
    column_table: object = None,
) -> Matrix:
    """Stored pickles name this function, and call it with these arguments."""
    if isinstance(arrays, tuple):
        matrix = Matrix.from_csr(arrays[0], arrays[1], arrays[2], shape, context)
    else:
        matrix = Matrix(arrays, context)
    if dtype_code(dtype) != matrix._code:
        matrix = matrix.astype(dtype)
    matrix._name(names)
    matrix.row_table, matrix.column_table = row_table, column_table
    return matrix
