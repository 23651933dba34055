#include "cli/commands/widen.h"

#include "cli/terminal.h"
#include "cli/values.h"
#include "failure.h"

#include <matslice/slice.h>

#include <stdlib.h>

static ms_dtype next_wider(ms_dtype dtype) {
    switch (dtype) {
    case MS_U8: return MS_U16;
    case MS_U16: return MS_I32;
    case MS_I32: return MS_I64;
    case MS_F16: return MS_F32;
    default: return MS_F64;
    }
}

ms_status narrowest_type(ms_matrix *values, ms_dtype dtype, ms_dtype *narrowest, ms_error *error) {
    ms_status status = MS_OK;
    while ((status = ms_matrix_check_fit(values, dtype, error)) == MS_ERROR_RANGE &&
           dtype != MS_F64)
        dtype = next_wider(dtype);
    *narrowest = dtype;
    return status;
}

static ms_status check_exact_in_f64(const ms_csr *band, int64_t first_row, void *state,
                                    ms_error *error) {
    (void)first_row;
    const input *integers = state;
    for (int64_t k = 0; k < band->nnz; k++) {
        const int64_t value = ((const int64_t *)band->values)[k];
        if ((double)value >= 0x1p63 || (int64_t)(double)value != value)
            return fail(error, MS_ERROR_RANGE,
                        "%s would have to become f64, which cannot hold its value %" PRId64
                        "; --dtype f64 rounds it",
                        integers->name, value);
    }
    return MS_OK;
}

ms_status widen(input *target, ms_layout layout, ms_dtype dtype, ms_error *error) {
    const ms_dtype own = target->info.dtype;
    if (own == MS_I64 && dtype == MS_F64)
        TRY(for_each_band(target->matrix, check_exact_in_f64, target, error));
    if (dtype != own)
        say("note: the %s values of %s become %s, to take %s; --dtype sets the type",
            ms_dtype_name(own), target->name, ms_dtype_name(dtype),
            is_floating(dtype) && !is_floating(own) ? "fractions" : "the new ones");
    return convert_in_place(&target->matrix, layout, dtype, error);
}

static int compare_places(const void *a, const void *b, void *rows) {
    const int64_t i = *(const int64_t *)a, j = *(const int64_t *)b, *row = rows;
    return row[i] != row[j] ? (row[i] > row[j]) - (row[i] < row[j]) : (i > j) - (i < j);
}

/* Returns whether it overflowed. The other operations leave one of their operands. */
static bool apply(ms_scatter_op op, int64_t *cell, int64_t update) {
    switch (op) {
    case MS_SCATTER_ADD: return __builtin_add_overflow(*cell, update, cell);
    case MS_SCATTER_SUBTRACT: return __builtin_sub_overflow(*cell, update, cell);
    case MS_SCATTER_MULTIPLY: return __builtin_mul_overflow(*cell, update, cell);
    default: return false;
    }
}

/* `cells` has the table's row for each update. The first of each row's copies gets its result. */
static ms_status fold(const ms_vector *rows, const ms_dense *updates, ms_scatter_op op,
                      int64_t *cells, ms_error *error) {
    const int64_t *row = rows->data, *update = updates->values, cols = updates->cols;
    int64_t *places = calloc((size_t)rows->count + 1, sizeof *places);
    if (!places)
        return fail_no_memory(error);
    for (int64_t k = 0; k < rows->count; k++)
        places[k] = k;
    qsort_r(places, (size_t)rows->count, sizeof *places, compare_places, rows->data);
    ms_status status = MS_OK;
    for (int64_t k = 0, first = 0; k < rows->count && status == MS_OK; k++) {
        first = k > 0 && row[places[k]] == row[first] ? first : places[k];
        for (int64_t j = 0; j < cols && status == MS_OK; j++)
            if (apply(op, &cells[first * cols + j], update[places[k] * cols + j]))
                status = fail(error, MS_ERROR_RANGE,
                              "the result in row %" PRId64 ", column %" PRId64
                              " does not fit i64; --dtype f64 rounds it",
                              row[first], j);
    }
    free(places);
    return status;
}

static bool all_fit(const ms_dense *cells, ms_dtype dtype) {
    return ms_vector_check_fit(
               &(ms_vector){cells->values, cells->rows * cells->cols, cells->dtype, MS_HOST}, dtype,
               NULL) == MS_OK;
}

ms_status scatter_fits(ms_matrix *table, const ms_vector *rows, const ms_dense *updates,
                       ms_scatter_op op, bool *fits, ms_error *error) {
    ms_dense cells = *updates;
    if (!(cells.values = calloc((size_t)(cells.rows * cells.cols) + 1, sizeof(int64_t))))
        return fail_no_memory(error);
    ms_status status = ms_matrix_slice_into(table, &(ms_selection){.rows = ms_select_list(*rows)},
                                            NULL, &cells, error);
    if (status == MS_OK)
        status = fold(rows, updates, op, cells.values, error);
    *fits = all_fit(updates, info_of(table).dtype) && all_fit(&cells, info_of(table).dtype);
    free(cells.values);
    return status;
}
