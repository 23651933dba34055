/* Matrices: making them, asking about them, and reading them back. */
#ifndef MATSLICE_MATRIX_H
#define MATSLICE_MATRIX_H

#include <matslice/arrays.h>
#include <matslice/context.h>

/* A list of row blocks, each dense or canonical CSR (sorted, no repeats). Whoever receives one
 * through an `ms_matrix **` owns it. */
typedef struct ms_matrix ms_matrix;

typedef struct {
    size_t size; /* set by the caller */
    int64_t rows, cols;
    int64_t nnz; /* stored values, zeros included: every cell of a dense block */
    ms_dtype dtype;
    ms_layout layout;
    int64_t blocks;
    int64_t bytes;           /* what all of it takes on the device */
    int64_t device_bytes;    /* the part of `bytes` that is valid on the device */
    int64_t host_bytes;      /* ... on the host; the rest is only in its source */
    int64_t pinned_bytes;    /* ... that is pinned or leased */
    bool borrowed;           /* some of it is the caller's arrays */
    int64_t read_only_bytes; /* of those arrays, which it would copy before writing */
    /* What its packed rows take, and how much more they would as CSR. They may be a part of
     * `bytes`, or copies that are kept of a file's rows, which the fields above leave out. */
    int64_t packed_bytes, saved_bytes;
} ms_matrix_info;

/* These three copy, so the arrays are the caller's again on return. Sparse input is validated and
 * sorted, repeats are summed, and stored zeros are kept. Host input reaches the device when it is
 * first used. They wait if the input is on the device. Arrays that are not valid are refused, with
 * the place of the flaw; a sum that does not fit the type gives MS_ERROR_RANGE. */
MS_API ms_status ms_matrix_from_dense(ms_context *context, const ms_dense *dense,
                                      ms_matrix **matrix, ms_error *error);
MS_API ms_status ms_matrix_from_csr(ms_context *context, const ms_csr *csr, ms_matrix **matrix,
                                    ms_error *error);
MS_API ms_status ms_matrix_from_coo(ms_context *context, const ms_coo *coo, ms_matrix **matrix,
                                    ms_error *error);

typedef struct {
    size_t size;
    bool forbid_copy; /* fail with MS_ERROR_ARGUMENT rather than convert */
    /* Called once, when no matrix needs the arrays any more and the work on them is done; not if
     * the call fails. It may call matslice, as the deleter of another export would. */
    void (*release)(void *state);
    void *state;
    bool read_only; /* the matrix copies the arrays before it writes */
} ms_borrow_options;

/* These two use the caller's arrays in place, on the host or the device. The arrays must outlive
 * the matrix, what is stacked or leased from it, and the work enqueued on it. Writes to a dense
 * matrix go through to them. The caller may change the values between calls; on the device, in
 * stream order. A GPU therefore keeps no copy of host arrays, and every call uploads the rows that
 * it needs. For arrays that do not change, ms_matrix_prefetch and ms_matrix_pin make a copy that
 * stays, as a plan or a lease does while it lasts.
 *
 * CSR is validated, which waits if it is on the device. If it is not canonical, or has 64-bit
 * columns, it is converted as by ms_matrix_from_csr and the caller's arrays stay as they were. */
MS_API ms_status ms_matrix_borrow_dense(ms_context *context, const ms_dense *dense,
                                        const ms_borrow_options *options, ms_matrix **matrix,
                                        ms_error *error);
MS_API ms_status ms_matrix_borrow_csr(ms_context *context, const ms_csr *csr,
                                      const ms_borrow_options *options, ms_matrix **matrix,
                                      ms_error *error);

/* What reading has taken, for the statistics. */
typedef struct {
    int64_t file_bytes;    /* as they are stored, so after compression */
    double decode_seconds; /* of the time, what went into anything but waiting for those bytes */
} ms_read_cost;

/* Some rows that a source is asked for, and where they go. */
typedef struct {
    int64_t first_row, rows;
    /* For CSR: rows + 1 offsets from 0, as the source's own give them. A source that leaves entries
     * out packs the rest together, and lowers these. */
    int64_t *offsets;
    void *columns;
    ms_dtype column_type; /* MS_U16 or MS_I32; a column that does not fit it is an error */
    void *values;
    ms_read_cost cost; /* zeros, to which the source may add */
} ms_row_request;

