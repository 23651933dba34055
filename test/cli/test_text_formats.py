"""Text as people and their programs save it."""

import bz2
import gzip
import json
import lzma
from pathlib import Path

import anndata
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

BANNER = "%%MatrixMarket matrix "
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "no final line feed": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: text.replace("\n", "\n\n").encode(),
    "gzip members": lambda text: (
        gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode())
    ),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("ending", ["mtx", "csv", "libsvm", "ijv"])
def test_any_saving_gives_the_same_matrix(shell, m, saving, ending):
    path = Path(f"a.{ending}")
    shell("convert", "m.mtx", path)
    path.write_bytes(SAVINGS[saving](path.read_text()))
    assert_array_equal(shell.read(path), m)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.coo_matrix])
@pytest.mark.parametrize(("symmetry", "sign"), [("symmetric", 1), ("skew-symmetric", -1)])
def test_mtx_symmetries(shell, m, store, symmetry, sign):
    matrix = 1.5 * (m[:, :4] + sign * m[:, :4].T)
    scipy.io.mmwrite("a.mtx", store(matrix), symmetry=symmetry)
    assert_array_equal(shell.read("a.mtx"), matrix)


def test_mtx_slips_with_a_plain_meaning(shell):
    Path("a.mtx").write_text(
        BANNER + "coordinate real\n1 3 3\n1 1 2.5D+02\n% late\n1 2 +1e999\n1.0 3 4 9\n"
    )
    assert shell("slice", "a.mtx", ":,:", warns="line 6") == "250,inf,4\n"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("coordinate real general\n2 2 1\n3 1 1\n", ["line 3", "row 3"]),
        ("coordinate real general\n2 2 1\n1 0 1\n", ["line 3", "column 0"]),
        ("coordinate real general\n2 2 1\n1 1 1,5\n", ["line 3", "1,5"]),
        ("coordinate real general\n2 2 1\n1 1\n", ["line 3", "missing"]),
        ("coordinate real general\n2 2 99999999999\n1 1 1\n", ["after 1 entries"]),
        ("coordinate integer general\n1 1 1\n1 1 9223372036854775808\n", ["64-bit"]),
        ("coordinate real symmetric\n2 3 0\n", ["line 2", "symmetric"]),
        ("coordinate real general\n1 2147483648 0\n", ["limits"]),
        ("coordinate real general\n99999999999999 1 0\n", ["rows", "limit"]),
        ("array real general\n2 2\n1\n", ["after 1 values"]),
    ],
)
def test_bad_mtx_names_the_line(shell, body, words):
    Path("a.mtx").write_text(BANNER + body)
    shell.fails("convert", "a.mtx", "out.npy", says=["a.mtx", *words])


def test_pieces_that_threads_parse_join_up(shell):
    rows = [f'"a\n{k}",{k},{2**60}' for k in range(120_000)]
    Path("a.csv").write_text("\n".join([*rows, "z,0.5,1"]))
    assert_array_equal(shell.read("a.csv")[:, 0], [*range(120_000), 0.5])
    Path("a.csv").write_text("\n".join([*rows, "z,oops,1"]))
    shell.fails("info", "a.csv", says=["line 240001", "oops"])


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        (",a,b\nx,1.5,-2\ny,1000,4\n", None),
        ("id;a;b;;\nx;1,5;-2;;\n;;;;\ny;1.000;4;;\n", None),
        ('"a" "b"\n"x" 1.5 -2\n"y" 1e3 4\n', None),
        ('sep=|\n|a|b\nx|1.5|\N{MINUS SIGN}2\ny|"1,000"|4\n', None),
        ('"id","a","b"\n"x","1,5","-2"\n"y","1000","4"\n', None),
        ("Sales, by month\n\n\ta\tb\nx\t1.5\t-2\ny\t1000\t4\n", "title"),
        ("Sales,,\n,,\nid,a,b\nx, 1.5 ,-2\n# checked\ny,1000,4\n", "title"),
    ],
)
def test_spreadsheets_give_the_same_table(shell, text, warns):
    Path("a.csv").write_text(text)
    assert shell("convert", "a.csv", "-", warns=warns) == ",a,b\nx,1.5,-2\ny,1000,4\n"


