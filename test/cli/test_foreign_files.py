"""Files that no reader takes are refused by their kind."""

import gzip
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

TABLE = pd.DataFrame({"a": [1, 2], "b": [3.5, 4]})


def zip_with(entry):
    def save(path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(entry, "1,2\n")

    return save


@pytest.mark.parametrize(
    ("name", "save", "says"),
    [
        ("a.parquet", TABLE.to_parquet, "Parquet"),
        ("a.feather", TABLE.to_feather, "Feather"),
        ("a.json", TABLE.to_json, "JSON"),
        ("b.json", lambda path: TABLE.to_json(path, orient="records"), "JSON"),
        ("a.pkl", lambda path: path.write_bytes(pickle.dumps(np.eye(2))), "pickle"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"a": np.eye(2)}), "MAT-file"),
        ("a.rds", lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3\0\4\3\1")), "R's"),
        ("a.xlsx", zip_with("xl/workbook.xml"), "Excel"),
        ("a.csv.zip", zip_with("a.csv"), "unpack"),
        ("a.npy", lambda path: np.save(path, TABLE.to_numpy(object)), "Python objects"),
        ("b.npy", lambda path: np.save(path, TABLE.to_records()), "records"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_refusal_says_what_the_file_is(shell, name, save, says):
    save(Path(name))
    shell.fails("info", name, says=[says])
