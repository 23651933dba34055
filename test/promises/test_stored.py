"""The pickles and loader states of every release open whole. store.py made them."""

import importlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from store import CELLS, COLUMNS, DTYPES, ROWS, TABLE, file_cells, loader

pytestmark = pytest.mark.release_build

HERE = Path(__file__).parent


def release_of(path):
    return f"{path.parent.name}/{path.name}"


@pytest.fixture
def matslice(build_dir, monkeypatch):
    monkeypatch.syspath_prepend(build_dir / "python")
    return importlib.import_module("matslice")


@pytest.fixture(params=sorted(HERE.glob("stored-*/*.pickle")), ids=release_of)
def stored(request, matslice):
    return pickle.loads(request.param.read_bytes())


def test_the_first_release_is_among_them():
    assert len(list(HERE.glob("stored-0.1/*"))) == 3


@pytest.mark.parametrize("layout", ["dense", "csr"])
def test_matrices_keep_their_values_types_and_names(stored, layout):
    for dtype in DTYPES:
        matrix = stored[f"{layout} {dtype}"]
        assert (matrix.layout, str(matrix.dtype)) == (layout, dtype)
        assert np.array_equal(matrix, CELLS)
        assert (matrix.row_names, matrix.column_names) == (ROWS, COLUMNS)


def test_the_other_objects_open(stored):
    for name in ("unnamed", "mixed", "batch", "labelled", "dense chunk", "csr chunk"):
        assert np.array_equal(np.asarray(stored[name]), CELLS), name
    assert stored["unnamed"].row_names is None
    assert stored["mixed"].row_names == stored["batch"].row_names == stored["names"] == ROWS
    assert stored["labelled"].labels == ["+1", "-1", "2,5", "0"]
    assert stored["labelled"].query_ids == ["3", "3", "4", "4"]
    assert stored["csr chunk"][1:3, :].matrix.layout == "csr"


@pytest.mark.parametrize("protocol", [2, 5])
def test_what_was_new_in_the_second_release_opens(matslice, protocol):
    stored = pickle.loads((HERE / f"stored-0.2/protocol-{protocol}.pickle").read_bytes())
    for table in (stored["annotated"].row_table, stored["table"]):
        assert list(table) == list(TABLE)
        for title, column in table.items():
            assert np.where(column.missing, None, np.asarray(column)).tolist() == TABLE[title]
    assert np.array_equal(stored["packed"], file_cells("packed"))


@pytest.mark.parametrize("layout", ["dense", "csr", "packed"])
def test_a_matslice_file_of_version_1_opens(matslice, layout):
    matrix = matslice.open(HERE / f"matslice-1/{layout}.matslice")
    assert np.array_equal(matrix, file_cells(layout))
    assert (matrix.row_names, matrix.info.packed_bytes > 0) == (ROWS, layout == "packed")
    assert list(matrix.row_table["type"].categories) == ["B", "T"]
    assert matrix.row_table.to_pandas()["type"].cat.codes.tolist() == [1, -1, 0, 1]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        pytest.param(name, saved, id=f"{path.parent.name}-{name}")
        for path in sorted(HERE.glob("stored-*/loaders.json"))
        for name, saved in json.loads(path.read_text()).items()
    ],
)
def test_a_loader_resumes_where_it_was(matslice, tmp_path, name, saved):
    batches = loader(matslice, name, tmp_path)
    batches.load_state_dict(saved["state"])
    assert saved["rows"]
    assert [batch.rows[:4].tolist() for batch in batches] == saved["rows"]
