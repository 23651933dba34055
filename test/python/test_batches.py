"""Minibatches. The order itself is tested in C."""

import pickle
import threading

import numpy as np
import pytest
import scipy.sparse

import matslice

COUNTS = np.random.default_rng(0).poisson(0.7, (103, 17)).astype(np.float32)


@pytest.fixture
def matrix(context):
    names = {
        "row_names": [f"cell{k}" for k in range(103)],
        "column_names": [f"gene{k}" for k in range(17)],
    }
    return matslice.Matrix(scipy.sparse.csr_matrix(COUNTS), context, **names)


def rows_of(batches):
    return [batch.rows.tolist() for batch in batches]


@pytest.mark.parametrize("prefetch", [True, False])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("bfloat16", 4e-3)])
def test_kept_batches_are_normalised_selections(matrix, prefetch, dtype, tolerance):
    genes = ["gene9", "gene2", "gene16", "gene3"]
    options = {"normalize": 1e4, "log1p": True, "dtype": dtype, "prefetch": prefetch}
    batches = matrix.batches(10, shuffle=True, seed=0, columns=genes, **options)
    kept = list(batches)
    assert len(kept) == len(batches) == 11
    picked = COUNTS[:, [9, 2, 16, 3]]
    expected = np.log1p(1e4 * picked / np.maximum(picked.sum(1, keepdims=True), 1))
    for batch in reversed(kept):
        assert batch.dtype == dtype
        np.testing.assert_allclose(batch, expected[batch.rows], tolerance)
        assert batch.row_names == [f"cell{k}" for k in batch.rows]
        assert batch.column_names == genes
    assert sorted(np.concatenate([batch.rows for batch in kept])) == list(range(103))


def test_rows_columns_and_factors_can_be_chosen(matrix):
    train, factors = np.arange(103) % 3 > 0, np.arange(103.0)
    batches = matrix.batches(
        16, rows=train, columns=matrix.prepare([4, 1]), row_scale=factors, sparse=True
    )
    whole = matslice.stack(batches)
    assert whole.layout == "csr"
    np.testing.assert_array_equal(whole, (COUNTS * factors[:, None])[train][:, [4, 1]])


def test_a_batch_is_a_matrix_like_any_other(matrix):
    batch = next(iter(matrix.batches(4)))
    batch[0, :] = 9
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(batch))[:2, :], [[9] * 17, COUNTS[1]])
    np.testing.assert_array_equal(matrix, COUNTS)


def test_each_loop_takes_the_next_epoch(matrix):
    batches = matrix.batches(10, shuffle=True, seed=3)
    first, second = rows_of(batches), rows_of(batches)
    assert first != second
    next(iter(batches))
    assert rows_of(batches) == rows_of(matrix.batches(10, shuffle=True, seed=3, epoch=3))
    batches.set_epoch(0)
    assert rows_of(batches) == first
    batches.set_epoch(0)
    together = [(a.rows.tolist(), b.rows.tolist()) for a, b in zip(batches, batches, strict=True)]
    assert together == list(zip(first, second, strict=True))


@pytest.mark.parametrize("taken", [0, 4, 11])
def test_a_state_resumes_mid_epoch(matrix, taken):
    batches, resumed = (matrix.batches(10, shuffle=True) for _ in range(2))
    batches.set_epoch(2)
    loop = iter(batches)
    for _ in range(taken):
        next(loop)
    resumed.load_state_dict(batches.state_dict())
    resumed.set_epoch(2)
    rest = rows_of(loop)
    assert len(rest) == 11 - taken
    assert rows_of(resumed) == rest
    assert rows_of(matrix.batches(10, shuffle=True, epoch=2, start=taken)) == rest
    resumed.load_state_dict(batches.state_dict())
    assert rows_of(resumed) == rows_of(batches)
    with pytest.raises(ValueError, match="seed=0, but these have 1"):
        matrix.batches(10, shuffle=True, seed=1).load_state_dict(batches.state_dict())


def test_ranks_share_an_epoch(matrix):
    shares = [rows_of(matrix.batches(10, shuffle=True, rank=k, world_size=4)) for k in range(4)]
    assert [len(share) for share in shares] == [3] * 4
    assert sorted(row for share in shares for rows in share for row in rows) == list(range(103))
    assert len(matrix.batches(10, world_size=4, drop_last=True)) == 2


