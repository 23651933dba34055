#include "io/formats/zarr/catalog.h"

#include "base/random.h"
#include "io/store/zip/zip_read.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_DEPTH = 8, FILES_PER_REPORT = 4096 };

typedef struct {
    int64_t bytes;
    int64_t offset; /* in the zip file, or if it is `unpacked` in the temporary one */
    bool unpacked;
    ino_t inode; /* in a folder */
    struct timespec written;
} entry;

struct ms_catalog {
    atomic_int owners;
    char *folder; /* with no links, and a final slash; NULL for a zip file */
    ms_file_bytes zip, unpacked;
    ms_word_table keys;
    ms_buffer entries; /* by the keys' numbers */
    int64_t listed_bytes;
    uint64_t stamp;
    bool frozen;
    const ms_observer *observer; /* NULL once it is frozen, or if it was reopened */
};

static const entry *entry_at(const ms_catalog *self, int64_t k) {
    return (const entry *)self->entries.data + k;
}

/* A zip file may have a key several times, and the last one counts. */
static ms_status add_entry(ms_catalog *self, const char *key, entry added, ms_error *error) {
    const int32_t number = ms_word_table_add(&self->keys, ms_text_of(key), 1);
    if (number < 0 || !ms_buffer_resize(&self->entries, self->keys.words, sizeof added))
        return ms_fail_no_memory(error);
    ((entry *)self->entries.data)[number] = added;
    return self->observer && (number + 1) % FILES_PER_REPORT == 0
               ? ms_report_progress(self->observer, 0, 0, error)
               : MS_OK;
}

static ms_status add_zipped(const ms_zip_entry *zipped, void *catalog, ms_error *error) {
    const entry added = {
        .bytes = zipped->bytes, .offset = zipped->offset, .unpacked = zipped->unpacked};
    return add_entry(catalog, zipped->name, added, error);
}

static ms_status start(ms_catalog *self, ms_store *store, ms_error *error) {
    if (!store->is_folder) {
        MS_TRY(
            ms_zip_locate(&store->bytes, self->observer, add_zipped, self, &self->unpacked, error));
        return ms_bytes_take(&store->bytes, &self->zip, error);
    }
    char real[PATH_MAX];
    if (!realpath(store->path, real))
        return ms_fail_to_read(error);
    if (asprintf(&self->folder, "%s/", real) >= 0)
        return MS_OK;
    self->folder = NULL;
    return ms_fail_no_memory(error);
}

static void destroy(ms_catalog *catalog) {
    ms_bytes_free(&catalog->zip);
    ms_bytes_free(&catalog->unpacked);
    ms_word_table_free(&catalog->keys);
    ms_buffer_free(&catalog->entries);
    free(catalog->folder);
    free(catalog);
}

