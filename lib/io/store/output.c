/* The file is made without a name, so that nothing is left however the process ends. Only when it
 * is complete does it get a hidden name, and at once its real one. A file system that has no
 * nameless files gets the hidden name from the start.
 *
 * Linux has no nameless folders. A folder's parts are therefore nameless files, and it is put
 * together under its hidden name only when they are all complete. Small parts wait in
 * memory, since there may be more of them than a process may have open files. */
#include "io/store/output.h"

#include "base/buffer.h"
#include "base/error.h"
#include "base/machine/disk.h"
#include "base/sizes.h"
#include "base/text/utf8.h"
#include "io/store/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { MOST_LINKS = 40 }; /* that Linux follows in one path */

#define MOST_HELD_BYTES MS_MIB

struct ms_output {
    int descriptor;
    ms_content content;
    bool direct, terminal, reserved, folder;
    mode_t old_mode;        /* of what it replaces, or 0 */
    ms_output *parts;       /* latest first */
    const ms_output *whole; /* of a part */
    ms_buffer held;         /* the bytes of a part that has no file yet */
    bool named;             /* `hidden` exists */
    bool replaces, swapped; /* there is an old file; it now has the hidden name */
    ms_output *earlier;     /* among those that wait to take their places, or among parts */
    char path[PATH_MAX];    /* as the caller spelled it */
    char target[PATH_MAX];  /* with links followed; of a part, its name */
    char hidden[PATH_MAX + 32];
    char link[32];
};

/* The outputs that this thread has completed, latest first, and how deep it is in groups. */
static _Thread_local struct {
    ms_output *waiting;
    int depth;
} group;

static ms_status fail_with_errno(const char *path, ms_error *error) {
    return ms_fail(error, MS_ERROR_IO, "cannot write %s: %s",
                   strcmp(path, "-") == 0 ? "standard output" : path, strerror(errno));
}

/* These return false and set errno on failure. */
static bool open_beside(ms_output *output, const char *target) {
    const char *slash = strrchr(target, '/');
    char folder[PATH_MAX] = "./";
    if (slash)
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - target), target);
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return false;
    (void)snprintf(output->hidden, sizeof output->hidden, "%s.matslice-%016" PRIx64, folder,
                   unique);
    if (output->folder)
        return true;
    output->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (output->descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        output->descriptor = open(output->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->named = output->descriptor >= 0;
    }
    (void)snprintf(output->link, sizeof output->link, "/proc/self/fd/%d", output->descriptor);
    return output->descriptor >= 0;
}

