// Scatter updates, however their indices collide.
#include "support/fixture.h"
#include "support/operations.h"

#include <algorithm>
#include <cmath>

namespace ms_test {
namespace {

using Scatter = BackendTest;
ON_EVERY_BACKEND(Scatter);

Indices colliding_indices(Random &random, int64_t rows, int64_t count) {
    const int64_t hot = random.one_of<int64_t>({1, 2, 16, rows, rows});
    const bool zipf = random.chance(0.3);
    Indices indices(count);
    for (int64_t &index : indices)
        index = zipf ? int64_t(std::pow(double(rows), random.unit())) - 1
                     : random.below(hot) * 7919 % rows - (random.chance(0.1) ? rows : 0);
    return indices;
}

// Values for which any order of the arithmetic gives the same result.
Grid exact_updates(Random &random, Shape shape, ms_dtype dtype, ms_scatter_op op) {
    if (!is_floating(dtype) || op == MS_SCATTER_SET)
        return uniform_grid(random, shape.rows, shape.cols, dtype, 0.9);
    Grid updates = uniform_grid(random, shape.rows, shape.cols, dtype, 0.9, Values::counts);
    if (op == MS_SCATTER_MULTIPLY || op == MS_SCATTER_DIVIDE)
        for (int64_t k = 0; k < count_of(updates.cells); k++)
            updates.cells[k] = encode(k < 8 * shape.cols ? 2 : random.one_of({1, -1}), dtype);
    return updates;
}

TEST_P(Scatter, EveryOperationMatchesTheOracle) {
    for_each_seed(150, [&](Random &random) {
        const ms_dtype dtype = random.chance(0.3) ? MS_F32 : random.one_of(all_dtypes);
        const int64_t cols = random.one_of({1, 2, 3, 8, 33, 128, 1100});
        const Grid grid =
            uniform_grid(random, random.size(60'000 / cols), cols, dtype, 0.9, Values::counts);
        auto op = random.chance(0.4) ? MS_SCATTER_ADD : static_cast<ms_scatter_op>(random.below(7));
        op = op == MS_SCATTER_DIVIDE && !is_floating(dtype) ? MS_SCATTER_SUBTRACT : op;
        ms_scatter_options options = scatter_options(op, random.chance(0.3));
        options.scaled = is_floating(dtype) && op <= MS_SCATTER_SUBTRACT && random.chance(0.3);
        options.factor = -0.5;
        restart_with_random_blocks(*this, random, grid);
        Subject table = make(*this, grid, random.one_of(dense_forms));
        const int64_t count = random.size(80'000 / cols);
        SCOPED_TRACE(text(table.name(), ", op ", op, ", ", count, " updates"));
        scatter(*this, table,
                list(colliding_indices(random, grid.rows, count), random.location(),
                     random.index_type()),
                exact_updates(random, {count, cols}, dtype, op), options, random_placement(random))
            .ok();
        check_equal(download(table), table.grid);
        if (table.dense.dense()->values)
            check_equal(table.dense.read(), table.grid);
    });
}

// The GPU folds sorted updates in chunks of 32, and their partial results likewise.
TEST_P(Scatter, RowsEndAnywhereInAChunk) {
    for_each_seed(24, [&](Random &random) {
        const int64_t cols = random.one_of({1, 4, 4, 300}), most = 600'000 / cols;
        const int64_t count = random.chance(0.5) ? most / scaled(1, 8) : random.size(most / 8);
        Indices rows;
        for (int64_t row = 0; count_of(rows) < count; row++) {
            const int64_t near = random.one_of({2, 2, 32, 32, 64, 96, 1024, 2048});
            rows.insert(rows.end(), near - 1 + random.below(3), row);
        }
        Subject table = make(*this, filled(rows.back() + 1, cols, MS_I32, 7), Form::dense);
        std::reverse(rows.begin(), rows.end());
        const auto op = random.one_of({MS_SCATTER_SET, MS_SCATTER_MULTIPLY, MS_SCATTER_MAX});
        Grid updates(count_of(rows), cols, MS_I32);
        for (int64_t k = 0; k < count_of(updates.cells); k++) // odd, so that products never vanish
            updates.cells[k] = encode(double(2 * random.below(1000) + 1), MS_I32);
        scatter(*this, table, list(rows), updates, scatter_options(op)).ok();
        check_holds(table, table.grid);
    });
}

// The GPU sorts in one way up to about a million indices, and beyond that in two others: narrow
// rows go through the sort themselves, unless they have gaps or are misaligned.
TEST_P(Scatter, LongListsAndTallTables) {
    const struct {
        int64_t rows, cols, count;
        ms_scatter_op op;
        Placement placement;
    } cases[] = {{3'000'000, 1, 100'000, MS_SCATTER_SET, {}},
                 {70'000, 1, 1'400'001, MS_SCATTER_SET, {}},
                 {70'000, 2, 1'400'001, MS_SCATTER_ADD, {}},
                 {1'000, 1, 1'400'001, MS_SCATTER_SET, {MS_DEVICE, 0, 1}},
                 {1'000, 2, 1'400'001, MS_SCATTER_SET, {MS_DEVICE, 1, 0}}};
    Random random(1);
    for (const auto &[rows, cols, count, op, placement] : cases) {
        SCOPED_TRACE(text(count, " updates to ", rows, " x ", cols));
        Subject table = make(*this, filled(rows, cols, MS_F32, 1), Form::dense);
        Indices indices(count);
        for (int64_t &index : indices)
            index = random.below(random.chance(0.5) ? rows : 100) * 7919 % rows;
        ms_scatter_options options = scatter_options(op, true);
        options.scaled = op == MS_SCATTER_ADD;
        options.factor = -0.5;
        scatter(*this, table, list(indices, MS_DEVICE, MS_I32),
                exact_updates(random, {count, cols}, MS_F32, op), options, placement)
            .ok();
        check_equal(download(table), table.grid);
    }
}

TEST_P(Scatter, AMillionUpdatesToOneRow) {
    const int64_t count = scaled(1'000'000, 50'000);
    for (const bool repeatable : {false, true}) {
        Subject table = make(*this, filled(10'000, 2, MS_F32, 6), Form::dense);
        scatter(*this, table, list(Indices(count, 1), MS_DEVICE, MS_I32),
                filled(count, 2, MS_F32, 4), scatter_options(MS_SCATTER_ADD, repeatable))
            .ok();
        EXPECT_EQ(table.grid.value(1, 1), 6 + 4 * count);
        check_holds(table, table.grid);
    }
}

TEST_P(Scatter, OfRepeatedSetsTheLastWins) {
    Subject table = make(*this, Grid(3, 1, MS_F32), Form::dense);
    scatter(*this, table, list({2, 0, 2, 2}), Grid({{5}, {6}, {7}, {8}}),
            scatter_options(MS_SCATTER_SET))
        .ok();
    check_holds(table, Grid({{6}, {0}, {8}}));
}

TEST_P(Scatter, HalvesAccumulateInF32) {
    for (const auto &[dtype, count] : {std::pair{MS_F16, 3000}, {MS_BF16, 1000}}) {
        Subject table = make(*this, Grid(2, 1, dtype), Form::dense);
        scatter(*this, table, list(Indices(count, 1)), filled(count, 1, dtype, 1)).ok();
        EXPECT_EQ(download(table).value(1, 0), count);
    }
}

TEST_P(Scatter, NanWinsMinAndMax) {
    for (const ms_scatter_op op : {MS_SCATTER_MIN, MS_SCATTER_MAX}) {
        Subject table = make(*this, Grid({{1, NAN, 1}}), Form::dense);
        scatter(*this, table, list({0, 0}), Grid({{NAN, 1, 1}, {1, 1, 1}}), scatter_options(op))
            .ok();
        check_equal(download(table), Grid({{NAN, NAN, 1}}));
    }
}

TEST_P(Scatter, RepeatableGivesTheSameBits) {
    const int64_t count = scaled(100'000, 4'000);
    Grid updates(count, 1, MS_F32);
    for (int64_t k = 0; k < count; k++)
        updates.set(k, 0, std::array{1e8, 1.0, -1e8, 1.0}.at(k % 4));
    const DenseBuffer values(device(), updates);
    const Buffer indices = index_buffer(device(), MS_DEVICE, Indices(count, 1));
    std::vector<Grid> results;
    for (int run = 0; run < 20; run++) {
        const Subject table = make(*this, filled(3, 1, MS_F32, 0.5), Form::dense);
        call(ms_matrix_scatter, table, ptr(indices.vector()), values.dense(),
             ptr(scatter_options(MS_SCATTER_ADD, true)))
            .ok();
        results.push_back(download(table));
        check_same(results.back(), results.front());
    }
}

TEST_P(Scatter, RepeatableAddsTheSumOnce) {
    Subject table = make(*this, Grid({{1 << 24}}), Form::dense);
    scatter(*this, table, list({0, 0, 0, 0}), filled(4, 1, MS_F32, 1),
            scatter_options(MS_SCATTER_ADD, true))
        .ok();
    EXPECT_EQ(download(table).value(0, 0), (1 << 24) + 4);
}

TEST_P(Scatter, BadIndicesAreRefusedOnTheHostAndSkippedOnTheDevice) {
    for (const bool repeatable : {false, true}) {
        Subject table = make(*this, example(), Form::dense);
        const Grid ones = filled(4, 5, MS_F32, 1);
        const ms_scatter_options options = scatter_options(MS_SCATTER_ADD, repeatable);
        scatter(*this, table, list({3, 4, 3, 0}), ones, options).fails(MS_ERROR_INDEX, {"row 4"});
        check_holds(table, example());
        const Outcome outcome = scatter(*this, table, list({3, 4, 3, 0}, MS_DEVICE), ones, options);
        if (backend() != Backend::cpu)
            outcome.ok();
        (backend() == Backend::cpu ? outcome : synchronize()).fails(MS_ERROR_INDEX, {"4"});
        check_holds(table, table.grid);
    }
}

TEST_P(Scatter, TheUpdatesMayBeTheTable) {
    Random random(1);
    const Grid grid = uniform_grid(random, 3000, 70, MS_F32, 1);
    const DenseBuffer memory(device(), grid, {MS_DEVICE});
    Indices rows = span(0, grid.rows);
    std::reverse(rows.begin(), rows.end());
    const Buffer indices = index_buffer(device(), MS_HOST, rows);
    Matrix table;
    call(ms_matrix_borrow_dense, context(), memory.dense(), nullptr, table.out()).ok();
    call(ms_matrix_scatter, table, ptr(indices.vector()), memory.dense(),
         ptr(scatter_options(MS_SCATTER_SET, false)))
        .ok();
    check_same(memory.read(), take(grid, rows, span(0, grid.cols)));
}

TEST_P(Scatter, RefusesMismatches) {
    Subject sparse = make(*this, example(), Form::csr),
            table = make(*this, example(MS_I32), Form::dense);
    scatter(*this, sparse, list({0}), Grid(1, 5, MS_F32)).fails(MS_ERROR_TYPE, {"dense"});
    scatter(*this, table, list({0}), Grid(1, 5, MS_F32)).fails(MS_ERROR_TYPE, {"i32", "f32"});
    scatter(*this, table, list({0}), Grid(2, 5, MS_I32)).fails(MS_ERROR_SHAPE, {"2 x 5", "1 x 5"});
    scatter(*this, table, list({0}), Grid(1, 5, MS_I32), scatter_options(MS_SCATTER_DIVIDE))
        .fails(MS_ERROR_TYPE, {"floating"});
}

} // namespace
} // namespace ms_test
