/* HDF5 reads through a driver of ours, for four reasons. Its own locks the file, and a program that
 * then saves there empties the file before it finds the lock. It shares what it has cached among
 * all openings of an inode, even after the file has been rewritten. It never notices a change. And
 * it opens any other file that a link names. */
#include "io/formats/hdf5/h5_file.h"

#include "io/formats/hdf5/h5_filters.h"
#include "io/store/guard.h"

#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each is opened once, so that a change is measured from then however often HDF5 closes it. */
typedef struct other_file {
    ms_file_bytes bytes;
    bool raw;
    struct other_file *next;
} other_file;

struct ms_h5_file {
    atomic_int owners;
    hid_t id;     /* 0 or less while it is closed */
    hid_t driver; /* it outlives the file, since HDF5 1.10 lets go of a driver before its `close` */
    ms_h5_kept kept[MS_H5_KEPT_DATASETS];
    ms_file_bytes bytes;
    other_file *others;
    char name[];
};

/* One opening of a file by HDF5. */
typedef struct {
    H5FD_t base;
    const ms_file_bytes *bytes;
    haddr_t end; /* of the addresses in use */
} opening;

/* HDF5's lock covers this. */
static struct {
    ms_h5_file *file;
    ms_status status;
    ms_error error;
    int64_t bytes_read;
    char decoy; /* a read into this only sets the next two */
    int64_t decoy_offset, decoy_bytes;
} current;

/* HDF5 holds up to 3 MB for an open file, so only the files that were opened last stay open in it.
 * Its lock covers this too. */
enum { MOST_OPEN = 16 };
static struct {
    ms_h5_file *files[MOST_OPEN]; /* or NULL */
    int oldest;
} open_files;

bool ms_h5_note_error(ms_status status, const char *format, ...) {
    if (current.status != MS_OK)
        return false;
    ms_error line;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    current.status = ms_fail(&current.error, status, "%s", line.message);
    return false;
}

void ms_h5_clear_error(void) {
    current.status = MS_OK;
}

const char *ms_h5_own_path(void) {
    return current.file->bytes.file.path;
}

/* A pipe or a device is not even opened. */
static other_file *open_other(const char *real) {
    struct stat about;
    if (stat(real, &about) != 0 || !S_ISREG(about.st_mode))
        return NULL;
    other_file *other = calloc(1, sizeof *other);
    const int descriptor = other ? ms_open_for_reading(real, 0) : -1;
    if (descriptor < 0) {
        free(other);
        return NULL;
    }
    if (ms_disk_file_adopt(&other->bytes.file, descriptor, &about, real, NULL) != MS_OK ||
        ms_input_note(&about, real, MS_CONTENT_PART, NULL, NULL) != MS_OK) {
        ms_bytes_free(&other->bytes);
        free(other);
        return NULL;
    }
    ms_disk_file_await_tick(&other->bytes.file);
    other->bytes.size = about.st_size;
    other->next = current.file->others;
    return current.file->others = other;
}

/* HDF5 tries several places for a name, so one with no file is no error by itself. */
static other_file *find_other(const char *path) {
    char real[PATH_MAX];
    if (!realpath(path, real))
        return NULL;
    if (!ms_path_is_beside(real, ms_h5_own_path())) {
        (void)ms_h5_note_error(MS_ERROR_FORMAT,
                               "it refers to %.200s, which lies outside its folder", real);
        return NULL;
    }
    for (other_file *other = current.file->others; other; other = other->next)
        if (strcmp(other->bytes.file.path, real) == 0)
            return other;
    return open_other(real);
}

int64_t ms_h5_admit_raw(const char *path) {
    other_file *other = find_other(path);
    if (other)
        other->raw = true;
    return other ? other->bytes.size : -1;
}

static H5FD_t *open_file(const char *path, unsigned flags, hid_t access, haddr_t most) {
    (void)access, (void)most;
    if (!current.file || flags & H5F_ACC_RDWR)
        return NULL;
    const bool own = strcmp(path, ms_h5_own_path()) == 0;
    const other_file *other = own ? NULL : find_other(path);
    opening *opened = own || other ? calloc(1, sizeof *opened) : NULL;
    if (opened)
        opened->bytes = own ? &current.file->bytes : &other->bytes;
    return (H5FD_t *)opened;
}