def test_a_file_is_read_once_an_epoch(device, tmp_path):
    numbered = np.broadcast_to(np.arange(6144, dtype=np.float32)[:, None], (6144, 1024))
    np.save(tmp_path / "rows.npy", numbered)
    context = matslice.Context(device, cache_bytes=1)
    batches = matslice.open(tmp_path / "rows.npy", context).batches(
        512, shuffle=True, columns=[5], window_rows=2048
    )
    for batch in batches:
        np.testing.assert_array_equal(np.ravel(batch), batch.rows)
        assert len(set(batch.rows // 1024)) == 2
    assert context.stats().counters["source_reads"].bytes == numbered.size * 4


def test_a_source_in_python_is_read_ahead_and_its_errors_arrive(context):
    threads, broken = set(), True

    def read(start, stop):
        threads.add(threading.get_ident())
        if broken and stop > 2:
            raise ConnectionError("unplugged")
        return np.full((stop - start, 1 << 20), start, np.float32)

    source = matslice.Matrix.from_source(read, (4, 1 << 20), np.float32, context)
    batches, seen = source.batches(1, columns=[0], window_rows=1), []
    with pytest.raises(ConnectionError, match="unplugged"):
        seen.extend(batch.item() for batch in batches)
    broken = False
    batches.load_state_dict(batches.state_dict())
    assert seen + [batch.item() for batch in batches] == [0, 1, 2, 3]
    assert threads - {threading.get_ident()}


def test_a_budget_for_one_batch_is_enough(gpu):
    context = matslice.Context("cuda", budget_bytes=6 << 20)
    data = scipy.sparse.random(4096, 1024, 0.5, "csr", np.float32, np.random.default_rng(0))
    for batch in matslice.Matrix(data, context).batches(1024, shuffle=True):
        assert (batch.info.blocks, batch.info.device_bytes) == (1, 4 << 20)
    assert context.stats().counters["from_device"].bytes == 0
    np.testing.assert_array_equal(batch, data[batch.rows].toarray())


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"batch_size": 0}, ValueError, "batch_size is 0"),
        ({"batch_size": 2.5}, TypeError, "integer"),
        ({"seed": -1}, ValueError, "seed is -1"),
        ({"rank": 2, "world_size": 2}, ValueError, "rank 2"),
        ({"world_size": 0}, ValueError, "world_size is 0"),
        ({"start": 12}, IndexError, "batch 12"),
        ({"epoch": -1}, ValueError, "epoch is -1"),
        ({"columns": [17]}, IndexError, "17"),
        ({"row_scale": np.ones(10)}, ValueError, "103"),
        ({"normalise": 1}, TypeError, "normalise"),
    ],
)
def test_bad_options_are_refused_at_once(matrix, options, kind, words):
    with pytest.raises(kind, match=words):
        matrix.batches(**{"batch_size": 10, **options})


def test_a_sparse_matrix_is_assigned_to_a_batch(matrix):
    batch = next(iter(matrix.batches(10)))
    batch[:2] = matrix.slice(slice(50, 52), sparse=True)
    assert np.array_equal(batch, np.vstack([COUNTS[50:52], COUNTS[2:10]]))


def test_a_batch_is_exported_to_the_host(matrix):
    batch = next(iter(matrix.batches(10)))
    # Host device 1 is not the batch's own, so that it is copied on the CPU as it is from a GPU.
    capsule = batch.__dlpack__(dl_device=(1, 1), max_version=(1, 0))
    assert np.array_equal(matslice.from_dlpack(capsule), COUNTS[:10])


def test_statistics_are_pickled_and_merged(matrix, tmp_path):
    list(matrix.batches(10))
    snapshot = matrix.context.stats()
    merged = matslice.Stats.merge([snapshot, pickle.loads(pickle.dumps(snapshot))])
    merged.write(tmp_path / "job.json")
    read = matslice.Stats.read(tmp_path / "job.json")
    assert (read.info.contexts, read.operations["batch"].count) == (2, 22)
    with pytest.raises(ValueError, match="no statistics"):
        matslice.Stats.merge([])


