/* Rows are gathered until they make a row of blocks, and each block gets its smallest encoding. */
#include "base/fit.h"
#include "io/formats/formats.h"
#include "io/formats/systemds/binary.h"

#define CLASSES "org.apache.sysds.runtime.matrix.data."

/* Hadoop can split a file only at a marker. Any 16 bytes serve that values are unlikely to spell.
 */
static const char MARKER[MS_MARKER_BYTES + 1] = "\xff\xf9matslice\x8d\x1b\xe6\x42\x07\xc5";
#define MARKER_DISTANCE_BYTES (100 * MS_KIB)

enum { SIDE = MS_USUAL_BLOCK_SIDE, BLOCK_HEAD_BYTES = 9, RECORD_HEAD_BYTES = 8 + MS_KEY_BYTES };

typedef struct {
    int64_t column;
    uint64_t bits;
} entry;

typedef struct {
    const ms_writing *writing;
    int64_t top, rows; /* of the row of blocks that is being gathered */
    ms_buffer entries;
    int64_t begins[SIDE], ends[SIDE]; /* of each row's entries that are not written yet */
    ms_buffer unwritten;
} strip;

static void add_number(ms_buffer *to, uint64_t number, int bytes) {
    const uint64_t swapped = __builtin_bswap64(number << (64 - 8 * bytes));
    ms_buffer_add(to, &swapped, bytes);
}

/* One block of the strip. Its entries of each row end at `stops`. */
typedef struct {
    int64_t left, cols, nnz;
    int64_t stops[SIDE];
} block;

static void add_row(strip *self, const block *part, int64_t row, ms_block_encoding encoding) {
    ms_buffer *to = &self->unwritten;
    const entry *entries = (const entry *)self->entries.data;
    int64_t k = self->begins[row];
    const int64_t stop = self->begins[row] = part->stops[row];
    if (encoding == MS_BLOCK_CELLS) {
        for (int64_t column = part->left; column < part->left + part->cols; column++)
            add_number(to, k < stop && entries[k].column == column ? entries[k++].bits : 0, 8);
        return;
    }
    if (encoding == MS_BLOCK_ROWS)
        add_number(to, (uint64_t)(stop - k), 4);
    for (; k < stop; k++) {
        if (encoding == MS_BLOCK_TRIPLETS)
            add_number(to, (uint64_t)row, 4);
        if (encoding == MS_BLOCK_ROWS || part->cols > 1)
            add_number(to, (uint64_t)(entries[k].column - part->left), 4);
        add_number(to, entries[k].bits, 8);
    }
}

static ms_status write_block(strip *self, const block *part, ms_error *error) {
    const int64_t bytes[] = {[MS_BLOCK_TRIPLETS] = 4 + part->nnz * (part->cols > 1 ? 16 : 12),
                             [MS_BLOCK_ROWS] = 4 + 4 * self->rows + 12 * part->nnz,
                             [MS_BLOCK_CELLS] = 8 * self->rows * part->cols};
    ms_block_encoding encoding = part->nnz > 0 ? MS_BLOCK_TRIPLETS : MS_BLOCK_EMPTY;
    for (ms_block_encoding other = MS_BLOCK_ROWS; other <= MS_BLOCK_CELLS; other++)
        encoding = bytes[other] < bytes[encoding] ? other : encoding;
    ms_buffer *to = &self->unwritten;
    add_number(to, (uint64_t)(MS_KEY_BYTES + BLOCK_HEAD_BYTES + bytes[encoding]), 4);
    add_number(to, MS_KEY_BYTES, 4);
    add_number(to, (uint64_t)(self->top / SIDE + 1), 8);
    add_number(to, (uint64_t)(part->left / SIDE + 1), 8);
    add_number(to, (uint64_t)self->rows, 4);
    add_number(to, (uint64_t)part->cols, 4);
    add_number(to, encoding, 1);
    if (encoding == MS_BLOCK_TRIPLETS || encoding == MS_BLOCK_ROWS)
        add_number(to, (uint64_t)part->nnz, 4);
    for (int64_t row = 0; part->nnz > 0 && row < self->rows; row++)
        add_row(self, part, row, encoding);
    if (to->bytes < MARKER_DISTANCE_BYTES && !to->failed)
        return MS_OK;
    add_number(to, UINT32_MAX, 4);
    ms_buffer_add(to, MARKER, MS_MARKER_BYTES);
    return ms_sink_drain(self->writing->sink, to, error);
}

