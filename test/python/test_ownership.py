"""PyTorch owns what it is given, hears of what is written, and keeps its room on the card."""

import gc
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Matrix

torch = pytest.importorskip("torch")

from matslice.torch import BatchDataset, Embedding  # noqa: E402

pytestmark = [pytest.mark.release_build, pytest.mark.filterwarnings("ignore:Sparse")]

GIB = 1 << 30


def run(script, tmp_path):
    (tmp_path / "script.py").write_text("import torch, matslice\n" + script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done


def is_torchs(tensor):
    """Storage that PyTorch did not allocate cannot be resized."""
    parts = [tensor] if tensor.layout == torch.strided else [tensor.values(), tensor.col_indices()]
    return all(part.untyped_storage().resizable() for part in parts)


@pytest.mark.parametrize("sparse", [False, True])
def test_tensors_are_copies_in_torchs_memory(context, sparse):
    matrix = Matrix(np.eye(5, dtype=np.float32), context).slice(sparse=sparse)
    tensor = matrix.to_torch()
    batches = list(BatchDataset(matrix, 2, sparse=sparse))
    assert all(map(is_torchs, [tensor, *batches]))
    assert matrix.info.pinned_bytes == 0
    assert_array_equal(torch.cat([batch.to_dense() for batch in batches]).cpu(), np.eye(5))
    matrix[0, 0] = 7
    assert_array_equal(tensor.to_dense().cpu(), np.eye(5))
    assert not is_torchs(matrix.to_torch(copy=False))


def test_an_embedding_keeps_nothing_of_its_weight(device):
    module, indices = Embedding(1000, 64, device=device), torch.tensor([3, 999], device=device)
    storage = module.weight.untyped_storage()
    for value in (1.0, 2.0, 3.0):
        rows = module(indices)
        # What FSDP does between forward and backward, with another user of the freed memory.
        size = storage.nbytes()
        storage.resize_(0)
        squatter = torch.full((1000, 64), -1.0, device=device)
        storage.resize_(size)
        module.weight.data.fill_(value)
        rows.sum().backward()
        assert is_torchs(module.weight.grad)
        assert module(indices).unique().tolist() == [value]
        assert squatter.unique().tolist() == [-1]
    assert module.weight.grad[indices].unique().tolist() == [3]


def test_an_embedding_follows_its_weight_into_shared_memory():
    module, indices = Embedding(1000, 64), torch.tensor([3])
    module(indices)
    module.weight.share_memory_().data.fill_(5)
    assert module(indices).unique().tolist() == [5]


def test_an_embedding_trains_under_fsdp(gpu, tmp_path):
    script = """
import os, matslice.torch
from torch.distributed.fsdp import fully_shard
torch.distributed.init_process_group("nccl", f"file://{os.getcwd()}/group", world_size=1, rank=0)
losses = []
for kind in (torch.nn.Embedding, matslice.torch.Embedding):
    torch.manual_seed(0)
    model = torch.nn.Sequential(kind(5000, 64), torch.nn.Linear(64, 1)).cuda()
    for module in (*model, model):
        fully_shard(module, reshard_after_forward=True)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for step in range(20):
        loss = (model(torch.randint(5000, (256,), device="cuda")) - 1).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
torch.testing.assert_close(losses[20:], losses[:20], rtol=1e-4, atol=0)
torch.distributed.destroy_process_group()
"""
    run(script, tmp_path)


def test_a_negative_index_of_an_embedding_is_an_error(device):
    module, indices = Embedding(5, 3, device=device), torch.tensor([1, -1], device=device)
    if device == "cuda":
        assert module(indices).isnan().all(1).tolist() == [False, True]
    with pytest.raises(IndexError):
        module(indices)


@pytest.mark.parametrize("sparse", [False, True])
def test_batches_survive_a_side_stream_and_a_slow_consumer(gpu, sparse):
    matrix = Matrix(np.arange(1, 13, dtype=np.float32).repeat(64 * 256).reshape(-1, 256), gpu)
    loader, main, side = (
        iter(BatchDataset(matrix, 64, sparse=sparse)),
        torch.cuda.current_stream(),
        torch.cuda.Stream(),
    )
    seen = []
    for _ in range(12):
        with torch.cuda.stream(side):
            x = next(loader)
        main.wait_stream(side)
        x = x.values() if sparse else x
        x.record_stream(main)
        torch.cuda._sleep(20_000_000)
        seen.append(x.mean())
    assert torch.stack(seen).tolist() == list(range(1, 13))


WRITES = {
    "out": lambda matrix, x: matrix.slice(slice(2, 4), out=x),
    "sums": lambda matrix, x: matrix.reduce("column_sum", out=x[0]),
    "lookup": lambda matrix, x: matrix.lookup([0, 1, 2], [0, 1, 2], out=x[0]),
    "assignment": lambda matrix, x: Matrix(x, matrix.context, copy=False).__setitem__(0, 5),
    "scatter": lambda matrix, x: Matrix(x, matrix.context, copy=False).scatter([0], [[1, 1, 1]]),
}


@pytest.mark.parametrize("write", WRITES)
def test_autograd_hears_of_a_write(context, device, write):
    matrix = Matrix(np.ones((4, 3), np.float32), context)
    weight, x = torch.ones(3, device=device, requires_grad=True), torch.empty(2, 3, device=device)
    loss = (matrix.slice(slice(2), out=x) * weight).sum()
    WRITES[write](matrix, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autograd_hears_of_a_plan_and_of_a_shared_export(context, device):
    matrix = Matrix(np.ones((2, 3), np.float32), context)
    weight, x = torch.ones(3, device=device, requires_grad=True), torch.zeros(2, 3, device=device)
    plan = matrix.copy().plan_slice(out=x)
    for tensor, write in (
        (x, plan.run),
        (matrix.to_torch(copy=False), lambda: matrix.scatter([0], x[:1])),
    ):
        loss = (tensor * weight).sum()
        write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with pytest.raises(ValueError, match="requires a gradient"):
        matrix.slice(out=x * weight)


def test_a_plan_refuses_a_tensor_that_it_would_have_to_copy(gpu):
    rows = torch.zeros(4, dtype=torch.int64, device="cuda")[::2]
    with pytest.raises(NotImplementedError, match="contiguous"):
        Matrix(np.ones((4, 3), np.float32), gpu).plan_slice(rows, out=torch.empty(2, 3).cuda())


def test_a_tensor_goes_to_another_process(device, tmp_path):
    script = f"""
def double(tensor):
    tensor.mul_(2).sum().item()
if __name__ == "__main__":
    tensor = matslice.Matrix([[1.0, 2.0]], "{device}")[:, :].to_torch()
    child = torch.multiprocessing.get_context("spawn").Process(target=double, args=(tensor,))
    child.start()
    child.join()
    assert child.exitcode == 0 and tensor.tolist() == [[2, 4]]
"""
    run(script, tmp_path)


def test_tensors_on_a_gpu_that_is_not_the_current_one(gpu):
    if matslice.device_count() < 2:
        pytest.skip("there is only one GPU")
    cells, rows = torch.eye(3, device="cuda:1"), torch.tensor([2, 0], device="cuda:1")
    with torch.cuda.device(0):
        picked = Matrix(cells)[rows, :].to_torch()
    assert torch.equal(picked, cells[rows])


def test_a_bad_index_gives_nan_and_the_next_call_raises(gpu):
    matrix = Matrix(scipy.sparse.eye(50, format="csr", dtype=np.float32), gpu)
    out, bad = torch.zeros(1, 50, device="cuda"), torch.tensor([55], device="cuda")
    torch.from_dlpack(matrix[bad * 0, :]).sum().item()  # loading a kernel would wait
    torch.cuda._sleep(200_000_000)  # so that the export comes before the kernel
    assert np.isnan(torch.from_dlpack(matrix[bad, :]).sum().item())
    with pytest.raises(IndexError, match="55"):
        matrix[:1, :]
    assert matrix.slice(slice(1), out=out).sum().item() == 1


def test_a_bad_index_is_reported_without_waiting(gpu):
    matrix = Matrix(np.ones((4, 3), np.float32), gpu)
    out, bad = torch.zeros(1, 3, device="cuda"), torch.tensor([9], device="cuda")
    for stall in (0, 1_000_000_000):  # the first round loads the kernels
        assert matrix.slice(bad, out=out).isnan().all()
        torch.cuda._sleep(stall)
        gpu.follow_stream(torch.cuda.current_stream())
        with pytest.raises(IndexError, match="9"):
            matrix[:1, :]
    assert not torch.cuda.current_stream().query()
    gpu.synchronize()


def test_a_bad_index_that_nobody_saw_is_reported_once_at_exit(gpu, tmp_path):
    script = 'x = matslice.Matrix([[1.0]])[torch.tensor([6], device="cuda"), :]'
    assert run(script, tmp_path).stderr.count("matslice: index 6 ") == 1


def free_bytes():
    return torch.cuda.mem_get_info()[0]


@pytest.fixture
def card_bytes(gpu):
    """With nothing of PyTorch's cached, before or after."""
    gc.collect()
    torch.cuda.empty_cache()
    yield torch.cuda.mem_get_info()[1]
    torch.cuda.empty_cache()


def zeros_of(size, context):
    rows = size // (4 << 16)
    return Matrix(scipy.sparse.csr_array((rows, 1 << 16), dtype=np.float32), context)


def test_at_most_a_gibibyte_of_freed_memory_stays(gpu, card_bytes):
    zeros = zeros_of(card_bytes * 3 // 10, gpu)
    zeros[:1, :]
    before = free_bytes()
    results = [zeros[:, :], zeros[:, :]]
    assert free_bytes() < before - card_bytes // 2
    del results
    assert free_bytes() >= before - GIB
    torch.empty(before - 2 * GIB, dtype=torch.uint8, device="cuda")


def test_an_explicit_budget_keeps_what_was_freed(card_bytes):
    context = matslice.Context("cuda", budget_bytes=4 * GIB)
    zeros_of(2 * GIB, context)[:, :]
    assert context.stats().info.current_bytes >= 2 * GIB


def test_a_loader_leaves_a_quarter_of_the_card(gpu, card_bytes, tmp_path):
    """PyTorch takes all but a quarter and 4 GiB, so that a file of 6 GiB is a large one."""
    model = [
        torch.empty(free_bytes() - card_bytes // 4 - 4 * GIB, dtype=torch.uint8, device="cuda")
    ]
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (6 << 14, 1 << 16))
    time.sleep(0.3)
    matrix = matslice.open(tmp_path / "a.npy", gpu)
    batches = matrix.batches(256, shuffle=True, columns=slice(8))
    assert sum(1 for _ in batches) == 384
    assert matrix.info.device_bytes > 2 * GIB
    assert free_bytes() >= card_bytes // 4
    model.append(torch.empty(2 * GIB, dtype=torch.uint8, device="cuda"))
    assert free_bytes() < card_bytes // 4
    time.sleep(0.3)
    next(iter(batches))
    assert free_bytes() >= card_bytes // 4