static bool write_all(const ms_output *output, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t written = write(output->descriptor, (const char *)data + done, bytes - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* Gives a part its file, unless it has one. */
static bool spill(ms_output *part) {
    if (!part->whole || part->descriptor >= 0)
        return true;
    const bool done = open_beside(part, part->whole->target) &&
                      write_all(part, part->held.data, (size_t)part->held.bytes);
    ms_buffer_free(&part->held);
    return done;
}

/* The N of the /proc/PID/fd/N that a path leads to through any links, as /dev/stderr does, or -1.
 * Replacing the file behind a descriptor would lose what `>>` meant to keep. */
static int linked_descriptor(const char *path) {
    char link[PATH_MAX], target[PATH_MAX];
    (void)snprintf(link, sizeof link, "%s%s", path[0] == '/' ? "" : "./", path);
    for (int hop = 0; hop < MOST_LINKS; hop++) {
        const ssize_t length = readlink(link, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *name = strrchr(link, '/') + 1, *end = NULL;
        const long number = strtol(name, &end, 10);
        const bool numbered = *end == '\0';
        *name = '\0';
        struct statfs folder;
        if (numbered && statfs(link, &folder) == 0 && folder.f_type == PROC_SUPER_MAGIC)
            return (int)number;
        char *next = target[0] == '/' ? link : name;
        (void)snprintf(next, sizeof link - (size_t)(next - link), "%s", target);
    }
    return -1;
}

bool ms_path_is_stream(const char *path) {
    struct stat file;
    return strcmp(path, "-") == 0 || linked_descriptor(path) >= 0 ||
           (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

/* Our own descriptor is duplicated, so that its other writers go on where this one ends. */
static int open_stream(const char *path) {
    if (strcmp(path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    const int descriptor = linked_descriptor(path);
    if (descriptor < 0)
        return open(path, O_WRONLY | O_CLOEXEC);
    struct stat named, own;
    const bool ours =
        stat(path, &named) == 0 && fstat(descriptor, &own) == 0 && ms_same_file(&named, &own);
    return ours ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* A file that is not there yet is named through its folder, so that two paths to it are equal. */
static bool name_new_target(ms_output *output) {
    const char *slash = strrchr(output->path, '/');
    const char *name = slash ? slash + 1 : output->path;
    char folder[PATH_MAX + 1], real[PATH_MAX];
    (void)snprintf(folder, sizeof folder, "%.*s.", (int)(name - output->path), output->path);
    if (!realpath(folder, real))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(output->target, sizeof output->target, "%s/%s", real, name) < PATH_MAX;
}

/* `old` is the file that is there, or NULL. */
static bool start(ms_output *output, const struct stat *old) {
    if (output->direct) {
        output->descriptor = open_stream(output->path);
        return output->descriptor >= 0;
    }
    if (!old)
        return name_new_target(output) && open_beside(output, output->target);
    if (S_ISDIR(old->st_mode) && !output->folder) {
        errno = EISDIR;
        return false;
    }
    if (!realpath(output->path, output->target) || access(output->target, W_OK) != 0 ||
        !open_beside(output, output->target))
        return false;
    output->old_mode = old->st_mode;
    if (!output->folder) /* not every file system can */
        (void)fchmod(output->descriptor, old->st_mode & ACCESSPERMS);
    return true;
}

/* Gives a complete file its hidden name. A network file system may report a failed write only when
 * the file is closed. */
static bool sync_output(ms_output *output) {
    if (output->reserved &&
        ftruncate(output->descriptor, lseek(output->descriptor, 0, SEEK_END)) != 0)
        return false;
    if (!output->direct && !output->named &&
        linkat(AT_FDCWD, output->link, AT_FDCWD, output->hidden, AT_SYMLINK_FOLLOW) != 0)
        return false;
    output->named = !output->direct;
    const int closed = close(output->descriptor);
    output->descriptor = -1;
    return closed == 0;
}

/* Puts a complete folder together under its hidden name. */
static bool sync_folder(ms_output *folder) {
    folder->named = mkdir(folder->hidden, ACCESSPERMS) == 0;
    if (!folder->named)
        return false;
    if (S_ISDIR(folder->old_mode))
        (void)chmod(folder->hidden, folder->old_mode & ALLPERMS);
    for (ms_output *part = folder->parts; part; part = part->earlier) {
        if (!spill(part) || !sync_output(part) ||
            !ms_tree_insert(folder->hidden, part->target, part->hidden))
            return false;
        part->named = false;
    }
    return true;
}

/* The old one is kept under the hidden name while others are still to follow, so that it can be put
 * back. So is what a folder replaces, since a rename cannot remove that. */
static bool take_place(ms_output *output) {
    output->swapped = output->replaces && (output->earlier || output->folder) &&
                      ms_tree_exchange(output->hidden, output->target);
    if (!output->swapped && rename(output->hidden, output->target) != 0)
        return false;
    output->named = output->swapped;
    return true;
}

static void leave_place(ms_output *output) {
    if (output->swapped) /* if that fails, the old one is at least not deleted */
        output->named = ms_tree_exchange(output->hidden, output->target);
    else if (!output->replaces)
        output->named = rename(output->target, output->hidden) == 0;
}

static void discard_alone(ms_output *output) {
    if (output->descriptor >= 0)
        (void)close(output->descriptor);
    if (output->named && output->folder)
        ms_tree_remove(output->hidden);
    else if (output->named)
        (void)unlink(output->hidden);
    ms_buffer_free(&output->held);
    free(output);
}

static void discard_first_part(ms_output *output) {
    ms_output *part = output->parts;
    output->parts = part->earlier;
    discard_alone(part);
}

static void discard(ms_output *output) {
    while (output->parts)
        discard_first_part(output);
    discard_alone(output);
}

static ms_status commit(ms_output *all, ms_error *error) {
    for (ms_output *output = all; output; output = output->earlier) {
        if (!(output->folder ? sync_folder(output) : sync_output(output)))
            return fail_with_errno(output->path, error);
        if (output->replaces && output->content == MS_CONTENT_MATRIX)
            MS_TRY(ms_input_pass_on(output->target, output->hidden, error));
    }
    for (ms_output *output = all; output; output = output->earlier) {
        if (take_place(output))
            continue;
        const ms_status status = fail_with_errno(output->path, error);
        for (ms_output *done = all; done != output; done = done->earlier)
            leave_place(done);
        return status;
    }
    return MS_OK;
}

/* Ends the outputs that were completed after `mark`, unless an outer group will. */
static ms_status end_group(const ms_output *mark, ms_status status, ms_error *error) {
    if (status == MS_OK && group.depth > 0)
        return MS_OK;
    if (status == MS_OK)
        status = commit(group.waiting, error);
    while (group.waiting != mark) {
        ms_output *output = group.waiting;
        group.waiting = output->earlier;
        discard(output);
    }
    return status;
}

ms_status ms_write_together(ms_status (*writes)(void *state, ms_error *error), void *state,
                            ms_error *error) {
    MS_REQUIRE(writes, error);
    const ms_output *mark = group.waiting;
    group.depth++;
    const ms_status status = writes(state, error);
    group.depth--;
    return end_group(mark, status, error);
}

/* `path` is shorter than PATH_MAX. */
static ms_output *new_output(const char *path) {
    ms_output *made = calloc(1, sizeof *made);
    if (made) {
        made->descriptor = -1;
        memcpy(made->path, path, strlen(path) + 1);
    }
    return made;
}

static ms_status open_output(const char *path, ms_content content, bool folder, ms_output **output,
                             ms_error *error) {
    if (!path[0] || strlen(path) >= PATH_MAX) {
        errno = path[0] ? ENAMETOOLONG : ENOENT;
        return fail_with_errno(path, error);
    }
    struct stat old;
    const bool direct = ms_path_is_stream(path), replaces = !direct && stat(path, &old) == 0;
    if (replaces)
        MS_TRY(ms_input_check_replaceable(&old, path, content, error));
    ms_output *made = new_output(path);
    if (!made)
        return ms_fail_no_memory(error);
    for (size_t end = strlen(path); folder && end > 1 && path[end - 1] == '/'; end--)
        made->path[end - 1] = '\0';
    made->folder = folder && !direct;
    made->direct = direct;
    made->content = content;
    made->replaces = replaces;
    if (!start(made, replaces ? &old : NULL)) {
        (void)ms_output_close(made, fail_with_errno(path, error), error);
        return MS_ERROR_IO;
    }
    made->terminal = made->direct && isatty(made->descriptor);
    *output = made;
    return MS_OK;
}

ms_status ms_output_open(const char *path, ms_content content, ms_output **output,
                         ms_error *error) {
    return open_output(path, content, false, output, error);
}

ms_status ms_output_open_folder(const char *path, ms_content content, ms_output **output,
                                ms_error *error) {
    return open_output(path, content, true, output, error);
}

bool ms_output_is_folder(const ms_output *output) {
    return output->folder;
}

ms_status ms_output_add_part(ms_output *output, const char *name, ms_output **part,
                             ms_error *error) {
    ms_output *made = new_output(output->path);
    if (!made)
        return ms_fail_no_memory(error);
    made->earlier = output->parts;
    *part = output->parts = made;
    (void)snprintf(made->target, sizeof made->target, "%s", name);
    made->whole = output;
    return MS_OK;
}

ms_status ms_output_take_parts(ms_output *output, ms_part_callback *callback, void *state,
                               ms_error *error) {
    while (output->parts) {
        MS_TRY(spill(output->parts) ? MS_OK : fail_with_errno(output->path, error));
        MS_TRY(callback(output->parts->target, output->parts->descriptor, state, error));
        discard_first_part(output);
    }
    return MS_OK;
}

ms_status ms_output_write(ms_output *output, const void *data, size_t bytes, ms_error *error) {
    if (output->descriptor < 0 && output->held.bytes + (int64_t)bytes <= MOST_HELD_BYTES) {
        ms_buffer_add(&output->held, data, (int64_t)bytes);
        return output->held.failed ? ms_fail_no_memory(error) : MS_OK;
    }
    if (!output->terminal || bytes == 0)
        return spill(output) && write_all(output, data, bytes)
                   ? MS_OK
                   : fail_with_errno(output->path, error);
    char *shown = malloc(bytes);
    if (!shown)
        return ms_fail_no_memory(error);
    ms_make_printable(memcpy(shown, data, bytes), bytes, "\t\n");
    const ms_status status =
        write_all(output, shown, bytes) ? MS_OK : fail_with_errno(output->path, error);
    free(shown);
    return status;
}

bool ms_output_is_stream(const ms_output *output) {
    return output->direct;
}

ms_status ms_output_reserve(ms_output *output, int64_t bytes, ms_error *error) {
    if (output->direct || bytes == 0)
        return MS_OK;
    output->reserved = true;
    const int refusal = ms_disk_set_aside(output->descriptor, bytes);
    return refusal ? ms_fail(error, MS_ERROR_IO, "cannot write %s, which needs room for %s: %s",
                             output->path, ms_bytes(bytes).text, strerror(refusal))
                   : MS_OK;
}

const char *ms_output_link(const ms_output *output) {
    return output->link;
}

static bool lies_in(const ms_output *inner, const ms_output *folder) {
    const size_t length = strlen(folder->target);
    return strncmp(inner->target, folder->target, length) == 0 && inner->target[length] == '/';
}

static ms_status check_alone(const ms_output *output, ms_error *error) {
    for (const ms_output *other = group.waiting; other; other = other->earlier) {
        if (strcmp(other->target, output->target) == 0)
            return ms_fail(error, MS_ERROR_ARGUMENT, "cannot write %s: two outputs have that name",
                           output->path);
        if (lies_in(other, output) || lies_in(output, other))
            return ms_fail(error, MS_ERROR_ARGUMENT, "cannot write %s and %s: one is in the other",
                           output->path, other->path);
    }
    return MS_OK;
}

ms_status ms_output_close(ms_output *output, ms_status status, ms_error *error) {
    if (!output)
        return status;
    if (status == MS_OK && output->direct && !sync_output(output))
        status = fail_with_errno(output->path, error);
    if (status == MS_OK && !output->direct)
        status = check_alone(output, error);
    if (status != MS_OK || output->direct) {
        discard(output);
        return status;
    }
    output->earlier = group.waiting;
    group.waiting = output;
    return end_group(output->earlier, MS_OK, error);
}

ms_status ms_path_check_writable(const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    ms_output *trial = NULL;
    if (ms_path_is_stream(path))
        return MS_OK;
    MS_TRY(ms_output_open(path, MS_CONTENT_TRACE, &trial, error));
    discard(trial);
    return MS_OK;
}
