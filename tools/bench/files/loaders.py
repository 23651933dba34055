"""An epoch of shuffled batches, listed and logged, through matslice and through annbatch.

An epoch is timed from the making of its batches until the device has finished the last. The file is
opened afresh for each, and that is not counted. One that is checked comes first. The figure "again"
is that of a second epoch over the same matrix.
"""

import importlib
import json
import os
import statistics
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from peers import installed
from versus.cases import ROW_SUM
from versus.check import WrongResult
from versus.ours import LOGGED

from files.make import fastest_zarr

Record = dict[str, Any]
Epoch = Iterable[tuple[Any, Any]]  # of each batch, its rows and its cells

RUNS = 3
MOST_STEPS = 2  # from one f16 to the next, between a result and what is expected
CHUNKS_PER_BATCH, PRELOADED_CHUNKS = 8, 128  # annbatch's chunks are runs of rows
LEAST_ENTRY_BYTES = 6  # a float32 and a 16-bit column
LEAST_PACKED_SHARE = 0.5  # of a .matslice file, whose index and offsets do not count


class Job(NamedTuple):
    path: Path
    selection: Path
    expected: Path
    gpu: bool
    chunk_rows: int
    budget_bytes: int
    copies: int  # of C
    one_window: bool
    cold: bool

    @property
    def batch_rows(self) -> int:
        return CHUNKS_PER_BATCH * self.chunk_rows

    def imported(self, batch: Any) -> Any:
        return (installed("torch") if self.gpu else np).from_dlpack(batch)

    def check(self, epoch: Epoch) -> None:
        expected = np.load(self.expected, mmap_mode="r").view(np.int16)
        seen: list[int] = []
        for rows, batch in epoch:
            some = slice(None, None, self.copies)
            cells = batch[some].cpu().numpy() if self.gpu else batch[some]
            if (
                np.abs(cells.view(np.int16) - expected[rows[some] % len(expected)]).max()
                > MOST_STEPS
            ):
                raise WrongResult(f"the batch after {len(seen)} rows is wrong")
            seen += rows.tolist()
        if sorted(seen) != list(range(self.copies * len(expected))) or seen == sorted(seen):
            raise WrongResult("the epoch does not have each row once, shuffled")

    def drop_pages(self) -> None:
        with self.path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def time_us(self, epoch: Iterable[object]) -> float:
        began = time.perf_counter()
        for _ in epoch:
            pass
        if self.gpu:
            installed("torch").cuda.synchronize()
        return 1e6 * (time.perf_counter() - began)


def time_ours(job: Job) -> Iterator[Record]:
    matslice, selection = installed("matslice"), dict(np.load(job.selection))
    budgets = {"budget_bytes": job.budget_bytes, "host_budget_bytes": job.budget_bytes}

    def new_context() -> Any:
        return matslice.Context("cuda" if job.gpu else "cpu", **budgets)

    def epoch(matrix: Any) -> Epoch:
        steps = {"columns": selection["listed"], "dtype": "float16", **LOGGED}
        steps |= {"window_rows": len(matrix)} if job.one_window else {}
        for batch in matrix.batches(job.batch_rows, shuffle=True, **steps):
            yield batch.rows, job.imported(batch)

    def run() -> Record:
        if job.cold:
            job.drop_pages()
        context, began = new_context(), time.perf_counter()
        with matslice.open(job.path, context) as matrix:
            open_us, time_us = 1e6 * (time.perf_counter() - began), job.time_us(epoch(matrix))
            stats = json.loads(context.stats().render("json"))
            again_us = job.time_us(epoch(matrix)) if job.copies == 1 else None
        read_bytes, entries = stats["source_reads"]["bytes"], job.copies * selection["entries"]
        least_bytes = (
            LEAST_ENTRY_BYTES * entries
            if job.copies == 1
            else LEAST_PACKED_SHARE * job.path.stat().st_size
        )
        if read_bytes < least_bytes:
            raise WrongResult(f"{read_bytes} bytes were read, for {entries} entries")
        record = {
            "device": context.info.name,
            "time_us": time_us,
            "open_us": open_us,
            "again_us": again_us,
        }
        return record | {"read_bytes": read_bytes, "stats": stats}

    with matslice.open(job.path, new_context()) as matrix:
        job.check(epoch(matrix))
    runs = [run() for _ in range(RUNS)]
    median = sorted(runs, key=lambda run: run["time_us"])[RUNS // 2]
    yield median | {"runs_us": [run["time_us"] for run in runs]}


def time_annbatch(job: Job) -> Iterator[Record]:
    """First the loader alone, whose batches are sparse and have all the columns."""
    annbatch, anndata, zarr = map(importlib.import_module, ("annbatch", "anndata", "zarr"))
    xp = installed("cupy" if job.gpu else "numpy")
    listed = xp.asarray(np.load(job.selection)["listed"])

    def new_loader() -> Any:
        return annbatch.Loader(
            batch_size=job.batch_rows,
            chunk_size=job.chunk_rows,
            preload_nchunks=PRELOADED_CHUNKS,
            shuffle=True,
            return_index=True,
            preload_to_gpu=job.gpu,
            to=None,
        ).add_dataset(anndata.io.sparse_dataset(zarr.open_group(job.path, mode="r")["X"]))

    def epoch() -> Epoch:
        return ((batch["index"], logged(batch["X"])) for batch in new_loader())

    def logged(rows: Any) -> Any:
        rows.has_canonical_format = True  # which spares CuPy from sorting them
        dense = rows.toarray()
        factors = ROW_SUM / xp.maximum(dense.sum(axis=1, keepdims=True), 1)
        return job.imported(xp.log1p(dense[:, listed] * factors).astype(xp.float16))

    with fastest_zarr():
        job.time_us(new_loader())
        yield {"loader_us": statistics.median(job.time_us(new_loader()) for _ in range(RUNS))}
        job.check(epoch())
        yield {"annbatch_us": statistics.median(job.time_us(epoch()) for _ in range(RUNS))}
