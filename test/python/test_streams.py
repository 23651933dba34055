"""PyTorch, CuPy and JAX on a GPU. Each stream is held up by a slow kernel wherever leaving out an
ordering would show, and everything is run once beforehand, since loading a kernel synchronises."""

import gc
import importlib
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Context, Matrix

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

A = (np.arange(64 * 48).reshape(64, 48) % 11).astype(np.float32)
S = scipy.sparse.csr_array(A)
ROUNDS = (1, 2, 3)
CYCLES = 60_000_000  # about 30 ms


def library(name):
    required = os.environ.get("MATSLICE_REQUIRE_GPU") == "1"
    return importlib.import_module(name) if required else pytest.importorskip(name)


@pytest.fixture
def torch(gpu):
    return library("torch")


@pytest.fixture
def cupy(gpu):
    return library("cupy")


@pytest.fixture
def jax(gpu):
    return library("jax")


@pytest.fixture
def stall(torch):
    """Holds up the stream with a given address."""

    def hold(address):
        stream = torch.cuda.ExternalStream(address) if address > 1 else torch.cuda.default_stream()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(CYCLES)

    return hold


class Torch:
    def __init__(self, default):
        torch = library("torch")
        stream = torch.cuda.default_stream() if default else torch.cuda.Stream()
        self.address, self.current = stream.cuda_stream, torch.cuda.stream(stream)
        self.xp, self.from_interface = torch, torch.as_tensor
        self.array = lambda values: torch.tensor(values, device="cuda")
        self.get = lambda tensor: tensor.cpu().numpy()


class CuPy:
    def __init__(self, default):
        cupy = library("cupy")
        self.current = cupy.cuda.Stream.null if default else cupy.cuda.Stream(non_blocking=True)
        self.address, self.xp = self.current.ptr, cupy
        self.from_interface, self.array, self.get = cupy.asarray, cupy.array, cupy.asnumpy


@pytest.fixture(
    params=[(Torch, False), (Torch, True), (CuPy, False), (CuPy, True)],
    ids=["torch", "torch-default", "cupy", "cupy-default"],
)
def peer(request, gpu):
    """A library, on a stream of its own or on the default one."""
    kind, default = request.param
    made = kind(default)
    with made.current:
        yield made


class OnlyInterface:
    def __init__(self, array, stream):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | {"stream": stream or 1}


def test_the_race_is_real_without_the_stream_rule(gpu, torch, stall):
    m = Matrix(A, gpu)
    m[:, :] = 1
    tensor = torch.from_dlpack(m.__dlpack__(stream=-1))
    gpu.synchronize()
    tensor.cpu()
    stall(gpu.stream)
    m[:, :] = 2
    assert tensor.cpu().max() == 1


@pytest.mark.parametrize("way", ["dlpack", "interface"])
def test_a_consumer_waits_for_our_work(gpu, peer, stall, way):
    m = Matrix(A, gpu)
    for k in ROUNDS:
        m[0, :] = k
        stall(gpu.stream)
        part = m[:2, :]
        array = peer.xp.from_dlpack(part) if way == "dlpack" else peer.from_interface(part)
        assert_array_equal(peer.get(array), [[k] * 48, A[1]])
        array += 1
        assert part[0, 0] == k + 1


@pytest.mark.parametrize("way", ["dlpack", "interface", "other thread"])
def test_memory_is_not_reused_under_a_consumer(gpu, peer, stall, way):
    m = Matrix(A, gpu)
    for _ in ROUNDS:
        held = [(peer.from_interface if way == "interface" else peer.xp.from_dlpack)(m[:8, :])]
        stall(peer.address)
        doubled = held[0] * 2
        if way == "other thread":
            ender = threading.Thread(target=held.clear)
            ender.start()
            ender.join()
        held.clear()
        reuses = gpu.stats().counters["reuses"].count
        m[8:16, :]
        assert gpu.stats().counters["reuses"].count == reuses + 1
        assert_array_equal(peer.get(doubled), 2 * A[:8])


@pytest.mark.parametrize("way", ["borrowed", "copied", "interface"])
def test_we_wait_for_a_producer(gpu, peer, stall, way):
    array = peer.array(A)
    for k in ROUNDS:
        stall(peer.address)
        array += 1
        given = OnlyInterface(array, peer.address) if way == "interface" else array
        m = Matrix(given, gpu, copy=way == "copied")
        assert m.info.borrowed == (way != "copied")
        assert_array_equal(m, A + k)


@pytest.mark.parametrize("way", ["borrowed", "exported"])
def test_shared_memory_is_ordered_at_every_use(gpu, peer, stall, way):
    if way == "borrowed":
        array = peer.array(A)
        m = Matrix(array, gpu)
    else:
        m = Matrix(A, gpu)
        array = peer.xp.from_dlpack(m)
    for k in ROUNDS:
        stall(peer.address)
        array[1] = k
        assert_array_equal(m[1:2, :], [[k] * 48])
        stall(gpu.stream)
        m[2:3, :] = k
        assert_array_equal(peer.get(array[2]), [k] * 48)


