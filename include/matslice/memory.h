/* Controlling residency. None of this is needed for correct results: blocks go to the device on
 * first use and leave when room is needed. ms_matrix_describe says where a matrix is. */
#ifndef MATSLICE_MEMORY_H
#define MATSLICE_MEMORY_H

#include <matslice/matrix.h>
#include <matslice/selection.h>

/* Starts uploading the blocks that hold `rows` (NULL for all), as many as fit, on the context's
 * copy stream. Work enqueued later overlaps with the upload until it needs one of them. The copy of
 * a borrowed host array, made here or by a pin, is a snapshot: it lasts until it is evicted. */
MS_API ms_status ms_matrix_prefetch(ms_matrix *matrix, const ms_selector *rows, ms_error *error);

/* Uploads the matrix and keeps it on the device until as many calls of ms_matrix_unpin. Fails with
 * MS_ERROR_MEMORY if it does not fit. */
MS_API ms_status ms_matrix_pin(ms_matrix *matrix, ms_error *error);

/* Fails with MS_ERROR_STATE if the matrix is not pinned. */
MS_API ms_status ms_matrix_unpin(ms_matrix *matrix, ms_error *error);

/* Takes the matrix off the device, waiting if changes must be written back. Borrowed device arrays
 * stay. Fails with MS_ERROR_STATE if some of it is pinned or leased. */
MS_API ms_status ms_matrix_evict(ms_matrix *matrix, ms_error *error);

/* Packs the matrix's CSR rows where that makes them smaller: about five times for counts. No value
 * changes, and the layout stays MS_CSR. Rows are read from their source for it, and borrowed ones
 * are copied. A write unpacks the blocks that it touches, and a lease all of them. Waits. Fails
 * with MS_ERROR_STATE if a plan or a writable lease relies on the matrix. After a failure, rows
 * from a source are left there, and some of the others may be packed. */
MS_API ms_status ms_matrix_pack(ms_matrix *matrix, ms_error *error);

/* Gives the memory that is kept for reuse back to the driver, the allocator or the system.
 * Waits. */
MS_API ms_status ms_context_trim(ms_context *context, ms_error *error);

/* Changes the budget on the device, as if the context had been given that one. It evicts blocks
 * until the rest fit, gives their memory back, and waits. If what is pinned or leased does not fit,
 * it fails with MS_ERROR_MEMORY and the budget stays. */
MS_API ms_status ms_context_set_budget(ms_context *context, int64_t budget_bytes, ms_error *error);

/* A copy of the matrix and its names in another context, which may be on another device. The values
 * pass through host memory, outside the budgets. A stack of dense and CSR blocks becomes CSR.
 * Waits.
 */
MS_API ms_status ms_matrix_copy_to(ms_matrix *matrix, ms_context *context, ms_matrix **copy,
                                   ms_error *error);

/* A loan of a matrix's device arrays. They stay put until the lease ends, even if the matrix is
 * destroyed. */
typedef struct ms_lease ms_lease;

typedef struct {
    size_t size;
    bool writable; /* the holder may change values, though never offsets or columns */
    /* MS_I32 or MS_I64 for CSR offsets and columns, converted into arrays of the lease if they are
     * stored otherwise. By default they are lent as stored. */
    ms_dtype index_type;
    /* Lend exactly one block. A matrix of several is first made into one, and stays so. */
    bool joined;
} ms_lease_options;

/* One block of a lease: the rows from `first_row` on, in `dense` or in `csr`. */
typedef struct {
    size_t size; /* set by the caller */
    int64_t first_row;
    ms_layout layout;
    ms_dense dense;
    ms_csr csr;
} ms_lease_block;

/* Uploads the matrix and lends it. The arrays are ready in the order of the context's current
 * stream. The caller owns the lease. Fails with MS_ERROR_MEMORY if the matrix does not fit. */
MS_API ms_status ms_matrix_lease(ms_matrix *matrix, const ms_lease_options *options,
                                 ms_lease **lease, ms_error *error);

/* 0 for NULL. */
MS_API int64_t ms_lease_block_count(const ms_lease *lease);

/* The arrays are valid as long as the lease. Fails with MS_ERROR_INDEX if it has no such block. */
MS_API ms_status ms_lease_describe(const ms_lease *lease, int64_t index, ms_lease_block *block,
                                   ms_error *error);

/* Notes that the work enqueued so far completes the matrix. Unless it is used again in between, an
 * export then makes its consumer wait for that work alone, and not for what was enqueued later. */
MS_API ms_status ms_matrix_mark_ready(ms_matrix *matrix, ms_error *error);

/* Ends the lease once the work now enqueued on `stream` is done, without waiting for it. NULL is
 * the context's current stream. */
MS_API void ms_lease_end(ms_lease *lease, void *stream);

#endif
