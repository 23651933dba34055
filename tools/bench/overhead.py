"""The group `python`: the host time that `m[a:b, c:d]` adds to the C call, in one process."""

import argparse
import ctypes
import importlib
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asked import is_asked_for
from peers import installed

KINDS = ("dense", "csr", "named", "borrowed", "borrowed-one-stream")
LIMIT_US = 5
ROUNDS, BACK_TO_BACK = 201, 50
SHAPE, BOUNDS = (2000, 2000), (100, 116, 300, 332)

Record = dict[str, Any]


def c_loop(matslice: Any, folder: Path, matrix: Any) -> Callable[[], None]:
    ctypes.CDLL(matslice._core.__file__, ctypes.RTLD_GLOBAL)
    loop = ctypes.CDLL(str(folder / "slice_loop.so")).slice_repeatedly
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    address = ctypes.c_void_p(unwrap(matrix._handle, b"matslice.matrix"))
    bounds = (ctypes.c_int64 * 4)(*BOUNDS)

    def run() -> None:
        if loop(address, bounds, BACK_TO_BACK) != 0:
            raise RuntimeError("the C call failed")

    return run


def time_both(matrix: Any, in_c: Callable[[], None]) -> Record:
    """The two take turns, so that a drifting clock favours neither."""

    def in_python() -> None:
        a, b, c, d = BOUNDS
        for _ in range(BACK_TO_BACK):
            matrix[a:b, c:d]

    times: dict[str, list[float]] = {"python_us": [], "c_us": []}
    for _ in range(ROUNDS):
        for side, work in (("python_us", in_python), ("c_us", in_c)):
            matrix.context.synchronize()
            began = time.perf_counter()
            work()
            times[side].append(1e6 * (time.perf_counter() - began) / BACK_TO_BACK)
    record = {side: statistics.median(values) for side, values in times.items()}
    return record | {"time_us": record["python_us"] - record["c_us"]}


def time_overhead(arguments: argparse.Namespace) -> list[Record]:
    asked = [kind for kind in KINDS if is_asked_for(arguments, "python", f"python-{kind}")]
    if not asked:
        return []
    folder = arguments.program.resolve().parent
    matslice, np = importlib.import_module("matslice"), importlib.import_module("numpy")
    context = matslice.Context("cpu" if arguments.cpu else "auto")

    random = np.random.default_rng(0)
    values = random.random(SHAPE, np.float32) * (random.random(SHAPE) < 0.05)
    dense = matslice.Matrix(values, context)
    sparse = dense.slice(sparse=True)
    names = [f"n{k}" for k in range(SHAPE[1])]
    matrices = {
        "dense": dense,
        "csr": sparse,
        "named": matslice.Matrix(sparse, column_names=names),
    }
    if context.device != "cpu" and installed("torch"):
        tensor = installed("torch").tensor(values, device=context.device)
        matrices["borrowed"] = matslice.Matrix(tensor, context)
        guest = matslice.Context(context.device)
        guest.set_stream(installed("torch").cuda.current_stream())
        matrices["borrowed-one-stream"] = matslice.Matrix(tensor, guest)

    records = []
    a, b, c, d = BOUNDS
    for kind in (kind for kind in asked if kind in matrices):
        case, matrix = f"python-{kind}", matrices[kind]
        if not np.array_equal(matrix[a:b, c:d], values[a:b, c:d]):
            raise RuntimeError(f"{case} gave the wrong values")
        record = {"case": case, "group": "python", "device": context.info.name, "must": 1}
        record |= {"baseline": "limit", "baseline_us": LIMIT_US}
        records.append(record | time_both(matrix, c_loop(matslice, folder, matrix)))
    return records
