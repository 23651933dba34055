#include "memory/sources/source.h"

#include "base/clock.h"
#include "base/error.h"
#include "layout/canonical.h"

#include <stdlib.h>

static const int64_t *source_offsets(const ms_block *block, int64_t first) {
    return block->external_owner->source.offsets + block->source_place + first;
}

int64_t ms_source_entries(const ms_block *block, int64_t first, int64_t rows) {
    const ms_row_source *source = &block->external_owner->source;
    if (ms_source_has_runs(block))
        return ms_min(
            ms_times(rows, block->external_owner->runs.runs[block->source_place].longest_row),
            block->shape.nnz);
    if (!source->offsets)
        return rows * source->cols;
    const int64_t *offsets = source_offsets(block, first);
    return offsets[rows] - offsets[0];
}

ms_status ms_source_measure(const ms_block *block, int64_t first, ms_block_shape *shape,
                            ms_error *error) {
    const ms_external_owner *owner = block->external_owner;
    return owner->runs.measure(owner->source.state, block->source_place, first, shape, error);
}

static ms_status ask(ms_external_owner *owner, ms_row_request *request, ms_error *error) {
    const ms_row_source *source = &owner->source;
    if (source->fill)
        return source->fill(source->state, request, error);
    (void)pthread_mutex_lock(&owner->reading);
    const ms_status status = source->read(source->state, request->first_row, request->rows,
                                          request->columns, request->values, error);
    (void)pthread_mutex_unlock(&owner->reading);
    return status;
}

/* A source's own offsets were checked once, but these are its word anew. */
static ms_status check_lowered(const ms_row_request *request, int64_t entries, ms_error *error) {
    bool valid = request->offsets[0] == 0 && request->offsets[request->rows] <= entries;
    for (int64_t k = 0; k < request->rows; k++)
        valid &= request->offsets[k] <= request->offsets[k + 1];
    return valid ? MS_OK
                 : ms_fail(error, MS_ERROR_ARGUMENT,
                           "the source gave offsets that fall or grow, from row %" PRId64 " on",
                           request->first_row);
}

/* The entries arrive where they will stay, except for the wide columns of `read`. Those follow the
 * request's offsets, in one allocation. */
static ms_status read_sparse(const ms_block *block, ms_row_request *request, int64_t entries,
                             const ms_block_view *to, ms_error *error) {
    ms_external_owner *owner = block->external_owner;
    const ms_row_source *source = &owner->source;
    const int64_t rows = request->rows, *offsets = source->offsets + request->first_row;
    const int64_t begin = ms_block_offset(to, 0);
    const bool wide = !source->fill;
    request->offsets = malloc((size_t)(rows + 1 + (wide ? entries : 0)) * sizeof(int64_t));
    if (!request->offsets)
        return ms_fail_no_memory(error);
    request->offsets[0] = 0;
    for (int64_t k = 1; k <= rows; k++)
        request->offsets[k] = offsets[k] - offsets[0];
    request->column_type = to->column_width == 2 ? MS_U16 : MS_I32;
    request->columns = wide ? (void *)(request->offsets + rows + 1)
                            : (char *)to->columns + begin * to->column_width;
    request->values = (char *)to->values + begin * ms_width(source->dtype);
    const ms_block_view from = {.first_row = request->first_row,
                                .offsets = request->offsets,
                                .columns = request->columns,
                                .values = request->values,
                                .offset_width = sizeof(int64_t),
                                .column_width = wide ? (int)sizeof(int64_t) : to->column_width,
                                .layout = MS_LAYOUT_CSR};
    ms_status status = entries > 0 ? ask(owner, request, error) : MS_OK;
    const double began_seconds = ms_now_seconds();
    if (status == MS_OK)
        status = check_lowered(request, entries, error);
    if (status == MS_OK) {
        const ms_block_shape shape = ms_csr_shape(rows, source->cols, entries, source->dtype);
        status = ms_canonical_copy(&from, rows, &shape, to, 0, error);
        if (status != MS_OK && source->name)
            ms_error_prefix(error, "%s: ", source->name);
    }
    request->cost.decode_seconds += ms_now_seconds() - began_seconds;
    free(from.offsets);
    return status;
}

static ms_status read_run(const ms_block *block, int64_t first, int64_t rows,
                          const ms_block_view *to, ms_source_reading *reading, ms_error *error) {
    const ms_external_owner *owner = block->external_owner;
    MS_TRY(owner->runs.read(owner->source.state, block->source_place, first, rows, to,
                            &reading->cost, error));
    reading->bytes +=
        (ms_block_offset(to, rows) - ms_block_offset(to, 0)) * ms_item_bytes(&block->shape);
    return MS_OK;
}

static ms_status read_rows(const ms_block *block, int64_t first, int64_t rows,
                           const ms_block_view *to, ms_source_reading *reading, ms_error *error) {
    const ms_row_source *source = &block->external_owner->source;
    const int64_t entries = ms_source_entries(block, first, rows);
    ms_row_request request = {.first_row = block->source_place + first, .rows = rows};
    ms_status status = MS_OK;
    if (source->offsets) {
        status = read_sparse(block, &request, entries, to, error);
    } else if (entries > 0) {
        request.values = to->values;
        status = ask(block->external_owner, &request, error);
    }
    reading->bytes += status == MS_OK ? entries * (ms_width(source->dtype) + to->column_width) : 0;
    reading->cost.file_bytes += request.cost.file_bytes;
    reading->cost.decode_seconds += request.cost.decode_seconds;
    return status;
}

ms_status ms_source_read(const ms_block *block, int64_t first, int64_t rows,
                         const ms_block_view *to, ms_source_reading *reading, ms_error *error) {
    ms_error ignored;
    if (reading->reads++ == 0)
        reading->start_seconds = ms_now_seconds();
    const ms_status status = (ms_source_has_runs(block) ? read_run : read_rows)(
        block, first, rows, to, reading, error ? error : &ignored);
    reading->seconds = ms_now_seconds() - reading->start_seconds;
    return status;
}

ms_status ms_source_read_block(const ms_block *block, ms_block_shape *shape, void *memory,
                               ms_source_reading *reading, ms_error *error) {
    const ms_block_view to = ms_shape_view(shape, memory);
    if (shape->layout != MS_LAYOUT_DENSE)
        ms_index_store(to.offsets, to.offset_width, 0, 0);
    MS_TRY(ms_source_read(block, 0, shape->rows, &to, reading, error));
    if (shape->layout == MS_LAYOUT_CSR)
        shape->nnz = ms_block_offset(&to, shape->rows);
    return MS_OK;
}
