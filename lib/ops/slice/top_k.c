#include "ops/slice/top_k.h"

#include "base/arrays.h"
#include "base/options.h"
#include "matrix/names.h"
#include "memory/residency.h"
#include "ops/transpose/by_column.h"

enum { COLUMNS, VALUES, LENGTHS, ARRAYS };

typedef struct {
    ms_query query;
    const ms_top_k_options *options;
    int64_t first_row;
    ms_dense arrays[ARRAYS]; /* that kernels can write; the lengths are one column */
} ranking;

static ms_status rank_part(ms_call *call, const ms_part *part, void *state) {
    const ranking *work = state;
    ms_dense out[ARRAYS];
    for (int k = 0; k < ARRAYS; k++)
        out[k] = ms_dense_rows(&work->arrays[k], part->first, part->rows.count);
    ms_job job = {.kind = MS_JOB_TOP_K,
                  .top_k = {.normalization = work->query.normalization,
                            .k = work->options->k,
                            .sample = work->options->sample,
                            .seed = work->options->seed,
                            .first_row = work->first_row + part->first,
                            .positions = out[COLUMNS].values,
                            .values = out[VALUES].values,
                            .lengths = out[LENGTHS].values,
                            .position_stride = out[COLUMNS].row_stride,
                            .value_stride = out[VALUES].row_stride,
                            .position_width = ms_width(out[COLUMNS].dtype),
                            .length_width = ms_width(out[LENGTHS].dtype)}};
    ms_query_region(&work->query, part, &job.top_k.region, &job.top_k.transform);
    const int64_t cell_bytes = ms_width(out[COLUMNS].dtype) + ms_width(out[VALUES].dtype);
    return ms_call_run(call, &job,
                       part->rows.count * job.top_k.k * cell_bytes +
                           ms_region_bytes(&job.top_k.region));
}

/* Where one array of the result goes: into a new matrix, or else into the caller's buffer. */
typedef struct {
    ms_dense buffer; /* with a matrix, only its shape and its type */
    ms_matrix *matrix;
} destination;

static bool is_direct(const ms_call *call, const destination *to) {
    return !to->matrix && (to->buffer.location == MS_DEVICE || ms_memory_is_shared(call->memory));
}

static ms_status deliver(ms_call *call, const destination *to, ms_block *block, int64_t first) {
    if (to->matrix)
        return ms_matrix_append_shared(call, to->matrix, block);
    const ms_block_view from = ms_block_device_view(block);
    const ms_block_view buffer = {.values =
                                      ms_dense_rows(&to->buffer, first, block->shape.rows).values,
                                  .row_stride = to->buffer.row_stride};
    return ms_memory_copy_block(call->memory, &block->shape, &buffer, &from, MS_COPY_FROM_DEVICE,
                                call->error);
}

static ms_status rank_rows(ms_call *call, ranking *work, const destination *to) {
    const int64_t rows = work->query.rows.count;
    ms_block *blocks[ARRAYS] = {0};
    for (int k = 0; k < ARRAYS; k++) {
        const ms_dense *buffer = &to[k].buffer;
        const ms_block_shape shape = ms_dense_shape(rows, buffer->cols, buffer->dtype);
        if (is_direct(call, &to[k])) {
            work->arrays[k] = ms_dense_rows(buffer, work->first_row, rows);
            continue;
        }
        MS_TRY(ms_scope_block(&call->scope, &shape, &blocks[k], call->error));
        work->arrays[k] = (ms_dense){
            rows,      shape.cols, shape.dtype, MS_DEVICE, ms_block_device_view(blocks[k]).values,
            shape.cols};
    }
    MS_TRY(ms_for_each_part(call, work->query.matrix, &work->query.rows, MS_JOB_TOP_K, rank_part,
                            work));
    for (int k = 0; k < ARRAYS; k++)
        MS_TRY(blocks[k] ? deliver(call, &to[k], blocks[k], work->first_row) : MS_OK);
    return MS_OK;
}

