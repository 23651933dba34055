// Minibatches: their order, their cells, and what happens without room.
#include "support/epochs.h"
#include "support/fixture.h"
#include "support/operations.h"

#include <cmath>
#include <map>
#include <set>

namespace ms_test {
namespace {

class Epochs : public BackendTest {
protected:
    Subject tall(int64_t rows) { return make(*this, filled(rows, 1, MS_F32, 1), Form::dense); }
    int64_t batches_made() {
        Stats stats;
        auto entry = sized<ms_stats_entry>();
        call(ms_context_stats, context(), stats.out()).ok();
        for (int64_t k = 0; call(ms_stats_operation, stats, k, &entry).status == MS_OK; k++)
            if (std::string(entry.name) == "batch")
                return entry.count;
        return 0;
    }
};
ON_EVERY_BACKEND(Epochs);

void check_batch(const Batch &batch, const Grid &grid) {
    check_same(download(batch.matrix), take(grid, batch.rows, span(0, grid.cols)));
}

TEST_P(Epochs, OfEveryFormAndSelectionMatchTheOracle) {
    for_each_seed(150, [&](Random &random) {
        const Subject subject =
            random_subject(*this, random, random.one_of(all_dtypes), Values::any_bits, 6000, 500);
        const Cut cut = random_cut(random, subject.grid);
        SCOPED_TRACE(text(subject.name(), cut.name()));
        const Indices rows = cut.rows.resolve(subject.grid.rows);
        const Indices cols = cut.cols.resolve(subject.grid.cols);
        auto options = shuffled(count_of(rows) / 20 + random.size(40), random.next());
        options.shuffle = random.chance(0.7);
        options.no_prefetch = random.chance(0.3);
        options.window_rows = random.one_of({0, 1, 50});
        auto slicing = sized<ms_slice_options>();
        slicing.layout = random.one_of({MS_DENSE, MS_CSR});
        Selection selection(*this, cut, subject);
        const Batches batches = batches_of(subject, options, selection, &slicing);
        selection.poison_host_items();
        std::vector<Batch> kept;
        const Indices seen =
            joined(take_rest(batches, [&](Batch &batch) { kept.push_back(std::move(batch)); }));
        EXPECT_EQ(options.shuffle ? sorted(seen) : seen, options.shuffle ? sorted(rows) : rows);
        EXPECT_EQ(count_of(kept), describe(batches).count);
        for (const Batch &batch : kept) {
            EXPECT_EQ(describe(batch.matrix).layout, slicing.layout);
            check_same(download(batch.matrix), take(subject.grid, batch.rows, cols));
        }
    });
}

TEST_P(Epochs, HaveAnOrderThatOnlyTheSeedAndTheEpochDecide) {
    const Batches batches = batches_of(tall(10), shuffled(4, 7));
    EXPECT_EQ(take_rest(batches), (std::vector<Indices>{{0, 9, 4, 3}, {2, 8, 6, 7}, {5, 1}}));
    call(ms_batches_seek, batches, 1, 0).ok();
    EXPECT_EQ(joined(take_rest(batches)), (Indices{0, 1, 4, 2, 9, 3, 6, 7, 5, 8}));
    const Subject lazy = make(*this, filled(10, 3, MS_F64, 1), Form::csr_source);
    call(ms_batches_seek, batches, 0, 0).ok();
    EXPECT_EQ(joined(take_rest(batches_of(lazy, shuffled(3, 7)))), joined(take_rest(batches)));
    EXPECT_NE(take_rest(batches_of(lazy, shuffled(3, 8))),
              take_rest(batches_of(lazy, shuffled(3, 7))));
    EXPECT_NE(joined(take_rest(batches_of(lazy, shuffled(3, 8)))),
              (Indices{0, 1, 4, 2, 9, 3, 6, 7, 5, 8}));
}

TEST_P(Epochs, TakeEveryPermutationEquallyOften) {
    const Batches batches = batches_of(tall(4), shuffled(4));
    const int64_t each = scaled(100, 25);
    std::map<Indices, int64_t> counts;
    for (int64_t epoch = 0; epoch < 24 * each; epoch++) {
        call(ms_batches_seek, batches, epoch, 0).ok();
        counts[joined(take_rest(batches))]++;
    }
    double chi_squared = 0;
    for (const auto &[order, count] : counts)
        chi_squared += std::pow(count - each, 2) / double(each);
    EXPECT_EQ(counts.size(), 24);
    EXPECT_LT(chi_squared, 49.7); // passed once in a thousand, at 23 degrees of freedom
}

TEST_P(Epochs, GiveEveryRankEquallyManyBatches) {
    for_each_seed(200, [&](Random &random) {
        const int64_t total = random.between(0, 40);
        const Subject subject =
            make(*this, filled(total, 1, MS_U8, 1), random.one_of({Form::dense, Form::csr_source}));
        auto options = shuffled(random.between(1, 6), random.next());
        options.world_size = random.between(1, 6);
        options.drop_last = random.chance(0.5);
        options.shuffle = random.chance(0.7);
        options.window_rows = random.one_of({0, 5});
        const int64_t step = options.batch_rows * options.world_size;
        const int64_t count = (total + (options.drop_last ? 0 : step - 1)) / step;
        Indices seen;
        for (; options.rank < options.world_size; options.rank++) {
            const auto share = take_rest(batches_of(subject, options));
            ASSERT_EQ(count_of(share), count);
            for (const Indices &rows : share) {
                const bool may_be_short = &rows == &share.back() && !options.drop_last;
                EXPECT_GE(count_of(rows), may_be_short ? 1 : options.batch_rows);
            }
            seen = joined({seen, joined(share)});
        }
        const int64_t distinct = count_of(std::set(seen.begin(), seen.end()));
        EXPECT_EQ(distinct, options.drop_last ? count * step : total);
        const int64_t fewest = count > 0 ? (count - 1) * step + options.world_size : 0;
        EXPECT_EQ(count_of(seen), std::max(distinct, fewest));
    });
}

TEST_P(Epochs, ResumeAtAnyBatch) {
    auto options = shuffled(7, 3);
    options.window_rows = 20;
    for (const Form form : {Form::csr, Form::csr_source}) {
        const Subject subject = make(*this, filled(100, 2, MS_F32, 1), form);
        const Batches whole = batches_of(subject, options), resumed = batches_of(subject, options);
        call(ms_batches_seek, whole, 5, 0).ok();
        const auto expected = take_rest(whole);
        for (int64_t first = 0; first <= count_of(expected); first++) {
            Batch elsewhere;
            call(ms_batches_seek, resumed, 4, first % 15).ok();
            take_next(resumed, elsewhere).ok();
            call(ms_batches_seek, resumed, 5, first).ok();
            EXPECT_EQ(take_rest(resumed), std::vector(expected.begin() + first, expected.end()));
        }
        EXPECT_EQ(describe(resumed).epoch, 5);
        EXPECT_EQ(describe(resumed).next_batch, 15);
    }
}

TEST_P(Epochs, TransformAsASliceDoesAndOutliveTheirArguments) {
    Random random(1);
    for (const ms_location location : {MS_HOST, MS_DEVICE}) {
        Subject subject =
            make(*this, uniform_grid(random, 50, 9, MS_I32, 0.5, Values::counts), Form::csr);
        const Reals factors = random_reals(random, 50, 1, 2);
        const Indices cols{8, 0, 3};
        Batches batches;
        {
            const Buffer scale(device(), location, pack_reals(factors, MS_F64), MS_F64);
            const Buffer shift(device(), location, pack_reals({1, 2, 3}, MS_F32), MS_F32);
            auto slicing = sized<ms_slice_options>();
            slicing.row_scale = scale.vector();
            slicing.log1p = true;
            slicing.column_shift = slicing.column_scale = shift.vector();
            batches = batches_of(subject, shuffled(8),
                                 Selection(*this, {range(5, 45), list(cols, location)}, subject),
                                 &slicing);
        }
        subject.matrix.reset();
        const auto taken = take_rest(batches, [&](Batch &batch) {
            Grid expected = cast(take(subject.grid, batch.rows, cols), MS_F64);
            for (int64_t i = 0; i < expected.rows; i++)
                for (int64_t j = 0; j < 3; j++) {
                    const double logged = std::log1p(expected.value(i, j) * factors[batch.rows[i]]);
                    expected.set(i, j, (logged + double(j + 1)) * double(j + 1));
                }
            check_near(download(batch.matrix), expected, filled(8, 3, MS_F64, 1e-12));
        });
        EXPECT_EQ(taken.size(), 5);
    }
}

TEST_P(Epochs, MakeOneBatchAhead) {
    for (const bool no_prefetch : {false, true}) {
        restart(0, 0);
        auto options = shuffled(10);
        options.no_prefetch = no_prefetch;
        const Batches batches = batches_of(tall(30), options);
        EXPECT_EQ(describe(batches).prefetching, !no_prefetch);
        Indices made;
        take_rest(batches, [&](Batch &) { made.push_back(batches_made()); });
        EXPECT_EQ(made, (no_prefetch ? Indices{1, 2, 3} : Indices{2, 3, 3}));
    }
}

TEST_P(Epochs, RefuseWhatMakesNoSense) {
    const Subject subject = tall(10);
    Batches batches;
    const auto create = [&](int64_t ms_batches_options::*field, int64_t value,
                            const ms_slice_options *slicing = nullptr) {
        auto options = shuffled(4);
        options.*field = value;
        return call(ms_batches_create, subject, nullptr, slicing, &options, batches.out());
    };
    create(&ms_batches_options::batch_rows, 0).fails(MS_ERROR_ARGUMENT, {"at least one row"});
    create(&ms_batches_options::rank, 1).fails(MS_ERROR_ARGUMENT, {"rank 1", "size 1"});
    create(&ms_batches_options::rank, -1).fails(MS_ERROR_ARGUMENT, {"rank -1"});
    create(&ms_batches_options::world_size, -2).fails(MS_ERROR_ARGUMENT, {"size -2"});
    create(&ms_batches_options::window_rows, -1).fails(MS_ERROR_ARGUMENT, {"window"});
    const Buffer four(device(), MS_HOST, pack_reals({1, 2, 3, 4}, MS_F32), MS_F32);
    auto slicing = sized<ms_slice_options>();
    slicing.row_scale = four.vector();
    create(&ms_batches_options::rank, 0, &slicing).fails(MS_ERROR_SHAPE, {"row_scale", "10"});
    for (const auto field : {&ms_batches_options::world_size, &ms_batches_options::batch_rows}) {
        create(field, INT64_MAX).ok();
        EXPECT_EQ(take_rest(batches).size(), 1);
    }
    call(ms_batches_seek, batches, 0, 2).fails(MS_ERROR_INDEX, {"batch 2", "1 batches"});
    call(ms_batches_seek, batches, -1, 0).fails(MS_ERROR_ARGUMENT, {"epoch"});
}

using EpochsOnADevice = Epochs;
ON_DEVICES(EpochsOnADevice);

TEST_P(EpochsOnADevice, WriteNothingBackUnderAQuarterOfTheMatrix) {
    Random random(1);
    const Grid grid = uniform_grid(random, 2048, 256, MS_F32, 0.7);
    const int64_t budget = grid.nnz() * 6 / 4;
    for (const int64_t batch_rows : {64, 256}) {
        restart(budget, 0);
        const Subject subject = make(*this, grid, Form::csr);
        const Batches batches = batches_of(subject, shuffled(batch_rows));
        EXPECT_EQ(describe(batches).prefetching, batch_rows == 64);
        Batch last;
        take_rest(batches, [&](Batch &batch) {
            Lease lease;
            auto block = sized<ms_lease_block>();
            call(ms_matrix_lease, batch.matrix, nullptr, lease.out()).ok();
            call(ms_lease_describe, lease, 0, &block).ok();
            check_same(read_dense(device(), block.dense), take(grid, batch.rows, span(0, 256)));
            last = std::move(batch);
        });
        EXPECT_EQ(counter(context(), MS_COUNTER_FROM_DEVICE).bytes, 0);
        EXPECT_LT(counter(context(), MS_COUNTER_TO_DEVICE).bytes, 6 * budget);
        EXPECT_LE(totals(context()).peak_bytes, budget);
    }
}

TEST_P(EpochsOnADevice, AreRefusedUnderCapture) {
    const Batches batches = batches_of(tall(30), shuffled(10));
    Batch batch;
    take_next(batches, batch).ok();
    device().begin_capture();
    const Outcome outcome = call(ms_batches_next, batches, batch.matrix.out(), nullptr);
    device().end_capture();
    outcome.fails(MS_ERROR_STATE, {"capturing"});
    EXPECT_EQ(take_rest(batches).size(), 2);
}

using SimulatedEpochs = Epochs;
ON_BACKENDS(SimulatedEpochs, Backend::simulated);

TEST_P(SimulatedEpochs, ExportEachBatchWithoutWaitingForTheNext) {
    auto options = sized<ms_export_options>();
    context();
    device().select_stream(1);
    options.stream = device().stream();
    take_rest(batches_of(tall(30), shuffled(10)), [&](Batch &batch) {
        Handle<ms_tensor, ms_dlpack_delete> tensor;
        call(ms_dlpack_export, batch.matrix, &options, tensor.out()).ok();
    });
    EXPECT_EQ(device().faults().fences_awaited, 3);
}

TEST_P(SimulatedEpochs, LoseNoBatchToTheNthAllocationOrCopy) {
    Random random(1);
    const Grid grid = uniform_grid(random, 60, 40, MS_F32, 0.5);
    auto options = shuffled(8);
    options.window_rows = 16;
    int64_t refusals = 0;
    for (const Form form : {Form::csr, Form::dense_on_host, Form::csr_source})
        for (const auto countdown :
             {&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy})
            for (int64_t n = 1, injected = true; injected; n++) {
                SCOPED_TRACE(text("failure ", n));
                restart(8 * KiB, KiB);
                const Subject subject = make(*this, grid, form);
                const Batches batches = batches_of(subject, options);
                std::vector<Batch> kept(8);
                device().faults().*countdown = n;
                for (Batch &batch : kept)
                    if (take_next(batches, batch).status != MS_OK) {
                        refusals++;
                        take_next(batches, batch).ok();
                    }
                injected = std::exchange(device().faults(), {}).injected;
                const auto expected = take_rest(batches_of(subject, options));
                for (size_t k = 0; k < kept.size(); k++) {
                    ASSERT_EQ(kept[k].rows, expected[k]);
                    check_batch(kept[k], grid);
                }
            }
    EXPECT_GT(refusals, 0);
}

} // namespace
} // namespace ms_test
