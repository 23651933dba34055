"""Binary formats, against the libraries that usually read and write them, and real files."""

import csv
import json
import resource
from pathlib import Path

import anndata
import h5py
import numpy as np
import PIL.Image
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else np.asarray(matrix)


@pytest.mark.parametrize("folder", ["data", "field"])
def test_real_files_give_their_sums(shell, shared_data, folder):
    with open(shared_data.parent / folder / "expected.tsv") as table:
        cases = list(csv.DictReader(table, delimiter="\t"))
    assert len(cases) > 10
    for case in cases:
        path = shared_data.parent / folder / case["file"]
        if case["rows"] == "refused":
            shell.fails("convert", path, "out.npz", says=[path.name.split(":")[0]])
            continue
        assert shell.run("convert", path, "out.npz")[0] == 0, path
        got = scipy.sparse.load_npz("out.npz").tocoo()
        values = got.data.astype(float)
        assert (*got.shape, np.count_nonzero(values)) == tuple(
            int(case[key]) for key in ("rows", "cols", "nnz")
        ), path
        weights = {"sum": 1, "sum_row_weighted": got.row + 1, "sum_col_weighted": got.col + 1}
        for key, weight in weights.items():
            if case[key] != "nan":
                terms = values * weight
                assert abs(terms.sum() - float(case[key])) <= 1e-9 * abs(terms).sum(), path


READERS = {
    "mtx": scipy.io.mmread,
    "mtx.gz": scipy.io.mmread,
    "npy": np.load,
    "npz": scipy.sparse.load_npz,
    "h5ad": lambda path: anndata.read_h5ad(path).X,
    "libsvm": lambda path: load_svmlight_file(path)[0],
    "csv": lambda path: np.loadtxt(path, delimiter=","),
    "tsv": np.loadtxt,
    "ijv": None,
}


@pytest.mark.parametrize("ending", READERS)
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8"])
def test_what_we_write_reads_back_exactly(shell, ending, dtype):
    random = np.random.default_rng(1)
    matrix = np.frombuffer(random.bytes(600 * int(dtype[1])), dtype).reshape(20, 30).copy()
    matrix[(random.random(matrix.shape) < 0.5) | ~np.isfinite(matrix)] = 0
    np.save("in.npy", matrix)
    for layout in ([], ["--sparse"]):
        shell("slice", "in.npy", ":,:", *layout, "-o", f"out.{ending}")
        shell("convert", f"out.{ending}", "back.npy", "--dtype", f"{dtype[0]}{8 * int(dtype[1])}")
        assert_array_equal(np.load("back.npy"), matrix)
        if READERS[ending]:
            assert_allclose(
                dense(READERS[ending](f"out.{ending}")).astype(float),
                matrix.astype(float),
                rtol=1e-7,
            )


@pytest.mark.parametrize("dtype", ["<f8", ">f4", ">f2", ">i8", "i1", ">i2", ">u2", "u4", "u8", "?"])
@pytest.mark.parametrize("order", "CF")
def test_npy_of_any_type_and_order(shell, m, dtype, order):
    matrix = (m - 2 * ("u" not in dtype)).astype(dtype, order=order)
    np.save("a.npy", matrix)
    assert_array_equal(shell.read("a.npy"), matrix)
    assert_array_equal(shell.read("-", "--transpose", stdin=Path("a.npy").read_bytes()), matrix.T)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
@pytest.mark.parametrize("compressed", [False, True])
def test_npz_of_any_layout(shell, m, layout, compressed):
    matrix = scipy.sparse.csr_array(m[:, 1:].astype(np.int16))
    scipy.sparse.save_npz(
        "a.npz", matrix.tobsr((2, 2)) if layout == "bsr" else matrix.asformat(layout), compressed
    )
    assert_array_equal(shell.read("a.npz"), m[:, 1:])


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_h5ad_keeps_its_names(shell, m, store, compression):
    data = anndata.AnnData(
        store(np.tile(m, (50, 1))), layers={"twice": store(2 * np.tile(m, (50, 1)))}
    )
    data.obs_names = [f"céll {k}" for k in range(200)]
    data.var_names = ["=a", "2", "c,d", 'e"f', "NA"]
    data.write_h5ad("a.h5ad", compression=compression)
    assert shell.info("a.h5ad")["others"] == ["layers/twice"]
    shell("slice", "a.h5ad:layers/twice", "2:4, ::-1", "-o", "b.csv")
    assert "'=a" in Path("b.csv").read_text()
    shell("convert", "b.csv", "c.h5ad")
    back = anndata.read_h5ad("c.h5ad")
    assert_array_equal(back.X, 2 * m[2:4, ::-1])
    assert list(back.obs_names) == ["céll 2", "céll 3"]
    assert list(back.var_names) == list(data.var_names[::-1])
    shell("convert", "a.h5ad", "d.h5ad")
    assert list(anndata.read_h5ad("d.h5ad").layers) == ["twice"]


