"""Row and column tables, against pandas, anndata and Arrow."""

import gc
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import matslice

pd = pytest.importorskip("pandas")
anndata = pytest.importorskip("anndata")
h5py = pytest.importorskip("h5py")

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:(zarr|anndata)")

ROWS = 11
TEXT_TYPES = [np.dtype(object), pd.Series([""]).dtype, pd.StringDtype()]
FILES = ["a.h5ad", "2.zarr", "3.zarr"]


@pytest.fixture(autouse=True)
def _with_nullable_strings(in_a_folder):
    with anndata.settings.override(allow_write_nullable_strings=True):
        yield


def frame(rows=ROWS):
    k = np.arange(rows)
    gaps = np.where(k % 4 == 1, None, k)
    columns = {
        "type": pd.Categorical.from_codes(k % 4 - 1, ["T", "B", "Ñ K", "unused"]),
        "stage": pd.Categorical.from_codes(k % 3, [30, 10, 20], ordered=True),
        "text": [f"é{n}" * (n % 3 + 1) + str(n) for n in k],
        "flag": k % 3 == 0,
        "real": np.where(k == 2, np.nan, k / 4).astype("f4"),
        **{
            name: (k - 3 * name.startswith("i")).astype(name)
            for name in ("i1", "i2", "i4", "u1", "u4")
        },
        "huge": np.uint64(2**64 - 1) - k.astype("u8"),
        "some": pd.array(gaps, "Int16"),
        "maybe": pd.array(np.where(k % 5 == 0, None, k % 2 == 0), "boolean"),
        "words": pd.array([None if n is None else f"w{n}" for n in gaps], "string"),
    }
    return pd.DataFrame(columns, [f"c{n}" for n in k])


def test_a_matslice_file_keeps_every_kind_of_column():
    data = annotated()
    data.obs.index.name = "barcode"
    matrix = matslice.Matrix(data)
    matrix.write("a.matslice")
    for rows in (slice(None), slice(3, 10), [9, 1]):
        opened = matslice.open("a.matslice")[rows, :]
        pd.testing.assert_frame_equal(
            opened.row_table.to_pandas(), matrix[rows, :].row_table.to_pandas()
        )
        pd.testing.assert_frame_equal(
            opened.column_table.to_pandas(), matrix.column_table.to_pandas()
        )


def annotated(obs=None, genes="abc"):
    obs = frame() if obs is None else obs
    cells = np.arange(len(obs) * len(genes), dtype="f4").reshape(len(obs), len(genes))
    var = pd.DataFrame({"id": [f"E{gene}" for gene in genes]}, list(genes))
    return anndata.AnnData(scipy.sparse.csr_matrix(cells), obs, var)


def save(data, path):
    if path.endswith(".h5ad"):
        return data.write_h5ad(path, convert_strings_to_categoricals=False)
    with anndata.settings.override(zarr_write_format=2 if path[0] == "2" else 3):
        return data.write_zarr(path, convert_strings_to_categoricals=False)


def load(path):
    return anndata.read_h5ad(path) if path.endswith(".h5ad") else anndata.read_zarr(path)


def same(table, expected):
    """pandas has several types for text, and its default differs between versions."""

    def uniform(data):
        return data.astype({title: "string" for title in data if data[title].dtype in TEXT_TYPES})

    given = table if isinstance(table, pd.DataFrame) else table.to_pandas()
    pd.testing.assert_frame_equal(uniform(given), uniform(expected), check_index_type=False)


@pytest.mark.parametrize("path", FILES)
def test_tables_are_read_as_anndata_wrote_them(path):
    save(data := annotated(), path)
    m = matslice.open(path, "cpu")
    same(m.row_table, data.obs)
    same(m.column_table, data.var)
    same(matslice.open(path, "cpu", transpose=True).column_table, data.obs)


@pytest.mark.parametrize("path", ["b.h5ad", "b.zarr", "b.zarr.zip"])
@pytest.mark.parametrize("compression", ["none", "gzip"])
@pytest.mark.parametrize("rows", [[7, 1, 1, 0], []])
def test_a_subset_is_written_with_its_tables(path, compression, rows):
    data = annotated()
    matslice.Matrix(data, "cpu").slice(rows, [2, 0]).write(path, compression=compression)
    expected = data.obs.iloc[rows]
    same(matslice.open(path, "cpu").row_table, expected)
    if not path.endswith("zip"):
        same(load(path).obs, expected)
        assert load(path).var["id"].tolist() == ["Ec", "Ea"]


