"""Exchange with NumPy and PyTorch, on whichever devices there are."""

import weakref

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import matslice
from matslice import Context, Matrix

A = np.arange(20, dtype=np.float32).reshape(4, 5) % 3


class Legacy:
    """A producer from before DLPack had versions."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i4", "u2", "u1"])
@pytest.mark.parametrize("wrap", [lambda array: array, Legacy], ids=["versioned", "legacy"])
def test_numpy_shares_memory_both_ways(dtype, wrap):
    window = A.astype(dtype)[1:, 1:4]
    m = matslice.from_dlpack(wrap(window))
    window[0, 0] = 9
    assert_array_equal(m, window, strict=True)
    back = np.from_dlpack(wrap(m))
    assert_array_equal(back, window, strict=True)
    m[2, 2] = 8
    assert back[2, 2] == 8
    # A legacy tensor might be read-only, so the matrix has left it alone.
    assert np.shares_memory(back, window) == (wrap is not Legacy)


def test_bare_capsules_and_other_layouts_are_imported_too(context):
    for version in (None, (1, 0)):
        capsule = Matrix(A, context).__dlpack__(max_version=version)
        assert_array_equal(matslice.from_dlpack(capsule, context), A)
        with pytest.raises(ValueError, match="used"):
            matslice.from_dlpack(capsule)
    assert_array_equal(matslice.from_dlpack(A.T, context), A.T)
    assert not matslice.from_dlpack(A, copy=True).info.borrowed
    with pytest.raises(ValueError, match="row-major"):
        matslice.from_dlpack(A.T, copy=False)


def test_an_export_is_a_lease_that_ends_with_the_array():
    m = Matrix(np.tile(A, (50, 1)), Context("cpu", block_bytes=256))
    assert m.info.blocks > 1
    array = np.from_dlpack(m)
    array[-1] = 7
    assert m[-1, 0] == 7
    assert m.info.pinned_bytes == array.nbytes
    del array
    assert m.info.pinned_bytes == 0
    array = np.from_dlpack(m[:4, :])
    del m
    assert_array_equal(array, A)


def test_an_import_ends_with_the_last_user():
    array = A.copy()
    watcher = weakref.ref(array)
    again = matslice.from_dlpack(Legacy(np.from_dlpack(matslice.from_dlpack(array))))
    del array
    assert_array_equal(again, A)
    assert watcher() is not None
    del again
    assert watcher() is None


@pytest.mark.parametrize(
    ("version", "name"),
    [(None, "dltensor"), ((0, 8), "dltensor"), ((1, 3), "dltensor_versioned")],
)
def test_a_capsule_that_nobody_takes_ends_its_lease(context, version, name):
    m = Matrix(A, context)
    capsule = m.__dlpack__(max_version=version)
    assert f'"{name}"' in repr(capsule)
    assert m.info.pinned_bytes > 0
    del capsule
    assert m.info.pinned_bytes == 0


def test_copies_are_made_on_request_and_never_when_forbidden(context):
    m = Matrix(A, context)
    copy = np.from_dlpack(m, device="cpu", copy=True)
    copy[0] = 9
    assert_array_equal(m, A)
    assert_array_equal(copy[1:], A[1:])
    with pytest.raises(BufferError, match="not on device"):
        m.__dlpack__(dl_device=(2, 5))
    with pytest.raises(BufferError, match=r"m\[:, :\]"):
        Matrix(scipy.sparse.csr_array(A), context).__dlpack__()
    if context.device != "cpu":
        with pytest.raises(BufferError):
            np.from_dlpack(m, device="cpu", copy=False)
        with pytest.raises(BufferError, match="copy"):
            Matrix(A, context, copy=False).__dlpack__(copy=False)


def test_only_what_is_on_a_gpu_has_cudas_interface(context):
    on_gpu = context.device != "cpu"
    assert hasattr(Matrix(A, context), "__cuda_array_interface__") == on_gpu
    assert not hasattr(Matrix(scipy.sparse.csr_array(A), context), "__cuda_array_interface__")
    assert Matrix(A, context).__dlpack_device__() == (2 if on_gpu else 1, 0)


@pytest.mark.parametrize("shape", [(4, 5), (0, 5), (4, 0), (1, 1)])
@pytest.mark.parametrize(
    "name", ["float64", "float32", "float16", "bfloat16", "int64", "int32", "uint16", "uint8"]
)
def test_torch_shares_memory_both_ways(torch, device, name, shape):
    dtype, values = getattr(torch, name), A[: shape[0], : shape[1]]
    tensor = torch.tensor(values).to(dtype).to(device)
    m = matslice.from_dlpack(tensor)
    assert (m.dtype, m.shape, m.context.device[:4]) == (name, shape, device)
    back = torch.from_dlpack(m)
    assert (back.dtype, back.shape, back.device) == (dtype, shape, tensor.device)
    assert back.numel() == 0 or back.data_ptr() == tensor.data_ptr()
    assert_array_equal(Matrix(tensor.T, device), values.T)
    part = m.slice(slice(None, None, -1), dtype=torch.float32).to_torch()
    assert_array_equal(part.cpu().numpy(), values[::-1])


def test_tensors_are_arguments_of_every_kind(torch, device):
    def tensor(values):
        return torch.tensor(np.array(values), device=device)

    m = Matrix(tensor(A.T).T.requires_grad_(), device, copy=True)
    rows, keep = tensor([3, 9, 0])[::2], tensor([True, False, True, True, False])
    assert_array_equal(m[rows], A[[3, 0]])
    assert_array_equal(m[rows[0], keep], A[3:, [0, 2, 3]])
    assert_array_equal(m[rows, rows], [A[[3, 0], [3, 0]]])
    assert_array_equal(m[rows[:, None], rows], A[np.ix_([3, 0], [3, 0])])
    assert_array_equal(m[tensor(A > 1)], [A[A > 1]])
    out = torch.empty(2, 3, dtype=torch.bfloat16, device=device)
    m.slice(rows, keep, row_scale=tensor([2.0, 4.0]), out=out)
    assert_array_equal(out.float().cpu(), A[np.ix_([3, 0], [0, 2, 3])] * [[2], [4]])
    assert_array_equal(m @ tensor(A.T), A @ A.T)
    m.scatter(rows, m[:2, :])
    m[:, keep] = tensor([1, 2, 3])
    expected = A.copy()
    expected[[3, 0]] += A[:2]
    expected[:, [0, 2, 3]] = [1, 2, 3]
    assert_array_equal(m, expected)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("rows", [slice(None), slice(0), [3, 3, 1]], ids=str)
def test_csr_goes_to_torch_and_back(torch, context, device, rows):
    m = Matrix(scipy.sparse.csr_array(A), context).slice(rows, sparse=True)
    context.reset_stats()
    tensor = m.to_torch(copy=False)
    assert (tensor.layout, tensor.device.type) == (torch.sparse_csr, device)
    assert not any(c.bytes for name, c in context.stats().counters.items() if "from" in name)
    assert_array_equal(tensor.to_dense().cpu(), A[rows])
    tensor.values().mul_(2)
    assert_array_equal(m, 2 * A[rows])
    for sparse in (tensor, tensor.to_sparse_coo(), tensor.to_dense().to_sparse_csr()):
        again = Matrix(sparse, context)
        assert again.layout == "csr"
        assert_array_equal(again, 2 * A[rows])
    del tensor
    assert m.info.pinned_bytes == 0


def test_read_only_memory_is_exported_with_no_copy():
    cells = A.copy()
    cells.flags.writeable = False
    m = Matrix(cells, "cpu", copy=False)
    again = np.from_dlpack(m, copy=False)
    assert np.shares_memory(again, cells)
    assert not again.flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        m.__dlpack__(copy=False)
