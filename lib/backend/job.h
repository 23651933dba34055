/* Jobs: everything that a backend can be asked to compute.
 *
 * A job is a plain value. It is validated, all of its addresses are usable on the device, and it
 * has at least one row. It may be copied, run later, and run again. */
#pragma once

#include "backend/assign.h"
#include "backend/cbow.h"
#include "backend/graph.h"
#include "backend/packing.h"
#include "backend/reduce.h"
#include "backend/region.h"
#include "backend/top_k.h"
#include "base/fit.h"

#include <matslice/update.h>

/* SLICE: out[i, j] = transform(cell (i, j)).
 * TRANSPOSE: out[j, i] = cell (i, j), of dense blocks and a run of columns.
 * LOOKUP: out[k] = cell (k, k).
 * In SLICE and LOOKUP, a cell whose row or column is a bad index gets ms_bad_index_bits. */
typedef struct {
    void *out;
    int64_t out_stride;
    ms_transform transform;
    ms_normalization normalization; /* only for SLICE, and in place of a row scale */
    ms_region region;
} ms_slice_job;

/* Does a LOOKUP's point k, if it is in a packed row. */
MS_INLINE void ms_look_up_packed(const ms_slice_job *job, int64_t k, int width) {
    const ms_matrix_view *matrix = &job->region.matrix;
    const ms_row_words words = ms_view_words(matrix, ms_axis_at(&job->region.rows, k));
    const int64_t column = ms_axis_at(&job->region.cols, k);
    const ms_packed_row row = ms_packed_row_read(words.words, words.count, width);
    if (words.words && column >= 0)
        ms_bits_store(job->out, width, k,
                      ms_packed_find(&row, matrix->dtype, (int32_t)matrix->cols, (int32_t)column));
}

/* COUNT_ENTRIES: offsets[i] = the entries kept in the rows before i, for i from 0 to the row count.
 * *total is the last of them.
 * SLICE_CSR: writes the block of those entries. It takes the offsets and workspace as COUNT_ENTRIES
 * left them. */
typedef struct {
    ms_region region;
    ms_transform transform;
    bool drop_zeros; /* stored ones too; those of dense rows are always dropped */
    int64_t *offsets, *total;
    /* Only for SLICE_CSR: */
    int64_t nnz;
    ms_block_view out;
    void *count_workspace;
} ms_slice_csr_job;

/* Whether a row's entries arrive out of order, so that SLICE_CSR has to sort them. */
MS_INLINE bool ms_slice_csr_sorts(const ms_slice_csr_job *job) {
    return job->region.cols.list && !job->region.map.rising && !job->region.matrix.dense;
}

/* Fills in the map's arrays. They lie in `memory`, and are empty when all of that is 0xff. */
typedef struct {
    ms_axis cols;
    ms_column_map map;
    void *memory;
    int64_t bytes;
} ms_map_job;

/* to[k] = from[k] - base, between index widths. */
typedef struct {
    const void *from;
    void *to;
    int from_width, to_width;
    int64_t count, base;
} ms_reindex_job;

/* ranks[k] = how many indices of a sorted axis are below bounds[k]. */
typedef struct {
    ms_axis sorted;
    const int64_t *bounds;
    int64_t *ranks;
    int64_t count;
} ms_rank_job;

/* *invalid = whether the arrays are anything but valid, canonical CSR. They may hold anything. */
typedef struct {
    ms_block_view block;
    int64_t rows, cols, nnz;
    int64_t *invalid;
} ms_check_job;

/* Sets *out_of_range to 1 if the range does not hold one of the values, and else leaves it. */
typedef struct {
    ms_dense values;
    ms_value_range range;
    int64_t *out_of_range;
} ms_fit_job;

/* `out` = the transpose of all of a CSR matrix. Rows number below 2^31, and on a GPU entries too.
 */
typedef struct {
    ms_matrix_view matrix;
    ms_block_view out;
    int64_t rows, nnz;
} ms_transpose_csr_job;

/* out += op(left) x op(right). `left` is rows x cols and `out` has `width` columns. A CSR `left`
 * has between 1 and 2^31 - 1 entries, and starts at its offsets[0]. */
typedef struct {
    ms_block_view left;
    int64_t rows, cols, nnz;
    const void *right;
    int64_t right_stride;
    void *out;
    int64_t width;
    ms_dtype dtype, out_dtype; /* the same, or a 16-bit type and f32 */
    bool transpose_left, transpose_right;
} ms_product_job;

/* table[indices[k], :] op= factor * updates[k, :]. Indices and rows number below 2^31. */
typedef struct {
    ms_axis indices;
    const void *updates;
    int64_t update_stride;
    ms_scatter_op op;
    double factor;
    bool scaled, repeatable;
    ms_matrix_view table;
} ms_scatter_job;

MS_INLINE bool ms_scatter_adds(const ms_scatter_job *job) {
    return job->op == MS_SCATTER_ADD || job->op == MS_SCATTER_SUBTRACT;
}

/* For a job that adds: what each update is multiplied by. */
MS_INLINE double ms_scatter_signed_factor(const ms_scatter_job *job) {
    return (job->op == MS_SCATTER_SUBTRACT ? -1 : 1) * (job->scaled ? job->factor : 1);
}

