#include "io/store/bytes.h"

#include "io/store/limits.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef MS_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#ifdef MS_HAVE_ARCHIVE
#include "archive_library.h"
#endif

#define STEP_BYTES (4 * MS_MIB)

/* A file up to this size is copied at once, which takes milliseconds. Nothing that happens to it
 * afterwards matters, even if a program empties it in order to save our own matrix there. */
#define MOST_COPIED_BYTES (16 * MS_MIB)

ms_status ms_error_in_file(const char *path, ms_status status, ms_error *error) {
    if (status != MS_OK)
        ms_error_prefix(error, "%s: ", strcmp(path, "-") == 0 ? "standard input" : path);
    return status;
}

ms_status ms_fail_without(ms_error *error, const char *what, const char *package) {
    return ms_fail(error, MS_ERROR_UNSUPPORTED,
                   "this build cannot handle %s: install %s, as Debian and Ubuntu call it, and "
                   "build matslice again",
                   what, package);
}

bool ms_bytes_begin_with(const ms_file_bytes *bytes, const char *magic) {
    return bytes->size >= (int64_t)strlen(magic) && memcmp(bytes->data, magic, strlen(magic)) == 0;
}

static void drop_data(ms_file_bytes *bytes) {
    if (bytes->mapping)
        ms_mapping_close(bytes->mapping);
    ms_buffer_free(&bytes->own);
    bytes->data = NULL;
    bytes->mapping = NULL;
}

/* A mapping also loses its bytes if the disk fails. */
static ms_status check_bytes(const ms_file_bytes *bytes, ms_error *error) {
    MS_TRY(ms_disk_file_check(&bytes->file, error));
    errno = EIO;
    return !bytes->mapping || ms_mapping_is_intact(bytes->mapping) ? MS_OK : ms_fail_to_read(error);
}

void ms_bytes_free(ms_file_bytes *bytes) {
    drop_data(bytes);
    ms_disk_file_free(&bytes->file);
    *bytes = (ms_file_bytes){0};
}

ms_status ms_bytes_close(ms_file_bytes *bytes, ms_status status, ms_error *error) {
    const ms_status checked = check_bytes(bytes, error);
    ms_bytes_free(bytes);
    return checked == MS_OK ? status : checked;
}

ms_status ms_bytes_adopt(ms_file_bytes *bytes, ms_buffer *buffer, ms_error *error) {
    const ms_status status = check_bytes(bytes, error);
    drop_data(bytes);
    ms_disk_file_close(&bytes->file);
    bytes->data = buffer->data ? buffer->data : "";
    bytes->size = buffer->bytes;
    bytes->own = *buffer;
    bytes->verbatim = false;
    *buffer = (ms_buffer){0};
    return bytes->own.failed ? ms_fail_no_memory(error) : status;
}

ms_status ms_bytes_take(ms_file_bytes *bytes, ms_file_bytes *taken, ms_error *error) {
    const ms_status status = check_bytes(bytes, error);
    *taken = *bytes;
    if (taken->mapping)
        drop_data(taken);
    *bytes = (ms_file_bytes){.file.about = taken->file.about};
    if (taken->file.path && !(bytes->file.path = strdup(taken->file.path)))
        return ms_fail_no_memory(error);
    return status;
}

ms_status ms_bytes_read(const ms_file_bytes *bytes, int64_t offset, int64_t count, void *to,
                        ms_error *error) {
    if (bytes->file.descriptor)
        return ms_disk_file_read(&bytes->file, offset, count, to, error);
    memcpy(to, bytes->data + offset, (size_t)count);
    return MS_OK;
}

static int64_t default_limit(void) {
    ms_device_info host = {.size = sizeof host};
    (void)ms_device_describe(MS_BACKEND_CPU, 0, &host, NULL);
    return ms_default_host_budget(host.memory_bytes);
}

static ms_status check_limit(const char *what, int64_t bytes, int64_t limit_bytes,
                             ms_error *error) {
    return bytes <= limit_bytes ? MS_OK
                                : ms_fail(error, MS_ERROR_MEMORY,
                                          "%s is longer than the host budget of %s: write it to a "
                                          "plain file, and read that",
                                          what, ms_bytes(limit_bytes).text);
}

