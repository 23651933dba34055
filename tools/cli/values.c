#include "cli/values.h"

#include "failure.h"

#include <matslice/slice.h>

#include <stdlib.h>

bool is_floating(ms_dtype dtype) {
    return dtype == MS_F64 || dtype == MS_F32 || dtype == MS_F16 || dtype == MS_BF16;
}

ms_matrix_info info_of(ms_matrix *matrix) {
    ms_matrix_info info = {.size = sizeof info};
    (void)ms_matrix_describe(matrix, &info, NULL);
    return info;
}

ms_status download_cells(ms_matrix *matrix, ms_dtype dtype, ms_dense *cells, ms_error *error) {
    const ms_matrix_info info = info_of(matrix);
    const size_t row_bytes = (size_t)info.cols * ms_dtype_size(dtype);
    *cells = (ms_dense){.rows = info.rows, .cols = info.cols, .dtype = dtype};
    cells->values = calloc(info.rows ? (size_t)info.rows : 1, row_bytes ? row_bytes : 1);
    if (!cells->values)
        return fail(error, MS_ERROR_MEMORY, "the host has no room for %" PRId64 " x %" PRId64 " %s",
                    info.rows, info.cols, ms_dtype_name(dtype));
    const ms_status status = ms_matrix_download_dense(matrix, cells, error);
    if (status != MS_OK)
        free(cells->values);
    return status;
}

static void free_entries(ms_csr *entries) {
    free(entries->offsets);
    free(entries->columns);
    free(entries->values);
}

static ms_status download_entries(ms_matrix *matrix, int64_t first, int64_t end, ms_csr *entries,
                                  ms_error *error) {
    const ms_slice_options options = {.size = sizeof options, .layout = MS_CSR, .drop_names = true};
    ms_matrix *rows = NULL;
    TRY(ms_matrix_slice(matrix, &(ms_selection){.rows = ms_select_range(first, end, 1)}, &options,
                        &rows, error));
    const ms_matrix_info info = info_of(rows);
    *entries = (ms_csr){info.rows,
                        info.cols,
                        info.nnz,
                        info.dtype,
                        MS_HOST,
                        MS_I64,
                        MS_I32,
                        calloc((size_t)info.rows + 1, sizeof(int64_t)),
                        calloc((size_t)info.nnz + 1, sizeof(int32_t)),
                        calloc((size_t)info.nnz + 1, ms_dtype_size(info.dtype))};
    const ms_status status = entries->offsets && entries->columns && entries->values
                                 ? ms_matrix_download_csr(rows, entries, error)
                                 : fail_no_memory(error);
    if (status != MS_OK)
        free_entries(entries);
    ms_matrix_destroy(rows);
    return status;
}

ms_status for_each_band(ms_matrix *matrix, band_visitor *visit, void *state, ms_error *error) {
    enum { BAND_VALUES = 1 << 20 };
    const ms_matrix_info info = info_of(matrix);
    const int64_t band_rows = BAND_VALUES / (info.nnz / (info.rows + 1) + 1) + 1;
    for (int64_t first = 0; first < info.rows; first += band_rows) {
        ms_csr band;
        TRY(download_entries(matrix, first, first + band_rows, &band, error));
        const ms_status status = visit(&band, first, state, error);
        free_entries(&band);
        TRY(status);
    }
    return MS_OK;
}

ms_status convert_in_place(ms_matrix **matrix, ms_layout layout, ms_dtype dtype, ms_error *error) {
    const ms_matrix_info info = info_of(*matrix);
    if (info.layout == layout && info.dtype == dtype)
        return MS_OK;
    const ms_slice_options options = {.size = sizeof options, .dtype = dtype, .layout = layout};
    ms_matrix *converted = NULL;
    TRY(ms_matrix_slice(*matrix, NULL, &options, &converted, error));
    ms_matrix_destroy(*matrix);
    *matrix = converted;
    return MS_OK;
}
