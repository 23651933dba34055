"""Forks and threads. Each case is a program of its own, so that one which hangs can be ended."""

import os
import subprocess
import sys

import pytest

import matslice

PROLOGUE = """
import os, signal, sys, threading
import numpy as np, matslice

signal.alarm(60)
cells = np.arange(600_000, dtype=np.float32).reshape(-1, 100)
path = sys.argv[1] + "/cells.h5ad"

def in_child(check):
    if os.fork() == 0:
        signal.alarm(20)
        os._exit(0 if check() else 1)
    assert os.wait()[1] == 0

def holds_cells(matrix):
    return np.array_equal(np.asarray(matrix[::-1]), cells[::-1])
"""


@pytest.fixture
def run(tmp_path):
    def run_program(body):
        command = [sys.executable, "-c", PROLOGUE + body, tmp_path]
        subprocess.run(command, check=True, env=os.environ | {"OMP_NUM_THREADS": "3"})

    return run_program


def test_a_child_and_its_parent_both_go_on_in_threads(run):
    run("""
matrix = matslice.Matrix(cells, "cpu")
assert holds_cells(matrix)
in_child(lambda: holds_cells(matrix))
assert holds_cells(matrix)
""")


def test_a_context_starts_no_more_threads_than_it_is_given(run):
    run("""
def started_by(threads):
    before = len(os.listdir("/proc/self/task"))
    context = matslice.Context("cpu", threads=threads)
    assert context.info.processors == (threads or 3)
    matslice.Matrix(cells, context).write(path + ".csv")
    assert holds_cells(matslice.open(path + ".csv", context))
    return len(os.listdir("/proc/self/task")) - before

assert [started_by(threads) for threads in (1, 2, None, 5, 2)] == [0, 1, 1, 2, 0]
""")


def test_the_default_number_of_threads_follows_the_affinity_mask(run):
    run("""
del os.environ["OMP_NUM_THREADS"]
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
assert matslice.Context("cpu").info.processors == 1
""")


@pytest.mark.parametrize("threads", [0, -1])
def test_a_context_needs_a_thread(threads):
    with pytest.raises(ValueError, match="threads is at least 1"):
        matslice.Context("cpu", threads=threads)


@pytest.mark.release_build  # a child may inherit the lock of ASan's allocator
def test_a_child_reads_hdf5_though_another_thread_was_reading(run):
    run("""
matslice.Matrix(cells, "cpu").write(path)
done = threading.Event()

def reads_cells():
    return holds_cells(matslice.open(path, matslice.Context("cpu")))

def keep_reading():
    while not done.is_set():
        reads_cells()

threading.Thread(target=keep_reading).start()
try:
    for _ in range(20):
        in_child(reads_cells)
finally:
    done.set()
""")


def test_threads_copy_hdf5_files_through_one_context(run):
    run("""
from concurrent.futures import ThreadPoolExecutor
matslice.Matrix(cells, "cpu").write(path)

def copy(number):
    target = f"{path}.{number}.h5ad"
    matslice.open(path, "cpu").write(target)
    return holds_cells(matslice.open(target, "cpu"))

assert all(ThreadPoolExecutor(4).map(copy, range(12)))
""")


@pytest.mark.usefixtures("gpu")
def test_a_child_is_told_why_it_has_no_gpu(run):
    run("""
matrix = matslice.Matrix(cells, "cuda")

def refuses(use):
    try:
        use()
    except RuntimeError as error:
        return "spawn" in str(error)

in_child(lambda: refuses(lambda: matrix[0]) and refuses(lambda: matslice.Context("cuda")))
assert holds_cells(matrix)
""")
