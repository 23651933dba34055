// MATSLICE_SOAK_OPERATIONS=1000000 random operations on one context under a tight budget, against
// the oracle, with an epoch over several files now and then. Memory must end where it stood after
// the first tenth.
#include "support/collection.h"
#include "support/fixture.h"
#include "support/population.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace ms_test {
namespace {

struct Footprint {
    int64_t heap_bytes, resident_bytes, device_bytes;
};

Footprint footprint_at_rest(Harness &harness) {
    call(ms_context_trim, harness.context()).ok();
    EXPECT_EQ(totals(harness.context()).current_bytes, 0);
    malloc_trim(0);
    const auto heap = mallinfo2();
    int64_t pages = 0, resident_pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> resident_pages;
    return {static_cast<int64_t>(heap.uordblks + heap.hblkhd),
            resident_pages * sysconf(_SC_PAGESIZE),
            harness.device().reserved_bytes(harness.context())};
}

using Soak = BackendTest;
ON_EVERY_BACKEND(Soak);

TEST_P(Soak, ResultsStayRightAndMemoryFlat) {
    const char *wanted = std::getenv("MATSLICE_SOAK_OPERATIONS");
    if (!wanted)
        GTEST_SKIP() << "MATSLICE_SOAK_OPERATIONS is not set";
    // CUDA loads a kernel when it is first used, which may take megabytes of the heap.
    constexpr int64_t warm_up = 20'000, lifetime = 200, budget_bytes = 16 * KiB;
    const int64_t operations = std::stoll(wanted), tenth = (operations + 9) / 10;

    for_each_seed(1, [&](Random &random) {
        const Collection files(*this, random);
        restart(budget_bytes, 4 * KiB);
        const auto run = [&](int64_t count) {
            for (int64_t left = count; left > 0; left -= lifetime) {
                Population(*this, random, 24).run(random, std::min(left, lifetime), 50);
                if (Collection::is_built())
                    files.survey(context(), random);
            }
        };
        run(warm_up);
        std::vector<Footprint> marks;
        marks.reserve(10);
        for (int64_t done = tenth; count_of(marks) < 10; done += tenth) {
            run(tenth);
            const Footprint &now = marks.emplace_back(footprint_at_rest(*this));
            std::cout << done << " operations: heap " << now.heap_bytes / KiB << " KiB, resident "
                      << now.resident_bytes / KiB << " KiB, device " << now.device_bytes / KiB
                      << " KiB, evictions " << counter(context(), MS_COUNTER_EVICTIONS).count
                      << std::endl;
        }
        EXPECT_LE(totals(context()).peak_bytes, budget_bytes);
        // The slack is for kernels that are loaded late.
        EXPECT_LE(marks.back().heap_bytes, marks.front().heap_bytes + MiB);
        EXPECT_LE(marks.back().resident_bytes, marks.front().resident_bytes + 8 * MiB);
        EXPECT_LE(marks.back().device_bytes, marks.front().device_bytes);
    });
}

} // namespace
} // namespace ms_test