static herr_t close_file(H5FD_t *opened) {
    free(opened);
    return 0;
}

static herr_t query(const H5FD_t *opened, unsigned long *features) {
    (void)opened;
    *features = H5FD_FEAT_ACCUMULATE_METADATA | H5FD_FEAT_DATA_SIEVE;
    return 0;
}

static haddr_t get_end(const H5FD_t *opened, H5FD_mem_t kind) {
    (void)kind;
    return ((const opening *)opened)->end;
}

static herr_t set_end(H5FD_t *opened, H5FD_mem_t kind, haddr_t end) {
    (void)kind;
    ((opening *)opened)->end = end;
    return 0;
}

static haddr_t get_size(const H5FD_t *opened, H5FD_mem_t kind) {
    (void)kind;
    return (haddr_t)((const opening *)opened)->bytes->size;
}

/* HDF5's own driver would give zeros past the end. */
static herr_t read_file(H5FD_t *opened, H5FD_mem_t kind, hid_t properties, haddr_t offset,
                        size_t count, void *to) {
    (void)properties;
    const haddr_t size = get_size(opened, kind);
    if (offset > size || count > size - offset)
        return -1;
    if (to == &current.decoy) {
        current.decoy_bytes = (int64_t)count;
        current.decoy_offset = (int64_t)offset;
        return 0;
    }
    current.bytes_read += (int64_t)count;
    ms_guard_note_read((int64_t)count);
    ms_error error;
    const ms_status status =
        ms_bytes_read(((opening *)opened)->bytes, (int64_t)offset, (int64_t)count, to, &error);
    return status == MS_OK || ms_h5_note_error(status, "%s", error.message) ? 0 : -1;
}

static herr_t get_bytes(H5FD_t *opened, hid_t access, void **bytes) {
    (void)access;
    *bytes = (void *)((const opening *)opened)->bytes;
    return 0;
}

static herr_t refuse_write(H5FD_t *opened, H5FD_mem_t kind, hid_t properties, haddr_t offset,
                           size_t count, const void *from) {
    (void)opened, (void)kind, (void)properties, (void)offset, (void)count, (void)from;
    return -1;
}

/* With no way to compare files, HDF5 takes each opening for a different one. */
static const H5FD_class_t driver = {
#if H5_VERSION_GE(1, 13, 2)
    .version = H5FD_CLASS_VERSION,
    .value = 511, /* the last of the numbers that need no registration */
#endif
    .name = "matslice",
    .maxaddr = INT64_MAX,
    .fc_degree = H5F_CLOSE_WEAK,
    .open = open_file,
    .close = close_file,
    .query = query,
    .get_eoa = get_end,
    .set_eoa = set_end,
    .get_eof = get_size,
    .get_handle = get_bytes,
    .read = read_file,
    .write = refuse_write,
    .fl_map = H5FD_FLMAP_DICHOTOMY,
};

hid_t ms_h5_open_other(const char *path) {
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const hid_t file = H5Pset_driver(access, current.file->driver, NULL) >= 0
                           ? H5Fopen(path, H5F_ACC_RDONLY, access)
                           : H5I_INVALID_HID;
    ms_h5_close(access);
    return file;
}

const ms_file_bytes *ms_h5_bytes_of(hid_t object) {
    const hid_t file = H5Iget_file_id(object);
    void *bytes = NULL;
    (void)H5Fget_vfd_handle(file, H5P_DEFAULT, &bytes);
    ms_h5_close(file);
    return bytes;
}

int64_t ms_h5_bytes_read(void) {
    return current.bytes_read;
}

/* Asking for a chunk's address makes HDF5 1.10 walk the whole index. Reading the chunk as it is
 * stored takes a search, and tells the driver the address and the size. */
bool ms_h5_find_chunk(hid_t dataset, const hsize_t *corner, ms_chunk_place *place) {
    current.decoy_bytes = 0;
#if H5_VERSION_GE(2, 0, 0)
    const herr_t read = H5Dread_chunk2(dataset, H5P_DEFAULT, corner, &place->skipped,
                                       &current.decoy, &(size_t){SIZE_MAX});
#else
    const herr_t read =
        H5Dread_chunk(dataset, H5P_DEFAULT, corner, &place->skipped, &current.decoy);
#endif
    place->offset = current.decoy_offset;
    place->bytes = current.decoy_bytes;
    return place->stored = read >= 0 && place->bytes > 0;
}

