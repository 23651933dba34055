"""Graphs and ratings with a line for each entry."""

import gzip
from pathlib import Path

import numpy as np
import pytest

SNAP = (
    "# Directed graph (each unordered pair of nodes is saved once): tiny.txt \n"
    "# Nodes: 4 Edges: 3\n"
    "# FromNodeId\tToNodeId\n"
    "0\t1\n1\t3\n3\t0\n"
)
TRIANGLE = np.array([[0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]])


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("snap.txt", SNAP.encode(), []),
        ("snap.txt.gz", gzip.compress(SNAP.replace("\n", "\r\n").encode()), []),
        ("gap.el", b"0 1\n1 3\n3 0", []),
        ("remarks.edges", b"% asym\n0 1 # first\n\n1  3\n3 0\n", []),
        ("titled.csv", b"id_1,id_2\n0,1\n1, 3\n,\n3,0\n", ["--format", "edges"]),
        ("excel.el", b"\xef\xbb\xbf0;1\r\n1;3\r\n3;0\r\n", []),
        ("one.el", b"1 2\n2 4\n4 1\n", ["--base", "1"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_edge_lists_are_square_matrices(shell, name, content, options):
    Path(name).write_bytes(content)
    assert np.array_equal(shell.read(name, *options), TRIANGLE)
    assert shell.info(name, *options)["format"] == "edges"


def test_weights_are_values_and_repeats_add_up(shell):
    Path("g.wel").write_text("0 1 2.5\n0 1 1\n1 0 -4\n")
    assert shell.read("g.wel", "--cols", 3).tolist() == [[0, 3.5, 0], [-4, 0, 0], [0, 0, 0]]


def test_an_edge_list_that_was_cut_short_is_refused(shell):
    Path("snap.txt").write_text(SNAP.removesuffix("3\t0\n"))
    shell.fails("info", "snap.txt", says=["2 edges, but its header says 3"])


@pytest.mark.parametrize(
    ("content", "options", "says"),
    [
        ("0 1\n2\n", [], ["line 2", "missing"]),
        ("0 1 5\n2 3\n", [], ["line 2", "value is missing"]),
        ("0 1\n-1 2\n", [], ["line 2", "-1 is outside"]),
        ("0 1\nann bob\n", [], ["line 2", "'ann'"]),
        ("2147483647 0\n", [], ["line 1", "2147483646"]),
        ("0 1\n", ["--base", "1"], ["line 1", "0 is outside 1"]),
        ("0 5\n", ["--cols", "5"], ["line 1", "5 is outside 0 to 4"]),
    ],
)
def test_bad_edges_are_named(shell, content, options, says):
    Path("bad.el").write_text(content)
    shell.fails("info", "bad.el", *options, says=says)


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("userId,movieId,rating,timestamp\n1,4,3.5,99\n2,1,5,98\n", "ignored"),
        ("user id,movie id,rating,timestamp\n1,4,3.5,99\n2,1,5,98\n", "ignored"),
        ("user\titem\trating\n1\t4\t3.5\t99\n1\t1\t0\t99\n2\t1\t5\t98\n", "ignored"),
        ("user item\n1 4 3.5\n2 1 5\n", None),
        ("1 4 3.5 # {x}\n2 1 5\n", None),
        ("user item rating\n1 4 {\"weight\": 3.5}\n2 1 {'weight': 5}\n", None),
        ("1::4::3.5::99\n2::1::5::98\n", "ignored"),
        ("1\t\t4\t\t3.5\n2\t\t1\t\t5\n", None),
        ('"user","item","rating"\n"1","4",3.5\n"2","1",5\n', None),
        (",user,item,rating\n0,1,4,3.5\n1,2,1,5\n", None),
        ("\tuser\titem\trating\n0\t1\t4\t3.5\n1\t2\t1\t5\n", None),
        ('"user" "item" "rating"\n"7" 1 4 3.5\n"9" 2 1 5\n', None),
        ("user item\n1 4 3.5\n1 1 0\n2 1 5\n", None),
    ],
)
def test_ratings_become_users_by_items(shell, text, warns):
    Path("a.csv").write_text(text)
    ratings = shell.read("a.csv", "--bipartite", "--base", 1, warns=warns)
    assert ratings.tolist() == [[0, 0, 0, 3.5], [5, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("1\t4\t3\t99\n2\t1\t\t98\n", 2),
        ("1\t4\t\t99\n2\t1\t5\t98\n", 1),
        ("1,4,,99\n2,1,5,98\n", 1),
        ("1,4,\n2,1,5\n", 2),
        ("1 4\n2 1 5\n", 2),
    ],
)
def test_nothing_stands_in_for_a_missing_rating(shell, text, line):
    Path("a.txt").write_text(text)
    shell.fails("info", "a.txt", "--bipartite", says=[f"line {line}", "value"])


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        (
            "g.txt",
            "# Undirected graph: g\n# Nodes: 3 Edges: 2\n0 1\n1 1\n",
            [[0, 1, 0], [1, 1, 0], [0, 0, 0]],
        ),
        ("g.el", "# Undirected graph\n0 1\n1 0\n", [[0, 1], [1, 0]]),
        ("g.el", "\tsource\ttarget\n0\t0\t1\n1\t1\t1\n", [[0, 1], [0, 1]]),
        ("g.el", ",0,1\n0,0,1\n1,1,1\n", [[0, 1], [0, 1]]),
        ("g.el", "0,1,{'weight': np.float64(0.5)}\n", [[0, 0.5], [0, 0]]),
        ("out.g", "% sym posweighted\n2 1 2.5\n", [[0, 2.5], [2.5, 0]]),
        ("out.g", "% asym unweighted\n% 1 2 2\n1 1\n", [[1, 0], [0, 0]]),
        ("out.g", "% bip weighted\n% 1 2 3\n1 2 4\n", [[0, 4, 0], [0, 0, 0]]),
        ("g.edgelist", "0 1 {}\n1 0 {'name': 'a', 'weight': 2.5, 'n': 3}\n", [[0, 1], [2.5, 0]]),
        ("g.el", '"from" "to"\n"1" 0 1\n"2" 1 1\n', [[0, 1], [0, 1]]),
    ],
)
def test_a_graph_is_what_its_file_states(shell, name, text, rows):
    Path(name).write_text(text)
    assert shell.read(name).tolist() == rows


@pytest.mark.parametrize("titles", ["from to", "id from to"])
def test_row_numbers_that_may_be_vertices_are_refused(shell, titles):
    Path("g.el").write_text(titles + "\n1 0 1\n2 1 1\n")
    shell.fails("info", "g.el", says=["--row-names yes"])
    assert shell.read("g.el", "--row-names", "yes").tolist() == [[0, 1], [0, 1]]
    assert shell.read("g.el", "--row-names", "no").tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def test_a_remark_that_only_resembles_a_header_states_nothing(shell):
    Path("a.txt").write_text("% sym matrix\n1,2\n2,5\n3,6\n")
    assert shell.read("a.txt", warns="title").tolist() == [[1, 2], [2, 5], [3, 6]]


def test_edge_lists_are_not_written(shell, m):
    shell.fails("convert", "m.mtx", "m.el", says=["cannot write m.el"], status=2)
