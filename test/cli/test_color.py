"""matslice color."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse

WAYS = [()] + [
    ("--algorithm", algorithm, "--conflicts", conflicts)
    for algorithm, conflicts in itertools.product(
        ["vertex", "edge"], ["rescan", "atomic", "prefix-sum"]
    )
]
TRIANGLE = np.array([[0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]])


def check_colors(shell, path, graph, *options):
    """Colours the file, and returns how many colours that took."""
    status, out, err = shell.run("color", path, "--verify", "-o", "colors.txt", *options)
    assert (status, out) == (0, ""), err
    colors = np.loadtxt("colors.txt", dtype=int, ndmin=1)
    entries = scipy.sparse.coo_array(graph)
    assert colors.shape == graph.shape[:1]
    assert np.all((colors[entries.row] != colors[entries.col]) | (entries.row == entries.col))
    count = int(re.fullmatch(r"matslice: (\d+) colours? in \d+ rounds?, verified\n", err)[1])
    assert set(colors) == set(range(count))
    return count


@pytest.mark.parametrize("way", WAYS, ids=lambda way: "-".join(way[1::2]) or "auto")
@pytest.mark.parametrize(("name", "greedy"), [("karate", 5), ("bcsstk13", 32)])
def test_real_graphs_are_coloured(shell, shared_data, name, greedy, way):
    path = shared_data / "suitesparse" / f"{name}.mtx"
    count = check_colors(shell, path, scipy.io.mmread(path), *way)
    assert count <= (1.5 * greedy if way else greedy)


def test_a_matrix_that_is_not_square_is_refused(shell, m):
    shell.fails("color", "m.mtx", "-o", "c.txt", says=["m.mtx", "square", "4 x 5"])
    Path("pairs.csv").write_text("1,3\n0,1\n3,0\n")
    shell.fails("color", "pairs.csv", says=["3 x 2", "--format edges"])
    assert check_colors(shell, "pairs.csv", TRIANGLE, "--format", "edges") == 3


def test_wrong_choices_are_listed(shell, m):
    shell.fails("color", "m.mtx", "--algorithm", "x", says=["vertex", "edge"], status=2)
    shell.fails("color", "m.mtx", "--conflicts", "x", says=["prefix-sum"], status=2)


def test_bare_pairs_are_edges_even_if_they_make_a_square(shell):
    status, out, _ = shell.run("color", "-", stdin=b"0 1\n1 2\n")
    assert (status, out) == (0, "1\n0\n1\n")


def test_a_table_is_not_mistaken_for_edges(shell):
    np.savetxt("table.txt", TRIANGLE, fmt="%d")
    shell.fails("color", "table.txt", says=["line 1", "4 fields", "--format csv"])
    assert check_colors(shell, "table.txt", TRIANGLE, "--format", "csv") == 3


def test_an_empty_graph_has_no_colours(shell):
    Path("none.el").write_text("# nothing\n")
    assert shell("color", "none.el", warns="no edges\nmatslice: 0 colours") == ""


def test_names_stay_with_their_colours(shell):
    Path("g.csv").write_text(",a,b\na,0,1\nb,0,0\n")
    shell("color", "g.csv", "-o", "c.csv", warns="2 colours")
    assert Path("c.csv").read_text().splitlines()[-2:] == ["a,0", "b,1"]
