"""A list of files is one matrix, whose columns are matched by name as rows are read."""

import os
import pickle
import subprocess
import sys
import textwrap
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice

h5py = pytest.importorskip("h5py")

KINDS = ["csr.h5ad", "csc.h5ad", "dense.h5ad", "h5", "csv"]
TYPES = ["uint8", "uint16", "int32", "int64", "float16", "float32", "float64"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, cells, columns=None, rows=None, dtype=np.float32):
    """In the layout that the name suggests. An .h5 file is 10x's, with a column for each row."""
    cells = cells.astype(dtype) if scipy.sparse.issparse(cells) else np.asarray(cells, dtype)
    if not path.endswith((".h5", ".h5ad")):
        matslice.Matrix(
            cells, "cpu", row_names=rows and list(rows), column_names=columns and list(columns)
        ).write(path)
        return path
    tenx = path.endswith(".h5")
    places = ("matrix/barcodes", "matrix/features/name") if tenx else ("obs", "var")
    with h5py.File(path, "w") as file:
        for place, names in zip(places, (rows, columns), strict=True):
            if names is not None:
                file[place] = np.array(list(names), "S")
        if "dense" in path:
            file["X"] = cells
            return path
        sparse = scipy.sparse.csr_matrix(cells).asformat("csc" if "csc" in path else "csr")
        group = file.require_group("matrix" if tenx else "X")
        group.update(data=sparse.data, indices=sparse.indices, indptr=sparse.indptr)
        if tenx:
            group["shape"] = cells.shape[::-1]
        else:
            group.attrs.update({"shape": cells.shape, "encoding-type": f"{sparse.format}_matrix"})
    return path


def aligned(cells, names, wanted):
    padded = np.hstack([cells, np.zeros((len(cells), 1))])
    return padded[:, [names.index(name) if name in names else -1 for name in wanted]]


@pytest.mark.filterwarnings("ignore:.*of (its|the) columns")
@pytest.mark.parametrize("way", ["same", "inner", "outer", "columns"])
@pytest.mark.parametrize("seed", range(12))
def test_any_files_line_up(seed, way, device):
    random = np.random.default_rng(seed)
    genes = [f"g{k}" for k in range(random.choice([3, 20, 700]))]
    kinds = random.choice(KINDS if seed % 3 else ["dense.h5ad", "csv"], random.integers(1, 6))
    paths, parts, rows = [], [], []
    for k, kind in enumerate(kinds):
        names = [str(g) for g in (random.permutation(genes) if random.random() < 0.7 else genes)]
        names = [name for name in names if way == "same" or random.random() < 0.9] or names
        cells = random.poisson(0.7, (random.integers(kind == "csv", 40), len(names)))
        own = [f"c{k}-{row}" for row in range(len(cells))]
        dtype = random.choice([name for name in TYPES if name != "float16"])
        paths.append(save(f"{k}.{kind}", cells, names, own, dtype))
        parts.append((cells, names))
        rows += own
    wanted = {
        "same": parts[0][1],
        "inner": [name for name in parts[0][1] if all(name in names for _, names in parts)],
        "outer": list(dict.fromkeys(name for _, names in parts for name in names)),
        "columns": [*map(str, random.permutation(genes)[::2]), "absent"],
    }[way]
    options = {"same": {}, "columns": {"columns": wanted}}.get(way, {"join": way})
    expected = np.vstack([aligned(cells, names, wanted) for cells, names in parts])

    context = matslice.Context(device, block_bytes=4096)
    picks = random.integers(len(expected), size=min(len(expected), 5))
    some = matslice.open(paths, context, **options)[picks, :]
    assert_array_equal(some, expected[picks])
    assert some.row_names == [rows[k] for k in picks]
    matrix = matslice.open(paths, context, **options)
    assert_array_equal(matrix, expected)
    assert (matrix.row_names, matrix.column_names) == (rows, wanted)
    sparse = not set(kinds) <= {"dense.h5ad", "csv"}
    assert matrix.layout == ("csr" if sparse else "dense")
    if sparse:
        stored = matslice.open(paths, context, **options).to_scipy()
        assert stored.nnz == np.count_nonzero(expected)
        assert stored.has_canonical_format


