#include "memory/lru.h"

#include "memory/pool.h"

static void unlink_node(ms_lru_list *list, ms_lru_kind kind, ms_block *block) {
    const ms_lru_node node = block->lru_nodes[kind];
    if (node.bytes == 0)
        return;
    *(node.older ? &node.older->lru_nodes[kind].newer : &list->oldest) = node.newer;
    *(node.newer ? &node.newer->lru_nodes[kind].older : &list->newest) = node.older;
    list->bytes -= node.bytes;
    block->lru_nodes[kind] = (ms_lru_node){0};
}

/* Puts it last, or with no bytes takes it off. */
static void move_to_back(ms_memory *memory, ms_lru_kind kind, ms_block *block, int64_t bytes) {
    ms_lru_list *list = &memory->lru[kind];
    unlink_node(list, kind, block);
    if (bytes == 0)
        return;
    block->lru_nodes[kind] = (ms_lru_node){.older = list->newest, .bytes = bytes};
    *(list->newest ? &list->newest->lru_nodes[kind].newer : &list->oldest) = block;
    list->newest = block;
    list->bytes += bytes;
}

void ms_lru_update(ms_memory *memory, ms_block *block) {
    const int64_t bytes[MS_LRU_LISTS] = {
        [MS_LRU_DEVICE] = block->device_buffer ? block->device_buffer->bytes : 0,
        [MS_LRU_CACHE] = block->host_memory && block->in_source ? ms_block_host_bytes(block) : 0};
    for (ms_lru_kind kind = 0; kind < MS_LRU_LISTS; kind++)
        if (bytes[kind] != block->lru_nodes[kind].bytes)
            move_to_back(memory, kind, block, bytes[kind]);
}

void ms_lru_touch(ms_memory *memory, ms_block *block) {
    block->last_use = ++memory->clock;
    for (ms_lru_kind kind = 0; kind < MS_LRU_LISTS; kind++)
        move_to_back(memory, kind, block, block->lru_nodes[kind].bytes);
}

void ms_lru_rotate(ms_memory *memory, ms_lru_kind kind) {
    ms_block *oldest = memory->lru[kind].oldest;
    move_to_back(memory, kind, oldest, oldest->lru_nodes[kind].bytes);
}