@pytest.mark.parametrize(
    ("text", "flag", "choice", "rows"),
    [
        ("id,2019,2020\n1,2,3\n", "--header", "yes", [[1, 2, 3]]),
        ("1,234\t5\n6\t7\n", "--decimal", ".", [[1234, 5], [6, 7]]),
        ("a\n1,5\n2,5\n", "--decimal", ",", [[1.5], [2.5]]),
        ("country,2000,2005\nx,1.5,2\ny,4,5\n", "--header", "yes", [[1.5, 2], [4, 5]]),
        (",5,9\n0,1.5,2\n1,4,5\n", "--header", "yes", [[1.5, 2], [4, 5]]),
        ("GeneID\ts\n100287102\t2\n653635\t1\n", "--row-names", "yes", [[2], [1]]),
        ("sample_id,s\n7,2\n8,1\n", "--row-names", "no", [[7, 2], [8, 1]]),
        ("price,qty\n$10.50,20\n$5.00,1\n", "--row-names", "yes", [[20], [1]]),
        ("a;b\n1.234;2.345\n12.000;5\n", "--decimal", ",", [[1234, 2345], [12000, 5]]),
        ("qty,price\n20,$10.50\n1,$5.00\n", "--text-columns", "price", [[20], [1]]),
        ("n,chr\n5,1\n6,2\n7,X\n", "--text-columns", "2", [[5], [6], [7]]),
        ("a;b\n" + "1;2\n" * 300 + "1.234;5\n", "--decimal", ",", [[1, 2]] * 300 + [[1234, 5]]),
        ("1,2\n3,4\nx,5\n", "--row-names", "yes", [[2], [4], [5]]),
        ("gene,0,6\ng1,0.5,1\ng2,1,2\n", "--header", "yes", [[0.5, 1], [1, 2]]),
        (",101,205\n7157,0.5,1\n672,2,3\n", "--header", "yes", [[0.5, 1], [2, 3]]),
        ("dose,0,1\nx,4,3\n", "--header", "yes", [[4, 3]]),
        ("land,1500,1700\nx,5.5,7\n", "--header", "yes", [[5.5, 7]]),
        ("gene,0\nx,1.5\n", "--header", "yes", [[1.5]]),
        ("dose,0,0.5,2,8\nx,4,3,2,1\n", "--header", "yes", [[4, 3, 2, 1]]),
        ("nm,400.5,410\n" + "x,2,1\n" * 30, "--header", "yes", [[2, 1]] * 30),
        ("2021,2020,2019\n1.5,2,3\n", "--header", "yes", [[1.5, 2, 3]]),
        ("5 9\nx 1 2\ny 3 4\n", "--header", "yes", [[1, 2], [3, 4]]),
        ('"",5,2\nb,3,4\n', "--header", "no", [[5, 2], [3, 4]]),
        ("a,b\n-,1\n-,2\n3,3\n", "--row-names", "yes", [[1], [2], [3]]),
        *(
            (f"{title}\ts\n7157\t2\n1956\t1\n", "--row-names", "yes", [[2], [1]])
            for title in ["Geneid", "GENEID", "gene", "entrez", "probe", '"ID_REF"']
        ),
    ],
)
def test_doubt_names_the_flag_that_settles_it(shell, text, flag, choice, rows):
    Path("a.csv").write_text(text)
    shell.fails("info", "a.csv", says=["line", flag])
    assert_array_equal(shell.read("a.csv", flag, choice), rows)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (",2019,2020\n0,1.5,2.0\n1,4.0,5.25\n", [[1.5, 2], [4, 5.25]]),
        ("a,b,c\n1.5,2,3\n,,\n7,8,9\n", [[1.5, 2, 3], [np.nan] * 3, [7, 8, 9]]),
        (",\n1,2\n", [[np.nan] * 2, [1, 2]]),
        (",a,b\nx,1,2\n# of reads,4,5\n# 1, 2, or more\nz,7,8\n", [[1, 2], [4, 5], [7, 8]]),
        ("# by lane\n# of reads,4.5\nz,7\n", [[4.5], [7]]),
        (",a\nTP53|7157,1\nEGFR|1956,3\n", [[1], [3]]),
        ("gene,a\nA;B,1\nC;D,3\n", [[1], [3]]),
        ("a;b\n0,125;0,250\n", [[0.125, 0.25]]),
        ("a;b\n0.125;1.250\n", [[0.125, 1.25]]),
        ("a;b\n" + "1;2\n" * 300 + "1,5;2\n", [[1, 2]] * 300 + [[1.5, 2]]),
        ("a,b\n" + "1,2\n" * 300 + '"1,5",2\n', [[1, 2]] * 300 + [[1.5, 2]]),
        ("g\ta\n" + "x.1\t2\n" * 300 + "y\t2,25\n", [[2]] * 300 + [[2.25]]),
        ("a b\n1 1.5 2\n2 3 4\n", [[1.5, 2], [3, 4]]),
        ("a\n4\t1.5\n9\t3\n", [[1.5], [3]]),
        ("lipid,b\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("genes,b\n1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("1,2,3,4,5,6\n0,0,7,0,0,0\n", [[1, 2, 3, 4, 5, 6], [0, 0, 7, 0, 0, 0]]),
        ("x,1,2,4,8\ny,0,3,5,6\n", [[1, 2, 4, 8], [0, 3, 5, 6]]),
        ("2019,1350\n2020,90\n", [[2019, 1350], [2020, 90]]),
        (",id,b\nx,1,2\ny,3,4\n", [[1, 2], [3, 4]]),
        (",a,a\nx,1,2\ny,3,4\n", [[1, 2], [3, 4]]),
        ("r0,2,3\nr1,0,0\nr2,1,2\n", [[2, 3], [0, 0], [1, 2]]),
        ("r0,1,,,\nr1,1,2,3,1\n", [[1, np.nan, np.nan, np.nan], [1, 2, 3, 1]]),
        (",a\n5%,1\n95%,3\n", [[1], [3]]),
        ("%GC\tlen\nx\t0.5\t100\n", [[0.5, 100]]),
        ("% of all,a\nx,1\n", [[1]]),
        ("a,b\n" + "1,\n" * 250 + "1,2\n", [[1, np.nan]] * 250 + [[1, 2]]),
    ],
)
def test_no_row_or_column_is_lost_or_made_up(shell, text, rows):
    Path("a.csv").write_text(text)
    assert_array_equal(shell.read("a.csv", warns="NaN" if np.isnan(rows).any() else None), rows)


