#include "io/store/inputs.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/random.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The oldest file is forgotten for a new one, so that a server's memory does not grow for ever. */
enum { MOST_INPUTS = 1 << 16 };

typedef struct input {
    struct input *next; /* in its bucket */
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec written;
    int64_t born;      /* as birth_of gives it */
    unsigned contents; /* a bit for each ms_content that it was read as */
    ms_file_extras *extras;
} input;

static struct {
    pthread_mutex_t lock;
    int64_t count; /* of all that were ever noted */
    input ring[MOST_INPUTS];
    input *buckets[MOST_INPUTS]; /* by a hash of the identity */
} inputs;

static void lock(void) {
    (void)pthread_mutex_lock(&inputs.lock);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&inputs.lock);
}

__attribute__((constructor)) static void start(void) {
    (void)pthread_mutex_init(&inputs.lock, NULL);
    (void)pthread_atfork(lock, unlock, unlock);
}

/* The link that points to a file's entry, or else the NULL that ends its bucket. */
static input **link_to(dev_t device, ino_t inode) {
    input **link = &inputs.buckets[ms_draw(ms_hash64(device), (int64_t)inode) % MOST_INPUTS];
    while (*link && ((*link)->inode != inode || (*link)->device != device))
        link = &(*link)->next;
    return link;
}

static input *find(const struct stat *file) {
    return *link_to(file->st_dev, file->st_ino);
}

/* Takes the oldest entry, whose identity is left for the caller to set. */
static input *add(const struct stat *file) {
    input *entry = &inputs.ring[inputs.count % MOST_INPUTS];
    if (inputs.count++ >= MOST_INPUTS)
        *link_to(entry->device, entry->inode) = entry->next;
    entry->next = NULL;
    return *link_to(file->st_dev, file->st_ino) = entry;
}

static bool is_current(const input *known, const struct stat *file) {
    return known && ms_same_contents(
                        &(struct stat){.st_size = known->size, .st_mtim = known->written}, file);
}

/* In nanoseconds, or 0 if that does not tell the file from a later one: the file system does not
 * say, or its clock has not ticked since. */
static int64_t birth_of(const struct stat *file, const char *path) {
    struct statx about;
    struct timespec now;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &about) != 0 ||
        !(about.stx_mask & STATX_BTIME) || about.stx_ino != file->st_ino ||
        clock_gettime(CLOCK_REALTIME_COARSE, &now) != 0)
        return 0;
    const int64_t born =
        ms_nanoseconds((struct timespec){about.stx_btime.tv_sec, about.stx_btime.tv_nsec});
    return born < ms_nanoseconds(now) ? born : 0;
}

/* Under the lock: the entry of a file that was born at that time, or NULL. */
static const input *recognize(const struct stat *file, int64_t born) {
    const input *known = find(file);
    return is_current(known, file) || (known && born != 0 && known->born == born) ? known : NULL;
}

/* One allocation, with the strings behind the struct. */
static ms_file_extras *copy_extras(ms_file_extras fields) {
    const char **strings[] = {&fields.preamble, &fields.corner, &fields.unwritable};
    size_t bytes = sizeof fields;
    for (size_t k = 0; k < sizeof strings / sizeof *strings; k++)
        bytes += strlen(*strings[k]) + 1;
    ms_file_extras *copy = malloc(bytes);
    if (!copy)
        return NULL;
    char *next = (char *)(copy + 1);
    for (size_t k = 0; k < sizeof strings / sizeof *strings; k++) {
        const char *string = *strings[k];
        *strings[k] = next;
        next = stpcpy(next, string) + 1;
    }
    *copy = fields;
    return copy;
}

static int64_t count_lines(const char *text) {
    int64_t count = 0;
    for (; *text; text++)
        count += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return count;
}

static ms_file_extras combine(const ms_file_extras *earlier, ms_file_extras later) {
    if (*earlier->unwritable)
        later.unwritable = earlier->unwritable;
    else if (!*later.unwritable && (later.format != earlier->format ||
                                    count_lines(later.preamble) != count_lines(earlier->preamble)))
        later.unwritable = "lines on which two readings of it disagree";
    if (!*later.corner)
        later.corner = earlier->corner;
    later.has_row_names |= earlier->has_row_names && !earlier->inherited;
    return later;
}

ms_status ms_input_note(const struct stat *file, const char *path, ms_content content,
                        const ms_file_extras *extras, ms_error *error) {
    const int64_t born = birth_of(file, path);
    lock();
    input *known = find(file);
    const bool current = is_current(known, file);
    ms_file_extras *copy =
        extras ? copy_extras(current && known->extras ? combine(known->extras, *extras) : *extras)
               : NULL;
    if (extras && !copy) {
        unlock();
        return ms_fail_no_memory(error);
    }
    known = known ? known : add(file);
    if (copy || !current) {
        free(known->extras);
        known->extras = copy;
    }
    if (!current)
        *known = (input){known->next,   file->st_dev,  file->st_ino,
                         file->st_size, file->st_mtim, .extras = copy};
    known->born = born;
    known->contents |= 1U << content;
    unlock();
    return MS_OK;
}

ms_status ms_input_check_replaceable(const struct stat *file, const char *path, ms_content content,
                                     ms_error *error) {
    const int64_t born = birth_of(file, path);
    lock();
    const input *known = recognize(file, born);
    const bool lost = known && !(known->contents >> content & 1);
    unlock();
    return lost ? ms_fail(error, MS_ERROR_IO,
                          "cannot write %s: it is an input, and would be lost; name another file",
                          path)
                : MS_OK;
}

ms_status ms_input_recall(const char *path, ms_file_extras **extras, ms_error *error) {
    struct stat file;
    *extras = NULL;
    if (stat(path, &file) != 0)
        return MS_OK;
    const int64_t born = birth_of(&file, path);
    lock();
    const input *known = recognize(&file, born);
    const bool found = known && known->extras;
    if (found)
        *extras = copy_extras(*known->extras);
    unlock();
    return found && !*extras ? ms_fail_no_memory(error) : MS_OK;
}

ms_status ms_input_pass_on(const char *path, const char *successor, ms_error *error) {
    struct stat file;
    ms_file_extras *extras = NULL;
    ms_status status = ms_input_recall(path, &extras, error);
    if (extras && stat(successor, &file) == 0) {
        extras->inherited = true;
        status = ms_input_note(&file, successor, MS_CONTENT_MATRIX, extras, error);
    }
    free(extras);
    return status;
}
