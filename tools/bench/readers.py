"""Times matslice's readers beside the usual Python ones, on temporary files.

Ours is a whole run of the program, which reads the file into a matrix and prints one cell.
Theirs is the call alone. Each is the best of three.
"""

import argparse
import functools
import importlib
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

np, scipy, pandas = map(importlib.import_module, ("numpy", "scipy", "pandas"))
datasets = importlib.import_module("sklearn.datasets")


def entries(count: int) -> Any:
    random = np.random.default_rng(0)
    places = random.integers(count // 100, size=count), random.integers(20_000, size=count)
    return scipy.sparse.coo_matrix((random.random(count), places))


Use = Callable[[Path], object]
CASES: dict[str, tuple[Use, Use]] = {
    "mtx": (
        lambda path: scipy.io.mmwrite(path, entries(20_000_000)),
        lambda path: scipy.io.mmread(path).tocsr(),
    ),
    "npz": (
        lambda path: scipy.sparse.save_npz(path, entries(12_000_000).tocsr()),
        lambda path: scipy.sparse.load_npz(path),
    ),
    "libsvm": (
        lambda path: datasets.dump_svmlight_file(entries(5_000_000), np.ones(50_000), str(path)),
        lambda path: datasets.load_svmlight_file(path),
    ),
    "csv": (
        lambda path: np.savetxt(path, np.random.default_rng(0).random((100_000, 100)), "%.9g", ","),
        lambda path: pandas.read_csv(path, header=None),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="such as build/matslice")
    program = parser.parse_args().program
    for ending, (write, read) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"matrix.{ending}")
            write(path)
            command = [program, "slice", path, "0,0", "--device", "cpu"]
            runs = (
                functools.partial(subprocess.check_output, command),
                functools.partial(read, path),
            )
            ours, theirs = (min(timeit.repeat(run, number=1, repeat=3)) for run in runs)
            megabytes = path.stat().st_size / 1e6
            print(f"{ending:7}{megabytes:5.0f} MB  ours {ours:5.2f} s  theirs {theirs:5.2f} s")


if __name__ == "__main__":
    main()
