#include "support/calls.h"

#include <gtest/gtest.h>

namespace ms_test {
namespace {

std::string status_name(ms_status status) {
    static const char *const names[] = {"OK",     "ARGUMENT", "INDEX",      "SHAPE",
                                        "TYPE",   "MEMORY",   "DEVICE",     "STATE",
                                        "FORMAT", "IO",       "UNSUPPORTED"};
    const auto index = static_cast<size_t>(status);
    return index < std::size(names) ? names[index] : text("status ", index);
}

} // namespace

void stop(const std::string &message, Where where) {
    ADD_FAILURE_AT(where.file, where.line) << message;
    // GoogleTest takes this exception to mean a failure that is already reported.
    throw testing::AssertionException(testing::TestPartResult(
        testing::TestPartResult::kFatalFailure, where.file, where.line, message.c_str()));
}

void Outcome::ok(Where where) const {
    if (status != MS_OK)
        stop(text("the call failed with ", status_name(status), ": ", message), where);
}

void Outcome::fails(ms_status expected, std::initializer_list<const char *> words,
                    Where where) const {
    if (status != expected)
        stop(text("expected ", status_name(expected), ", got ", status_name(status), ": ", message),
             where);
    if (message.empty() || message.find('\n') != std::string::npos)
        stop(text("the message is not one line: '", message, "'"), where);
    for (const char *word : words)
        if (message.find(word) == std::string::npos)
            stop(text("the message lacks '", word, "': ", message), where);
}

ms_matrix_info describe(ms_matrix *matrix, Where where) {
    auto info = sized<ms_matrix_info>();
    call(ms_matrix_describe, matrix, &info).ok(where);
    return info;
}

ms_stats_entry counter(ms_context *context, ms_counter which) {
    Stats stats;
    auto entry = sized<ms_stats_entry>();
    call(ms_context_stats, context, stats.out()).ok();
    call(ms_stats_counter, stats, which, &entry).ok();
    return entry;
}

ms_stats_info totals(ms_context *context) {
    Stats stats;
    auto info = sized<ms_stats_info>();
    call(ms_context_stats, context, stats.out()).ok();
    call(ms_stats_describe, stats, &info).ok();
    return info;
}

} // namespace ms_test
