/* Telling the caller of a read or a write about warnings and progress. */
#pragma once

#include <matslice/file.h>

typedef struct {
    const char *name; /* of the file */
    ms_file_observer callbacks;
} ms_observer;

__attribute__((format(printf, 2, 3))) void ms_warn(const ms_observer *observer, const char *format,
                                                   ...);

/* Fails if the observer says to stop. */
ms_status ms_report_progress(const ms_observer *observer, int64_t done, int64_t total,
                             ms_error *error);