def test_arguments_are_ordered_before_and_after(gpu, peer, stall):
    m, rows, out = Matrix(S, gpu), peer.array(np.arange(4)), peer.array(A[:4])
    for k in ROUNDS:
        stall(peer.address)
        rows += 1
        m.slice(rows, out=out)
        assert_array_equal(peer.get(out), A[5 * k - 4 :][:4])
        stall(gpu.stream)
        m.slice(rows + 10, out=out)
        rows += 4
        assert_array_equal(peer.get(out), A[5 * k + 6 :][:4])


def test_a_marked_result_does_not_wait_for_later_work(gpu, torch, stall):
    m = Matrix(S, gpu)
    ours = torch.cuda.ExternalStream(gpu.stream)
    with torch.cuda.stream(torch.cuda.Stream()):
        for k in ROUNDS:
            stall(gpu.stream)
            part = m[k : k + 4, :]
            part.mark_ready()
            for _ in range(10):
                stall(gpu.stream)
            assert_array_equal(torch.from_dlpack(part).cpu(), A[k : k + 4])
            assert k == 1 or not ours.query()
            gpu.synchronize()


def test_the_context_can_work_on_a_librarys_stream(gpu, peer):
    own, m = gpu.stream, Matrix(S, gpu)
    with gpu.use_stream(peer.xp.cuda.current_stream() if isinstance(peer, Torch) else peer.current):
        assert gpu.stream == (peer.address or 1)
        array = peer.xp.from_dlpack(m[:4, :])
    assert gpu.stream == own
    assert_array_equal(peer.get(array), A[:4])


def test_a_cupy_stream_outlives_what_was_exported_to_it(gpu, cupy):
    m = Matrix(A, gpu)
    with cupy.cuda.Stream(non_blocking=True):
        arrays = [cupy.from_dlpack(m), cupy.asarray(m[:, :]), Context("cuda")]
        arrays[-1].set_stream(cupy.cuda.Stream())
    gc.collect()
    arrays.append(arrays)
    del arrays
    gc.collect()
    assert m.info.pinned_bytes == 0
    assert_array_equal(m, A)


def test_a_bad_index_on_the_device_is_reported_at_the_next_wait(gpu, peer):
    part = Matrix(S, gpu)[peer.array([1, 64])]
    with pytest.raises(IndexError, match="64"):
        gpu.synchronize()
    assert_array_equal(part, [A[1], np.nan * A[1]])
    with pytest.raises(ValueError, match="context is on cpu"):
        Matrix(A, "cpu")[peer.array([1])]


def test_csr_goes_to_cupy_and_back_on_the_device(gpu, cupy, stall):
    m = Matrix(S, gpu)
    with cupy.cuda.Stream(non_blocking=True):
        for k in ROUNDS:
            part = m.slice(slice(k, 40), sparse=True)
            gpu.reset_stats()
            stall(gpu.stream)
            sparse = part.to_cupy()
            assert_array_equal((sparse @ cupy.ones((48, 2), "f4")).get()[:, 0], A[k:40].sum(1))
            again = Matrix(sparse, gpu)
            assert again.info.borrowed
            assert gpu.stats().counters["from_device"].bytes == 0
            sparse.data *= 2
            assert_array_equal(again, 2 * A[k:40])
            assert_array_equal(part, 2 * A[k:40])
            assert_array_equal(Matrix(sparse.tocsc(), gpu), 2 * A[k:40])
    assert_array_equal(m[:, :].to_cupy().get(), A)
    assert m.slice(slice(0), sparse=True).to_cupy().shape == (0, 48)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_csr_goes_to_torch_in_order_and_both_use_the_vendors_libraries(gpu, torch, stall):
    m, right = Matrix(S, gpu), torch.ones(48, 2, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for k in ROUNDS:
            part = m.slice(slice(k, 40), sparse=True)
            stall(gpu.stream)
            products = part.to_torch() @ right, torch.from_dlpack(part[:, :]) @ right
            for product in (*products, *(torch.from_dlpack(x @ right) for x in (part, part[:, :]))):
                assert_array_equal(product[:, 0].cpu(), A[k:40].sum(1))


def test_a_lease_hands_its_blocks_over(gpu, cupy):
    m = Matrix(A, Context("cuda", block_bytes=4096))
    with m.lease(writable=True) as lease:
        assert len(lease.blocks) > 1
        for block in lease.blocks:
            cupy.asarray(block.values)[:] = block.first_row
        firsts = [block.first_row for block in lease.blocks]
    assert_array_equal(m[firsts, 0], np.transpose([firsts]))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32"])
def test_jax_both_ways(gpu, jax, stall, dtype):
    jnp, m = jax.numpy, Matrix(S, gpu, dtype=dtype)
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 5000, lambda _, y: (y + 1) % 50, x) + 1)
    for k in ROUNDS:
        stall(gpu.stream)
        array = jnp.from_dlpack(m[k : k + 8, :])
        result = slow(array)
        del array
        m[30:38, :]
        again = Matrix(result, gpu)
        assert (again.dtype, again.info.borrowed) == (dtype, True)
        assert_array_equal(again, A[k : k + 8] + 1)
        again[0] = 0
        assert_array_equal(np.asarray(result, np.float32), A[k : k + 8] + 1)
        assert_array_equal(m[jnp.arange(3) + k], A[k : k + 3])
    with pytest.raises(ValueError, match="read-only"):
        m.slice(slice(8), out=result)


