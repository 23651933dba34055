"""matslice.torch, against PyTorch's own classes."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import matslice

torch = pytest.importorskip("torch")

from matslice.torch import BatchDataset, Embedding  # noqa: E402

pytestmark = pytest.mark.release_build

CELLS = np.arange(50 * 6, dtype=np.float32).reshape(50, 6) % 7 * (np.arange(50)[:, None] + 1)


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


def test_ranks_of_a_process_group_keep_in_step(tmp_path, monkeypatch):
    np.save(tmp_path / "cells.npy", CELLS[:49])
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    command = [sys.executable, "-c", RANK, tmp_path]
    ranks = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE) for rank in "01"]
    try:
        shares = [json.loads(rank.communicate(timeout=120)[0].splitlines()[-1]) for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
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


def test_an_embedding_refuses_what_it_cannot_do():
    with pytest.raises(NotImplementedError, match="max_norm"):
        Embedding(5, 3, max_norm=1.0)
    with pytest.raises(IndexError, match="5"):
        Embedding(5, 3)(torch.tensor([5]))
    with pytest.raises(TypeError, match="bool"):
        Embedding(2, 3)(torch.tensor([True, False]))
