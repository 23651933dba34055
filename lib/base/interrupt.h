/* Asking the host program, now and then during a long call, whether to go on. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Short enough to feel immediate, and long enough that asking costs nothing. */
#define MS_INTERRUPT_SECONDS 0.05

typedef struct {
    bool (*interrupted)(void *state); /* or NULL */
    void *state;
    bool allowed;       /* in the current call */
    double due_seconds; /* 0 until the call's first check */
} ms_interrupt;

static inline ms_status ms_fail_stopped(ms_error *error) {
    return ms_fail(error, MS_ERROR_STATE, "the call was stopped by its caller");
}

/* For places where the call can still fail without having changed its operands. */
static inline ms_status ms_interrupt_check(ms_interrupt *interrupt, ms_error *error) {
    if (!interrupt->interrupted || !interrupt->allowed)
        return MS_OK;
    const double now = ms_now_seconds();
    const bool first = interrupt->due_seconds == 0;
    if (!first && now < interrupt->due_seconds)
        return MS_OK;
    interrupt->due_seconds = now + MS_INTERRUPT_SECONDS;
    return !first && interrupt->interrupted(interrupt->state) ? ms_fail_stopped(error) : MS_OK;
}
