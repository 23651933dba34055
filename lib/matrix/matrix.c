#include "matrix/matrix.h"

#include "base/options.h"
#include "layout/packed.h"

#include <stdlib.h>

static void drop_slots(ms_memory *memory, ms_matrix *matrix, int64_t first) {
    for (int64_t k = first; k < matrix->slot_count; k++) {
        matrix->bytes -= ms_shape_bytes(&matrix->slots[k].block->shape);
        if (matrix->pin_count > 0)
            ms_block_unpin(memory, matrix->slots[k].block);
        ms_block_release(memory, matrix->slots[k].block);
    }
    matrix->slot_count = first;
    matrix->guide_span = 0;
}

/* Cuts the rows into equal stretches, at most one for each slot. If the blocks have about as many
 * rows each, a stretch meets only a few of them. */
static void set_guides(ms_matrix *matrix) {
    ms_slot *slots = matrix->slots;
    const int64_t count = matrix->slot_count;
    matrix->guide_span = 0;
    if (count <= MS_NEAR_BLOCKS || count > INT32_MAX)
        return;
    const int shift = matrix->guide_shift = ms_bit_width((matrix->rows - 1) / count);
    const int64_t stretches = ((matrix->rows - 1) >> shift) + 1;
    for (int64_t k = 0, slot = 0; k < stretches; k++) {
        slots[k].guide = (int32_t)slot;
        while (slot + 1 < count && slots[slot + 1].first_row <= (k + 1) << shift)
            slot++;
        matrix->guide_span = ms_max(matrix->guide_span, slot - slots[k].guide + 1);
    }
    for (int64_t k = 0; k < stretches; k++)
        slots[k].guide = (int32_t)ms_min(slots[k].guide, count - matrix->guide_span);
}

/* Returns its transpose, whose reference is then the caller's. */
static ms_matrix *end_matrix(ms_memory *memory, ms_matrix *matrix) {
    ms_matrix *transpose = matrix->transpose;
    drop_slots(memory, matrix, 0);
    if (matrix->fence)
        memory->device->backend->drop_fence(memory->device, matrix->fence);
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++)
        ms_names_destroy(matrix->names[kind]);
    for (int axis = 0; axis < MS_AXES; axis++)
        ms_table_destroy(matrix->tables[axis]);
    free(matrix->slots);
    free(matrix);
    return transpose;
}

static void release_reference(ms_memory *memory, void *item) {
    for (ms_matrix *matrix = item; matrix && --matrix->references == 0;)
        matrix = end_matrix(memory, matrix);
}

void ms_matrix_drop_transpose(ms_memory *memory, ms_matrix *matrix) {
    release_reference(memory, matrix->transpose);
    matrix->transpose = NULL;
}

ms_status ms_matrix_hold(ms_call *call, ms_matrix *matrix) {
    matrix->references++;
    return ms_scope_hold(&call->scope, release_reference, matrix, call->error);
}

static void release_plan_reference(ms_memory *memory, void *matrix) {
    ((ms_matrix *)matrix)->plans--;
    release_reference(memory, matrix);
}

ms_status ms_matrix_hold_for_plan(ms_call *call, ms_matrix *matrix) {
    matrix->references++;
    matrix->plans++;
    return ms_scope_hold(&call->scope, release_plan_reference, matrix, call->error);
}

ms_status ms_matrix_begin(ms_call *call, int64_t cols, ms_dtype dtype, ms_layout layout,
                          ms_matrix **matrix) {
    *matrix = malloc(sizeof **matrix);
    if (!*matrix)
        return ms_fail_no_memory(call->error);
    **matrix = (ms_matrix){.context = call->context,
                           .cols = cols,
                           .dtype = dtype,
                           .layout = layout,
                           .serial = ++call->context->matrices_made};
    return ms_matrix_hold(call, *matrix);
}

static bool reserve_slots(ms_matrix *matrix, int64_t count) {
    if (count <= matrix->slot_capacity)
        return true;
    const int64_t capacity = ms_max(2 * matrix->slot_capacity, count);
    ms_slot *slots = realloc(matrix->slots, (size_t)capacity * sizeof *slots);
    if (!slots)
        return false;
    matrix->slots = slots;
    matrix->slot_capacity = capacity;
    return true;
}

