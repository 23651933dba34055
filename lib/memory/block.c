#include "memory/block.h"

#include "base/error.h"
#include "memory/host.h"
#include "memory/pool.h"
#include "memory/residency.h"
#include "memory/roster.h"

#include <stdlib.h>

ms_block_shape ms_dense_shape(int64_t rows, int64_t cols, ms_dtype dtype) {
    const int64_t cells = ms_times(rows, cols);
    return (ms_block_shape){MS_DENSE, dtype, rows, cols, cells, cells, 0, 0};
}

ms_block_shape ms_csr_shape(int64_t rows, int64_t cols, int64_t nnz, ms_dtype dtype) {
    return (ms_block_shape){MS_CSR, dtype, rows, cols, nnz, nnz, 8, cols <= UINT16_MAX + 1 ? 2 : 4};
}

static int64_t padded(int64_t count, int width) {
    return ms_round_up(ms_times(count, width), MS_BUFFER_ALIGNMENT);
}

int64_t ms_shape_bytes(const ms_block_shape *shape) {
    return padded(shape->rows + 1, shape->offset_width) +
           padded(shape->capacity, shape->column_width) +
           ms_times(shape->capacity, ms_width(shape->dtype));
}

ms_block_view ms_shape_view(const ms_block_shape *shape, void *memory) {
    if (shape->layout == MS_DENSE)
        return (ms_block_view){.values = memory, .row_stride = shape->cols};
    char *columns = (char *)memory + padded(shape->rows + 1, shape->offset_width);
    return (ms_block_view){.offsets = memory,
                           .columns = columns,
                           .values = columns + padded(shape->capacity, shape->column_width),
                           .offset_width = shape->offset_width,
                           .column_width = shape->column_width};
}

ms_dense ms_shape_values(const ms_block_shape *shape, const ms_block_view *view) {
    if (shape->layout == MS_DENSE && view->row_stride != shape->cols)
        return (ms_dense){shape->rows, shape->cols,  shape->dtype,
                          MS_HOST,     view->values, view->row_stride};
    return (ms_dense){1, shape->nnz, shape->dtype, MS_HOST, view->values, shape->nnz};
}

int ms_shape_copies(const ms_block_shape *shape, const ms_block_view *to, const ms_block_view *from,
                    ms_copy *copies) {
    const int64_t width = ms_width(shape->dtype);
    if (shape->layout == MS_DENSE) {
        copies[0] = (ms_copy){.to = to->values,
                              .from = from->values,
                              .row_bytes = shape->cols * width,
                              .rows = shape->rows,
                              .to_pitch = to->row_stride * width,
                              .from_pitch = from->row_stride * width};
        return 1;
    }
    copies[0] = (ms_copy){.to = to->offsets, .from = from->offsets, .rows = 1};
    copies[1] = (ms_copy){.to = to->columns, .from = from->columns, .rows = 1};
    copies[2] = (ms_copy){.to = to->values, .from = from->values, .rows = 1};
    copies[0].row_bytes = (shape->rows + 1) * shape->offset_width;
    copies[1].row_bytes = shape->nnz * shape->column_width;
    copies[2].row_bytes = shape->nnz * width;
    return 3;
}

ms_status ms_block_create(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                          ms_error *error) {
    ms_block *created = malloc(sizeof *created);
    if (!created)
        return ms_fail_no_memory(error);
    *created = (ms_block){
        .shape = *shape, .owners = 1, .last_use = ++memory->clock, .next = memory->blocks};
    if (memory->blocks)
        memory->blocks->previous = created;
    memory->blocks = created;
    *block = created;
    return MS_OK;
}

void ms_lender_dismiss(ms_memory *memory, ms_lender *lender) {
    lender->next = memory->dismissed;
    memory->dismissed = lender;
}

void ms_lenders_tell(ms_lender *lenders) {
    while (lenders) {
        ms_lender *lender = lenders;
        lenders = lender->next;
        if (lender->release)
            lender->release(lender->state);
        free(lender);
    }
}

static void leave_lender(ms_memory *memory, const ms_block *block) {
    ms_lender *lender = block->lender;
    if (!lender || --lender->blocks > 0)
        return;
    if (lender->release && block->kind != MS_BLOCK_OWNED)
        (void)ms_memory_wait(memory, NULL);
    (void)pthread_mutex_destroy(&lender->reading);
    ms_lender_dismiss(memory, lender);
}

static void end_if_unused(ms_memory *memory, ms_block *block) {
    if (block->owners > 0 || block->pins > 0)
        return;
    if (memory->capturing) {
        memory->has_orphans = true;
        return;
    }
    ms_block_drop_device(memory, block);
    ms_block_set_wanted(memory, block, false);
    ms_block_drop_host(memory, block);
    leave_lender(memory, block);
    if (block->next)
        block->next->previous = block->previous;
    *(block->previous ? &block->previous->next : &memory->blocks) = block->next;
    free(block);
}

void ms_block_release(ms_memory *memory, ms_block *block) {
    if (!block)
        return;
    block->owners--;
    end_if_unused(memory, block);
}

void ms_block_unpin(ms_memory *memory, ms_block *block) {
    if (--block->pins == 0 && block->kind == MS_BLOCK_BORROWED_HOST && !block->prefetched)
        ms_block_drop_device(memory, block); /* its owner may change the original */
    end_if_unused(memory, block);
}

void ms_blocks_reap(ms_memory *memory) {
    memory->has_orphans = false;
    for (ms_block *block = memory->blocks, *next = NULL; block; block = next) {
        next = block->next;
        end_if_unused(memory, block);
    }
}

ms_block_view ms_block_host_view(const ms_block *block) {
    return block->kind == MS_BLOCK_OWNED ? ms_shape_view(&block->shape, block->host_memory)
                                         : block->borrowed;
}

ms_block_view ms_block_device_view(const ms_block *block) {
    if (block->device_buffer) {
        ms_block_view view = ms_shape_view(&block->shape, block->device_buffer->data);
        view.first_entry = block->borrowed.first_entry;
        return view;
    }
    return block->host_mapping ? ms_shape_view(&block->shape, block->host_mapping)
                               : ms_block_host_view(block);
}

void ms_block_mark_written(ms_memory *memory, ms_block *block) {
    block->in_source = false;
    ms_block_enrol(memory, block);
    if (block->on_device)
        block->on_host = false;
}