FEATURE_COUNTS = """# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"
Geneid\tChr\tStart\tEnd\tStrand\tLength\ts1\ts2
E1\t1;1\t11;31\t20;40\t+;+\t20\t1\t3
E2\t1\t51\t60\t-\t10\t2\t2
"""


@pytest.mark.parametrize(
    ("text", "title", "cells"),
    [
        ("id,symbol,s1,s2\nE1,ga,1,3\nE2,gb,2,2\n", "symbol", ["ga", "gb"]),
        ('id,s1,note,s2\nE1,1,"a, ""b""",3\nE2,2,c;d|e,2\n', "note", ['a, "b"', "c;d|e"]),
        ("id,s1,s2,about\nE1,1,3,a;b\nE2,2,2,c;d\n", "about", ["a;b", "c;d"]),
        ("s1 s2 kind\nE1 1 3 none\nE2 2 2 na\n", "kind", ["none", "na"]),
        ("id,x,x,s1,s2\nE1,a,b,1,3\nE2,c,d,2,2\n", "column 3", ["b", "d"]),
        (FEATURE_COUNTS, "Length", ["20", "10"]),
        (FEATURE_COUNTS.split("\n", 1)[1], "Length", ["20", "10"]),
        (
            "Hugo,Entrez_Gene_Id,s1,s2\nE1,7157,1,3\nE2,1956,2,2\n",
            "Entrez_Gene_Id",
            ["7157", "1956"],
        ),
        (",,s1,s2\nE1,2019,1,3\nE2,2020,2,2\n", "column 2", ["2019", "2020"]),
    ],
    ids=range(9),
)
def test_text_columns_go_to_the_row_table(shell, text, title, cells):
    Path("a.txt").write_text(text)
    shell("convert", "a.txt", "a.h5ad", warns="row table")
    data = anndata.read_h5ad("a.h5ad")
    assert_array_equal(data.X, [[1, 3], [2, 2]])
    assert [*data.obs_names, *data.var_names, *data.obs[title]] == ["E1", "E2", "s1", "s2", *cells]


