/* Writing a .matslice file, from front to back. Threads pack the rows of a band. */
#include "base/threads.h"
#include "io/formats/native/native.h"
#include "layout/packed.h"

/* Short enough that a window mixes a thousand, and long enough for a disk. */
#define RUN_BYTES (256 * MS_KIB)

typedef struct {
    ms_page_writer pages;
    ms_buffer runs, columns; /* their records */
    ms_buffer offsets, words, scratch;
    const ms_band *band;
} native_writer;

static void count_rows(const void *state, ms_share share) {
    const native_writer *self = state;
    for (int64_t k = share.first; k < share.end; k++) {
        const ms_row row = ms_band_row(self->band, k);
        ((int64_t *)self->offsets.data)[k + 1] = ms_pack_row(&row, self->band->dtype, NULL);
    }
}

static void pack_rows(const void *state, ms_share share) {
    const native_writer *self = state;
    for (int64_t k = share.first; k < share.end; k++) {
        const ms_row row = ms_band_row(self->band, k);
        (void)ms_pack_row(&row, self->band->dtype,
                          (uint32_t *)self->words.data + ((const int64_t *)self->offsets.data)[k]);
    }
}

static bool pack_band(native_writer *self) {
    const ms_band *band = self->band;
    const int64_t grain = ms_grain(8 * (band->nnz / band->rows + 1));
    int64_t *offsets = ms_buffer_resize(&self->offsets, band->rows + 1, sizeof *offsets);
    if (!offsets)
        return false;
    ms_parallel_for(band->rows, grain, count_rows, self);
    offsets[0] = 0;
    for (int64_t k = 0; k < band->rows; k++)
        offsets[k + 1] += offsets[k];
    if (!ms_buffer_resize(&self->words, offsets[band->rows], sizeof(uint32_t)))
        return false;
    ms_parallel_for(band->rows, grain, pack_rows, self);
    return true;
}

/* Writes from[k] - base for `count` items, in a narrower width. */
static ms_status write_narrowed(native_writer *self, const void *from, int from_width,
                                int64_t count, int64_t base, int width, ms_error *error) {
    void *narrow = ms_buffer_resize(&self->scratch, count, width);
    if (!narrow)
        return ms_fail_no_memory(error);
    for (int64_t k = 0; k < count; k++)
        ms_index_store(narrow, width, k, ms_index_load(from, from_width, k) - base);
    return ms_pages_write(&self->pages, narrow, count * width, error);
}

static ms_status write_ends(native_writer *self, const int64_t *offsets, int64_t rows,
                            ms_error *error) {
    return write_narrowed(self, offsets + 1, sizeof *offsets, rows, offsets[0], sizeof(uint32_t),
                          error);
}

/* What the band's rows from `first` to `end` - 1 take beside the ends of their entries. */
static int64_t bytes_if_packed(const native_writer *self, int64_t first, int64_t end) {
    const int64_t *words = (const int64_t *)self->offsets.data;
    return words[end] - words[first] > UINT32_MAX ? MS_TOO_LARGE
                                                  : 4 * (end - first + words[end] - words[first]);
}

static int64_t bytes_if_csr(const ms_band *band, int64_t first, int64_t end) {
    const ms_block_shape shape = ms_csr_shape(0, band->cols, 0, band->dtype);
    return (ms_block_offset(&band->view, end) - ms_block_offset(&band->view, first)) *
           ms_item_bytes(&shape);
}

static int64_t run_bytes(const native_writer *self, int64_t first, int64_t end) {
    return 4 * (end - first) +
           ms_min(bytes_if_packed(self, first, end), bytes_if_csr(self->band, first, end));
}

