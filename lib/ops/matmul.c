/* Products. The result starts at zero, and each block of the left operand adds its share. */
#include "base/arrays.h"
#include "base/options.h"
#include "matrix/access/acquire.h"
#include "matrix/names.h"
#include "memory/residency.h"
#include "ops/align.h"
#include "ops/slice/slice.h"
#include "ops/transpose/by_column.h"
#include "runtime/array_jobs.h"

#include "matrix/access/read_ahead.h"
#include "matrix/access/whole.h"
#include <matslice/algebra.h>

/* Within what the 32-bit interfaces of cuSPARSE and cuBLAS take. */
#define MOST_PER_JOB ((int64_t)1 << 30)

static ms_status read_offset(ms_call *call, const ms_block *block, int64_t row, int64_t *offset) {
    if (row == 0 || row == block->shape.rows) {
        *offset = row == 0 ? 0 : block->shape.nnz;
        return MS_OK;
    }
    if (block->on_host) {
        MS_TRY(block->host_mapping ? ms_memory_wait(call->memory, call->error) : MS_OK);
        const ms_block_view view = ms_block_host_view(block);
        *offset = ms_block_offset(&view, row);
        return MS_OK;
    }
    ms_block_view view = ms_block_device_view(block);
    int64_t copy = 0;
    MS_TRY(ms_memory_copy_bytes(call->memory, &copy, (char *)view.offsets + row * view.offset_width,
                                view.offset_width, MS_COPY_FROM_DEVICE, call->error));
    view.offsets = &copy;
    *offset = ms_block_offset(&view, 0);
    return MS_OK;
}

/* Sets the job's left operand to at most `rows` rows of the block, from `first` on. */
static ms_status take_left(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                           ms_product_job *job) {
    const int width = ms_width(job->dtype);
    ms_block_view *left = &job->left;
    *left = ms_block_device_view(block);
    job->rows = ms_min(rows, MOST_PER_JOB);
    job->nnz = job->rows * job->cols;
    int64_t begin = first * left->row_stride, end = 0;
    if (left->layout == MS_LAYOUT_CSR) {
        MS_TRY(read_offset(call, block, first, &begin));
        for (;; job->rows /= 2) {
            MS_TRY(read_offset(call, block, first + job->rows, &end));
            if (end - begin <= MOST_PER_JOB || job->rows == 1)
                break;
        }
        job->nnz = end - begin;
        left->offsets = (char *)left->offsets + first * left->offset_width;
        left->columns = (char *)left->columns + begin * left->column_width;
        left->first_entry += begin;
    }
    left->values = (char *)left->values + begin * width;
    return MS_OK;
}

typedef struct {
    const ms_axis *rows;
    const ms_product_job *whole; /* the job for all of the rows, without its left operand */
    ms_admission admission;
} multiplying;

/* The job for the left operand's rows from `first` on. */
static ms_product_job from_row(const ms_product_job *whole, int64_t first) {
    ms_product_job rest = *whole;
    if (!rest.transpose_left)
        rest.out = (char *)rest.out + first * rest.width * ms_width(rest.out_dtype);
    else
        rest.right = (const char *)rest.right +
                     first * (rest.transpose_right ? 1 : rest.right_stride) * ms_width(rest.dtype);
    return rest;
}

static ms_status add_share(ms_call *call, const ms_slot *slot, void *state) {
    multiplying *work = state;
    const ms_product_job *whole = work->whole;
    const int64_t mark = ms_call_mark(call), width = ms_width(whole->dtype);
    const int64_t done = ms_max(slot->first_row - work->rows->start, 0);
    const int64_t first = work->rows->start + done - slot->first_row;
    ms_job job = {.kind = MS_JOB_PRODUCT, .product = from_row(whole, done)};
    ms_product_job *share = &job.product;
    ms_block *block = NULL;
    MS_TRY(ms_block_acquire_whole(call, &work->admission, slot->block, &block));
    MS_TRY(take_left(call, block, first,
                     ms_min(work->rows->count - done, block->shape.rows - first), share));
    if (share->nnz > 0)
        MS_TRY(ms_call_run(call, &job,
                           share->nnz * (width + block->shape.column_width) +
                               (share->rows + share->cols) * share->width * width));
    ms_call_unwind(call, mark);
    return MS_OK;
}

