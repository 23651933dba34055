// The fixture that runs a suite on each backend:
//
//     using Slices = BackendTest;
//     ON_EVERY_BACKEND(Slices);
//     TEST_P(Slices, DoesSomething) { ... context() ... device() ... }
//
// MATSLICE_REQUIRE_GPU=1  the cuda cases fail without a GPU, instead of skipping
// MATSLICE_TEST_QUICK=1   fewer and smaller cases, for compute-sanitizer
// MATSLICE_TEST_SEED=N    random tests run that case alone
// MATSLICE_LARGE_TESTS=1  also the tests that need tens of gigabytes
#pragma once

#include "support/harness.h"

#include <gtest/gtest.h>

#include <functional>

namespace ms_test {

bool environment_flag(const char *name);

// `full`, or `quick` under MATSLICE_TEST_QUICK.
int64_t scaled(int64_t full, int64_t quick);

// Runs `count` cases, a twelfth of them under MATSLICE_TEST_QUICK, up to the first that fails.
void for_each_seed(int64_t count, const std::function<void(Random &)> &run_case);

class HarnessTest : public testing::Test, public Harness {
protected:
    void set_up(Backend backend);
    void TearDown() override;
};

class BackendTest : public HarnessTest, public testing::WithParamInterface<Backend> {
protected:
    void SetUp() override { set_up(GetParam()); }
};

std::ostream &operator<<(std::ostream &stream, Backend backend);

} // namespace ms_test

#define ON_BACKENDS(Suite, ...)                                                                    \
    INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__),                                \
                             testing::PrintToStringParamName())

#define ON_EVERY_BACKEND(Suite)                                                                    \
    ON_BACKENDS(Suite, ms_test::Backend::cpu, ms_test::Backend::simulated, ms_test::Backend::cuda)

// Those whose device has memory of its own.
#define ON_DEVICES(Suite) ON_BACKENDS(Suite, ms_test::Backend::simulated, ms_test::Backend::cuda)
