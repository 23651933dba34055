#include "cpu/packed/pieces.h"

#include "base/buffer.h"
#include "cpu/runs/sharing.h"
#include "layout/packed.h"

enum { MOST_PIECE_ROWS = 1024, PIECE_ENTRIES = 1 << 14 };

typedef struct {
    const ms_region *region;
    ms_column_span span;
    ms_piece_body *body;
    const void *job;
    atomic_bool *out_of_memory;
} splitting;

/* A thread's memory. */
typedef struct {
    ms_buffer columns, values;
    int64_t offsets[MOST_PIECE_ROWS + 1];
} piece_arrays;

static ms_row_words words_at(const ms_region *region, int64_t i) {
    return ms_view_words(&region->matrix, ms_axis_at(&region->rows, i));
}

/* Decodes packed rows from position `first` on, and makes `piece` their region. */
static bool decode_some(const splitting *self, int64_t first, int64_t end, piece_arrays *arrays,
                        ms_region *piece) {
    const ms_matrix_view *matrix = &self->region->matrix;
    const ms_block_shape shape = ms_csr_shape(0, matrix->cols, 0, matrix->dtype);
    ms_block_view block = {.offsets = arrays->offsets,
                           .offset_width = shape.offset_width,
                           .column_width = shape.column_width,
                           .layout = MS_LAYOUT_CSR};
    int64_t rows = 0, nnz = arrays->offsets[0] = 0;
    while (rows < ms_min(end - first, MOST_PIECE_ROWS) && nnz < PIECE_ENTRIES) {
        const ms_row_words words = words_at(self->region, first + rows);
        if (!words.words)
            break;
        const ms_packed_row row =
            ms_packed_row_read(words.words, words.count, ms_width(shape.dtype));
        const int32_t low = ms_segment_of_column(&row, self->span.lowest);
        const int32_t high =
            row.length > 0 ? ms_segment_of_column(&row, self->span.highest) + 1 : 0;
        const int64_t most = nnz + (int64_t)(high - low) * MS_SEGMENT_ENTRIES;
        block.columns = ms_buffer_resize(&arrays->columns, most, shape.column_width);
        block.values = ms_buffer_resize(&arrays->values, most, ms_width(shape.dtype));
        if (!block.columns || !block.values)
            return false;
        arrays->offsets[++rows] = nnz = ms_unpack_segments(&row, low, high, &shape, &block, nnz);
    }
    piece->rows = ms_axis_range(0, rows, rows);
    piece->matrix = ms_view_of_block(&block, shape.cols, shape.dtype);
    piece->matrix.mean_row_entries = (float)nnz / (float)rows;
    return true;
}

static void take_plain(const ms_region *region, int64_t first, int64_t end, ms_region *piece) {
    int64_t rows = 1;
    while (first + rows < end && !words_at(region, first + rows).words)
        rows++;
    piece->rows = ms_axis_part(&region->rows, first, rows);
    piece->matrix.layouts &= MS_PLAIN_BLOCKS;
}

static void split_rows(const void *state, ms_share share) {
    const splitting *self = state;
    const ms_cpu undisturbed = {&(ms_interrupt){0}, NULL};
    piece_arrays arrays;
    arrays.columns = arrays.values = (ms_buffer){0};
    for (int64_t first = share.first; first < share.end && !*self->out_of_memory;) {
        ms_region piece = *self->region;
        bool done = true;
        if (words_at(self->region, first).words)
            done = decode_some(self, first, share.end, &arrays, &piece);
        else
            take_plain(self->region, first, share.end, &piece);
        if (!done || self->body(&undisturbed, self->job, first, &piece) != MS_OK)
            *self->out_of_memory = true;
        first += piece.rows.count;
    }
    ms_buffer_free(&arrays.columns);
    ms_buffer_free(&arrays.values);
}

ms_status ms_for_plain_pieces(const ms_cpu *cpu, const ms_region *region, bool whole_rows,
                              ms_piece_body *body, const void *job) {
    atomic_bool out_of_memory = false;
    splitting work = {region, {0, INT32_MAX}, body, job, &out_of_memory};
    if (!whole_rows && region->cols.count > 0)
        work.span = ms_region_span(region, 0, region->cols.count);
    /* A piece has costs of its own, such as the row of a result that has no entries. */
    const int64_t row_cost = MS_ROW_COST + (int64_t)region->matrix.mean_row_entries;
    const int64_t grain = ms_max(ms_min(ms_grain(row_cost), 8 * ms_grain(region->cols.count)), 1);
    ms_parallel_for(region->rows.count, grain, split_rows, &work);
    return out_of_memory ? ms_fail_no_memory(cpu->error) : MS_OK;
}
