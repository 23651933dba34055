#include "matrix/access/gather.h"

#include "base/threads.h"
#include "layout/packed.h"
#include "memory/residency.h"
#include "memory/sources/source.h"
#include "memory/sources/staging.h"

#include <stdatomic.h>

/* A run's place in the result. CSR rows may turn out shorter than was reckoned, so each run has
 * offsets of its own, and the gaps are closed afterwards. */
typedef struct {
    ms_block_view from, to;
    int64_t entries, items; /* the second are in the units of a shape's capacity */
} placement;

typedef struct gathering gathering;
typedef ms_status gathering_step(const gathering *self, int64_t run, ms_source_reading *reading,
                                 ms_error *error);

struct gathering {
    ms_call *call;
    const ms_row_run *runs;
    placement *places;
    ms_block_shape shape;
    _Atomic ms_status *status; /* whoever first sets it writes the call's error */
    gathering_step *step;
    int64_t grain;               /* the runs of a thread's share */
    ms_source_reading *readings; /* one for each share, or NULL if nothing is read */
};

ms_row_run ms_row_run_of(const ms_block *block, int64_t first, int64_t rows) {
    if (!block->on_host || (block->in_source && block->pins == 0))
        return (ms_row_run){block, first, rows, true, ms_source_entries(block, first, rows)};
    const ms_block_view view = ms_block_host_view(block);
    return (ms_row_run){block, first, rows, false,
                        ms_layouts[view.layout]->entries(&view, block->shape.cols, first, rows)};
}

static bool is_measured(const ms_row_run *run) {
    return run->from_source && ms_source_has_runs(run->block);
}

static ms_status measure_run(const gathering *self, int64_t k, ms_source_reading *reading,
                             ms_error *error) {
    (void)reading;
    const ms_row_run *run = &self->runs[k];
    if (!is_measured(run))
        return MS_OK;
    ms_block_shape shape = self->shape;
    shape.rows = run->rows;
    MS_TRY(ms_source_measure(run->block, run->first, &shape, error));
    self->places[k].entries = shape.nnz;
    self->places[k].items = shape.capacity;
    return MS_OK;
}

static ms_status copy_run(const gathering *self, int64_t k, ms_source_reading *reading,
                          ms_error *error) {
    const ms_row_run *run = &self->runs[k];
    placement *place = &self->places[k];
    if (run->from_source)
        return ms_source_read(run->block, run->first, run->rows, &place->to, reading, error);
    return ms_layouts[self->shape.layout]->copy_rows(&place->from, run->first, run->rows,
                                                     &self->shape, &place->to, error);
}

static void take_steps(const void *state, ms_share share) {
    const gathering *self = state;
    ms_source_reading reading = {.thread = share.thread};
    ms_error error;
    for (int64_t k = share.first; k < share.end && *self->status == MS_OK; k++) {
        ms_status status = MS_OK, unset = MS_OK;
        if (share.thread == 0 && self->runs[k].from_source)
            status = ms_interrupt_check(&self->call->interrupt, &error);
        if (status == MS_OK)
            status = self->step(self, k, &reading, &error);
        if (status != MS_OK && atomic_compare_exchange_strong(self->status, &unset, status) &&
            self->call->error)
            *self->call->error = error;
    }
    if (self->readings)
        self->readings[share.first / self->grain] = reading;
}

/* Threads take a few runs at a time, or they would queue for short ones. */
static ms_status step_released(gathering *work, int64_t count, gathering_step *step) {
    enum { LEAST_SHARES = 128 };
    ms_call *call = work->call;
    work->step = step;
    work->grain = ms_max(count / LEAST_SHARES, 1);
    const int64_t shares = ms_divide_up(count, work->grain);
    MS_TRY(
        ms_scope_host(&call->scope, shares, sizeof *work->readings, &work->readings, call->error));
    const ms_span span = ms_span_on_host();
    ms_call_release(call);
    ms_parallel_for(count, work->grain, take_steps, work);
    const ms_status status = ms_call_resume(call, *work->status);
    ms_recorder_event(call->memory->recorder, span, MS_EVENT_READ_WAIT, 0);
    for (int64_t k = 0; k < shares; k++)
        ms_recorder_source_read(call->memory->recorder, &work->readings[k]);
    return status;
}

