/* The memory manager's side of reading on other threads. A reader fills a copy of a block, whose
 * memory the block takes over afterwards, so that other calls never see a block half read. A copy
 * on the device is filled through one of a few page-locked staging buffers, which the context
 * keeps: fresh host memory would cost more than reading from the page cache. */
#pragma once

#include "memory/policy.h"
#include "memory/sources/reader.h"

enum { MS_MOST_HELD_LOADS = 32 };

/* A reader, and the staging buffers that it has been lent. */
typedef struct {
    ms_memory *memory;
    int threads;
    ms_reader *reader;                /* NULL until the first load */
    int64_t device_loads, host_loads; /* that have not ended */
    int staging_count;
    ms_load *held[MS_MOST_HELD_LOADS]; /* until they are flushed */
    int held_count;
    double bytes, seconds; /* of the loads that have ended, summed over the threads */
} ms_loads;

/* Start to read a block that is only in its source, which must outlive the load. Each returns NULL
 * if there is no room for it. A block is `passing` if it will soon leave its buffer to another. */
ms_load *ms_load_to_host(ms_loads *loads, ms_block *block);
ms_load *ms_load_to_device(ms_loads *loads, ms_block *block, const ms_memory_request *request,
                           bool passing);

/* Comes after a series of those, and before any of them is awaited. Loads to the device may be held
 * until then, since ordering the device's streams costs as much for many as for one. */
void ms_loads_flush(ms_loads *loads);

/* Frees a load that is done, and returns its status. If it succeeded, and nobody else was quicker,
 * the block has what was read. */
ms_status ms_load_end(ms_loads *loads, ms_load *load, ms_error *error);

/* Ends the threads, once every load has ended. Further loads start new ones. */
void ms_loads_close(ms_loads *loads);

/* A block on the host to read another into, which the caller owns. */
ms_status ms_block_create_host_copy(ms_memory *memory, const ms_block *block, ms_block **copy,
                                    ms_error *error);

/* Gives a block that is only in its source the memory of its copy, which has `nnz` entries. */
void ms_block_adopt(ms_memory *memory, ms_block *block, ms_block *copy, int64_t nnz);
