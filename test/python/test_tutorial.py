"""The tutorial's preprocessing is scanpy's, and its classifier learns."""

import numpy as np
import pytest
import scipy.sparse
from manual import ROOT, blocks_of

import matslice

pytestmark = pytest.mark.release_build
DONORS = ["d1", "d2", "d3"]
SIMULATION, *STEPS = (
    block.code
    for block in blocks_of((ROOT / "docs/tutorial.md").read_text())
    if block.language == "python"
)


@pytest.fixture
def scanpy(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    return pytest.importorskip("scanpy")


def follow_and_compare(scanpy):
    made = {}
    for step in STEPS:
        exec(step, made)
    parts = [scanpy.read_h5ad(f"{donor}.h5ad") for donor in DONORS]
    data = scanpy.concat(parts, index_unique="-")
    data.X = data.X.astype(float)
    scanpy.pp.filter_cells(data, min_genes=200)
    scanpy.pp.normalize_total(data, target_sum=1e4)
    scanpy.pp.filter_genes(data, min_cells=3)
    scanpy.pp.log1p(data)
    scanpy.pp.highly_variable_genes(data, flavor="seurat", n_top_genes=300, subset=True)
    ours = made["m"].slice(made["cells"], made["genes"], **made["recipe"])
    assert set(ours.column_names) == set(data.var_names)
    expected = scanpy.pp.scale(data[:, list(ours.column_names)].X.toarray(), max_value=10)
    np.testing.assert_allclose(np.asarray(ours), expected, rtol=1e-4, atol=1e-4)
    return made


def test_on_its_own_files(scanpy):
    exec(SIMULATION, {})
    made = follow_and_compare(scanpy)
    assert 0 < made["cells"].sum() < len(made["m"])
    assert made["accuracy"] > 0.95


def test_on_real_counts(scanpy, shared_data):
    counts = scipy.sparse.load_npz(shared_data.parent / "field/counts/visium.npz").tocsr()[:300]
    genes = [f"g{k}" for k in range(counts.shape[1])]
    for k, donor in enumerate(DONORS):
        part = matslice.Matrix(counts[k::3], dtype="float32", column_names=genes)
        part.row_table = {"cell_type": ["a", "b"] * 50, "donor": [donor] * 100}
        part.write(f"{donor}.h5ad")
    follow_and_compare(scanpy)
