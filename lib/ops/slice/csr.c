/* CSR results: count the entries, wait for the count, allocate, write. */
#include "ops/slice/csr.h"

#include "memory/host.h"
#include "memory/residency.h"
#include "runtime/array_jobs.h"

typedef struct {
    const ms_query *query;
    bool drop_zeros;
    ms_matrix *result;
} csr_state;

static ms_status count_entries(ms_call *call, const csr_state *work, const ms_part *part,
                               ms_job *job) {
    *job = (ms_job){
        .kind = MS_JOB_COUNT_ENTRIES,
        .slice_csr = {.drop_zeros = work->drop_zeros, .total = call->memory->device->scalar}};
    ms_slice_csr_job *slice_csr = &job->slice_csr;
    MS_TRY(ms_query_part(call, work->query, part, &slice_csr->region, &slice_csr->transform));
    MS_TRY(ms_scope_scratch(&call->scope, part->rows.count + 1, sizeof *slice_csr->offsets,
                            &slice_csr->offsets, call->error));
    return ms_call_run_scalar(call, job, 3 * part->rows.count * (int64_t)sizeof *slice_csr->offsets,
                              &slice_csr->nnz);
}

static ms_block_shape counted_shape(const ms_job *job) {
    const ms_slice_csr_job *slice_csr = &job->slice_csr;
    return ms_csr_shape(slice_csr->region.rows.count, slice_csr->region.cols.count, slice_csr->nnz,
                        slice_csr->transform.to);
}

static ms_status write_entries(ms_call *call, const csr_state *work, ms_job *job) {
    const ms_block_shape shape = counted_shape(job);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(&call->scope, &shape, &block, call->error));
    job->kind = MS_JOB_SLICE_CSR;
    job->slice_csr.count_workspace = job->workspace;
    job->slice_csr.out = ms_block_device_view(block);
    MS_TRY(
        ms_call_run(call, job, ms_shape_bytes(&shape) + ms_region_bytes(&job->slice_csr.region)));
    return ms_matrix_append_shared(call, work->result, block);
}

/* For a result that the device cannot hold at once. The offsets say where to cut it. */
static ms_status write_in_blocks(ms_call *call, const csr_state *work, const ms_part *part,
                                 const ms_job *counted) {
    const ms_block_shape shape = counted_shape(counted);
    MS_TRY(ms_host_check_room(call->memory,
                              ms_shape_bytes(&shape) - ms_memory_available(call->memory, NULL),
                              call->error));
    ms_csr csr = {
        .rows = shape.rows, .cols = shape.cols, .dtype = shape.dtype, .offset_type = MS_I64};
    MS_TRY(ms_scope_download(&call->scope, counted->slice_csr.offsets, csr.rows + 1,
                             sizeof(int64_t), &csr.offsets, call->error));
    const int64_t mark = ms_call_mark(call);
    ms_part piece = *part;
    for (int64_t first = 0; first < csr.rows; first += piece.rows.count) {
        piece.first = part->first + first;
        piece.rows =
            ms_axis_part(&part->rows, first, ms_csr_cut(&csr, first, call->context->block_bytes));
        ms_job job;
        MS_TRY(count_entries(call, work, &piece, &job));
        MS_TRY(write_entries(call, work, &job));
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

static ms_status write_part(ms_call *call, const ms_part *part, void *state) {
    const ms_memory *memory = call->memory;
    ms_job job;
    MS_TRY(count_entries(call, state, part, &job));
    const ms_block_shape shape = counted_shape(&job);
    const int64_t bytes = ms_shape_bytes(&shape);
    if (ms_memory_is_shared(memory) || bytes <= call->context->block_bytes ||
        bytes <= ms_memory_available(memory, NULL))
        return write_entries(call, state, &job);
    return write_in_blocks(call, state, part, &job);
}

static ms_status append_empty_rows(ms_call *call, ms_matrix *result, int64_t rows) {
    const ms_block_shape shape = ms_csr_shape(rows, result->cols, 0, result->dtype);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(&call->scope, &shape, &block, call->error));
    MS_TRY(ms_clear(call, ms_block_device_view(block).offsets, rows + 1, MS_I64));
    return ms_matrix_append_shared(call, result, block);
}

ms_status ms_slice_csr(ms_call *call, const ms_query *query, bool drop_zeros, ms_matrix **result) {
    MS_TRY(ms_matrix_begin(call, query->cols.count, query->transform.to, MS_CSR, result));
    if (query->rows.count > 0 && query->cols.count == 0)
        return append_empty_rows(call, *result, query->rows.count);
    csr_state work = {query, drop_zeros, *result};
    return ms_for_each_part(call, query->matrix, &query->rows, MS_JOB_SLICE_CSR, write_part, &work);
}