ms_status ms_matrix_append(ms_call *call, ms_matrix *matrix, ms_block *block) {
    if (!reserve_slots(matrix, matrix->slot_count + 1)) {
        ms_block_release(call->memory, block);
        return ms_fail_no_memory(call->error);
    }
    const ms_layout layout = ms_layouts[block->shape.layout]->shown_as;
    matrix->layout = matrix->slot_count == 0 || matrix->layout == layout ? layout : MS_MIXED;
    matrix->slots[matrix->slot_count++] = (ms_slot){.block = block, .first_row = matrix->rows};
    matrix->guide_span = 0;
    matrix->exposed |= block->kind != MS_BLOCK_OWNED;
    matrix->rows += block->shape.rows;
    matrix->bytes += ms_shape_bytes(&block->shape);
    return MS_OK;
}

ms_status ms_matrix_append_shared(ms_call *call, ms_matrix *matrix, ms_block *block) {
    block->owners++;
    return ms_matrix_append(call, matrix, block);
}

ms_status ms_matrix_append_all(ms_call *call, ms_matrix *matrix, const ms_matrix *other) {
    for (int64_t k = 0; k < other->slot_count; k++) {
        MS_TRY(ms_matrix_append_shared(call, matrix, other->slots[k].block));
        matrix->slots[matrix->slot_count - 1].origin = other->slots[k].origin;
    }
    return MS_OK;
}

void ms_matrix_take_blocks(ms_matrix *matrix, ms_matrix *other) {
    matrix->slots = other->slots;
    matrix->slot_count = other->slot_count;
    matrix->slot_capacity = other->slot_capacity;
    matrix->bytes = other->bytes;
    other->slots = NULL;
    other->slot_count = other->slot_capacity = other->bytes = other->guide_span = 0;
    set_guides(matrix);
}

ms_status ms_matrix_hand_over(ms_matrix *matrix, ms_matrix **result) {
    set_guides(matrix);
    matrix->references++;
    matrix->context->handles++;
    *result = matrix;
    return MS_OK;
}

/* For a block that has just been put in one of its slots. */
static void take_block(ms_matrix *matrix, ms_block *block) {
    matrix->bytes += ms_shape_bytes(&block->shape);
    block->owners++;
    block->user = matrix;
    block->pins += matrix->pin_count > 0;
}

void ms_matrix_replace(ms_matrix *matrix, int64_t slot, ms_block *block) {
    ms_memory *memory = &matrix->context->memory;
    ms_block *old = matrix->slots[slot].block;
    matrix->slots[slot].block = block;
    take_block(matrix, block);
    matrix->bytes -= ms_shape_bytes(&old->shape);
    if (matrix->pin_count > 0)
        ms_block_unpin(memory, old);
    ms_block_release(memory, old);
}

ms_status ms_matrix_split(ms_call *call, ms_matrix *matrix, int64_t slot, const ms_matrix *pieces) {
    const int64_t added = pieces->slot_count - 1;
    if (!reserve_slots(matrix, matrix->slot_count + added))
        return ms_fail_no_memory(call->error);
    ms_slot *first = &matrix->slots[slot];
    memmove(first + added, first, (size_t)(matrix->slot_count - slot) * sizeof *first);
    matrix->slot_count += added;
    for (int64_t k = 1; k <= added; k++) {
        ms_block *block = pieces->slots[k].block;
        first[k] =
            (ms_slot){.block = block,
                      .first_row = first->first_row + pieces->slots[k].first_row,
                      .origin = first->origin == MS_SLOT_FROM_MEMORY ? MS_SLOT_FROM_MEMORY
                                                                     : MS_SLOT_CONTINUES_RUN};
        take_block(matrix, block);
    }
    ms_matrix_replace(matrix, slot, pieces->slots[0].block);
    if (added > 0)
        set_guides(matrix);
    return MS_OK;
}

void ms_matrix_collapse(ms_matrix *matrix, ms_block *block) {
    drop_slots(&matrix->context->memory, matrix, 1);
    ms_matrix_replace(matrix, 0, block);
    matrix->slots[0] = (ms_slot){.block = block};
    matrix->layout = ms_layouts[block->shape.layout]->shown_as;
}

int64_t ms_matrix_entries(const ms_matrix *matrix) {
    if (ms_matrix_is_unturned(matrix))
        matrix = matrix->transpose;
    int64_t nnz = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++)
        nnz += matrix->slots[k].block->shape.nnz;
    return nnz;
}