def test_plans_replay_inside_a_torch_graph(gpu, torch, stall):
    m, table = Matrix(S, gpu), Matrix(np.zeros_like(A), gpu)
    rows, batch = torch.zeros(4, dtype=torch.int64, device="cuda"), torch.ones(4, 48, device="cuda")
    gather, scatter = m.plan_slice(rows, out=batch), table.plan_scatter(rows, batch, factor=0.5)
    graph, expected = torch.cuda.CUDAGraph(), np.zeros_like(A)
    with torch.cuda.graph(graph):
        rows += 1
        gather.run()
        batch *= 4
        scatter.run()
    with torch.cuda.stream(torch.cuda.Stream()):
        for k in ROUNDS:
            rows.copy_(torch.tensor([k, 9, 20, 9]))
            stall(torch.cuda.current_stream().cuda_stream)
            graph.replay()
            np.add.at(expected, [k + 1, 10, 21, 10], 2 * A[[k + 1, 10, 21, 10]])
            assert_array_equal(table, expected)


def test_a_capture_survives_refusals_and_the_end_of_everything(gpu, torch):
    m, out = Matrix(A, gpu), torch.zeros(64, 48, device="cuda")
    weights, other = torch.from_dlpack(m), Context("cuda")
    doomed = [torch.from_dlpack(m[:, :]), torch.from_dlpack(Matrix(A, other)), Matrix(out + 1, gpu)]
    doomed += [m.plan_slice(out=out), torch.as_tensor(m[:, :])]
    part, graph = m[:, :], torch.cuda.CUDAGraph()
    del other
    with torch.cuda.graph(graph):
        out += weights
        with pytest.raises(matslice.StateError, match="plan"):
            m.slice(out=out)
        with pytest.raises(matslice.StateError, match="plan"):
            torch.from_dlpack(part)
        doomed.clear()
        out += weights
    graph.replay()
    assert_array_equal(out.cpu(), 2 * A)


def test_torchs_allocator_can_serve_a_context(gpu, torch):
    class Allocator:
        def allocate(self, size, stream):
            return torch.cuda.caching_allocator_alloc(size, 0, stream)

        def release(self, address, size, stream):
            torch.cuda.caching_allocator_delete(address)

    gc.collect()
    torch.cuda.init()
    before = torch.cuda.memory_allocated()
    tensor = torch.from_dlpack(Matrix(S, Context("cuda", allocator=Allocator()))[:, :])
    gc.collect()
    assert torch.cuda.memory_allocated() >= before + A.nbytes
    assert_array_equal(tensor.cpu(), A)
    del tensor
    assert torch.cuda.memory_allocated() == before


def test_the_interpreter_may_end_while_others_hold_exports(torch, cupy, jax):
    script = """if True:
        import cupy, jax, matslice, numpy, torch
        m = matslice.Matrix(torch.eye(9, device="cuda"))
        with cupy.cuda.Stream():
            kept = [xp.from_dlpack(m[:, :]) for xp in (torch, cupy, jax.numpy)]
            kept += [cupy.asarray(m), m.slice(sparse=True).to_cupy(), matslice.Matrix(kept[2])]
        kept.append(kept)
        print(float(kept[2].sum()))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (0, b"9.0\n"), done.stderr
    assert b"Exception" not in done.stderr


@pytest.mark.parametrize(
    ("dtype", "value", "floats"),
    [
        ("uint8", 255, "float32"),
        ("float16", 0.5, "float32"),
        ("int32", 2**31 - 1, "float64"),
        ("int64", 2**60, "float64"),
    ],
)
def test_csr_goes_to_cupy_as_floats_that_are_exact(gpu, cupy, dtype, value, floats):
    result = Matrix(np.array([[0, value]], dtype), gpu).slice(sparse=True).to_cupy()
    assert (result.dtype, result.toarray().tolist()) == (floats, [[0, value]])
    with pytest.raises(matslice.RangeError):
        Matrix(np.array([[2**53 + 1]]), gpu).slice(sparse=True).to_cupy()
