"""Packing the matrix C, and an epoch over a whole atlas that is packed on one card."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

from asked import is_asked_for
from peers import installed, median_us
from versus.cases import ROW_SUM
from versus.device import Device
from versus.ours import LOGGED
from versus.run import ENTRY_BYTES
from versus.subjects import Sizes, Subject

Record = dict[str, Any]

RUNS = 5
ATLAS_ENTRIES, ATLAS_DEVICE_BYTES, BATCH_ROWS, CHECKED_ROWS = 30e9, 64 << 30, 4096, 64


class Packing:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.device, self.sizes = Device(not arguments.cpu), Sizes(False, float(arguments.scale))
        self.counts = Subject("C", self.device, self.sizes, arguments)
        self.matslice, self.xp = installed("matslice"), self.device.xp
        self.context = self.matslice.Context(self.device.name)
        self.context.set_budget(self.context.info.memory_bytes * 3 // 4)
        self.matrix = self.matslice.Matrix(self.counts.matrix, self.context, copy=True)

    def timed_us(self, began: float) -> float:
        self.context.synchronize()
        return 1e6 * (time.perf_counter() - began)

    def pack(self) -> Record:
        """Each run packs a stack that shares the matrix's blocks."""
        times = []
        for _ in range(RUNS):
            packed, began = self.matslice.stack([self.matrix]), time.perf_counter()
            packed.pack()
            times.append(self.timed_us(began))
        rows = self.counts.batch()
        expected = self.counts.matrix[self.xp.asarray(rows)].toarray()
        if not (self.xp.from_dlpack(packed[rows, :]) == expected).all():
            raise RuntimeError("pack: the packed rows are wrong")
        read = self.device.reading(ENTRY_BYTES * self.matrix.nnz)
        return {
            "time_us": statistics.median(times),
            "baseline": "read",
            "baseline_us": median_us(read, self.device.wait),
            "must": 20 * self.device.gpu,
            "bits_per_entry": 8 * packed.info.bytes / packed.nnz,
        }

    def atlas(self) -> Record:
        """Each part is C with its columns in another order, as if their weights were drawn anew."""
        xp, (height, width) = self.xp, self.matrix.shape
        count = max(int(ATLAS_ENTRIES * self.sizes.scale**3 // self.matrix.nnz) + 1, 2)
        orders = [installed("numpy").random.default_rng(k).permutation(width) for k in range(count)]
        parts = [self.matrix.slice(None, order, sparse=True).pack() for order in orders]
        atlas, listed = self.matslice.stack(parts), self.counts.listed()
        batches = atlas.batches(BATCH_ROWS, shuffle=True, columns=listed, dtype="float16", **LOGGED)
        samples, began = [], time.perf_counter()
        for number, batch in enumerate(batches):
            cells = xp.from_dlpack(batch)
            if number % (len(batches) // CHECKED_ROWS + 1) == 0:
                samples.append((int(batch.rows[-1]), cells[-1].copy()))
        time_us = self.timed_us(began)
        for row, cells in samples:
            counts = self.counts.matrix[row % height].toarray()[0]
            kept = counts[xp.asarray(orders[row // height])[listed]]
            expected = xp.log1p(kept * ROW_SUM / max(float(counts.sum()), 1))
            if not xp.allclose(cells, expected, rtol=2e-3):
                raise RuntimeError(f"atlas: row {row} is wrong")
        info = atlas.info
        if info.device_bytes < info.bytes:
            raise RuntimeError("atlas: it is not resident")
        return {
            "time_us": time_us,
            "baseline": "none",
            "baseline_us": None,
            "must": 0,
            "rows_per_s": 1e6 * len(atlas) / time_us,
            "rows": len(atlas),
            "entries": info.nnz,
            "packed_bytes": info.packed_bytes,
            "saved_bytes": info.saved_bytes,
        }


def time_packing(arguments: argparse.Namespace) -> Iterator[Record]:
    names = [name for name in ("pack", "atlas") if is_asked_for(arguments, "packed", name)]
    if not names or (not arguments.cpu and installed("matslice").device_count() == 0):
        return
    packing = Packing(arguments)
    room = packing.context.info.memory_bytes >= ATLAS_DEVICE_BYTES * packing.sizes.scale
    for name in names:
        if name == "pack" or room:
            record = {"case": name, "group": "packed", "device": packing.context.info.name}
            yield record | getattr(packing, name)()
