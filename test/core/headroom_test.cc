// What a context leaves to the device's other users. The simulated device can be as small as we
// like.
#include "support/fixture.h"
#include "support/subject.h"

#include <chrono>
#include <thread>

namespace ms_test {
namespace {

class Headroom : public BackendTest {
protected:
    static constexpr int64_t device_bytes = 16 * MiB;

    void start_small(int64_t budget_bytes) {
        device().faults().memory_bytes = device().faults().capacity_bytes = device_bytes;
        restart(budget_bytes, 128 * KiB);
    }

    int64_t free_bytes() {
        return device().faults().capacity_bytes - totals(context()).current_bytes;
    }

    void scan(const Subject &subject) {
        for (int64_t first = 0; first < subject.grid.rows; first += 100)
            check_slice_into(*this, subject, {range(first, first + 100), range(0, 8)});
    }

    const Grid large = filled(4000, 1024, MS_F32, 3);
};
ON_BACKENDS(Headroom, Backend::simulated);

TEST_P(Headroom, CopiesLeaveAQuarterFreeAndRestoreIt) {
    for (const Form form : {Form::dense, Form::dense_source}) {
        start_small(0);
        const Subject subject = make(*this, large, form);
        scan(subject);
        EXPECT_GE(free_bytes(), device_bytes / 4);
        EXPECT_GT(describe(subject).device_bytes, device_bytes * 6 / 10);

        device().faults().capacity_bytes -= device_bytes / 5; // someone else takes that much
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        scan(subject);
        EXPECT_GE(free_bytes(), device_bytes / 4);
        EXPECT_GT(describe(subject).device_bytes, device_bytes * 4 / 10);
    }
}

TEST_P(Headroom, AnExplicitBudgetIsSpent) {
    start_small(device_bytes);
    const Subject subject = make(*this, large, Form::dense);
    scan(subject);
    EXPECT_LT(free_bytes(), device_bytes / 5);
}

TEST_P(Headroom, ResultsAndPinnedBlocksAreNotDropped) {
    start_small(0);
    const Subject subject = make(*this, filled(1000, 1024, MS_F32, 3), Form::dense);
    const Matrix result = slice(*this, subject, {}, MS_DENSE);
    call(ms_matrix_pin, subject).ok();
    device().faults().capacity_bytes = device_bytes / 2 + MiB;
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    synchronize().ok();
    EXPECT_EQ(describe(result).device_bytes, describe(result).bytes);
    EXPECT_EQ(describe(subject).device_bytes, describe(subject).bytes);
}

} // namespace
} // namespace ms_test
