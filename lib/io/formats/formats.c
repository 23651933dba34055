#include "io/formats/formats.h"

#include "base/options.h"
#include "io/formats/native/magic.h"
#include "io/formats/systemds/binary.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef MS_HAVE_ARCHIVE
#define WITH_ARCHIVE(function) function
#else
#define WITH_ARCHIVE(function) NULL
#endif
#ifdef MS_HAVE_DEFLATE
#define WITH_DEFLATE(function) function
#else
#define WITH_DEFLATE(function) NULL
#endif
#ifdef MS_HAVE_HDF5
#define WITH_HDF5(function) function
#else
#define WITH_HDF5(function) NULL
#endif
#ifdef MS_HAVE_JSON
#define WITH_JSON(function) function
#else
#define WITH_JSON(function) NULL
#endif
#ifdef MS_HAVE_ZARR
#define WITH_ZARR(function) function
#else
#define WITH_ZARR(function) NULL
#endif
#ifdef MS_HAVE_PNG
#define WITH_PNG(function) function
#else
#define WITH_PNG(function) NULL
#endif

enum {
    AXES = 1 << MS_ROW_NAMES | 1 << MS_COLUMN_NAMES,
    LABELS = 1 << MS_LABELS | 1 << MS_QUERY_IDS,
};

/* HDF5's signature may follow a block of the user's, as in MuData, whose size is a power of two. */
static bool has_user_block(const ms_store *store) {
    static const char signature[] = "\x89HDF\r\n\x1a\n";
    enum { BYTES = sizeof signature - 1, SHORTEST_BLOCK = 512, LONGEST_BLOCK = 1 << 16 };
    const ms_file_bytes *bytes = &store->bytes;
    if (!bytes->verbatim || ms_bytes_begin_with(bytes, "PK")) /* an archive may hold such a file */
        return false;
    for (int64_t at = SHORTEST_BLOCK; at <= LONGEST_BLOCK && at + BYTES <= bytes->size; at *= 2)
        if (memcmp(bytes->data + at, signature, BYTES) == 0)
            return true;
    return false;
}

