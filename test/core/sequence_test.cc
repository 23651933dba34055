// Random sequences of operations under tiny budgets, and with failures, against the oracle.
#include "support/fixture.h"
#include "support/operations.h"
#include "support/population.h"

namespace ms_test {
namespace {

using Sequences = BackendTest;
ON_EVERY_BACKEND(Sequences);

TEST_P(Sequences, TinyBudgetsChangeNoResult) {
    for_each_seed(24, [&](Random &random) {
        const int64_t budget_bytes = restart_tightly(*this, random);
        Population(*this, random, 100).run(random, 30);
        call(ms_context_trim, context()).ok();
        EXPECT_LE(totals(context()).peak_bytes, budget_bytes);
        EXPECT_EQ(totals(context()).current_bytes, 0);
    });
}

using Failures = BackendTest;
ON_BACKENDS(Failures, Backend::simulated);

TEST_P(Failures, OfTheNthAllocationOrCopyLeaveEveryMatrixIntact) {
    int64_t refusals = 0;
    for_each_seed(60, [&](Random &seed) {
        const auto countdown =
            seed.one_of({&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy});
        for (int64_t n = 1;; n++) {
            SCOPED_TRACE(text("failure ", n));
            Random random = seed;
            restart_tightly(*this, random);
            Population population(*this, random, 24);
            for (int step = 0; step < 3; step++)
                population.step(random).ok();
            device().faults().*countdown = n;
            refusals += population.step(random).status != MS_OK;
            const bool injected = std::exchange(device().faults(), {}).injected;
            population.check();
            population.step(random).ok();
            population.check();
            if (!injected)
                break;
        }
    });
    EXPECT_GT(refusals, 0);
}

TEST_P(Failures, ToLockPagesFallBackToStaging) {
    restart(64 * KiB, 4 * KiB);
    device().faults().refuse_page_locks = true;
    Random random(1);
    const Subject subject = make(*this, uniform_grid(random, 900, 100, MS_F32, 0.5), Form::csr);
    check_slice_into(*this, subject, {});
    check_slice_into(*this, subject, {list(random_indices(random, 900, 300), MS_DEVICE)});
}

TEST_P(Failures, FromAnotherUserOfTheCardAreMetByEviction) {
    restart(MiB, 8 * KiB);
    Subject first = make(*this, filled(64, 256, MS_F32, 1), Form::dense);
    const Subject second = make(*this, filled(64, 256, MS_F32, 2), Form::dense);
    fill(*this, first, {all(), single(0)}, 5).ok();
    device().faults().capacity_bytes = 80 * KiB;
    call(ms_matrix_pin, second).ok();
    EXPECT_EQ(counter(context(), MS_COUNTER_PRESSURE_EVICTIONS).bytes, 48 * KiB);
    call(ms_matrix_pin, first).fails(MS_ERROR_MEMORY, {"another user"});
    check_holds(first, first.grid);
}

} // namespace
} // namespace ms_test
