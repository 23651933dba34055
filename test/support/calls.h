// Calling the C API from a test: outcomes, handles, and failures that end the test.
//
//     Matrix result;
//     call(ms_matrix_transpose, matrix, result.out()).ok();
//     call(ms_matrix_unpin, matrix).fails(MS_ERROR_STATE, {"pinned"});
#pragma once

#include <matslice/matslice.h>

#include <initializer_list>
#include <sstream>
#include <string>
#include <utility>

namespace ms_test {

// As a default argument, the caller's place in the source.
struct Where {
    explicit Where(const char *file_name = __builtin_FILE(), int line_number = __builtin_LINE())
        : file(file_name), line(line_number) {}
    const char *file;
    int line;
};

// Reports a failure, with the traces in scope, and ends the test from any depth of calls.
[[noreturn]] void stop(const std::string &message, Where where = Where());

template <class... Parts>
std::string text(const Parts &...parts) {
    std::ostringstream stream;
    stream.precision(17);
    (stream << ... << parts);
    return stream.str();
}

struct [[nodiscard]] Outcome {
    ms_status status;
    std::string message;

    // These end the test unless the call succeeded, or failed with one line that has the words.
    void ok(Where where = Where()) const;
    void fails(ms_status expected, std::initializer_list<const char *> words = {},
               Where where = Where()) const;
};

// Calls a function whose last parameter is the error.
template <class Function, class... Arguments>
Outcome call(Function function, Arguments &&...arguments) {
    ms_error error{};
    const ms_status status = function(std::forward<Arguments>(arguments)..., &error);
    return {status, error.message};
}

// The address of a temporary, which lives to the end of the statement.
template <class Value>
const Value *ptr(const Value &value) {
    return &value;
}

// A zeroed struct that begins with its size.
template <class Struct>
Struct sized() {
    Struct value{};
    value.size = sizeof value;
    return value;
}

template <class Object, void (*destroy)(Object *)>
class Handle {
public:
    Handle() = default;
    Handle(Handle &&other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
    Handle &operator=(Handle &&other) noexcept {
        std::swap(object_, other.object_);
        other.reset();
        return *this;
    }
    ~Handle() { reset(); }

    operator Object *() const { return object_; }
    Object *get() const { return object_; }
    Object *release() { return std::exchange(object_, nullptr); }
    void reset() { destroy(release()); }

    // Where a call puts the new object.
    Object **out() {
        reset();
        return &object_;
    }

private:
    Object *object_ = nullptr;
};

inline void end_lease(ms_lease *lease) {
    ms_lease_end(lease, nullptr);
}

using Context = Handle<ms_context, ms_context_destroy>;
using Lease = Handle<ms_lease, end_lease>;
using Matrix = Handle<ms_matrix, ms_matrix_destroy>;
using Plan = Handle<ms_plan, ms_plan_destroy>;
using Prepared = Handle<ms_prepared_selector, ms_prepared_selector_destroy>;
using Stats = Handle<ms_stats, ms_stats_destroy>;

ms_matrix_info describe(ms_matrix *matrix, Where where = Where());

// A context's statistics as they are now. The strings in them are not valid.
ms_stats_entry counter(ms_context *context, ms_counter which);
ms_stats_info totals(ms_context *context);

} // namespace ms_test
