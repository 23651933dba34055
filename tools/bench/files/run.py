"""Runs the cases. Each loader has a process of its own, so that a crash loses no other figure."""

import argparse
import multiprocessing
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from asked import is_asked_for
from peers import installed
from versus.run import describe

from files.baselines import inflate_us, read_direct_us, read_us
from files.loaders import Job, Record, time_annbatch, time_ours
from files.make import PACKED_COPIES, THREADS, Files

Timer = Callable[[Job], Iterator[Record]]

CHUNK_ROWS, BUDGET_BYTES = 512, 512 << 20
PROCESSES = multiprocessing.get_context("forkserver")  # so that PyTorch is imported only once


class Case(NamedTuple):
    name: str
    file: str
    baseline: str
    must: float
    one_window: bool = False


CASES = (
    Case("file-h5ad", "plain.h5ad", "read", 1.6),
    Case("file-gzip", "gzip.h5ad", "inflate", 0.7),
    Case("file-zarr", "sharded.zarr", "annbatch", 0.5),
    Case("file-packed", "packed.matslice", "read", 2.5),
    Case("file-packed-global", "packed.matslice", "read", 4, one_window=True),
    Case("file-packed-cold", "packed.matslice", "direct", 1.4),
)
BASELINES = {"read": read_us, "direct": read_direct_us, "inflate": inflate_us}


def send_figures(timer: Timer, job: Job, pipe: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        for figures in timer(job):
            pipe.send(figures)
    except Exception as error:
        pipe.send({"error": describe(error)})
    pipe.send(None)


def time_apart(timer: Timer, job: Job, patience: float | None) -> Record:
    """The figures that the timer gave, and an error if it did not get to its end."""
    record: Record = {}
    ours, theirs = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=send_figures, args=(timer, job, theirs))
    process.start()
    theirs.close()
    try:
        while ours.poll(patience):
            if (figures := ours.recv()) is None:
                return record
            record |= figures
        return record | {"error": f"it gave no figure within {patience} s"}
    except EOFError:
        process.join()
        return record | {"error": f"its process ended with the status {process.exitcode}"}
    finally:
        process.kill()
        process.join()


def time_baseline(case: Case, job: Job, arguments: argparse.Namespace) -> Record:
    record: Record = {}
    if case.baseline in BASELINES:
        record = {"baseline_us": BASELINES[case.baseline](job.path)}
    elif not arguments.no_peers and find_spec("annbatch"):
        record = time_apart(time_annbatch, job, arguments.patience)
    if error := record.pop("error", None):
        print(f"{case.name}: annbatch is left out: {error}", file=sys.stderr)
    return record


def time_case(case: Case, files: Files, arguments: argparse.Namespace) -> Record:
    gpu, sizes, began = not arguments.cpu, files.sizes, time.perf_counter()
    paths = files.path(case.file), files.path("selection.npz"), files.path("expected.npy")
    copies, cold = (
        PACKED_COPIES if case.file.endswith(".matslice") else 1,
        case.baseline == "direct",
    )
    job = Job(
        *paths, gpu, sizes.of(CHUNK_ROWS), sizes.of(BUDGET_BYTES), copies, case.one_window, cold
    )
    record: Record = {"baseline_us": None, "making_s": time.perf_counter() - began}
    record |= time_baseline(case, job, arguments) | time_apart(time_ours, job, arguments.patience)
    # A case takes long enough that its figures are worth having before the others'.
    times = (f"{key} {value:,.0f}" for key, value in record.items() if isinstance(value, float))
    print(f"{case.name}, after {time.perf_counter() - began:.0f} s:", *times, file=sys.stderr)
    if "error" not in record:
        record["rows_per_s"] = 1e6 * copies * sizes.counts[0] / record["time_us"]
    return record | {"baseline": case.baseline, "must": case.must * gpu, "threads": THREADS}


def time_files(arguments: argparse.Namespace) -> Iterator[Record]:
    """The record of a case that fails has an error."""
    cases = [case for case in CASES if is_asked_for(arguments, "files", case.name)]
    if not cases or (not arguments.cpu and installed("matslice").device_count() == 0):
        return
    frameworks = [] if arguments.cpu else ["torch"]
    if missing := [name for name in ("anndata", *frameworks) if not find_spec(name)]:
        print(f"files: it needs {' and '.join(missing)}", file=sys.stderr)
        return
    PROCESSES.set_forkserver_preload(frameworks)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        files = Files(arguments.files or Path(folder), arguments)
        for case in cases:
            try:
                yield {"case": case.name, "group": "files"} | time_case(case, files, arguments)
            except Exception as error:
                yield {"case": case.name, "error": describe(error)}
