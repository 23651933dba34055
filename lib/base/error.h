/* Reporting failure, and passing it up. */
#pragma once

#include <matslice/status.h>

#include <inttypes.h>

/* Returns from the calling function if `call` fails. It cleans nothing up. */
#define MS_TRY(call)                                                                               \
    do {                                                                                           \
        const ms_status try_status = (call);                                                       \
        if (try_status != MS_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

/* Sets the message and evaluates to `status`. A macro, so that analysers see the status. */
#define ms_fail(error, status, ...) (ms_error_set(error, __VA_ARGS__), (ms_status)(status))

#define ms_fail_no_memory(error) ms_fail(error, MS_ERROR_MEMORY, "the host is out of memory")

/* Refuses a NULL argument by its name. */
#define MS_REQUIRE(argument, error)                                                                \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return ms_fail(error, MS_ERROR_ARGUMENT, "%s: `%s` is NULL", __func__, #argument);     \
    } while (0)

/* `error` may be NULL. What is not printable, as may come from a file or its name, becomes '?'. */
__attribute__((format(printf, 2, 3))) void ms_error_set(ms_error *error, const char *format, ...);

/* Puts text, such as a file's name, before the message. */
__attribute__((format(printf, 2, 3))) void ms_error_prefix(ms_error *error, const char *format,
                                                           ...);
