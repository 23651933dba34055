#include "memory/sources/reader.h"

#include "base/threads.h"
#include "memory/sources/source.h"

#include <stdlib.h>
#include <time.h>

typedef struct {
    ms_reader *reader;
    pthread_t thread;
    ms_load *load; /* that it is working on, or NULL */
} worker;

/* A staging buffer that is free begins with the address of the next. */
typedef struct staging_buffer {
    struct staging_buffer *next;
} staging_buffer;

struct ms_reader {
    ms_device *device;
    int forks; /* when its threads began */
    pthread_mutex_t lock;
    pthread_cond_t work_posted, load_done;
    ms_load *queue, **queue_end; /* those that no thread has begun */
    int64_t unfinished;
    const ms_load *awaited;
    staging_buffer *staging;
    bool closing;
    int most_workers, worker_count;
    worker workers[];
};

static ms_status upload(ms_device *device, ms_load *load, const void *staging) {
    const int64_t bytes = ms_shape_bytes(&load->shape);
    const double began_seconds = ms_now_seconds();
    MS_TRY(device->backend->upload(device, load->memory, staging, bytes, &load->error));
    load->upload_seconds = ms_now_seconds() - began_seconds;
    load->uploaded_bytes = bytes;
    return MS_OK;
}

static ms_status perform(ms_device *device, ms_load *load, void *staging) {
    MS_TRY(ms_source_read_block(load->block, &load->shape, staging ? staging : load->memory,
                                &load->reading, &load->error));
    return staging ? upload(device, load, staging) : MS_OK;
}

/* The functions from here to `serve` run under the reader's lock. */
static void dequeue(ms_reader *reader, ms_load **link) {
    *link = (*link)->next;
    if (!*link)
        reader->queue_end = link;
}

static void finish(ms_reader *reader, ms_load *load, ms_status status) {
    load->status = status;
    load->done = true;
    reader->unfinished--;
    if (load == reader->awaited)
        (void)pthread_cond_signal(&reader->load_done);
}

static void push_staging(ms_reader *reader, staging_buffer *buffer) {
    buffer->next = reader->staging;
    reader->staging = buffer;
}

static bool has_work(const ms_reader *reader) {
    return reader->queue && (!reader->queue->to_device || reader->staging);
}

/* `thread` is 0 for the reader's user, and counts its workers from 1. */
static void work(ms_reader *reader, int thread) {
    ms_load *load = reader->queue;
    staging_buffer *staging = load->to_device ? reader->staging : NULL;
    dequeue(reader, &reader->queue);
    if (staging)
        reader->staging = staging->next;
    if (has_work(reader))
        (void)pthread_cond_signal(&reader->work_posted);
    reader->workers[thread].load = load;
    load->reading.thread = thread;
    (void)pthread_mutex_unlock(&reader->lock);
    const ms_status status = perform(reader->device, load, staging);
    (void)pthread_mutex_lock(&reader->lock);
    reader->workers[thread].load = NULL;
    if (staging)
        push_staging(reader, staging);
    finish(reader, load, status);
}

static void *serve(void *state) {
    const worker *self = state;
    ms_reader *reader = self->reader;
    (void)ms_limit_threads(1);
    (void)pthread_mutex_lock(&reader->lock);
    while (!reader->closing) {
        if (has_work(reader))
            work(reader, (int)(self - reader->workers));
        else
            (void)pthread_cond_wait(&reader->work_posted, &reader->lock);
    }
    (void)pthread_mutex_unlock(&reader->lock);
    return NULL;
}

static void start_afresh(ms_reader *reader) {
    pthread_condattr_t steady;
    (void)pthread_condattr_init(&steady);
    (void)pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    (void)pthread_cond_init(&reader->load_done, &steady);
    (void)pthread_condattr_destroy(&steady);
    (void)pthread_cond_init(&reader->work_posted, NULL);
    (void)pthread_mutex_init(&reader->lock, NULL);
    reader->forks = ms_fork_count();
    reader->worker_count = 0;
}

/* A forked child has none of the workers, so what they had begun goes back into the queue. */
static void lock(ms_reader *reader) {
    if (reader->forks != ms_fork_count()) {
        for (int k = 1; k <= reader->worker_count; k++) {
            ms_load *load = reader->workers[k].load;
            if (!load)
                continue;
            if (!(load->next = reader->queue))
                reader->queue_end = &load->next;
            reader->queue = load;
        }
        start_afresh(reader);
    }
    (void)pthread_mutex_lock(&reader->lock);
}

ms_reader *ms_reader_create(ms_device *device, int threads) {
    ms_reader *reader = calloc(1, sizeof *reader + (size_t)(threads + 1) * sizeof(worker));
    if (!reader)
        return NULL;
    reader->device = device;
    reader->queue_end = &reader->queue;
    reader->most_workers = threads;
    start_afresh(reader);
    return reader;
}

void ms_reader_destroy(ms_reader *reader) {
    if (!reader)
        return;
    lock(reader);
    reader->closing = true;
    (void)pthread_cond_broadcast(&reader->work_posted);
    (void)pthread_mutex_unlock(&reader->lock);
    for (int k = 1; k <= reader->worker_count; k++)
        (void)pthread_join(reader->workers[k].thread, NULL);
    (void)pthread_cond_destroy(&reader->work_posted);
    (void)pthread_cond_destroy(&reader->load_done);
    (void)pthread_mutex_destroy(&reader->lock);
    free(reader);
}

void ms_reader_add_staging(ms_reader *reader, void *buffer) {
    lock(reader);
    push_staging(reader, buffer);
    (void)pthread_cond_signal(&reader->work_posted);
    (void)pthread_mutex_unlock(&reader->lock);
}

void ms_reader_submit(ms_reader *reader, ms_load *load) {
    lock(reader);
    load->next = NULL;
    *reader->queue_end = load;
    reader->queue_end = &load->next;
    const bool short_handed = ++reader->unfinished > reader->worker_count;
    (void)pthread_cond_signal(&reader->work_posted);
    (void)pthread_mutex_unlock(&reader->lock);
    if (short_handed && reader->worker_count < reader->most_workers) {
        worker *added = &reader->workers[reader->worker_count + 1];
        *added = (worker){.reader = reader};
        reader->worker_count += ms_thread_start(serve, added, &added->thread);
    }
}

static struct timespec time_in(double seconds) {
    enum { NANOSECONDS = 1000000000 };
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t nanoseconds = now.tv_nsec + (int64_t)(seconds * NANOSECONDS);
    return (struct timespec){now.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

/* If the system gives it no thread, its user does the work. */
bool ms_reader_await(ms_reader *reader, const ms_load *load, double seconds) {
    lock(reader);
    if (!load->done && seconds > 0 && reader->worker_count == 0) {
        work(reader, 0);
    } else if (!load->done && seconds > 0) {
        const struct timespec deadline = time_in(seconds);
        reader->awaited = load;
        (void)pthread_cond_timedwait(&reader->load_done, &reader->lock, &deadline);
        reader->awaited = NULL;
    }
    const bool done = load->done;
    (void)pthread_mutex_unlock(&reader->lock);
    return done;
}

void ms_reader_cancel(ms_reader *reader, ms_load *load) {
    lock(reader);
    ms_load **link = &reader->queue;
    while (!load->done && *link && *link != load)
        link = &(*link)->next;
    if (*link == load) {
        dequeue(reader, link);
        finish(reader, load, ms_fail_stopped(&load->error));
        (void)pthread_cond_signal(&reader->work_posted);
    }
    (void)pthread_mutex_unlock(&reader->lock);
}
