#include "memory/sources/reader.h"

#include "base/threads.h"
#include "memory/sources/source.h"

#include <stdlib.h>
#include <time.h>

typedef struct {
    ms_reader *reader;
    pthread_t thread;
    ms_load *loads; /* the list that it is working on, or NULL */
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
    int64_t queued, unfinished;
    const ms_load *awaited;
    staging_buffer *staging;
    int64_t staging_bytes; /* of each */
    bool closing;
    int most_workers, worker_count;
    worker workers[];
};

/* Waiting for an upload takes longer than reading a small block, so a thread takes up to so many
 * at once, as far as they fit its staging buffer. */
enum { MOST_TAKEN = 16, STAGING_ALIGNMENT = 256 };

static int64_t staged_bytes(const ms_load *load) {
    return ms_round_up(ms_shape_bytes(&load->shape), STAGING_ALIGNMENT);
}

static void read_load(ms_load *load, void *memory) {
    load->status =
        ms_source_read_block(load->block, &load->shape, memory, &load->reading, &load->error);
}

/* The time of the upload goes to the last of them, which it follows. */
static void read_and_upload(ms_device *device, ms_load *loads, char *staging) {
    ms_copy copies[MOST_TAKEN];
    int count = 0;
    for (ms_load *load = loads; load; staging += staged_bytes(load), load = load->next) {
        read_load(load, staging);
        if (load->status == MS_OK)
            copies[count++] = (ms_copy){.to = load->memory,
                                        .from = staging,
                                        .rows = 1,
                                        .row_bytes = ms_shape_bytes(&load->shape)};
    }
    ms_error error;
    const double began_seconds = ms_now_seconds();
    const ms_status status =
        count > 0 ? device->backend->upload(device, copies, count, &error) : MS_OK;
    for (ms_load *load = loads; load; load = load->next) {
        if (load->status == MS_OK && status == MS_OK) {
            load->uploaded_bytes = ms_shape_bytes(&load->shape);
            load->upload_seconds = load->next ? 0 : ms_now_seconds() - began_seconds;
        } else if (load->status == MS_OK) {
            load->status = status;
            load->error = error;
        }
    }
}

/* The functions from here to `serve` run under the reader's lock. */
static void dequeue(ms_reader *reader, ms_load **link) {
    reader->queued--;
    *link = (*link)->next;
    if (!*link)
        reader->queue_end = link;
}

static void finish(ms_reader *reader, ms_load *load) {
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

/* Returns a list of the first load, and of as many more as leave the other threads their share. */
static ms_load *take_loads(ms_reader *reader, int thread) {
    const int64_t share = ms_min(reader->queued / ms_max(reader->most_workers, 1), MOST_TAKEN);
    ms_load *first = reader->queue, *last = NULL;
    int64_t count = 0, bytes = 0;
    do {
        last = reader->queue;
        last->reading.thread = thread;
        bytes += staged_bytes(last);
        dequeue(reader, &reader->queue);
    } while (++count < share && first->to_device && reader->queue->to_device &&
             bytes + staged_bytes(reader->queue) <= reader->staging_bytes);
    last->next = NULL;
    return first;
}

/* `thread` is 0 for the reader's user, and counts its workers from 1. */
static void work(ms_reader *reader, int thread) {
    ms_load *loads = reader->workers[thread].loads = take_loads(reader, thread);
    staging_buffer *staging = loads->to_device ? reader->staging : NULL;
    if (staging)
        reader->staging = staging->next;
    if (has_work(reader))
        (void)pthread_cond_signal(&reader->work_posted);
    (void)pthread_mutex_unlock(&reader->lock);
    if (staging)
        read_and_upload(reader->device, loads, (char *)staging);
    else
        read_load(loads, loads->memory);
    (void)pthread_mutex_lock(&reader->lock);
    reader->workers[thread].loads = NULL;
    if (staging)
        push_staging(reader, staging);
    for (ms_load *load = loads; load; load = load->next)
        finish(reader, load);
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
            for (ms_load *load = reader->workers[k].loads, *next = NULL; load; load = next) {
                next = load->next;
                if (!(load->next = reader->queue))
                    reader->queue_end = &load->next;
                reader->queue = load;
                reader->queued++;
            }
        }
        start_afresh(reader);
    }
    (void)pthread_mutex_lock(&reader->lock);
}

ms_reader *ms_reader_create(ms_device *device, int threads, int64_t staging_bytes) {
    ms_reader *reader = calloc(1, sizeof *reader + (size_t)(threads + 1) * sizeof(worker));
    if (!reader)
        return NULL;
    reader->device = device;
    reader->queue_end = &reader->queue;
    reader->most_workers = threads;
    reader->staging_bytes = staging_bytes;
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
    reader->queued++;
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
        load->status = ms_fail_stopped(&load->error);
        finish(reader, load);
        (void)pthread_cond_signal(&reader->work_posted);
    }
    (void)pthread_mutex_unlock(&reader->lock);
}