static const ms_format_descriptor formats[] = {
    [MS_FORMAT_MTX] = {"mtx",
                       {".mtx", ".mm"},
                       .probe = ms_mtx_probe,
                       .open = ms_mtx_read,
                       .write = ms_mtx_write,
                       .text = true},
    [MS_FORMAT_NPY] = {"npy",
                       {".npy"},
                       .magic = "\x93NUMPY",
                       .open = ms_npy_read,
                       .write = ms_npy_write,
                       .lazy = true},
    [MS_FORMAT_NPZ] = {"npz",
                       {".npz"},
                       .magic = "PK\3\4",
                       .open = WITH_ARCHIVE(ms_npz_read),
                       .write = WITH_ARCHIVE(ms_npz_write),
                       .package = "libarchive-dev"},
    [MS_FORMAT_H5AD] = {"h5ad",
                        {".h5ad"},
                        .magic = "\x89HDF",
                        .probe = has_user_block,
                        .open = WITH_HDF5(ms_h5_read),
                        .write = WITH_HDF5(ms_h5ad_write),
                        .lazy = true,
                        .names = AXES,
                        .tables = true,
                        .compression = "none",
                        .package = "libhdf5-dev"},
    [MS_FORMAT_10X] = {"10x",
                       {".h5", ".hdf5"},
                       .probe = ms_tenx_folder_probe,
                       .open = WITH_HDF5(ms_h5_read),
                       .open_folder = ms_tenx_folder_read,
                       .read_only = true,
                       .lazy = true,
                       .package = "libhdf5-dev"},
    [MS_FORMAT_LIBSVM] = {"libsvm",
                          {".libsvm", ".svm", ".svmlight"},
                          .probe = ms_libsvm_probe,
                          .open = ms_libsvm_read,
                          .write = ms_libsvm_write,
                          .text = true,
                          .names = LABELS},
    [MS_FORMAT_CSV] =
        {"csv", {".csv"}, .open = ms_csv_read, .write = ms_csv_write, .text = true, .names = AXES},
    [MS_FORMAT_TSV] = {"tsv",
                       {".tsv", ".tab"},
                       .open = ms_csv_read,
                       .write = ms_csv_write,
                       .text = true,
                       .names = AXES},
    [MS_FORMAT_IJV] = {"ijv",
                       {".ijv"},
                       .open = ms_ijv_read,
                       .write = WITH_JSON(ms_ijv_write),
                       .text = true,
                       .package = "libjson-c-dev"},
    [MS_FORMAT_EDGES] = {"edges",
                         {".el", ".wel", ".edges", ".edgelist"},
                         .probe = ms_edges_probe,
                         .open = ms_edges_read,
                         .read_only = true,
                         .text = true},
    [MS_FORMAT_PNG] = {"png",
                       {".png"},
                       .magic = "\x89PNG",
                       .write = WITH_PNG(ms_png_write),
                       .write_only = true,
                       .package = "libpng-dev"},
    [MS_FORMAT_ZARR] = {"zarr",
                        {".zarr", ".zarr.zip"},
                        .probe = WITH_ZARR(ms_zarr_probe),
                        .open = WITH_ZARR(ms_zarr_read),
                        .write = WITH_ZARR(ms_zarr_write),
                        .check_folder = WITH_ZARR(ms_zarr_check_replaceable),
                        .lazy = true,
                        .names = AXES,
                        .tables = true,
                        .compression = "blosc",
                        .package = "libjson-c-dev and libisal-dev"},
    [MS_FORMAT_SYSTEMDS] = {"systemds",
                            {".sysds"},
                            .magic = MS_SEQUENCE_MAGIC,
                            .open = WITH_JSON(ms_blocks_refuse),
                            .write = WITH_JSON(ms_systemds_write),
                            .package = "libjson-c-dev"},
    [MS_FORMAT_LOOM] = {"loom",
                        {".loom"},
                        .open = WITH_HDF5(ms_h5_read),
                        .read_only = true,
                        .lazy = true,
                        .package = "libhdf5-dev"},
    [MS_FORMAT_MATSLICE] = {"matslice",
                            {".matslice"},
                            .magic = MS_NATIVE_MAGIC,
                            .open = WITH_DEFLATE(ms_native_read),
                            .write = WITH_DEFLATE(ms_native_write),
                            .lazy = true,
                            .names = AXES | LABELS,
                            .tables = true,
                            .package = "libdeflate-dev"},
};

enum { FIRST_FORMAT = MS_FORMAT_AUTO + 1, LAST_FORMAT = sizeof formats / sizeof *formats - 1 };

const ms_format_descriptor *ms_format_descriptor_of(ms_format format) {
    return &formats[format];
}

ms_status ms_format_check(ms_format format, ms_error *error) {
    return (unsigned)format <= LAST_FORMAT
               ? MS_OK
               : ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a format", (int)format);
}

const char *ms_format_name(ms_format format) {
    return format > MS_FORMAT_AUTO && (int)format <= LAST_FORMAT ? formats[format].name : "auto";
}

ms_status ms_format_parse(const char *name, ms_format *format, ms_error *error) {
    MS_REQUIRE(name, error);
    MS_REQUIRE(format, error);
    for (int k = MS_FORMAT_AUTO; k <= LAST_FORMAT; k++) {
        if (strcasecmp(name, ms_format_name((ms_format)k)) == 0) {
            *format = (ms_format)k;
            return MS_OK;
        }
    }
    ms_buffer names = {0};
    for (int k = FIRST_FORMAT; k <= LAST_FORMAT; k++)
        ms_buffer_printf(&names, "%s%s",
                         k == FIRST_FORMAT ? ""
                         : k < LAST_FORMAT ? ", "
                                           : " or ",
                         formats[k].name);
    ms_error_set(error, "'%.40s' is not a format: use %s", name,
                 names.failed ? "another" : names.data);
    ms_buffer_free(&names);
    return MS_ERROR_ARGUMENT;
}