static ms_status add_shares(ms_call *call, ms_matrix *left, ms_resolved_selector *rows,
                            const ms_product_job *whole) {
    multiplying work = {&rows->host, whole, ms_admission_begin(call, left)};
    ms_rows_per_block per_block;
    MS_TRY(ms_count_rows_per_block(call, left, rows, &per_block));
    return ms_for_each_slot(call, left, &per_block, &work.admission, add_share, &work);
}

static ms_status take_right(ms_call *call, ms_matrix *right, ms_product_job *job) {
    if (right->slot_count > 1) {
        const ms_query all = ms_query_all(right, right->dtype);
        MS_TRY(ms_slice_dense(call, &all, &right));
    }
    if (right->slot_count > 1)
        return ms_memory_refuse(call->memory, right->bytes, call->error);
    ms_matrix_view view;
    MS_TRY(ms_matrix_acquire(call, right, &view));
    job->right = view.near[0].values;
    job->right_stride = view.near[0].row_stride;
    return MS_OK;
}

static ms_status check_types(const ms_matrix *left, const ms_matrix *right, ms_error *error) {
    if (right->layout != MS_DENSE)
        return ms_fail(error, MS_ERROR_TYPE, "the right operand of a product must be dense");
    if (left->dtype != right->dtype || !ms_is_floating(left->dtype))
        return ms_fail(error, MS_ERROR_TYPE,
                       "a product needs one floating type on both sides, not %s and %s",
                       ms_dtype_name(left->dtype), ms_dtype_name(right->dtype));
    return MS_OK;
}