INDICES = st.one_of(st.slices(ROWS), st.lists(st.integers(-ROWS, ROWS - 1), max_size=15))


@given(st.lists(INDICES, max_size=3))
def test_a_table_follows_any_chain_of_slices(indices):
    m, expected = matslice.Matrix(annotated(), "cpu"), frame()
    for index in indices:
        kept = index if isinstance(index, slice) else [k for k in index if abs(k) < len(m)]
        m, expected = m.slice(kept), expected.iloc[kept]
    same(m.row_table, expected)


def test_tables_follow_transposes_products_batches_and_pickles(context):
    m = matslice.Matrix(annotated(), context)
    same(m.T.column_table, frame())
    same((m @ np.ones((3, 2), "f4")).row_table, frame())
    same(pickle.loads(pickle.dumps(m)).row_table, frame())
    same(matslice.Matrix(m, matslice.Context("cpu")).row_table, frame())
    for batch in m.batches(4, shuffle=True):
        same(batch.row_table, frame().iloc[batch.rows])


@pytest.mark.parametrize("how", ["files", "stack"])
def test_columns_are_unified_across_files(how):
    first = {"type": pd.Categorical(["T", "B"]), "n": np.array([1, 2], "i1"), "mix": [1, 2]}
    second = {"type": pd.Categorical(["NK", None, "B"]), "n": [0.5, 1, 2], "only": [True] * 3}
    third = {"type": ["T"], "n": np.array([200], "u1"), "mix": ["x"]}
    for path, columns in zip(FILES, (first, second, third), strict=True):
        obs = pd.DataFrame(columns).rename(index=lambda k, path=path: f"{path}{k}")
        save(annotated(obs), path)
    parts = [matslice.open(path, "cpu") for path in FILES]
    table = (matslice.open(FILES, "cpu") if how == "files" else matslice.stack(parts)).row_table
    assert list(table) == ["type", "n", "mix", "only"]
    assert list(table["type"]) == ["T", "B", "NK", None, "B", "T"]
    assert (table["type"].categories.tolist(), table["type"].codes.dtype) == (
        ["B", "T", "NK"],
        "i1",
    )
    assert list(table["n"]) == [1, 2, 0.5, 1, 2, 200]
    assert list(table["mix"]) == ["1", "2", None, None, None, "x"]
    assert list(table["only"]) == [None, None, True, True, True, None]


@pytest.mark.parametrize(
    "index_of", [pd.Index, pd.CategoricalIndex, lambda names: pd.MultiIndex.from_arrays([names])]
)
def test_every_kind_of_index_and_a_table_are_matched_by_name(index_of):
    m = matslice.Matrix([[1], [2], [3]], "cpu", row_names=list("abc"))
    m.row_table["y"] = pd.Series([2, 0, 1], index_of(list("cab")))
    assert list(m.row_table["y"]) == [0, 1, 2]
    turned = m[::-1, :]
    turned.row_table = m.row_table
    assert list(turned.row_table["y"]) == [2, 1, 0]


def test_an_index_with_anything_but_names_goes_by_position():
    m = matslice.Matrix([[1], [2]], "cpu", row_names=["a", "b"])
    m.row_table["y"] = pd.Series([5, 6], pd.Index([pd.NA, "c"], object))
    assert list(m.row_table["y"]) == [5, 6]


def test_a_column_whose_id_is_missing_keeps_its_name():
    for path, symbol in zip(FILES, "BCB", strict=True):
        var = pd.DataFrame({"id": pd.Categorical(["E1", None])}, ["A", symbol])
        save(anndata.AnnData(np.array([[1.0, 2.0]]), var=var), path)
    m = matslice.open(FILES, "cpu", join="outer", column_names_from="id")
    assert m.column_names == ["E1", "B", "C"]
    assert_array_equal(m, [[1, 2, 0], [1, 0, 2], [1, 2, 0]])


@pytest.mark.filterwarnings("ignore::matslice.FileWarning")
def test_titles_that_would_be_the_same_are_told_apart():
    Path("d.csv").write_text("id,t,column 4,,a\nr1,x,y,p,1\nr2,z,w,q,3\n")
    m = matslice.open("d.csv", "cpu")
    table = matslice.stack([m.transpose()] * 2)[:, :1].column_table
    found = {title: list(column) for title, column in table.items()}
    assert found == {"t": ["x"], "column 4": ["y"], "column 4 (3)": ["p"]}


