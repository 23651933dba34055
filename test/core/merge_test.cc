// Adding up statistics.
#include "support/fixture.h"
#include "support/subject.h"

#include <gmock/gmock.h>

namespace ms_test {
namespace {

using Merging = BackendTest;
ON_EVERY_BACKEND(Merging);

Stats merged(const std::vector<const ms_stats *> &parts) {
    Stats sum;
    call(ms_stats_merge, parts.data(), parts.size(), sum.out()).ok();
    return sum;
}

ms_stats_info info_of(const Stats &stats) {
    auto info = sized<ms_stats_info>();
    call(ms_stats_describe, stats, &info).ok();
    return info;
}

ms_stats_entry counter_of(const Stats &stats, ms_counter which) {
    auto entry = sized<ms_stats_entry>();
    call(ms_stats_counter, stats, which, &entry).ok();
    return entry;
}

std::map<std::string, int64_t> calls_in(const Stats &stats) {
    std::map<std::string, int64_t> calls;
    for (int64_t k = 0; k < info_of(stats).operation_count; k++) {
        auto entry = sized<ms_stats_entry>();
        call(ms_stats_operation, stats, k, &entry).ok();
        EXPECT_TRUE(calls.emplace(entry.name, entry.count).second);
    }
    return calls;
}

TEST_P(Merging, AddsCountersAndOperationsOfOneName) {
    std::array<Stats, 2> parts;
    for (const int k : {0, 1}) {
        restart((k + 1) * MiB, 0);
        const Subject subject = make(*this, example(), Form::csr);
        slice(*this, subject, {}, MS_DENSE);
        slice(*this, subject, {}, k == 0 ? MS_DENSE : MS_CSR);
        call(ms_context_stats, context(), parts.at(k).out()).ok();
    }
    const Stats sum = merged({parts[0], parts[1]});
    EXPECT_EQ(calls_in(sum),
              (std::map<std::string, int64_t>{{"create", 2}, {"slice", 3}, {"slice_csr", 1}}));
    EXPECT_EQ(counter_of(sum, MS_COUNTER_KERNELS).bytes,
              counter_of(parts[0], MS_COUNTER_KERNELS).bytes +
                  counter_of(parts[1], MS_COUNTER_KERNELS).bytes);
    EXPECT_EQ(counter_of(sum, MS_COUNTER_TO_DENSE).count, 3);
    EXPECT_EQ(info_of(sum).budget_bytes, 3 * MiB);
    EXPECT_EQ(info_of(sum).elapsed_seconds,
              info_of(parts[0]).elapsed_seconds + info_of(parts[1]).elapsed_seconds);
    EXPECT_STREQ(info_of(sum).device, info_of(parts[0]).device);
    EXPECT_EQ(info_of(merged({sum, parts[0]})).contexts, 3);
    EXPECT_EQ(calls_in(merged({sum})), calls_in(sum));
}

TEST(MergingDumps, LeavesUnknownWhatAPartLacks) {
    Stats first, second, again;
    const Outcome parsed = call(ms_stats_parse, R"({"format": "matslice-stats", "version": 1,
        "device": "A", "frees": {"count": 2, "bytes": 8}})",
                                first.out());
    if (parsed.status == MS_ERROR_UNSUPPORTED)
        GTEST_SKIP() << parsed.message;
    call(ms_stats_parse, R"({"format": "matslice-stats", "version": 1, "contexts": 4,
        "device": "B", "frees": {"count": 3}})",
         second.out())
        .ok();
    char *dump = nullptr, *table = nullptr;
    call(ms_stats_render, merged({first, second}), MS_STATS_JSON, &dump).ok();
    call(ms_stats_parse, dump, again.out()).ok();
    call(ms_stats_render, again, MS_STATS_TABLE, &table).ok();
    EXPECT_EQ(counter_of(again, MS_COUNTER_FREES).count, 5);
    EXPECT_EQ(counter_of(again, MS_COUNTER_FREES).bytes, MS_UNKNOWN);
    EXPECT_THAT(table, testing::HasSubstr("on mixed, summed over 5 contexts"));
    ms_stats_text_destroy(dump);
    ms_stats_text_destroy(table);

    const std::array<const ms_stats *, 2> parts{first, nullptr};
    call(ms_stats_merge, parts.data(), 0, again.out()).fails(MS_ERROR_ARGUMENT, {"no statistics"});
    call(ms_stats_merge, parts.data(), 2, again.out()).fails(MS_ERROR_ARGUMENT, {"part 1"});
}

} // namespace
} // namespace ms_test