static ms_status write_run(native_writer *self, int64_t first, int64_t end, ms_error *error) {
    const ms_band *band = self->band;
    const int64_t *entries = (const int64_t *)band->view.offsets + first, rows = end - first;
    const int64_t *words = (const int64_t *)self->offsets.data + first;
    const bool packed = bytes_if_packed(self, first, end) < bytes_if_csr(band, first, end);
    ms_run_record record = {rows, entries[rows] - entries[0], packed ? words[rows] - words[0] : 0,
                            0};
    for (int64_t k = 0; k < rows; k++)
        record.longest_row = ms_max(record.longest_row, entries[k + 1] - entries[k]);
    ms_buffer_add(&self->runs, &record, sizeof record);
    MS_TRY(write_ends(self, entries, rows, error));
    if (packed) {
        MS_TRY(write_ends(self, words, rows, error));
        return ms_pages_write(&self->pages, self->words.data + 4 * words[0], 4 * record.words,
                              error);
    }
    const ms_row row = ms_band_row(band, first);
    const char *columns = (const char *)band->view.columns + entries[0] * row.column_width;
    MS_TRY(write_narrowed(self, columns, row.column_width, record.entries, 0,
                          ms_csr_shape(0, band->cols, 0, band->dtype).column_width, error));
    return ms_pages_write(&self->pages, row.values, record.entries * ms_width(band->dtype), error);
}

/* What is left of the band is cut into equal runs, as near to the usual size as can be. */
static ms_status write_sparse_band(const ms_band *band, void *state, ms_error *error) {
    native_writer *self = state;
    self->band = band;
    if (!pack_band(self))
        return ms_fail_no_memory(error);
    for (int64_t first = 0, end = 1; first < band->rows; first = end++) {
        const int64_t left = run_bytes(self, first, band->rows);
        const int64_t share = left / ms_max((left + RUN_BYTES / 2) / RUN_BYTES, 1);
        while (end < band->rows && run_bytes(self, first, end + 1) <= share)
            end++;
        MS_TRY(write_run(self, first, end, error));
    }
    return MS_OK;
}

static ms_status write_dense_band(const ms_band *band, void *state, ms_error *error) {
    native_writer *self = state;
    return ms_pages_write(&self->pages, band->view.values, band->nnz * ms_width(band->dtype),
                          error);
}

static ms_status write_parts(const ms_writing *writing, native_writer *self, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    const ms_layout layout = info->layout == MS_DENSE ? MS_DENSE : MS_CSR;
    ms_native_header header = {.version = MS_NATIVE_VERSION};
    memcpy(header.magic, MS_NATIVE_MAGIC, sizeof header.magic);
    if (layout == MS_DENSE)
        MS_TRY(ms_sink_reserve(writing->sink,
                               ms_times(info->rows, info->cols * ms_width(info->dtype)), error));
    MS_TRY(ms_pages_write(&self->pages, &header, sizeof header, error));
    MS_TRY(ms_for_each_band(writing, layout, info->dtype,
                            layout == MS_DENSE ? write_dense_band : write_sparse_band, self,
                            error));
    MS_TRY(ms_native_write_columns(writing, &self->pages, &self->columns, error));
    if (self->runs.failed || self->columns.failed)
        return ms_fail_no_memory(error);
    MS_TRY(ms_pages_write(&self->pages, self->runs.data, self->runs.bytes, error));
    MS_TRY(ms_pages_write(&self->pages, self->columns.data, self->columns.bytes, error));
    ms_native_trailer trailer = {.rows = info->rows,
                                 .cols = info->cols,
                                 .dtype = info->dtype,
                                 .layout = layout,
                                 .run_count = self->runs.bytes / (int64_t)sizeof(ms_run_record),
                                 .column_count =
                                     self->columns.bytes / (int64_t)sizeof(ms_column_record),
                                 .length = self->pages.length + (int64_t)sizeof trailer};
    memcpy(trailer.magic, MS_NATIVE_MAGIC, sizeof trailer.magic);
    return ms_pages_write(&self->pages, &trailer, sizeof trailer, error);
}

ms_status ms_native_write(const ms_writing *writing, ms_error *error) {
    native_writer self = {.pages.sink = writing->sink};
    const ms_status status = write_parts(writing, &self, error);
    ms_buffer *buffers[] = {&self.runs, &self.columns, &self.offsets, &self.words, &self.scratch};
    for (size_t k = 0; k < sizeof buffers / sizeof(ms_buffer *); k++)
        ms_buffer_free(buffers[k]);
    return ms_pages_close(&self.pages, status, error);
}
