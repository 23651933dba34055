/* Cutting an array into chunks as its rows arrive, and compressing those on the host's threads. */
#pragma once

#include "io/arrays/compression.h"

/* An array with one axis has one column. A chunk is either some whole rows or a part of one, so
 * the order of the chunks is that of the values. */
typedef struct {
    int64_t cols;
    int64_t chunk_rows, chunk_cols;
    int64_t across; /* chunks in a row */
} ms_chunk_grid;

/* For an array of at most `rows`. It may be empty. */
ms_chunk_grid ms_chunk_grid_for(int64_t rows, int64_t cols, bool whole_rows);

/* Takes the chunks in rising order, on the thread that adds the rows. */
typedef ms_status ms_chunk_consumer(void *state, int64_t index, const ms_buffer *stored,
                                    ms_error *error);

/* The most chunks that wait to be compressed together. */
enum { MS_MOST_WAITING_CHUNKS = 128 };

/* The caller sets the first four fields, and the others to zero. */
typedef struct {
    ms_chunk_grid grid;
    ms_compression compression;
    ms_chunk_consumer *consume;
    void *state;

    int64_t consumed;
    int waiting; /* whole chunks; the one that is being filled follows them */
    ms_buffer chunks[MS_MOST_WAITING_CHUNKS], scratch[MS_MOST_WAITING_CHUNKS];
} ms_chunk_writer;

ms_status ms_chunk_writer_add(ms_chunk_writer *writer, const void *values, int64_t rows,
                              ms_error *error);

/* Hands over the remaining chunks. The last is filled up with zeros. */
ms_status ms_chunk_writer_finish(ms_chunk_writer *writer, ms_error *error);

void ms_chunk_writer_free(ms_chunk_writer *writer);
