#include "batches/windows.h"

#include <math.h>

/* A loop that is through a window sooner than this only waits for files. */
#define HURRIED_SECONDS 0.01

/* About how fast the loop's own thread uploads blocks that were read to the host. */
#define PAGEABLE_BYTES_PER_SECOND 8e9

/* Whether the next window is best read straight into the room that this one will leave on the
 * device. A slow loop over a slow file gains more from having it read to the host meanwhile. */
static bool is_patient(const ms_windows *self, double use_seconds) {
    const ms_loads *loads = &self->loads;
    return use_seconds < HURRIED_SECONDS ||
           loads->bytes * loads->threads > PAGEABLE_BYTES_PER_SECOND * loads->seconds;
}

static void close_window(ms_window *closed) {
    ms_loader_close(closed->loader);
    closed->loader = NULL;
    closed->open = false;
}

static bool is_window(const ms_window *window, int64_t epoch, int64_t index) {
    return window->open && window->epoch == epoch && window->index == index;
}

static ms_status open_upcoming(ms_windows *self, int64_t epoch, int64_t index, ms_error *error) {
    ms_window *upcoming = &self->upcoming;
    ms_context *context = self->matrix->context;
    close_window(upcoming);
    upcoming->epoch = epoch;
    upcoming->index = index;
    upcoming->count = ms_order_window(&self->order, epoch, index, upcoming->rows);
    self->loads.memory = &context->memory;
    self->loads.threads = context->threads;
    if (self->order.reads_ahead)
        MS_TRY(ms_loader_open(self->matrix, &self->loads, upcoming->rows, upcoming->count,
                              &self->packer, &upcoming->loader, error));
    upcoming->open = true;
    return MS_OK;
}

/* A block in two windows is kept by the second before the first lets go, so it is read once. The
 * window after that is started before anything is awaited, so that no thread idles. */
static ms_status move_on(ms_windows *self, int64_t epoch, int64_t index, ms_error *error) {
    const ms_order *order = &self->order;
    self->last_use_seconds = self->current.loader ? ms_now_seconds() - self->entered_seconds : 0;
    if (!is_window(&self->upcoming, epoch, index))
        MS_TRY(open_upcoming(self, epoch, index, error));
    close_window(&self->current);
    const ms_window spare = self->current;
    self->current = self->upcoming;
    self->upcoming = spare;
    if (!order->reads_ahead)
        return MS_OK;
    const bool has_room = ms_loader_advance(self->current.loader, NULL, false);
    /* One that fails to open is tried again when it is needed. */
    if ((index + 1) * order->window_batches < order->batch_count &&
        open_upcoming(self, epoch, index + 1, NULL) == MS_OK && has_room)
        (void)ms_loader_advance(self->upcoming.loader, self->current.loader,
                                is_patient(self, self->last_use_seconds));
    return MS_OK;
}

/* An interrupt stops all reading. */
ms_status ms_windows_enter(ms_windows *windows, int64_t epoch, int64_t batch, ms_error *error) {
    const int64_t index = batch / windows->order.window_batches;
    if (is_window(&windows->current, epoch, index))
        return MS_OK;
    MS_TRY(move_on(windows, epoch, index, error));
    const ms_status status =
        ms_loader_finish(windows->current.loader, windows->upcoming.loader, error);
    if (status != MS_OK)
        ms_windows_close(windows);
    if (windows->current.loader)
        windows->entered_seconds = ms_now_seconds();
    return status;
}

void ms_windows_read_on(ms_windows *windows) {
    if (ms_loader_is_busy(windows->upcoming.loader))
        (void)ms_loader_advance(
            windows->upcoming.loader, windows->current.loader,
            is_patient(windows, fmax(windows->last_use_seconds,
                                     ms_now_seconds() - windows->entered_seconds)));
}

bool ms_windows_would_wait(const ms_windows *windows, int64_t epoch, int64_t batch) {
    return !is_window(&windows->current, epoch, batch / windows->order.window_batches) &&
           ms_loader_is_busy(windows->upcoming.loader);
}

const int64_t *ms_windows_rows(const ms_windows *windows, int64_t batch, int64_t *count) {
    const ms_order *order = &windows->order;
    const int64_t first = batch % order->window_batches * order->batch_rows;
    *count = ms_min(order->batch_rows, windows->current.count - first);
    return windows->current.rows + first;
}

void ms_windows_close(ms_windows *windows) {
    close_window(&windows->upcoming);
    close_window(&windows->current);
    if (!windows->loads.reader)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, windows->matrix->context);
    ms_loads_close(&windows->loads);
    (void)ms_call_end(&call, MS_OK);
}
