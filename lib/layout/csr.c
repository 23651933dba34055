#include "layout/csr.h"

#include "base/error.h"
#include "layout/canonical.h"

static int64_t padded(int64_t count, int width) {
    return ms_round_up(ms_times(count, width), MS_ARRAY_ALIGNMENT);
}

static int64_t csr_bytes(const ms_block_shape *shape) {
    return padded(shape->rows + 1, shape->offset_width) +
           padded(shape->capacity, shape->column_width) +
           ms_times(shape->capacity, ms_width(shape->dtype));
}

static ms_block_view csr_view(const ms_block_shape *shape, void *memory) {
    char *columns = (char *)memory + padded(shape->rows + 1, shape->offset_width);
    return (ms_block_view){.offsets = memory,
                           .columns = columns,
                           .values = columns + padded(shape->capacity, shape->column_width),
                           .offset_width = shape->offset_width,
                           .column_width = shape->column_width,
                           .layout = MS_LAYOUT_CSR};
}

static int csr_copies(const ms_block_shape *shape, const ms_block_view *to,
                      const ms_block_view *from, ms_copy copies[MS_MOST_BLOCK_ARRAYS]) {
    copies[0] = (ms_copy){.to = to->offsets, .from = from->offsets, .rows = 1};
    copies[1] = (ms_copy){.to = to->columns, .from = from->columns, .rows = 1};
    copies[2] = (ms_copy){.to = to->values, .from = from->values, .rows = 1};
    copies[0].row_bytes = (shape->rows + 1) * shape->offset_width;
    copies[1].row_bytes = shape->nnz * shape->column_width;
    copies[2].row_bytes = shape->nnz * ms_width(shape->dtype);
    return 3;
}

static int64_t csr_entries(const ms_block_view *view, int64_t cols, int64_t first, int64_t rows) {
    (void)cols;
    return ms_block_offset(view, first + rows) - ms_block_offset(view, first);
}

/* The rows may come straight from a caller or a file, so they are validated and sorted too. */
static ms_status csr_decode(const ms_block_view *from, int64_t first, int64_t rows,
                            const ms_block_shape *to_shape, const ms_block_view *to, int64_t to_row,
                            ms_error *error) {
    ms_block_view rest = *from;
    rest.offsets = (char *)rest.offsets + first * rest.offset_width;
    return ms_canonical_copy(&rest, rows, to_shape, to, to_row, error);
}

static ms_status csr_copy_rows(const ms_block_view *from, int64_t first, int64_t rows,
                               const ms_block_shape *to_shape, const ms_block_view *to,
                               ms_error *error) {
    return csr_decode(from, first, rows, to_shape, to, 0, error);
}

const ms_layout_traits ms_csr_layout = {.shown_as = MS_CSR,
                                        .bytes = csr_bytes,
                                        .view = csr_view,
                                        .copies = csr_copies,
                                        .entries = csr_entries,
                                        .copy_rows = csr_copy_rows,
                                        .decode = csr_decode};

ms_status ms_offsets_check(const ms_csr *csr, ms_error *error) {
    if (ms_csr_offset(csr, 0) != 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "CSR offsets must start at 0, not at %" PRId64,
                       ms_csr_offset(csr, 0));
    for (int64_t row = 0; row < csr->rows; row++)
        if (ms_csr_offset(csr, row + 1) < ms_csr_offset(csr, row))
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "CSR offsets must never fall, but row %" PRId64 " runs from %" PRId64
                           " to %" PRId64,
                           row, ms_csr_offset(csr, row), ms_csr_offset(csr, row + 1));
    if (ms_csr_offset(csr, csr->rows) != csr->nnz)
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "CSR offsets end at %" PRId64 ", but there are %" PRId64 " entries",
                       ms_csr_offset(csr, csr->rows), csr->nnz);
    return MS_OK;
}

/* An array with no entries may be NULL, which takes no arithmetic. */
static void *advance(void *array, int64_t count, ms_dtype dtype) {
    return count == 0 ? array : (char *)array + count * ms_width(dtype);
}

ms_block_view ms_csr_arrays(const ms_csr *csr) {
    return (ms_block_view){.offsets = csr->offsets,
                           .columns = csr->columns,
                           .values = csr->values,
                           .offset_width = ms_width(csr->offset_type),
                           .column_width = ms_width(csr->column_type),
                           .layout = MS_LAYOUT_CSR};
}

ms_block_view ms_csr_view(const ms_csr *csr, int64_t first) {
    ms_block_view view = ms_csr_arrays(csr);
    view.first_row = first;
    view.first_entry = ms_csr_offset(csr, first);
    view.offsets = advance(csr->offsets, first, csr->offset_type);
    view.columns = advance(csr->columns, view.first_entry, csr->column_type);
    view.values = advance(csr->values, view.first_entry, csr->dtype);
    return view;
}

ms_block_shape ms_csr_piece_shape(const ms_csr *csr, int64_t first, int64_t rows) {
    const int64_t nnz = ms_csr_offset(csr, first + rows) - ms_csr_offset(csr, first);
    return ms_csr_shape(rows, csr->cols, nnz, csr->dtype);
}

int64_t ms_csr_cut(const ms_csr *csr, int64_t first, int64_t limit_bytes) {
    int64_t low = 1, high = csr->rows - first;
    while (low < high) {
        const int64_t middle = high - (high - low) / 2;
        const ms_block_shape shape = ms_csr_piece_shape(csr, first, middle);
        if (csr_bytes(&shape) <= limit_bytes)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

ms_block_shape ms_cut_rows(const ms_csr *rows, int64_t first, int64_t limit_bytes) {
    if (rows->offsets)
        return ms_csr_piece_shape(rows, first, ms_csr_cut(rows, first, limit_bytes));
    return ms_dense_shape(ms_dense_cut(rows->rows - first, rows->cols, rows->dtype, limit_bytes),
                          rows->cols, rows->dtype);
}
