#include "batches/packer.h"

#include "matrix/access/rows_per_block.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/pool.h"
#include "memory/residency.h"

/* Rows that packing leaves larger than this are not worth its time. */
#define MOST_PACKED_SHARE 0.75

bool ms_matrix_streams(const ms_memory *memory, const ms_matrix *matrix) {
    return !ms_host_could_cache(memory, matrix->bytes) &&
           (ms_memory_is_shared(memory) || matrix->bytes > ms_memory_copy_limit(memory));
}

ms_packer ms_packer_begin(const ms_memory *memory, const ms_matrix *matrix, int64_t batches_bytes,
                          bool wanted) {
    ms_packer packer = {.batches_bytes = batches_bytes};
    if (!wanted || !ms_matrix_streams(memory, matrix))
        return packer;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        ms_block *block = matrix->slots[k].block;
        const ms_block *kept = ms_block_at_hand(block);
        const int64_t bytes = ms_shape_bytes(&block->shape);
        if (kept != block) {
            packer.csr_bytes += bytes;
            packer.packed_bytes += ms_shape_bytes(&kept->shape);
        } else if (kept->in_source && kept->shape.layout == MS_LAYOUT_CSR) {
            packer.left_bytes += bytes;
        }
    }
    packer.on = packer.left_bytes > 0;
    return packer;
}

ms_status ms_packer_clear_way(ms_call *call, const ms_packer *packer, const ms_matrix *matrix,
                              ms_resolved_selector *rows) {
    if (!packer->on)
        return MS_OK;
    const int64_t mark = ms_call_mark(call);
    ms_rows_per_block wanted;
    MS_TRY(ms_count_rows_per_block(call, matrix, rows, &wanted));
    for (int64_t k = 0; k < wanted.slot_count; k++) {
        ms_block *block = matrix->slots[wanted.first_slot + k].block;
        if (wanted.rows[k] > 0 && block->in_source && block->shape.layout == MS_LAYOUT_CSR &&
            block->pins == 0 && block->windows == 0 && !block->prefetched)
            ms_block_unload(call->memory, block);
    }
    ms_call_unwind(call, mark);
    return MS_OK;
}

/* What is free on the host without dropping anything, beside the batches and their staging. */
static int64_t free_on_host(const ms_packer *packer, const ms_memory *memory) {
    const int64_t reserve =
        ms_host_scratch_bytes(memory) + (ms_memory_is_shared(memory) ? packer->batches_bytes : 0);
    return ms_min(memory->host_budget_bytes - reserve - memory->host_bytes,
                  memory->cache_bytes - memory->lru[MS_LRU_CACHE].bytes);
}

bool ms_packer_allows_host_load(const ms_packer *packer, const ms_loads *loads,
                                const ms_block *block) {
    if (!packer->on)
        return packer->packed_bytes == 0 ||
               ms_block_host_bytes(block) <= free_on_host(packer, loads->memory);
    const int64_t pending = loads->host_loads + 1;
    return loads->device_loads == 0 && pending <= 2 * (int64_t)loads->threads &&
           (pending == 1 ||
            pending * ms_block_host_bytes(block) <= free_on_host(packer, loads->memory));
}

/* What copies may take. Blocks on their way in pass through a lane on the device, which copies get
 * only when the host is full. */
typedef struct {
    int64_t device, lane, host;
} room;

/* The blocks that are being read or packed will soon give their memory back. */
static room find_room(const ms_packer *packer, const ms_loads *loads, const ms_packing *group) {
    const ms_memory *memory = loads->memory;
    room spare = {.host = free_on_host(packer, memory) + loads->host_loads * memory->staging_bytes};
    int64_t leaving_bytes = loads->device_loads * memory->staging_bytes;
    for (int k = 0; k < group->count; k++) {
        const ms_block *block = group->blocks[k];
        leaving_bytes += block->device_buffer ? block->device_buffer->bytes : 0;
        spare.host += block->host_memory ? ms_block_host_bytes(block) : 0;
    }
    if (ms_memory_is_shared(memory)) {
        spare.host -= memory->staging_bytes;
        return spare;
    }
    const int64_t limit =
        ms_min(ms_memory_copy_limit(memory), memory->budget_bytes - packer->batches_bytes);
    const int64_t bytes =
        ms_max(limit - memory->staging_bytes - memory->used_bytes + leaving_bytes, 0);
    spare.lane = ms_min(ms_min(2 * memory->staging_bytes * loads->threads, limit / 3), bytes);
    spare.device = bytes - spare.lane;
    return spare;
}

