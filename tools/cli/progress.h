/* A progress bar on standard error, if that is a terminal and the work passes a second. */
#pragma once

#include <matslice/file.h>

#include <pthread.h>

/* A thread draws it, so it also shows for work that says nothing on its way. */
typedef struct {
    const char *verb, *subject;
    pthread_t painter;
    pthread_mutex_t lock;
    pthread_cond_t ending;
    int64_t done, total;
    char note[96];
    bool painting, ended, drawn;
} progress;

/* The bar must be ended, and stay where it is until then. A NULL subject shows none. */
void progress_begin(progress *bar, const char *verb, const char *subject);

/* `total` is 0 if it is unknown. */
void progress_update(progress *bar, int64_t done, int64_t total);

/* Shows some ASCII after the bar, where there is room for it. */
void progress_note(progress *bar, const char *note);

/* Prints a line above the bar. */
void progress_say(progress *bar, const char *line);

/* Takes the bar off the screen, and returns `status`. */
ms_status progress_end(progress *bar, ms_status status);

/* Moves the bar, and prints warnings above it. */
ms_file_observer progress_observer(progress *bar);
