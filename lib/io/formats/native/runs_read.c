/* The sparse rows of a .matslice file. They are checked as they are read, but not decoded.
 *
 * A run begins with a table of where its rows end. That of a run which is read in part is kept, so
 * that each further row takes one read. */
#include "base/clock.h"
#include "io/formats/native/native.h"
#include "layout/canonical.h"
#include "layout/packed.h"

typedef struct {
    int64_t at;                /* in the stream */
    _Atomic(uint32_t *) table; /* or NULL */
} run_place;

typedef struct {
    ms_native_file *file;
    int64_t count;
    ms_stored_run *runs;
    run_place *places;
} stored_runs;

/* The ends of its rows in entries, and if it is packed then in words. */
static int64_t table_bytes(const ms_block_shape *shape) {
    return shape->rows * (shape->layout == MS_LAYOUT_PACKED ? 8 : 4);
}

static const uint32_t *item_ends(const ms_block_shape *shape, const uint32_t *table) {
    return shape->layout == MS_LAYOUT_PACKED ? table + shape->rows : table;
}

static int64_t start_of(const uint32_t *ends, int64_t row) {
    return row > 0 ? ends[row - 1] : 0;
}

static bool rises_to(const uint32_t *ends, int64_t rows, int64_t total) {
    int falls = 0;
    for (int64_t row = 1; row < rows; row++)
        falls |= ends[row] < ends[row - 1];
    return !falls && ends[rows - 1] == total;
}

/* The caller frees the table, even if this fails. */
static ms_status read_table(const stored_runs *self, int64_t run, uint32_t **table,
                            ms_read_cost *cost, ms_error *error) {
    const ms_block_shape *shape = &self->runs[run].shape;
    if (!(*table = malloc((size_t)table_bytes(shape))))
        return ms_fail_no_memory(error);
    MS_TRY(ms_pages_read(&self->file->bytes, self->places[run].at, table_bytes(shape), *table, cost,
                         error));
    return rises_to(*table, shape->rows, shape->nnz) &&
                   rises_to(item_ends(shape, *table), shape->rows, shape->capacity)
               ? MS_OK
               : ms_fail_malformed(error, "offsets");
}

/* Of several threads that read it, the first wins. */
static ms_status keep_table(const stored_runs *self, int64_t run, const uint32_t **table,
                            ms_error *error) {
    _Atomic(uint32_t *) *kept = &self->places[run].table;
    uint32_t *read = NULL, *none = NULL;
    const ms_status status = *kept ? MS_OK : read_table(self, run, &read, NULL, error);
    if (status != MS_OK || !read || !atomic_compare_exchange_strong(kept, &none, read))
        free(read);
    *table = *kept;
    return status;
}

static ms_status measure(void *state, int64_t run, int64_t first, ms_block_shape *shape,
                         ms_error *error) {
    const stored_runs *self = state;
    const uint32_t *table = NULL;
    MS_TRY(ms_error_in_file(self->file->name, keep_table(self, run, &table, error), error));
    const uint32_t *ends = item_ends(&self->runs[run].shape, table);
    shape->nnz = start_of(table, first + shape->rows) - start_of(table, first);
    shape->capacity = start_of(ends, first + shape->rows) - start_of(ends, first);
    return MS_OK;
}

static bool rows_are_sound(const ms_block_shape *shape, const uint32_t *table, int64_t first,
                           int64_t rows, const ms_block_view *block) {
    if (shape->layout == MS_LAYOUT_CSR)
        return ms_rows_are_canonical(block, rows, shape->cols);
    for (int64_t k = 0; k < rows; k++)
        if (!ms_packed_row_is_sound(ms_block_words(block, k),
                                    table[first + k] - start_of(table, first + k), shape->cols,
                                    shape->dtype))
            return false;
    return true;
}

