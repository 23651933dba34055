#include "io/formats/hdf5/h5_storage.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { CACHE_SLOTS = 4001 };
#define CHUNK_CACHE_BYTES (48 * MS_MIB)

/* Virtual datasets may be made of virtual ones, even of themselves. */
enum { MOST_NESTING = 4, MOST_SOURCES = 1 << 16 };

typedef struct {
    char text[2 * PATH_MAX];
} long_path;

/* `name` as seen from the folder of the file at `neighbour`. */
static long_path path_beside(const char *neighbour, const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(neighbour, '/');
    long_path path;
    (void)snprintf(path.text, sizeof path.text, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0,
                   neighbour, name);
    return path;
}

static bool refuse_missing(const char *what) {
    return ms_h5_note_error(
        MS_ERROR_FORMAT, "some of its values lie in %.200s, which is missing or too short", what);
}

static int64_t points_of(hid_t dataset) {
    const hid_t space = H5Dget_space(dataset);
    const int64_t points = H5Sget_simple_extent_npoints(space);
    ms_h5_close(space);
    return ms_clamp(points, 0, MS_TOO_LARGE);
}

/* Under a virtual dataset, HDF5 would look for a relative name in the working directory. */
static bool check_raw_files(hid_t dataset, hid_t creation, bool under_virtual) {
    const hid_t type = H5Dget_type(dataset);
    int64_t left = ms_times(points_of(dataset), (int64_t)H5Tget_size(type));
    ms_h5_close(type);
    for (int k = 0; k < H5Pget_external_count(creation) && left > 0; k++) {
        char name[PATH_MAX] = "";
        off_t offset = -1;
        hsize_t room = 0;
        (void)H5Pget_external(creation, (unsigned)k, sizeof name - 1, name, &offset, &room);
        if (under_virtual && name[0] != '/')
            return ms_h5_note_error(
                MS_ERROR_UNSUPPORTED,
                "a virtual dataset takes values from the raw file %.200s, which "
                "HDF5 would not look for in this file's folder",
                name);
        const int64_t bytes = room < (hsize_t)left ? (int64_t)room : left;
        if (offset < 0 ||
            ms_h5_admit_raw(path_beside(ms_h5_own_path(), name).text) - bytes < offset)
            return refuse_missing(name);
        left -= bytes;
    }
    return true;
}

/* Whether a source has all that one mapping takes from it. */
static bool covers(hid_t source, hid_t creation, size_t mapping, int64_t points) {
    const hid_t taken = H5Pget_virtual_srcspace(creation, mapping);
    hsize_t lengths[H5S_MAX_RANK], lowest[H5S_MAX_RANK], highest[H5S_MAX_RANK];
    const int axes = ms_h5_shape(source, lengths);
    bool inside = axes >= 0 && points_of(source) >= points;
    if (inside && H5Sget_select_type(taken) == H5S_SEL_HYPERSLABS) {
        inside = H5Sget_simple_extent_ndims(taken) == axes &&
                 H5Sget_select_bounds(taken, lowest, highest) >= 0;
        for (int k = 0; inside && k < axes; k++)
            inside = highest[k] < lengths[k];
    }
    ms_h5_close(taken);
    return inside;
}

/* Looks where HDF5 will: beside the dataset's file, and there too for an absolute path that is
 * gone. */
static hid_t open_source_file(hid_t dataset, const char *name) {
    char own[PATH_MAX] = "";
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(dataset);
    if (name[0] == '/' && access(name, F_OK) != 0)
        name = strrchr(name, '/') + 1;
    (void)H5Fget_name(dataset, own, sizeof own);
    return ms_h5_open_other(path_beside(own, name).text);
}

static hid_t open_checked(hid_t group, const char *path, int nesting, int *sources);

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTING deep */
static bool check_sources(hid_t dataset, hid_t creation, int nesting, int *sources) {
    size_t count = 0;
    int64_t mapped = 0;
    (void)H5Pget_virtual_count(creation, &count);
    for (size_t k = 0; k < count; k++) {
        char file_name[PATH_MAX] = "", name[PATH_MAX] = "";
        if (nesting == MOST_NESTING || ++*sources > MOST_SOURCES)
            return ms_h5_note_error(
                MS_ERROR_FORMAT, "a virtual dataset is past the limit of %d levels and %d sources",
                MOST_NESTING, MOST_SOURCES);
        (void)H5Pget_virtual_filename(creation, k, file_name, sizeof file_name - 1);
        (void)H5Pget_virtual_dsetname(creation, k, name, sizeof name - 1);
        const hid_t place = H5Pget_virtual_vspace(creation, k);
        const int64_t points = H5Sget_select_npoints(place);
        ms_h5_close(place);
        if (points < 0 || strchr(file_name, '%') || strchr(name, '%'))
            return ms_h5_note_error(MS_ERROR_UNSUPPORTED,
                                    "it has a virtual dataset with no fixed list of sources");
        const hid_t file = open_source_file(dataset, file_name);
        const hid_t source = open_checked(file, name, nesting + 1, sources);
        const bool whole = covers(source, creation, k, points);
        ms_h5_close(source);
        ms_h5_close(file);
        if (!whole)
            return refuse_missing(strcmp(file_name, ".") == 0 ? name : file_name);
        mapped = ms_min(mapped + ms_min(points, MS_TOO_LARGE), MS_TOO_LARGE);
    }
    return mapped >= points_of(dataset) ||
           ms_h5_note_error(MS_ERROR_FORMAT,
                            "part of a virtual dataset is missing: it has no source");
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static hid_t open_checked(hid_t group, const char *path, int nesting, int *sources) {
    const hid_t properties = H5Pcreate(H5P_DATASET_ACCESS);
    (void)H5Pset_chunk_cache(properties, CACHE_SLOTS, CHUNK_CACHE_BYTES, 1);
    (void)H5Pset_efile_prefix(properties, path_beside(ms_h5_own_path(), ".").text);
    const hid_t dataset = H5Dopen2(group, path, properties),
                creation = H5Dget_create_plist(dataset);
    const bool whole = dataset >= 0 && (H5Pget_layout(creation) == H5D_VIRTUAL
                                            ? check_sources(dataset, creation, nesting, sources)
                                            : check_raw_files(dataset, creation, nesting > 0));
    ms_h5_close(creation);
    ms_h5_close(properties);
    if (!whole)
        ms_h5_close(dataset);
    return whole ? dataset : H5I_INVALID_HID;
}

hid_t ms_h5_open_dataset(hid_t group, const char *path) {
    return open_checked(group, path, 0, &(int){0});
}

bool ms_h5_check_written(hid_t dataset, int64_t first, int64_t count) {
    const hid_t creation = H5Dget_create_plist(dataset);
    const H5D_layout_t layout = H5Pget_layout(creation);
    hsize_t length = 0, stored = 1;
    if (count > 0 && layout == H5D_CONTIGUOUS && H5Pget_external_count(creation) == 0)
        stored = H5Dget_storage_size(dataset);
    if (count > 0 && layout == H5D_CHUNKED && H5Pget_chunk(creation, 1, &length) == 1 && length > 0)
        for (hsize_t at = (hsize_t)first / length * length;
             stored > 0 && at < (hsize_t)first + (hsize_t)count; at += length)
            if (H5Dget_chunk_storage_size(dataset, &at, &stored) < 0)
                stored = 0;
    ms_h5_close(creation);
    return stored > 0 ||
           ms_h5_note_error(MS_ERROR_FORMAT,
                            "some of its entries are missing: they were never written");
}
