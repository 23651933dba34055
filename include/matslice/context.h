/* A context: one device, its memory manager and its statistics.
 *
 * Calls on a context and on what was made from it are safe from any thread, and leave the thread's
 * current CUDA device as they found it. Operations are enqueued on the context's current stream
 * and return; a function that waits for the device says so. */
#ifndef MATSLICE_CONTEXT_H
#define MATSLICE_CONTEXT_H

#include <matslice/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ms_context ms_context;

typedef enum {
    MS_BACKEND_AUTO = 0, /* CUDA if there is a GPU, else the CPU */
    MS_BACKEND_CPU,
    MS_BACKEND_CUDA, /* never falls back */
} ms_backend_kind;

/* Which block leaves the device first when room is needed. */
typedef enum {
    MS_EVICT_LRU = 0,          /* least recently used */
    MS_EVICT_MRU,              /* most recently used */
    MS_EVICT_LFU,              /* least often used */
    MS_EVICT_FEWEST_EVICTIONS, /* the smallest that makes the room alone, else the largest */
} ms_eviction_policy;

/* Device memory from the host runtime, such as RMM's or PyTorch's. Both functions are ordered on
 * `stream` and must not call matslice. `allocate` returns memory aligned to 256 bytes, or NULL. */
typedef struct {
    void *(*allocate)(void *state, size_t bytes, void *stream);
    void (*release)(void *state, void *memory, size_t bytes, void *stream);
    void *state;
    void (*close)(void *state); /* may be NULL; called once the context has ended */
} ms_allocator;

typedef struct {
    size_t size;
    ms_backend_kind backend;
    int device; /* the CUDA ordinal */
    /* Device memory; by default 90% of what is free. With that default, copies of host and file
     * data leave a quarter of the device free, and at most 1 GiB of freed memory is kept. */
    int64_t budget_bytes;
    int64_t host_budget_bytes; /* host memory for blocks; by default 80% of the process's limit */
    int64_t block_bytes;       /* by default 1/64 of the budget, at most 1 GiB */
    int64_t cache_bytes;       /* of the host budget, for rows of files; by default all */
    ms_eviction_policy eviction;
    bool time_device; /* measure device time for the statistics */
    bool trace;       /* keep events for ms_context_write_trace; implies time_device */
    ms_allocator allocator;
    /* Asked about twenty times a second during a long slice, sum, product or read, on the calling
     * thread. Returning true fails that call with MS_ERROR_STATE. It must not call matslice. */
    bool (*interrupted)(void *state);
    void *interrupted_state;
    /* The most threads that one call may use on the host, its caller's included. By default one for
     * each core that the process may run on, or OMP_NUM_THREADS if that is set. */
    int threads;
} ms_context_options;

typedef struct {
    size_t size; /* set by the caller */
    ms_backend_kind backend;
    int device;
    char name[256];
    int processors; /* multiprocessors, or CPU threads */
    int64_t memory_bytes;
    int bus_width_bits;           /* 0 if unknown */
    double peak_bytes_per_second; /* 0 if unknown */
} ms_device_info;

/* The number of CUDA devices: 0 without a driver, or a GPU that this build has kernels for. */
MS_API int ms_device_count(void);

/* Fails with MS_ERROR_DEVICE if the machine has GPUs but none can be used, and says what would mend
 * that. The first use of MS_BACKEND_AUTO then prints the same to standard error. */
MS_API ms_status ms_device_check(ms_error *error);

/* Needs no context. Fails with MS_ERROR_DEVICE if there is no such device. */
MS_API ms_status ms_device_describe(ms_backend_kind backend, int device, ms_device_info *info,
                                    ms_error *error);

/* The caller owns the context. Starting CUDA takes a few hundred milliseconds. Fails with
 * MS_ERROR_DEVICE if there is no such device, or it has no room to start. */
MS_API ms_status ms_context_create(const ms_context_options *options, ms_context **context,
                                   ms_error *error);

/* Gives up the caller's handle. The context waits for its work and ends once everything made from
 * it is destroyed too. If MATSLICE_STATS names a file, that then gets the statistics of all the
 * process's contexts that have ended; those that still live are added when the process exits. A
 * failure to write it is printed to standard error, as is a bad index on the device that no call
 * has reported. */
MS_API void ms_context_destroy(ms_context *context);

/* The device that the context is on. */
MS_API ms_status ms_context_describe(ms_context *context, ms_device_info *info, ms_error *error);

/* Sends later work to `stream`, a cudaStream_t, ordered after the context's earlier work. NULL is
 * the context's own stream; CUDA's default stream is cudaStreamLegacy. The stream must stay valid
 * until it is replaced or the context ends. It may be capturing, in which case this waits for
 * the earlier work. */
MS_API ms_status ms_context_set_stream(ms_context *context, void *stream, ms_error *error);

/* The current stream; NULL on the CPU. */
MS_API void *ms_context_stream(ms_context *context);

/* These two order work that shares memory with another stream, without waiting: the context's later
 * work after what is now enqueued on `stream`, and the reverse. Two different streams cannot be
 * ordered while either is capturing, which fails with MS_ERROR_STATE. */
MS_API ms_status ms_context_follow_stream(ms_context *context, void *stream, ms_error *error);
MS_API ms_status ms_context_lead_stream(ms_context *context, void *stream, ms_error *error);

/* Waits for the context's work, and so reports any bad index on the device that it met: see
 * ms_select_list. */
MS_API ms_status ms_context_synchronize(ms_context *context, ms_error *error);

#endif
