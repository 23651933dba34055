"""A write that cannot finish raises, and leaves the old file and no other."""

import errno
import os
import resource
import signal
import subprocess

import numpy as np
import pytest

import matslice

ENDINGS = ["mtx", "npy", "npz", "h5ad", "libsvm", "csv", "csv.gz", "ijv", "png"]


@pytest.fixture
def matrix():
    return matslice.Matrix(np.random.default_rng(1).random((300, 100)), "cpu")


@pytest.fixture(params=ENDINGS)
def old(request, tmp_path):
    path = tmp_path / f"old.{request.param}"
    path.write_text("old")
    descriptors = len(os.listdir("/proc/self/fd"))
    yield path
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]
    assert len(os.listdir("/proc/self/fd")) <= descriptors


def press_ctrl_c(*_):
    signal.default_int_handler(signal.SIGINT, None)


def test_ctrl_c_stops_a_write(matrix, old):
    with pytest.raises(KeyboardInterrupt):
        matrix.write(old, progress=press_ctrl_c)


def test_a_signal_is_heard_without_a_progress_function(tmp_path):
    np.lib.format.open_memmap(tmp_path / "big.npy", "w+", np.uint8, (4_000_000, 1000))  # a hole
    matrix = matslice.open(tmp_path / "big.npy", "cpu")
    usual = signal.signal(signal.SIGALRM, press_ctrl_c)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        matrix.write(tmp_path / "out.csv.gz")
    signal.signal(signal.SIGALRM, usual)
    assert os.listdir(tmp_path) == ["big.npy"]


def test_ctrl_c_stops_a_read(tmp_path):
    (tmp_path / "a.csv").write_text("1 2 3\n" * 9)
    for read in (matslice.open, matslice.Corpus, matslice.read_vectors):
        with pytest.raises(KeyboardInterrupt):
            read(tmp_path / "a.csv", progress=press_ctrl_c)


def test_no_room(matrix, old):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match="cannot write") as caught:
            matrix.write(old)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert caught.value.errno == errno.EFBIG


def test_a_closed_pipe(matrix):
    with (
        subprocess.Popen(["head", "-c1"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as head,
        pytest.raises(BrokenPipeError),
    ):
        matrix.write(f"/dev/fd/{head.stdin.fileno()}")


def test_a_message_is_one_printable_line(matrix):
    with pytest.raises(FileNotFoundError) as caught:
        matrix.write("\x1b[2J\n\x9b\udcff/a.csv")
    assert "?[2J????/a.csv" in str(caught.value)


def long_product():
    square = matslice.Matrix(np.ones((2500, 2500)), "cpu")
    return lambda: square @ square


def long_sum():
    row = matslice.Matrix(np.ones((1, 100_000)), "cpu")
    return lambda: row.reduce("column_sum", np.zeros(10**6, int), log1p=True)


@pytest.mark.parametrize("prepare", [long_product, long_sum])
def test_ctrl_c_stops_a_computation(prepare):
    """The statistics show that the call was cut short, and not that Python raised after it."""
    work, context = prepare(), matslice.default_context("cpu")
    context.reset_stats()
    usual = signal.signal(signal.SIGALRM, press_ctrl_c)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        work()
    signal.signal(signal.SIGALRM, usual)
    assert not any(entry.count for entry in context.stats().operations.values())
