"""The functions that make a matrix from another library's array, or from other matrices."""

from collections.abc import Iterable

from matslice import _core, _create
from matslice._call import Call, gpu_of
from matslice._context import Context
from matslice._matrix import Matrix


def from_dlpack(
    array: object, context: Context | str | None = None, *, copy: bool | None = None
) -> Matrix:
    """A matrix over another library's array or capsule: with no copy, if its type and its layout
    allow that. Unless a context is given, an array on the host gives a matrix on the CPU."""
    if isinstance(array, _core.Handle):
        matrix = Matrix._of(*_create.from_capsule(array, context))
        return matrix.copy() if copy else matrix
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"a {type(array).__name__} does not have DLPack: give it to Matrix")
    if context is None and gpu_of(array) is None:
        context = "cpu"
    with Call(_create.context_for(array, context)) as call:
        if copy is None:
            return Matrix._made(_create.from_array(call, call.array(array), False), call)
        return Matrix._made(_create.from_any(call, array, copy), call)


def stack(parts: Iterable[Matrix]) -> Matrix:
    """The rows of the parts, one after another. Nothing is copied until either side is written.

    Named columns are matched by name, which copies a part whose order differs from the first's.
    """
    matrices = list(parts)
    if not all(isinstance(part, Matrix) for part in matrices):
        raise TypeError("the parts of a stack are matslice matrices")
    handle = _core.matrix_stack(*(part._handle for part in matrices))
    result = matrices[0]._derive(handle)
    result._share_with(framework for part in matrices for framework in part._frameworks)
    result._readers = frozenset().union(*(part._readers for part in matrices))
    return result


def matmul(
    left: Matrix,
    right: object,
    *,
    rows: object = None,
    transpose_left: bool = False,
    transpose_right: bool = False,
) -> Matrix:
    """`left[rows] @ right`, for a dense `right` of the same floating type.

    If both name their inner axis, it is matched by name.
    """
    return left._matmul(right, rows, transpose_left, transpose_right)
