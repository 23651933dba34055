#include "matrix/access/read_ahead.h"

#include "memory/host.h"

#include <stdlib.h>

struct ms_pending_load {
    int64_t slot;
    ms_load *load;
};

ms_status ms_call_await_load(ms_call *call, ms_loads *loads, const ms_load *load) {
    if (ms_reader_await(loads->reader, load, 0))
        return MS_OK;
    const ms_span span = ms_span_on_host();
    ms_call_release(call);
    ms_status status = MS_OK;
    do
        status = ms_call_check_interrupt(call);
    while (status == MS_OK && !ms_reader_await(loads->reader, load, MS_INTERRUPT_SECONDS));
    status = ms_call_resume(call, status);
    ms_recorder_event(call->memory->recorder, span, MS_EVENT_READ_WAIT, 0);
    return status;
}

void ms_call_abandon_load(ms_call *call, ms_loads *loads, ms_load *load) {
    if (!ms_reader_await(loads->reader, load, 0)) {
        ms_call_release(call);
        while (!ms_reader_await(loads->reader, load, MS_INTERRUPT_SECONDS))
            continue;
        (void)ms_call_resume(call, MS_ERROR_STATE); /* which leaves the call's error as it is */
    }
    (void)ms_load_end(loads, load, NULL);
}

/* A block in hand for each thread, and one in wait, so that none idles while the call works. */
static int64_t depth(const ms_read_ahead *ahead) {
    return 2 * (int64_t)ahead->loads.threads;
}

static int64_t rows_wanted(const ms_read_ahead *ahead, int64_t slot) {
    const ms_rows_per_block *wanted = ahead->wanted;
    return wanted ? wanted->rows[slot - wanted->first_slot]
                  : ahead->matrix->slots[slot].block->shape.rows;
}

static bool is_to_be_read(const ms_read_ahead *ahead, int64_t slot) {
    if (rows_wanted(ahead, slot) == 0)
        return false;
    ms_block *block = ahead->matrix->slots[slot].block;
    return ms_block_is_unread(ahead->takes_copies ? ms_block_at_hand(block) : block) &&
           block->loader != &ahead->loads &&
           ms_block_is_worth_loading(ahead->call->memory, block, rows_wanted(ahead, slot));
}

/* Returns whether a slot is left to read, and moves on to it. */
static bool find_next(ms_read_ahead *ahead) {
    while (ahead->next_slot < ahead->end_slot && !is_to_be_read(ahead, ahead->next_slot))
        ahead->next_slot++;
    return ahead->next_slot < ahead->end_slot;
}

/* A matrix that fits nowhere keeps its first blocks on the device. The rest pass through the last
 * of the room there, which is far quicker than locking their pages on the host. */
static ms_load *start(ms_read_ahead *ahead, int64_t slot) {
    ms_memory *memory = ahead->call->memory;
    ms_block *block = ahead->matrix->slots[slot].block;
    if (!ahead->admission || ms_memory_is_shared(memory))
        return ms_load_to_host(&ahead->loads, block);
    const int64_t bytes = ahead->matrix->bytes, limit = ms_memory_copy_limit(memory);
    const int64_t lane_bytes = (depth(ahead) + MS_NEAR_BLOCKS) * memory->staging_bytes;
    const bool streams = bytes > limit && !ms_host_could_cache(memory, bytes);
    const ms_memory_request *terms = &ahead->admission->request;
    const ms_memory_request to_stay = {terms->user, terms->spare_since,
                                       terms->leave_bytes + (streams ? lane_bytes : 0)};
    ms_load *load = NULL;
    if (!ahead->device_full && (load = ms_load_to_device(&ahead->loads, block, &to_stay, false)))
        return load;
    ahead->device_full |= ms_shape_bytes(&block->shape) <= memory->staging_bytes;
    if (streams && (load = ms_load_to_device(&ahead->loads, block, terms, true))) {
        load->copy->passing = true;
        return load;
    }
    /* Room on the device comes free as the blocks before this one are used. */
    return streams && ahead->loads.device_loads > 0 ? NULL : ms_load_to_host(&ahead->loads, block);
}