ms_status ms_format_describe(ms_format format, ms_format_info *info, ms_error *error) {
    MS_REQUIRE(info, error);
    MS_TRY(ms_format_check(format, error));
    if (format == MS_FORMAT_AUTO)
        return ms_fail(error, MS_ERROR_ARGUMENT, "MS_FORMAT_AUTO is no one format");
    const ms_format_descriptor *row = &formats[format];
    const ms_format_info ours = {.extension = row->extensions[0],
                                 .readable = !row->write_only,
                                 .writable = !row->read_only,
                                 .writes_names = row->names & AXES,
                                 .writes_tables = row->tables};
    return ms_info_write(info, &ours, sizeof ours, error);
}

ms_status ms_fail_no_output_format(const char *path, ms_error *error) {
    ms_buffer lists[2] = {0}; /* of the binary formats, and of text */
    for (int k = FIRST_FORMAT; k <= LAST_FORMAT; k++)
        if (!formats[k].read_only)
            ms_buffer_printf(&lists[formats[k].text], "%s, ", formats[k].extensions[0]);
    const ms_status status =
        lists[0].failed || lists[1].failed
            ? ms_fail_no_memory(error)
            : ms_fail(error, MS_ERROR_ARGUMENT,
                      "cannot write %s: end it in %sor in one of %swhich .gz may follow", path,
                      lists[0].data, lists[1].data);
    ms_buffer_free(&lists[0]);
    ms_buffer_free(&lists[1]);
    return status;
}

ms_format ms_format_by_name(const char *path) {
    static const char *const wrappers[] = {"", ".gz", ".bz2", ".xz", ".zst"};
    for (int k = FIRST_FORMAT; k <= LAST_FORMAT; k++) {
        for (const char *const *ending = formats[k].extensions; *ending; ending++) {
            for (size_t w = 0; w < sizeof wrappers / sizeof *wrappers; w++) {
                char whole[32];
                (void)snprintf(whole, sizeof whole, "%s%s", *ending, wrappers[w]);
                if (ms_path_ends_with(path, whole))
                    return (ms_format)k;
            }
        }
    }
    return MS_FORMAT_AUTO;
}

/* A probe knows more than a magic number: both .npz and Zarr can be zip files. */
ms_format ms_format_by_contents(const ms_store *store, bool text) {
    for (int k = FIRST_FORMAT; k <= LAST_FORMAT; k++)
        if (formats[k].text == text && formats[k].probe && formats[k].probe(store))
            return (ms_format)k;
    for (int k = FIRST_FORMAT; k <= LAST_FORMAT && !text; k++)
        if (formats[k].magic && ms_bytes_begin_with(&store->bytes, formats[k].magic))
            return (ms_format)k;
    return MS_FORMAT_AUTO;
}

ms_status ms_format_open(ms_format format, ms_reading *reading, ms_contents *contents,
                         ms_error *error) {
    const ms_format_descriptor *entry = &formats[format];
    if (entry->write_only)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "%s files are only written", entry->name);
    if (entry->open_folder && reading->store.is_folder)
        return entry->open_folder(reading, contents, error);
    if (!entry->open)
        return ms_fail_without(error, entry->name, entry->package);
    if (!entry->lazy)
        MS_TRY(ms_bytes_copy_if_small(&reading->store.bytes, error));
    return entry->open(reading, contents, error);
}

/* A link that has no .mtd file of its own shares that of the file which it points to. */
ms_metadata_path ms_metadata_path_of(const char *path) {
    ms_metadata_path beside;
    char target[PATH_MAX];
    struct stat link;
    (void)snprintf(beside.text, sizeof beside.text, "%s.mtd", path);
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && access(beside.text, F_OK) != 0 &&
        realpath(path, target))
        (void)snprintf(beside.text, sizeof beside.text, "%s.mtd", target);
    return beside;
}

bool ms_path_has_metadata(const char *path) {
    return access(ms_metadata_path_of(path).text, F_OK) == 0;
}
