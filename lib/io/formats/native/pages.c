#include "io/formats/native/pages.h"

#include "base/clock.h"

#include <libdeflate.h>
#include <stdlib.h>

enum {
    PAGE_BYTES = 1024,
    CHECKSUM_BYTES = 4,
    PAYLOAD_BYTES = PAGE_BYTES - CHECKSUM_BYTES,
    PAGES_AT_ONCE = 512, /* a usual run, which then stays in the cache */
    PAGES_ON_STACK = 16,
};

/* It starts from the page's number, so that a page in the wrong place is noticed too. */
static uint32_t checksum(int64_t page, const char *payload, int64_t bytes) {
    return libdeflate_crc32((uint32_t)page, payload, (size_t)bytes);
}

int64_t ms_pages_length(int64_t file_bytes) {
    return file_bytes / PAGE_BYTES * PAYLOAD_BYTES +
           ms_max(file_bytes % PAGE_BYTES - CHECKSUM_BYTES, 0);
}

/* Checks the pages that `stored` holds, and copies out their part of the stream's bytes from
 * `offset` to `end`, which go to `to`. */
static ms_status unwrap(const char *stored, int64_t stored_bytes, int64_t page, int64_t offset,
                        int64_t end, char *to, ms_error *error) {
    for (int64_t at = 0; at < stored_bytes; at += PAGE_BYTES, page++) {
        const int64_t bytes = ms_min(stored_bytes - at, PAGE_BYTES) - CHECKSUM_BYTES;
        const uint32_t found = checksum(page, stored + at, bytes);
        if (memcmp(&found, stored + at + bytes, sizeof found) != 0)
            return ms_fail(error, MS_ERROR_FORMAT,
                           "it is damaged or cut short: the checksum of its KiB from byte %" PRId64
                           " is wrong",
                           page * PAGE_BYTES);
        const int64_t begin = page * PAYLOAD_BYTES, first = ms_max(offset, begin);
        memcpy(to + (first - offset), stored + at + (first - begin),
               (size_t)(ms_min(end, begin + bytes) - first));
    }
    return MS_OK;
}

ms_status ms_pages_read(const ms_file_bytes *file, int64_t offset, int64_t bytes, void *to,
                        ms_read_cost *cost, ms_error *error) {
    if (offset < 0 || bytes < 0 || offset + bytes > ms_pages_length(file->size))
        return ms_fail(error, MS_ERROR_FORMAT, "it is cut short");
    if (bytes == 0)
        return MS_OK;
    const int64_t first = offset / PAYLOAD_BYTES, end = ms_divide_up(offset + bytes, PAYLOAD_BYTES);
    char few[PAGES_ON_STACK * PAGE_BYTES];
    char *stored = end - first <= PAGES_ON_STACK
                       ? few
                       : malloc((size_t)ms_min(end - first, PAGES_AT_ONCE) * PAGE_BYTES);
    ms_status status = stored ? MS_OK : ms_fail_no_memory(error);
    for (int64_t page = first; page < end && status == MS_OK; page += PAGES_AT_ONCE) {
        const int64_t stored_bytes =
            ms_min(ms_min(page + PAGES_AT_ONCE, end) * PAGE_BYTES, file->size) - page * PAGE_BYTES;
        status = ms_bytes_read(file, page * PAGE_BYTES, stored_bytes, stored, error);
        const double began_seconds = ms_now_seconds();
        if (status == MS_OK)
            status = unwrap(stored, stored_bytes, page, offset, offset + bytes, to, error);
        if (cost) {
            cost->file_bytes += stored_bytes;
            cost->decode_seconds += ms_now_seconds() - began_seconds;
        }
    }
    if (stored != few)
        free(stored);
    return status;
}

static void end_page(ms_page_writer *writer) {
    const int64_t page = (writer->length - 1) / PAYLOAD_BYTES,
                  bytes = writer->length - page * PAYLOAD_BYTES;
    if (writer->pages.failed)
        return;
    const uint32_t sum = checksum(page, writer->pages.data + writer->pages.bytes - bytes, bytes);
    ms_buffer_add(&writer->pages, &sum, sizeof sum);
}

static ms_status flush(ms_page_writer *writer, ms_error *error) {
    const int64_t bytes = writer->pages.bytes;
    writer->pages.bytes = 0;
    return writer->pages.failed ? ms_fail_no_memory(error)
                                : ms_sink_write(writer->sink, writer->pages.data, bytes, error);
}

ms_status ms_pages_write(ms_page_writer *writer, const void *data, int64_t bytes, ms_error *error) {
    for (int64_t done = 0; done < bytes;) {
        const int64_t taken = ms_min(bytes - done, PAYLOAD_BYTES - writer->length % PAYLOAD_BYTES);
        ms_buffer_add(&writer->pages, (const char *)data + done, taken);
        writer->length += taken;
        done += taken;
        if (writer->length % PAYLOAD_BYTES > 0)
            break;
        end_page(writer);
        if (writer->pages.bytes >= (int64_t)PAGES_AT_ONCE * PAGE_BYTES)
            MS_TRY(flush(writer, error));
    }
    return writer->pages.failed ? ms_fail_no_memory(error) : MS_OK;
}

ms_status ms_pages_close(ms_page_writer *writer, ms_status status, ms_error *error) {
    if (status == MS_OK && writer->length % PAYLOAD_BYTES > 0)
        end_page(writer);
    if (status == MS_OK)
        status = flush(writer, error);
    ms_buffer_free(&writer->pages);
    return status;
}