ms_status ms_catalog_open(ms_store *store, const ms_observer *observer, ms_catalog **catalog,
                          ms_error *error) {
    ms_catalog *self = calloc(1, sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    self->owners = 1;
    self->observer = observer;
    const ms_status status = start(self, store, error);
    if (status == MS_OK)
        *catalog = self;
    else
        destroy(self);
    return status;
}

void ms_catalog_freeze(ms_catalog *catalog) {
    catalog->frozen = true;
    catalog->observer = NULL;
}

ms_status ms_catalog_reopen(ms_catalog *catalog, ms_catalog **other, ms_error *error) {
    if (catalog->folder)
        return ms_catalog_open(&(ms_store){.path = catalog->folder, .is_folder = true}, NULL, other,
                               error);
    *other = ms_catalog_share(catalog);
    return MS_OK;
}

static bool can_list(const ms_catalog *catalog) {
    return catalog->folder && !catalog->frozen;
}

ms_catalog *ms_catalog_share(ms_catalog *catalog) {
    catalog->owners++;
    return catalog;
}

void ms_catalog_release(ms_catalog *catalog) {
    if (catalog && --catalog->owners == 0)
        destroy(catalog);
}

typedef struct {
    char text[PATH_MAX];
} path_text;

/* A path that is too long becomes empty, and so leads nowhere. */
static path_text join(const char *first, const char *second, const char *third) {
    path_text path;
    if (snprintf(path.text, sizeof path.text, "%s%s%s", first, second, third) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

static ms_status check_inside(const ms_catalog *self, const char *real, ms_error *error) {
    return ms_path_is_beside(real, self->folder)
               ? MS_OK
               : ms_fail(error, MS_ERROR_FORMAT, "it leads out of the matrix's folder, to %s",
                         real);
}

static ms_status add_file(ms_catalog *self, const char *key, const struct stat *about,
                          ms_error *error) {
    if (!S_ISREG(about->st_mode))
        return ms_fail(error, MS_ERROR_FORMAT, "%s is not a regular file", key);
    if (ms_word_table_find(&self->keys, ms_text_of(key)) >= 0)
        return MS_OK;
    const ms_disk_file described = {.path = self->folder, .about = *about};
    ms_disk_file_await_tick(&described);
    self->listed_bytes =
        ms_min(self->listed_bytes + ms_min(about->st_size, MS_TOO_LARGE), MS_TOO_LARGE);
    self->stamp += ms_disk_file_stamp(&described);
    const entry added = {
        .bytes = about->st_size, .inode = about->st_ino, .written = about->st_mtim};
    return add_entry(self, key, added, error);
}

static ms_status list_if_there(ms_catalog *self, const char *key, ms_error *error) {
    struct stat about;
    if (stat(join(self->folder, key, "").text, &about) == 0)
        return add_file(self, key, &about, error);
    return errno == ENOENT || errno == ENOTDIR
               ? MS_OK
               : ms_error_in_file(key, ms_fail_to_read(error), error);
}

typedef struct {
    ms_catalog *catalog;
    const char *prefix, *name;
    int depth;
    int64_t *bytes;
} walk;

static ms_status visit(const walk *at, ms_entry_callback *callback, ms_error *error) {
    const path_text path = join(at->catalog->folder, at->prefix, "");
    const ms_store folder = {.path = path.text, .is_folder = true};
    return ms_store_for_each(&folder, callback, (void *)at, error);
}

/* A link to a file is followed, but one to a folder could lead in a circle. One that leads nowhere
 * must not pass for a file that was never written. */
static ms_status list_entry(const char *name, int64_t claimed, void *state, ms_error *error) {
    (void)claimed;
    const walk *at = state;
    const path_text key = join(at->prefix, name, ""),
                    path = join(at->catalog->folder, key.text, "");
    struct stat about;
    if (lstat(path.text, &about) == 0 && S_ISDIR(about.st_mode) && at->depth < MOST_DEPTH) {
        const path_text prefix = join(at->prefix, name, "/");
        return visit(&(walk){at->catalog, prefix.text, NULL, at->depth + 1, at->bytes}, list_entry,
                     error);
    }
    if (stat(path.text, &about) != 0)
        return ms_error_in_file(key.text, ms_fail_to_read(error), error);
    *at->bytes = ms_min(*at->bytes + ms_min(about.st_size, MS_TOO_LARGE), MS_TOO_LARGE);
    return add_file(at->catalog, key.text, &about, error);
}

ms_status ms_catalog_list(ms_catalog *catalog, const char *prefix, int64_t *bytes,
                          ms_error *error) {
    *bytes = can_list(catalog) ? 0 : catalog->listed_bytes + catalog->zip.stored_size;
    return can_list(catalog) ? visit(&(walk){catalog, prefix, NULL, 0, bytes}, list_entry, error)
                             : MS_OK;
}

static ms_status list_in_child(const char *child, int64_t claimed, void *state, ms_error *error) {
    (void)claimed;
    const walk *at = state;
    return list_if_there(at->catalog, join(join(at->prefix, child, "/").text, at->name, "").text,
                         error);
}

ms_status ms_catalog_list_named(ms_catalog *catalog, const char *prefix, const char *name,
                                ms_error *error) {
    return can_list(catalog) && access(join(catalog->folder, prefix, "").text, F_OK) == 0
               ? visit(&(walk){catalog, prefix, name, 0, NULL}, list_in_child, error)
               : MS_OK;
}

static ms_status read_span(ms_file_span span, int64_t most_bytes, ms_buffer *contents,
                           ms_error *error) {
    if (span.bytes > most_bytes)
        return ms_fail(error, MS_ERROR_FORMAT, "it is past the limit of %s",
                       ms_bytes(most_bytes).text);
    if (!ms_buffer_resize(contents, span.bytes, 1))
        return ms_fail_no_memory(error);
    return ms_bytes_read(span.file, span.offset, span.bytes, contents->data, error);
}

ms_status ms_catalog_read(ms_catalog *catalog, const char *key, int64_t most_bytes,
                          ms_buffer *contents, ms_error *error) {
    MS_TRY(can_list(catalog) ? list_if_there(catalog, key, error) : MS_OK);
    ms_file_bytes own = {0};
    ms_file_span span;
    ms_status status = ms_catalog_find(catalog, key, &own, &span, error);
    if (status == MS_OK && span.file)
        status = ms_error_in_file(key, read_span(span, most_bytes, contents, error), error);
    if (status == MS_OK && own.file.path)
        status = ms_input_note(&own.file.about, own.file.path, MS_CONTENT_PART, NULL, error);
    ms_bytes_free(&own);
    return status;
}

int64_t ms_catalog_count(const ms_catalog *catalog) {
    return catalog->keys.words;
}

ms_text ms_catalog_key(const ms_catalog *catalog, int64_t k) {
    return ms_word_table_word(&catalog->keys, (int32_t)k);
}

uint64_t ms_catalog_stamp(const ms_catalog *catalog) {
    return catalog->stamp;
}

/* What the path leads to by now may be a pipe, which is not waited for. */
static ms_status open_listed(const ms_catalog *self, const char *key, const entry *listed,
                             ms_file_bytes *own, ms_error *error) {
    const path_text path = join(self->folder, key, "");
    const int descriptor = ms_open_for_reading(path.text, O_NONBLOCK);
    if (descriptor < 0)
        return errno == ENOENT ? ms_fail_changed(error) : ms_fail_to_read(error);
    const struct stat then = {.st_size = listed->bytes, .st_mtim = listed->written};
    struct stat now;
    if (fstat(descriptor, &now) != 0 || now.st_ino != listed->inode ||
        !ms_same_contents(&now, &then)) {
        (void)close(descriptor);
        return ms_fail_changed(error);
    }
    own->size = listed->bytes;
    MS_TRY(ms_disk_file_adopt(&own->file, descriptor, &now, path.text, error));
    return check_inside(self, own->file.path, error);
}

ms_status ms_catalog_find(const ms_catalog *catalog, const char *key, ms_file_bytes *own,
                          ms_file_span *span, ms_error *error) {
    const int32_t number = ms_word_table_find(&catalog->keys, ms_text_of(key));
    *span = (ms_file_span){0};
    if (number < 0)
        return MS_OK;
    const entry *listed = entry_at(catalog, number);
    const ms_file_bytes *zipped = listed->unpacked ? &catalog->unpacked : &catalog->zip;
    *span = (ms_file_span){catalog->folder ? own : zipped, listed->offset, listed->bytes};
    return catalog->folder
               ? ms_error_in_file(key, open_listed(catalog, key, listed, own, error), error)
               : MS_OK;
}
