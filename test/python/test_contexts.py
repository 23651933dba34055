"""Contexts, memory, statistics, callbacks and threads."""

import ast
import gc
import inspect
import json
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Context, Matrix

ROOT = Path(__file__).resolve().parents[2]
A = np.arange(6000, dtype=np.float32).reshape(100, 60) % 7
S = scipy.sparse.csr_array(A)


def dense_source(context, read=lambda start, stop: A[start:stop]):
    return Matrix.from_source(read, A.shape, A.dtype, context)


def symbols(which, *files):
    listing = subprocess.check_output(["nm", "--just-symbols", *which.split(), *files], text=True)
    return {name for name in listing.split() if name.startswith("ms_")}


def test_the_extension_calls_the_whole_c_api(build_dir):
    if not (ROOT / "include").is_dir():
        pytest.skip("this is a bundle, without the objects")
    public = symbols("--dynamic --defined-only", build_dir / "lib/libmatslice.so")
    called = symbols("--undefined-only", *build_dir.glob("python/matslice/_core*.p/*.o"))
    # Python does what these do by way of others.
    shortcuts = {"ms_matrix_context", "ms_dtype_name", "ms_dtype_size"}
    shortcuts |= {"ms_dlpack_import_csr", "ms_file_names", "ms_matrix_reduce"}
    # These serve a command line: its outputs, its choice of a wider type, its lists and its help.
    shortcuts |= {"ms_write_together", "ms_path_check_writable", "ms_matrix_check_fit"}
    shortcuts |= {"ms_names_read_items", "ms_format_describe", "ms_file_table"}
    shortcuts |= {"ms_file_guard_process", "ms_device_check"}
    assert public - called == shortcuts


def test_every_function_of_the_extension_is_typed_and_used():
    def nodes(pattern):
        paths = Path(matslice.__file__).parent.rglob(pattern)
        return [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]

    bound = {name for name, value in vars(matslice._core).items() if inspect.isbuiltin(value)}
    typed = {node.name for node in nodes("_core.pyi") if isinstance(node, ast.FunctionDef)}
    assert bound == {name for name in typed if not name.startswith("__")}
    attributes = (node for node in nodes("*.py") if isinstance(node, ast.Attribute))
    assert bound <= {node.attr for node in attributes if ast.unparse(node.value) == "_core"}


def test_devices_and_defaults(context, device, monkeypatch):
    monkeypatch.setattr("matslice._context._defaults", {})
    assert context.info == matslice.device_info(device)
    assert context.info.memory_bytes > 0
    assert matslice.default_context(device) is matslice.default_context(context.device)
    assert Matrix(A, device).context is not context
    matslice.set_default_context(context)
    assert Matrix(A).context is Matrix(A, device).context is context


def test_statistics_count_and_read_back(device, tmp_path):
    context = Context(device, trace=True)
    m = Matrix(S, context)
    m[:10, :]
    before = context.stats()
    m[:20, :]
    stats = context.stats()
    assert (before.operations["slice"].count, stats.operations["slice"].count) == (1, 2)
    assert stats.operations["slice"].seconds > 0
    assert stats.info.backend == device
    assert 2 in [counter.count for counter in stats.counters.values()]
    stats.write(tmp_path / "run.json")
    again = matslice.Stats.read(tmp_path / "run.json")
    assert again.operations["slice"][:3] == stats.operations["slice"][:3]
    assert json.loads(stats.render("json")) == json.loads((tmp_path / "run.json").read_text())
    assert all("slice" in text for text in (str(stats), before.compare(stats, "report")))
    context.write_trace(tmp_path / "trace.json")
    assert "slice" in (tmp_path / "trace.json").read_text()
    context.reset_stats()
    assert context.stats().operations == {}


def test_a_result_beyond_the_budgets_is_a_memory_error(device):
    context = Context(device, budget_bytes=1 << 20, host_budget_bytes=1 << 20)
    m = Matrix(scipy.sparse.eye_array(5000, format="csr"), context)
    with pytest.raises(MemoryError, match="5000 x 5000"):
        m[:, :]
    assert m[7, 7] == 1


@pytest.mark.parametrize("eviction", ["lru", "mru", "lfu", "fewest"])
def test_residency_is_steered_within_the_budget(gpu, eviction):
    context = Context("cuda", budget_bytes=32 << 10, block_bytes=4 << 10, eviction=eviction)
    first, second = Matrix(A, context), Matrix(A + 1, context)
    first.pin()
    assert first.info.pinned_bytes == first.info.bytes
    with pytest.raises(MemoryError, match="pinned"):
        second.pin()
    assert_array_equal(second[::9], A[::9] + 1)
    first.unpin()
    first.evict()
    second.prefetch(slice(10))
    assert (first.info.device_bytes, second.info.device_bytes > 0) == (0, True)
    second.evict()
    context.trim()
    assert context.stats().info.current_bytes == 0
    assert context.stats().info.peak_bytes <= 32 << 10


