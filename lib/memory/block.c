#include "memory/block.h"

#include "memory/pool.h"

#include <unistd.h>

int64_t ms_block_host_bytes(const ms_block *block) {
    return ms_round_up(ms_max(ms_shape_bytes(&block->shape), 1), sysconf(_SC_PAGESIZE));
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
