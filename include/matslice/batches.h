/* Minibatches: epochs over a matrix's rows, shuffled, sharded and sliced one batch at a time.
 *
 * The order follows from the options, the epoch and the selected rows, and for a matrix with a row
 * source from the lengths of its rows. Backends, budgets and machines do not change it. Such a
 * matrix is taken in runs of 4 MiB: the runs are shuffled, and then the rows within a window of
 * them, while a thread reads the next window. docs/batches.md says more. */
#ifndef MATSLICE_BATCHES_H
#define MATSLICE_BATCHES_H

#include <matslice/slice.h>
#include <matslice/table.h>

typedef struct ms_batches ms_batches;

typedef struct {
    size_t size;
    int64_t batch_rows; /* at least 1 */
    bool shuffle;
    uint64_t seed;
    /* Ranks with equal options take disjoint shares of each epoch, in equally many batches. One
     * whose last batch would be empty gets one row again for it. A `world_size` of 0 is 1. */
    int64_t rank, world_size;
    bool drop_last; /* only full batches */
    /* How many rows of a source are held and mixed at once, rounded up to whole batches. By default
     * those of 64 runs. If that is all of them, they are shuffled as rows in memory are. */
    int64_t window_rows;
    bool no_prefetch; /* make no batch before it is asked for */
    /* With either of these, an epoch draws as many rows as are selected, with replacement, whatever
     * `shuffle` is. Each has an item for every row of the matrix. Weights are MS_F32 or MS_F64, and
     * not negative. `balance` gives each of its values the same share, and a missing one none. */
    ms_vector weights;
    const ms_column *balance;
    /* NULL, or a matrix of as many rows in the same context. These batches then have the rows that
     * its batches would have with the same options, however the two are stored. */
    ms_matrix *order_of;
    /* The rows will not be wanted again. Otherwise those of a source that does not fit the budgets
     * are kept packed, as far as they then fit. */
    bool one_pass;
} ms_batches_options;

typedef struct {
    size_t size;        /* set by the caller */
    int64_t count;      /* of batches in an epoch; the same on every rank */
    int64_t batch_rows; /* no batch has more */
    int64_t epoch, next_batch;
    bool prefetching; /* it is allowed, the budget has room for it, and it is safe */
    /* Stands for the selected rows and their runs, in 53 bits. Batches with equal options give the
     * same rows in the same order if this is equal too, so a saved position should come with it. */
    int64_t order_hash;
    int64_t cols; /* of a batch */
    ms_dtype dtype;
    ms_layout layout;
    bool changes_unseen; /* the matrix's arrays are borrowed, or lent or planned on for writing */
} ms_batches_info;

/* Batches of the selection, transformed by `slicing` as by ms_matrix_slice, except that a
 * `row_scale` has a value for each row of the matrix. They begin with batch 0 of epoch 0.
 *
 * All arguments are copied, which waits if they are on the device, but a prepared selector must
 * outlive the result. The matrix need not. The caller owns the result. */
MS_API ms_status ms_batches_create(ms_matrix *matrix, const ms_selection *selection,
                                   const ms_slice_options *slicing,
                                   const ms_batches_options *options, ms_batches **batches,
                                   ms_error *error);

/* Waits for the read that is under way, if any. Batches that were handed out stay valid. */
MS_API void ms_batches_destroy(ms_batches *batches);

/* Where the batches have got to. */
MS_API ms_status ms_batches_describe(ms_batches *batches, ms_batches_info *info, ms_error *error);

/* Goes on with a batch, from 0 to `count`, of any epoch. The batches before it are not read. */
MS_API ms_status ms_batches_seek(ms_batches *batches, int64_t epoch, int64_t batch,
                                 ms_error *error);

/* Lists the rows of up to `batch_count` batches of an epoch, from batch `first` on, and reads
 * nothing. `rows` is host memory for that many full batches, and `count` gets how many it holds. */
MS_API ms_status ms_batches_list(ms_batches *batches, int64_t epoch, int64_t first,
                                 int64_t batch_count, int64_t *rows, int64_t *count,
                                 ms_error *error);

/* Sets `batch` to a new matrix, or to NULL at the end of the epoch. `rows` is NULL, or host memory
 * for `batch_rows` numbers, which gets the matrix's row for each row of the batch. After a failure
 * the next call tries the same batch again.
 *
 * A batch has the values that the matrix has at this call. The one after it is enqueued too, and is
 * made again if the matrix is written meanwhile. An export of this batch does not wait for it. */
MS_API ms_status ms_batches_next(ms_batches *batches, ms_matrix **batch, int64_t *rows,
                                 ms_error *error);

/* The same for dense batches, but into the first rows of the caller's buffer, as by
 * ms_matrix_slice_into. That has the `batch_rows`, `cols` and `dtype` of ms_batches_info, or the
 * call fails with MS_ERROR_SHAPE or MS_ERROR_TYPE. `count` gets the batch's rows, or 0 at the end
 * of the epoch. A file is still read ahead, but no batch is made ahead. */
MS_API ms_status ms_batches_next_into(ms_batches *batches, const ms_dense *out, int64_t *rows,
                                      int64_t *count, ms_error *error);

/* The same for the batch's tokens, as from ms_matrix_top_k_into. The batches' transform must leave
 * zeros as they are. To sample anew, give each batch another seed. */
MS_API ms_status ms_batches_next_top_k(ms_batches *batches, const ms_top_k_options *options,
                                       const ms_tokens *out, int64_t *rows, int64_t *count,
                                       ms_error *error);

#endif