ms_block_shape ms_matrix_transposed_shape(const ms_matrix *matrix) {
    return matrix->layout == MS_DENSE
               ? ms_dense_shape(matrix->cols, matrix->rows, matrix->dtype)
               : ms_csr_shape(matrix->cols, matrix->rows, ms_matrix_entries(matrix), matrix->dtype);
}

bool ms_matrix_is_stored_as(const ms_matrix *matrix, ms_layout_set layouts) {
    for (int64_t k = 0; k < matrix->slot_count; k++)
        if (!ms_layout_is_in(matrix->slots[k].block->shape.layout, layouts))
            return false;
    return true;
}

ms_status ms_matrix_check_context(const ms_call *call, const ms_matrix *matrix) {
    if (matrix->context != call->context)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "the matrices belong to different contexts");
    return MS_OK;
}

static bool spans_meet(const ms_dense *a, const ms_dense *b) {
    const uintptr_t a_first = (uintptr_t)a->values, b_first = (uintptr_t)b->values;
    const int64_t a_bytes = ((a->rows - 1) * a->row_stride + a->cols) * ms_width(a->dtype);
    const int64_t b_bytes = ((b->rows - 1) * b->row_stride + b->cols) * ms_width(b->dtype);
    return a_first < b_first + (uintptr_t)b_bytes && b_first < a_first + (uintptr_t)a_bytes;
}

bool ms_matrix_overlaps(const ms_matrix *matrix, const ms_dense *array) {
    if (!matrix->exposed || array->rows == 0 || array->cols == 0)
        return false;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_block *block = matrix->slots[k].block;
        if ((block->kind == MS_BLOCK_OWNED && block->pins == 0) ||
            block->shape.layout == MS_LAYOUT_PACKED)
            continue;
        const ms_block_view view =
            block->kind == MS_BLOCK_OWNED ? ms_block_device_view(block) : block->borrowed;
        const ms_dense values = ms_shape_values(&block->shape, &view);
        if (spans_meet(&values, array))
            return true;
    }
    return false;
}

bool ms_matrix_changes_unseen(const ms_matrix *matrix) {
    for (int64_t k = 0; (matrix->exposed || matrix->plans > 0) && k < matrix->slot_count; k++)
        if (matrix->slots[k].block->kind != MS_BLOCK_OWNED || matrix->slots[k].block->writers > 0)
            return true;
    return false;
}

void ms_matrix_destroy(ms_matrix *matrix) {
    if (!matrix)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, matrix->context);
    release_reference(call.memory, matrix);
    ms_call_end_destructor(&call);
}

ms_context *ms_matrix_context(const ms_matrix *matrix) {
    return matrix ? matrix->context : NULL;
}

ms_status ms_matrix_describe(ms_matrix *matrix, ms_matrix_info *info, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(info, error);
    const bool shared = ms_memory_is_shared(&matrix->context->memory);
    (void)pthread_mutex_lock(&matrix->context->lock);
    ms_matrix_info ours = {.rows = matrix->rows,
                           .cols = matrix->cols,
                           .dtype = matrix->dtype,
                           .layout = matrix->layout,
                           .nnz = ms_matrix_entries(matrix),
                           .blocks = matrix->slot_count};
    if (ms_matrix_is_unturned(matrix)) {
        const ms_block_shape turned = ms_matrix_transposed_shape(matrix->transpose);
        ours.bytes = ms_shape_bytes(&turned);
    }
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_block *block = matrix->slots[k].block;
        const int64_t bytes = ms_shape_bytes(&block->shape);
        ours.bytes += bytes; /* a block may have shrunk when it was read */
        ours.device_bytes += block->on_device || (shared && block->on_host) ? bytes : 0;
        ours.host_bytes += block->on_host || (shared && block->on_device) ? bytes : 0;
        ours.pinned_bytes += block->pins > 0 ? bytes : 0;
        const ms_block *kept = ms_block_at_hand(matrix->slots[k].block);
        if (kept->shape.layout == MS_LAYOUT_PACKED) {
            ours.packed_bytes += ms_shape_bytes(&kept->shape);
            ours.saved_bytes += ms_bytes_saved(&kept->shape);
        }
        ours.borrowed |= block->kind != MS_BLOCK_OWNED;
        ours.read_only_bytes +=
            block->kind != MS_BLOCK_OWNED && !matrix->writes_through ? bytes : 0;
    }
    (void)pthread_mutex_unlock(&matrix->context->lock);
    return ms_info_write(info, &ours, sizeof ours, error);
}