/* Sets the shape. */
static ms_status measure_runs(gathering *work, int64_t count) {
    bool asks = false;
    for (int64_t k = 0; k < count; k++) {
        const ms_row_run *run = &work->runs[k];
        placement *place = &work->places[k];
        *place = (placement){.entries = run->entries, .items = run->entries};
        if (!run->from_source)
            place->from = ms_block_host_view(run->block);
        if (place->from.layout == MS_LAYOUT_PACKED)
            place->items = ms_block_offset(&place->from, run->first + run->rows) -
                           ms_block_offset(&place->from, run->first);
        asks |= is_measured(run);
    }
    MS_TRY(asks ? step_released(work, count, measure_run) : MS_OK);
    for (int64_t k = 0; k < count; k++) {
        work->shape.rows += work->runs[k].rows;
        work->shape.nnz += work->places[k].entries;
        work->shape.capacity += work->places[k].items;
    }
    return MS_OK;
}

/* `offsets` has room for one more than the rows of each run. */
static void place_runs(const gathering *work, int64_t count, ms_block_view whole,
                       int64_t *offsets) {
    for (int64_t k = 0, items = 0; k < count; items += work->places[k++].items) {
        ms_block_view *to = &work->places[k].to;
        *to = whole;
        if (offsets) {
            to->offsets = offsets;
            offsets[0] = items;
            offsets += work->runs[k].rows + 1;
        } else {
            to->values = (char *)whole.values + items * ms_width(work->shape.dtype);
        }
    }
}

/* Returns the last offset. Packed rows leave no gaps. */
static int64_t close_gaps(const gathering *work, int64_t count, ms_block_view whole) {
    const int64_t width = ms_width(work->shape.dtype);
    char *columns = whole.columns, *values = whole.values;
    int64_t *next = whole.offsets;
    *next = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t *offsets = work->places[k].to.offsets, rows = work->runs[k].rows;
        const int64_t from = offsets[0], to = *next, entries = offsets[rows] - from;
        if (from != to) {
            memmove(columns + to * whole.column_width, columns + from * whole.column_width,
                    (size_t)(entries * whole.column_width));
            memmove(values + to * width, values + from * width, (size_t)(entries * width));
        }
        for (int64_t row = 1; row <= rows; row++)
            *++next = offsets[row] - from + to;
    }
    return *next;
}

static ms_status copy_runs(gathering *work, int64_t count) {
    bool reads = false;
    for (int64_t k = 0; k < count; k++)
        reads |= work->runs[k].from_source;
    if (reads)
        return step_released(work, count, copy_run);
    work->step = copy_run;
    ms_parallel_for(count, ms_grain(work->shape.capacity / count), take_steps, work);
    return *work->status;
}

/* A block whose host memory can hold this shape. On the CPU it is a new one, of that shape. */
static ms_status find_room(ms_call *call, const ms_block_shape *shape, ms_block **room) {
    *room = ms_staging_for_rows(call->memory, ms_shape_bytes(shape));
    if (*room)
        return ms_scope_pin(&call->scope, *room, call->error);
    MS_TRY(ms_block_create_on_host(call->memory, shape, room, call->error));
    return ms_scope_keep(&call->scope, *room, call->error);
}

ms_status ms_gather_runs(ms_call *call, const ms_row_run *runs, int64_t count,
                         ms_block **gathered) {
    const ms_block_shape *like = &runs[0].block->shape;
    _Atomic ms_status status = MS_OK;
    gathering work = {call, runs, .status = &status};
    work.shape = like->layout == MS_LAYOUT_DENSE ? ms_dense_shape(0, like->cols, like->dtype)
                 : like->layout == MS_LAYOUT_CSR
                     ? ms_csr_shape(0, like->cols, 0, like->dtype)
                     : ms_packed_shape(0, like->cols, 0, 0, like->dtype);
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *work.places, &work.places, call->error));
    MS_TRY(measure_runs(&work, count));
    int64_t *offsets = NULL;
    if (like->layout != MS_LAYOUT_DENSE)
        MS_TRY(ms_scope_host(&call->scope, work.shape.rows + count, sizeof *offsets, &offsets,
                             call->error));
    MS_TRY(find_room(call, &work.shape, gathered));
    const ms_block_view whole = ms_shape_view(&work.shape, (*gathered)->host_memory);
    place_runs(&work, count, whole, offsets);
    MS_TRY(copy_runs(&work, count));
    const int64_t last_offset = offsets ? close_gaps(&work, count, whole) : 0;
    if (like->layout == MS_LAYOUT_CSR)
        work.shape.nnz = last_offset;
    if (ms_memory_is_shared(call->memory)) {
        (*gathered)->shape = work.shape;
        return MS_OK;
    }
    MS_TRY(ms_scope_block(&call->scope, &work.shape, gathered, call->error));
    const ms_block_view to = ms_block_device_view(*gathered);
    return ms_memory_copy_block(call->memory, &work.shape, &to, &whole, MS_COPY_TO_DEVICE,
                                call->error);
}
