"""Multicolour Gauss-Seidel on a grid.

Rows of one colour do not depend on each other, so all of them are relaxed at once.
"""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

import matslice


def solve(a: scipy.sparse.csr_array, b: NDArray[np.float64], sweeps: int) -> NDArray[np.float64]:
    """Approaches the x of a @ x = b, from zero."""
    # With ones on the diagonal, relaxing some rows is x[rows] += b[rows] - a[rows] @ x.
    scale = 1 / a.diagonal()
    matrix = matslice.Matrix(a).slice(row_scale=scale, sparse=True)
    right = matslice.Matrix((b * scale)[:, None])
    x = matslice.Matrix(np.zeros((len(b), 1)))

    coloring = matslice.color(matrix)
    groups = [(rows, matrix.slice(rows, sparse=True), right[rows, :]) for rows in coloring.groups]
    for _ in range(sweeps):
        for rows, equations, wanted in groups:
            x.scatter(rows, equations @ x, "subtract")
            x.scatter(rows, wanted, "add")
    return np.asarray(x)[:, 0]


def implicit_heat_step(side: int) -> scipy.sparse.csr_array:
    """The identity plus the five-point Laplacian of a square grid."""
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return (scipy.sparse.kronsum(line, line) + scipy.sparse.eye_array(side * side)).tocsr()


if __name__ == "__main__":
    a = implicit_heat_step(200)
    b = np.random.default_rng(0).random(a.shape[0])
    for sweeps in (1, 10, 40):
        residual = np.linalg.norm(b - a @ solve(a, b, sweeps)) / np.linalg.norm(b)
        print(f"residual after {sweeps:2} sweeps: {residual:.1e}")