def test_it_is_what_anndata_concatenates():
    anndata = pytest.importorskip("anndata")
    random = np.random.default_rng(0)
    parts = []
    for k in range(3):
        part = anndata.AnnData(scipy.sparse.random(30, 40, 0.3, "csr", np.float32, random))
        part.obs_names = [f"{k}-{row}" for row in range(30)]
        part.var_names = [f"g{gene}" for gene in random.permutation(50)[:40]]
        part.write_h5ad(f"{k}.h5ad", compression="gzip" if k else None)
        parts.append(part)
    for join in ("inner", "outer"):
        ours = matslice.open(sorted(Path().glob("*.h5ad")), "cpu", join=join)
        theirs = anndata.concat(parts, join=join)
        assert sorted(ours.column_names) == sorted(theirs.var_names)
        assert ours.row_names == list(theirs.obs_names)
        assert_array_equal(ours, theirs[:, list(ours.column_names)].X.toarray())


def test_files_that_are_stored_by_column_are_joined_beyond_the_budget():
    cells = np.random.default_rng(0).poisson(1.0, (3000, 300))
    genes = [f"g{k}" for k in range(300)]
    paths = [save("0.csc.h5ad", cells, genes), save("1.csc.h5ad", cells[:, :0:-1], genes[:0:-1])]
    context = matslice.Context("cpu", budget_bytes=2 << 20, block_bytes=1 << 16)
    matrix = matslice.open(paths, context, join="inner")
    assert_array_equal(matrix[2990:3010, :], np.vstack([cells[-10:, 1:], cells[:10, 1:]]))


def test_only_the_rows_that_are_used_are_read():
    paths = [save(f"{k}.h5ad", np.full((50, 2), k + 1), "ab" if k % 2 else "ba") for k in range(9)]
    context = matslice.Context("cpu")
    matrix = matslice.open(paths, context)
    assert matrix.info.host_bytes == 0
    assert_array_equal(matrix[199:201, :], [[4, 4], [5, 5]])
    assert 0 < context.stats().counters["source_reads"].bytes < matrix.info.bytes / 4


def test_a_list_is_described():
    paths = [save("a.h5ad", np.eye(2), "ab"), save("b.csv", np.ones((3, 2)), "ba")]
    seen = []
    info = matslice.File(iter(paths), progress=lambda *counts: seen.append(counts)).info
    assert (info.format, info.shape, info.layout, info.lazy) == ("mixed", (5, 2), "csr", True)
    assert info.file_rows == [2, 3]
    assert seen[-1] == (2, 2)
    assert seen == sorted(seen)
    assert info.stamp == matslice.File(paths).info.stamp != matslice.File(paths[::-1]).info.stamp
    assert matslice.File(paths[:1] * 2).info.format == "h5ad"
    assert matslice.File("b.csv").info.file_rows == [3]
    with pytest.raises(ZeroDivisionError):
        matslice.open(paths, progress=lambda done, total: 1 / (1 - done))


def test_wrong_calls():
    path = save("a.h5ad", np.eye(2), "ab")
    for paths, options, error, words in [
        ([], {}, ValueError, "is empty"),
        ({path}, {}, TypeError, "no order"),
        ([path, 3], {}, TypeError, "int"),
        ([path, "gone.h5ad"], {}, FileNotFoundError, "gone.h5ad"),
        ([path], {"join": "left"}, ValueError, "join is one of"),
        ([path], {"join": "inner", "columns": ["a"]}, ValueError, "only one"),
        ([path], {"columns": "ab"}, TypeError, "not as one str"),
    ]:
        with pytest.raises(error, match=words):
            matslice.open(paths, "cpu", **options)


