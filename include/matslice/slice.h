/* Reading parts of a matrix: slices, points and reductions. */
#ifndef MATSLICE_SLICE_H
#define MATSLICE_SLICE_H

#include <matslice/matrix.h>
#include <matslice/selection.h>

/* What happens to the selected values on their way out: the steps in the order of the fields,
 * except that clipping comes before the cast to `dtype`.
 *
 * Vectors are MS_F32 or MS_F64, on the host or the device, with one value per row or column of the
 * result; one with NULL data is left out. Arithmetic is in f64 if the matrix or the result is f64,
 * i64 or i32, and else in f32. Cells that CSR does not store stay 0 up to the column shift. */
typedef struct {
    size_t size;
    ms_vector row_scale;
    double normalize; /* instead of row_scale: scale rows to this sum, unless they sum to 0 */
    bool normalize_all_columns; /* take that sum over all columns, not just the selected ones */
    bool log1p;
    ms_vector column_shift; /* added; only for dense results */
    ms_vector column_scale;
    ms_dtype dtype; /* by default the matrix's; f32 for arithmetic on u8 and u16, f64 on i32, i64 */
    ms_layout layout; /* of a new matrix */
    bool drop_names;  /* it gets no names and no tables, which saves reading them from a file */
    /* If `clip` is set, values are held within these, and NaN stays. Unless the result is dense,
     * they must include 0. */
    double clip_low, clip_high;
    bool clip;
} ms_slice_options;

/* Slices into a new matrix: one block if the budget has room for that, else many. A CSR result may
 * also have many if its rows come from a source that would take over half of the budgets.
 *
 * A CSR result waits, to learn its size. It keeps the entries that CSR input stores, zeros too, and
 * the nonzero cells of dense input. Slicing everything converts between layouts and types. Vectors
 * of the options that do not match give MS_ERROR_SHAPE or MS_ERROR_TYPE. */
MS_API ms_status ms_matrix_slice(ms_matrix *matrix, const ms_selection *selection,
                                 const ms_slice_options *options, ms_matrix **result,
                                 ms_error *error);

/* Slices into the caller's buffer, which has the selection's shape and sets the value type. Only
 * its cells are written, never the gaps between rows. It waits if the buffer is on the host. A
 * range of resident data into device memory allocates nothing, unless the buffer overlaps the
 * matrix. Fails with MS_ERROR_SHAPE for another shape. */
MS_API ms_status ms_matrix_slice_into(ms_matrix *matrix, const ms_selection *selection,
                                      const ms_slice_options *options, const ms_dense *out,
                                      ms_error *error);

typedef struct {
    size_t size;
    int64_t k;     /* at least 1 */
    bool sample;   /* take k of a row's cells at random, and not the largest */
    uint64_t seed; /* with the row's place in the result, it decides which */
} ms_top_k_options;

/* Buffers for the results of top_k, with a row for each selected row. The columns and the lengths
 * are MS_I32 or MS_I64. */
typedef struct {
    ms_dense columns, values; /* k wide */
    ms_vector lengths;
} ms_tokens;

/* The k largest cells that are not zero in each row of the slice that ms_matrix_slice would make.
 * They descend, equal ones come in the order of their columns, and NaN comes last. `columns` gets
 * their places among the selected columns, as MS_I64, and `lengths` how many each row has; the rest
 * is -1 and 0. The options must leave zeros as they are. Waits if `lengths` is on the host. */
MS_API ms_status ms_matrix_top_k(ms_matrix *matrix, const ms_selection *selection,
                                 const ms_slice_options *slicing, const ms_top_k_options *options,
                                 ms_matrix **columns, ms_matrix **values, const ms_vector *lengths,
                                 ms_error *error);

/* The same into the caller's buffers, whose values set the type. Waits if any is on the host. */
MS_API ms_status ms_matrix_top_k_into(ms_matrix *matrix, const ms_selection *selection,
                                      const ms_slice_options *slicing,
                                      const ms_top_k_options *options, const ms_tokens *out,
                                      ms_error *error);

/* values[k] = matrix[rows[k], cols[k]]. The indices are as in ms_select_list, and `values` has the
 * matrix's type. Waits if `values` is on the host. Vectors that do not match give MS_ERROR_SHAPE or
 * MS_ERROR_TYPE, and values within the matrix's own memory MS_ERROR_ARGUMENT. */
MS_API ms_status ms_matrix_lookup(ms_matrix *matrix, const ms_vector *rows, const ms_vector *cols,
                                  const ms_vector *values, ms_error *error);

typedef enum {
    MS_ROW_SUM = 0,
    MS_COLUMN_SUM,
    MS_COLUMN_MEAN,
    MS_COLUMN_VARIANCE, /* the mean squared deviation, as NumPy's var */
    MS_ROW_COUNT,       /* of the cells that are not zero */
    MS_COLUMN_COUNT,
} ms_reduction;

/* Reduces a selection, after the row scale, log1p and clipping of `options`, to one MS_F32 or
 * MS_F64 per row or column of it. Sums are taken in f64; those of columns may differ in their last
 * bits from run to run. Waits. An `out` that does not match gives MS_ERROR_SHAPE or
 * MS_ERROR_TYPE. */
MS_API ms_status ms_matrix_reduce(ms_matrix *matrix, const ms_selection *selection,
                                  const ms_slice_options *options, ms_reduction reduction,
                                  const ms_vector *out, ms_error *error);

/* One result of a reduction, and where it goes. */
typedef struct {
    ms_reduction reduction;
    ms_vector out;
} ms_figure;

typedef struct {
    size_t size;
    /* If `group_count` is not 0, the figures of columns are taken over each group of rows, and an
     * `out` has those of group 0 first. `groups` has an MS_I32 or MS_I64 for each selected row,
     * which is below the count, or -1 for a row in no group. */
    int64_t group_count;
    ms_vector groups;
    double ddof; /* a variance is divided by the number of rows less this */
} ms_reduce_options;

/* As ms_matrix_reduce, but for `count` figures from one pass, so that a file is read once. The
 * arithmetic of `slicing` is in f64 if any `out` is. The mean and the variance of no rows are NaN.
 * A group outside the count gives MS_ERROR_INDEX. */
MS_API ms_status ms_matrix_reduce_figures(ms_matrix *matrix, const ms_selection *selection,
                                          const ms_slice_options *slicing,
                                          const ms_reduce_options *options,
                                          const ms_figure *figures, int64_t count, ms_error *error);

#endif