/* Rows that are read when they are needed, such as those of a large file. It has either `read` or
 * `fill`. Both may be called from any thread, and must not call into the context. */
typedef struct {
    size_t size;
    int64_t rows, cols;
    ms_dtype dtype;
    const int64_t *offsets; /* rows + 1 CSR offsets, valid until `close`; NULL for dense rows */
    /* Fills `values`, and for CSR `columns`, with the rows from `first_row` on. Entries may be
     * unsorted or repeated. Calls never overlap. */
    ms_status (*read)(void *state, int64_t first_row, int64_t rows, int64_t *columns, void *values,
                      ms_error *error);
    void (*close)(void *state); /* may be NULL; not called if ms_matrix_from_source fails */
    void *state;
    /* The faster way to do the same: many threads call it at once, and it writes columns as they
     * will be stored. */
    ms_status (*fill)(void *state, ms_row_request *request, ms_error *error);
    bool transposed; /* its rows are the matrix's columns, as in CSC or in Fortran's order */
    /* NULL, or what to call it in a message about rows that it gave; valid until `close`. */
    const char *name;
} ms_row_source;

/* A matrix whose blocks are read on first use and dropped again under the host budget. Its `nnz`
 * counts the repeats in blocks that have not been read yet.
 *
 * The matrix of a `transposed` source has no blocks at first. Slices, reductions and lookups of
 * some of its columns read only those, and its transpose is lazy. Any other use turns it once, as
 * ms_matrix_transpose would, and may fail as that does. */
MS_API ms_status ms_matrix_from_source(ms_context *context, const ms_row_source *source,
                                       ms_matrix **matrix, ms_error *error);

/* The rows of `parts`, one after another, with no copy: blocks are shared until either side writes
 * to them. Only a write through to borrowed arrays shows in the stack. The parts have one context,
 * width and value type, and no writable lease or scatter plan. Otherwise it fails with
 * MS_ERROR_ARGUMENT, MS_ERROR_SHAPE, MS_ERROR_TYPE or MS_ERROR_STATE.
 *
 * Columns are aligned with those of the first part that names them, as by ms_matrix_align, which
 * copies a part whose order differs. The stack has the kinds of names that every part has, the
 * columns of all their row tables, and the first column table. */
MS_API ms_status ms_matrix_stack(ms_matrix *const *parts, int64_t count, ms_matrix **matrix,
                                 ms_error *error);

/* Work that is already enqueued on the matrix still completes. Waits for it only if it reads the
 * matrix's host memory, or a borrower is to be told. */
MS_API void ms_matrix_destroy(ms_matrix *matrix);

/* What the matrix is, and where it is now. */
MS_API ms_status ms_matrix_describe(ms_matrix *matrix, ms_matrix_info *info, ms_error *error);

/* The context that the matrix was made from; valid as long as the matrix. */
MS_API ms_context *ms_matrix_context(const ms_matrix *matrix);

/* ms_vector_check_fit for a matrix, naming the first cell that does not fit. Waits if the values
 * are only on the device, unless their type settles the matter. */
MS_API ms_status ms_matrix_check_fit(ms_matrix *matrix, ms_dtype dtype, ms_error *error);

/* Writes any matrix to host memory of its shape, cast to `dense->dtype`. Waits. Fails with
 * MS_ERROR_SHAPE for another shape. */
MS_API ms_status ms_matrix_download_dense(ms_matrix *matrix, const ms_dense *dense,
                                          ms_error *error);

/* Writes a CSR matrix to host arrays of its shape and value type, with the caller's index types.
 * `csr->nnz` is the arrays' capacity on entry and the number of entries on return. Waits. Fails
 * with MS_ERROR_SHAPE or MS_ERROR_TYPE if the arrays cannot hold it. */
MS_API ms_status ms_matrix_download_csr(ms_matrix *matrix, ms_csr *csr, ms_error *error);

#endif
