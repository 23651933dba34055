#include "io/formats/bands.h"

#include "base/threads.h"
#include "runtime/bounds.h"

#include <matslice/batches.h>

#include <math.h>

/* Values in a band, on average. As text they take about twenty times as many bytes. */
enum { BAND_VALUES = 1 << 20, PIECES_PER_BAND = 32 };

/* A band is smaller if the host budget has fewer bytes than this for each of its values. */
enum { BUDGET_BYTES_PER_VALUE = 64 };

typedef struct {
    ms_buffer offsets, columns, values;
} band_arrays;

void ms_writing_select(ms_writing *writing, const ms_selection *selection, int64_t rows,
                       int64_t cols) {
    ms_matrix_info *info = &writing->info;
    writing->selection = selection;
    info->nnz = ms_times(info->nnz / ms_max(info->rows, 1), rows);
    info->rows = rows;
    info->cols = cols;
}

static ms_status download(ms_matrix *rows, band_arrays *arrays, ms_band *band, ms_error *error) {
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_describe(rows, &info, error));
    band->nnz = info.nnz;
    band->view =
        (ms_block_view){.values = ms_buffer_resize(&arrays->values, info.nnz, ms_width(info.dtype)),
                        .row_stride = info.cols};
    if (info.layout == MS_CSR) {
        band->view.layout = MS_LAYOUT_CSR;
        band->view.offsets =
            ms_buffer_resize(&arrays->offsets, info.rows + 1, band->view.offset_width = 8);
        band->view.columns =
            ms_buffer_resize(&arrays->columns, info.nnz, band->view.column_width = 4);
    }
    if (arrays->values.failed || arrays->offsets.failed || arrays->columns.failed)
        return ms_fail_no_memory(error);
    const ms_dense dense = {info.rows, info.cols, info.dtype, MS_HOST, band->view.values, 0};
    ms_csr csr = {info.rows, info.cols, info.nnz,           info.dtype,         MS_HOST,
                  MS_I64,    MS_I32,    band->view.offsets, band->view.columns, band->view.values};
    if (info.layout != MS_CSR)
        return ms_matrix_download_dense(rows, &dense, error);
    MS_TRY(ms_matrix_download_csr(rows, &csr, error));
    band->nnz = csr.nnz; /* rows that were still in their source may have had fewer */
    return MS_OK;
}

static bool is_in_memory(const ms_matrix_info *info) {
    return ms_max(info->host_bytes, info->device_bytes) == info->bytes;
}

/* Batches read a file ahead on many threads. A matrix that is one band as it is needs none. */
static ms_status open_batches(const ms_writing *writing, ms_layout layout, ms_dtype dtype,
                              int64_t band_rows, ms_batches **batches, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    const ms_slice_options slicing = {
        .size = sizeof slicing, .dtype = dtype, .layout = layout, .drop_names = true};
    const ms_batches_options options = {
        .size = sizeof options, .batch_rows = band_rows, .no_prefetch = true, .one_pass = true};
    if (!writing->selection && band_rows >= info->rows && layout == info->layout &&
        dtype == info->dtype && is_in_memory(info))
        return MS_OK;
    return ms_batches_create(writing->matrix, writing->selection, &slicing, &options, batches,
                             error);
}

ms_status ms_for_each_band(const ms_writing *writing, ms_layout layout, ms_dtype dtype,
                           ms_band_callback *callback, void *state, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    const int64_t row_values = layout == MS_DENSE ? info->cols : info->nnz / ms_max(info->rows, 1);
    const int64_t budget = ms_context_host_budget(ms_matrix_context(writing->matrix));
    const int64_t band_values = ms_min(BAND_VALUES, budget / BUDGET_BYTES_PER_VALUE);
    const int64_t band_rows = ms_max(band_values / (row_values + 1), 1);
    ms_batches *batches = NULL;
    MS_TRY(open_batches(writing, layout, dtype, band_rows, &batches, error));
    const int limit = ms_limit_threads_for(ms_matrix_context(writing->matrix));
    band_arrays arrays = {0};
    ms_status status = MS_OK;
    for (int64_t first = 0; first < info->rows && status == MS_OK; first += band_rows) {
        ms_band band = {first, ms_min(band_rows, info->rows - first), info->cols, 0, dtype, {0}};
        ms_matrix *rows = NULL;
        if (batches)
            status = ms_batches_next(batches, &rows, NULL, error);
        if (status == MS_OK)
            status = download(rows ? rows : writing->matrix, &arrays, &band, error);
        ms_matrix_destroy(rows);
        if (status == MS_OK)
            status = callback(&band, state, error);
        if (status == MS_OK)
            status = ms_report_progress(&writing->observer, first + band.rows, info->rows, error);
    }
    (void)ms_limit_threads(limit);
    ms_batches_destroy(batches);
    ms_buffer_free(&arrays.offsets);
    ms_buffer_free(&arrays.columns);
    ms_buffer_free(&arrays.values);
    return status;
}

static ms_status add_entries(const ms_band *band, void *nnz, ms_error *error) {
    (void)error;
    *(int64_t *)nnz += band->nnz;
    return MS_OK;
}

ms_status ms_bands_count(const ms_writing *writing, int64_t *nnz, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    /* Rows that are still in their source may hold repeats. */
    const bool known = !writing->selection && info->layout == MS_CSR && is_in_memory(info);
    *nnz = known ? info->nnz : 0;
    return known ? MS_OK : ms_for_each_band(writing, MS_CSR, info->dtype, add_entries, nnz, error);
}

void ms_print_value(const ms_writing *writing, const void *values, ms_dtype dtype, int64_t k,
                    ms_buffer *text) {
    const double value = writing->options.systemds ? ms_value_load(values, dtype, k) : 0;
    if (isfinite(value))
        ms_buffer_add_value(text, values, dtype, k);
    else
        ms_buffer_add_text(text, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

typedef struct {
    ms_sink *sink;
    ms_row_printer *printer;
    const void *style;
} printing;

typedef struct {
    const printing *work;
    const ms_band *band;
    ms_buffer *pieces;
} band_text;

static void print_pieces(const void *state, ms_share share) {
    const band_text *self = state;
    const ms_band *band = self->band;
    for (int64_t piece = share.first; piece < share.end; piece++) {
        ms_buffer text = {0};
        for (int64_t k = band->rows * piece / PIECES_PER_BAND;
             k < band->rows * (piece + 1) / PIECES_PER_BAND; k++)
            self->work->printer(self->work->style, band, k, &text);
        self->pieces[piece] = text;
    }
}

static ms_status print_band(const ms_band *band, void *state, ms_error *error) {
    const printing *work = state;
    ms_buffer pieces[PIECES_PER_BAND];
    ms_parallel_for(PIECES_PER_BAND, band->nnz > BAND_VALUES / 64 ? 1 : PIECES_PER_BAND,
                    print_pieces, &(band_text){work, band, pieces});
    ms_status status = MS_OK;
    for (int piece = 0; piece < PIECES_PER_BAND; piece++) {
        if (status == MS_OK)
            status = ms_sink_drain(work->sink, &pieces[piece], error);
        ms_buffer_free(&pieces[piece]);
    }
    return status;
}

ms_status ms_bands_print(const ms_writing *writing, ms_layout layout, ms_row_printer *printer,
                         const void *style, ms_error *error) {
    printing work = {writing->sink, printer, style};
    return ms_for_each_band(writing, layout, writing->info.dtype, print_band, &work, error);
}