def joined(*lists, **options):
    """Of files with one row, of 1, 2, ... A number stands for so many columns without names."""
    paths = []
    for k, names in enumerate(lists):
        width, names = (names, None) if isinstance(names, int) else (len(names), names)
        paths.append(save(f"{k}.h5ad", [np.arange(width) + 1], names))
    matrix = matslice.open(paths, "cpu", **options)
    return "".join(matrix.column_names or ""), np.asarray(matrix).tolist()


@pytest.mark.parametrize(
    ("lists", "options", "expected"),
    [
        (["aab", "aab"], {}, ("aab", [[1, 2, 3], [1, 2, 3]])),
        (["aabc", "aacb"], {}, ("aabc", [[1, 2, 3, 4], [1, 2, 4, 3]])),
        (["aab", "aac"], {"join": "outer"}, ("aabc", [[1, 2, 3, 0], [1, 2, 0, 3]])),
        (["aab", "b"], {"join": "outer"}, ("aab", [[1, 2, 3], [0, 0, 1]])),
        (["aab", "aa"], {"join": "inner"}, ("aa", [[1, 2], [1, 2]])),
        (["aab", "cb"], {"join": "inner"}, ("b", [[3], [2]])),
        (["aab", "ba"], {"columns": ["b"]}, ("b", [[3], [1]])),
        ([2, "ba", "ab"], {}, ("ba", [[1, 2], [1, 2], [2, 1]])),
        (["01", "ba"], {}, ("ba", [[1, 2], [1, 2]])),
        (["01", "10"], {}, ("10", [[2, 1], [1, 2]])),
        (["01", "12"], {"join": "outer"}, ("012", [[1, 2, 0], [0, 1, 2]])),
        (["01", 2], {}, ("01", [[1, 2], [1, 2]])),
        ([1, 3], {"join": "outer"}, ("", [[1, 0, 0], [1, 2, 3]])),
        ([3, "01"], {"join": "inner"}, ("01", [[1, 2], [1, 2]])),
    ],
)
def test_repeated_and_missing_names(lists, options, expected):
    assert joined(*lists, **options) == expected


@pytest.mark.parametrize(
    ("lists", "options", "words"),
    [
        (["ab", "ba", "ac"], {}, "2.h5ad: it has a column 'c', which 0.h5ad lacks; --join"),
        (["ab", "b"], {}, "1.h5ad: it lacks the column 'a', which 0.h5ad has"),
        (["01", "12"], {}, "0.h5ad: it has a column '0'"),
        (["aab", "aba"], {}, "0.h5ad: it has several columns named 'a'"),
        (["ab", "aba"], {}, "1.h5ad: it has several columns named 'a'"),
        (["aab", "ab"], {"join": "inner"}, "0.h5ad: it has several columns named 'a'"),
        (["b", "caa"], {"join": "outer"}, "1.h5ad: it has several columns named 'a'"),
        (["aab"], {"columns": ["a"]}, "0.h5ad: it has several columns named 'a'"),
        (["ab"], {"columns": ["b", "b"]}, "--columns: it has several columns named 'b'"),
        ([2, 3], {}, "1.h5ad: it has 3 columns, but 0.h5ad has 2"),
        (["ab", 3], {}, "1.h5ad: it has 3 columns, but 0.h5ad has 2"),
        (["ab", 2], {"join": "outer"}, "1.h5ad: its columns have no names"),
        ([2], {"columns": ["a"]}, "0.h5ad: its columns have no names"),
    ],
)
def test_columns_that_do_not_match_are_refused(lists, options, words):
    with pytest.raises(ValueError, match=words):
        joined(*lists, **options)


def test_a_file_that_gives_no_column_is_pointed_out():
    with pytest.warns(matslice.FileWarning, match="1.h5ad: it has none of the columns") as caught:
        assert joined("ab", "c", "d", columns=["b"]) == ("b", [[2], [0], [0]])
    assert len(caught) == 1
    with pytest.warns(matslice.FileWarning, match="in all of the files"):
        assert joined("a", "b", join="inner") == ("", [[], []])