/* If not all rows will fit, the others go on passing through two windows. One that is too large for
 * the budgets is read row by row anyway. */
static void leave_windows(const ms_packer *packer, const ms_memory *memory, int64_t window_bytes,
                          room *spare) {
    const double needed =
        (double)packer->left_bytes * (double)packer->packed_bytes / (double)packer->csr_bytes;
    if (needed <= (double)(spare->device + spare->lane + spare->host) ||
        window_bytes > memory->host_budget_bytes - ms_host_reserve(memory) +
                           (ms_memory_is_shared(memory) ? 0 : memory->budget_bytes))
        return;
    spare->device += spare->lane - 2 * window_bytes;
    spare->host += ms_min(spare->device, 0);
    spare->lane = 0;
}

static ms_status make_copy(ms_call *call, const ms_block_shape *shape, room *spare,
                           ms_block **copy) {
    ms_memory *memory = call->memory;
    const int64_t bytes = ms_device_buffer_bytes(ms_shape_bytes(shape));
    int64_t *place = bytes <= spare->device ? &spare->device
                     : bytes <= spare->host ? &spare->host
                                            : &spare->lane;
    if (bytes > *place)
        return MS_ERROR_MEMORY;
    *place -= bytes;
    MS_TRY(ms_block_create(memory, shape, copy, NULL));
    MS_TRY(ms_scope_keep(&call->scope, *copy, NULL));
    (*copy)->in_source = true;
    if (place == &spare->host) {
        (*copy)->stays_on_host = true;
        MS_TRY(ms_block_allocate_host(memory, *copy, NULL));
        (*copy)->on_host = true;
        return ms_block_page_lock(memory, *copy, NULL);
    }
    MS_TRY(
        ms_memory_allocate(memory, bytes, &(ms_memory_request){0}, &(*copy)->device_buffer, NULL));
    (*copy)->on_device = true;
    ms_lru_update(memory, *copy);
    return MS_OK;
}

/* No other call has pinned the block. */
static void replace_by_copy(ms_memory *memory, ms_block *block, ms_block *copy) {
    ms_block_release(memory, block->packed_copy);
    block->packed_copy = copy;
    copy->owners++;
    copy->user = block->user;
    ms_block_unload(memory, block);
}

static ms_status pack_group(ms_call *call, ms_packer *packer, const ms_loads *loads,
                            ms_matrix *matrix, int64_t window_bytes, ms_packing *group) {
    ms_admission admission = {.request.user = matrix};
    /* One that was dropped for another's scratch would be read again, with the context unlocked. */
    for (int k = 0; k < group->count; k++)
        MS_TRY(ms_scope_pin(&call->scope, group->blocks[k], call->error));
    MS_TRY(ms_packing_measure(call, &admission, group));
    for (int k = 0; k < group->count; k++) {
        packer->csr_bytes += ms_shape_bytes(&group->blocks[k]->shape);
        packer->packed_bytes += ms_shape_bytes(&group->shapes[k]);
    }
    if ((double)packer->packed_bytes > MOST_PACKED_SHARE * (double)packer->csr_bytes) {
        packer->packed_bytes = 0;
        return MS_ERROR_MEMORY;
    }
    room spare = find_room(packer, loads, group);
    leave_windows(packer, call->memory, window_bytes, &spare);
    for (int k = 0; k < group->count; k++) {
        ms_block *copy = NULL;
        MS_TRY(make_copy(call, &group->shapes[k], &spare, &copy));
        MS_TRY(ms_packing_write(call, group, k, copy));
        replace_by_copy(call->memory, group->blocks[k], copy);
        packer->left_bytes -= ms_shape_bytes(&group->blocks[k]->shape);
    }
    return MS_OK;
}

void ms_packer_take(ms_call *call, ms_packer *packer, const ms_loads *loads, ms_matrix *matrix,
                    int64_t window_bytes, ms_packing *group) {
    const int64_t mark = ms_call_mark(call);
    ms_error *error = call->error;
    call->error = NULL;
    packer->on = pack_group(call, packer, loads, matrix, window_bytes, group) == MS_OK;
    call->error = error;
    ms_call_unwind(call, mark);
}