def test_a_lease_lasts_as_long_as_its_arrays():
    m = Matrix(S, Context("cpu", block_bytes=4096))
    with m.lease(writable=True, index_dtype="int32") as lease:
        blocks = [(b.first_row, *map(np.asarray, b[1:])) for b in lease.blocks]
    for first_row, values, columns, offsets in blocks:
        part = scipy.sparse.csr_array((values, columns, offsets), (len(offsets) - 1, 60))
        assert_array_equal(part.toarray(), A[first_row : first_row + part.shape[0]])
        values *= 2
    assert len(blocks) > 1
    assert_array_equal(m, 2 * A)
    with pytest.raises(matslice.StateError, match="leased"):
        m.evict()
    del blocks, values, columns, offsets, part
    m.evict()
    (block,) = Matrix(A, m.context).lease(joined=True).blocks
    assert_array_equal(block.values, A)
    assert not np.asarray(block.values).flags.writeable


def test_a_source_is_asked_only_for_the_rows_in_use(device):
    context, asked = Context(device, block_bytes=2400), []

    def read(start, stop):
        asked.extend(range(start, stop))
        return S[start:stop].data, S[start:stop].indices

    m = Matrix.from_source(read, A.shape, "float32", context, offsets=S.indptr)
    assert_array_equal(m[50:52], A[50:52])
    assert {50, 51} <= set(asked) < set(range(30, 70))
    assert_array_equal(dense_source(context), A)


def test_a_sources_failure_reaches_the_caller(context):
    with pytest.raises(ZeroDivisionError):
        dense_source(context, lambda start, stop: 1 / 0)[:, :]
    with pytest.raises(ValueError, match="shape"):
        dense_source(context, lambda start, stop: A[:1])[:, :]
    other = Matrix(A, context)
    with pytest.raises(RuntimeError, match="must not call"):
        dense_source(context, lambda start, stop: other[start:stop])[:, :]


def test_a_sources_failure_on_a_reading_thread_reaches_the_caller(device):
    context = matslice.Context(device, block_bytes=256)
    m = Matrix.from_source(lambda start, stop: 1 / 0, (200, 10), "float32", context)
    for use in (
        lambda: m[:, :],
        lambda: m.reduce("row_sum"),
        lambda: next(iter(m.batches(50))).rows,
    ):
        with pytest.raises(ZeroDivisionError):
            use()


def test_objects_may_end_inside_a_callback(context):
    kept = Matrix(A, context)
    doomed = [Matrix(A, context), kept.__dlpack__(), kept.lease()]

    def read(start, stop):
        doomed.clear()
        gc.collect()
        return A[start:stop]

    assert_array_equal(dense_source(context, read), A)
    assert kept.info.pinned_bytes == 0


def test_other_threads_run_during_a_call(context):
    """One thread is inside the library until this one runs, and a third waits for its lock."""
    inside, proceed = threading.Event(), threading.Event()

    def read(start, stop):
        inside.set()
        assert proceed.wait(30)
        return A[start:stop]

    m, other = dense_source(context, read), Matrix(A, context)
    tensor = other.__dlpack__()
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(np.asarray, m)
        assert inside.wait(30)
        second = pool.submit(other.__getitem__, np.s_[:5, :5])
        second.result(30)
        assert not first.done()
        del tensor
        proceed.set()
    assert_array_equal(first.result(), A)
    assert_array_equal(second.result(), A[:5, :5])
    assert other.info.pinned_bytes == 0


def test_threads_share_a_context(context):
    m = Matrix(S, context)
    with ThreadPoolExecutor(8) as pool:
        rows = list(pool.map(lambda k: np.asarray(m[k % 100, :]), range(800)))
    assert_array_equal(np.vstack(rows), np.tile(A, (8, 1)))


def test_the_interpreter_may_end_with_everything_alive(device, tmp_path, monkeypatch):
    monkeypatch.setenv("MATSLICE_STATS", str(tmp_path / "run.json"))
    script = f"""if True:
        import matslice, numpy as np
        m = matslice.Matrix(np.eye(9), {device!r}, copy=False)
        lazy = matslice.Matrix.from_source(lambda a, b: np.eye(9)[a:b], (9, 9), float, {device!r})
        part = lazy[2:, :]
        kept = part.__dlpack__(), part.lease(), matslice.from_dlpack(part, {device!r})
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert matslice.Stats.read(tmp_path / "run.json").operations["slice"].count == 1


@pytest.mark.parametrize("keep", ["", "ctypes.pythonapi.Py_IncRef(ctypes.py_object(context))"])
def test_the_dump_of_a_process_has_all_of_its_contexts(device, keep, tmp_path, monkeypatch):
    monkeypatch.setenv("MATSLICE_STATS", str(tmp_path / "run.json"))
    script = f"""if True:
        import ctypes, matslice
        for _ in range(3):
            context = matslice.Context({device!r})
            matslice.Matrix([[1.0]], context)[:, :]
            {keep}
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert matslice.Stats.read(tmp_path / "run.json").operations["slice"].count == 3


def test_a_source_that_holds_its_own_matrix_is_collected(context):
    class Table:
        def __init__(self):
            self.matrix = dense_source(context, self.read)

        def read(self, start, stop):
            return A[start:stop]

    table = weakref.ref(Table())
    gc.collect()
    assert table() is None


def test_a_source_lasts_as_long_as_its_stacks_and_batches(context):
    users = []
    for use in (lambda m: matslice.stack([matslice.stack([m])]), lambda m: m.batches(100), Matrix):
        with dense_source(context) as m:
            users.append(use(m))
    gc.collect()
    for matrix in (users[0], next(iter(users[1])), users[2]):
        assert_array_equal(matrix, A)
