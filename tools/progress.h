/* A progress bar on standard error, if that is a terminal and the work passes a second. */
#ifndef TOOLS_PROGRESS_H
#define TOOLS_PROGRESS_H

#include <matslice/file.h>

typedef struct {
    const char *verb, *subject;
    double next_draw_seconds;
    bool wanted, drawn;
} progress;

progress progress_start(const char *verb, const char *subject);

/* `total` is 0 if it is unknown. */
void progress_update(progress *bar, int64_t done, int64_t total);

/* Takes the bar off the screen. */
void progress_clear(progress *bar);

/* Moves the bar, and prints warnings above it. */
ms_file_observer progress_observer(progress *bar);

#endif
