// Minibatches of rows that are read on demand: what is read, when, and how much of it is held.
#include "support/epochs.h"
#include "support/fixture.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <future>
#include <set>
#include <thread>

namespace ms_test {
namespace {

constexpr int64_t run_count = 12, run_rows = 64, total = run_count * run_rows;
constexpr int64_t width = 4 * MiB / run_rows / sizeof(double);

// Dense rows that hold their own numbers.
struct Disk {
    Indices times_read = Indices(total);
    std::atomic<int64_t> reads{0}, failing_row{nowhere};
    std::function<void()> on_read;

    static ms_status read(void *state, int64_t first, int64_t rows, int64_t *, void *values,
                          ms_error *error) {
        auto &self = *static_cast<Disk *>(state);
        if (first <= self.failing_row && self.failing_row < first + rows) {
            (void)std::snprintf(error->message, sizeof error->message, "the disk is unplugged");
            return MS_ERROR_IO;
        }
        for (int64_t k = 0; k < rows; k++) {
            std::fill_n(static_cast<double *>(values) + k * width, width, first + k);
            self.times_read.at(first + k)++;
        }
        self.reads++;
        if (self.on_read)
            self.on_read();
        return MS_OK;
    }
};

class Windows : public BackendTest {
protected:
    void TearDown() override {
        matrix.reset();
        BackendTest::TearDown();
    }

    void open(int64_t budget = 0, int64_t host_budget = 0, int64_t cache = 0) {
        matrix.reset();
        auto limits = sized<ms_context_options>();
        limits.budget_bytes = budget;
        limits.host_budget_bytes = host_budget;
        limits.cache_bytes = cache;
        restart(limits);
        disk = std::make_unique<Disk>();
        const ms_row_source source{sizeof source, total,      width,   MS_F64, nullptr, Disk::read,
                                   nullptr,       disk.get(), nullptr, false,  nullptr};
        call(ms_matrix_from_source, context(), &source, matrix.out()).ok();
        options = shuffled(24, 5);
        options.window_rows = 2 * run_rows; // which becomes 6 batches
    }

    Batches batches(const ms_selector &rows = ms_select_all()) {
        return batches_of(matrix, options, ptr(ms_selection{rows, ms_select_index(-1)}));
    }

    // Checks the cells, and notes the most that the matrix holds.
    Indices epoch(const Batches &source) {
        return joined(take_rest(source, [&](Batch &batch) {
            const Grid cells = download(batch.matrix);
            for (int64_t k = 0; k < cells.rows; k++)
                ASSERT_EQ(cells.value(k, 0), batch.rows[k]);
            most_held = std::max(most_held, describe(matrix).host_bytes);
        }));
    }