def test_h5ad_from_before_version_0_7(shell, m):
    matrix = scipy.sparse.csr_matrix(m)
    with h5py.File("old.h5ad", "w") as file:
        group = file.create_group("X")
        group.attrs.update(h5sparse_format="csr", h5sparse_shape=m.shape)
        group.update({key: getattr(matrix, key) for key in ("data", "indices", "indptr")})
        file["obs"] = np.array([(f"r{k}", k) for k in range(4)], [("index", "S2"), ("n", "i4")])
    assert shell("slice", "old.h5ad", "2,:", "-o", "-") == "r2,4,5,0,0,6\n"


def test_damaged_and_unfit_files_are_refused(shell, m):
    shell("convert", "m.mtx", "m.npz")
    shell("convert", "m.mtx", "m.h5ad")
    for name in ("m.npy", "m.npz", "m.h5ad"):
        Path(name).write_bytes(Path(name).read_bytes()[:-40])
        shell.fails("convert", name, "out.csv", says=[name])
    for array, word in (
        (np.ones(2, complex), "complex"),
        (np.array([2**63], "u8"), "fit"),
        (np.array(["a"]), "numbers"),
    ):
        np.save("a.npy", array)
        shell.fails("convert", "a.npy", "out.csv", says=[word])
    np.savez("two.npz", first=m, second=m.T)
    shell.fails("info", "two.npz", says=["several", "first, second"])
    assert_array_equal(shell.read("two.npz:second"), m.T)


@pytest.mark.parametrize("ending", ["npy", "h5ad"])
def test_a_few_rows_cost_about_those_rows(shell, ending):
    np.save("in.npy", np.ones((20_000, 500), np.float32))
    shell("slice", "in.npy", ":,:", "--sparse", "-o", f"big.{ending}")
    shell("slice", f"big.{ending}", "[19000,5,700],:", "--stats=stats.json")
    assert json.loads(Path("stats.json").read_text())["source_reads"]["bytes"] <= 3 * 500 * 6


@pytest.mark.release_build
def test_a_pass_needs_less_memory_than_the_file(shell):
    np.lib.format.open_memmap("big.npy", "w+", np.float64, (50_000, 1000))[-1, -1] = 1

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    options = {"preexec_fn": limit, "env": {"OMP_NUM_THREADS": "2"}}
    status, out, err = shell.run("info", "big.npy", "--json", "--host-memory", "64M", **options)
    assert status == 0, err
    assert json.loads(out)["nnz"] == 1


def test_a_picture_loses_no_entry_when_scaled_down(shell):
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_matrix(([5, -1], ([0, 4999], [0, 2])), (5000, 3)))
    shell("convert", "a.mtx", "a.png")
    pixels = np.asarray(PIL.Image.open("a.png")).astype(int)
    assert pixels.shape == (1024, 3, 3)
    assert np.count_nonzero((pixels != 255).any(2)) == 2
    assert pixels[0, 0, 0] > pixels[0, 0, 2]
    assert pixels[-1, 2, 0] < pixels[-1, 2, 2]


def test_booleans_that_repeat_stay_booleans(shell):
    scipy.sparse.save_npz("a.npz", scipy.sparse.coo_matrix(([True, True], ([0, 0], [1, 1]))))
    assert shell.read("a.npz").tolist() == [[0, 1]]


@pytest.mark.parametrize("layout", [scipy.sparse.coo_array, scipy.sparse.csr_array])
def test_a_sparse_vector_is_a_column(shell, layout):
    scipy.sparse.save_npz("a.npz", layout(np.array([0, 5, 0, 7])))
    assert_array_equal(shell.read("a.npz"), [[0], [5], [0], [7]])