/* For all that has no size. */
static ms_status read_to_end(int descriptor, int64_t limit_bytes, ms_file_bytes *bytes,
                             ms_error *error) {
    ms_buffer buffer = {0};
    ms_status status = MS_OK;
    ssize_t got = 1;
    for (char *room = NULL;
         status == MS_OK && got != 0 && (room = ms_buffer_room(&buffer, STEP_BYTES));) {
        got = read(descriptor, room, STEP_BYTES);
        buffer.bytes += ms_max(got, 0);
        status = got < 0 && errno != EINTR ? ms_fail_to_read(error)
                                           : check_limit("it", buffer.bytes, limit_bytes, error);
    }
    if (status == MS_OK)
        return ms_bytes_adopt(bytes, &buffer, error);
    ms_buffer_free(&buffer);
    return status;
}

static ms_status copy_file(ms_file_bytes *bytes, ms_error *error) {
    drop_data(bytes);
    if (!(bytes->data = ms_buffer_resize(&bytes->own, bytes->size, 1)))
        return ms_fail_no_memory(error);
    MS_TRY(ms_disk_file_read(&bytes->file, 0, bytes->size, bytes->own.data, error));
    ms_disk_file_close(&bytes->file);
    return MS_OK;
}

ms_status ms_bytes_copy_if_small(ms_file_bytes *bytes, ms_error *error) {
    return bytes->mapping && bytes->size <= MOST_COPIED_BYTES ? copy_file(bytes, error) : MS_OK;
}

static ms_status map_or_copy(ms_file_bytes *bytes, bool in_place, ms_error *error) {
    bytes->verbatim = true;
    bytes->size = bytes->file.about.st_size;
    if (in_place || bytes->size > MOST_COPIED_BYTES) {
        ms_disk_file_await_tick(&bytes->file);
        bytes->mapping = ms_disk_file_map(&bytes->file, &bytes->data);
    }
    return bytes->mapping ? MS_OK : copy_file(bytes, error);
}