def test_empty_files_add_no_rows_and_change_no_type():
    save("none.csv", np.zeros((0, 2)), ["c", "a"], dtype=np.int64)
    save("blank.npy", np.zeros((0, 0)), dtype=np.float64)
    save("a.h5ad", [[1, 2]], "ab", ["cell"])
    matrix = matslice.open(["blank.npy", "a.h5ad", "none.csv"], "cpu", join="outer")
    assert (matrix.dtype, matrix.row_names) == (np.float32, ["cell"])
    assert_array_equal(matrix, [[1, 2, 0]])
    assert matslice.open(["none.csv", "blank.npy"], "cpu").shape == (0, 2)
    assert matslice.open(["blank.npy"], "cpu").shape == (0, 0)


def test_rows_have_names_only_if_every_file_does():
    paths = [save("a.h5ad", [[1]], "a", ["cell"]), save("b.h5ad", [[2]], "a")]
    assert matslice.open(paths, "cpu").row_names is None
    assert matslice.open(paths[:1] * 2, "cpu").row_names == ["cell", "cell"]


def test_types_are_promoted_as_in_numpy():
    for name in TYPES:
        limits = np.finfo(name) if name.startswith("float") else np.iinfo(name)
        save(f"{name}.npy", [[limits.max if name != "int64" else 2**53]], dtype=name)
    for pair in product(TYPES, repeat=2):
        paths = [f"{name}.npy" for name in pair]
        ours, theirs = matslice.open(paths, "cpu"), np.vstack([np.load(path) for path in paths])
        assert_array_equal(np.asarray(ours), theirs, strict=True)


@pytest.mark.parametrize("path", ["big.h5ad", "big.dense.h5ad", "big.csv"])
def test_no_value_is_changed_in_silence(path):
    paths = [save("a.h5ad", [[0.5, 0]], "ab"), save(path, [[1, 2**53 + 1]], "ab", dtype=np.int64)]
    with pytest.raises(matslice.RangeError, match=f"^{path}: .* 9007199254740993 in row 0"):
        np.asarray(matslice.open(paths, "cpu"))
    with pytest.raises(matslice.RangeError, match=r"^a.h5ad: the value 0.5 in row 0"):
        np.asarray(matslice.open(paths, "cpu", dtype="int64"))
    assert_array_equal(matslice.open(paths, "cpu", dtype="float32"), [[0.5, 0], [1, 2**53]])
    assert_array_equal(matslice.open(paths, "cpu", columns=["a"]), [[0.5], [1]])


def test_dense_rows_among_sparse_ones_keep_every_bit():
    cells = np.array([[-0.0, np.nan, 0]], np.float32)
    paths = [save("a.h5ad", [[1, 0, 0]], "abc"), save("dense.h5ad", cells, "cba")]
    assert np.asarray(matslice.open(paths, "cpu"))[1].tobytes() == cells[0, ::-1].tobytes()


def test_a_10x_file_has_its_cells_as_rows():
    cells = np.arange(6).reshape(2, 3)
    save("a.h5", cells, "abc", ["x", "y"])
    save("turned.csv", cells.T, ["v", "w"], "abc")
    with h5py.File("plain.h5", "w") as file:
        file["cells"] = cells
    assert matslice.open("a.h5", "cpu").shape == (3, 2)
    assert matslice.File(["a.h5"]).info.lazy
    assert_array_equal(matslice.open("a.h5", "cpu", columns=["c"]), cells[:, 2:])
    assert_array_equal(matslice.open(["a.h5", "plain.h5"], "cpu"), [*cells, *cells])
    matrix = matslice.open(["a.h5", "turned.csv"], "cpu", transpose=True)
    assert_array_equal(matrix, [*cells, *cells])
    assert matrix.row_names == list("xyvw")


