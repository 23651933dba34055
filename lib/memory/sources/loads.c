#include "memory/sources/loads.h"

#include "memory/host.h"
#include "memory/lifetime.h"
#include "memory/lru.h"
#include "memory/pool.h"
#include "memory/residency.h"
#include "memory/sources/staging.h"

#include <stdlib.h>

ms_status ms_block_create_host_copy(ms_memory *memory, const ms_block *block, ms_block **copy,
                                    ms_error *error) {
    MS_TRY(ms_block_create(memory, &block->shape, copy, error));
    (*copy)->in_source = true; /* so that it counts as cached */
    (*copy)->host_pins = 1;
    const ms_status status = ms_block_allocate_host(memory, *copy, error);
    if (status != MS_OK)
        ms_block_release(memory, *copy);
    return status;
}

void ms_block_adopt(ms_memory *memory, ms_block *block, ms_block *copy, int64_t nnz) {
    block->shape.nnz = nnz;
    block->rows_staged = 0;
    block->host_memory = copy->host_memory;
    block->device_buffer = copy->device_buffer;
    block->on_host = block->host_memory != NULL;
    block->on_device = block->device_buffer != NULL;
    block->passing = copy->passing;
    block->user = copy->user;
    copy->host_memory = NULL;
    copy->device_buffer = NULL;
    ms_lru_update(memory, copy);
    ms_lru_update(memory, block);
    ms_lru_touch(memory, block);
    if (!block->on_device)
        return;
    ms_block_set_wanted(memory, block, false);
    ms_recorder_block_uploaded(memory->recorder, ms_shape_bytes(&block->shape),
                               block->was_uploaded);
    block->was_uploaded = true;
}

static bool open_reader(ms_loads *loads) {
    ms_memory *memory = loads->memory;
    if (!loads->reader) {
        loads->reader = ms_reader_create(memory->device, loads->threads, memory->staging_bytes);
        memory->readers += loads->reader != NULL;
    }
    return loads->reader != NULL;
}

/* The last users of their buffers are on the work stream. */
void ms_loads_flush(ms_loads *loads) {
    ms_device *device = loads->memory->device;
    ms_error error;
    const ms_status status =
        loads->held_count > 0 ? device->backend->join(device, MS_STREAM_COPY, &error) : MS_OK;
    for (int k = 0; k < loads->held_count; k++) {
        ms_load *load = loads->held[k];
        if (status == MS_OK) {
            ms_reader_submit(loads->reader, load);
        } else {
            load->done = true;
            load->status = status;
            load->error = error;
        }
    }
    loads->held_count = 0;
}

/* Takes over the copy. */
static ms_load *submit(ms_loads *loads, ms_block *block, ms_block *copy) {
    ms_load *load = malloc(sizeof *load);
    if (!load) {
        ms_block_release(loads->memory, copy);
        return NULL;
    }
    const bool to_device = copy->device_buffer != NULL;
    *load = (ms_load){.block = block,
                      .copy = copy,
                      .shape = block->shape,
                      .memory = to_device ? copy->device_buffer->data : copy->host_memory,
                      .to_device = to_device};
    block->loader = loads;
    ++*(to_device ? &loads->device_loads : &loads->host_loads);
    if (to_device)
        loads->held[loads->held_count++] = load;
    /* None is held while a thread may be idle. */
    if (!to_device || loads->held_count == MS_MOST_HELD_LOADS ||
        loads->device_loads <= loads->threads)
        ms_loads_flush(loads);
    if (!to_device)
        ms_reader_submit(loads->reader, load);
    return load;
}

ms_load *ms_load_to_host(ms_loads *loads, ms_block *block) {
    ms_memory *memory = loads->memory;
    ms_block *copy = NULL;
    if (!ms_host_can_load(memory, ms_shape_bytes(&block->shape)) || !open_reader(loads) ||
        ms_block_create_host_copy(memory, block, &copy, NULL) != MS_OK)
        return NULL;
    return submit(loads, block, copy);
}

/* Buffers are added one at a time, so the first threads read while pages are locked for the rest.
 */
static bool has_staging(ms_loads *loads) {
    void *buffer = NULL;
    if (loads->staging_count < ms_min(loads->device_loads + 1, loads->threads) &&
        (buffer = ms_staging_take(loads->memory, loads))) {
        ms_reader_add_staging(loads->reader, buffer);
        loads->staging_count++;
    }
    return loads->staging_count > 0;
}

/* A source's blocks differ a little in size. With at most a sixteenth added, they fit each other's
 * buffers, and so come from the pool. */
static int64_t size_class(int64_t bytes) {
    int64_t step = 1;
    while (step * 32 <= bytes)
        step *= 2;
    return ms_round_up(bytes, step);
}

ms_load *ms_load_to_device(ms_loads *loads, ms_block *block, const ms_memory_request *request,
                           bool passing) {
    ms_memory *memory = loads->memory;
    const int64_t bytes = ms_shape_bytes(&block->shape);
    ms_block *copy = NULL;
    if (ms_memory_is_shared(memory) || bytes > memory->staging_bytes || !open_reader(loads) ||
        ms_block_create(memory, &block->shape, &copy, NULL) != MS_OK)
        return NULL;
    copy->user = request ? request->user : NULL;
    if (ms_memory_allocate(memory, passing ? size_class(bytes) : bytes, request,
                           &copy->device_buffer, NULL) == MS_OK &&
        has_staging(loads))
        return submit(loads, block, copy);
    ms_block_release(memory, copy);
    return NULL;
}

ms_status ms_load_end(ms_loads *loads, ms_load *load, ms_error *error) {
    ms_memory *memory = loads->memory;
    ms_block *block = load->block;
    const ms_status status = load->status;
    ms_recorder_source_read(memory->recorder, &load->reading);
    loads->bytes += (double)load->reading.bytes;
    loads->seconds += load->reading.seconds;
    if (load->uploaded_bytes > 0)
        ms_recorder_upload(memory->recorder, &load->reading, load->uploaded_bytes,
                           load->upload_seconds);
    if (status == MS_OK && ms_block_is_unread(block))
        ms_block_adopt(memory, block, load->copy, load->shape.nnz);
    if (status != MS_OK && error)
        *error = load->error;
    if (block->loader == loads)
        block->loader = NULL;
    --*(load->to_device ? &loads->device_loads : &loads->host_loads);
    ms_block_release(memory, load->copy);
    free(load);
    return status;
}

void ms_loads_close(ms_loads *loads) {
    if (loads->reader)
        loads->memory->readers--;
    ms_reader_destroy(loads->reader);
    loads->reader = NULL;
    if (loads->staging_count > 0)
        ms_staging_give_back(loads->memory, loads);
    loads->staging_count = 0;
}
