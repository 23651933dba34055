"""From AnnData to AnnData everything is kept, as anndata's own subset keeps it."""

import resource

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

pd = pytest.importorskip("pandas")
anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")
assert_equal = pytest.importorskip("anndata.tests.helpers").assert_equal

pytestmark = pytest.mark.filterwarnings("ignore")

CELLS, GENES = 9, 6


def rich():
    rng = np.random.default_rng(0)

    def counts(rows, cols, dtype="f4"):
        return scipy.sparse.csr_matrix(rng.poisson(0.8, (rows, cols)).astype(dtype))

    obs = pd.DataFrame(
        {
            "type": pd.Categorical(["B cell", "T", None] * 3),
            "stage": pd.Categorical(list("lmhlmhlmh"), list("lmh"), ordered=True),
            "share": np.arange(CELLS, dtype="f4") / 10,
            "kept": np.arange(CELLS) % 2 == 0,
        },
        pd.Index([f"c{k}" for k in range(CELLS)], name="barcode"),
    )
    var = pd.DataFrame({"size": np.arange(GENES)}, [f"g{k}" for k in range(GENES)])
    data = anndata.AnnData(counts(CELLS, GENES), obs, var)
    data.raw = anndata.AnnData(
        counts(CELLS, 8), var=pd.DataFrame({"n": range(8)}, list("abcdefgh")), varm={"v": np.eye(8)}
    )
    data.layers = {
        "counts": counts(CELLS, GENES, "i2").tocsc(),
        "dense": counts(CELLS, GENES, "u4").toarray(),
        "mask": counts(CELLS, GENES, bool),
    }
    data.obsm = {
        "X_pca": rng.normal(size=(CELLS, 3)),
        "cube": rng.normal(size=(CELLS, 2, 3)).astype("f4"),
        "words": np.array([["a", f"é{k}"] for k in range(CELLS)], object),
        "frame": obs[["type", "share"]],
        "sparse": counts(CELLS, 4),
    }
    data.varm["PCs"] = rng.normal(size=(GENES, 3)).astype("f2")
    data.obsp["distances"], data.varp["corr"] = counts(CELLS, CELLS, "f8"), np.eye(GENES)
    data.uns = {
        "log1p": {"base": None},
        "scalars": {"n": 3, "x": 0.5, "on": True, "name": 'é"\\', "empty": ""},
        "colours": ["#fff", "#000"],
        "nothing": np.zeros((0, 2)),
        "image": rng.integers(256, size=(300, 250, 3), dtype="u1"),
        "ranks": np.rec.fromarrays(
            [np.array(["a", "bé"], object), np.array([1, 2], "f4")], names=["0", "B cell"]
        ),
        "frame": obs[:2],
        "levels": pd.Categorical([3, 1]),
        "graph": counts(2, 3).tocsc(),
    }
    return data


def save(data, path):
    if path.endswith(".h5ad"):
        return data.write_h5ad(path, compression="gzip")
    with anndata.settings.override(zarr_write_format=2 if path[0] == "2" else 3):
        return data.write_zarr(path)


def load(path):
    return anndata.read_h5ad(path) if path.endswith(".h5ad") else anndata.read_zarr(path)


def subset(data, rows, cols):
    with anndata.settings.override(remove_unused_categories=False):
        return data[rows, :].copy()[:, cols].copy()


@pytest.mark.parametrize("source", ["a.h5ad", "2.zarr", "3.zarr"])
@pytest.mark.parametrize("target", ["b.h5ad", "b.zarr"])
def test_a_slice_and_a_conversion_keep_everything(shell, source, target):
    save(rich(), source)
    data = load(source)
    shell("slice", source, "[7,1,2], 4::-2", "-o", target)
    assert_equal(load(target), subset(data, [7, 1, 2], slice(4, None, -2)))
    ours = load(target)
    assert scipy.sparse.issparse(ours.X)
    assert {k: x.dtype for k, x in ours.layers.items()} == {
        k: x.dtype for k, x in data.layers.items()
    }
    assert ours.obs.index.name == "barcode"
    shell("convert", source, target, "--compression", "gzip")
    assert_equal(load(target), data)
    shell("convert", target, "again.h5ad")
    assert_equal(load("again.h5ad"), data)