def test_nan_stays_missing_among_the_strings_of_another_part():
    parts = [matslice.Matrix([[1], [2]], "cpu") for _ in range(2)]
    parts[0].row_table["donor"], parts[1].row_table["donor"] = [np.nan, 1.5], ["d1", "d2"]
    assert list(matslice.stack(parts).row_table["donor"]) == [None, "1.5", "d1", "d2"]


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (np.uint64(2**53 + 1), -1, [2**53 + 1, -1]),
        (np.uint64(2**63 + 1), -1, [str(2**63 + 1), "-1"]),
        (2**53 + 1, 0.5, [str(2**53 + 1), "0.5"]),
        (2**53, 0.5, [2**53, 0.5]),
    ],
)
@pytest.mark.parametrize("kind", [np.array, pd.Categorical])
def test_a_join_rounds_no_integer(first, second, joined, kind):
    parts = [matslice.Matrix([[1]], "cpu") for _ in range(2)]
    parts[0].row_table["id"], parts[1].row_table["id"] = kind([first]), kind([second])
    assert list(matslice.stack(parts).row_table["id"]) == joined


@pytest.mark.parametrize("how", ["stack", "inner", "outer"])
def test_the_column_table_has_what_any_part_says(how):
    genes = list("cba" if how == "stack" else "dcb")
    frames = [
        pd.DataFrame({"id": list("ABC")}, list("abc")),
        pd.DataFrame({"z": [3.0, 2.0, 1.0], "id": list("xyz")}, genes),
    ]
    for path, var in zip(FILES, frames, strict=False):
        save(anndata.AnnData(np.ones((1, 3)), var=var), path)
    if how == "stack":
        joined = matslice.stack([matslice.open(path, "cpu") for path in FILES[:2]])
    else:
        joined = matslice.open(FILES[:2], "cpu", join=how)
    expected = frames[0].combine_first(frames[1]).loc[list(joined.column_names)]
    assert list(joined.column_table) == ["id", "z"]
    assert list(joined.column_table["id"]) == list(expected["id"])
    assert_array_equal(joined.column_table["z"], expected["z"])


@pytest.mark.parametrize("dtype", [bool, "boolean", "category"])
def test_a_mask_of_any_type_is_matched_by_name(dtype):
    m = matslice.Matrix([[1], [2], [3]], "cpu", row_names=list("abc"))
    mask = pd.Series([True, False, False], list("cba"), dtype)
    assert m[mask, :].row_names == ["c"]
    m[mask, :] = 0
    assert_array_equal(m, [[1], [2], [0]])


def test_an_order_of_categories_stands_only_if_all_parts_agree():
    def part(categories):
        m = matslice.Matrix([[1]], "cpu")
        m.row_table["k"] = pd.Categorical(["lo"], categories, ordered=True)
        return m

    rising, falling = part(["lo", "hi"]), part(["hi", "lo"])
    assert matslice.stack([rising, rising]).row_table["k"].ordered
    assert not matslice.stack([rising, falling]).row_table["k"].ordered
    merged = matslice.stack([rising, part(["lo", "mid", "hi"])]).row_table["k"]
    assert (merged.ordered, list(merged.categories)) == (True, ["lo", "mid", "hi"])
    unsettled = matslice.stack([rising, part(["lo", "mid"])]).row_table["k"]
    with pytest.raises(TypeError, match="no order"):
        _ = unsettled >= "mid"


def test_what_has_named_rows_is_matched_by_name():
    m = matslice.Matrix([[1], [2], [3]], "cpu", row_names=list("xyz"))
    series = pd.Series([3, 1, 2], list("zxy"))
    m.row_table = series.to_frame("a")
    m.row_table["b"] = series
    m.row_table["other"] = series.set_axis(list("pqr"))
    assert [list(column) for column in m.row_table.values()] == [[1, 2, 3], [1, 2, 3], [3, 1, 2]]
    assert_array_equal(m[series == 1, :], [[1]])
    assert_array_equal(m.reduce("column_sum", groups=series - 1), m)
    (batch,) = m.batches(3, targets={"series": series, "matrix": m[::-1, :]})
    assert_array_equal(batch.targets["series"], [1, 2, 3])
    assert_array_equal(batch.targets["matrix"], m)
    assert set(next(iter(m.batches(3, weights=(series == 1) * 1.0))).rows) == {0}