static ms_status load_stored(const char *path, ms_content content, int64_t limit_bytes,
                             bool in_place, ms_file_bytes *bytes, ms_error *error) {
    const bool standard = strcmp(path, "-") == 0;
    const int descriptor = standard ? STDIN_FILENO : ms_open_for_reading(path, 0);
    if (descriptor < 0)
        return ms_fail_to_read(error);
    struct stat about;
    const bool regular =
        fstat(descriptor, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0;
    ms_status status = MS_OK;
    if (regular) /* standard input is not ours to close, and is read from where it stands */
        status = ms_disk_file_adopt(&bytes->file, standard ? -1 : descriptor, &about, path, error);
    if (regular && status == MS_OK)
        status = ms_input_note(&about, path, content, NULL, error);
    MS_TRY(status);
    if (regular && !standard)
        return map_or_copy(bytes, in_place, error);
    status = read_to_end(descriptor, limit_bytes > 0 && !regular ? limit_bytes : default_limit(),
                         bytes, error);
    if (!standard)
        (void)close(descriptor);
    return status;
}

/* After a step of decompression. The ratio alone would let an endless pipe take all memory. */
__attribute__((unused)) static ms_status check_step(const char *what, const ms_file_bytes *stored,
                                                    int64_t taken_bytes, int64_t bytes,
                                                    int64_t limit_bytes, ms_error *error) {
    MS_TRY(ms_check_stream_expansion(what, stored->size, taken_bytes, bytes, error));
    return check_limit(what, bytes, limit_bytes, error);
}

static ms_status gunzip(ms_file_bytes *bytes, ms_error *error) {
#ifdef MS_HAVE_ZLIB
    enum { GZIP_WINDOW = 16 + MAX_WBITS };
    const Bytef *end = (const Bytef *)bytes->data + bytes->size;
    z_stream stream = {.next_in = (const Bytef *)bytes->data};
    ms_buffer buffer = {0};
    const int64_t limit_bytes = default_limit();
    int result = inflateInit2(&stream, GZIP_WINDOW);
    ms_status status = MS_OK;
    while (result == Z_OK && status == MS_OK &&
           (stream.next_out = (Bytef *)ms_buffer_room(&buffer, STEP_BYTES))) {
        stream.avail_in = (uInt)ms_min(end - stream.next_in, MS_GIB);
        stream.avail_out = STEP_BYTES;
        result = inflate(&stream, Z_NO_FLUSH);
        buffer.bytes += STEP_BYTES - stream.avail_out;
        if (result == Z_STREAM_END && stream.next_in < end && *stream.next_in != 0)
            result = inflateReset(&stream); /* another member follows */
        status = check_step("its gzip data", bytes, (const char *)stream.next_in - bytes->data,
                            buffer.bytes, limit_bytes, error);
    }
    (void)inflateEnd(&stream);
    MS_TRY(ms_bytes_adopt(bytes, &buffer, error));
    MS_TRY(status);
    return result == Z_STREAM_END
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its gzip data is damaged or cut short");
#else
    (void)bytes;
    return ms_fail_without(error, "gzip", "zlib1g-dev");
#endif
}

static ms_status decompress(ms_file_bytes *bytes, ms_error *error) {
#ifdef MS_HAVE_ARCHIVE
    MS_TRY(ms_archive_load(error));
    struct archive *reader = archive_read_new();
    struct archive_entry *entry = NULL;
    ms_buffer buffer = {0};
    const int64_t limit_bytes = default_limit();
    la_ssize_t got = -1;
    ms_status status = MS_OK;
    if (reader && archive_read_support_filter_bzip2(reader) == ARCHIVE_OK &&
        archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
        archive_read_support_filter_zstd(reader) == ARCHIVE_OK &&
        archive_read_support_format_raw(reader) == ARCHIVE_OK &&
        archive_read_open_memory(reader, bytes->data, (size_t)bytes->size) == ARCHIVE_OK &&
        archive_read_next_header(reader, &entry) == ARCHIVE_OK)
        while (status == MS_OK && ms_buffer_room(&buffer, STEP_BYTES) &&
               (got = archive_read_data(reader, buffer.data + buffer.bytes, STEP_BYTES)) > 0) {
            buffer.bytes += got;
            status = check_step("its compressed data", bytes, archive_filter_bytes(reader, -1),
                                buffer.bytes, limit_bytes, error);
        }
    (void)archive_read_free(reader);
    MS_TRY(ms_bytes_adopt(bytes, &buffer, error));
    MS_TRY(status);
    return got == 0
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its compressed data is damaged or cut short");
#else
    (void)bytes;
    return ms_fail_without(error, "bzip2, xz or zstd", "libarchive-dev");
#endif
}

static ms_status load(const char *path, ms_content content, int64_t limit_bytes, bool in_place,
                      ms_file_bytes *bytes, ms_error *error) {
    *bytes = (ms_file_bytes){0};
    MS_TRY(load_stored(path, content, limit_bytes, in_place, bytes, error));
    bytes->stored_size = bytes->size;
    const bool gzip = ms_bytes_begin_with(bytes, "\x1f\x8b");
    const bool bzip2 =
        ms_bytes_begin_with(bytes, "BZh") && bytes->size > 9 && bytes->data[4] == '1';
    if (!gzip && !bzip2 && !ms_bytes_begin_with(bytes, "\3757zXZ") &&
        !ms_bytes_begin_with(bytes, "\x28\xb5\x2f\xfd"))
        return MS_OK;
    MS_TRY(ms_bytes_copy_if_small(bytes, error));
    return gzip ? gunzip(bytes, error) : decompress(bytes, error);
}

ms_status ms_bytes_load(const char *path, ms_content content, int64_t limit_bytes,
                        ms_file_bytes *bytes, ms_error *error) {
    return load(path, content, limit_bytes, false, bytes, error);
}

ms_status ms_bytes_map(const char *path, ms_content content, int64_t limit_bytes,
                       ms_file_bytes *bytes, ms_error *error) {
    return load(path, content, limit_bytes, true, bytes, error);
}
