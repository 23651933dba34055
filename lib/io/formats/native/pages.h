/* The checked stream of a .matslice file. It lies in pages of 1 KiB, each with a checksum of its
 * own, so that any part of it can be read and checked at little more than its own cost. */
#pragma once

#include "io/store/sink.h"

#include <matslice/matrix.h>

/* What a file of this size holds. */
int64_t ms_pages_length(int64_t file_bytes);

/* Reads some of those bytes, on any thread. `cost` may be NULL. */
ms_status ms_pages_read(const ms_file_bytes *file, int64_t offset, int64_t bytes, void *to,
                        ms_read_cost *cost, ms_error *error);

/* All zeros but for the sink is a new one. */
typedef struct {
    ms_sink *sink;
    int64_t length;  /* of the stream so far */
    ms_buffer pages; /* that have not gone to the sink; the last may be unfinished */
} ms_page_writer;

ms_status ms_pages_write(ms_page_writer *writer, const void *data, int64_t bytes, ms_error *error);

/* Writes the rest unless `status` is a failure, frees the writer, and returns the first failure. */
ms_status ms_pages_close(ms_page_writer *writer, ms_status status, ms_error *error);
