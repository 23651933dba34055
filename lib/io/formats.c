#include "io/formats.h"

#include "io/numbers.h"
#include "io/triplets.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#ifdef MS_HAVE_ARCHIVE
#define WITH_ARCHIVE(function) function
#else
#define WITH_ARCHIVE(function) NULL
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
#ifdef MS_HAVE_PNG
#define WITH_PNG(function) function
#else
#define WITH_PNG(function) NULL
#endif

enum {
    AXES = 1 << MS_ROW_NAMES | 1 << MS_COLUMN_NAMES,
    LABELS = 1 << MS_LABELS | 1 << MS_QUERY_IDS,
};

static const ms_format_entry entries[] = {
    [MS_FORMAT_MTX] =
        {"mtx", {".mtx", ".mm"}, .text = true, .read = ms_mtx_read, .write = ms_mtx_write},
    [MS_FORMAT_NPY] = {"npy", {".npy"}, .read = ms_npy_read, .write = ms_npy_write},
    [MS_FORMAT_NPZ] = {"npz",
                       {".npz"},
                       .read = WITH_ARCHIVE(ms_npz_read),
                       .write = WITH_ARCHIVE(ms_npz_write),
                       .package = "libarchive-dev"},
    [MS_FORMAT_H5AD] = {"h5ad",
                        {".h5ad"},
                        .names = AXES,
                        .read = WITH_HDF5(ms_h5_read),
                        .write = WITH_HDF5(ms_h5ad_write),
                        .package = "libhdf5-dev"},
    [MS_FORMAT_10X] = {"10x",
                       {".h5", ".hdf5"},
                       .read = WITH_HDF5(ms_h5_read),
                       .package = "libhdf5-dev"},
    [MS_FORMAT_LIBSVM] = {"libsvm",
                          {".libsvm", ".svm", ".svmlight"},
                          .text = true,
                          .names = LABELS,
                          .read = ms_libsvm_read,
                          .write = ms_libsvm_write},
    [MS_FORMAT_CSV] =
        {"csv", {".csv"}, .text = true, .names = AXES, .read = ms_csv_read, .write = ms_csv_write},
    [MS_FORMAT_TSV] = {"tsv",
                       {".tsv", ".tab"},
                       .text = true,
                       .names = AXES,
                       .read = ms_csv_read,
                       .write = ms_csv_write},
    [MS_FORMAT_IJV] = {"ijv",
                       {".ijv"},
                       .text = true,
                       .read = ms_ijv_read,
                       .write = WITH_JSON(ms_triplets_write),
                       .package = "libjson-c-dev"},
    [MS_FORMAT_EDGES] = {"edges",
                         {".el", ".wel", ".edges", ".edgelist"},
                         .text = true,
                         .read = ms_edges_read},
    [MS_FORMAT_PNG] = {"png", {".png"}, .write = WITH_PNG(ms_png_write), .package = "libpng-dev"},
};

enum { LAST_FORMAT = sizeof entries / sizeof *entries - 1 };

const ms_format_entry *ms_format_entry_of(ms_format format) {
    return &entries[format];
}

ms_status ms_format_check(ms_format format, ms_error *error) {
    return (unsigned)format <= LAST_FORMAT
               ? MS_OK
               : ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a format", (int)format);
}

const char *ms_format_name(ms_format format) {
    return format > MS_FORMAT_AUTO && (int)format <= LAST_FORMAT ? entries[format].name : "auto";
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
    return ms_fail(error, MS_ERROR_ARGUMENT,
                   "'%.40s' is not a format: use mtx, npy, npz, h5ad, 10x, libsvm, csv, tsv, ijv, "
                   "edges or png",
                   name);
}

ms_format ms_format_by_name(const char *path) {
    static const char *const wrappers[] = {"", ".gz", ".bz2", ".xz", ".zst"};
    for (int k = MS_FORMAT_MTX; k <= LAST_FORMAT; k++) {
        for (const char *const *ending = entries[k].endings; *ending; ending++) {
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

ms_format ms_format_by_magic(const ms_bytes_in *bytes) {
    if (ms_bytes_begin_with(bytes, "\x93NUMPY"))
        return MS_FORMAT_NPY;
    if (ms_bytes_begin_with(bytes, "PK\3\4"))
        return MS_FORMAT_NPZ;
    if (ms_bytes_begin_with(bytes, "\x89PNG"))
        return MS_FORMAT_PNG;
    return ms_bytes_begin_with(bytes, "\x89HDF") ? MS_FORMAT_H5AD : MS_FORMAT_AUTO;
}

ms_format ms_format_by_text(const ms_bytes_in *bytes) {
    enum { LINES_TO_SEE = 20 };
    ms_text rest = ms_text_in(bytes);
    for (int k = 0; k < LINES_TO_SEE; k++) {
        ms_text line = ms_text_take_until(&rest, '\n');
        ms_text remark = line;
        line = ms_text_take_until(&remark, '#');
        const ms_text topic = ms_text_take_word(&remark);
        if (ms_text_is(topic, "Nodes:") || ms_text_is(topic, "FromNodeId"))
            return MS_FORMAT_EDGES;
        const ms_text first = ms_text_take_word(&line), second = ms_text_take_word(&line);
        if (ms_text_is(first, "%%MatrixMarket") || ms_text_is(first, "%MatrixMarket"))
            return MS_FORMAT_MTX;
        ms_text value = second;
        const ms_text key = ms_text_take_until(&value, ':');
        ms_number number;
        if (ms_number_read(value, &number) &&
            (ms_text_is(key, "qid") || ms_number_read(key, &number)))
            return MS_FORMAT_LIBSVM;
    }
    return MS_FORMAT_AUTO;
}

bool ms_path_has_metadata(const char *path) {
    char beside[PATH_MAX + 8];
    (void)snprintf(beside, sizeof beside, "%s.mtd", path);
    return access(beside, F_OK) == 0;
}
