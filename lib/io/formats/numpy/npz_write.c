/* SciPy's CSR. A zip file takes one array after another, so each is a pass over the matrix. */
#include "io/formats/formats.h"
#include "io/formats/numpy/npy_header.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct {
    const ms_writing *writing;
    struct archive *zip;
    ms_dtype dtype;
    ms_status status; /* of the sink */
    ms_error *error;
    int64_t entries; /* so far, in the pass for the offsets */
} zipping;

/* libarchive is not told of a failure, since it would then leak its compressor. */
static la_ssize_t write_to_sink(struct archive *zip, void *state, const void *data, size_t bytes) {
    (void)zip;
    zipping *work = state;
    if (work->status == MS_OK)
        work->status = ms_sink_write(work->writing->sink, data, (int64_t)bytes, work->error);
    return (la_ssize_t)bytes;
}

static ms_status check(const zipping *work, bool succeeded) {
    if (succeeded || work->status != MS_OK)
        return work->status;
    const char *reason = archive_error_string(work->zip);
    return ms_fail(work->error, MS_ERROR_IO, "cannot write %s: %s", work->writing->path,
                   reason ? reason : "libarchive failed");
}

static ms_status put(const zipping *work, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        const la_ssize_t taken = archive_write_data(work->zip, (const char *)data + done,
                                                    (size_t)ms_min(bytes - done, MS_GIB));
        MS_TRY(check(work, taken > 0));
        done += taken;
    }
    return MS_OK;
}

/* A count of -1 makes an array with no axis. */
static ms_status begin_array(const zipping *work, const char *name, const char *descr,
                             int64_t count) {
    ms_buffer header = {0};
    ms_npy_add_header(&header, descr, count >= 0, &count);
    struct archive_entry *entry = archive_entry_new();
    ms_status status = entry && !header.failed ? MS_OK : ms_fail_no_memory(work->error);
    if (status == MS_OK) {
        archive_entry_set_pathname(entry, name);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, header.bytes + (count < 0 ? 1 : count) * (descr[2] - '0'));
        status = check(work, archive_write_header(work->zip, entry) == ARCHIVE_OK);
    }
    if (status == MS_OK)
        status = put(work, header.data, header.bytes);
    archive_entry_free(entry);
    ms_buffer_free(&header);
    return status;
}

static ms_status put_offsets(const ms_band *band, void *state, ms_error *error) {
    (void)error;
    zipping *work = state;
    int64_t *ends = (int64_t *)band->view.offsets + 1;
    for (int64_t k = 0; k < band->rows; k++)
        ends[k] += work->entries;
    work->entries += band->nnz;
    return put(work, ends, band->rows * (int64_t)sizeof *ends);
}

static ms_status put_columns(const ms_band *band, void *work, ms_error *error) {
    (void)error;
    return put(work, band->view.columns, band->nnz * band->view.column_width);
}

static ms_status put_values(const ms_band *band, void *work, ms_error *error) {
    (void)error;
    return put(work, band->view.values, band->nnz * ms_width(band->dtype));
}

static ms_status pass(zipping *work, ms_band_callback *callback) {
    return ms_for_each_band(work->writing, MS_CSR, work->dtype, callback, work, work->error);
}

static ms_status write_arrays(zipping *work) {
    const int64_t shape[] = {work->writing->info.rows, work->writing->info.cols};
    int64_t nnz = 0;
    MS_TRY(ms_bands_count(work->writing, &nnz, work->error));
    /* The lowest level is several times faster than the default, and nearly as small. */
    MS_TRY(check(
        work, archive_write_set_format_zip(work->zip) == ARCHIVE_OK &&
                  archive_write_set_options(work->zip, "zip:compression-level=1") == ARCHIVE_OK &&
                  archive_write_set_bytes_in_last_block(work->zip, 1) == ARCHIVE_OK &&
                  archive_write_open(work->zip, work, NULL, write_to_sink, NULL) == ARCHIVE_OK));
    MS_TRY(begin_array(work, "format.npy", "|S3", -1));
    MS_TRY(put(work, "csr", 3));
    MS_TRY(begin_array(work, "shape.npy", "<i8", 2));
    MS_TRY(put(work, shape, sizeof shape));
    MS_TRY(begin_array(work, "indptr.npy", "<i8", shape[0] + 1));
    MS_TRY(put(work, &work->entries, sizeof work->entries));
    MS_TRY(pass(work, put_offsets));
    MS_TRY(begin_array(work, "indices.npy", "<i4", nnz));
    MS_TRY(pass(work, put_columns));
    MS_TRY(begin_array(work, "data.npy", ms_npy_descr(work->dtype), nnz));
    MS_TRY(pass(work, put_values));
    return check(work, archive_write_close(work->zip) == ARCHIVE_OK);
}

ms_status ms_npz_write(const ms_writing *writing, ms_error *error) {
    zipping work = {
        writing, archive_write_new(), ms_portable_sparse_type(writing->info.dtype), MS_OK, error,
        0};
    if (!work.zip)
        return ms_fail_no_memory(error);
    work.status = write_arrays(&work);
    (void)archive_write_free(work.zip);
    return work.status;
}
