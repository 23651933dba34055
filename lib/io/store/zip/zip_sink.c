#include "io/store/zip/zip_sink.h"

#include "archive_library.h"
#include <errno.h>
#include <unistd.h>

/* libarchive is not told of a failure, since it would then leak its compressor. */
static la_ssize_t write_to_sink(struct archive *archive, void *state, const void *data,
                                size_t bytes) {
    (void)archive;
    ms_zip_sink *zip = state;
    if (zip->status == MS_OK)
        zip->status = ms_sink_write(zip->sink, data, (int64_t)bytes, zip->error);
    return (la_ssize_t)bytes;
}

static ms_status check(const ms_zip_sink *zip, bool succeeded) {
    if (succeeded || zip->status != MS_OK)
        return zip->status;
    const char *reason = archive_error_string(zip->archive);
    return ms_fail(zip->error, MS_ERROR_IO, "cannot write %s: %s", zip->path,
                   reason ? reason : "libarchive failed");
}

ms_status ms_zip_open(ms_sink *sink, const char *path, bool deflated, ms_zip_sink *zip,
                      ms_error *error) {
    *zip = (ms_zip_sink){0};
    MS_TRY(ms_archive_load(error));
    struct archive *archive = archive_write_new();
    *zip = (ms_zip_sink){archive, sink, path, MS_OK, error};
    if (!archive)
        return ms_fail_no_memory(error);
    /* The lowest level is several times faster than the default, and nearly as small. */
    const char *options = deflated ? "zip:compression-level=1" : "zip:compression=store";
    return check(zip,
                 archive_write_set_format_zip(archive) == ARCHIVE_OK &&
                     archive_write_set_options(archive, options) == ARCHIVE_OK &&
                     archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                     archive_write_open(archive, zip, NULL, write_to_sink, NULL) == ARCHIVE_OK);
}

ms_status ms_zip_begin_entry(ms_zip_sink *zip, const char *name, int64_t bytes) {
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return ms_fail_no_memory(zip->error);
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, bytes);
    const ms_status status = check(zip, archive_write_header(zip->archive, entry) == ARCHIVE_OK);
    archive_entry_free(entry);
    return status;
}

ms_status ms_zip_write(ms_zip_sink *zip, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        const la_ssize_t taken = archive_write_data(zip->archive, (const char *)data + done,
                                                    (size_t)ms_min(bytes - done, MS_GIB));
        MS_TRY(check(zip, taken > 0));
        done += taken;
    }
    return MS_OK;
}

ms_status ms_zip_close(ms_zip_sink *zip, ms_status status) {
    if (status == MS_OK)
        status = check(zip, archive_write_close(zip->archive) == ARCHIVE_OK);
    zip->status = status; /* so that freeing writes no more */
    if (zip->archive)
        (void)archive_write_free(zip->archive);
    return status;
}

typedef struct {
    ms_zip_sink zip;
    const ms_observer *observer;
    ms_buffer piece;
} zipping;

static ms_status zip_part(const char *name, int descriptor, void *state, ms_error *error) {
    zipping *work = state;
    const int64_t bytes = lseek(descriptor, 0, SEEK_END);
    MS_TRY(ms_zip_begin_entry(&work->zip, name, bytes));
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got = pread(descriptor, work->piece.data, (size_t)work->piece.bytes, done);
        if (got <= 0)
            return ms_fail(error, MS_ERROR_IO, "cannot write %s: %s", work->zip.path,
                           strerror(got < 0 ? errno : EIO));
        MS_TRY(ms_zip_write(&work->zip, work->piece.data, got));
        MS_TRY(ms_report_progress(work->observer, 0, 0, error));
        done += got;
    }
    return MS_OK;
}

ms_status ms_zip_parts(ms_sink *sink, const ms_observer *observer, ms_error *error) {
    zipping work = {.observer = observer};
    ms_status status = ms_zip_open(sink, observer->name, false, &work.zip, error);
    if (status == MS_OK)
        status = ms_buffer_resize(&work.piece, MS_MIB, 1)
                     ? ms_output_take_parts(sink->output, zip_part, &work, error)
                     : ms_fail_no_memory(error);
    ms_buffer_free(&work.piece);
    return ms_zip_close(&work.zip, status);
}
