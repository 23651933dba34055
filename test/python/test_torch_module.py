"""matslice.torch, against PyTorch's own classes."""

import copy
import gc
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import matslice

torch = pytest.importorskip("torch")

from matslice.torch import BatchDataset, Embedding, Slice  # noqa: E402

pytestmark = pytest.mark.release_build

CELLS = (np.arange(50 * 6).reshape(50, 6) % 7 * (np.arange(50)[:, None] + 1)).astype(np.float32)


@pytest.fixture
def matrix(context):
    return matslice.Matrix(scipy.sparse.csr_matrix(CELLS), context)


def loader_of(dataset, **options):
    return torch.utils.data.DataLoader(dataset, batch_size=None, **options)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("sparse", [False, True])
def test_a_loader_gives_tensors_with_their_targets(matrix, device, sparse):
    loader = loader_of(BatchDataset(matrix, 8, np.arange(50), shuffle=True, sparse=sparse))
    pairs = list(loader)
    assert len(pairs) == len(loader) == 7
    for x, rows in pairs:
        assert (x.device.type, rows.device.type, x.is_sparse_csr) == (device, device, sparse)
        np.testing.assert_array_equal(x.to_dense().cpu(), CELLS[rows.cpu()])
    assert torch.cat([rows for _, rows in pairs]).sort().values.tolist() == list(range(50))
    with pytest.raises(ValueError, match="50 rows"):
        BatchDataset(matrix, 8, np.arange(49))