static void close_in_hdf5(ms_h5_file *file) {
    for (int k = 0; k < MOST_OPEN; k++)
        if (open_files.files[k] == file)
            open_files.files[k] = NULL;
    for (int k = 0; k < MS_H5_KEPT_DATASETS; k++) {
        ms_h5_close(file->kept[k].id);
        file->kept[k].id = 0;
    }
    ms_h5_close(file->id);
    if (file->driver > 0)
        (void)H5FDunregister(file->driver);
    file->id = file->driver = 0;
}

static void open_in_hdf5(ms_h5_file *file) {
    ms_h5_file **slot = &open_files.files[open_files.oldest];
    open_files.oldest = (open_files.oldest + 1) % MOST_OPEN;
    if (*slot)
        close_in_hdf5(*slot);
    ms_h5_add_filters();
    if (file->driver <= 0)
        file->driver = H5FDregister(&driver);
    file->id = ms_h5_open_other(ms_h5_own_path());
    if (file->id > 0)
        *slot = file;
    else
        (void)ms_h5_note_error(
            MS_ERROR_FORMAT,
            "HDF5 cannot open it: it is damaged, cut short or being written, or this "
            "HDF5 library, %d.%d, is too old for it",
            H5_VERS_MAJOR, H5_VERS_MINOR);
}

ms_h5_kept *ms_h5_kept_dataset(int number) {
    return &current.file->kept[number];
}

static void enter_guarded(const ms_h5_file *file) {
    ms_h5_enter();
    ms_guard_enter("the HDF5 library", file->name);
}

hid_t ms_h5_file_enter(ms_h5_file *file) {
    enter_guarded(file);
    current.file = file;
    current.status = MS_OK;
    if (file->id <= 0)
        open_in_hdf5(file);
    return file->id;
}

ms_status ms_h5_file_leave(ms_status status, ms_error *error) {
    ms_error why;
    for (const other_file *other = current.file->others; other; other = other->next) {
        const ms_disk_file *raw = &other->bytes.file;
        if (other->raw && (ms_disk_file_is_in_place(raw) ? ms_disk_file_check(raw, &why)
                                                         : ms_fail_changed(&why)) != MS_OK)
            (void)ms_h5_note_error(MS_ERROR_IO, "%.200s: %s", raw->path, why.message);
    }
    if (current.status != MS_OK)
        status = ms_fail(error, current.status, "%s", current.error.message);
    current.file = NULL;
    ms_h5_leave();
    return status;
}

ms_status ms_h5_file_open(ms_file_bytes *bytes, const char *name, ms_h5_file **file,
                          ms_error *error) {
    ms_h5_file *made = calloc(1, sizeof *made + strlen(name) + 1);
    if (!made)
        return ms_fail_no_memory(error);
    made->owners = 1;
    memcpy(made->name, name, strlen(name) + 1);
    ms_status status = ms_bytes_take(bytes, &made->bytes, error);
    if (status == MS_OK) {
        (void)ms_h5_file_enter(made);
        status = ms_h5_file_leave(status, error);
    }
    if (status == MS_OK)
        *file = made;
    else
        ms_h5_file_release(made);
    return status;
}

ms_h5_file *ms_h5_file_share(ms_h5_file *file) {
    file->owners++;
    return file;
}

void ms_h5_file_release(ms_h5_file *file) {
    if (!file || --file->owners > 0)
        return;
    enter_guarded(file);
    close_in_hdf5(file);
    ms_h5_leave();
    for (other_file *other = file->others, *next = NULL; other; other = next) {
        next = other->next;
        ms_bytes_free(&other->bytes);
        free(other);
    }
    ms_bytes_free(&file->bytes);
    free(file);
}

const char *ms_h5_file_name(const ms_h5_file *file) {
    return file->name;
}

uint64_t ms_h5_file_stamp(const ms_h5_file *file) {
    uint64_t stamp = 0;
    for (const other_file *other = file->others; other; other = other->next)
        stamp += ms_disk_file_stamp(&other->bytes.file);
    return stamp;
}
