"""The files of 10x Genomics, loom and MuData, with their names and tables."""

import gzip
import tarfile
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

COUNTS = np.array([[1, 0, 2], [0, 3, 4]])  # genes by cells
CELLS, GENES, IDS = ["A-1", "C-1", "G-1"], ["CD4", "CD8A"], ["E1", "E2"]


def write_folder(prefix="", features="features", compress=False, counts=COUNTS):
    folder = Path("run")
    folder.mkdir(exist_ok=True)
    scipy.io.mmwrite(folder / f"{prefix}matrix.mtx", scipy.sparse.coo_array(counts))
    kind = "\tGene Expression" * (features == "features")
    lines = [f"{id}\t{gene}{kind}\r\n" for id, gene in zip(IDS, GENES, strict=True)]
    (folder / f"{prefix}{features}.tsv").write_text("".join(lines))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(CELLS))
    for path in list(folder.glob(f"{prefix}*")) * compress:
        Path(f"{path}.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()


def as_anndata(shell, path, *options):
    shell("convert", path, "out.h5ad", *options)
    data = anndata.read_h5ad("out.h5ad")
    assert_array_equal(scipy.sparse.csr_array(data.X).toarray(), COUNTS.T)
    return data


@pytest.mark.parametrize("options", [[], ["--transpose"]])
@pytest.mark.parametrize(("features", "compress"), [("genes", False), ("features", True)])
def test_a_folder_has_its_names_and_features(shell, features, compress, options):
    write_folder("", features, compress)
    assert_array_equal(shell.read("run/"), COUNTS)
    data = as_anndata(shell, "run", *options)
    assert [*data.obs_names, *data.var_names, *data.var["gene_ids"]] == CELLS + GENES + IDS
    assert ("feature_types" in data.var) == (features == "features")


def test_a_folder_may_hold_several_samples(shell):
    write_folder("GSM1_", counts=2 * COUNTS)
    write_folder("GSM2_", compress=True)
    shell.fails("info", "run", says=["several", "GSM1_matrix.mtx", "GSM2_matrix.mtx.gz"])
    assert list(as_anndata(shell, "run:GSM2_matrix.mtx.gz").obs_names) == CELLS


def test_a_list_that_does_not_fit_is_named(shell):
    write_folder()
    Path("run/barcodes.tsv").write_text("barcode\n" + "\n".join(CELLS))
    shell.fails("info", "run", says=["barcodes.tsv", "4 lines", "3 columns"])
    Path("run/barcodes.tsv").unlink()
    assert_array_equal(shell.read("run", warns="barcodes.tsv"), COUNTS)


def test_an_archive_of_a_folder_is_called_that(shell):
    write_folder()
    with tarfile.open("run.tar.gz", "w:gz") as archive:
        archive.add("run")
    shell.fails("info", "run.tar.gz", says=["tar archive", "unpack"])


def test_loom_has_its_names_attributes_and_layers(shell):
    with h5py.File("a.loom", "w") as file:
        file["matrix"], file["layers/spliced"] = COUNTS, 2 * COUNTS
        file["row_attrs/Gene"], file["row_attrs/Accession"] = GENES, IDS
        file["col_attrs/CellID"], file["col_attrs/Clusters"] = CELLS, [7, 8, 7]
        file["col_attrs/X_pca"] = np.zeros((3, 2))
    assert_array_equal(shell.read("a.loom:layers/spliced"), 2 * COUNTS)
    data = as_anndata(shell, "a.loom")
    assert [*data.obs_names, *data.var_names, *data.var["Accession"]] == CELLS + GENES + IDS
    assert list(data.obs["Clusters"]) == [7, 8, 7]


def test_a_title_that_is_not_utf8_is_read_as_windows_1252(shell):
    with h5py.File("a.loom", "w") as file:
        file["matrix"], file["row_attrs/Gene"], file["col_attrs/CellID"] = COUNTS, GENES, CELLS
        file["col_attrs"]["Größe".encode("cp1252")] = [7, 8, 7]
    assert shell.info("a.loom")["column_table"] == ["Größe"]


@pytest.mark.filterwarnings("ignore")
def test_a_modality_of_mudata_has_its_own_tables(shell):
    mudata = pytest.importorskip("mudata")
    rna = anndata.AnnData(scipy.sparse.csr_matrix(COUNTS.T), {"depth": [1, 3, 6]})
    rna.obs_names, rna.var_names = CELLS, GENES
    mudata.MuData({"rna": rna, "atac": anndata.AnnData(np.eye(3))}).write("a.h5mu")
    shell.fails("info", "a.h5mu", says=["mod/rna/X", "mod/atac/X"])
    data = as_anndata(shell, "a.h5mu:mod/rna/X")
    assert [*data.obs_names, *data.var_names, *data.obs["depth"]] == [*CELLS, *GENES, 1, 3, 6]


def test_an_index_of_integers_gives_names(shell):
    anndata.AnnData(COUNTS.T).write("a.h5ad")
    with h5py.File("a.h5ad", "a") as file:
        del file["obs/_index"]
        file["obs/_index"] = [10, 30, 20]
    assert list(as_anndata(shell, "a.h5ad").obs_names) == ["10", "30", "20"]
