/* Dense blocks: one array of values, row by row. Only borrowed ones have gaps between rows. */
#include "base/arrays.h"
#include "layout/layout.h"

static int64_t dense_bytes(const ms_block_shape *shape) {
    return ms_times(shape->capacity, ms_width(shape->dtype));
}

static ms_block_view dense_view(const ms_block_shape *shape, void *memory) {
    return (ms_block_view){.values = memory, .row_stride = shape->cols};
}

static int dense_copies(const ms_block_shape *shape, const ms_block_view *to,
                        const ms_block_view *from, ms_copy copies[MS_MOST_BLOCK_ARRAYS]) {
    const int64_t width = ms_width(shape->dtype);
    copies[0] = (ms_copy){.to = to->values,
                          .from = from->values,
                          .row_bytes = shape->cols * width,
                          .rows = shape->rows,
                          .to_pitch = to->row_stride * width,
                          .from_pitch = from->row_stride * width};
    return 1;
}

static int64_t dense_entries(const ms_block_view *view, int64_t cols, int64_t first, int64_t rows) {
    (void)view, (void)first;
    return rows * cols;
}

static ms_status dense_copy_rows(const ms_block_view *from, int64_t first, int64_t rows,
                                 const ms_block_shape *to_shape, const ms_block_view *to,
                                 ms_error *error) {
    (void)error;
    if (to_shape->cols == 0)
        return MS_OK;
    const ms_block_shape shape = ms_dense_shape(rows, to_shape->cols, to_shape->dtype);
    ms_block_view rest = *from;
    rest.values = ms_block_row(from, first, shape.cols, ms_width(shape.dtype)).values;
    ms_copy copies[MS_MOST_BLOCK_ARRAYS];
    (void)dense_copies(&shape, to, &rest, copies);
    ms_copy_on_host(copies);
    return MS_OK;
}

const ms_layout_traits ms_dense_layout = {.shown_as = MS_DENSE,
                                          .bytes = dense_bytes,
                                          .view = dense_view,
                                          .copies = dense_copies,
                                          .entries = dense_entries,
                                          .copy_rows = dense_copy_rows};

int64_t ms_dense_cut(int64_t rows, int64_t cols, ms_dtype dtype, int64_t limit_bytes) {
    return cols == 0 ? rows : ms_clamp(ms_values_in(limit_bytes, dtype) / cols, 1, rows);
}
