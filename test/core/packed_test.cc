// What is particular to packed rows. The other suites also run over them, as forms of a subject.
#include "support/epochs.h"
#include "support/fixture.h"
#include "support/packing.h"

#include <algorithm>
#include <numeric>

namespace ms_test {
namespace {

using Packed = BackendTest;
ON_EVERY_BACKEND(Packed);

// Rows of every length up to thousands, with gaps of every size. `draw` gives the bits of a value.
template <class Draw>
Entries draw_entries(Random &random, Shape shape, ms_dtype dtype, Draw draw) {
    Entries entries{{0}, {}, {}};
    for (int64_t row = 0; row < shape.rows; row++) {
        const int64_t length = random.one_of({0, 1, 7, 255, 256, 257, 700, 3000});
        const int64_t step = std::max<int64_t>(shape.cols / (length + 1) >> random.below(12), 1);
        for (int64_t k = 0, column = -1; k < length; k++) {
            column += 1 + random.below(random.chance(0.01) ? shape.cols / 16 + 1 : 2 * step - 1);
            column =
                k + 1 == length && random.chance(0.5) ? std::max(column, shape.cols - 1) : column;
            if (column >= shape.cols)
                break;
            const uint64_t bits = draw(row);
            const auto *bytes = reinterpret_cast<const unsigned char *>(&bits);
            entries.columns.push_back(column);
            entries.values.insert(entries.values.end(), bytes, bytes + width_of(dtype));
        }
        entries.offsets.push_back(count_of(entries.columns));
    }
    return entries;
}

uint64_t bits_of(double number, ms_dtype dtype) {
    uint64_t bits = 0;
    call(ms_vector_cast, ptr(ms_vector{&number, 1, MS_F64, MS_HOST}),
         ptr(ms_vector{&bits, 1, dtype, MS_HOST}))
        .ok();
    return bits;
}

uint64_t any_bits(Random &random) {
    return uint64_t(random.below(1LL << 32)) << 32 | uint64_t(random.below(1LL << 32));
}

void check_entries(ms_matrix *matrix, const Entries &expected) {
    const ms_matrix_info info = describe(matrix);
    ASSERT_EQ(info.nnz, count_of(expected.columns));
    Entries got{Indices(info.rows + 1), Indices(info.nnz), Bytes(expected.values.size())};
    ms_csr csr{info.rows, info.cols, info.nnz,           info.dtype,         MS_HOST,
               MS_I64,    MS_I64,    got.offsets.data(), got.columns.data(), got.values.data()};
    call(ms_matrix_download_csr, matrix, &csr).ok();
    EXPECT_TRUE(got.offsets == expected.offsets);
    EXPECT_TRUE(got.columns == expected.columns);
    EXPECT_TRUE(got.values == expected.values);
}

// A download decodes on the host, and a slice on the device.
void check_round_trip(Harness &harness, Shape shape, ms_dtype dtype, const Entries &entries) {
    const CsrBuffers buffers(harness.device(), MS_HOST, shape, dtype, entries);
    Matrix matrix;
    call(ms_matrix_from_csr, harness.context(), &buffers.csr, matrix.out()).ok();
    call(pack_always, matrix).ok();
    EXPECT_EQ(describe(matrix).packed_bytes, describe(matrix).bytes);
    check_entries(matrix, entries);
    check_entries(slice(harness, matrix, {}, MS_CSR), entries);
}

TEST_P(Packed, EveryValueComesBackBitForBit) {
    for_each_seed(48, [&](Random &random) {
        const ms_dtype dtype = random.one_of(all_dtypes);
        const Shape shape{24, random.one_of<int64_t>({300, 65'536, 65'537, INT32_MAX})};
        std::vector<uint64_t> few(random.one_of({1, 3, 90, 1024, 1025}));
        std::generate(few.begin(), few.end(), [&] { return any_bits(random); });
        const std::array<double, 7> edges{-0.0, 0, 8'388'607, -8'388'607, 8'388'608, 65'504, 1e300};
        const Entries entries = draw_entries(random, shape, dtype, [&](int64_t row) {
            switch (row % 6) {
            case 0: return bits_of(1 + double(random.below(1LL << random.below(5)) >> 2), dtype);
            case 1: return bits_of(double(random.below(1LL << random.below(23))), dtype);
            case 2: return bits_of(double(random.between(-200, 200)), dtype);
            case 3: return bits_of(edges.at(random.below(row % 4 == 3 ? 7 : 4)), dtype);
            case 4: return few.at(random.below(count_of(few)));
            default: return any_bits(random);
            }
        });
        check_round_trip(*this, shape, dtype, entries);
    });
}

Grid counts(Random &random, int64_t rows, int64_t cols) {
    Grid grid = uniform_grid(random, rows, cols, MS_F32, 0.3);
    grid.forget_stored_zeros(0, rows);
    for (auto &cell : grid.cells)
        cell =
            cell == 0 ? 0 : bits_of(random.chance(0.7) ? 1 : double(random.between(2, 9)), MS_F32);
    return grid;
}

TEST_P(Packed, AHubOfAMillionEntries) {
    const int64_t length = scaled(1'000'000, 50'000), cols = 3 * length;
    Entries entries{{0, 0, length, length}, {}, {}};
    for (int64_t k = 0; k < length; k++) {
        entries.columns.push_back(3 * k + k % 2);
        entries.values.push_back(static_cast<unsigned char>(k % 251));
    }
    check_round_trip(*this, {3, cols}, MS_U8, entries);
}

TEST_P(Packed, OnlyWhatShrinksIsPackedAndTheSavingIsCounted) {
    Random random(1);
    const Subject many = make(*this, counts(random, 50, 4000), Form::csr);
    const int64_t before = describe(many).bytes;
    call(ms_matrix_pack, many).ok();
    const ms_matrix_info info = describe(many);
    EXPECT_LT(5 * info.bytes, before);
    EXPECT_EQ(info.packed_bytes + info.saved_bytes, before);
    EXPECT_EQ(info.layout, MS_CSR);
    EXPECT_EQ(counter(context(), MS_COUNTER_PACKED).bytes, info.packed_bytes);
    EXPECT_EQ(counter(context(), MS_COUNTER_PACKING_SAVED).bytes, info.saved_bytes);
    for (const Form form : {Form::csr, Form::dense}) {
        const Subject few = make(*this, counts(random, 50, 3), form);
        call(ms_matrix_pack, few).ok();
        EXPECT_EQ(describe(few).packed_bytes, 0);
    }
}

TEST_P(Packed, APlanKeepsTheMatrixAsItIs) {
    Random random(2);
    const Subject subject = make(*this, counts(random, 9, 2000), Form::csr);
    const DenseBuffer out(device(), {9, 2000}, MS_F32);
    Plan plan;
    call(ms_plan_slice, subject, nullptr, nullptr, out.dense(), plan.out()).ok();
    call(ms_matrix_pack, subject).fails(MS_ERROR_STATE, {"plan"});
    plan.reset();
    call(ms_matrix_pack, subject).ok();
    call(ms_plan_slice, subject, nullptr, nullptr, out.dense(), plan.out()).ok();
    call(ms_plan_run, plan).ok();
    synchronize().ok();
    check_same(out.read(), subject.grid);
}

TEST_P(Packed, ASourceThatIsTooLargeToPackLeavesTheBudgetsFree) {
    Random random(5);
    const Grid grid = counts(random, 1200, 2000);
    auto budgets = sized<ms_context_options>();
    budgets.budget_bytes = budgets.host_budget_bytes = count_of(entries_of(grid).columns) / 4;
    restart(budgets);
    const Subject subject = make(*this, grid, Form::csr_source);
    call(ms_matrix_pack, subject).fails(MS_ERROR_MEMORY, {"budget"});
    EXPECT_GT(counter(context(), MS_COUNTER_PACKED).bytes, 0);
    EXPECT_EQ(describe(subject).packed_bytes, 0);
    take_rest(batches_of(subject, shuffled(4)), [&](Batch &batch) {
        check_same(download(batch.matrix), take(grid, {list(batch.rows), {}}));
    });
}

TEST_P(Packed, TheSecondEpochOfASourceRunsFromMemory) {
    Random random(3);
    const Grid grid = counts(random, 1200, 2000);
    const int64_t csr_bytes = 6 * count_of(entries_of(grid).columns);
    for (const bool one_pass : {false, true}) {
        auto budgets = sized<ms_context_options>();
        budgets.budget_bytes = budgets.host_budget_bytes = csr_bytes / 3;
        budgets.threads = 16; // so that loads may end before anybody waits for them
        restart(budgets);
        const Subject subject = make(*this, grid, Form::csr_source);
        auto options = shuffled(4);
        options.one_pass = one_pass;
        for (int epoch = 0; epoch < 2; epoch++) {
            subject.source->rows_read = 0;
            const auto rows = take_rest(batches_of(subject, options), [&](Batch &batch) {
                check_same(download(batch.matrix), take(grid, {list(batch.rows), {}}));
            });
            EXPECT_EQ(count_of(joined(rows)), grid.rows);
        }
        EXPECT_EQ(subject.source->rows_read == 0, !one_pass);
        EXPECT_EQ(describe(subject).saved_bytes > csr_bytes / 2, !one_pass);
    }
}

// A pass over all rows leaves the budgets full of cached blocks.
TEST_P(Packed, CachedBlocksMakeRoomForResultsAndForPackedCopies) {
    Random random(6);
    const Grid grid = counts(random, 2400, 2000);
    const int64_t csr_bytes = 6 * count_of(entries_of(grid).columns);
    auto budgets = sized<ms_context_options>();
    budgets.host_budget_bytes = csr_bytes / 2;
    budgets.budget_bytes = csr_bytes / 16;
    budgets.block_bytes = 64 * KiB;
    restart(budgets);
    const Subject subject = make(*this, grid, Form::csr_source);
    const auto fill_cache = [&] { check_slice_into(*this, subject, {all(), range(0, 1)}); };
    Indices scattered, rising;
    for (int64_t k = 0; k < grid.rows; k++) {
        if (k < 120)
            scattered.push_back(k * 977 % grid.rows);
        if (k % 7 < 2)
            rising.push_back(k);
    }
    for (const Cut &cut :
         {Cut{list(scattered), all()}, Cut{list(rising), all()}, Cut{all(), range(0, 500)}}) {
        fill_cache();
        check_holds(slice(*this, subject, cut, MS_CSR), take(grid, cut));
    }
    fill_cache();
    EXPECT_GT(describe(subject).host_bytes, csr_bytes / 4);
    take_rest(batches_of(subject, shuffled(8)), [&](Batch &batch) {
        check_same(download(batch.matrix), take(grid, {list(batch.rows), {}}));
    });
    EXPECT_GT(describe(subject).saved_bytes, csr_bytes / 2);
}

TEST_P(Packed, OnlyASourceThatCrowdsTheBudgetsGivesCsrInPieces) {
    Random random(7);
    const Grid grid = counts(random, 1200, 2000);
    const int64_t csr_bytes = 6 * count_of(entries_of(grid).columns);
    auto budgets = sized<ms_context_options>();
    budgets.host_budget_bytes = csr_bytes * 3 / 2;
    budgets.budget_bytes = csr_bytes / 3;
    budgets.block_bytes = 64 * KiB;
    restart(budgets);
    for (const Form form : {Form::csr, Form::csr_source}) {
        const Subject subject = make(*this, grid, form);
        const Cut cut{all(), range(0, 10)};
        const Matrix result = slice(*this, subject, cut, MS_CSR);
        check_holds(result, take(grid, cut));
        EXPECT_EQ(describe(result).blocks == 1, form == Form::csr);
    }
}

using PackedUnderFaults = BackendTest;
ON_BACKENDS(PackedUnderFaults, Backend::simulated);

// An epoch that keeps packed copies, with weights, and then tokens from those copies.
TEST_P(PackedUnderFaults, SurviveTheFailureOfEachAllocationAndCopy) {
    Random random(4);
    const Grid grid = counts(random, 64, 2000);
    Reals weights(grid.rows, 1);
    for (const auto countdown :
         {&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy}) {
        int64_t nth = 0;
        for (bool injected = true; injected;) {
            auto budgets = sized<ms_context_options>();
            budgets.budget_bytes = budgets.host_budget_bytes = 160 * KiB;
            budgets.threads = 2;
            restart(budgets);
            const Subject subject = make(*this, grid, Form::csr_source);
            auto options = shuffled(32);
            options.weights = {weights.data(), grid.rows, MS_F64, MS_HOST};
            const Cut some{all(), range(0, 50)};
            const Batches batches = batches_of(subject, options, Selection(*this, some, subject));
            InjectedFaults &faults = device().faults();
            faults.*countdown = ++nth;
            std::array<Batch, 2> taken;
            for (Batch &batch : taken)
                if (take_next(batches, batch).status != MS_OK)
                    take_next(batches, batch).ok();
            auto best = sized<ms_top_k_options>();
            best.k = 8;
            Indices lengths(grid.rows);
            Matrix columns, values;
            const auto rank = [&] {
                return call(ms_matrix_top_k, subject, nullptr, nullptr, &best, columns.out(),
                            values.out(),
                            ptr(ms_vector{lengths.data(), grid.rows, MS_I64, MS_HOST}));
            };
            if (rank().status != MS_OK)
                rank().ok();
            injected = std::exchange(faults.injected, false);
            faults.*countdown = 0;
            for (const Batch &batch : taken)
                check_same(download(batch.matrix), take(grid, {list(batch.rows), some.cols}));
            EXPECT_EQ(std::accumulate(lengths.begin(), lengths.end(), int64_t{0}), 8 * grid.rows);
            EXPECT_TRUE(injected || describe(subject).packed_bytes > 0);
        }
        EXPECT_GT(nth, 5);
    }
}

} // namespace
} // namespace ms_test
