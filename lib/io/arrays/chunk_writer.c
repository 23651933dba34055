#include "io/arrays/chunk_writer.h"

#include "base/threads.h"

enum {
    /* Some dozens of rows of counts. A reader of a few rows decodes little else, and a chunk stays
     * in a core's cache. */
    CHUNK_VALUES = 1 << 16,
    CHUNKS_PER_THREAD = 4, /* in one loop, so that its threads end at about the same time */
};

ms_chunk_grid ms_chunk_grid_for(int64_t rows, int64_t cols, bool whole_rows) {
    const int64_t across = whole_rows ? 1 : ms_max(ms_divide_up(cols, CHUNK_VALUES), 1),
                  chunk_cols = ms_max(ms_divide_up(cols, across), 1),
                  chunk_rows = across > 1 ? 1 : ms_max(ms_min(CHUNK_VALUES / chunk_cols, rows), 1);
    return (ms_chunk_grid){cols, chunk_rows, chunk_cols, ms_max(ms_divide_up(cols, chunk_cols), 1)};
}

static int64_t chunk_bytes(const ms_chunk_writer *writer) {
    return writer->grid.chunk_rows * writer->grid.chunk_cols * writer->compression.width;
}

static void compress_chunks(const void *state, ms_share share) {
    ms_chunk_writer *writer = *(ms_chunk_writer *const *)state;
    for (int64_t k = share.first; k < share.end; k++)
        if (!ms_compress(&writer->compression, &writer->chunks[k], &writer->scratch[share.thread]))
            writer->chunks[k].failed = true;
}

static ms_status flush(ms_chunk_writer *writer, ms_error *error) {
    ms_parallel_for(writer->waiting, 1, compress_chunks, &writer);
    for (int k = 0; k < writer->waiting; k++) {
        if (writer->chunks[k].failed)
            return ms_fail_no_memory(error);
        MS_TRY(writer->consume(writer->state, writer->consumed++, &writer->chunks[k], error));
        writer->chunks[k].bytes = 0;
    }
    writer->waiting = 0;
    return MS_OK;
}

/* Ends the chunk that is being filled, if it has any values. */
static ms_status end_chunk(ms_chunk_writer *writer, ms_error *error) {
    ms_buffer *chunk = &writer->chunks[writer->waiting];
    const int64_t filled = chunk->bytes;
    if (filled == 0)
        return MS_OK;
    memset(chunk->data + filled, 0, (size_t)(chunk_bytes(writer) - filled));
    chunk->bytes = chunk_bytes(writer);
    const int threads = ms_parallel_threads(MS_MOST_WAITING_CHUNKS / CHUNKS_PER_THREAD, 1);
    return ++writer->waiting < CHUNKS_PER_THREAD * threads ? MS_OK : flush(writer, error);
}

static ms_status add_bytes(ms_chunk_writer *writer, const char *data, int64_t bytes,
                           ms_error *error) {
    for (int64_t done = 0; done < bytes;) {
        ms_buffer *chunk = &writer->chunks[writer->waiting];
        const int64_t room = chunk_bytes(writer) - chunk->bytes, taken = ms_min(room, bytes - done);
        if (!ms_buffer_room(chunk, room))
            return ms_fail_no_memory(error);
        ms_buffer_add(chunk, data + done, taken);
        done += taken;
        if (taken == room)
            MS_TRY(end_chunk(writer, error));
    }
    return MS_OK;
}

ms_status ms_chunk_writer_add(ms_chunk_writer *writer, const void *values, int64_t rows,
                              ms_error *error) {
    const int64_t row_bytes = writer->grid.cols * writer->compression.width;
    if (writer->grid.across == 1)
        return add_bytes(writer, values, rows * row_bytes, error);
    for (int64_t row = 0; row < rows; row++) {
        MS_TRY(add_bytes(writer, (const char *)values + row * row_bytes, row_bytes, error));
        MS_TRY(end_chunk(writer, error));
    }
    return MS_OK;
}

ms_status ms_chunk_writer_finish(ms_chunk_writer *writer, ms_error *error) {
    MS_TRY(end_chunk(writer, error));
    return flush(writer, error);
}

void ms_chunk_writer_free(ms_chunk_writer *writer) {
    for (int k = 0; k < MS_MOST_WAITING_CHUNKS; k++) {
        ms_buffer_free(&writer->chunks[k]);
        ms_buffer_free(&writer->scratch[k]);
    }
}