static ms_status add_sliced(ms_call *call, ms_matrix *left, const ms_resolved_selector *rows,
                            int64_t band_rows, const ms_product_job *whole) {
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < rows->count; first += band_rows) {
        ms_query query = ms_query_all(left, left->dtype);
        ms_matrix *band = NULL;
        query.rows = ms_selector_part(rows, first, ms_min(band_rows, rows->count - first));
        MS_TRY(ms_slice_alike(call, &query, &band));
        ms_resolved_selector all = ms_selector_of_range(0, band->rows, band->rows);
        const ms_product_job job = from_row(whole, first);
        MS_TRY(add_shares(call, band, &all, &job));
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

/* Makes `sums`, in the job's `out_dtype`. */
static ms_status accumulate(ms_call *call, ms_matrix *left, ms_resolved_selector rows,
                            ms_matrix *right, ms_product_job *job, ms_matrix **sums) {
    const int64_t height = job->transpose_left ? left->cols : rows.count;
    const ms_block_shape shape = ms_dense_shape(height, job->width, job->out_dtype);
    ms_block *block = NULL;
    MS_TRY(ms_matrix_begin(call, shape.cols, shape.dtype, MS_DENSE, sums));
    if (height == 0)
        return MS_OK;
    MS_TRY(ms_block_create_on_device(call->memory, &shape, &block, call->error));
    MS_TRY(ms_scope_keep(&call->scope, block, call->error));
    MS_TRY(ms_matrix_append_shared(call, *sums, block));
    job->out = ms_block_device_view(block).values;
    MS_TRY(ms_clear(call, job->out, shape.nnz, shape.dtype));
    if (right->rows == 0 || right->cols == 0)
        return MS_OK;
    MS_TRY(take_right(call, right, job));
    const bool plain = ms_matrix_is_stored_as(left, ms_job_reads(MS_JOB_PRODUCT));
    if (plain && ms_selector_is_range(&rows) && rows.host.step == 1)
        return add_shares(call, left, &rows, job);
    /* Packed rows are unpacked a band at a time. */
    enum { ENTRY_BYTES = 8 };
    const int64_t row_bytes = (ms_matrix_entries(left) / ms_max(left->rows, 1) + 1) * ENTRY_BYTES;
    return add_sliced(call, left, &rows,
                      plain ? rows.count : ms_max(ms_call_staging_bytes(call) / row_bytes, 1), job);
}

/* Replaces `*right` by a matrix whose inner axis is in the order of the left operand's. */
static ms_status align_right(ms_call *call, const ms_matrix *left, const ms_resolved_selector *rows,
                             const ms_matmul_options *options, ms_matrix **right) {
    const ms_names_kind inner = options->transpose_right ? MS_COLUMN_NAMES : MS_ROW_NAMES;
    const bool turned = options->transpose_left;
    ms_names *wanted = NULL;
    if ((*right)->names[inner])
        MS_TRY(ms_selected_names(call, left->names[turned ? MS_ROW_NAMES : MS_COLUMN_NAMES],
                                 turned ? rows : NULL, &wanted));
    return ms_align(call, right, inner, wanted, "the right operand");
}

static ms_status name_product(ms_call *call, ms_matrix *product, const ms_matrix *left,
                              const ms_resolved_selector *rows, const ms_matrix *right,
                              const ms_matmul_options *options) {
    MS_TRY(options->transpose_left
               ? ms_name_axis(call, product, MS_ROW_NAMES, left, MS_COLUMN_NAMES, NULL)
               : ms_name_axis(call, product, MS_ROW_NAMES, left, MS_ROW_NAMES, rows));
    return ms_name_axis(call, product, MS_COLUMN_NAMES, right,
                        options->transpose_right ? MS_ROW_NAMES : MS_COLUMN_NAMES, NULL);
}

static ms_status multiply(ms_call *call, ms_matrix *left, ms_matrix *right,
                          const ms_matmul_options *options, ms_matrix **result) {
    ms_resolved_selector rows;
    MS_TRY(ms_matrix_check_context(call, right));
    MS_TRY(check_types(left, right, call->error));
    MS_TRY(ms_selector_resolve(call, &options->left_rows, left->rows, "row", &rows));
    const bool transpose_left = options->transpose_left, transpose_right = options->transpose_right;
    const int64_t height = transpose_left ? left->cols : rows.count;
    const int64_t depth = transpose_left ? rows.count : left->cols;
    const int64_t right_depth = transpose_right ? right->cols : right->rows;
    const int64_t width = transpose_right ? right->rows : right->cols;
    if (depth != right_depth)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "cannot multiply %" PRId64 " x %" PRId64 " by %" PRId64 " x %" PRId64,
                       height, depth, right_depth, width);
    MS_TRY(ms_shape_check(height, width, call->error));
    MS_TRY(ms_matrix_turn(call, left));
    MS_TRY(ms_matrix_turn(call, right));
    MS_TRY(align_right(call, left, &rows, options, &right));

    /* A 16-bit result is rounded once, so where shares or entries add up they do so in f32. */
    const bool widened = ms_width(left->dtype) == 2 && (transpose_left || left->layout != MS_DENSE);
    ms_product_job job = {.cols = left->cols,
                          .width = width,
                          .dtype = left->dtype,
                          .out_dtype = widened ? MS_F32 : left->dtype,
                          .transpose_left = transpose_left,
                          .transpose_right = transpose_right};
    ms_matrix *made = NULL;
    MS_TRY(accumulate(call, left, rows, right, &job, &made));
    if (widened) {
        const ms_query rounded = ms_query_all(made, left->dtype);
        MS_TRY(ms_slice_dense(call, &rounded, &made));
    }
    MS_TRY(name_product(call, made, left, &rows, right, options));
    return ms_matrix_hand_over(made, result);
}

ms_status ms_matrix_matmul(ms_matrix *left, ms_matrix *right, const ms_matmul_options *options,
                           ms_matrix **result, ms_error *error) {
    MS_REQUIRE(left, error);
    MS_REQUIRE(right, error);
    MS_REQUIRE(result, error);
    ms_matmul_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    ms_call call;
    MS_TRY(ms_call_begin_on(&call, left->context, (ms_operands){.read = {left, right}}, "matmul",
                            error));
    return ms_call_end(&call, multiply(&call, left, right, &ours, result));
}
