#include "io/bytes.h"

#include "io/allowance.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef MS_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef MS_HAVE_ARCHIVE
#include <archive.h>
#endif

#define STEP_BYTES (4 * MS_MIB)

ms_status ms_blame_file(const char *path, ms_status status, ms_error *error) {
    if (status != MS_OK)
        ms_error_prefix(error, "%s: ", strcmp(path, "-") == 0 ? "standard input" : path);
    return status;
}

ms_status ms_fail_to_read(ms_error *error) {
    return ms_fail(error, MS_ERROR_IO, "cannot read it: %s", strerror(errno));
}

ms_status ms_fail_without(ms_error *error, const char *what, const char *package) {
    return ms_fail(error, MS_ERROR_UNSUPPORTED,
                   "this build cannot handle %s: install %s, as Debian and Ubuntu call it, and "
                   "build matslice again",
                   what, package);
}

bool ms_bytes_begin_with(const ms_bytes_in *bytes, const char *magic) {
    return bytes->size >= (int64_t)strlen(magic) && memcmp(bytes->data, magic, strlen(magic)) == 0;
}

void ms_bytes_free(ms_bytes_in *bytes) {
    if (bytes->mapping)
        (void)munmap(bytes->mapping, (size_t)bytes->mapping_bytes);
    ms_heap_free(&bytes->own);
    *bytes = (ms_bytes_in){0};
}

ms_status ms_bytes_adopt(ms_bytes_in *bytes, ms_heap *heap, ms_error *error) {
    const int64_t stored_size = bytes->stored_size;
    ms_bytes_free(bytes);
    *bytes = (ms_bytes_in){.data = heap->data ? heap->data : "",
                           .size = heap->bytes,
                           .stored_size = stored_size,
                           .own = *heap};
    *heap = (ms_heap){0};
    return bytes->own.failed ? ms_fail_no_memory(error) : MS_OK;
}

static ms_status slurp(int descriptor, ms_bytes_in *bytes, ms_error *error) {
    struct stat about;
    if (descriptor != STDIN_FILENO && fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) &&
        about.st_size > 0) {
        void *mapping = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (mapping != MAP_FAILED) {
            *bytes = (ms_bytes_in){.data = mapping,
                                   .size = about.st_size,
                                   .mapping = mapping,
                                   .mapping_bytes = about.st_size};
            return MS_OK;
        }
    }
    ms_heap heap = {0};
    ssize_t got = 1;
    for (char *room = NULL; got != 0 && (room = ms_heap_room(&heap, STEP_BYTES));) {
        got = read(descriptor, room, STEP_BYTES);
        if (got < 0 && errno != EINTR) {
            ms_heap_free(&heap);
            return ms_fail_to_read(error);
        }
        heap.bytes += ms_max(got, 0);
    }
    return ms_bytes_adopt(bytes, &heap, error);
}

/* These two check after every step against what they have taken in so far, so that a bomb is found
 * as soon in a large file as in a small one. */

static ms_status gunzip(ms_bytes_in *bytes, ms_error *error) {
#ifdef MS_HAVE_ZLIB
    enum { GZIP_WINDOW = 16 + MAX_WBITS };
    const Bytef *end = (const Bytef *)bytes->data + bytes->size;
    z_stream stream = {.next_in = (const Bytef *)bytes->data};
    ms_heap heap = {0};
    int result = inflateInit2(&stream, GZIP_WINDOW);
    ms_status status = MS_OK;
    while (result == Z_OK && status == MS_OK &&
           (stream.next_out = (Bytef *)ms_heap_room(&heap, STEP_BYTES))) {
        stream.avail_in = (uInt)ms_min(end - stream.next_in, MS_GIB);
        stream.avail_out = STEP_BYTES;
        result = inflate(&stream, Z_NO_FLUSH);
        heap.bytes += STEP_BYTES - stream.avail_out;
        if (result == Z_STREAM_END && stream.next_in < end && *stream.next_in != 0)
            result = inflateReset(&stream); /* another member follows */
        status = ms_check_expansion("its gzip data", (const char *)stream.next_in - bytes->data,
                                    heap.bytes, error);
    }
    (void)inflateEnd(&stream);
    MS_TRY(ms_bytes_adopt(bytes, &heap, error));
    MS_TRY(status);
    return result == Z_STREAM_END
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its gzip data is damaged or cut short");
#else
    (void)bytes;
    return ms_fail_without(error, "gzip", "zlib1g-dev");
#endif
}

static ms_status decompress(ms_bytes_in *bytes, ms_error *error) {
#ifdef MS_HAVE_ARCHIVE
    struct archive *reader = archive_read_new();
    struct archive_entry *entry = NULL;
    ms_heap heap = {0};
    la_ssize_t got = -1;
    ms_status status = MS_OK;
    if (reader && archive_read_support_filter_bzip2(reader) == ARCHIVE_OK &&
        archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
        archive_read_support_filter_zstd(reader) == ARCHIVE_OK &&
        archive_read_support_format_raw(reader) == ARCHIVE_OK &&
        archive_read_open_memory(reader, bytes->data, (size_t)bytes->size) == ARCHIVE_OK &&
        archive_read_next_header(reader, &entry) == ARCHIVE_OK)
        while (status == MS_OK && ms_heap_room(&heap, STEP_BYTES) &&
               (got = archive_read_data(reader, heap.data + heap.bytes, STEP_BYTES)) > 0) {
            heap.bytes += got;
            status = ms_check_expansion("its compressed data", archive_filter_bytes(reader, -1),
                                        heap.bytes, error);
        }
    (void)archive_read_free(reader);
    MS_TRY(ms_bytes_adopt(bytes, &heap, error));
    MS_TRY(status);
    return got == 0
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its compressed data is damaged or cut short");
#else
    (void)bytes;
    return ms_fail_without(error, "bzip2, xz or zstd", "libarchive-dev");
#endif
}

ms_status ms_bytes_load(const char *path, ms_bytes_in *bytes, ms_error *error) {
    *bytes = (ms_bytes_in){0};
    const bool standard = strcmp(path, "-") == 0;
    const int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return ms_fail_to_read(error);
    const ms_status status = slurp(descriptor, bytes, error);
    if (!standard)
        (void)close(descriptor);
    MS_TRY(status);
    bytes->stored_size = bytes->size;
    if (ms_bytes_begin_with(bytes, "\x1f\x8b"))
        return gunzip(bytes, error);
    if ((ms_bytes_begin_with(bytes, "BZh") && bytes->size > 9 && bytes->data[4] == '1') ||
        ms_bytes_begin_with(bytes, "\3757zXZ") || ms_bytes_begin_with(bytes, "\x28\xb5\x2f\xfd"))
        return decompress(bytes, error);
    return MS_OK;
}
