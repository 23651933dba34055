"""Writing over an input keeps all that was not edited, or is refused. Outputs appear together."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(shell, *arguments, says, status=1):
    before = snapshot()
    shell.fails(*arguments, says=says, status=status)
    assert snapshot() == before


def annotate(data, part):
    if part == "obs":
        data.obs["type"] = ["t", "b"]
    elif part == "var":
        data.var.index.name = "gene"
    elif part == "raw":
        data.raw = data.copy()
    elif part:
        getattr(data, part)["more"] = np.ones((2, 2))


@pytest.mark.parametrize("part", [None, "obs", "var", "layers", "uns", "obsm", "varp", "raw"])
def test_an_anndata_file_loses_nothing(shell, part):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(np.zeros((2, 2)))
    data.obs_names = ["x", "y"]
    annotate(data, part)
    data.write_h5ad("c.h5ad")
    os.symlink("c.h5ad", "link.h5ad")
    if part:
        refused(
            shell, "convert", "c.h5ad", "link.h5ad", "--transpose", says=[part, "would be lost"]
        )
        refused(
            shell, "reduce", "c.h5ad:X", "column-sum", "-o", "link.h5ad", says=["would be lost"]
        )
    shell("assign", "c.h5ad", "0,0", 1, "-o", "c.h5ad")
    data.X[0, 0] = 1
    pytest.importorskip("anndata.tests.helpers").assert_equal(anndata.read_h5ad("c.h5ad"), data)


KEPT = {
    "zero.libsvm": ("1 0:2 2:3\n", "1 0:7 2:3\n"),
    "one.libsvm": ("# made by\n+1 qid:4 1:2 3:3\n", "# made by\n+1 qid:4 1:7 3:3\n"),
    "labelled.txt": ("1 0:2 2:3\n", "1 0:7 2:3\n"),
    "a.csv": ('# 2024\n"gene id";a;b\nx;1,5;2,5\n', '# 2024\n"gene id";a;b\nx;7;2,5\n'),
    "a.mtx": (
        "%%MatrixMarket matrix coordinate integer general\n% from: lab\n2 2 1\n1 1 4\n",
        "%%MatrixMarket matrix coordinate integer general\n% from: lab\n2 2 1\n1 1 7\n",
    ),
}


@pytest.mark.parametrize("name", KEPT)
def test_text_keeps_its_numbering_titles_and_dialect(shell, name):
    Path(name).write_text(KEPT[name][0])
    shell("assign", name, "0,0", 7, "-o", name)
    assert Path(name).read_text() == KEPT[name][1]


def test_features_keep_their_numbers_in_any_output(shell):
    Path("a.libsvm").write_text("1 0:2 2:3\n")
    assert shell("assign", "a.libsvm", "0,1", 5, "--output-format=libsvm") == "1 0:2 1:5 2:3\n"
    assert (
        shell("convert", "a.libsvm", "-", "--output-format=libsvm", "--output-base=1")
        == "1 1:2 3:3\n"
    )
    shell("assign", "a.libsvm", "0,0", 0, "-o", "b.libsvm", warns="--base 0")


def test_a_table_reads_back_after_it_has_changed_its_shape(shell):
    Path("a.csv").write_text("patient,age,dose\n101,61,2\n102,35,4\n")
    shell("convert", "a.csv", "a.csv", "--row-names", "yes", "--transpose")
    assert shell.read("a.csv").tolist() == [[61, 35], [2, 4]]
    Path("b.csv").write_text("1,5;2,5\n3,25;4,5\n")
    shell("slice", "b.csv", ":,0", "-o", "b.csv")
    assert shell.read("b.csv").tolist() == [[1.5], [3.25]]


def test_columns_do_not_move_under_lines_that_describe_them(shell):
    Path("a.csv").write_text("# title,control,drug\nid,s1,s2\nx,1,2\ny,3,4\n")
    for selection in (":,::-1", ":,1"):
        refused(shell, "slice", "a.csv", selection, "-o", "a.csv", says=["lines above them"])
    shell("slice", "a.csv", "1,:", "-o", "a.csv")
    assert Path("a.csv").read_text() == "# title,control,drug\nid,s1,s2\ny,3,4\n"
    Path("c.csv").write_text(",mg,,kg\nid,a,b,c\nx,1,2,3\n")
    refused(shell, "slice", "c.csv", ":,::-1", "--skip-rows=1", "-o", "c.csv", says=["above them"])
    np.savetxt("d.txt", np.eye(3), header="made by our script")
    shell("slice", "d.txt", ":,:2", "-o", "d.txt")
    assert Path("d.txt").read_text() == "# made by our script\n1 0\n0 1\n0 0\n"
    Path("b.csv").write_text("# made by\na,b\n1,2\n")
    shell("slice", "b.csv", ":,::-1", "-o", "b.csv")
    assert Path("b.csv").read_text() == "# made by\nb,a\n2,1\n"


def two_arrays_in_one_npy(name):
    with open(name, "wb") as file:
        np.save(file, np.eye(2))
        np.save(file, np.eye(3))


def text(content):
    return lambda name: Path(name).write_text(content)


UNKEPT = {
    "a.libsvm": text("1 1:2 # document 17\n"),
    "a.csv": text("1,2\n# measured again:\n3,4\n"),
    "a.mtx": text("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 4 % why\n"),
    "stamps.csv": text("0.5,1700000000123456789\n"),
    "stamps.tsv": text("1700000000123456789\t0.5\n"),
    "edges.txt": text("# Nodes: 2 Edges: 1\n0 1\n"),
    "a.npy": two_arrays_in_one_npy,
    "a.npz": lambda name: np.savez(name, weights=np.eye(2)),
}


@pytest.mark.parametrize("name", UNKEPT)
def test_what_cannot_be_kept_is_refused(shell, name):
    UNKEPT[name](name)
    refused(shell, "assign", name, "0,0", 7, "-o", name, says=[name, "would be lost"])
    np.save("other.npy", np.eye(2))
    shell("convert", "other.npy", name)  # now it is no input


def test_a_sparse_npz_is_replaced_and_a_second_operand_is_guarded(shell):
    scipy.sparse.save_npz("s.npz", scipy.sparse.csr_array(np.eye(2)))
    shell("assign", "s.npz", "0,1", 7, "-o", "s.npz")
    assert scipy.sparse.load_npz("s.npz")[0, 1] == 7
    np.savez("two.npz", a=np.eye(2), b=np.eye(2))
    refused(shell, "matmul", "s.npz", "two.npz:a", "-o", "two.npz", says=["would be lost"])


def test_a_mtd_file_agrees_with_its_matrix_and_keeps_its_other_keys(shell):
    Path("x.csv").write_text("a;b\n1;2\n3;4\n")
    described = {"rows": 2, "cols": 2, "format": "csv", "header": True, "sep": ";", "author": "lab"}
    Path("x.csv.mtd").write_text(json.dumps(described))
    shell("slice", "x.csv", "1:,:", "-o", "x.csv")
    assert Path("x.csv").read_text() == "a;b\n3;4\n"
    assert json.loads(Path("x.csv.mtd").read_text()).items() >= (described | {"rows": 1}).items()
    np.save("m.npy", np.eye(3))
    shell("convert", "m.npy", "x.csv")
    assert np.array_equal(shell.read("x.csv"), np.eye(3))


@pytest.mark.parametrize("option", ["--save-labels=", "--trace=", "--stats="])
def test_side_files_come_with_the_output_or_nothing_does(shell, option):
    Path("l.libsvm").write_text("1 1:2\n")
    Path("o.npy").write_text("old")
    command = ["convert", "l.libsvm", "o.npy"]
    refused(shell, *command, option + "nodir/side", says=["nodir/side"])
    refused(shell, *command, option + "./l.libsvm", says=["l.libsvm", "an input"])
    refused(shell, *command, option + "./o.npy", says=["two outputs"], status=2)
    refused(shell, *command, option + "/dev/full", says=["/dev/full"])
    shell(*command, option + "side")
    assert np.load("o.npy").tolist() == [[2]]
    assert Path("side").stat().st_size > 0


def test_no_output_replaces_an_input_of_another_kind(shell, m):
    Path("rows.txt").write_text("0\n2\n")
    refused(shell, "slice", "m.npy", "@rows.txt,:", "-o", "rows.txt", says=["an input"])
    Path("corpus.txt").write_text("a b c\n" * 9)
    refused(shell, "cbow", "corpus.txt", "-o", "corpus.txt", says=["an input"])
    before = snapshot()
    err = shell.run("info", "m.npy", env=os.environ | {"MATSLICE_STATS": "m.npy"})[2]
    assert "an input" in err
    assert snapshot() == before


def test_outputs_that_have_taken_their_places_are_put_back(shell, m):
    """The trace takes its place first. By then a folder stands where the matrix should go."""
    Path("trace.json").write_text("old")
    os.mkfifo("stats")
    command = [shell.program, "convert", "m.npy", "o.npy", "--stats=stats", "--trace=trace.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        # It waits for a reader of the statistics, with the matrix written and nameless.
        descriptors = Path(f"/proc/{process.pid}/fd")
        while process.poll() is None and not any(
            map(is_written_and_nameless, descriptors.iterdir())
        ):
            pass
        os.mkdir("o.npy")
        Path("stats").read_text()
        assert "o.npy" in process.stderr.read()
    assert process.returncode == 1
    assert Path("trace.json").read_text() == "old"
    assert sorted(os.listdir()) == ["m.mtx", "m.npy", "o.npy", "stats", "trace.json"]


def is_written_and_nameless(link):
    try:
        return link.stat().st_size > 0 and (
            link.stat().st_nlink == 0 or ".matslice-" in os.readlink(link)
        )
    except FileNotFoundError:
        return False


def test_labels_and_tables_are_not_replaced_by_none(shell):
    Path("a.svm").write_text("1 qid:1 1:2 3:4\n-1 qid:2 2:5\n")
    shell("convert", "a.svm", "a.matslice")
    for path in ("a.svm", "a.matslice"):
        shell.fails("reduce", path, "column-sum", "-o", path, says=["labels would be lost"])
    Path("b.csv").write_text("id,kind,s\nx,u,1\ny,v,2\n")
    shell("convert", "b.csv", "b.matslice", warns="row table")
    shell.fails("reduce", "b.matslice", "column-sum", "-o", "b.matslice", says=["its tables"])
    shell("assign", "b.matslice", "0,0", 7, "-o", "b.matslice")
    assert shell.info("b.matslice")["row_table"] == ["kind"]


def test_a_mtd_file_is_found_through_a_link_and_keeps_row_names_out(shell, m):
    Path("named.csv").write_text(",a,b\nx,1,2\n")
    shell("convert", "m.npy", "real.csv", "--systemds")
    Path("link.csv").symlink_to("real.csv")
    shell("convert", "named.csv", "link.csv")
    assert Path("real.csv").read_text() == "a,b\n1,2\n"
    assert shell.read("real.csv").tolist() == [[1, 2]]