def test_a_state_of_another_order_is_refused(context, tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (100, 100_000))
    lazy, held = matslice.open(tmp_path / "a.npy", context), matslice.Matrix(COUNTS[:100], context)
    options = {"shuffle": True, "window_rows": 20, "columns": [0]}
    state = held.batches(10, rows=np.arange(80), **options).state_dict()
    held.batches(10, rows=np.arange(100) < 80, **options).load_state_dict(state)
    for matrix, rows in [
        (held, np.arange(20, 100)),
        (held, np.arange(80)[::-1]),
        (held, [1, 0, *range(2, 80)]),
        (held, None),
        (lazy, np.arange(80)),
    ]:
        with pytest.raises(ValueError, match="another order"):
            matrix.batches(10, rows=rows, **options).load_state_dict(state)


def writer_of(way, context):
    """A matrix of zeros, and a function that adds 1 to all of it."""
    cells, rows, ones = np.zeros((8, 3), np.float32), np.arange(8), np.ones((8, 3), np.float32)
    matrix = matslice.Matrix(cells, context, copy=way != "borrowed")
    plan = matrix.plan_scatter(rows, ones) if way == "plan" else None
    return matrix, {
        "assignment": lambda: matrix.__setitem__(..., float(matrix[0, 0]) + 1),
        "points": lambda: matrix.__setitem__(ones > 0, float(matrix[0, 0]) + 1),
        "scatter": lambda: matrix.scatter(rows, ones),
        "plan": lambda: plan.run(),
        "borrowed": lambda: np.add(cells, 1, out=cells),
        "export": lambda: pytest.importorskip("torch").from_dlpack(matrix).add_(1),
    }[way]


@pytest.mark.parametrize("prefetch", [True, False])
@pytest.mark.parametrize("way", ["assignment", "points", "scatter", "plan", "borrowed", "export"])
def test_a_batch_has_the_values_of_the_moment_it_is_handed_out(context, way, prefetch):
    matrix, add_one = writer_of(way, context)
    kept = []
    for batch in matrix.batches(2, prefetch=prefetch):
        kept.append(batch)
        add_one()
    assert [np.unique(batch).tolist() for batch in kept] == [[0], [1], [2], [3]]


@pytest.mark.parametrize("prefetch", [True, False])
@pytest.mark.parametrize("batches_of_room", [2.5, 3.5, 4.2, 5, 7])
def test_a_window_leaves_room_for_the_batches(tmp_path, prefetch, batches_of_room):
    cells = np.arange(4000 * 500, dtype="f4").reshape(4000, 500)
    np.save(tmp_path / "a.npy", cells)
    context = matslice.Context("cpu", host_budget_bytes=int(batches_of_room * cells[:500].nbytes))
    m = matslice.open(tmp_path / "a.npy", context)
    for batch in m.batches(500, shuffle=True, prefetch=prefetch):
        assert np.array_equal(batch, cells[batch.rows])


@pytest.mark.parametrize("seed", range(4))
def test_rows_are_found_among_blocks_of_very_different_heights(context, seed):
    random = np.random.default_rng(seed)
    heights = np.ceil(random.lognormal(1, seed, 200).clip(max=3000)).astype(int)
    numbers = np.arange(heights.sum(), dtype=np.int32)[:, None]
    parts = np.split(numbers, np.cumsum(heights)[:-1])
    stack = matslice.stack([matslice.Matrix(part, context) for part in parts])
    for row in numbers[:, 0][:: 1 + len(numbers) // 2000]:
        assert stack[row, 0] == row
    for batch in stack.batches(5, shuffle=True):
        assert np.asarray(batch)[:, 0].tolist() == batch.rows.tolist()


def test_long_lists_of_names_are_read_only_for_a_batch_that_asks(tmp_path):
    path, names = tmp_path / "m.matslice", np.array([f"cell{k}" for k in range(20_000)])
    matslice.Matrix(np.ones((len(names), 1)), "cpu", row_names=names).write(path)
    asked, unasked = (
        next(iter(matslice.open([path], "cpu").batches(50, shuffle=True))) for _ in range(2)
    )
    inner = next(iter(asked.batches(7, shuffle=True)))
    assert inner.row_names == names[asked.rows[inner.rows]].tolist()
    assert asked[3:9, :].row_names == names[asked.rows[3:9]].tolist()
    path.write_bytes(b"gone")
    assert asked.row_names == names[asked.rows].tolist()
    with pytest.raises(OSError, match="changed"):
        _ = unasked.row_names