/* Results that need blocks are made in one piece if half of the room holds them. */
static int64_t piece_rows(const ms_call *call, int64_t rows, const destination *to) {
    int64_t row_bytes = 0;
    for (int k = 0; k < ARRAYS; k++)
        row_bytes += is_direct(call, &to[k]) ? 0 : to[k].buffer.cols * ms_width(to[k].buffer.dtype);
    if (row_bytes == 0 || ms_times(rows, row_bytes) <= ms_memory_available(call->memory, NULL) / 2)
        return rows;
    return ms_max(ms_call_staging_bytes(call) / row_bytes, 1);
}

static ms_status rank(ms_call *call, const ms_query *query, const ms_top_k_options *options,
                      const destination *to) {
    ms_query by_row = *query;
    MS_TRY(ms_query_turn(call, &by_row));
    for (int k = 0; k < ARRAYS; k++)
        if (!to[k].matrix && ms_matrix_overlaps(query->matrix, &to[k].buffer))
            return ms_fail(call->error, MS_ERROR_ARGUMENT,
                           "the result of top_k cannot go into the matrix's own memory");
    const int64_t rows = query->rows.count, step = piece_rows(call, rows, to),
                  mark = ms_call_mark(call);
    for (int64_t first = 0; first < rows; first += step) {
        ranking work = {.query = ms_query_rows(&by_row, first, ms_min(step, rows - first)),
                        .options = options,
                        .first_row = first};
        MS_TRY(rank_rows(call, &work, to));
        ms_call_unwind(call, mark);
    }
    bool on_host = false;
    for (int k = 0; k < ARRAYS; k++)
        on_host |= !to[k].matrix && to[k].buffer.location == MS_HOST;
    return on_host ? ms_call_wait(call) : MS_OK;
}

static ms_dense as_column(const ms_vector *lengths) {
    return (ms_dense){lengths->count, 1, lengths->dtype, lengths->location, lengths->data, 1};
}

ms_status ms_top_k_to_buffers(ms_call *call, const ms_query *query, const ms_top_k_options *options,
                              const ms_tokens *out) {
    const destination to[ARRAYS] = {
        {.buffer = out->columns}, {.buffer = out->values}, {.buffer = as_column(&out->lengths)}};
    return rank(call, query, options, to);
}

ms_status ms_top_k_options_read(ms_top_k_options *ours, const ms_top_k_options *theirs,
                                ms_error *error) {
    MS_TRY(ms_options_read(ours, sizeof *ours, theirs, error));
    return ours->k >= 1 && ours->k <= MS_MAX_COLS
               ? MS_OK
               : ms_fail(error, MS_ERROR_ARGUMENT, "k is from 1 to 2^31 - 1, not %" PRId64,
                         ours->k);
}

static ms_status check_indices(const ms_dense *array, const char *name, int64_t rows, int64_t cols,
                               ms_error *error) {
    if (array->dtype != MS_I32 && array->dtype != MS_I64)
        return ms_fail(error, MS_ERROR_TYPE, "the %s are i32 or i64, not %s", name,
                       ms_dtype_name(array->dtype));
    if (array->rows != rows || array->cols != cols)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the %s are %" PRId64 " x %" PRId64 ", but their buffer is %" PRId64
                       " x %" PRId64,
                       name, rows, cols, array->rows, array->cols);
    return MS_OK;
}

static ms_status check_lengths(const ms_vector *lengths, int64_t rows, ms_error *error) {
    MS_TRY(ms_vector_check(lengths, "lengths", error));
    const ms_dense column = as_column(lengths);
    return check_indices(&column, "lengths", rows, 1, error);
}

