/* Threads that read blocks from their sources, and upload them, in the order of their submission.
 *
 * They never touch the context. Each call or set of batches has a reader of its own, so a slow file
 * holds up nobody else's. One thread at a time uses a reader, with or without the context's lock.
 */
#pragma once

#include "memory/block.h"

/* The reading of one block. From its submission until it is done, it is the reader's. */
typedef struct ms_load {
    ms_block *block;
    ms_block *copy; /* which is filled in its place, and which nobody else uses */
    ms_block_shape shape;
    void *memory;   /* the copy's */
    bool to_device; /* through a staging buffer */

    bool done;
    ms_status status;
    ms_error error;
    ms_source_reading reading;
    int64_t uploaded_bytes;
    double upload_seconds;
    struct ms_load *next;
} ms_load;

typedef struct ms_reader ms_reader;

/* It starts threads, up to so many, as it gets work. NULL if the host is out of memory. */
ms_reader *ms_reader_create(ms_device *device, int threads, int64_t staging_bytes);

/* Every load is done. Accepts NULL. */
void ms_reader_destroy(ms_reader *reader);

/* Lends it `staging_bytes` of page-locked memory, until it is destroyed. Any load to the device
 * fits in that. It needs one such buffer before the first of them, and can use one for each thread.
 */
void ms_reader_add_staging(ms_reader *reader, void *buffer);

void ms_reader_submit(ms_reader *reader, ms_load *load);

/* Returns whether the load is done, after waiting at most `seconds` for that. */
bool ms_reader_await(ms_reader *reader, const ms_load *load, double seconds);

/* Makes a load that no thread has begun fail at once. */
void ms_reader_cancel(ms_reader *reader, ms_load *load);
