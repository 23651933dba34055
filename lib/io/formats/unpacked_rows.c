/* A file's runs as an ordinary source of CSR rows, for whatever has to change those as they are
 * read: a cast, a transposition, or other places for the columns. */
#include "base/clock.h"
#include "io/formats/contents.h"

#include <stdlib.h>

typedef struct {
    ms_row_source inner;
    ms_run_source runs;
    int64_t offsets[];
} unpacked_rows;

static int64_t run_of_row(const ms_run_source *runs, int64_t row) {
    int64_t low = 0;
    for (int64_t count = runs->count; count > 1; count -= count / 2)
        low += runs->runs[low + count / 2].first_row <= row ? count / 2 : 0;
    return low;
}

/* Decodes the request's rows from `*done` on, as far as one run has them. */
static ms_status fill_some(const unpacked_rows *self, ms_row_request *request, int64_t *done,
                           ms_buffer *memory, ms_error *error) {
    const int64_t run = run_of_row(&self->runs, request->first_row + *done);
    const int64_t first = request->first_row + *done - self->runs.runs[run].first_row;
    ms_block_shape shape = self->runs.runs[run].shape;
    shape.rows = ms_min(shape.rows - first, request->rows - *done);
    MS_TRY(self->runs.measure(self->inner.state, run, first, &shape, error));
    if (!ms_buffer_resize(memory, ms_shape_bytes(&shape), 1))
        return ms_fail_no_memory(error);
    const ms_block_view from = ms_shape_view(&shape, memory->data);
    const ms_block_view to = {.offsets = request->offsets,
                              .columns = request->columns,
                              .values = request->values,
                              .offset_width = sizeof *request->offsets,
                              .column_width = ms_width(request->column_type),
                              .layout = MS_LAYOUT_CSR};
    ms_index_store(from.offsets, from.offset_width, 0, 0);
    MS_TRY(
        self->runs.read(self->inner.state, run, first, shape.rows, &from, &request->cost, error));
    const double began_seconds = ms_now_seconds();
    MS_TRY(ms_layouts[shape.layout]->decode(&from, 0, shape.rows, &shape, &to, *done, error));
    request->cost.decode_seconds += ms_now_seconds() - began_seconds;
    *done += shape.rows;
    return MS_OK;
}

static ms_status fill(void *state, ms_row_request *request, ms_error *error) {
    ms_buffer memory = {0};
    ms_status status = MS_OK;
    for (int64_t done = 0; done < request->rows && status == MS_OK;)
        status = fill_some(state, request, &done, &memory, error);
    ms_buffer_free(&memory);
    return status;
}

static void close_rows(void *state) {
    const unpacked_rows *self = state;
    self->inner.close(self->inner.state);
    free(state);
}

static ms_status find_offsets(unpacked_rows *self, ms_error *error) {
    int64_t *next = self->offsets;
    *next = 0;
    for (int64_t run = 0; run < self->runs.count; run++) {
        ms_block_shape row = self->runs.runs[run].shape;
        row.rows = 1;
        for (int64_t k = 0; k < self->runs.runs[run].shape.rows; k++, next++) {
            MS_TRY(self->runs.measure(self->inner.state, run, k, &row, error));
            next[1] = next[0] + row.nnz;
        }
    }
    return MS_OK;
}

ms_status ms_contents_unpack(ms_contents *contents, ms_error *error) {
    if (!contents->runs.read)
        return MS_OK;
    unpacked_rows *self = malloc(sizeof *self + (size_t)(contents->rows + 1) * sizeof(int64_t));
    if (!self)
        return ms_fail_no_memory(error);
    self->inner = contents->source;
    self->runs = contents->runs;
    const ms_status status = find_offsets(self, error);
    if (status != MS_OK) {
        free(self);
        return status;
    }
    contents->runs = (ms_run_source){0};
    contents->source.offsets = self->offsets;
    contents->source.fill = fill;
    contents->source.close = close_rows;
    contents->source.state = self;
    return MS_OK;
}