ms_status ms_tokens_check(const ms_tokens *out, int64_t rows, int64_t k, ms_tokens *checked,
                          ms_error *error) {
    checked->lengths = out->lengths;
    MS_TRY(ms_dense_check(&out->columns, &checked->columns, error));
    MS_TRY(ms_dense_check(&out->values, &checked->values, error));
    MS_TRY(check_indices(&out->columns, "columns", rows, k, error));
    if (out->values.rows != rows || out->values.cols != k)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the buffers of the columns and of the values differ in shape");
    return check_lengths(&out->lengths, rows, error);
}

static ms_status resolve(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                         const ms_slice_options *slicing, ms_dtype dtype, ms_query *query) {
    ms_slice_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, slicing, call->error));
    MS_TRY(
        ms_options_check_sparse(&ours, "top_k cannot tell the cells that are zero", call->error));
    if (dtype && ours.dtype && ours.dtype != dtype)
        return ms_fail(call->error, MS_ERROR_TYPE, "the options ask for %s, but the buffer is %s",
                       ms_dtype_name(ours.dtype), ms_dtype_name(dtype));
    ours.dtype = dtype ? dtype : ours.dtype;
    return ms_query_resolve(call, matrix, selection, &ours, query);
}

static ms_status rank_to_matrices(ms_call *call, const ms_query *query,
                                  const ms_top_k_options *options, ms_matrix **columns,
                                  ms_matrix **values, const ms_vector *lengths) {
    MS_TRY(check_lengths(lengths, query->rows.count, call->error));
    destination to[ARRAYS] = {{.buffer = {.cols = options->k, .dtype = MS_I64}},
                              {.buffer = {.cols = options->k, .dtype = query->transform.to}},
                              {.buffer = as_column(lengths)}};
    for (int k = COLUMNS; k <= VALUES; k++)
        MS_TRY(ms_matrix_begin(call, options->k, to[k].buffer.dtype, MS_DENSE, &to[k].matrix));
    MS_TRY(rank(call, query, options, to));
    for (int k = COLUMNS; k <= VALUES && !query->drop_names; k++)
        MS_TRY(ms_name_axis(call, to[k].matrix, MS_ROW_NAMES, query->matrix, MS_ROW_NAMES,
                            &query->rows));
    (void)ms_matrix_hand_over(to[COLUMNS].matrix, columns);
    return ms_matrix_hand_over(to[VALUES].matrix, values);
}

ms_status ms_matrix_top_k(ms_matrix *matrix, const ms_selection *selection,
                          const ms_slice_options *slicing, const ms_top_k_options *options,
                          ms_matrix **columns, ms_matrix **values, const ms_vector *lengths,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(columns, error);
    MS_REQUIRE(values, error);
    MS_REQUIRE(lengths, error);
    ms_top_k_options ours;
    MS_TRY(ms_top_k_options_read(&ours, options, error));
    ms_call call;
    ms_query query;
    MS_TRY(ms_call_begin_reading(&call, matrix, "top_k", error));
    const ms_status status = resolve(&call, matrix, selection, slicing, MS_DTYPE_DEFAULT, &query);
    return ms_call_end(&call, status == MS_OK
                                  ? rank_to_matrices(&call, &query, &ours, columns, values, lengths)
                                  : status);
}

static ms_status rank_into(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                           const ms_slice_options *slicing, const ms_top_k_options *options,
                           const ms_tokens *out) {
    ms_query query;
    ms_tokens checked;
    MS_TRY(resolve(call, matrix, selection, slicing, out->values.dtype, &query));
    MS_TRY(ms_tokens_check(out, query.rows.count, options->k, &checked, call->error));
    return ms_top_k_to_buffers(call, &query, options, &checked);
}

ms_status ms_matrix_top_k_into(ms_matrix *matrix, const ms_selection *selection,
                               const ms_slice_options *slicing, const ms_top_k_options *options,
                               const ms_tokens *out, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(out, error);
    ms_top_k_options ours;
    MS_TRY(ms_top_k_options_read(&ours, options, error));
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, "top_k", error));
    return ms_call_end(&call, rank_into(&call, matrix, selection, slicing, &ours, out));
}
