/* Assignment. The selection is sorted, and each block that it touches gets its own copy of its part
 * of the source before anything is written. That settles overlap, repeats, layouts and types. */
#include "base/sort.h"
#include "matrix/create.h"
#include "matrix/slice.h"
#include "matrix/write.h"

/* A selector's indices in rising order, and for each the last position that holds it. */
typedef struct {
    ms_pick indices, positions;
} sorted_pick;

typedef struct {
    ms_write write;
    sorted_pick rows, cols;
    ms_matrix *source; /* NULL for the constant */
    uint64_t constant;
    ms_matrix_view constant_row; /* as CSR, once it has a block */
} assignment;

/* What remains to be done to a slot once nothing can fail: a job, or a new block. */
typedef struct change {
    int64_t slot;
    ms_job job;
    ms_block *merged;
    struct change *next;
} change;

static ms_status sort_pick(ms_call *call, const ms_pick *pick, sorted_pick *sorted) {
    const int64_t count = pick->count;
    *sorted = (sorted_pick){*pick, ms_pick_range(0, count, count)};
    if (!pick->rising) {
        ms_keyed *pairs = NULL;
        MS_TRY(ms_scope_host(&call->scope, 2 * count, sizeof *pairs, &pairs, call->error));
        for (int64_t k = 0; k < count; k++)
            pairs[k] = (ms_keyed){ms_axis_at(&pick->host, k), (uint64_t)k};
        ms_sort(pairs, pairs + count, count);
        int64_t *indices = (int64_t *)(pairs + count), *positions = indices + count, kept = 0;
        for (int64_t k = 0; k < count; k++) {
            if (k + 1 < count && pairs[k + 1].key == pairs[k].key)
                continue;
            indices[kept] = pairs[k].key;
            positions[kept++] = (int64_t)pairs[k].item;
        }
        sorted->indices = ms_pick_list(indices, sizeof *indices, kept, pick->host.length);
        sorted->positions = ms_pick_list(positions, sizeof *positions, kept, count);
    }
    return ms_pick_upload(call, &sorted->indices);
}

static ms_status make_constant_row(ms_call *call, assignment *work) {
    const ms_dtype dtype = work->write.matrix->dtype;
    const int64_t cols = work->cols.indices.count;
    int64_t offsets[2] = {0, work->constant & ms_magnitude_mask(dtype) ? cols : 0};
    ms_csr csr = {1, cols, offsets[1], dtype, MS_HOST, MS_I64, MS_I32, offsets, NULL, NULL};
    MS_TRY(ms_scope_host(&call->scope, csr.nnz, sizeof(int32_t), &csr.columns, call->error));
    MS_TRY(ms_scope_host(&call->scope, csr.nnz, ms_dtype_size(dtype), &csr.values, call->error));
    for (int64_t k = 0; k < csr.nnz; k++) {
        ms_index_store(csr.columns, sizeof(int32_t), k, k);
        ms_bits_store(csr.values, ms_width(dtype), k, work->constant);
    }
    ms_matrix *row = NULL;
    MS_TRY(ms_copy_csr(call, &csr, &row));
    return ms_matrix_reach(call, row, &work->constant_row);
}

/* Sets the job's source, for the sorted rows from `first` on. */
static ms_status take_source(ms_call *call, assignment *work, ms_layout layout, int64_t first,
                             ms_assign_job *job) {
    const ms_dtype dtype = work->write.matrix->dtype;
    if (work->source) {
        const ms_pick rows = ms_pick_part(&work->rows.positions, first, job->rows.count);
        ms_query query;
        ms_matrix *piece = NULL;
        MS_TRY(ms_query_of(call, work->source, &rows, &work->cols.positions, dtype, &query));
        work->cols.positions = query.cols; /* now uploaded and mapped */
        MS_TRY(layout == MS_DENSE ? ms_slice_dense(call, &query, &piece)
                                  : ms_slice_csr(call, &query, true, &piece));
        return ms_matrix_reach(call, piece, &job->source);
    }
    job->repeat = true;
    job->constant = work->constant;
    job->source.dtype = dtype;
    if (layout == MS_DENSE)
        return MS_OK;
    if (work->constant_row.block_count == 0)
        MS_TRY(make_constant_row(call, work));
    job->source = work->constant_row;
    return MS_OK;
}

static ms_status merge(ms_call *call, assignment *work, change *next) {
    ms_matrix *target = work->write.matrix;
    const ms_slot *slot = &target->slots[next->slot];
    ms_assign_job *job = &next->job.assign;
    ms_block *old = NULL;
    MS_TRY(ms_slot_check_replaceable(call, target, next->slot));
    MS_TRY(ms_block_reach_whole(call, &work->write.admission, slot->block, &old));
    job->block = ms_view_at(old, slot->first_row);
    job->total = call->memory->device->answer;
    MS_TRY(ms_scope_scratch(&call->scope, job->block_rows + 1, sizeof *job->offsets, &job->offsets,
                            call->error));
    int64_t nnz = 0;
    next->job.kind = MS_JOB_MERGE_COUNT;
    MS_TRY(ms_call_ask(call, &next->job, old->shape.nnz * old->shape.column_width, &nnz));

    const ms_block_shape shape = ms_csr_shape(job->block_rows, target->cols, nnz, target->dtype);
    MS_TRY(ms_scope_block(&call->scope, &shape, &next->merged, call->error));
    next->job.kind = MS_JOB_MERGE;
    job->out = ms_block_device_view(next->merged);
    return ms_call_run(call, &next->job, ms_shape_bytes(&old->shape) + ms_shape_bytes(&shape));
}