def test_transforms_touch_only_the_selected_matrix(shell):
    save(data := rich(), "a.h5ad")
    shell("slice", "a.h5ad", ":4, :", "--log1p", "-o", "b.h5ad")
    ours, expected = load("b.h5ad"), subset(data, slice(4), slice(None))
    assert_allclose(ours.X.toarray(), np.log1p(expected.X.toarray()), rtol=1e-6)
    expected.X = ours.X
    assert_equal(ours, expected)
    for option in ("--dense", "--standardize"):
        shell("slice", "a.h5ad", ":4, :", option, "-o", "b.h5ad")
        assert isinstance(load("b.h5ad").X, np.ndarray)
    shell("slice", "a.h5ad:layers/counts", ":4, :", "-o", "b.h5ad")
    ours = load("b.h5ad")
    assert_equal(ours.layers["X"], data.X[:4])
    assert_array_equal(ours.X.toarray(), data.layers["counts"][:4].toarray())


@pytest.mark.parametrize("member", ["layers/counts", "layers/dense"])
def test_a_whole_layer_becomes_x_and_stays_a_layer(shell, member):
    save(data := rich(), "a.h5ad")
    shell("convert", f"a.h5ad:{member}", "b.h5ad")
    ours, title = load("b.h5ad"), member.removeprefix("layers/")
    assert_equal(ours.X, data.layers[title])
    assert_equal(dict(ours.layers), {**data.layers, "X": data.X})


def test_a_scatter_keeps_everything(shell):
    save(data := rich(), "a.h5ad")
    np.save("u.npy", np.zeros((1, GENES), "f4"))
    shell("scatter", "a.h5ad", "[0]", "u.npy", "-o", "b.h5ad")
    assert_equal(load("b.h5ad"), data)


def test_frames_along_an_axis_get_its_new_names(shell):
    data = rich()
    data.obs["id"] = [f"n{k}" for k in range(CELLS)]
    save(data, "a.h5ad")
    for selection, rows in [(":, :", slice(None)), ("2:5, :", slice(2, 5))]:
        shell("slice", "a.h5ad", selection, "--row-names-from", "id", "-o", "b.h5ad")
        assert list(load("b.h5ad").obsm["frame"].index) == list(data.obs["id"][rows])


def test_a_join_of_one_file_says_what_it_leaves_out(shell):
    save(rich(), "a.h5ad")
    shell("convert", "a.h5ad", "--join", "inner", "-o", "b.h5ad", warns="only X, obs and var")


def test_a_transpose_and_another_member_keep_what_fits(shell):
    save(data := rich(), "a.h5ad")
    shell("slice", "a.h5ad", "1:3, [5,0]", "--transpose", "-o", "b.h5ad", warns="raw/X is left out")
    assert_equal(load("b.h5ad"), subset(data.T, slice(1, 3), [5, 0]))
    shell("slice", "a.h5ad:raw/X", "1:3, :", "-o", "b.h5ad", warns="layers is left out")
    ours = load("b.h5ad")
    assert (list(ours.var), set(ours.obsm), ours.varm) == (["n"], set(data.obsm), {})


@pytest.mark.parametrize("path", ["a.h5ad", "2.zarr"])
def test_an_assignment_over_its_input_keeps_everything(shell, path):
    save(rich(), path)
    data = load(path)
    shell("assign", path, "0,0", 7, "-o", path)
    data.X[0, 0] = 7
    assert_equal(load(path), data)


