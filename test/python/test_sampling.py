"""Batches that are drawn by weights, or so that classes are balanced."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matslice

SHARES = [0.52, 0.2, 0.1, 0.1, 0.05, 0.025, 0.004, 0.001]
ROWS, COLS = 40_000, 4096  # 40 runs of 1,024 rows, as u8
SORTED = np.repeat(np.arange(8), (np.array(SHARES) * ROWS).round().astype(int))


def lazy(reads=None, cols=COLS):
    """A source too large for its budget, whose cells tell their rows."""

    def read(start, stop):
        if reads is not None:
            reads.append(stop - start)
        return np.broadcast_to(
            (np.arange(start, stop) % 251).astype("u1")[:, None], (stop - start, cols)
        )

    context = matslice.Context("cpu", host_budget_bytes=120 << 20)
    return matslice.Matrix.from_source(read, (ROWS, cols), "uint8", context)


def rows_of(batches):
    return np.concatenate([batch.rows for batch in batches])


@pytest.mark.parametrize("how", ["balance", "weights"])
@pytest.mark.parametrize("order", ["sorted", "mixed"])
def test_every_batch_of_a_file_is_balanced_and_the_file_is_read_once(how, order):
    classes = SORTED if order == "sorted" else np.random.default_rng(0).permutation(SORTED)
    option = {how: classes if how == "balance" else 1 / np.bincount(classes)[classes]}
    reads = []
    batches = list(lazy(reads).batches(500, columns=[0], window_rows=12_000, **option))
    assert all((np.asarray(x)[:, 0] == x.rows % 251).all() for x in batches)
    shares = np.array([np.bincount(classes[batch.rows], minlength=8) for batch in batches]) / 500
    noise = np.sqrt(1 / 8 * 7 / 8 / 500)
    assert_allclose(shares.mean(0), 1 / 8, atol=noise / 2)
    assert shares.std(0).max() < (1.3 if order == "sorted" else 2) * noise
    assert sum(reads) <= 1.1 * ROWS


@pytest.mark.parametrize("stored", ["in memory", "lazily"])
def test_rows_are_drawn_in_proportion_to_their_weights(stored):
    m = lazy() if stored == "lazily" else matslice.Matrix(np.zeros((ROWS, 1)), "cpu")
    weights = (np.arange(ROWS) % 4) * (1 + np.arange(ROWS) // 10_000)
    batches = m.batches(1000, weights=weights, window_rows=8000)
    drawn = np.concatenate([batches._source.rows_of(epoch, 0, 40) for epoch in range(10)])
    for groups in (np.arange(ROWS) % 4, np.arange(ROWS) // 400):
        expected = np.bincount(groups, weights) / weights.sum() * len(drawn)
        assert (abs(np.bincount(groups[drawn]) - expected) <= 4.5 * np.sqrt(expected)).all()


@pytest.mark.parametrize("stored", ["in memory", "lazily"])
def test_draws_are_seeded_anew_each_epoch_shared_among_ranks_and_resumable(stored):
    m = lazy() if stored == "lazily" else matslice.Matrix(np.zeros((ROWS, 1)), "cpu")

    def make(**more):
        return m.batches(3000, columns=[0], window_rows=9000, **{"balance": SORTED, **more})

    batches = make()
    first, second = rows_of(batches), rows_of(batches)
    assert len(first) == ROWS
    assert_array_equal(rows_of(make()), first)
    assert (first == second).mean() < 0.02 > (first == rows_of(make(seed=1))).mean()
    ranks = [rows_of(make(rank=rank, world_size=3)) for rank in range(3)]
    assert sorted(map(len, ranks)) == [13333, 13333, 13334]
    assert (ranks[1] == ranks[2]).mean() < 0.02
    loop, resumed = iter(batches), make()
    next(loop), next(loop)
    resumed.load_state_dict(state := batches.state_dict())
    assert_array_equal(rows_of(resumed), rows_of(loop))
    with pytest.raises(ValueError, match="another order"):
        make(balance=SORTED // 2).load_state_dict(state)


def test_classes_are_balanced_among_the_selected_rows_that_have_one():
    m = matslice.Matrix(np.zeros((6000, 1)), "cpu")
    m.row_table = {"type": ["a", "a", "a", "b", None, "c"] * 1000, "w": [1, 3, 0, 1, 1, 1] * 1000}
    drawn = rows_of(m.batches(512, rows=m.row_table["type"] != "c", balance="type", weights="w"))
    assert len(drawn) == 5000
    assert_allclose(
        np.bincount(drawn % 6, minlength=6) / 5000, [1 / 8, 3 / 8, 0, 1 / 2, 0, 0], rtol=0.1
    )


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"weights": [1, -1, 1]}, ValueError, "row 1 is -1"),
        ({"weights": [1, np.nan, 1]}, ValueError, "row 1 is nan"),
        ({"weights": [0, 0, 1], "rows": [0, 1]}, ValueError, "weight 0"),
        ({"weights": [1, 1]}, ValueError, "weights has 2"),
        ({"balance": [1, 1]}, ValueError, "balance has 2 rows"),
        ({"balance": [np.nan] * 3}, ValueError, "no class"),
        ({"balance": "type"}, KeyError, "no column 'type'"),
        ({"targets": ["type"]}, KeyError, "no column 'type'"),
        ({"targets": {"x": [1, 2]}}, ValueError, "3 rows"),
        ({"sample": True}, ValueError, "top_k"),
    ],
)
def test_wrong_options_fail_before_any_batch(options, error, says):
    with pytest.raises(error, match=says):
        matslice.Matrix(np.eye(3), "cpu").batches(2, **options)


def test_a_further_matrix_is_read_in_the_same_windows():
    reads, m = [], lazy()
    other = matslice.Matrix.from_source(
        lambda start, stop: (
            reads.append(stop - start) or np.repeat(np.arange(start, stop)[:, None], 300, 1)
        ),
        (ROWS, 300),
        "int32",
        m.context,
    )
    for batch in m.batches(1000, columns=[0], shuffle=True, window_rows=4000, targets={"z": other}):
        assert_array_equal(np.asarray(batch.targets["z"])[:, 299], batch.rows)
    assert len(reads) < 100
