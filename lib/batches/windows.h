/* The window of an epoch that batches are being cut from, and the next, which is read meanwhile.
 * None of these is for use within a call. */
#pragma once

#include "batches/loader.h"
#include "batches/order.h"

typedef struct {
    bool open;
    int64_t epoch, index;
    int64_t *rows, count;
    ms_loader *loader; /* if the order reads ahead */
} ms_window;

/* The owner sets the first three members, and gives each window room for its rows. */
typedef struct {
    ms_matrix *matrix;
    ms_order order;
    ms_packer packer;
    ms_window current, upcoming;
    ms_loads loads;
    double entered_seconds, last_use_seconds; /* of the current window, and of the one before */
} ms_windows;

/* Makes the window of a batch the current one, and waits until it has been read. */
ms_status ms_windows_enter(ms_windows *windows, int64_t epoch, int64_t batch, ms_error *error);

/* Comes after each batch, and keeps the next window's reading going. */
void ms_windows_read_on(ms_windows *windows);

/* Whether entering the window of a batch would wait for reading. */
bool ms_windows_would_wait(const ms_windows *windows, int64_t epoch, int64_t batch);

/* The rows of a batch of the current window. */
const int64_t *ms_windows_rows(const ms_windows *windows, int64_t batch, int64_t *count);

/* Lets go of both windows and of the reading threads. They can be entered again. */
void ms_windows_close(ms_windows *windows);
