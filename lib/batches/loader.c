#include "batches/loader.h"

#include "matrix/access/read_ahead.h"
#include "memory/host.h"
#include "memory/pool.h"
#include "memory/residency.h"

#include <stdlib.h>

typedef struct {
    ms_block *block;
    ms_load *load; /* or NULL */
} entry;

struct ms_loader {
    ms_matrix *matrix;
    ms_loads *loads;
    ms_packer *packer;
    int64_t bytes;
    int64_t ended, started, count; /* entries pass through these stages in order */
    entry entries[];
};

/* What the window's first batches will upload. Without room for it they would lock its pages, which
 * takes several times as long. Rows that are being packed need no such room. */
static int64_t bytes_to_upload(const ms_loader *loader) {
    int64_t bytes = 0;
    for (int64_t k = 0; loader && !loader->packer->on && k < loader->started; k++) {
        const entry *next = &loader->entries[k];
        const ms_block *block = next->block;
        if (k >= loader->ended && next->load ? !next->load->to_device
                                             : block->on_host && !block->on_device)
            bytes += ms_device_buffer_bytes(ms_shape_bytes(&block->shape));
    }
    return bytes;
}

/* Reading ahead evicts nothing: that is for the batch to decide. */
static void start_loads(ms_loader *loader, const ms_loader *before, ms_memory *memory,
                        bool patient) {
    if (loader->started == loader->count)
        return;
    const int64_t leave_bytes =
        ms_max(memory->budget_bytes - ms_memory_copy_limit(memory), loader->packer->batches_bytes);
    const ms_memory_request request = {.user = loader->matrix,
                                       .leave_bytes = leave_bytes + bytes_to_upload(before)};
    const bool passing = ms_matrix_streams(memory, loader->matrix);
    const bool waits = patient && passing && !loader->packer->on && !ms_memory_is_shared(memory) &&
                       loader->bytes + leave_bytes <= memory->budget_bytes;
    for (bool device_full = false; loader->started < loader->count; loader->started++) {
        entry *next = &loader->entries[loader->started];
        if (!ms_block_is_unread(ms_block_at_hand(next->block)) ||
            next->block->loader == loader->loads)
            continue;
        if (!device_full)
            next->load = ms_load_to_device(loader->loads, next->block, &request, passing);
        device_full = !next->load && ms_shape_bytes(&next->block->shape) <= memory->staging_bytes;
        if (!next->load && !waits &&
            ms_packer_allows_host_load(loader->packer, loader->loads, next->block))
            next->load = ms_load_to_host(loader->loads, next->block);
        if (!next->load)
            break;
    }
    ms_loads_flush(loader->loads);
}

/* Returns whether further loads may be done, beside those that it has ended. */
static bool end_some_loads(ms_loader *loader, ms_packing *group) {
    for (; loader->ended < loader->started; loader->ended++) {
        const entry *next = &loader->entries[loader->ended];
        if (!next->load)
            continue;
        if (group->count == MS_MOST_PACKED_AT_ONCE)
            return true;
        if (!ms_reader_await(loader->loads->reader, next->load, 0))
            break;
        ms_block *block = next->block;
        if (ms_load_end(loader->loads, next->load, NULL) == MS_OK && loader->packer->on &&
            block->in_source && block->pins == 0 && block->shape.layout == MS_LAYOUT_CSR)
            group->blocks[group->count++] = block;
    }
    return false;
}

static void end_loads_that_are_done(ms_call *call, ms_loader *loader) {
    for (bool more = true; more;) {
        ms_packing group;
        group.count = 0;
        more = end_some_loads(loader, &group);
        if (group.count > 0)
            ms_packer_take(call, loader->packer, loader->loads, loader->matrix, loader->bytes,
                           &group);
    }
}

/* A block that a window loses is read again row by row. So while a loop has any window, reading
 * leaves room for its batches, if those are on the host too. */
static void count_loaders(ms_memory *memory, ms_packer *packer, int change) {
    const int before = packer->open_loaders > 0;
    packer->open_loaders += change;
    if (ms_memory_is_shared(memory))
        memory->host_batches_bytes += ((packer->open_loaders > 0) - before) *
                                      ms_min(packer->batches_bytes, memory->host_budget_bytes);
}

static ms_status keep_blocks(ms_call *call, const ms_loader *draft, ms_resolved_selector *rows,
                             ms_loader **result) {
    ms_rows_per_block per_block;
    MS_TRY(ms_count_rows_per_block(call, draft->matrix, rows, &per_block));
    int64_t count = 0;
    for (int64_t k = 0; k < per_block.slot_count; k++)
        count += per_block.rows[k] > 0;
    ms_loader *loader = malloc(sizeof *loader + (size_t)count * sizeof(entry));
    if (!loader)
        return ms_fail_no_memory(call->error);
    *loader = *draft;
    for (int64_t k = 0; k < per_block.slot_count; k++) {
        ms_block *block = draft->matrix->slots[per_block.first_slot + k].block;
        if (per_block.rows[k] > 0 && block->in_source) {
            block->owners++;
            block->windows++;
            loader->bytes += ms_shape_bytes(&block->shape);
            loader->entries[loader->count++] = (entry){.block = block};
        }
    }
    count_loaders(call->memory, loader->packer, 1);
    *result = loader;
    return MS_OK;
}

