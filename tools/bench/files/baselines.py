"""The least that any reader of a file must do, on every core."""

import itertools
import mmap
import os
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from peers import installed, median_us

from files.make import THREADS

READ_BYTES = 4 << 20


def on_every_core_us(work: Callable[[int], object]) -> float:
    """`work` is given the number of its thread."""
    with ThreadPoolExecutor(THREADS) as pool:
        return median_us(lambda: list(pool.map(work, range(THREADS))), lambda: None)


def read_us(path: Path, flags: int = 0) -> float:
    """Reading the bytes of a file into buffers that are used again."""
    starts = range(0, path.stat().st_size, READ_BYTES)
    buffers = [mmap.mmap(-1, READ_BYTES, mmap.MAP_PRIVATE) for _ in range(THREADS)]
    with open(os.open(path, os.O_RDONLY | flags), "rb") as file:

        def read(thread: int) -> None:
            for start in starts[thread::THREADS]:
                os.preadv(file.fileno(), [buffers[thread]], start)

        return on_every_core_us(read)


def read_direct_us(path: Path) -> float:
    """The same past the page cache."""
    return read_us(path, os.O_DIRECT)


def chunks_of(dataset: Any) -> list[tuple[int, int, int]]:
    """The offset of each, and its sizes in the file and inflated."""
    found: list[Any] = []
    dataset.id.chunk_iter(found.append)
    inflated_bytes = dataset.chunks[0] * dataset.dtype.itemsize
    return [(chunk.byte_offset, chunk.size, inflated_bytes) for chunk in found]


def inflate_us(path: Path) -> float:
    """Reading the chunks of X, and inflating them with zlib."""
    with installed("h5py").File(path) as h5ad:
        chunks = list(itertools.chain.from_iterable(map(chunks_of, h5ad["X"].values())))
    with path.open("rb") as file:

        def inflate(thread: int) -> None:
            for offset, stored_bytes, inflated_bytes in chunks[thread::THREADS]:
                # With room to spare, Python does not grow the result to find the stream's end.
                stored = os.pread(file.fileno(), stored_bytes, offset)
                zlib.decompress(stored, bufsize=inflated_bytes + 1)

        return on_every_core_us(inflate)
