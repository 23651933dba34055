#include "memory/roster.h"

#include "memory/host.h"
#include "memory/pool.h"

static void leave(ms_roster *roster, ms_roster_kind kind, ms_block *block) {
    const ms_roster_place place = block->places[kind];
    if (place.bytes == 0)
        return;
    *(place.older ? &place.older->places[kind].newer : &roster->oldest) = place.newer;
    *(place.newer ? &place.newer->places[kind].older : &roster->newest) = place.older;
    roster->bytes -= place.bytes;
    block->places[kind] = (ms_roster_place){0};
}

/* Puts it last, or with no bytes takes it off. */
static void file(ms_memory *memory, ms_roster_kind kind, ms_block *block, int64_t bytes) {
    ms_roster *roster = &memory->rosters[kind];
    leave(roster, kind, block);
    if (bytes == 0)
        return;
    block->places[kind] = (ms_roster_place){.older = roster->newest, .bytes = bytes};
    *(roster->newest ? &roster->newest->places[kind].newer : &roster->oldest) = block;
    roster->newest = block;
    roster->bytes += bytes;
}

void ms_block_enrol(ms_memory *memory, ms_block *block) {
    const int64_t bytes[MS_ROSTERS] = {
        [MS_UPLOADED] = block->device_buffer ? block->device_buffer->bytes : 0,
        [MS_CACHED] = block->host_memory && block->in_source ? ms_block_host_bytes(block) : 0};
    for (ms_roster_kind kind = 0; kind < MS_ROSTERS; kind++)
        if (bytes[kind] != block->places[kind].bytes)
            file(memory, kind, block, bytes[kind]);
}

void ms_block_touch(ms_memory *memory, ms_block *block) {
    block->last_use = ++memory->clock;
    for (ms_roster_kind kind = 0; kind < MS_ROSTERS; kind++)
        file(memory, kind, block, block->places[kind].bytes);
}

void ms_roster_rotate(ms_memory *memory, ms_roster_kind kind) {
    ms_block *oldest = memory->rosters[kind].oldest;
    file(memory, kind, oldest, oldest->places[kind].bytes);
}