static void top_up(ms_read_ahead *ahead) {
    while (ahead->started - ahead->taken < depth(ahead) && find_next(ahead)) {
        ms_load *load = start(ahead, ahead->next_slot);
        if (!load)
            break;
        ahead->pending[ahead->started++ % depth(ahead)] =
            (struct ms_pending_load){ahead->next_slot++, load};
    }
    ms_loads_flush(&ahead->loads);
}

/* One block alone is read sooner by the call itself. */
static bool has_begun(ms_read_ahead *ahead, int64_t slot) {
    if (ahead->pending || !is_to_be_read(ahead, slot))
        return ahead->pending != NULL;
    ahead->next_slot = slot + 1;
    if (!find_next(ahead))
        return false;
    ahead->next_slot = slot;
    ahead->pending = calloc((size_t)depth(ahead), sizeof *ahead->pending);
    return ahead->pending != NULL;
}

ms_read_ahead ms_read_ahead_begin(ms_call *call, const ms_matrix *matrix,
                                  const ms_admission *admission) {
    return (ms_read_ahead){.call = call,
                           .matrix = matrix,
                           .admission = admission,
                           .loads = {.memory = call->memory, .threads = call->context->threads}};
}

void ms_read_ahead_expect(ms_read_ahead *ahead, const ms_rows_per_block *wanted) {
    ahead->wanted = wanted;
    ahead->next_slot = wanted ? wanted->first_slot : 0;
    ahead->end_slot = wanted ? wanted->first_slot + wanted->slot_count : ahead->matrix->slot_count;
}

ms_status ms_read_ahead_reach(ms_read_ahead *ahead, int64_t slot) {
    if (!has_begun(ahead, slot))
        return MS_OK;
    MS_TRY(ms_call_check_interrupt(ahead->call));
    ahead->next_slot = ms_max(ahead->next_slot, slot);
    top_up(ahead);
    const struct ms_pending_load *oldest = &ahead->pending[ahead->taken % depth(ahead)];
    if (ahead->taken == ahead->started || oldest->slot != slot)
        return MS_OK;
    MS_TRY(ms_call_await_load(ahead->call, &ahead->loads, oldest->load));
    ahead->taken++;
    return ms_load_end(&ahead->loads, oldest->load, ahead->call->error);
}

ms_status ms_read_ahead_end(ms_read_ahead *ahead, ms_status status) {
    if (!ahead->pending)
        return status;
    for (int64_t k = ahead->taken; k < ahead->started; k++)
        ms_reader_cancel(ahead->loads.reader, ahead->pending[k % depth(ahead)].load);
    for (int64_t k = ahead->taken; k < ahead->started; k++)
        ms_call_abandon_load(ahead->call, &ahead->loads, ahead->pending[k % depth(ahead)].load);
    ms_loads_close(&ahead->loads);
    free(ahead->pending);
    return status;
}

ms_status ms_for_each_slot(ms_call *call, const ms_matrix *matrix, const ms_rows_per_block *wanted,
                           const ms_admission *admission, ms_slot_visitor *visit, void *state) {
    ms_read_ahead ahead = ms_read_ahead_begin(call, matrix, admission);
    ms_read_ahead_expect(&ahead, wanted);
    ms_status status = MS_OK;
    for (int64_t slot = ahead.next_slot; slot < ahead.end_slot && status == MS_OK; slot++) {
        if (rows_wanted(&ahead, slot) == 0)
            continue;
        status = ms_read_ahead_reach(&ahead, slot);
        if (status == MS_OK)
            status = visit(call, &matrix->slots[slot], state);
    }
    return ms_read_ahead_end(&ahead, status);
}