def test_libsvm_shards_keep_their_labels_and_their_numbers():
    for name, text in {"a": "+1 1:5\n", "b": "-1 3:6\n", "zero": "+1 0:7\n"}.items():
        Path(f"{name}.svm").write_text(text)
    matrix = matslice.open(["a.svm", "b.svm"], "cpu", join="outer")
    assert_array_equal(matrix, [[5, 0, 0], [0, 0, 6]])
    assert matrix.labels == ["+1", "-1"]
    with pytest.raises(matslice.FormatError, match=r"a.svm: .* zero.svm counts from 0"):
        matslice.open(["zero.svm", "a.svm"], "cpu")
    assert_array_equal(matslice.open(["zero.svm", "a.svm"], base=0, cols=2), [[7, 0], [0, 5]])


def test_columns_change_their_width():
    genes = [f"g{k}" for k in range(70000)]
    wide = scipy.sparse.csr_matrix(([1, 2, 3], ([0, 0, 1], [5, 69999, 65541])), (2, 70000))
    paths = [save("wide.h5ad", wide, genes), save("narrow.h5ad", [[4, 5]], ["g69999", "g5"])]
    few = matslice.open(paths, "cpu", join="inner")
    assert_array_equal(few, [[1, 2], [0, 0], [5, 4]])
    every = matslice.open(paths, "cpu", join="outer")
    assert_array_equal(every[:, [5, 69999, 65541]], [[1, 2, 0], [0, 0, 3], [5, 4, 0]])


def test_a_few_columns_of_many_dense_rows():
    cells = np.random.default_rng(0).integers(9, size=(1100, 1000))
    save("dense.h5ad", cells, map(str, range(1, 1001)))
    assert_array_equal(matslice.open("dense.h5ad", "cpu", columns=["8", "3"]), cells[:, [7, 2]])


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_bad_entry_names_its_file_and_its_row_there(names):
    paths = [save("a.h5ad", np.eye(2), "ab"), save("b.h5ad", np.eye(2), names)]
    with h5py.File("b.h5ad", "a") as file:
        file["X/indices"][1] = 2
    matrix = matslice.open(paths, "cpu")
    with pytest.raises((IndexError, matslice.FormatError), match=r"^b.h5ad: .*column 2"):
        np.asarray(matrix)
    assert_array_equal(matrix[:2], np.eye(2))


@pytest.mark.parametrize("path", ["out.mtx", "out.npz", "out.h5ad", "out.csv", "out.ijv"])
def test_what_was_left_out_is_not_written(path, context):
    paths = [save("a.h5ad", [[1, 2, 3]], "abc"), save("dense.h5ad", [[4, 0, 6]], "dca")]
    matslice.open(paths, context, join="inner").write(path)
    assert_array_equal(matslice.open(path, context), [[1, 3], [6, 0]])


@pytest.mark.parametrize("path", ["o.mtx", "o.npz", "o.h5ad", "o.zarr", "o.matslice"])
def test_a_list_that_was_read_in_part_is_written_whole(path, context):
    ones = scipy.sparse.csr_matrix(np.ones((2, 3), "f4"))
    for name in ("a.h5ad", "b.h5ad"):
        matslice.Matrix(ones, "cpu", column_names=list("xyz")).write(name)
    m = matslice.open(["a.h5ad", "b.h5ad"], context, columns=["x", "y"])
    assert_array_equal(m[:1, :], [[1, 1]])
    m.write(path)
    assert_array_equal(matslice.open(path, "cpu"), np.ones((4, 2)))
    if path == "o.zarr":
        assert pytest.importorskip("zarr").open(path)["X/data"].shape == (8,)


def test_it_can_be_changed_and_pickled(context):
    paths = [save("a.h5ad", [[1, 2]], "ab", ["x"]), save("b.h5ad", [[3, 4]], "cb", ["y"])]
    matrix = matslice.open(paths, context, join="outer")
    matrix[1, 0] = 9
    copy = pickle.loads(pickle.dumps(matrix))
    assert_array_equal(copy, [[1, 2, 0], [9, 4, 3]])
    assert (copy.row_names, copy.column_names) == (["x", "y"], list("abc"))


def numbered_files(count, rows):
    """Row r has r + 1 in column "row", and its file's number plus 1 in column "file"."""
    for k in range(count):
        cells = np.stack([np.arange(k * rows, (k + 1) * rows) + 1, np.full(rows, k + 1)], axis=1)
        step = -1 if k % 2 else 1
        yield save(f"{k}.h5ad", cells[:, ::step], ["row", "file"][::step])