    std::unique_ptr<Disk> disk;
    Matrix matrix;
    ms_batches_options options{};
    int64_t most_held = 0;
};
ON_EVERY_BACKEND(Windows);

int64_t runs_among(Indices::const_iterator first, int64_t count) {
    std::set<int64_t> runs;
    std::for_each(first, first + count, [&](int64_t row) { runs.insert(row / run_rows); });
    return count_of(runs);
}

TEST_P(Windows, MixAFewRunsAndReadEachOnceAnEpochInBoundedMemory) {
    open(0, 0, MiB);
    const Batches source = batches();
    const Indices first = epoch(source);
    EXPECT_EQ(sorted(first), span(0, total));
    EXPECT_EQ(runs_among(first.begin(), 144), 3);
    EXPECT_GT(runs_among(first.begin(), 24), 1);
    EXPECT_EQ(disk->times_read, Indices(total, 1));
    EXPECT_EQ(disk->reads, run_count);
    EXPECT_EQ(counter(context(), MS_COUNTER_SOURCE_READS).bytes, run_count * 4 * MiB);
    EXPECT_LE(most_held, 24 * MiB); // two windows
    EXPECT_EQ(describe(matrix).host_bytes, 0);
    call(ms_batches_seek, source, 1, 0).ok();
    const Indices second = epoch(source);
    EXPECT_NE(sorted({first.begin(), first.begin() + 144}),
              sorted({second.begin(), second.begin() + 144}));
}

// The loop and the disk are slow, so what finds no room on the device is read to the host
// meanwhile.
TEST_P(Windows, LeaveTheDeviceToTheWindowThatIsInUse) {
    open(20 * MiB, 40 * MiB);
    const auto pause = [] { std::this_thread::sleep_for(std::chrono::milliseconds(8)); };
    disk->on_read = pause;
    EXPECT_EQ(sorted(joined(take_rest(batches(), [&](Batch &) { pause(); }))), span(0, total));
    EXPECT_EQ(disk->times_read, Indices(total, 1));
    EXPECT_EQ(counter(context(), MS_COUNTER_STREAMED).bytes, 0);
}

TEST_P(Windows, KeepAMatrixThatFits) {
    open();
    EXPECT_EQ(epoch(batches()), epoch(batches()));
    EXPECT_EQ(disk->reads, run_count);
}

// One window has every row, and the results need the room that its blocks already take.
TEST_P(Windows, GiveUpTheirBlocksWhenNothingElseHasRoom) {
    open(2 * MiB, 32 * MiB);
    options.window_rows = total;
    options.no_prefetch = true;
    const Batches source = batches_of(matrix, options);
    std::vector<Batch> kept(16);
    for (Batch &batch : kept)
        take_next(source, batch).ok();
    for (const Batch &batch : kept)
        EXPECT_EQ(download(batch.matrix).value(0, 0), batch.rows[0]);
}

TEST_P(Windows, HaveOneOrderUnderEveryBudget) {
    open();
    const Indices expected = epoch(batches());
    EXPECT_EQ(Indices(expected.begin(), expected.begin() + 4), (Indices{566, 468, 486, 448}));
    for (const auto &[budget, host_budget] :
         {std::pair{24 * MiB, 40 * MiB}, {2 * MiB, 24 * MiB}, {2 * MiB, 4 * MiB}}) {
        open(budget, host_budget);
        most_held = 0;
        EXPECT_EQ(epoch(batches()), expected);
        EXPECT_LE(most_held, host_budget);
        EXPECT_TRUE(host_budget < 24 * MiB || disk->times_read == Indices(total, 1));
    }
}

TEST_P(Windows, ReadOnlyTheRunsOfTheirRankFromWhereItResumes) {
    Indices seen;
    for (const int64_t rank : {0, 1, 2}) {
        open();
        options.rank = rank;
        options.world_size = 3;
        seen = joined({seen, epoch(batches())});
        EXPECT_EQ(counter(context(), MS_COUNTER_SOURCE_READS).bytes, 16 * MiB);
    }
    EXPECT_EQ(sorted(seen), span(0, total));
    open();
    const Batches source = batches();
    call(ms_batches_seek, source, 0, 31).ok();
    EXPECT_EQ(epoch(source).size(), 24);
    EXPECT_EQ(disk->reads, 1);
}

TEST_P(Windows, GatherAShuffledListAndAStackIntoRuns) {
    open(0, 0, MiB);
    Indices rows = span(0, total);
    Random(1).shuffle(rows);
    rows.resize(total / 2);
    options.window_rows = run_rows;
    const Indices seen = epoch(batches(ms_select_list({rows.data(), total / 2, MS_I64, MS_HOST})));
    EXPECT_EQ(sorted(seen), sorted(rows));
    EXPECT_EQ(disk->times_read, Indices(total, 1));

    const Matrix in_memory = slice(*this, matrix, {range(0, 5 * run_rows)}, MS_DENSE);
    const Matrix both = stack({in_memory, matrix});
    const Indices mixed =
        joined(take_rest(batches_of(both, options, ptr(ms_selection{{}, ms_select_index(0)}))));
    EXPECT_EQ(sorted(mixed), span(0, total + 5 * run_rows));
    for (auto first = mixed.begin(); first + 72 <= mixed.end(); first += 72)
        EXPECT_EQ(runs_among(first, 72), 2);
}

TEST_P(Windows, ReadTheNextWhileTheCallerIsAway) {
    open();
    std::promise<void> read_ahead;
    disk->on_read = [&] {
        if (disk->reads == 5) // three runs in the first window, and two more in the second
            read_ahead.set_value();
    };
    const Batches source = batches();
    Batch batch;
    take_next(source, batch).ok();
    EXPECT_EQ(read_ahead.get_future().wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST_P(Windows, SeeAWriteToRowsThatAreBeingRead) {
    open();
    const Batches source = batches();
    Batch batch;
    const double value = -1;
    take_next(source, batch).ok();
    call(ms_matrix_fill, matrix, ptr(ms_selection{{}, ms_select_index(-1)}), &value, MS_F64).ok();
    take_next(source, batch).ok(); // which was made before
    const auto rest = take_rest(source, [&](Batch &later) {
        check_same(download(later.matrix), filled(24, 1, MS_F64, value));
    });
    EXPECT_EQ(rest.size(), 30);
}

TEST_P(Windows, ReportAFailedReadWithItsBatchAndGoOnAfterwards) {
    open();
    const Indices expected = epoch(batches());
    open();
    disk->failing_row = expected[300];
    const Batches source = batches();
    Indices seen;
    Batch batch;
    Outcome outcome{};
    while ((outcome = take_next(source, batch)).status == MS_OK && batch.matrix.get())
        seen = joined({seen, batch.rows});
    outcome.fails(MS_ERROR_IO, {"unplugged"});
    disk->failing_row = nowhere;
    EXPECT_EQ(joined({seen, epoch(source)}), expected);
}

} // namespace
} // namespace ms_test
