"""A write that finds no room changes nothing, and leaves the budget as it found it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import matslice

MIB = 1 << 20
ROWS = np.arange(0, 8192, 16)
WRITES = {
    "rows": lambda m: m.__setitem__((ROWS, slice(None)), 2),
    "column": lambda m: m.__setitem__((slice(None), 3), 2),
    "points": lambda m: m.__setitem__((ROWS, ROWS % 512), 2),
    "scatter": lambda m: m.scatter(ROWS, np.ones((len(ROWS), 512), np.float32)),
}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("write", WRITES)
def test_a_lazy_matrix_can_still_be_read_and_saved(tmp_path, write, shared):
    cells = np.arange(8192 * 512, dtype=np.float32).reshape(8192, 512)
    np.save(tmp_path / "a.npy", cells)
    context = matslice.Context("cpu", host_budget_bytes=8 * MIB, block_bytes=MIB // 4)
    opened = matslice.open(tmp_path / "a.npy", context)
    m = matslice.stack([opened]) if shared else opened
    m[0, 0] = cells[0, 0] = 7
    with pytest.raises(MemoryError):
        WRITES[write](m)
    m[5000:7000, :] = cells[5000:7000] = 1  # which needs half of the budget
    m.write(tmp_path / "b.npy")
    assert_array_equal(np.load(tmp_path / "b.npy"), cells)


def test_a_writable_lease_keeps_no_copies():
    context = matslice.Context("cpu", host_budget_bytes=24 * MIB, block_bytes=MIB)
    parts = [matslice.Matrix(np.ones((512, 512), np.float32), context) for _ in range(16)]
    stacked = matslice.stack(parts)
    with pytest.raises(MemoryError):
        stacked.lease(writable=True)
    assert matslice.Matrix(np.ones((2048, 512), np.float32), context)[5, 5] == 1
