/* The file is made without a name, so that nothing is left however the process ends. Only when it
 * is complete does it get a hidden name, and at once its real one. A file system that has no
 * nameless files gets the hidden name from the start. */
#include "base/output.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

struct ms_output {
    int descriptor;
    bool direct;
    bool named;            /* `hidden` exists */
    char path[PATH_MAX];   /* as the caller spelled it */
    char target[PATH_MAX]; /* with links followed */
    char hidden[PATH_MAX + 32];
};

static ms_status fail_with_errno(const char *path, ms_error *error) {
    return ms_fail(error, MS_ERROR_IO, "cannot write %s: %s",
                   strcmp(path, "-") == 0 ? "standard output" : path, strerror(errno));
}

/* These four return false and set errno on failure. */
static bool open_beside_target(ms_output *output) {
    const char *slash = strrchr(output->target, '/');
    char folder[PATH_MAX] = "./";
    if (slash)
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash + 1 - output->target),
                       output->target);
    uint64_t unique = 0;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return false;
    (void)snprintf(output->hidden, sizeof output->hidden, "%s.matslice-%016" PRIx64, folder,
                   unique);

    output->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (output->descriptor < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        output->descriptor = open(output->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->named = output->descriptor >= 0;
    }
    return output->descriptor >= 0;
}

static bool start(ms_output *output) {
    const bool standard = strcmp(output->path, "-") == 0;
    struct stat old;
    const bool exists = !standard && stat(output->path, &old) == 0;
    output->direct = standard || (exists && !S_ISREG(old.st_mode));
    if (output->direct) {
        output->descriptor = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(output->path, O_WRONLY | O_CLOEXEC);
        return output->descriptor >= 0;
    }
    if (!exists) {
        memcpy(output->target, output->path, sizeof output->target);
        return open_beside_target(output);
    }
    if (!realpath(output->path, output->target) || access(output->target, W_OK) != 0 ||
        !open_beside_target(output))
        return false;
    (void)fchmod(output->descriptor, old.st_mode & ACCESSPERMS); /* not every file system can */
    return true;
}

static bool give_hidden_name(ms_output *output) {
    char self[32];
    (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->descriptor);
    output->named =
        output->named || linkat(AT_FDCWD, self, AT_FDCWD, output->hidden, AT_SYMLINK_FOLLOW) == 0;
    return output->named;
}

static bool finish(ms_output *output) {
    if (!output->direct && !give_hidden_name(output))
        return false;
    /* A network file system may report a failed write only now. */
    const int closed = close(output->descriptor);
    output->descriptor = -1;
    if (closed != 0 || (output->named && rename(output->hidden, output->target) != 0))
        return false;
    output->named = false;
    return true;
}

ms_status ms_output_open(const char *path, ms_output **output, ms_error *error) {
    if (!path[0] || strlen(path) >= PATH_MAX) {
        errno = path[0] ? ENAMETOOLONG : ENOENT;
        return fail_with_errno(path, error);
    }
    ms_output *made = calloc(1, sizeof *made);
    if (!made)
        return ms_fail_no_memory(error);
    made->descriptor = -1;
    memcpy(made->path, path, strlen(path) + 1);
    if (!start(made))
        return ms_output_close(made, fail_with_errno(path, error), error);
    *output = made;
    return MS_OK;
}

ms_status ms_output_write(ms_output *output, const void *data, size_t bytes, ms_error *error) {
    for (size_t done = 0; done < bytes;) {
        const ssize_t written = write(output->descriptor, (const char *)data + done, bytes - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return fail_with_errno(output->path, error);
    }
    return MS_OK;
}

bool ms_output_is_stream(const ms_output *output) {
    return output->direct;
}

ms_status ms_output_expose(ms_output *output, const char **path, ms_error *error) {
    *path = output->hidden;
    return give_hidden_name(output) ? MS_OK : fail_with_errno(output->path, error);
}

ms_status ms_output_close(ms_output *output, ms_status status, ms_error *error) {
    if (!output)
        return status;
    if (status == MS_OK && !finish(output))
        status = fail_with_errno(output->path, error);
    if (output->descriptor >= 0)
        (void)close(output->descriptor);
    if (output->named)
        (void)unlink(output->hidden);
    free(output);
    return status;
}
