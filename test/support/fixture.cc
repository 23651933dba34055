#include "support/fixture.h"

#include <cstdlib>

namespace ms_test {

bool environment_flag(const char *name) {
    const char *value = std::getenv(name);
    return value && std::string(value) == "1";
}

int64_t scaled(int64_t full, int64_t quick) {
    return environment_flag("MATSLICE_TEST_QUICK") ? quick : full;
}

void for_each_seed(int64_t count, const std::function<void(Random &)> &run_case) {
    const char *chosen = std::getenv("MATSLICE_TEST_SEED");
    const int64_t first = chosen ? std::stoll(chosen) : 1;
    const int64_t end = first + (chosen ? 1 : scaled(count, (count + 11) / 12));

    // Mixing in the name gives each test cases of its own, the same on every backend.
    const std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
    uint64_t salt = 0;
    for (const char letter : name.substr(0, name.find('/')))
        salt = Random(salt + letter).next();

    for (int64_t seed = first; seed < end && !testing::Test::HasFailure(); seed++) {
        SCOPED_TRACE(text("MATSLICE_TEST_SEED=", seed));
        Random random(salt + seed);
        run_case(random);
    }
}

void HarnessTest::set_up(Backend backend) {
    if (backend == Backend::cuda && ms_device_count() == 0) {
        ASSERT_FALSE(environment_flag("MATSLICE_REQUIRE_GPU")) << "there is no GPU";
        GTEST_SKIP() << "there is no GPU";
    }
    start(backend);
}

void HarnessTest::TearDown() {
    if (started())
        audit();
}

std::ostream &operator<<(std::ostream &stream, Backend backend) {
    static const char *const names[] = {"cpu", "simulated", "cuda"};
    return stream << names[static_cast<int>(backend)];
}

} // namespace ms_test
