"""matslice.color, and its example."""

import itertools
import runpy
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import matslice

EXAMPLE = Path(__file__).resolve().parents[2] / "docs/examples/gauss_seidel.py"
WAYS = [("auto", None), *itertools.product(["vertex", "edge"], ["rescan", "atomic", "prefix-sum"])]


def conflicts_in(graph, colors):
    entries = graph.tocoo()
    return np.sum((colors[entries.row] == colors[entries.col]) & (entries.row != entries.col))


def random_graph():
    return scipy.sparse.random(300, 300, 0.03, "csr", random_state=0)


@pytest.mark.parametrize(("algorithm", "conflicts"), WAYS)
@pytest.mark.parametrize("name", ["karate", "bcsstk13"])
def test_real_graphs_are_coloured(context, shared_data, name, algorithm, conflicts):
    path = shared_data / "suitesparse" / f"{name}.mtx"
    coloring = matslice.color(matslice.open(path, context), algorithm, conflicts, verify=True)
    assert conflicts_in(scipy.io.mmread(path), coloring.colors) == 0
    assert set(coloring.colors) == set(range(coloring.count))


def test_groups_and_selectors_slice_the_rows_of_one_colour(context):
    graph = random_graph()
    matrix = matslice.Matrix(graph, context)
    coloring = matslice.color(matrix)
    assert (len(coloring.groups), coloring.rounds) == (coloring.count, 1)
    for color, rows in enumerate(coloring.groups):
        assert np.array_equal(rows, np.flatnonzero(coloring.colors == color))
        assert np.array_equal(matrix[rows, :], graph[rows].toarray())
        assert np.array_equal(matrix[coloring.selector(color), :], graph[rows].toarray())
    with pytest.raises(IndexError, match="colours"):
        coloring.selector(coloring.count)


def test_an_empty_graph_has_no_groups(context):
    coloring = matslice.color(matslice.Matrix(np.zeros((0, 0)), context), verify=True)
    assert (coloring.count, coloring.groups, coloring.colors.size) == (0, [], 0)


def test_conflicts_are_counted_for_colours_of_any_size(context):
    graph = random_graph()
    colors = np.random.default_rng(0).integers(3, size=300) << 40
    found = matslice.count_conflicts(matslice.Matrix(graph, context), colors)
    assert found == conflicts_in(graph, colors) > 0


def test_mistakes_raise_value_error():
    with pytest.raises(ValueError, match="square"):
        matslice.color(np.ones((2, 3)))
    with pytest.raises(ValueError, match="prefix-sum"):
        matslice.color(np.ones((2, 2)), "vertex", "scan")


def test_the_example_is_gauss_seidel_in_the_order_of_the_colours():
    example = runpy.run_path(EXAMPLE)
    a = example["implicit_heat_step"](12)
    b = np.random.default_rng(0).random(144)
    order = np.concatenate(matslice.color(a).groups)
    lower = scipy.sparse.tril(a[order][:, order], format="csr")
    expected = scipy.sparse.linalg.spsolve_triangular(lower, b[order])
    np.testing.assert_allclose(example["solve"](a, b, 1)[order], expected, rtol=1e-12)


def test_the_example_converges(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < 1e-6
