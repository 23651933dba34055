// Epochs over several files with tables, in little memory: on many threads, and with failures.
#include "support/collection.h"
#include "support/fixture.h"

#include <future>

namespace ms_test {
namespace {

class Collections : public BackendTest {
protected:
    void SetUp() override {
        if (!Collection::is_built())
            GTEST_SKIP() << "this build has no format with tables";
        BackendTest::SetUp();
    }

    // The rows fit neither the device nor the cache, unless they are packed.
    void restart_with_little_room() {
        auto options = sized<ms_context_options>();
        options.budget_bytes = 80 * KiB;
        options.cache_bytes = 48 * KiB;
        options.block_bytes = 8 * KiB;
        options.threads = 3;
        restart(options);
    }
};
ON_EVERY_BACKEND(Collections);

TEST_P(Collections, ThreadsShareOneAndOpenTheirOwn) {
    Random seed(1);
    const Collection files(*this, seed);
    restart_with_little_room();
    Matrix shared;
    files.open(context(), shared).ok();
    const auto work = [&, on = context()](int k) {
        Random random(k);
        for (int round = 0; round < scaled(3, 1); round++) {
            std::vector<Batch> batches;
            Collection::take_epoch(shared, random, batches).ok();
            files.check(batches);
            files.survey(on, random);
        }
    };
    std::vector<std::future<void>> threads(6);
    for (int k = 0; k < count_of(threads); k++)
        threads[k] = std::async(std::launch::async, work, k);
    for (auto &thread : threads)
        thread.get();
}

using CollectionsUnderFaults = Collections;
ON_BACKENDS(CollectionsUnderFaults, Backend::simulated);

TEST_P(CollectionsUnderFaults, SurviveTheFailureOfEachAllocationAndCopy) {
    Random random(2);
    const Collection files(*this, random);
    for (const auto countdown :
         {&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy}) {
        int64_t nth = 0;
        for (bool injected = true; injected;) {
            restart_with_little_room();
            InjectedFaults &faults = device().faults();
            Matrix matrix;
            std::vector<Batch> batches;
            Random draws(3);
            files.open(context(), matrix).ok();
            faults.*countdown = ++nth;
            const Outcome outcome = Collection::take_epoch(matrix, draws, batches);
            injected = std::exchange(faults.injected, false);
            faults.*countdown = 0;
            EXPECT_TRUE(injected || outcome.status == MS_OK) << outcome.message;
            Collection::take_epoch(matrix, draws, batches).ok();
            files.check(batches);
        }
        EXPECT_GT(nth, 5);
    }
}

} // namespace
} // namespace ms_test
