#include "ops/pack.h"

#include "layout/packed.h"
#include "matrix/access/read_ahead.h"
#include "matrix/access/write.h"
#include "memory/residency.h"
#include "ops/transpose/by_column.h"

#include <matslice/memory.h>

ms_status ms_packing_measure(ms_call *call, ms_admission *admission, ms_packing *packing) {
    int64_t *totals = NULL, *words = NULL;
    MS_TRY(ms_scope_scratch(&call->scope, packing->count, sizeof *totals, &totals, call->error));
    for (int k = 0; k < packing->count; k++) {
        ms_block *block = NULL;
        MS_TRY(ms_block_acquire_whole(call, admission, packing->blocks[k], &block));
        const ms_block_shape *shape = &block->shape;
        ms_job job = {.kind = MS_JOB_COUNT_WORDS,
                      .pack = {.block = ms_block_device_view(block),
                               .rows = shape->rows,
                               .cols = shape->cols,
                               .dtype = shape->dtype,
                               .total = totals + k}};
        MS_TRY(ms_scope_scratch(&call->scope, shape->rows + 1, sizeof *totals, &job.pack.offsets,
                                call->error));
        MS_TRY(ms_call_run(call, &job, ms_shape_bytes(shape)));
        packing->jobs[k] = job.pack;
        packing->shapes[k] = ms_packed_shape(shape->rows, shape->cols, shape->nnz, 0, shape->dtype);
    }
    MS_TRY(ms_scope_download(&call->scope, totals, packing->count, sizeof *words, &words,
                             call->error));
    for (int k = 0; k < packing->count; k++)
        packing->shapes[k].capacity = words[k];
    return MS_OK;
}

ms_status ms_packing_write(ms_call *call, const ms_packing *packing, int k, ms_block *packed) {
    const int64_t bytes = ms_shape_bytes(&packed->shape), saved = ms_bytes_saved(&packed->shape);
    ms_job job = {.kind = MS_JOB_PACK, .pack = packing->jobs[k]};
    job.pack.out = ms_block_device_view(packed);
    MS_TRY(ms_call_run(call, &job, 2 * bytes + saved));
    ms_recorder_block_packed(call->memory->recorder, bytes, saved);
    return MS_OK;
}

typedef struct {
    ms_matrix *matrix;
    ms_admission admission;
    bool always;
    ms_block **originals; /* for each slot, a block that was replaced and is in its source */
} request;

/* The original takes no memory meanwhile, unless somebody else has a use for it. */
static void replace_slot(ms_call *call, request *work, int64_t place, ms_block *packed) {
    ms_block *original = work->matrix->slots[place].block;
    if (original->in_source && work->matrix->pin_count == 0) {
        work->originals[place] = original;
        original->owners++;
    }
    ms_matrix_replace(work->matrix, place, packed);
    if (work->originals[place] && original->owners == 1 && original->pins == 1)
        ms_block_unload(call->memory, original);
}

/* Packed rows cannot be dropped, so those of a failed attempt would leave no room for any work. */
static void release_originals(ms_call *call, const request *work, bool restore) {
    for (int64_t k = 0; k < work->matrix->slot_count; k++) {
        if (work->originals[k] && restore)
            ms_matrix_replace(work->matrix, k, work->originals[k]);
        ms_block_release(call->memory, work->originals[k]);
    }
}

static ms_status pack_slot(ms_call *call, const ms_slot *slot, void *state) {
    request *work = state;
    const int64_t mark = ms_call_mark(call), place = slot - work->matrix->slots;
    MS_TRY(ms_call_check_interrupt(call));
    ms_packing packing = {.count = 1, .blocks = {slot->block}};
    work->admission.room_bytes = -1;
    MS_TRY(ms_packing_measure(call, &work->admission, &packing));
    if (work->always || ms_packing_pays(packing.shapes)) {
        ms_block *packed = NULL;
        MS_TRY(ms_slot_check_replaceable(call, work->matrix, place));
        MS_TRY(
            (work->matrix->pin_count > 0 ? ms_block_create_on_device : ms_block_create_accessible)(
                call->memory, packing.shapes, &packed, call->error));
        MS_TRY(ms_scope_keep(&call->scope, packed, call->error));
        MS_TRY(ms_packing_write(call, &packing, 0, packed));
        replace_slot(call, work, place, packed);
    }
    ms_call_unwind(call, mark);
    return MS_OK;
}

/* Borrowed arrays are the caller's again once the kernels are done. */
ms_status ms_pack(ms_call *call, ms_matrix *matrix, bool always) {
    MS_TRY(ms_matrix_turn(call, matrix));
    request work = {matrix, ms_admission_begin(call, matrix), always, NULL};
    ms_rows_per_block wanted = {.slot_count = matrix->slot_count};
    MS_TRY(ms_scope_host(&call->scope, wanted.slot_count, sizeof *wanted.rows, &wanted.rows,
                         call->error));
    MS_TRY(ms_scope_host(&call->scope, wanted.slot_count, sizeof(ms_block *), &work.originals,
                         call->error));
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        work.originals[k] = NULL;
        const ms_block_shape *shape = &matrix->slots[k].block->shape;
        wanted.rows[k] = shape->layout == MS_LAYOUT_CSR ? shape->rows : 0;
    }
    const ms_status status =
        ms_for_each_slot(call, matrix, &wanted, &work.admission, pack_slot, &work);
    const ms_status waited = ms_memory_wait(call->memory, status == MS_OK ? call->error : NULL);
    release_originals(call, &work, status != MS_OK);
    return status == MS_OK ? waited : status;
}

ms_status ms_matrix_pack(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, matrix, "pack", error));
    return ms_call_end(&call, ms_pack(&call, matrix, false));
}