/* How the updates of one row combine with each other, before the result meets the row. */
MS_INLINE ms_scatter_op ms_scatter_fold_op(ms_scatter_op op) {
    if (op == MS_SCATTER_SUBTRACT)
        return MS_SCATTER_ADD;
    return op == MS_SCATTER_DIVIDE ? MS_SCATTER_MULTIPLY : op;
}

/* The one list of jobs, as X(KIND, name, arguments, layouts). It makes the enumerator
 * MS_JOB_<KIND>, and each backend's declaration and dispatch of its function for `name`, so a
 * backend that lacks one does not build. That function takes an ms_<arguments>_job, which is the
 * member `arguments` of ms_job. `layouts` are those of the blocks that the job can read. */
#define MS_KERNEL_JOBS(X)                                                                          \
    X(SLICE, slice, slice, MS_ALL_BLOCKS)                                                          \
    X(TRANSPOSE, transpose, slice, MS_DENSE_BLOCKS)                                                \
    X(LOOKUP, lookup, slice, MS_ALL_BLOCKS)                                                        \
    X(COUNT_ENTRIES, count_entries, slice_csr, MS_PLAIN_BLOCKS)                                    \
    X(SLICE_CSR, slice_csr, slice_csr, MS_PLAIN_BLOCKS)                                            \
    X(TOP_K, top_k, top_k, MS_ALL_BLOCKS)                                                          \
    X(COUNT_WORDS, count_words, pack, MS_CSR_BLOCKS)                                               \
    X(PACK, pack, pack, MS_CSR_BLOCKS)                                                             \
    X(COUNT_PACKED, count_packed, unpack, MS_ALL_BLOCKS)                                           \
    X(UNPACK, unpack, unpack, MS_ALL_BLOCKS)                                                       \
    X(REDUCE, reduce, reduce, MS_PLAIN_BLOCKS)                                                     \
    X(FIGURE, figure, figure, MS_PLAIN_BLOCKS)                                                     \
    X(MAP_COLUMNS, map_columns, map, MS_PLAIN_BLOCKS)                                              \
    X(REINDEX, reindex, reindex, MS_PLAIN_BLOCKS)                                                  \
    X(RANK, rank, rank, MS_PLAIN_BLOCKS)                                                           \
    X(CHECK, check, check, MS_CSR_BLOCKS)                                                          \
    X(FIT, fit, fit, MS_PLAIN_BLOCKS)                                                              \
    X(SORT_POINTS, sort_points, sort_points, MS_PLAIN_BLOCKS)                                      \
    X(ASSIGN, assign, assign, MS_PLAIN_BLOCKS)                                                     \
    X(MERGE_COUNT, merge_count, assign, MS_CSR_BLOCKS)                                             \
    X(MERGE, merge, assign, MS_CSR_BLOCKS)                                                         \
    X(TRANSPOSE_CSR, transpose_csr, transpose_csr, MS_CSR_BLOCKS)                                  \
    X(SCATTER, scatter, scatter, MS_DENSE_BLOCKS)                                                  \
    X(GRAPH, graph, graph, MS_CSR_BLOCKS)                                                          \
    X(CBOW_START, cbow_start, cbow, MS_DENSE_BLOCKS)                                               \
    X(CBOW, cbow, cbow, MS_DENSE_BLOCKS)

/* On a GPU most products go to a vendor's library, and not to a kernel of ours. */
#define MS_JOBS(X) MS_KERNEL_JOBS(X) X(PRODUCT, product, product, MS_PLAIN_BLOCKS)

#define MS_JOB_ENUMERATOR(KIND, name, arguments, layouts) MS_JOB_##KIND,
typedef enum { MS_JOBS(MS_JOB_ENUMERATOR) } ms_job_kind;

#define MS_JOB_LAYOUTS(KIND, name, arguments, layouts) layouts,
static inline ms_layout_set ms_job_reads(ms_job_kind kind) {
    static const ms_layout_set layouts[] = {MS_JOBS(MS_JOB_LAYOUTS)};
    return layouts[kind];
}

typedef struct {
    ms_job_kind kind;
    void *workspace; /* as much device memory as the backend asked for, holding anything */
    int64_t workspace_bytes;
    union {
        ms_slice_job slice;
        ms_slice_csr_job slice_csr;
        ms_top_k_job top_k;
        ms_pack_job pack;
        ms_unpack_job unpack;
        ms_reduce_job reduce;
        ms_figure_job figure;
        ms_map_job map;
        ms_reindex_job reindex;
        ms_rank_job rank;
        ms_check_job check;
        ms_fit_job fit;
        ms_sort_points_job sort_points;
        ms_assign_job assign;
        ms_transpose_csr_job transpose_csr;
        ms_product_job product;
        ms_scatter_job scatter;
        ms_graph_job graph;
        ms_cbow_job cbow;
    };
} ms_job;

/* The job that zeroes `count` values, of which there are some. */
static inline ms_job ms_clear_job(void *values, int64_t count, ms_dtype dtype) {
    ms_job job;
    memset(&job, 0, sizeof job);
    job.kind = MS_JOB_ASSIGN;
    job.assign.block.values = values;
    job.assign.block.row_stride = 1;
    job.assign.rows = ms_axis_range(0, count, count);
    job.assign.cols = ms_axis_range(0, 1, 1);
    job.assign.source.dtype = dtype;
    return job;
}