def test_stating_the_row_names_keeps_further_ids_as_values(shell):
    Path("a.csv").write_text("name,batch_id,s\nx,1,3\ny,2,4\n")
    assert_array_equal(shell.read("a.csv", "--row-names", "yes"), [[1, 3], [2, 4]])


def test_feature_counts_may_have_numbers_for_ids(shell):
    Path("a.txt").write_text(FEATURE_COUNTS.replace("\nE", "\n715"))
    assert shell("convert", "a.txt", "-", warns="row table") == ',s1,s2\n"7151",1,3\n"7152",2,2\n'


def test_feature_counts_may_have_numbers_for_samples(shell):
    Path("a.txt").write_text(FEATURE_COUNTS.replace("\ts", "\t"))
    read = shell.read("a.txt", "--header", "yes", warns="row table")
    assert read.tolist() == [[1, 3], [2, 2]]


def test_a_first_row_of_gaps_is_not_taken_for_a_header(shell):
    Path("a.csv").write_text("x,\ny,2\nz,3\n")
    shell.fails("info", "a.csv", says=["--header"])
    assert_array_equal(shell.read("a.csv", "--header", "no", warns="NaN"), [[np.nan], [2], [3]])


def test_a_geo_series_matrix(shell):
    Path("a.txt").write_text(
        '!Series_title\t"A, b"\n\n!Sample_title\t"x"\t"y"\n!Sample_taxid_ch1\t"9606"\t"9606"\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"1007_s_at"\t1.5\t2\n'
        '"1053_at"\t3\t4\n!series_matrix_table_end\n'
    )
    assert shell("convert", "a.txt", "-") == ",GSM1,GSM2\n1007_s_at,1.5,2\n1053_at,3,4\n"


@pytest.mark.parametrize(
    ("text", "rows", "warns"),
    [
        ("5.1,3.5,setosa\n4.9,3,setosa\n", [[5.1, 3.5], [4.9, 3]], "row table"),
        ("% made today\n1 2 3 4\n5 6 7 8\n", [[1, 2, 3, 4], [5, 6, 7, 8]], "title"),
        ("Expression data\n1 2 3\n4 5 6\n", [[2, 3], [5, 6]], "--skip-rows"),
        ("0,1\n5,2\n", [[0, 1], [5, 2]], "--header yes"),
        (
            ",".join(map(str, range(400, 460, 5))) + "\n" + "1," * 11 + "1\n",
            [range(400, 460, 5), [1] * 12],
            "--header yes",
        ),
    ],
)
def test_a_likely_reading_is_announced(shell, text, rows, warns):
    Path("a.txt").write_text(text)
    assert_array_equal(shell.read("a.txt", warns=warns), rows)


@pytest.mark.parametrize(
    "text", [",v,v\ny,7,3\ng,,\na,1,2\n", ",v,v\n,7,3\na,1,2\n", ",v,v\ny,2019,2020\na,1,2\n"]
)
def test_a_second_header_is_not_taken_for_values(shell, text):
    Path("a.csv").write_text(text)
    shell.fails("info", "a.csv", says=["line 2", "second header", "--skip-rows 1"])