def test_what_cannot_be_copied_is_named_and_never_lost(shell):
    save(rich(), "a.h5ad")
    with h5py.File("a.h5ad", "r+") as file:
        file["uns/waves"] = np.array([1j])
        file["obsm/short"] = np.eye(2)
    shell("slice", "a.h5ad", ":2, :", "-o", "b.h5ad", warns="uns/waves is left out")
    shell("slice", "a.h5ad", ":2, :", "-o", "b.h5ad", warns="obsm/short is left out")
    shell.fails("assign", "a.h5ad", "0,0", 7, "-o", "a.h5ad", says=["would be lost"])
    with h5py.File("a.h5ad", "r+") as file:
        del file["uns/waves"], file["obsm/short"]
        file["uns/scalars/loop"] = file["uns"]
    status, _, message = shell.run("convert", "a.h5ad", "c.zarr")
    assert (status, "past the limit" in message) == (1, True)


def test_a_store_may_have_more_files_than_a_process_has_descriptors(shell):
    data = rich()
    data.uns = {f"k{k}": k for k in range(200)}
    save(data, "a.h5ad")
    status, _, message = shell.run(
        "convert",
        "a.h5ad",
        "b.zarr",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert (status, message, load("b.zarr").uns) == (0, "", data.uns)


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        ("type==B cell", [0, 3, 6]),
        ("'type' = \"T\"", [1, 4, 7]),
        ("type!=T & kept==true", [0, 2, 6, 8]),
        ("type==[T, 'B cell'] & share>=0.3 & share<0.7", [3, 4, 6]),
        ("share==0.1", [1]),
        ("stage>l & stage<=m", [1, 4, 7]),
    ],
)
def test_a_selection_can_be_conditions(shell, selection, rows):
    save(data := rich(), "a.h5ad")
    assert_array_equal(
        shell.rows("slice", "a.h5ad", f"{selection}, size>3"), data.X[rows, 4:].toarray()
    )


def test_conditions_are_exact_and_work_in_a_reduction(shell):
    ids = {"i": [2**53 + 1, 2**53], "u": np.array([2**64 - 1, 2**64 - 2], "u8")}
    ids["h"] = np.float16([0.1, 0.2])
    save(anndata.AnnData(np.array([[1.0], [2.0]]), pd.DataFrame(ids, ["a", "b"])), "a.h5ad")
    for condition in (f"i=={2**53 + 1}", f"i>{2**53}", f"u=={2**64 - 1}", "h==0.1"):
        assert shell("reduce", "a.h5ad", f"{condition}, :", "column-sum") == "1\n"


def test_a_wrong_condition_is_explained(shell):
    save(rich(), "a.h5ad")
    shell.fails("slice", "a.h5ad", "share==nan", says=["missing value"], status=2)
    shell.fails("slice", "a.h5ad", "type>=T", says=["no order"], status=2)
    shell.fails("slice", "a.h5ad", "kind==T", says=["no column 'kind'", "type, stage"])
    shell.fails("slice", "a.h5ad", "share>much", says=["share", "not a number"])
    shell.fails("slice", "a.h5ad", "stage>x", says=["'x' is none"])
    shell.fails("slice", "a.h5ad", "type==T | kept==true", says=["'|'"], status=2)
    assert shell("slice", "a.h5ad", "type==t", warns="no value of type is 't'") == ""
    assert shell.info("a.h5ad")["row_table"] == ["type", "stage", "share", "kept"]
    assert "column table   size" in shell("info", "a.h5ad")


def test_old_files_become_current_ones(shell, shared_data):
    field = shared_data.parent / "field"
    for path in [
        *field.glob("h5ad/*.h5ad"),
        *(x for x in shared_data.rglob("*.h5ad") if "no_X" not in x.name),
    ]:
        status, _, message = shell.run("slice", path, "::2, :", "-o", "b.h5ad")
        assert status == 0, message
        ours, theirs = load("b.h5ad"), subset(load(str(path)), slice(None, None, 2), slice(None))
        assert_equal(ours.obs.rename_axis(None), theirs.obs.rename_axis(None))
        assert set(ours.obsm) == set(theirs.obsm) or "obsm is left out" in message
        assert (ours.raw is None) == (theirs.raw is None)