def test_a_dataset_resumes_from_a_checkpoint(matrix, tmp_path):
    dataset, resumed = (BatchDataset(matrix, 8, shuffle=True) for _ in range(2))
    dataset.set_epoch(3)
    loop = iter(loader_of(dataset))
    next(loop), next(loop)
    torch.save(dataset.state_dict(), tmp_path / "state.pt")
    resumed.load_state_dict(torch.load(tmp_path / "state.pt"))
    resumed.set_epoch(3)
    rest = torch.cat(list(loader_of(resumed)))
    assert len(rest) == 34
    assert torch.equal(rest, torch.cat(list(loop)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_refused_rather_than_repeating_rows(matrix, method):
    dataset = BatchDataset(matrix, 8)
    loader = loader_of(dataset, num_workers=1, multiprocessing_context=method)
    assert len(loader) == 7
    with pytest.raises(RuntimeError, match="num_workers=0"):
        next(iter(loader))


RANK = """
import json, sys, torch
from matslice.torch import BatchDataset
folder, rank = sys.argv[1], int(sys.argv[2])
dataset = BatchDataset(folder + "/cells.npy", 8, range(49), shuffle=True)
torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
seen = []
for _, rows in dataset:
    torch.distributed.all_reduce(torch.ones(1))
    seen.append(rows.tolist())
torch.distributed.destroy_process_group()
print(json.dumps(seen))
"""


def run_ranks(script, folder):
    """What each of two ranks prints last."""
    command, environment = (
        [sys.executable, "-c", script, folder],
        {**os.environ, "GLOO_SOCKET_IFNAME": "lo"},
    )
    ranks = [subprocess.Popen([*command, k], stdout=subprocess.PIPE, env=environment) for k in "01"]
    try:
        return [json.loads(rank.communicate(timeout=120)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()


def test_ranks_of_a_process_group_keep_in_step(tmp_path):
    np.save(tmp_path / "cells.npy", CELLS[:49])
    shares = run_ranks(RANK, tmp_path)
    assert [len(share) for share in shares] == [4, 4]
    assert {row for share in shares for rows in share for row in rows} == set(range(49))


def test_a_consumer_waits_for_its_own_batch_alone(gpu):
    """The context's stream is held up between making batch 1 and making batch 2."""
    ours, theirs = torch.cuda.Stream(), torch.cuda.Stream()
    gpu.set_stream(ours)
    batches = matslice.Matrix(CELLS, gpu).batches(8)
    with torch.cuda.stream(theirs):
        assert sum(len(torch.from_dlpack(batch).clone()) for batch in batches) == 50
        loop = iter(batches)
        first = next(loop)
        with torch.cuda.stream(ours):
            torch.cuda._sleep(2_000_000_000)
        x = torch.from_dlpack(next(loop))
        np.testing.assert_array_equal(x.cpu(), CELLS[8:16])
        assert not ours.query()
        np.testing.assert_array_equal(torch.from_dlpack(next(loop)).cpu(), CELLS[16:24])
    np.testing.assert_array_equal(first, CELLS[:8])


def pair_of_embeddings(device, *shape, **options):
    torch.manual_seed(0)
    theirs = torch.nn.Embedding(*shape, device=device, **options)
    ours = Embedding(*shape, device=device, **options)
    ours.load_state_dict(theirs.state_dict())
    return ours, theirs


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(), (0,), (40,), (5, 3, 2)])
@pytest.mark.parametrize("width", [1, 2, 33])
def test_an_embedding_has_torchs_values_and_gradients(device, dtype, shape, width):
    dtype = getattr(torch, dtype)
    ours, theirs = pair_of_embeddings(device, 9, width, padding_idx=-2, dtype=dtype)
    indices = torch.randint(9, shape, device=device, dtype=torch.int32 if width == 2 else None)
    weights = torch.randint(-3, 4, (*shape, width), device=device)
    for module in (ours, theirs):
        (module(indices) * weights).sum().backward()
        module(indices.transpose(0, -1)).sum().backward()
    assert torch.equal(ours(indices), theirs(indices))
    assert torch.equal(ours.weight.grad, theirs.weight.grad)


def test_an_embedding_trains_as_torchs_does_on_a_side_stream(device):
    modules = pair_of_embeddings(device, 1000, 16)
    indices = (1000 ** torch.rand(20, 4096, device=device)).long() - 1
    stream = torch.cuda.Stream() if device == "cuda" else None
    if stream:
        stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for module in modules:
            optimizer = torch.optim.SGD(module.parameters(), 1.0, momentum=0.5)
            for step in indices:
                optimizer.zero_grad()
                if stream:
                    torch.cuda._sleep(2_000_000)
                (module(step + 0) - 1).square().mean().backward()
                optimizer.step()
        torch.testing.assert_close(modules[0].weight, modules[1].weight)


def test_an_embedding_sums_in_single_precision_and_repeatably(device):
    half = Embedding(2, 4, device=device, dtype=torch.bfloat16)
    half(torch.ones(1000, dtype=torch.long, device=device)).sum().backward()
    assert half.weight.grad[:, 0].tolist() == [0, 1000]
    single = Embedding(2, 2, device=device)
    indices, updates = torch.randint(2, (10**5,)).to(device), torch.randn(10**5, 2).to(device)
    torch.use_deterministic_algorithms(True)
    try:
        runs = [torch.autograd.grad(single(indices), single.weight, updates)[0] for _ in range(9)]
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(torch.equal(run, runs[0]) for run in runs)


def test_an_embedding_follows_its_weight_through_copies_and_casts(device):
    module, indices = Embedding(5, 3), torch.tensor([4, 0])
    module(indices)
    for other in (copy.deepcopy(module), pickle.loads(pickle.dumps(module)), module):
        other.to(device, torch.float64)
        other(indices.to(device))
        other.weight.data = other.weight.data + 1
        assert torch.equal(other(indices.to(device)), other.weight[indices])


def test_an_embedding_can_be_part_of_a_compiled_model(device):
    modules = pair_of_embeddings(device, 5, 3)
    for module in modules:
        model = torch.compile(torch.nn.Sequential(module, torch.nn.Tanh()), backend="eager")
        model(torch.tensor([4, 0, 4], device=device)).sum().backward()
    torch.testing.assert_close(modules[0].weight.grad, modules[1].weight.grad)


def test_an_embedding_has_the_right_tangent():
    module, weight = Embedding(3, 2), torch.rand(3, 2)

    def rows(weight):
        return torch.func.functional_call(module, {"weight": weight}, (torch.tensor([1]),))

    assert torch.equal(torch.func.jvp(rows, (weight,), (2 * weight,))[1], 2 * weight[1:2])
    assert torch.func.grad(lambda w: rows(w).sum())(weight).tolist() == [[0, 0], [1, 1], [0, 0]]


def test_targets_may_be_words_or_run_backwards(matrix):
    words, numbers = np.array(["b", "a"] * 25), np.arange(50)[::-1]
    kinds = pytest.importorskip("pandas").Series(words, dtype="category")
    ((_, targets),) = BatchDataset(matrix, 50, {"w": words, "k": kinds, "n": numbers})
    assert [x.tolist() for x in targets.values()] == [[1, 0] * 25, [1, 0] * 25, list(numbers)]
    with pytest.raises(TypeError, match=r"make a matslice\.Matrix"):
        BatchDataset(matrix, 50, scipy.sparse.csr_matrix(CELLS))


def test_an_embedding_refuses_what_it_cannot_do():
    with pytest.raises(NotImplementedError, match="max_norm"):
        Embedding(5, 3, max_norm=1.0)
    with pytest.raises(IndexError, match="5"):
        Embedding(5, 3)(torch.tensor([5]))
    with pytest.raises(TypeError, match="bool"):
        Embedding(2, 3)(torch.tensor([True, False]))


def test_a_dataset_carries_columns_arrays_and_further_matrices(matrix, device, monkeypatch):
    monkeypatch.setattr(matslice.torch._dataset, "_GATHERED_ROWS", 20)
    kinds = np.array(["T", "B", "B", None, "NK"] * 10)
    matrix.row_table = {"row": np.arange(50, dtype="u1"), "kind": kinds, "real": CELLS[:, 1]}
    layer, embedding = (matslice.Matrix(x, matrix.context) for x in (-CELLS, CELLS[:, :2]))
    targets = {"row": "row", "counts": layer, "z": embedding, "pair": CELLS[:, 4:]}
    pairs = list(loader_of(BatchDataset(matrix, 8, targets, balance="kind", columns=[3, 0])))
    for x, y in pairs:
        rows = y["row"].cpu()
        assert {tensor.device.type for tensor in y.values()} == {device}
        np.testing.assert_array_equal(x.cpu(), CELLS[rows][:, [3, 0]])
        assert torch.equal(y["counts"], -x)
        np.testing.assert_array_equal(
            torch.cat([y["z"], y["pair"]], 1).cpu(), CELLS[rows][:, [0, 1, 4, 5]]
        )
    _, y = next(iter(BatchDataset(matrix, 5, ["kind", "real"])))
    assert (y["kind"].tolist(), y["kind"].dtype, y["real"].dtype) == (
        [2, 0, 0, -1, 1],
        torch.int64,
        torch.float32,
    )
    assert next(iter(BatchDataset(matrix, 2, "row")))[1].tolist() == [0, 1]
    with pytest.raises(ValueError, match="not negative"):
        BatchDataset(matrix, 8, weights=-np.ones(50))


@pytest.mark.parametrize("sample", [False, True])
def test_a_dataset_gives_the_tokens_that_batches_do(matrix, sample):
    options = {"top_k": 3, "sample": sample, "shuffle": True, "log1p": True}
    pairs = zip(
        loader_of(BatchDataset(matrix, 8, **options)), matrix.batches(8, **options), strict=True
    )
    for ours, theirs in pairs:
        for tensor, expected in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(tensor.cpu(), np.asarray(expected))


class Model(torch.nn.Module):
    def __init__(self, matrix, embedding):
        super().__init__()
        self.cells = Slice(matrix, [4, 0, 2], row_scale=np.arange(50), column_scale=[1, 2, 3])
        self.embedding = embedding

    def forward(self, rows):
        return (self.cells(rows) * self.embedding(rows)).sum()


def expected_of(rows, embedding):
    cells = torch.tensor(CELLS[:, [4, 0, 2]] * np.arange(50)[:, None] * [1, 2, 3]).float()
    loss = (cells.to(rows.device)[rows] * embedding(rows)).sum()
    return loss, torch.autograd.grad(loss, embedding.weight)[0]


def test_the_operators_pass_torchs_own_checks(matrix, device):
    rows, cells = torch.tensor([[3, 1], [3, 0]], device=device), Slice(matrix)
    weight = torch.randn(5, 2, dtype=torch.float64, device=device, requires_grad=True)
    torch.library.opcheck(torch.ops.matslice.embedding, (weight, rows, 1))
    torch.library.opcheck(
        torch.ops.matslice.embedding_backward, (weight[rows].detach().requires_grad_(), rows, 5, 1)
    )
    torch.library.opcheck(torch.ops.matslice.slice, (rows, cells._key))
    torch.autograd.gradgradcheck(
        lambda x: torch.ops.matslice.embedding(x, rows, -1) ** 2, weight, nondet_tol=1e-9
    )


@pytest.mark.parametrize("how", ["compile", "export"])
def test_a_model_that_slices_is_one_graph(matrix, device, how):
    ours, theirs = pair_of_embeddings(device, 50, 3)
    example = torch.tensor([1, 2, 3], device=device)
    if how == "compile":
        model = torch.compile(Model(matrix, ours), fullgraph=True, backend="aot_eager")
    else:
        shapes = [{0: torch.export.Dim("rows")}]
        model = torch.export.export(Model(matrix, ours), (example,), dynamic_shapes=shapes).module()
        gc.collect()
    for rows in (example, torch.tensor([49, 7, 7, 0], device=device)):
        loss = model(rows)
        gradient = torch.autograd.grad(loss, next(model.parameters()))[0]
        torch.testing.assert_close((loss, gradient), expected_of(rows, theirs))


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_a_compiled_function_may_use_a_matrix_itself(matrix, device, monkeypatch):
    def selection(*arguments):
        traced.append(torch.compiler.is_compiling())
        return select(*arguments)

    traced, select = [], matslice._call.Call.selection
    monkeypatch.setattr(matslice._call.Call, "selection", selection)

    def step(rows):
        out = matrix.slice(rows, out=torch.empty(len(rows), 6, device=device))
        return torch.from_dlpack(matrix[rows + 1, :]) + matrix.slice(rows).to_torch() + out

    compiled = torch.compile(step, backend="aot_eager")
    for rows in ([3, 0], [5, 6, 7]):
        cells = compiled(torch.tensor(rows, device=device))
        np.testing.assert_array_equal(cells.cpu(), CELLS[1:][rows] + 2 * CELLS[rows])
    assert traced == [False] * 6


def test_a_whole_step_is_captured_in_a_cuda_graph(gpu):
    ours, theirs = pair_of_embeddings("cuda", 50, 3)
    model = Model(matslice.Matrix(scipy.sparse.csr_matrix(CELLS), gpu), ours)
    rows, graph = torch.zeros(4, dtype=torch.long, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = model(rows)
        gradient = torch.autograd.grad(loss, ours.weight)[0]
    for chosen in ([1, 2, 3, 4], [49, 7, 7, 0]):
        rows.copy_(torch.tensor(chosen))
        graph.replay()
        torch.testing.assert_close((loss, gradient), expected_of(rows, theirs))
        torch.testing.assert_close(model(rows), loss)


SHARDED = """
import sys, torch
from torch.distributed.fsdp import fully_shard
from matslice.torch import Embedding
folder, rank = sys.argv[1], int(sys.argv[2])
torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
mesh, weights = torch.distributed.init_device_mesh("cpu", (2,)), []
for kind in (Embedding, torch.nn.Embedding):
    torch.manual_seed(0)
    model = torch.nn.Sequential(kind(9, 4), torch.nn.Linear(4, 1))
    fully_shard(model[0], mesh=mesh), fully_shard(model, mesh=mesh)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(3):
        model(torch.tensor([rank, step, 8, 8])).square().sum().backward()
        optimizer.step()
    weights.append(model[0].weight.full_tensor())
torch.testing.assert_close(*weights)
torch.distributed.destroy_process_group()
print("[]")
"""


def test_an_embedding_trains_under_fsdp(tmp_path):
    assert run_ranks(SHARDED, tmp_path) == [[], []]
