"""Zarr, against what anndata and zarr-python write and read."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice

anndata, numcodecs, pd, zarr = map(pytest.importorskip, ("anndata", "numcodecs", "pandas", "zarr"))
pytestmark = pytest.mark.filterwarnings("ignore:.*(autosharding|Duplicate name|Zarr|zarr_format)")

CELLS = np.random.default_rng(0).poisson(0.6, (301, 77)).astype(np.float32)
ROWS, COLUMNS = [f"célula {k}" for k in range(301)], [f"g{k}" for k in range(77)]
VERSIONS = pytest.mark.parametrize("version", [2, 3])
LAYOUTS = {"dense": np.asarray, "csr": scipy.sparse.csr_matrix, "csc": scipy.sparse.csc_matrix}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def annotated(layout="csr", cells=CELLS):
    return anndata.AnnData(
        LAYOUTS[layout](cells), pd.DataFrame(index=ROWS), pd.DataFrame(index=COLUMNS)
    )


def save_anndata(data, version=3, store="a.zarr", **options):
    group = zarr.open_group(store, mode="w", zarr_format=version)
    anndata.io.write_elem(group, "/", data, dataset_kwargs=options)


def save_array(cells, **options):
    zarr.create_array("a.zarr", data=cells, **options)


def check(expected, path="a.zarr", device="cpu"):
    context = matslice.Context(device, block_bytes=8192)
    picks = np.random.default_rng(1).integers(len(expected), size=9)
    assert_array_equal(matslice.open(path, context)[picks, :], expected[picks])
    matrix = matslice.open(path, context)
    assert_array_equal(matrix, expected)
    return matrix


def edit(path, change):
    metadata = json.loads(Path(path).read_text())
    change(metadata)
    Path(path).write_text(json.dumps(metadata))


@VERSIONS
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_anndata_writes(layout, version, device):
    data = annotated(layout)
    data.layers["counts"] = LAYOUTS[layout](CELLS.astype(np.int32) + (CELLS > 1))
    data.obsm["X_pca"] = CELLS[:, :5] / 3
    data.raw = data[:, :9].copy()
    with anndata.settings.override(zarr_write_format=version):
        data.write_zarr("a.zarr")
    matrix = check(CELLS, device=device)
    assert (matrix.row_names, matrix.column_names) == (ROWS, COLUMNS)
    assert matslice.open("a.zarr/", "cpu")[200:203, :].row_names == ROWS[200:203]
    assert check(CELLS + (CELLS > 1), "a.zarr:layers/counts").dtype == np.int32
    assert check(CELLS[:, :5] / 3, "a.zarr:obsm/X_pca").row_names == ROWS
    assert check(CELLS[:, :9], "a.zarr:raw/X").column_names == COLUMNS[:9]
    check(CELLS, "a.zarr/X")
    info = matslice.File("a.zarr").info
    assert (info.format, info.lazy, info.member) == ("zarr", layout != "csc", "X")
    assert info.others == ["layers/counts", "raw/X", "obsm/X_pca"]
    with pytest.raises(matslice.FormatError, match="no layers/x; write FILE:NAME for one of X, "):
        matslice.open("a.zarr:layers/x")


def test_the_arrays_of_a_sparse_matrix_need_not_be_alike():
    save_anndata(annotated())
    sparse, group = scipy.sparse.csr_matrix(CELLS), zarr.open_group("a.zarr/X")
    group.create_array("data", data=sparse.data, chunks=(100,), shards=(700,), overwrite=True)
    group.create_array("indices", data=sparse.indices.astype("u2"), chunks=(333,), overwrite=True)
    group.create_array("indptr", data=sparse.indptr.astype("u8"), chunks=(1,), overwrite=True)
    check(CELLS)


@VERSIONS
@pytest.mark.parametrize("kind", ["categorical", "nullable", "chunked", "named"])
def test_any_kind_of_names(kind, version):
    save_anndata(annotated(), version)
    names, obs = [f"é{k % 7}" for k in range(301)], zarr.open_group("a.zarr/obs")
    column = {"categorical": pd.Categorical(names), "nullable": pd.array(names, "string")}
    obs.attrs["_index"] = key = "barcode" if kind == "named" else "_index"
    with anndata.settings.override(allow_write_nullable_strings=True):
        options = {"chunks": (13,)} if kind == "chunked" else {}
        anndata.io.write_elem(
            obs, key, column.get(kind, np.array(names, object)), dataset_kwargs=options
        )
    assert matslice.open("a.zarr", "cpu")[20:45, :].row_names == names[20:45]
    assert matslice.open("a.zarr", "cpu").row_names == names


def test_names_that_cannot_be_read_are_pointed_out():
    save_anndata(annotated())
    (names,) = [*Path("a.zarr/obs/_index").glob("values")] or [Path("a.zarr/obs/_index")]
    edit(names / "zarr.json", lambda array: array.update(codecs=[{"name": "rot13"}]))
    with pytest.warns(UserWarning, match="the names are left out: obs/_index.* codec 'rot13'"):
        matrix = matslice.open("a.zarr", "cpu")
    assert (matrix.row_names, matrix.column_names) == (None, COLUMNS)


codecs = zarr.codecs
ARRAYS = {
    "2": {"zarr_format": 2},
    "2-plain": {"zarr_format": 2, "compressors": None},
    "2-fortran": {"zarr_format": 2, "order": "F", "compressors": None},
    "2-nested": {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "2-blosc": {"zarr_format": 2, "compressors": numcodecs.Blosc("zstd", shuffle=2), "order": "F"},
    "2-zlib": {
        "zarr_format": 2,
        "compressors": numcodecs.Zlib(),
        "filters": [numcodecs.Shuffle(4)],
    },
    "2-gzip": {"zarr_format": 2, "compressors": numcodecs.GZip()},
    "2-lz4": {"zarr_format": 2, "compressors": numcodecs.LZ4()},
    "2-summed": {"zarr_format": 2, "filters": [numcodecs.CRC32C(), numcodecs.Fletcher32()]},
    "3": {},
    "3-plain": {"compressors": None},
    "3-big-endian": {"serializer": codecs.BytesCodec(endian="big"), "compressors": None},
    "3-transposed": {"filters": [codecs.TransposeCodec(order=(1, 0))]},
    "3-dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "3-old-keys": {"chunk_key_encoding": {"name": "v2"}},
    "3-summed": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "3-sharded": {"shards": (64, 60), "compressors": codecs.BloscCodec()},
    "3-sharded-plain": {"shards": (320, 90), "compressors": None},
    "3-index-first": {"shards": {"shape": (32, 30), "index_location": "start"}},
}


@pytest.mark.parametrize("name", ARRAYS)
def test_plain_arrays(name):
    cells = CELLS.copy()
    cells[60:200, 25:] = -2  # such chunks and shards are left out
    save_array(cells, chunks=(16, 30), fill_value=-2, **ARRAYS[name])
    check(cells)


@VERSIONS
@pytest.mark.parametrize("dtype", ["?", "i1", "u1", ">i2", "u2", ">u4", "i8", "u8", "f2", ">f8"])
def test_any_type(dtype, version):
    cells = (CELLS if "u" in dtype else CELLS - 1).astype(dtype)
    cells[:100] = fill = {"f": np.nan, "i": -3}.get(cells.dtype.kind, 1)
    save_array(cells, chunks=(50, 77), fill_value=fill, zarr_format=version)
    check(cells)


@pytest.mark.parametrize("fill", ["-Infinity", "0x3fc00000", 1e-3, 5])
def test_fill_values(fill):
    zarr.create_array("a.zarr", shape=(3, 2), dtype="f4")
    edit("a.zarr/zarr.json", lambda array: array.update(fill_value=fill))
    check(zarr.open_array("a.zarr")[:])


@VERSIONS
@pytest.mark.parametrize("way", ["store", "deflated", "in a folder"])
def test_zip_files(way, version):
    options = {"chunks": (100,), "shards": (2000,)} if version == 3 else {"chunks": (100,)}
    if way == "store":  # it has some keys twice
        with zarr.storage.ZipStore("a.zip", mode="w") as store:
            group = zarr.open_group(store, mode="w", zarr_format=version)
            anndata.io.write_elem(group, "/", annotated(), dataset_kwargs=options)
    else:
        save_anndata(annotated(), version, **options)
        shutil.make_archive("a", "zip", *(["a.zarr"] if way == "deflated" else [".", "a.zarr"]))
    assert check(CELLS, "a.zip").row_names == ROWS
    Path("cut.zarr.zip").write_bytes(Path("a.zip").read_bytes()[:-300])
    with pytest.raises(matslice.FormatError, match="cut short"):
        matslice.open("cut.zarr.zip")


@pytest.mark.parametrize("path", ["a.zarr", "a.zarr.zip"])
def test_a_few_rows_read_a_few_chunks(path):
    cells = np.random.default_rng(0).random((60_000, 77), np.float32)
    matslice.Matrix(cells, "cpu").write(path)
    context = matslice.Context("cpu")
    assert_array_equal(matslice.open(path, context)[30_000:30_010, :], cells[30_000:30_010])
    assert 0 < context.stats().counters["file_reads"].bytes < cells.nbytes / 30


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"codecs": [{"name": "bytes"}, {"name": "numcodecs.bz2"}]}, "codec 'numcodecs.bz2'"),
        ({"codecs": [{"name": "zfp"}]}, "codec 'zfp'"),
        ({"codecs": []}, "no valid codecs"),
        ({"chunk_grid": {"name": "rectilinear"}}, "chunk grid 'rectilinear'"),
        ({"storage_transformers": [{"name": "x"}]}, "storage transformer 'x'"),
        ({"data_type": "complex64"}, "complex values"),
        ({"data_type": "numpy.datetime64"}, "of type numpy.datetime64"),
        (
            {
                "shape": [2, 3, 4],
                "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [2, 3, 4]}},
            },
            "3 dimensions",
        ),
        ({"shape": [-1, 3]}, "no valid shape"),
        ({"shape": [10**9, 10**9]}, "past the limit"),
        ({"fill_value": "many"}, "no valid fill_value"),
        ({"zarr_format": 4}, "zarr_format is 4"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(change, words):
    save_array(CELLS)
    edit("a.zarr/zarr.json", lambda array: array.update(change))
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=f"a.zarr: .*{words}"):
        matslice.open("a.zarr")


DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[:-7],
    "doubled": lambda data: data + data,
    "garbled": lambda data: bytes(byte ^ 0x55 for byte in data),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["3", "3-plain", "3-summed", "3-sharded", "2-lz4", "2-blosc"])
def test_a_damaged_chunk_is_named(name, damage):
    if (name, damage) in {("3-plain", "garbled"), ("3-sharded", "doubled")}:
        pytest.skip("nothing can tell")
    save_array(CELLS, chunks=(16, 30), **ARRAYS[name])
    path = Path("a.zarr", "4.1" if name[0] == "2" else "c/4/1")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    matrix = matslice.open("a.zarr", "cpu")
    with pytest.raises(matslice.FormatError, match=r"a\.zarr: (chunk \(4, 1\)|.* shard c/4/1)"):
        np.asarray(matrix)
    assert_array_equal(matrix[:3, :], CELLS[:3])


@pytest.mark.parametrize("change", ["written", "removed", "replaced"])
def test_a_store_that_changes_gives_an_error_and_never_a_mixture(change):
    save_array(CELLS, chunks=(16, 77))
    matrix, stamp = matslice.open("a.zarr", "cpu"), matslice.File("a.zarr").info.stamp
    if change == "written":
        zarr.open_array("a.zarr")[300, 0] = 9
    elif change == "removed":
        os.remove("a.zarr/c/18/0")
    else:
        save_array(CELLS + 1, chunks=(16, 77), overwrite=True)
    with pytest.raises(OSError, match=r"a\.zarr: c/18/0: it has changed since it was opened"):
        matrix[300, :]
    assert matslice.File("a.zarr").info.stamp != stamp


def test_links_must_stay_in_the_store():
    save_array(CELLS, chunks=(301, 77))
    os.rename("a.zarr/c/0/0", "a.zarr/moved")
    os.symlink("../../moved", "a.zarr/c/0/0")
    check(CELLS)
    os.rename("a.zarr/moved", "outside")
    with pytest.raises(OSError, match="c/0/0: cannot read it"):
        matslice.open("a.zarr")
    os.symlink("../outside", "a.zarr/moved")
    with pytest.raises(matslice.FormatError, match="leads out of the matrix's folder"):
        np.asarray(matslice.open("a.zarr", "cpu"))


def test_stores_join_other_files():
    save_anndata(annotated())
    annotated()[:, ::-1].copy().write_h5ad("b.h5ad")
    assert_array_equal(matslice.open(["a.zarr", "b.h5ad"], "cpu"), np.vstack([CELLS, CELLS]))


@pytest.mark.parametrize("path", ["a.zarr", "a.zarr.zip"])
@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("compression", [None, "none", "gzip", "zstd"])
def test_anndata_reads_what_we_write(compression, layout, path, context):
    cells, rows = np.tile(CELLS, (12, 1)), [f"{name}-{k}" for k in range(12) for name in ROWS]
    matrix = matslice.Matrix(LAYOUTS[layout](cells), context, row_names=rows, column_names=COLUMNS)
    matrix.write(path, compression=compression)
    assert [entry.name for entry in Path().iterdir()] == [path]
    assert check(cells, path).row_names == rows
    theirs = anndata.read_zarr(zarr.storage.ZipStore(path) if path.endswith("zip") else path)
    assert_array_equal(theirs.X if layout == "dense" else theirs.X.toarray(), cells, strict=True)
    assert (list(theirs.obs_names), list(theirs.var_names)) == (rows, COLUMNS)


@pytest.mark.parametrize("path", ["a.zarr", "a.h5ad"])
@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (2, 3), (3, 150_000), (150_000, 1)])
def test_shapes_that_are_empty_or_long(shape, layout, path):
    cells = np.arange(np.prod(shape), dtype=np.int32).reshape(shape) % 3 * (shape != (2, 3))
    matslice.Matrix(LAYOUTS[layout](cells), "cpu").write(path, compression="gzip")
    assert_array_equal(matslice.open(path, "cpu"), cells)
    theirs = (anndata.read_zarr if path == "a.zarr" else anndata.read_h5ad)(path)
    assert_array_equal(theirs.X if layout == "dense" else theirs.X.toarray(), cells)


@VERSIONS
def test_a_store_of_only_a_matrix_can_be_written_over_itself(version):
    save_anndata(annotated(), version)
    matrix = matslice.open("a.zarr", "cpu")
    matrix[0, 0] = 9
    matrix.write("a.zarr/")
    assert anndata.read_zarr("a.zarr").X[0, 0] == 9
    assert list(anndata.read_zarr("a.zarr").obs_names) == ROWS
    assert [entry.name for entry in Path().iterdir()] == ["a.zarr"]


def files_in(path):
    return {entry: entry.read_bytes() for entry in Path(path).rglob("*") if entry.is_file()}


@pytest.mark.parametrize("extra", ["layer", "column", "attribute", "file", "array", "folder"])
def test_no_other_folder_is_replaced(extra):
    data = annotated()
    if extra == "layer":
        data.layers["counts"] = data.X
    elif extra == "column":
        data.obs["batch"] = 1
    save_anndata(data)
    if extra == "attribute":
        zarr.open_group("a.zarr/X").attrs["unit"] = "UMI"
    elif extra == "file":
        Path("a.zarr/X/notes.txt").write_text("mine")
    elif extra == "array":
        save_array(CELLS, overwrite=True)
    elif extra == "folder":
        os.remove("a.zarr/zarr.json")
    if extra in ("layer", "column", "attribute"):
        matslice.File("a.zarr")  # another AnnData store is replaced unless it is an input
    before = files_in(".")
    with pytest.raises(OSError, match="would be lost"):
        matslice.Matrix(CELLS, "cpu").write("a.zarr")
    assert files_in(".") == before


@VERSIONS
@pytest.mark.parametrize("member", ["X", "layers/counts"])
def test_a_member_that_is_opened_by_its_path_protects_its_store(version, member):
    data = annotated()
    data.layers["counts"] = data.X
    save_anndata(data, version)
    before = files_in(".")
    with pytest.raises(OSError, match="would be lost"):
        matslice.open(f"a.zarr/{member}", "cpu").write("a.zarr")
    assert files_in(".") == before


@VERSIONS
def test_a_member_has_its_names_by_either_spelling(version):
    save_anndata(annotated(), version)
    assert matslice.open("a.zarr/X/", "cpu").row_names == ROWS


def test_a_part_of_a_larger_store_is_not_replaced():
    modalities = zarr.open_group("all.zarr", zarr_format=2).create_group("mod")
    anndata.io.write_elem(modalities, "rna", annotated())
    assert matslice.open("all.zarr:mod/rna", "cpu").row_names == ROWS
    with pytest.raises(OSError, match="larger Zarr store"):
        matslice.Matrix(CELLS, "cpu").write("all.zarr/mod/rna", format="zarr")


def test_missing_offsets_do_not_make_an_empty_matrix():
    save_anndata(anndata.AnnData(scipy.sparse.csr_matrix(CELLS)), 3)
    os.remove("a.zarr/X/indptr/c/0")
    with pytest.raises(ValueError, match="offsets are missing"):
        matslice.open("a.zarr", "cpu")


def test_a_zipped_input_keeps_what_else_it_has():
    matslice.Matrix(CELLS, "cpu").write("a.zarr.zip")
    matslice.open("a.zarr.zip", "cpu")[:5, :].write("a.zarr.zip")
    with zipfile.ZipFile("a.zarr.zip", "a") as file:
        file.writestr("notes.txt", "mine")
    with pytest.raises(OSError, match=r"its notes\.txt would be lost"):
        check(CELLS[:5], "a.zarr.zip").write("a.zarr.zip")


def test_a_write_that_is_stopped_leaves_the_old_store():
    def stop(done, total):
        if done > 0:
            raise KeyboardInterrupt

    matslice.Matrix(CELLS, "cpu").write("a.zarr")
    before = files_in(".")
    with pytest.raises(KeyboardInterrupt):
        matslice.Matrix(np.ones((3000, 1000), np.float32), "cpu").write("a.zarr", progress=stop)
    assert files_in(".") == before
    assert [entry.name for entry in Path().iterdir()] == ["a.zarr"]