static ms_status begin_ahead(ms_call *call, const ms_matrix *matrix, ms_error *error) {
    return ms_call_begin_ahead(call, matrix->context, (ms_operands){.read = {matrix}}, NULL, error);
}

ms_status ms_loader_open(ms_matrix *matrix, ms_loads *loads, const int64_t *rows, int64_t count,
                         ms_packer *packer, ms_loader **loader, ms_error *error) {
    ms_resolved_selector resolved = ms_selector_of_list(rows, sizeof *rows, count, matrix->rows);
    const ms_loader draft = {.matrix = matrix, .loads = loads, .packer = packer};
    ms_call call;
    MS_TRY(begin_ahead(&call, matrix, error));
    return ms_call_end(&call, keep_blocks(&call, &draft, &resolved, loader));
}

bool ms_loader_is_busy(const ms_loader *loader) {
    return loader && loader->ended < loader->count;
}

bool ms_loader_advance(ms_loader *loader, const ms_loader *before, bool patient) {
    ms_call call;
    if (ms_loader_is_busy(loader) && begin_ahead(&call, loader->matrix, NULL) == MS_OK) {
        end_loads_that_are_done(&call, loader);
        start_loads(loader, before, call.memory, patient);
        end_loads_that_are_done(&call, loader);
        (void)ms_call_end(&call, MS_OK);
    }
    return !loader || loader->started == loader->count;
}

/* Packing waits for the device, so a few blocks are gathered for it. */
static ms_status await_some(ms_call *call, const ms_loader *loader) {
    enum { AWAITED_AT_ONCE = MS_MOST_PACKED_AT_ONCE / 4 };
    for (int64_t k = loader->ended; k < ms_min(loader->ended + AWAITED_AT_ONCE, loader->started);
         k++)
        if (loader->entries[k].load)
            MS_TRY(ms_call_await_load(call, loader->loads, loader->entries[k].load));
    return MS_OK;
}

/* Packing frees room even if every load has ended already, so starting comes first. */
static ms_status await_loads(ms_call *call, ms_loader *loader, ms_loader *upcoming) {
    for (const bool packs = loader->packer->on;;) {
        if (packs)
            start_loads(loader, NULL, call->memory, false);
        if (packs && upcoming && loader->started == loader->count)
            start_loads(upcoming, loader, call->memory, true);
        if (loader->ended == loader->started)
            break;
        MS_TRY(await_some(call, loader));
        end_loads_that_are_done(call, loader);
    }
    loader->ended = loader->started = loader->count;
    return MS_OK;
}

ms_status ms_loader_finish(ms_loader *loader, ms_loader *upcoming, ms_error *error) {
    if (!ms_loader_is_busy(loader))
        return MS_OK;
    ms_call call;
    MS_TRY(ms_call_begin(&call, loader->matrix->context, NULL, error));
    return ms_call_end(&call, await_loads(&call, loader, upcoming));
}

static void abandon_loads(ms_call *call, ms_loader *loader) {
    const entry *first = loader->entries + loader->ended, *end = loader->entries + loader->started;
    for (const entry *next = first; next < end; next++)
        if (next->load)
            ms_reader_cancel(loader->loads->reader, next->load);
    for (const entry *next = first; next < end; next++)
        if (next->load)
            ms_call_abandon_load(call, loader->loads, next->load);
}

static void release_blocks(const ms_loader *loader, ms_memory *memory) {
    const bool fits_host = ms_host_could_cache(memory, loader->matrix->bytes);
    for (int64_t k = 0; k < loader->count; k++) {
        ms_block *block = loader->entries[k].block;
        const bool idle = --block->windows == 0 && block->pins == 0;
        if (idle && block->in_source && !fits_host && !memory->capturing) {
            if (block->device_buffer && ms_matrix_streams(memory, loader->matrix))
                (void)ms_block_evict(memory, block, MS_EVENT_EVICTION_BUDGET, NULL);
            ms_block_drop_host(memory, block);
        }
        ms_block_release(memory, block);
    }
}

void ms_loader_close(ms_loader *loader) {
    if (!loader)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, loader->matrix->context);
    abandon_loads(&call, loader);
    release_blocks(loader, call.memory);
    count_loaders(call.memory, loader->packer, -1);
    (void)ms_call_end(&call, MS_OK);
    free(loader);
}
