/* Copying a matrix to another context, by way of the host. */
#include "io/formats/contents.h"

#include <matslice/memory.h>
#include <matslice/slice.h>

static ms_status download_any(ms_matrix *matrix, ms_contents *arrays, ms_error *error) {
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_describe(matrix, &info, error));
    if (info.layout != MS_MIXED)
        return ms_contents_download(matrix, arrays, error);
    const ms_slice_options as_csr = {.size = sizeof as_csr, .layout = MS_CSR, .drop_names = true};
    ms_matrix *sparse = NULL;
    MS_TRY(ms_matrix_slice(matrix, NULL, &as_csr, &sparse, error));
    const ms_status status = ms_contents_download(sparse, arrays, error);
    ms_matrix_destroy(sparse);
    return status;
}

static ms_status copy_names(ms_matrix *from, ms_matrix *to, ms_error *error) {
    for (ms_names_kind kind = MS_ROW_NAMES; kind <= MS_QUERY_IDS; kind++) {
        ms_names *names = NULL;
        MS_TRY(ms_matrix_names(from, kind, &names, error));
        const ms_status status = ms_matrix_set_names(to, kind, names, error);
        ms_names_destroy(names);
        MS_TRY(status);
    }
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++) {
        ms_table *table = NULL;
        MS_TRY(ms_matrix_table(from, axis, &table, error));
        const ms_status status = ms_matrix_set_table(to, axis, table, error);
        ms_table_destroy(table);
        MS_TRY(status);
    }
    return MS_OK;
}

ms_status ms_matrix_copy_to(ms_matrix *matrix, ms_context *context, ms_matrix **copy,
                            ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(context, error);
    MS_REQUIRE(copy, error);
    ms_contents arrays = {0};
    ms_matrix *made = NULL;
    ms_status status = download_any(matrix, &arrays, error);
    if (status == MS_OK)
        status = ms_contents_load(&arrays, context, &(ms_read_options){0}, &made, error);
    ms_contents_free(&arrays);
    if (status == MS_OK)
        status = copy_names(matrix, made, error);
    if (status == MS_OK)
        *copy = made;
    else
        ms_matrix_destroy(made);
    return status;
}