@pytest.mark.parametrize("text", ["1 2 3\n4 5 6\n7\n", "g\ta\tb\nx\t1\t2\ny\t3\t4\nEnd\n"])
def test_a_broken_line_does_not_change_the_separator(shell, text):
    Path("a.txt").write_text(text)
    shell.fails("info", "a.txt", says=[f"line {len(text.splitlines())}", "1 fields"])


def test_a_table_with_text_columns_is_not_written_over(shell):
    Path("a.csv").write_text(text := "id,symbol,s\nE1,ga,1\nE2,,2\n")
    assert shell.run("assign", "a.csv", ":,:", 0, "-o", "a.csv")[0] == 1
    assert Path("a.csv").read_text() == text
    assert "'gene', which is no column" in shell.run("info", "a.csv", "--text-columns", "gene")[2]


def test_info_says_how_text_was_read(shell):
    Path("a.csv").write_text(";a;b\nx;1,5;2\n")
    said = "fields between ';', decimal comma, a header, row names"
    assert said in shell("info", "a.csv")
    assert json.loads(shell("info", "a.csv", "--json"))["read_as"] == said


def test_libsvm_has_the_base_that_it_states(shell):
    Path("a.svm").write_text("# Column indices are zero-based\n#\n1 1:5\n0 2:6\n")
    assert_array_equal(shell.read("a.svm"), [[0, 5, 0], [0, 0, 6]])


def test_csv_gaps(shell):
    Path("a.csv").write_text("1,2,NA\n4,,6\n")
    assert shell("convert", "a.csv", "-", warns="line 2") == "1,2,nan\n4,nan,6\n"
    Path("a.csv").write_text("1,2,3\n4,5\n")
    shell.fails("info", "a.csv", says=["line 2", "2 fields"])
    Path("a.csv").write_text("1,2\n3,4\n#DIV/0!,5\n")
    shell.fails("info", "a.csv", says=["line 3", "#DIV/0!"])
    Path("a.csv").write_text("#1;1\N{NO-BREAK SPACE}300,5\nTotal;2\n")
    assert shell("slice", "a.csv", ":,:", warns="Total") == "1300.5\n2\n"


def test_libsvm_labels_base_and_width(shell):
    Path("a.libsvm").write_text("# rows\n+1 qid:7 3:2 1:5 3:1 # note\n2,5 qid:7 2:1\n")
    assert_array_equal(shell.read("a.libsvm"), [[5, 0, 3], [0, 1, 0]])
    assert_array_equal(
        shell.read("a.libsvm", "--base", 0, "--cols", 5), [[0, 5, 0, 3, 0], [0, 0, 1, 0, 0]]
    )
    shell("slice", "a.libsvm", "::-1,:", "-o", "b.libsvm", "--save-labels", "labels.txt")
    assert Path("b.libsvm").read_text() == "2,5 qid:7 2:1\n+1 qid:7 1:5 3:3\n"
    assert Path("labels.txt").read_text() == "2,5\n+1\n"
    shell("slice", "a.libsvm", "1,:", "-o", "b.libsvm", warns="--cols 3")
    shell.fails("info", "a.libsvm", "--cols", 2, says=["--cols"])


def test_a_systemds_folder_of_parts(shell):
    Path("x").mkdir()
    for name, text in {
        "part-10": "5;",
        "part-9": "a;b\n1;2",
        "_SUCCESS": "",
        ".crc": "junk",
    }.items():
        Path("x", name).write_text(text)
    Path("x.mtd").write_text('{"format": "csv", "sep": ";", "header": true, "rows": 2, "cols": 2,}')
    assert_array_equal(shell.read("x/"), [[1, 2], [5, 0]])
    Path("x", "part-10").unlink()
    shell.fails("info", "x", says=["1 x 2", "2 x 2"])


def test_quoted_numbers_are_names_only_above_plain_ones(shell):
    Path("a.csv").write_text('a,"1","2"\nb,NA,NA\nc,"3","4"\n')
    Path("b.csv").write_text('a,"1","2"\nb,5,6\nc,3,4\n')
    assert [shell.info(name)["rows"] for name in ("a.csv", "b.csv")] == [3, 2]
