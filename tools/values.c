#include "values.h"

#include "failure.h"
#include "terminal.h"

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

void warn_of_promotion(const char *name, ms_dtype from) {
    say("note: the %s values of %s become f64, to take fractions; --dtype sets the type",
        ms_dtype_name(from), name);
}