/* Finds a block's entries, and returns the first column behind it that has any. */
static int64_t measure(const strip *self, block *part) {
    const entry *entries = (const entry *)self->entries.data;
    int64_t next = INT64_MAX;
    for (int64_t row = 0; row < self->rows; row++) {
        int64_t k = self->begins[row];
        while (k < self->ends[row] && entries[k].column < part->left + part->cols)
            k++;
        part->stops[row] = k;
        part->nnz += k - self->begins[row];
        next = k < self->ends[row] ? ms_min(next, entries[k].column) : next;
    }
    return next;
}

static ms_status write_strip(strip *self, ms_error *error) {
    const int64_t cols = self->writing->info.cols;
    block part;
    for (int64_t left = 0, next = 0; left < cols; left += SIDE) {
        part.left = left;
        part.cols = ms_min(cols - left, SIDE);
        part.nnz = 0;
        if (next < left + SIDE)
            next = measure(self, &part);
        MS_TRY(write_block(self, &part, error));
    }
    self->top += self->rows;
    self->rows = self->entries.bytes = 0;
    return MS_OK;
}

static ms_status gather_row(strip *self, const ms_row *row, ms_dtype dtype, ms_error *error) {
    self->begins[self->rows] = self->entries.bytes / (int64_t)sizeof(entry);
    for (int32_t k = 0; k < row->length; k++) {
        const double value = ms_value_load(row->values, dtype, k);
        entry added = {.column = ms_row_column(row, k)};
        if (dtype == MS_I64 && !ms_is_exact_as_f64(((const int64_t *)row->values)[k]))
            return ms_fail(error, MS_ERROR_RANGE,
                           "cannot write %s: SystemDS has only f64, which would round the value in "
                           "row %" PRId64 ", column %" PRId64,
                           self->writing->path, self->top + self->rows, added.column);
        memcpy(&added.bits, &value, sizeof value);
        if (value != 0)
            ms_buffer_add(&self->entries, &added, sizeof added);
    }
    self->ends[self->rows++] = self->entries.bytes / (int64_t)sizeof(entry);
    return self->entries.failed ? ms_fail_no_memory(error) : MS_OK;
}

static ms_status add_band(const ms_band *band, void *state, ms_error *error) {
    strip *self = state;
    for (int64_t k = 0; k < band->rows; k++) {
        const ms_row row = ms_band_row(band, k);
        MS_TRY(gather_row(self, &row, band->dtype, error));
        if (self->rows == SIDE || self->top + self->rows == self->writing->info.rows)
            MS_TRY(write_strip(self, error));
    }
    return MS_OK;
}

static void add_text(ms_buffer *to, const char *text) {
    add_number(to, strlen(text), 1);
    ms_buffer_add_text(to, text);
}

ms_status ms_systemds_write(const ms_writing *writing, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    const int64_t blocks = ms_times(ms_divide_up(info->rows, SIDE), ms_divide_up(info->cols, SIDE));
    MS_TRY(ms_sink_reserve(writing->sink, ms_times(blocks, RECORD_HEAD_BYTES + BLOCK_HEAD_BYTES),
                           error));
    strip self = {.writing = writing};
    ms_buffer_add_text(&self.unwritten, MS_SEQUENCE_MAGIC);
    add_text(&self.unwritten, CLASSES "MatrixIndexes");
    add_text(&self.unwritten, CLASSES "MatrixBlock");
    add_number(&self.unwritten, 0, 2); /* no compression */
    add_number(&self.unwritten, 0, 4); /* no pairs of texts */
    ms_buffer_add(&self.unwritten, MARKER, MS_MARKER_BYTES);
    ms_status status = ms_for_each_band(writing, MS_CSR, info->dtype, add_band, &self, error);
    if (status == MS_OK)
        status = ms_sink_drain(writing->sink, &self.unwritten, error);
    ms_buffer_free(&self.unwritten);
    ms_buffer_free(&self.entries);
    return status;
}