@pytest.mark.parametrize("rows", [[1, 0, 3, 2], [3], slice(None, None, -1)])
def test_a_column_of_groups_follows_the_selection(rows):
    cells, kinds = np.arange(8).reshape(4, 2), np.array(list("abab"))
    m = matslice.Matrix(cells, "cpu")
    m.row_table["kind"] = kinds
    expected = [cells[rows][kinds[rows] == kind].sum(0) for kind in "ab"]
    codes = (kinds[rows] == "b").astype(int)
    m.row_table["class"] = pd.Categorical(kinds)
    for groups in ("kind", m.row_table["kind"], m[rows, :].row_table["class"], codes):
        assert_array_equal(m.reduce("column_sum", rows, groups=groups), expected)
    with pytest.raises(ValueError, match="a code for each selected row"):
        m.reduce("column_sum", m.prepare([1, 0, 3, 2], axis=0), groups="kind")


def test_a_layer_is_matched_by_name_and_taken_with_its_batch():
    m = matslice.Matrix([[1, 2], [3, 4]], "cpu", column_names=["a", "b"])
    numbers = np.array([5, 6])
    (batch,) = m.batches(2, columns=["a"], targets={"m": m, "other": m[:, ::-1], "n": numbers})
    m[:, :] = numbers[:] = 0
    taken = [np.asarray(target).tolist() for target in batch.targets.values()]
    assert taken == [[[1], [3]], [[1], [3]], [5, 6]]


def test_a_column_of_the_table_can_match_the_columns_of_files():
    one, other = annotated(genes="abc"), annotated(genes="cda")
    other.var_names = ["x", "y", "z"]
    save(one, "a.h5ad"), save(other, "3.zarr")
    m = matslice.open(
        ["a.h5ad", "3.zarr"], "cpu", column_names_from="id", columns=["Ed", "Ea", "Ez"]
    )
    assert_array_equal(m[ROWS, :], [[1, 2, 0]])
    assert list(m.column_table["name"]) == ["y", "a", None]
    m.column_names = m.column_table["name"]
    assert m.column_names == ["y", "a", ""]
    with pytest.raises(IndexError, match=r"a\.h5ad: .*no column 'ID': it has id"):
        matslice.open("a.h5ad", "cpu", column_names_from="ID")


def test_comparisons_give_masks():
    table, obs = matslice.Matrix(annotated(), "cpu").row_table, frame()
    assert_array_equal(table["type"] != "B", obs["type"] != "B")
    assert_array_equal(table["type"].isin(["T", "other"]), obs["type"].isin(["T"]))
    assert_array_equal(table["stage"] > 30, obs["stage"] > 30)
    assert_array_equal(table["some"] <= 4, (obs["some"] <= 4).fillna(False))
    assert_array_equal(table["words"] == "w3", np.arange(ROWS) == 3)
    assert_array_equal(table["real"] == table["i4"], obs["real"] == obs["i4"])
    assert_array_equal(table["some"], obs["some"].to_numpy(float, na_value=np.nan))
    assert (table["type"][0], table["type"][-1], table["huge"][0]) == (None, "B", 2**64 - 1)
    assert_array_equal(table["real"].missing, obs["real"].isna())


def test_a_column_groups_the_rows_of_a_reduction():
    data = annotated()
    m = matslice.Matrix(data, "cpu")
    sums = m.reduce("column_sum", groups=m.row_table["type"])
    assert_array_equal(
        sums,
        pd.DataFrame(data.X.toarray(), data.obs_names)
        .groupby(data.obs["type"], observed=False)
        .sum(),
    )


def test_arrow_shares_the_memory_and_outlives_the_matrix():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    m = matslice.Matrix(annotated(), "cpu")
    arrow, polars, codes = (
        pa.table(m.row_table),
        pl.DataFrame(m.row_table),
        m.row_table["type"].codes,
    )
    assert pa.array(m.row_table["type"]).indices.buffers()[1].address == codes.ctypes.data
    assert pa.table(m.T[:, :0].column_table).num_rows == 0
    del m
    gc.collect()
    arrow.validate(full=True)
    expected = pa.Table.from_pandas(frame().drop(columns="real"), preserve_index=False).to_pydict()
    assert arrow.drop_columns("real").to_pydict() == expected
    assert polars["type"].to_list() == expected["type"]
    assert polars["words"].to_list() == expected["words"]
    assert arrow.schema.field("stage").type.ordered