static ms_status read_items(const stored_runs *self, int64_t run, const uint32_t *table,
                            int64_t first, int64_t rows, const ms_block_view *to,
                            ms_read_cost *cost, ms_error *error) {
    const ms_block_shape *shape = &self->runs[run].shape;
    const uint32_t *ends = item_ends(shape, table);
    int64_t *offsets = to->offsets, at = self->places[run].at + table_bytes(shape);
    const int64_t begin = start_of(ends, first), count = ends[first + rows - 1] - begin;
    for (int64_t k = 0; k < rows; k++)
        offsets[k + 1] = offsets[0] + ends[first + k] - begin;
    const int64_t widths[] = {shape->column_width, ms_item_bytes(shape) - shape->column_width};
    char *const arrays[] = {to->columns, to->values};
    for (int k = 0; k < 2; at += shape->capacity * widths[k++])
        if (widths[k] > 0)
            MS_TRY(ms_pages_read(&self->file->bytes, at + begin * widths[k], count * widths[k],
                                 arrays[k] + offsets[0] * widths[k], cost, error));
    const double began_seconds = ms_now_seconds();
    const bool sound = rows_are_sound(shape, table, first, rows, to);
    cost->decode_seconds += ms_now_seconds() - began_seconds;
    return sound ? MS_OK : ms_fail_malformed(error, "rows");
}

static ms_status read_rows(void *state, int64_t run, int64_t first, int64_t rows,
                           const ms_block_view *to, ms_read_cost *cost, ms_error *error) {
    const stored_runs *self = state;
    const uint32_t *table = self->places[run].table;
    uint32_t *own = NULL;
    ms_status status = table ? MS_OK : read_table(self, run, &own, cost, error);
    if (status == MS_OK)
        status = read_items(self, run, table ? table : own, first, rows, to, cost, error);
    free(own);
    return ms_error_in_file(self->file->name, status, error);
}

static void close_runs(void *state) {
    stored_runs *self = state;
    for (int64_t k = 0; self->places && k < self->count; k++)
        free(self->places[k].table);
    ms_native_release(self->file);
    free(self->places);
    free(self->runs);
    free(self);
}

/* Every entry takes at least a bit. */
static bool record_is_sound(const ms_run_record *record, int64_t cols) {
    return record->rows > 0 && record->rows <= UINT32_MAX &&
           (uint64_t)record->entries <= UINT32_MAX && (uint64_t)record->words <= UINT32_MAX &&
           record->longest_row >= 0 && record->entries <= ms_times(record->rows, cols) &&
           (record->words == 0 || record->entries <= 32 * record->words);
}

static ms_status place_runs(stored_runs *self, const ms_run_record *records, int64_t end,
                            int64_t *at, ms_contents *contents, ms_error *error) {
    int64_t rows = 0;
    for (int64_t k = 0; k < self->count; rows += records[k++].rows) {
        const ms_run_record *record = &records[k];
        if (!record_is_sound(record, contents->cols) || *at > end)
            return ms_fail_malformed(error, "index");
        const ms_block_shape shape =
            record->words > 0
                ? ms_packed_shape(record->rows, contents->cols, record->entries, record->words,
                                  contents->dtype)
                : ms_csr_shape(record->rows, contents->cols, record->entries, contents->dtype);
        self->runs[k] = (ms_stored_run){shape, rows, record->longest_row};
        self->places[k].at = *at;
        contents->runs.entries += shape.nnz;
        *at += table_bytes(&shape) + shape.capacity * ms_item_bytes(&shape);
    }
    return rows == contents->rows ? MS_OK : ms_fail_malformed(error, "index");
}

ms_status ms_native_open_runs(ms_native_file *file, int64_t records_at, int64_t count, int64_t *at,
                              ms_contents *contents, ms_error *error) {
    stored_runs *self = malloc(sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    const size_t room = (size_t)count + 1;
    *self = (stored_runs){ms_native_share(file), count, calloc(room, sizeof *self->runs),
                          calloc(room, sizeof *self->places)};
    contents->source.close = close_runs;
    contents->source.state = self;
    contents->runs = (ms_run_source){self->runs, count, 0, measure, read_rows};
    ms_run_record *records = calloc(room, sizeof *records);
    ms_status status = records && self->runs && self->places
                           ? ms_pages_read(&file->bytes, records_at,
                                           count * (int64_t)sizeof *records, records, NULL, error)
                           : ms_fail_no_memory(error);
    if (status == MS_OK)
        status = place_runs(self, records, records_at, at, contents, error);
    free(records);
    return status;
}
