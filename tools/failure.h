/* Reporting failure in the library's manner, and passing it up. */
#pragma once

#include <matslice/status.h>

#include <inttypes.h>

/* Returns from the calling function if `call` fails. It cleans nothing up. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const ms_status try_status = (call);                                                       \
        if (try_status != MS_OK)                                                                   \
            return try_status;                                                                     \
    } while (0)

/* Sets the message and evaluates to `status`. A macro, so that analysers see the status. */
#define fail(error, status, ...) (error_set(error, __VA_ARGS__), (ms_status)(status))

#define fail_wrong_call(error, ...) fail(error, MS_ERROR_ARGUMENT, __VA_ARGS__)
#define fail_no_memory(error) fail(error, MS_ERROR_MEMORY, "the host is out of memory")

/* The arguments may include the message that is being replaced. */
__attribute__((format(printf, 2, 3))) void error_set(ms_error *error, const char *format, ...);
