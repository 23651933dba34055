/* The open descriptors form a ring, and the clock algorithm chooses which to close: a hand goes
 * round, and takes the first that has not been used since its last visit. */
#include "io/store/descriptors.h"

#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Opening a file again costs little beside reading a block of it, so most of the process's limit is
 * left to its program. */
enum { MOST_OPEN = 256, LIMIT_DIVISOR = 4 };

enum { CLOSED = -1 };

struct ms_descriptor {
    atomic_int users; /* or CLOSED; it enters and leaves that state only under the lock */
    atomic_bool used;
    int number;
    const char *path;
    dev_t device;
    ino_t inode;
    ms_descriptor *previous, *next; /* NULL outside the ring */
};

static struct {
    pthread_mutex_t lock;
    ms_descriptor *hand;
    int64_t count;
} ring = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) {
    (void)pthread_mutex_lock(&ring.lock);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&ring.lock);
}

__attribute__((constructor)) static void start(void) {
    (void)pthread_atfork(lock, unlock, unlock);
}

static void leave_ring(ms_descriptor *self) {
    if (!self->next)
        return;
    if (ring.hand == self)
        ring.hand = self->next == self ? NULL : self->next;
    self->previous->next = self->next;
    self->next->previous = self->previous;
    self->previous = self->next = NULL;
    ring.count--;
}

/* Something else may have got the inode of a file that was removed. If that is a regular file too,
 * its reader sees that it has changed. */
static bool is_own_file(const ms_descriptor *self, const struct stat *file) {
    return S_ISREG(file->st_mode) && file->st_dev == self->device && file->st_ino == self->inode;
}

/* Returns whether it closed one. A file that has lost its path could not be opened again, so it
 * leaves the ring and stays open. */
static bool close_one(void) {
    for (int64_t visits = 2 * ring.count; visits > 0 && ring.hand; visits--) {
        ms_descriptor *self = ring.hand;
        struct stat there;
        ring.hand = self->next;
        if (atomic_exchange(&self->used, false))
            continue;
        if (stat(self->path, &there) != 0 || !is_own_file(self, &there)) {
            leave_ring(self);
        } else if (atomic_compare_exchange_strong(&self->users, &(int){0}, CLOSED)) {
            leave_ring(self);
            (void)close(self->number);
            return true;
        }
    }
    return false;
}

static int64_t most_open(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur / LIMIT_DIVISOR > MOST_OPEN)
        return MOST_OPEN;
    return (int64_t)(limit.rlim_cur / LIMIT_DIVISOR);
}

/* It goes just behind the hand. The bound gives way while all the others are in use. */
static void enter_ring(ms_descriptor *self, int number, int users) {
    for (const int64_t most = most_open(); ring.count >= most && close_one();)
        continue;
    self->number = number;
    self->next = ring.hand ? ring.hand : self;
    self->previous = ring.hand ? ring.hand->previous : self;
    self->previous->next = self;
    self->next->previous = self;
    ring.hand = self->next;
    ring.count++;
    atomic_store(&self->users, users);
}

int ms_open_for_reading(const char *path, int flags) {
    for (;;) {
        const int number = open(path, O_RDONLY | O_CLOEXEC | flags), cause = errno;
        if (number >= 0 || (cause != EMFILE && cause != ENFILE))
            return number;
        lock();
        const bool closed = close_one();
        unlock();
        errno = cause;
        if (!closed)
            return -1;
    }
}

ms_descriptor *ms_descriptor_adopt(int number, const char *path, const struct stat *about) {
    ms_descriptor *self = malloc(sizeof *self);
    if (!self) {
        (void)close(number);
        return NULL;
    }
    *self = (ms_descriptor){.path = path, .device = about->st_dev, .inode = about->st_ino};
    lock();
    enter_ring(self, number, 0);
    unlock();
    return self;
}

static bool use_if_open(ms_descriptor *self) {
    for (int users = atomic_load(&self->users); users != CLOSED;)
        if (atomic_compare_exchange_weak(&self->users, &users, users + 1))
            return true;
    return false;
}

static ms_status fail_moved(ms_error *error) {
    return ms_fail(error, MS_ERROR_IO,
                   "it has been moved, replaced or removed since it was opened: open it again");
}

/* No lock is held while the file opens, so of several threads that do it, the first wins. What the
 * path leads to by now may be a pipe, which is not waited for. */
static ms_status reopen(ms_descriptor *self, ms_error *error) {
    const int number = ms_open_for_reading(self->path, O_NONBLOCK);
    if (number < 0)
        return errno == ENOENT
                   ? fail_moved(error)
                   : ms_fail(error, MS_ERROR_IO, "cannot open it again: %s", strerror(errno));
    struct stat about;
    if (fstat(number, &about) != 0 || !is_own_file(self, &about)) {
        (void)close(number);
        return fail_moved(error);
    }
    lock();
    if (use_if_open(self))
        (void)close(number);
    else
        enter_ring(self, number, 1);
    unlock();
    return MS_OK;
}

ms_status ms_descriptor_acquire(ms_descriptor *descriptor, int *number, ms_error *error) {
    if (!use_if_open(descriptor))
        MS_TRY(reopen(descriptor, error));
    atomic_store_explicit(&descriptor->used, true, memory_order_relaxed);
    *number = descriptor->number;
    return MS_OK;
}

void ms_descriptor_release(ms_descriptor *descriptor) {
    atomic_fetch_sub(&descriptor->users, 1);
}

void ms_descriptor_free(ms_descriptor *descriptor) {
    if (!descriptor)
        return;
    lock();
    leave_ring(descriptor);
    unlock();
    if (atomic_load(&descriptor->users) != CLOSED)
        (void)close(descriptor->number);
    free(descriptor);
}