def test_columns_are_set_and_deleted_on_one_matrix_alone():
    m = matslice.Matrix(np.eye(3), "cpu")
    assert not m.row_table
    m.row_table = {
        "a": [1, None, 3],
        "b": ["x", np.nan, "z"],
        "c": np.ma.array([1.5, 2, 3], mask=[0, 1, 0]),
    }
    view = m[[2, 1], :]
    view.row_table["d"] = [True, False]
    del view.row_table["a"]
    assert {k: list(v) for k, v in view.row_table.items() if k != "c"} == {
        "b": ["z", None],
        "d": [True, False],
    }
    assert (list(m.row_table), m.row_table["a"].to_pandas().dtype) == (["a", "b", "c"], "Int64")
    assert m.row_table["c"].missing.tolist() == [False, True, False]
    with pytest.raises(ValueError, match="2 rows for an axis of 3"):
        m.row_table = {"a": [1, 2]}
    with pytest.raises(ValueError, match="'e' has 2 items, but the table has 3"):
        m.row_table["e"] = [1, 2]
    with pytest.raises(KeyError, match="no column 'B': it has a, b, c"):
        m.row_table["B"]
    assert list(m.row_table) == ["a", "b", "c"]


@pytest.mark.parametrize("path", ["b.h5ad", "b.zarr"])
def test_titles_stay_text_and_stay_inside_the_store(path):
    m = matslice.Matrix(np.eye(2), "cpu", row_names=["x", "y"])
    m.row_table = {'q"\\\n é': [1, 2], "CD4/CD8": [3, 4], "_index": [5, 6]}
    m.write(path)
    same(matslice.open(path, "cpu").row_table, m.row_table.to_pandas())
    m.row_table["../../escaped"] = [1, 2]
    with pytest.raises(ValueError, match="escaped"):
        m.write("c" + path)
    assert os.listdir() == [path]


@pytest.mark.parametrize(
    ("change", "says"),
    [("short", "3 items for an axis of 11"), ("code", "code 9 is outside"), ("gone", "missing")],
)
def test_a_damaged_column_fails_only_when_it_is_used(change, says):
    save(annotated(), "a.h5ad")
    with h5py.File("a.h5ad", "r+") as file:
        del file["obs/type/codes"]
        if change != "gone":
            file["obs/type/codes"] = np.full(3 if change == "short" else ROWS, 9, "i1")
    part = matslice.open("a.h5ad", "cpu")[:4, :]
    assert list(part.row_table["i2"]) == [-3, -2, -1, 0]
    for use in (lambda: part.row_table["type"], lambda: part.write("b.h5ad")):
        with pytest.raises(matslice.FormatError, match=f"a.h5ad: obs/type.*{says}"):
            use()
    assert not Path("b.h5ad").exists()


def read_bytes():
    return int(Path("/proc/self/io").read_text().split()[1])


def test_a_large_table_is_read_by_column_and_by_range():
    rows, codes = 3_000_000, (np.arange(3_000_000) % 100).astype("i1")
    with h5py.File("a.h5ad", "w") as file:
        file.create_dataset("X", (rows, 1), "u1", fillvalue=1)
        obs = file.create_group("obs")
        obs.attrs["column-order"] = ["wide", "type"]
        obs["wide"], obs["type/codes"], obs["type/categories"] = (
            np.arange(rows),
            codes,
            np.arange(100),
        )
    before = read_bytes()
    m = matslice.open("a.h5ad", "cpu")
    assert list(m[5000:5003, :].row_table["wide"]) == [5000, 5001, 5002]
    assert read_bytes() - before < rows / 3
    assert m.row_table["type"].codes.nbytes == rows
    assert read_bytes() - before < 2 * rows


def test_a_slice_of_a_small_table_needs_its_file_no_more():
    save(annotated(), "3.zarr")
    m = matslice.open("3.zarr", "cpu")
    part, unread = m[:4, :], matslice.open("3.zarr", "cpu")
    save(annotated(frame()[::-1]), "3.zarr")
    same(part.row_table, frame()[:4])
    with pytest.raises(OSError, match="changed"):
        unread.row_table["i4"]


@pytest.mark.filterwarnings("ignore")
def test_the_tables_of_old_files_and_of_other_formats(shared_data):
    field = shared_data.parent / "field"
    for path in [
        *field.glob("h5ad/*.h5ad"),
        *(x for x in shared_data.rglob("*.h5ad") if "no_X" not in x.name),
    ]:
        theirs, ours = anndata.read_h5ad(path), matslice.open(path, "cpu")
        for table, expected in (ours.row_table, theirs.obs), (ours.column_table, theirs.var):
            assert list(table) == list(expected), path
            if table:
                same(table, expected.rename_axis(None))
    with h5py.File(field / "10x/scprep_cellranger3.h5") as file:
        ids = file["matrix/features/id"].asstr()[:].tolist()
    assert (
        list(matslice.open(field / "10x/scprep_cellranger3.h5", "cpu").row_table["gene_ids"]) == ids
    )
