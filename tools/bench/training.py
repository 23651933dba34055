"""The steps of a training loop, from PyTorch: a small batch with its labels, tokens, an embedding.

Every figure is wall time, with a wait at the end.
"""

import argparse
import importlib
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from asked import is_asked_for
from peers import installed, median_us
from versus.device import Device
from versus.subjects import Sizes, Subject

STEP_US = 25  # what the host may spend on a small batch
SMALL_BATCH, TOKENS, ROW_SUM = 128, 2048, 1e4
VOCABULARY, FEATURES, IDS = 50_000, 512, 1024
WARM_UP_STEPS = 50  # for the allocator, the interpreter and the thread of the backward pass
CLASSES = {"cell_type": 50, "batch": 8}


class Timing(NamedTuple):
    baseline: str
    time_us: float
    baseline_us: float


class Training:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.device, self.sizes = Device(not arguments.cpu), Sizes(False, float(arguments.scale))
        self.np, self.torch = installed("numpy"), installed("torch")
        self.modules = importlib.import_module("matslice.torch")
        self.context = installed("matslice").Context(self.device.name)
        self._arguments = arguments

    @cached_property
    def counts(self) -> Subject:
        return Subject("C", self.device, self.sizes, self._arguments)

    @cached_property
    def matrix(self) -> Any:
        return installed("matslice").Matrix(self.counts.matrix, self.context, copy=True)

    def dense_rows(self, rows: Any) -> Any:
        """By the peer."""
        return self.torch.as_tensor(self.counts.matrix[self.device.xp.asarray(rows)].toarray())

    def time(self, work: Callable[[], object]) -> float:
        return median_us(work, self.device.wait)

    def dataset(self) -> Timing:
        """An epoch, divided by its steps."""
        torch, matrix, columns = self.torch, self.matrix, self.counts.listed()
        labels = {title: self.np.arange(len(matrix)) % count for title, count in CLASSES.items()}
        for title, codes in labels.items():
            matrix.row_table[title] = codes.astype(str)
        options = {"columns": columns, "shuffle": True, "normalize": ROW_SUM, "log1p": True}
        dataset = self.modules.BatchDataset(matrix, SMALL_BATCH, list(CLASSES), **options)
        rows = next(iter(matrix.batches(SMALL_BATCH, **options))).rows
        cells, targets = next(iter(dataset))
        chosen = self.dense_rows(rows)[:, torch.as_tensor(columns)]
        expected = (chosen * ROW_SUM / chosen.sum(1, keepdim=True)).nan_to_num().log1p()
        torch.testing.assert_close(cells, expected, rtol=1e-4, atol=1e-5)
        for title, codes in labels.items():
            names = self.np.asarray(matrix.row_table[title].categories)[targets[title].tolist()]
            self.np.testing.assert_array_equal(names, codes[rows].astype(str))
        return Timing("budget", self.time(lambda: sum(1 for _ in dataset)) / len(dataset), STEP_US)

    def tokens(self) -> Timing:
        """The peer is given the dense, scaled batch."""
        torch, rows, k = self.torch, self.counts.batch(), self.sizes.of(TOKENS)
        scales = torch.as_tensor(self.counts.vector()) + 0.5
        dense = self.dense_rows(rows) * scales
        values, columns = torch.topk(dense, k)
        out = torch.empty_like(columns), torch.empty_like(values), torch.empty_like(columns[:, 0])

        def ours() -> None:
            self.matrix.top_k(k, rows, column_scale=scales, out=out)

        ours()
        torch.testing.assert_close(out[1], values)
        torch.testing.assert_close(dense.gather(1, out[0].clamp(min=0)) * (out[0] >= 0), values)
        return Timing("torch", self.time(ours), self.time(lambda: torch.topk(dense, k)))

    def embedding(self) -> Timing:
        torch, rows = self.torch, self.sizes.of(VOCABULARY)
        with torch.device(self.device.name):
            torch.manual_seed(0)
            ids, gradient = (rows ** torch.rand(IDS) - 1).long(), torch.randn(IDS, FEATURES)
            theirs = torch.nn.Embedding(rows, FEATURES)
        ours = self.modules.Embedding.from_pretrained(theirs.weight.detach().clone(), freeze=False)

        def step(module: Any) -> Any:
            module.zero_grad()
            rows = module(ids)
            rows.backward(gradient)
            return rows, module.weight.grad

        for _ in range(WARM_UP_STEPS):
            results = step(ours), step(theirs)
        torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)
        del results
        return Timing("torch", self.time(lambda: step(ours)), self.time(lambda: step(theirs)))


CASES = {
    "dataset-128": (Training.dataset, 1),
    "top-2048": (Training.tokens, 0.2),
    "embedding-1024": (Training.embedding, 1.1),
}


def time_training(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    names, gpu = [x for x in CASES if is_asked_for(arguments, "training", x)], not arguments.cpu
    if not names or (gpu and importlib.import_module("matslice").device_count() == 0):
        return
    if not installed("torch") or not installed("cupy" if gpu else "scipy"):
        print("training: it needs PyTorch, and CuPy or SciPy for its checks", file=sys.stderr)
        return
    training = Training(arguments)
    for name in names:
        measure, must = CASES[name]
        record = {"case": name, "group": "training", "device": training.context.info.name}
        try:
            yield record | {"must": must * gpu} | measure(training)._asdict()
        except AssertionError as error:
            yield record | {"error": f"wrong result: {error}"}
