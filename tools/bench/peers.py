"""The benchmark's cases, as a user of CuPy, PyTorch, SciPy or NumPy would write them.

Operands are drawn from the same recipes as matslice's, and lie on the device before timing starts.
"""

import functools
import gc
import importlib
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

Recipe = dict[str, Any]
Work = Callable[[], object]

MOST_RUNS, FEWEST_RUNS, SECONDS_PER_CASE = 15, 3, 0.1


@functools.cache
def installed(name: str) -> Any:
    """The module, or None."""
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def release_peers() -> None:
    """Gives back the device's memory that they keep, so that the next cases have all of it."""
    draw_matrix.cache_clear()
    gc.collect()
    if (cupy := sys.modules.get("cupy")) and installed("matslice").device_count() > 0:
        cupy.get_default_memory_pool().free_all_blocks()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def median_us(work: Work, wait: Work) -> float:
    work()
    wait()
    times: list[float] = []
    while len(times) < FEWEST_RUNS or (len(times) < MOST_RUNS and sum(times) < SECONDS_PER_CASE):
        began = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - began)
    return 1e6 * statistics.median(times)


@functools.lru_cache(maxsize=1)
def draw_matrix(gpu: bool, rows: int, cols: int, dtype: str, draws: int, skew: int) -> Any:
    xp = installed("cupy" if gpu else "numpy")
    values = xp.float64 if dtype == "f64" else xp.float32
    random = xp.random.default_rng(0)
    if not draws:
        return random.random((rows, cols), dtype=values)
    keys = (rows * random.random(draws) ** skew).astype(xp.int64) * cols
    keys += (cols * random.random(draws) ** skew).astype(xp.int64)
    keys.sort()
    keys = keys[xp.diff(keys, prepend=-1) > 0]
    offsets = xp.searchsorted(keys, xp.arange(rows + 1) * cols).astype(xp.int32)
    arrays = (1 + random.random(keys.size, dtype=values), (keys % cols).astype(xp.int32), offsets)
    sparse = installed("cupyx.scipy.sparse" if gpu else "scipy.sparse")
    matrix = sparse.csr_matrix(arrays, shape=(rows, cols))
    matrix.has_canonical_format = True
    return matrix


def draw_axis(xp: Any, axis: Recipe, length: int) -> Any:
    """A slice, or an array of indices."""
    start, step, count = axis["start"], axis["step"], axis["count"]
    if axis["kind"] == "range":
        return (
            slice(None)
            if (step, count) == (1, length)
            else slice(start, start + count * step, step)
        )
    np = installed("numpy")
    random = np.random.default_rng(length)
    lists = {
        "shuffled": lambda: random.permutation(length)[:count],
        "uniform": lambda: random.integers(length, size=count),
        "zipf": lambda: length ** random.random(count) - 1,
        "hot": lambda: random.choice(random.permutation(length)[: axis["hot"]], count),
        "sorted": lambda: np.arange(count) * length // count,
        "same": lambda: np.full(count, start),
    }
    return xp.asarray(lists[axis["kind"]]().astype(np.int32))


class Operands:
    """A case's arrays: CuPy's for a GPU case, else NumPy's and SciPy's."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.xp = installed("cupy" if recipe["gpu"] else "numpy")
        height, width = recipe["shape"]
        self.matrix = draw_matrix(
            recipe["gpu"], height, width, recipe["dtype"], recipe["draws"], recipe["skew"]
        )
        self.rows = draw_axis(self.xp, recipe["rows"], height)
        self.cols = draw_axis(self.xp, recipe["cols"], width)
        operand_rows = recipe["rows"]["count"] if recipe["operation"] == "scatter" else width
        self.operand = self.xp.ones((operand_rows, recipe["operand_cols"]), self.matrix.dtype)

    def select(self) -> Any:
        if isinstance(self.rows, slice) and isinstance(self.cols, slice):
            return self.matrix[self.rows, self.cols]
        picked = self.matrix[self.rows]
        return picked if isinstance(self.cols, slice) else picked[:, self.cols]


def with_arrays(case: Operands) -> Work:
    xp, recipe = case.xp, case.recipe
    row_scale = xp.full((recipe["rows"]["count"], 1), 1.5, xp.float32)
    by_column = xp.full(recipe["cols"]["count"], 0.5, xp.float32)

    def dense() -> Any:
        return case.select().toarray() if recipe["draws"] else xp.ascontiguousarray(case.select())

    ways: dict[str, Work] = {
        "slice": dense,
        "slice_csr": case.select,
        "normalise": lambda: ((xp.log1p(dense() * row_scale) + by_column) * by_column).astype("f2"),
        "multiply": lambda: case.select() @ case.operand,
        "scatter": lambda: xp.add.at(case.matrix, case.rows, case.operand),
    }
    return ways[recipe["operation"]]


def with_torch(case: Operands) -> Work:
    torch, recipe = installed("torch"), case.recipe
    torch.use_deterministic_algorithms(bool(recipe["repeatable"]))
    rows = case.rows if isinstance(case.rows, slice) else torch.from_dlpack(case.rows).long()
    if recipe["draws"]:
        # Its CSR tensors cannot be sliced, so a sparse user's way is through COO.
        entries = case.matrix.tocoo()
        places = torch.stack([torch.from_dlpack(entries.row), torch.from_dlpack(entries.col)])
        sparse = torch.sparse_coo_tensor(
            places.long(), torch.from_dlpack(entries.data), entries.shape, is_coalesced=True
        )

        def cut(tensor: Any, dim: int, pick: Any) -> Any:
            if not isinstance(pick, slice):
                return tensor.index_select(dim, pick)
            if pick == slice(None):
                return tensor
            return tensor.narrow_copy(dim, pick.start, pick.stop - pick.start)

        return lambda: cut(cut(sparse, 0, rows), 1, case.cols).to_dense()

    table, updates = torch.from_dlpack(case.matrix), torch.from_dlpack(case.operand)
    if recipe["dtype"] == "bf16":
        table, updates = table.bfloat16(), updates.bfloat16()
    if recipe["operation"] == "scatter":
        return lambda: table.index_add_(0, rows, updates)
    if isinstance(rows, slice):
        return lambda: table[rows, case.cols].contiguous()
    return lambda: table.index_select(0, rows)


def time_peers(recipe: Recipe) -> dict[str, float]:
    """Wall times, by the name of their field, of the peers that the case has and are installed."""
    gpu = recipe["gpu"]
    if not (recipe["arrays"] or recipe["torch"]) or not installed("cupy" if gpu else "scipy"):
        return {}
    warnings.filterwarnings("ignore", "Sparse invariant checks")
    case = Operands(recipe)
    wait = case.xp.cuda.runtime.deviceSynchronize if gpu else lambda: None
    times = {}
    if recipe["arrays"] and recipe["dtype"] != "bf16":
        times["cupy_us" if gpu else "scipy_us"] = median_us(with_arrays(case), wait)
    if recipe["torch"] and gpu and installed("torch"):
        times["torch_us"] = median_us(with_torch(case), wait)
    return times
