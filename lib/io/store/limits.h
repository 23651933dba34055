/* What a file may ask for, given its size, so that a few bytes cannot claim the whole machine.
 * MATSLICE_TRUST_FILES=1 lifts both limits. docs/limits.md states them. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* For data that is compressed, or only claimed. `what` is the subject of the message. */
ms_status ms_check_expansion(const char *what, int64_t stored_bytes, int64_t bytes,
                             ms_error *error);

/* For a stream of which `taken_bytes` have given `bytes`. The rest is expected to be like them, so
 * a bomb is found as soon in a large file as in a small one. */
ms_status ms_check_stream_expansion(const char *what, int64_t stored_bytes, int64_t taken_bytes,
                                    int64_t bytes, ms_error *error);

/* Each row costs time and memory, even if the file spends nothing on it. `stored` counts the values
 * and offsets that it does hold. */
ms_status ms_check_rows(int64_t rows, int64_t stored, ms_error *error);
