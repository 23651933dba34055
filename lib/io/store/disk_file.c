#include "io/store/disk_file.h"

#include "base/clock.h"
#include "base/random.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

ms_status ms_fail_to_read(ms_error *error) {
    return ms_fail(error, MS_ERROR_IO, "cannot read it: %s", strerror(errno));
}

ms_status ms_fail_changed(ms_error *error) {
    return ms_fail(error, MS_ERROR_IO, "it has changed since it was opened: open it again");
}

ms_status ms_disk_file_adopt(ms_disk_file *file, int descriptor, const struct stat *about,
                             const char *path, ms_error *error) {
    *file = (ms_disk_file){realpath(path, NULL), *about, NULL};
    if (!file->path) /* it may have no name, as one behind /proc/self/fd */
        file->path = strdup(path);
    if (descriptor >= 0 && file->path)
        file->descriptor = ms_descriptor_adopt(descriptor, file->path, about);
    else if (descriptor >= 0)
        (void)close(descriptor);
    return file->path && (file->descriptor || descriptor < 0) ? MS_OK : ms_fail_no_memory(error);
}

/* Files get their times from the coarse clock, so two writes within one of its ticks look like one.
 */
void ms_disk_file_await_tick(const ms_disk_file *file) {
    struct timespec now, tick;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 &&
        clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0 &&
        llabs(ms_nanoseconds(now) - ms_nanoseconds(file->about.st_ctim)) <= ms_nanoseconds(tick))
        (void)nanosleep(&(struct timespec){.tv_nsec = 2 * tick.tv_nsec}, NULL);
}

bool ms_disk_file_is_in_place(const ms_disk_file *file) {
    struct stat there;
    return stat(file->path, &there) == 0 && ms_same_file(&there, &file->about);
}

/* A writer can set the time of writing back, as `cp -p` does, but not that of the last change. That
 * one also moves with the file's name, links and owner, so it counts only if those are as before.
 */
static ms_status check_unchanged(const ms_disk_file *file, int number, ms_error *error) {
    const struct stat *then = &file->about;
    struct stat now;
    if (fstat(number, &now) != 0)
        return ms_fail_to_read(error);
    const bool backdated = ms_nanoseconds(now.st_ctim) != ms_nanoseconds(then->st_ctim) &&
                           now.st_nlink == then->st_nlink && now.st_mode == then->st_mode &&
                           now.st_uid == then->st_uid && now.st_gid == then->st_gid &&
                           ms_disk_file_is_in_place(file);
    return ms_same_contents(&now, then) && !backdated ? MS_OK : ms_fail_changed(error);
}

ms_status ms_disk_file_check(const ms_disk_file *file, ms_error *error) {
    return file->descriptor ? ms_disk_file_read(file, 0, 0, NULL, error) : MS_OK;
}

static ms_status read_fully(int number, int64_t offset, int64_t bytes, void *to, ms_error *error) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got = pread(number, (char *)to + done, (size_t)(bytes - done), offset + done);
        if (got == 0)
            return ms_fail_changed(error);
        if (got < 0 && errno != EINTR)
            return ms_fail_to_read(error);
        done += ms_max(got, 0);
    }
    return MS_OK;
}

ms_status ms_disk_file_read(const ms_disk_file *file, int64_t offset, int64_t bytes, void *to,
                            ms_error *error) {
    int number = -1;
    MS_TRY(ms_descriptor_acquire(file->descriptor, &number, error));
    ms_status status = read_fully(number, offset, bytes, to, error);
    if (status == MS_OK)
        status = check_unchanged(file, number, error);
    ms_descriptor_release(file->descriptor);
    return status;
}

ms_mapping *ms_disk_file_map(const ms_disk_file *file, const char **data) {
    int number = -1;
    if (ms_descriptor_acquire(file->descriptor, &number, NULL) != MS_OK)
        return NULL;
    ms_mapping *mapping = ms_mapping_open(number, file->about.st_size, data);
    ms_descriptor_release(file->descriptor);
    return mapping;
}

uint64_t ms_disk_file_stamp(const ms_disk_file *file) {
    const struct stat *about = &file->about;
    return file->path ? ms_draw(ms_draw((uint64_t)about->st_size, ms_nanoseconds(about->st_mtim)),
                                ms_nanoseconds(about->st_ctim))
                      : 0;
}

void ms_disk_file_close(ms_disk_file *file) {
    ms_descriptor_free(file->descriptor);
    file->descriptor = NULL;
}

void ms_disk_file_free(ms_disk_file *file) {
    ms_disk_file_close(file);
    free(file->path);
    *file = (ms_disk_file){0};
}

bool ms_path_is_beside(const char *path, const char *neighbour) {
    const char *slash = strrchr(neighbour, '/');
    return slash && strncmp(path, neighbour, (size_t)(slash + 1 - neighbour)) == 0;
}
