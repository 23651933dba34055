// The memory manager: what is where, what crosses the bus, and what happens without room.
#include "support/fixture.h"
#include "support/operations.h"

namespace ms_test {
namespace {

class Memory : public BackendTest {
protected:
    // Dense, in one block of `kib` KiB if the block size allows.
    Subject block_of(int64_t kib) {
        return make(*this, filled(kib, 256, MS_F32, double(kib)), Form::dense);
    }
    void touch(const Subject &subject) { check_slice_into(*this, subject, {single(0)}); }
    int64_t bytes_of(ms_counter which) { return counter(context(), which).bytes; }
    void reset_stats() { call(ms_context_reset_stats, context()).ok(); }
    static bool resident(const Subject &subject) { return describe(subject).device_bytes > 0; }
};
ON_DEVICES(Memory);

TEST_P(Memory, UploadsOnceAndThenAllocatesNothing) {
    const Subject subject = block_of(8);
    EXPECT_FALSE(resident(subject));
    touch(subject);
    EXPECT_EQ(bytes_of(MS_COUNTER_TO_DEVICE), 8 * KiB);
    reset_stats();
    check_slice_into(*this, subject, {range(1, 7), range(3, 99)});
    for (const ms_counter which : {MS_COUNTER_TO_DEVICE, MS_COUNTER_ALLOCATIONS, MS_COUNTER_REUSES})
        EXPECT_EQ(counter(context(), which).count, 0);
}

TEST_P(Memory, EvictionDropsCleanBlocksAndWritesBackDirtyOnes) {
    Subject subject = block_of(8);
    touch(subject);
    call(ms_matrix_evict, subject).ok();
    EXPECT_EQ(bytes_of(MS_COUNTER_FROM_DEVICE), 0);
    fill(*this, subject, {single(3)}, 5).ok();
    EXPECT_EQ(describe(subject).host_bytes, 0);
    call(ms_matrix_evict, subject).ok();
    EXPECT_EQ(bytes_of(MS_COUNTER_FROM_DEVICE), 8 * KiB);
    EXPECT_EQ(counter(context(), MS_COUNTER_REQUEST_EVICTIONS).count, 2);
    EXPECT_FALSE(resident(subject));
    check_holds(subject, subject.grid);
}

TEST_P(Memory, EachPolicyChoosesItsVictim) {
    for (const auto &[policy, victim] : {std::pair{MS_EVICT_LRU, 0},
                                         {MS_EVICT_LFU, 1},
                                         {MS_EVICT_FEWEST_EVICTIONS, 2},
                                         {MS_EVICT_MRU, 3}}) {
        auto options = sized<ms_context_options>();
        options.budget_bytes = 96 * KiB;
        options.block_bytes = MiB;
        options.eviction = policy;
        restart(options);
        const std::array subjects{block_of(20), block_of(21), block_of(17), block_of(22)};
        for (const int k : {0, 0, 1, 2, 2, 3, 3})
            touch(subjects.at(k));
        touch(block_of(16));
        for (int k = 0; k < 4; k++)
            EXPECT_EQ(resident(subjects.at(k)), k != victim)
                << "policy " << policy << ", block " << k;
    }
}

TEST_P(Memory, ScansAndShufflesOverFourBudgetsDoNotThrash) {
    Random random(1);
    const Grid grid = uniform_grid(random, scaled(4000, 1000), 500, MS_F32, 0.2);
    for (const Form form : {Form::csr, Form::csr_on_host}) {
        const int64_t bytes = grid.nnz() * (form == Form::csr ? 6 : 8);
        restart(bytes / 4, bytes / 64);
        const Subject subject = make(*this, grid, form);
        const auto scan = [&] {
            for (int64_t first = 0; first < grid.rows; first += 250)
                check_slice_into(*this, subject, {range(first, first + 250)});
        };
        if (form == Form::csr_on_host)
            call(ms_matrix_prefetch, subject, nullptr).ok();
        scan();
        EXPECT_GT(describe(subject).device_bytes, bytes / 6);
        reset_stats();
        scan();
        EXPECT_LT(bytes_of(MS_COUNTER_TO_DEVICE), bytes);
        reset_stats();
        Indices rows = span(0, grid.rows);
        random.shuffle(rows);
        rows.resize(grid.rows / 20);
        check_slice_into(*this, subject, {list(rows, MS_DEVICE)});
        EXPECT_LT(bytes_of(MS_COUNTER_TO_DEVICE), bytes / 10);
        EXPECT_EQ(counter(context(), MS_COUNTER_EVICTIONS).count, 0);
        EXPECT_LE(totals(context()).peak_bytes, bytes / 4);
    }
}

TEST_P(Memory, BorrowedHostArraysAreReadAnewByEveryCall) {
    Subject subject = make(*this, example(), Form::dense_on_host);
    for (const double value : {1.0, 2.0, 3.0}) {
        check_slice_into(*this, subject, {});
        Lease lease;
        call(ms_matrix_lease, subject, nullptr, lease.out()).ok();
        lease.reset();
        subject.grid = filled(4, 5, MS_F32, value);
        subject.dense.write(subject.grid);
    }
}

TEST_P(Memory, BorrowedRowsAreGatheredInOneBufferThatIsLockedOnce) {
    Random random(2);
    const Subject subject =
        make(*this, uniform_grid(random, 900, 600, MS_F32, 1), Form::dense_on_host);
    for (const int64_t first : {0, 450, 100})
        check_slice_into(*this, subject, {range(first, first + 450 - first / 10)});
    EXPECT_EQ(counter(context(), MS_COUNTER_PAGE_LOCKS).count, GetParam() != Backend::cpu);
    check_slice_into(*this, subject, {});
    EXPECT_EQ(counter(context(), MS_COUNTER_PAGE_LOCKS).count, 2 * (GetParam() != Backend::cpu));
}

TEST_P(Memory, AResultIsOneBlockIfItFitsAndElseMany) {
    restart(256 * KiB, 16 * KiB);
    Random random(1);
    const Subject subject = make(*this, uniform_grid(random, 600, 500, MS_F32, 0.5), Form::csr);
    for (const ms_layout layout : {MS_DENSE, MS_CSR}) {
        EXPECT_EQ(describe(slice(*this, subject, {range(0, 50)}, layout)).blocks, 1);
        const Matrix whole = slice(*this, subject, {}, layout);
        EXPECT_GT(describe(whole).blocks, 4);
        check_holds(whole, subject.grid);
    }
    EXPECT_LE(totals(context()).peak_bytes, 256 * KiB);
}

TEST_P(Memory, ScratchGrowsWithTheSelectionOnly) {
    Random random(1);
    const Subject subject = make(*this, uniform_grid(random, 20'000, 50, MS_F32, 0.5), Form::csr);
    call(ms_matrix_pin, subject).ok();
    const int64_t before = totals(context()).current_bytes;
    check_slice(*this, subject, {list({7, 19'000, 8}), range(1, 40)}, MS_CSR);
    EXPECT_LT(totals(context()).peak_bytes - before, 8 * KiB);
}

TEST_P(Memory, RunningOutSaysWhatIsPinnedAndLosesNothing) {
    restart(64 * KiB, 8 * KiB);
    const Subject first = block_of(48), second = block_of(32);
    call(ms_matrix_pin, first).ok();
    call(ms_matrix_pin, second).fails(MS_ERROR_MEMORY, {"32", "64", "48", "pinned"});
    call(ms_matrix_evict, first).fails(MS_ERROR_STATE, {"pinned"});
    check_slice(*this, second, {}, MS_DENSE);
    EXPECT_EQ(describe(first).pinned_bytes, 48 * KiB);
    call(ms_matrix_unpin, first).ok();
    call(ms_matrix_unpin, first).fails(MS_ERROR_STATE, {"not pinned"});
    call(ms_matrix_pin, second).ok();
    check_holds(first, first.grid);
}

TEST_P(Memory, ThePoolReusesAndTrims) {
    const Subject subject = block_of(8);
    for (int round = 0; round < 3; round++)
        slice(*this, subject, {range(0, 4)}, MS_DENSE);
    EXPECT_EQ(counter(context(), MS_COUNTER_REUSES).count, 2);
    EXPECT_EQ(totals(context()).current_bytes, 12 * KiB);
    call(ms_context_trim, context()).ok();
    EXPECT_EQ(totals(context()).current_bytes, 8 * KiB);
}

TEST_P(Memory, PrefetchBringsTheBlocksOfItsRows) {
    restart(64 * KiB, 8 * KiB);
    const Subject subject = block_of(256);
    for (const int64_t first : {0, 32, 200, 0}) {
        call(ms_matrix_prefetch, subject, ptr(ms_select_range(first, first + 32, 1))).ok();
        reset_stats();
        check_slice_into(*this, subject, {range(first, first + 32)});
        EXPECT_EQ(bytes_of(MS_COUNTER_TO_DEVICE), 0);
    }
}

TEST_P(Memory, TheCallersAllocatorServesAndMayRefuse) {
    struct Heap {
        Device &device;
        int64_t live_bytes, capacity_bytes;
    } heap{device(), 0, 40 * KiB};
    auto options = sized<ms_context_options>();
    options.allocator.state = &heap;
    options.allocator.allocate = [](void *state, size_t bytes, void *) -> void * {
        auto &own = *static_cast<Heap *>(state);
        if (own.live_bytes + int64_t(bytes) > own.capacity_bytes)
            return nullptr;
        own.live_bytes += int64_t(bytes);
        return own.device.allocate(bytes);
    };
    options.allocator.release = [](void *state, void *memory, size_t bytes, void *) {
        static_cast<Heap *>(state)->live_bytes -= int64_t(bytes);
        static_cast<Heap *>(state)->device.release(memory);
    };
    restart(options);
    {
        Subject first = block_of(30), second = block_of(20);
        fill(*this, first, {single(1)}, 2).ok();
        EXPECT_EQ(heap.live_bytes, 30 * KiB);
        touch(second);
        EXPECT_EQ(counter(context(), MS_COUNTER_PRESSURE_EVICTIONS).count, 1);
        check_holds(first, first.grid);
    }
    audit();
    EXPECT_EQ(heap.live_bytes, 0);
}

using Leases = BackendTest;
ON_EVERY_BACKEND(Leases);

Grid read_lease(Device &device, const Lease &lease, const Grid &like, ms_dtype index_type) {
    Grid grid(0, like.cols, like.dtype);
    for (int64_t k = 0; k < ms_lease_block_count(lease); k++) {
        auto block = sized<ms_lease_block>();
        call(ms_lease_describe, lease, k, &block).ok();
        EXPECT_EQ(block.first_row, grid.rows);
        EXPECT_TRUE(block.layout == MS_DENSE || !index_type ||
                    (block.csr.offset_type == index_type && block.csr.column_type == index_type));
        append_rows(grid, block.layout == MS_CSR ? read_csr(device, block.csr)
                                                 : read_dense(device, block.dense));
    }
    return grid;
}

TEST_P(Leases, LendEveryFormAndOutliveTheMatrix) {
    Random random(1);
    restart(0, 2 * KiB);
    for (const Form form : all_forms) {
        for (const ms_dtype index_type : {MS_DTYPE_DEFAULT, MS_I32, MS_I64}) {
            Subject subject = make(*this, uneven_grid(random, 40, 60, MS_F32), form);
            Lease lease;
            call(ms_matrix_lease, subject,
                 ptr(ms_lease_options{sizeof(ms_lease_options), false, index_type, false}),
                 lease.out())
                .ok();
            call(ms_matrix_evict, subject).fails(MS_ERROR_STATE, {"leased"});
            subject.matrix.reset();
            check_same(read_lease(device(), lease, subject.grid, index_type), subject.grid);
        }
    }
}

TEST_P(Leases, WritesThroughALeaseSurviveItsEndAndEviction) {
    const Subject subject = make(*this, example(), Form::dense);
    const Matrix sharer = stack({subject});
    const DenseBuffer sevens(device(), filled(4, 5, MS_F32, 7));
    Lease lease;
    auto block = sized<ms_lease_block>();
    call(ms_matrix_lease, subject, ptr(ms_lease_options{sizeof(ms_lease_options), true, {}, false}),
         lease.out())
        .ok();
    call(ms_lease_describe, lease, 0, &block).ok();
    synchronize().ok();
    sevens.read();
    device().select_stream(1);
    device().stall();
    device().copy(block.dense.values, sevens.dense()->values, 20 * sizeof(float));
    ms_lease_end(lease.release(), device().stream());
    call(ms_matrix_evict, subject).ok();
    check_holds(subject, filled(4, 5, MS_F32, 7));
    check_holds(sharer, example());
}

using Sources = BackendTest;
ON_EVERY_BACKEND(Sources);

TEST_P(Sources, TheirCacheHasALimitOfItsOwn) {
    auto options = sized<ms_context_options>();
    options.cache_bytes = 64 * KiB;
    options.block_bytes = 4 * KiB;
    restart(options);
    const Subject subject = make(*this, filled(512, 256, MS_F32, 1), Form::dense_source);
    check_slice_into(*this, subject, {});
    EXPECT_LE(describe(subject).host_bytes, 64 * KiB);
    call(ms_matrix_evict, subject).ok();
    check_holds(subject, filled(512, 256, MS_F32, 1));
    EXPECT_EQ(describe(subject).host_bytes, 64 * KiB);
}

TEST_P(Sources, WithoutACacheOnlyTheWantedRowsAreRead) {
    auto options = sized<ms_context_options>();
    options.cache_bytes = 1;
    options.block_bytes = 8 * KiB;
    restart(options);
    const Subject subject = make(*this, filled(64, 256, MS_F32, 1), Form::dense_source);
    check_slice(*this, subject, {range(1, 31)}, MS_DENSE);
    EXPECT_EQ(subject.source->rows_read, 30);
}

TEST_P(Sources, APassStaysWithinTheHostBudget) {
    auto options = sized<ms_context_options>();
    options.host_budget_bytes = 512 * KiB;
    options.budget_bytes = 256 * KiB;
    restart(options);
    Random random(1);
    const Subject subject =
        make(*this, uniform_grid(random, 2000, 250, MS_F32, 0.5), Form::dense_source);
    check_slice_into(*this, subject, {});
    EXPECT_EQ(subject.source->rows_read, 2000);
    EXPECT_LE(describe(subject).host_bytes, 512 * KiB);
}

} // namespace
} // namespace ms_test
