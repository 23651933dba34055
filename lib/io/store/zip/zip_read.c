#include "io/store/zip/zip_read.h"

#include "base/machine/disk.h"
#include "io/store/limits.h"

#ifdef MS_HAVE_ARCHIVE
#include "archive_library.h"

static struct archive *open_zip(const ms_file_bytes *file) {
    struct archive *zip = archive_read_new();
    if (zip && (archive_read_support_format_zip_seekable(zip) != ARCHIVE_OK ||
                archive_read_open_memory(zip, file->data, (size_t)file->size) != ARCHIVE_OK)) {
        (void)archive_read_free(zip);
        return NULL;
    }
    return zip;
}

/* Steps to the next entry, and returns its name, or NULL at the end. */
static const char *next_entry(struct archive *zip, int64_t *size) {
    struct archive_entry *entry = NULL;
    for (int result = 0; zip && ((result = archive_read_next_header(zip, &entry)) == ARCHIVE_OK ||
                                 result == ARCHIVE_WARN);) {
        *size = ms_clamp(archive_entry_size(entry), 0, MS_TOO_LARGE);
        if (archive_entry_pathname(entry))
            return archive_entry_pathname(entry);
    }
    return NULL;
}

ms_status ms_zip_for_each(const ms_file_bytes *file, ms_entry_callback *callback, void *state,
                          ms_error *error) {
    MS_TRY(ms_archive_load(error));
    struct archive *zip = open_zip(file);
    ms_status status = MS_OK;
    int64_t size = 0;
    for (const char *name = NULL; status == MS_OK && (name = next_entry(zip, &size));)
        status = callback(name, size, state, error);
    (void)archive_read_free(zip);
    return status;
}

static ms_status inflate_entry(struct archive *zip, int64_t size, ms_file_bytes *bytes,
                               ms_error *error) {
    ms_buffer buffer = {0};
    la_ssize_t got = -1; /* the read that finds the end also checks the CRC */
    if (ms_buffer_room(&buffer, size + 1))
        while ((got = archive_read_data(zip, buffer.data + buffer.bytes,
                                        (size_t)(size + 1 - buffer.bytes))) > 0)
            buffer.bytes += got;
    MS_TRY(ms_bytes_adopt(bytes, &buffer, error));
    return got == 0 && bytes->size == size
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "its compressed data is damaged");
}

ms_status ms_zip_read(const ms_file_bytes *file, const char *wanted, ms_file_bytes *bytes,
                      ms_error *error) {
    MS_TRY(ms_archive_load(error));
    struct archive *zip = open_zip(file);
    int64_t size = 0;
    const char *name = next_entry(zip, &size);
    while (name && strcmp(name, wanted) != 0)
        name = next_entry(zip, &size);
    ms_status status = name ? ms_check_expansion("the file", file->stored_size, size, error)
                            : ms_fail(error, MS_ERROR_FORMAT, "it is missing");
    if (status == MS_OK)
        status = inflate_entry(zip, size, bytes, error);
    (void)archive_read_free(zip);
    return status;
}

typedef struct {
    const ms_file_bytes *file;
    const ms_observer *observer;
    struct archive *zip;
    int descriptor; /* of the temporary file, or -1 */
    int64_t unpacked_bytes;
    ms_buffer piece;
} unpacking;

static ms_status fail_damaged(const unpacking *self, ms_error *error) {
    const char *reason = archive_error_string(self->zip);
    return ms_fail(error, MS_ERROR_FORMAT, "it is damaged or cut short%s%.100s", reason ? ": " : "",
                   reason ? reason : "");
}

static ms_status unpack(unpacking *self, ms_zip_entry *entry, ms_error *error) {
    if (self->descriptor < 0)
        MS_TRY(ms_temporary_open(0, &self->descriptor, error));
    if (!ms_buffer_resize(&self->piece, MS_MIB, 1))
        return ms_fail_no_memory(error);
    entry->offset = self->unpacked_bytes;
    for (;;) {
        const la_ssize_t got = archive_read_data(self->zip, self->piece.data, MS_MIB);
        entry->bytes = self->unpacked_bytes - entry->offset;
        if (got <= 0)
            return got == 0 ? MS_OK : fail_damaged(self, error);
        const int64_t at = self->unpacked_bytes, taken = archive_filter_bytes(self->zip, -1);
        self->unpacked_bytes += got;
        MS_TRY(ms_check_expansion("the file", taken, self->unpacked_bytes, error));
        MS_TRY(ms_temporary_write(self->descriptor, at, got, self->piece.data, error));
        MS_TRY(ms_report_progress(self->observer, taken, self->file->size, error));
    }
}

/* Once libarchive has read an entry's header, it stands at its data. */
static ms_status locate_entries(unpacking *self, ms_zip_callback *callback, void *state,
                                ms_error *error) {
    struct archive_entry *header = NULL;
    int result = 0;
    while ((result = archive_read_next_header(self->zip, &header)) == ARCHIVE_OK ||
           result == ARCHIVE_WARN) {
        ms_zip_entry entry = {archive_entry_pathname(header), archive_filter_bytes(self->zip, -1),
                              archive_entry_size(header),
                              !strstr(archive_format_name(self->zip), "(uncompressed)") ||
                                  archive_entry_is_encrypted(header)};
        if (!entry.name || archive_entry_filetype(header) == AE_IFDIR)
            continue;
        ms_status status = entry.unpacked ? unpack(self, &entry, error) : MS_OK;
        if (!entry.unpacked && (archive_entry_filetype(header) != AE_IFREG || entry.bytes < 0 ||
                                entry.bytes > self->file->size - entry.offset))
            status = fail_damaged(self, error);
        MS_TRY(ms_error_in_file(entry.name, status, error));
        MS_TRY(callback(&entry, state, error));
    }
    return result == ARCHIVE_EOF ? MS_OK : fail_damaged(self, error);
}

ms_status ms_zip_locate(const ms_file_bytes *file, const ms_observer *observer,
                        ms_zip_callback *callback, void *state, ms_file_bytes *unpacked,
                        ms_error *error) {
    MS_TRY(ms_archive_load(error));
    unpacking self = {file, observer, open_zip(file), .descriptor = -1};
    if (!self.zip)
        return ms_fail(error, MS_ERROR_FORMAT, "it is no zip file, or one that is cut short");
    const ms_status status = locate_entries(&self, callback, state, error);
    (void)archive_read_free(self.zip);
    ms_buffer_free(&self.piece);
    if (self.descriptor < 0)
        return status;
    struct stat about = {0};
    (void)fstat(self.descriptor, &about);
    unpacked->size = self.unpacked_bytes;
    MS_TRY(ms_disk_file_adopt(&unpacked->file, self.descriptor, &about, "", error));
    return status;
}

#else

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WITHOUT_ZIP ms_fail_without(error, "zip files", "libarchive-dev")

ms_status ms_zip_for_each(const ms_file_bytes *file, ms_entry_callback *callback, void *state,
                          ms_error *error) {
    return WITHOUT_ZIP;
}

ms_status ms_zip_read(const ms_file_bytes *file, const char *wanted, ms_file_bytes *bytes,
                      ms_error *error) {
    return WITHOUT_ZIP;
}

ms_status ms_zip_locate(const ms_file_bytes *file, const ms_observer *observer,
                        ms_zip_callback *callback, void *state, ms_file_bytes *unpacked,
                        ms_error *error) {
    return WITHOUT_ZIP;
}

#endif