@pytest.mark.parametrize("count", [10, 200])
def test_an_epoch_mixes_rows_across_files(count, context):
    matrix = matslice.open(numbered_files(count, 64), context)
    batches = matrix.batches(128, shuffle=True, seed=1)
    first, second = ([(np.asarray(x), x.rows) for x in batches] for _ in range(2))
    for epoch in (first, second):
        assert sorted(np.concatenate([rows for _, rows in epoch])) == list(range(len(matrix)))
        for cells, rows in epoch:
            assert_array_equal(cells, np.stack([rows + 1, rows // 64 + 1], axis=1))
        assert len(set(epoch[0][0][:, 1])) >= min(count, 40)
    assert set(first[0][1]) != set(second[0][1])


def test_a_dataset_takes_a_list():
    torch = pytest.importorskip("torch")
    from matslice.torch import BatchDataset

    dataset = BatchDataset(list(numbered_files(3, 4)), 5, targets=torch.arange(12), shuffle=True)
    pairs = [(x[:, 0].tolist(), (y + 1).tolist()) for x, y in dataset]
    assert [len(x) for x, y in pairs if x == y] == [5, 5, 2]


def run(script):
    prelude = "import os, resource, numpy as np, matslice\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.release_build
def test_a_thousand_files_need_few_descriptors():
    assert len(list(numbered_files(1000, 2))) == 1000
    run("""
        from concurrent.futures import ThreadPoolExecutor
        def descriptors():
            return len(os.listdir("/proc/self/fd"))
        paths = [f"{k}.h5ad" for k in range(1000)]
        before = descriptors()
        with matslice.open(paths, "cpu"):
            assert descriptors() <= before + 256
        assert descriptors() == before

        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        def check(seed):
            matrix = matslice.open(paths, matslice.Context("cpu", threads=4))
            for batch in matrix.batches(100, shuffle=True, seed=seed):
                assert np.array_equal(np.asarray(batch)[:, 0], batch.rows + 1)
            return matrix
        kept = list(ThreadPoolExecutor(2).map(check, range(2)))
        assert descriptors() <= before + 8

        crowd = [os.dup(0) for _ in range(32 - descriptors() + 1)]
        check(2)
    """)


@pytest.mark.release_build
def test_a_file_that_is_opened_again_must_be_the_same():
    for k in range(40):
        np.save(f"{k}.npy", [[k]])
    printed = run("""
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        matrix = matslice.open([f"{k}.npy" for k in range(40)], "cpu")
        os.remove("39.npy")
        os.remove("0.npy")
        os.replace("1.npy", "2.npy")
        np.save("3.npy", [[-1]])
        os.remove("4.npy")
        os.mkfifo("4.npy")
        for row in [*range(5, 40), *range(5)]:
            try:
                print(np.asarray(matrix[row, :]).item())
            except OSError as error:
                print(str(error).split(" since")[0])
    """).splitlines()
    moved = "it has been moved, replaced or removed"
    assert printed[:35] == list(map(str, range(5, 40)))
    assert printed[35:] == [f"{k}.npy: {'it has changed' if k == 3 else moved}" for k in range(5)]


@pytest.mark.release_build
def test_neither_small_files_nor_their_names_are_kept_in_memory():
    """Each has a megabyte of values, and as much of names."""
    save("0.dense.h5ad", np.ones((25, 10000)), [f"{k:0100}" for k in range(10000)])
    for k in range(1, 100):
        os.link("0.dense.h5ad", f"{k}.dense.h5ad")
    grown_bytes = run("""
        def resident_bytes():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        one = matslice.open(["0.dense.h5ad"], "cpu")
        before = resident_bytes()
        every = matslice.open([f"{k}.dense.h5ad" for k in range(100)], "cpu")
        print(resident_bytes() - before)
    """)
    assert int(grown_bytes) < 25e6