/* For the slot that holds the sorted row at `first`. */
static ms_status prepare_change(ms_call *call, assignment *work, int64_t first, change *next) {
    const ms_matrix *target = work->write.matrix;
    const ms_pick *rows = &work->rows.indices;
    const int64_t slot = ms_matrix_slot(target, ms_axis_at(&rows->host, first));
    const int64_t first_row = target->slots[slot].first_row;
    const ms_block_shape shape = target->slots[slot].block->shape;
    const int64_t count = ms_axis_rank(&rows->host, first_row + shape.rows) - first;
    *next = (change){.slot = slot,
                     .job = {.kind = MS_JOB_ASSIGN,
                             .assign = {.block_rows = shape.rows,
                                        .block_cols = shape.cols,
                                        .rows = ms_axis_part(&rows->device, first, count),
                                        .cols = work->cols.indices.device}}};
    MS_TRY(take_source(call, work, shape.layout, first, &next->job.assign));
    if (shape.layout == MS_CSR)
        return merge(call, work, next);
    ms_block *block = NULL;
    MS_TRY(ms_write_open(call, &work->write, slot, &block));
    next->job.assign.block = ms_view_at(block, first_row);
    return MS_OK;
}

static ms_status apply(ms_call *call, assignment *work) {
    ms_matrix *target = work->write.matrix;
    change *changes = NULL, *next = NULL;
    for (int64_t first = 0; first < work->rows.indices.count;
         first += next->job.assign.rows.count) {
        MS_TRY(ms_scope_host(&call->scope, 1, sizeof *next, &next, call->error));
        MS_TRY(prepare_change(call, work, first, next));
        next->next = changes;
        changes = next;
    }
    for (next = changes; next; next = next->next) {
        const ms_assign_job *job = &next->job.assign;
        const int64_t bytes = job->rows.count * job->cols.count * ms_width(target->dtype);
        if (next->merged)
            ms_matrix_replace(target, next->slot, next->merged);
        else
            MS_TRY(ms_call_enqueue(call, &next->job, work->source ? 2 * bytes : bytes));
    }
    return ms_write_finish(call, &work->write);
}

static ms_status assign(ms_call *call, ms_matrix *target, const ms_selection *selection,
                        ms_matrix *source, uint64_t constant) {
    static const ms_selection everything;
    if (!selection)
        selection = &everything;
    ms_pick rows, cols;
    MS_TRY(ms_pick_resolve_on_host(call, &selection->rows, target->rows, "row", &rows));
    MS_TRY(ms_pick_resolve_on_host(call, &selection->cols, target->cols, "column", &cols));
    if (source)
        MS_TRY(ms_matrix_check_context(call, source));
    if (source && (source->rows != rows.count || source->cols != cols.count))
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "the selection is %" PRId64 " x %" PRId64 ", but the source is %" PRId64
                       " x %" PRId64,
                       rows.count, cols.count, source->rows, source->cols);
    if (rows.count == 0 || cols.count == 0)
        return MS_OK;
    assignment work = {
        .write = ms_write_begin(call, target), .source = source, .constant = constant};
    MS_TRY(sort_pick(call, &rows, &work.rows));
    MS_TRY(sort_pick(call, &cols, &work.cols));
    return apply(call, &work);
}

ms_status ms_matrix_assign(ms_matrix *target, const ms_selection *selection, ms_matrix *source,
                           ms_error *error) {
    MS_REQUIRE(target, error);
    MS_REQUIRE(source, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, target->context, "assign", error));
    return ms_call_end(&call, assign(&call, target, selection, source, 0));
}

ms_status ms_matrix_fill(ms_matrix *target, const ms_selection *selection, const void *value,
                         ms_dtype dtype, ms_error *error) {
    MS_REQUIRE(target, error);
    MS_REQUIRE(value, error);
    uint64_t cast = 0;
    MS_TRY(ms_vector_cast(&(ms_vector){(void *)value, 1, dtype, MS_HOST},
                          &(ms_vector){&cast, 1, target->dtype, MS_HOST}, error));
    const uint64_t constant = ms_bits_load(&cast, ms_width(target->dtype), 0);
    ms_call call;
    MS_TRY(ms_call_begin(&call, target->context, "assign", error));
    return ms_call_end(&call, assign(&call, target, selection, NULL, constant));
}
