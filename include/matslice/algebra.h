/* Transposition and products. */
#ifndef MATSLICE_ALGEBRA_H
#define MATSLICE_ALGEBRA_H

#include <matslice/matrix.h>
#include <matslice/selection.h>

/* A new matrix, bit for bit the transpose: dense if `matrix` is, else CSR, which waits. */
MS_API ms_status ms_matrix_transpose(ms_matrix *matrix, ms_matrix **result, ms_error *error);

typedef struct {
    size_t size;
    ms_selector left_rows; /* the rows of `left` to use, before any transposition */
    bool transpose_left, transpose_right;
} ms_product_options;

/* A new dense matrix, left x right. `left` is dense or CSR and is never densified; `right` is
 * dense. Both have the same floating type, which the result has too. f64 is summed in f64 and the
 * others in f32, never TF32. `right` and the result must fit the budget together. Waits if `left`
 * is CSR whose row offsets are only on the device. */
MS_API ms_status ms_matrix_multiply(ms_matrix *left, ms_matrix *right,
                                    const ms_product_options *options, ms_matrix **result,
                                    ms_error *error);

#endif
