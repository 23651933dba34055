#include "memory/scope.h"

#include "base/buffer.h"
#include "base/error.h"
#include "memory/residency.h"

#include <stdlib.h>

void ms_scope_init(ms_scope *scope, ms_memory *memory) {
    scope->memory = memory;
    scope->count = 0;
    scope->capacity = MS_INLINE_HOLDS;
    scope->more = NULL;
}

static ms_hold *hold_at(ms_scope *scope, int64_t k) {
    return k < MS_INLINE_HOLDS ? &scope->first[k] : &scope->more[k - MS_INLINE_HOLDS];
}

void ms_scope_unwind(ms_scope *scope, int64_t count) {
    while (scope->count > count) {
        const ms_hold *hold = hold_at(scope, --scope->count);
        hold->release(scope->memory, hold->item);
    }
    if (count == 0) {
        free(scope->more);
        ms_scope_init(scope, scope->memory);
    }
}

ms_status ms_scope_hold(ms_scope *scope, ms_release_function *release, void *item,
                        ms_error *error) {
    if (scope->count == scope->capacity) {
        ms_hold *more = realloc(scope->more, 2 * (size_t)scope->capacity * sizeof *more);
        if (!more) {
            release(scope->memory, item);
            return ms_fail_no_memory(error);
        }
        scope->more = more;
        scope->capacity *= 2;
    }
    *hold_at(scope, scope->count++) = (ms_hold){release, item};
    return MS_OK;
}

static void unpin(ms_memory *memory, void *block) {
    ms_block_unpin(memory, block);
}

static void unpin_writer(ms_memory *memory, void *block) {
    ((ms_block *)block)->writers--;
    ms_block_unpin(memory, block);
}

static void unpin_on_host(ms_memory *memory, void *block) {
    ((ms_block *)block)->host_pins--;
    ms_block_unpin(memory, block);
}

static void free_host(ms_memory *memory, void *array) {
    (void)memory;
    free(array);
}

ms_status ms_scope_pin(ms_scope *scope, ms_block *block, ms_error *error) {
    block->pins++;
    return ms_scope_hold(scope, unpin, block, error);
}

ms_status ms_scope_pin_to_write(ms_scope *scope, ms_block *block, ms_error *error) {
    block->pins++;
    block->writers++;
    return ms_scope_hold(scope, unpin_writer, block, error);
}

ms_status ms_scope_pin_on_host(ms_scope *scope, ms_block *block, ms_error *error) {
    block->pins++;
    block->host_pins++;
    return ms_scope_hold(scope, unpin_on_host, block, error);
}

ms_status ms_scope_keep(ms_scope *scope, ms_block *block, ms_error *error) {
    block->owners--; /* the pin keeps it alive */
    return ms_scope_pin(scope, block, error);
}

ms_status ms_scope_block(ms_scope *scope, const ms_block_shape *shape, ms_block **block,
                         ms_error *error) {
    MS_TRY(ms_block_create_accessible(scope->memory, shape, block, error));
    return ms_scope_keep(scope, *block, error);
}

ms_status ms_scope_host(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                        ms_error *error) {
    const int64_t bytes = ms_max(ms_times(count, (int64_t)item_bytes), 1);
    /* The system would promise more than it has, and kill the process when it is used. */
    void *data = bytes <= scope->memory->host_limit_bytes ? malloc((size_t)bytes) : NULL;
    if (!data)
        return ms_fail(error, MS_ERROR_MEMORY, "out of host memory: asked for %s of %s",
                       ms_bytes(bytes).text, ms_bytes(scope->memory->host_limit_bytes).text);
    ms_advise_huge_pages(data, bytes);
    memcpy(array, &data, sizeof data);
    return ms_scope_hold(scope, free_host, data, error);
}

ms_status ms_scope_scratch(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                           ms_error *error) {
    const ms_block_shape shape = ms_dense_shape(count, (int64_t)item_bytes, MS_U8);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(scope, &shape, &block, error));
    const void *data = ms_block_device_view(block).values;
    memcpy(array, &data, sizeof data);
    return MS_OK;
}

ms_status ms_scope_resident(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                            ms_error *error) {
    const ms_block_shape shape = ms_dense_shape(count, (int64_t)item_bytes, MS_U8);
    ms_block *block = NULL;
    MS_TRY(ms_block_create_on_device(scope->memory, &shape, &block, error));
    const void *data = ms_block_device_view(block).values;
    memcpy(array, &data, sizeof data);
    return ms_scope_keep(scope, block, error);
}

ms_status ms_scope_upload_dense(ms_scope *scope, const ms_dense *dense, void *array,
                                ms_error *error) {
    const ms_block_shape shape = ms_dense_shape(dense->rows, dense->cols, dense->dtype);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(scope, &shape, &block, error));
    const ms_block_view to = ms_block_device_view(block);
    const ms_block_view from = {.values = dense->values, .row_stride = dense->row_stride};
    memcpy(array, &to.values, sizeof to.values);
    if (block->on_device)
        return ms_memory_copy_block(scope->memory, &shape, &to, &from, MS_COPY_TO_DEVICE, error);
    const ms_block_view host = ms_block_host_view(block);
    ms_host_copy_block(&shape, &host, &from);
    return MS_OK;
}

ms_status ms_scope_upload(ms_scope *scope, const void *data, int64_t bytes, void *array,
                          ms_error *error) {
    const ms_dense row = {1, bytes, MS_U8, MS_HOST, (void *)data, bytes};
    return ms_scope_upload_dense(scope, &row, array, error);
}

ms_status ms_scope_download(ms_scope *scope, const void *data, int64_t count, int item_bytes,
                            void *array, ms_error *error) {
    void *copy = NULL;
    MS_TRY(ms_scope_host(scope, count, (size_t)item_bytes, &copy, error));
    memcpy(array, &copy, sizeof copy);
    return ms_memory_copy_bytes(scope->memory, copy, data, count * item_bytes, MS_COPY_FROM_DEVICE,
                                error);
}
