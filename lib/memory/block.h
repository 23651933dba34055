/* Blocks: runs of rows, and the unit of residency. */
#ifndef MS_MEMORY_BLOCK_H
#define MS_MEMORY_BLOCK_H

#include "memory/manager.h"

#include <matslice/matrix.h>

#include <pthread.h>

typedef struct {
    ms_layout layout;
    ms_dtype dtype;
    int64_t rows, cols, nnz;
    int64_t capacity;               /* the entries that its arrays have room for */
    int offset_width, column_width; /* 0 if dense */
} ms_block_shape;

/* Whoever lends a matrix's arrays or rows. It is told when its last block ends. */
struct ms_lender {
    int64_t blocks;
    ms_lender *next; /* among the dismissed */
    void (*release)(void *state);
    void *state;
    ms_row_source source;    /* if `read` is set */
    pthread_mutex_t reading; /* around `read`, which is also called without the context's lock */
};

typedef enum {
    MS_BLOCK_OWNED = 0,
    MS_BLOCK_BORROWED_HOST,
    MS_BLOCK_BORROWED_DEVICE,
} ms_block_kind;

typedef struct {
    ms_block *older, *newer;
    int64_t bytes; /* 0 if it is not on that roster */
} ms_roster_place;

/* At least one of on_device, on_host and in_source holds; a block that is only on the device is
 * dirty. Where the device shares host memory, blocks are never on_device unless borrowed so. */
struct ms_block {
    ms_block_shape shape;
    ms_block_kind kind;
    bool on_device, on_host, in_source;

    ms_buffer *device_buffer;
    void *host_memory;  /* our own; it outlives its contents, since locking pages is slow */
    void *host_mapping; /* its address on the device, once page-locked */
    ms_block_view borrowed;
    ms_lender *lender;
    int64_t source_row;  /* of its first row */
    int64_t rows_staged; /* read from the source one by one, since it was last read whole */

    int64_t owners;  /* matrices and scopes; it ends when it has neither owners nor pins */
    int64_t pins;    /* while there are any it stays where it is */
    int64_t writers; /* the pins through which it may change at any time */
    int64_t keepers; /* the owners for whom it keeps its host memory */

    const void *user; /* the matrix that last used it */
    uint64_t last_use, uses;
    bool was_uploaded;
    bool prefetched; /* its place on the device was asked for */
    bool wanted;     /* counted in the manager's evicted_bytes */
    bool arriving;   /* its upload is on the copy lane, which the work lane has not joined */

    ms_block *previous, *next;
    ms_roster_place places[MS_ROSTERS];
};

/* Whether it is only in its source. */
static inline bool ms_block_is_unread(const ms_block *block) {
    return !block->on_device && !block->on_host;
}

ms_block_shape ms_dense_shape(int64_t rows, int64_t cols, ms_dtype dtype);

/* With the index widths that we store: 64-bit offsets, and 16-bit columns where they suffice. */
ms_block_shape ms_csr_shape(int64_t rows, int64_t cols, int64_t nnz, ms_dtype dtype);

/* The bytes of one allocation that holds all of its arrays, and where they lie in it. */
int64_t ms_shape_bytes(const ms_block_shape *shape);
ms_block_view ms_shape_view(const ms_block_shape *shape, void *memory);

/* A block's values alone: one row, unless there are gaps among them. The location means nothing. */
ms_dense ms_shape_values(const ms_block_shape *shape, const ms_block_view *view);

/* The copies, at most 3, that move a block's arrays. Returns how many. */
int ms_shape_copies(const ms_block_shape *shape, const ms_block_view *to, const ms_block_view *from,
                    ms_copy *copies);

/* A block with one owner and no data yet. */
ms_status ms_block_create(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                          ms_error *error);

/* Gives up one ownership. Accepts NULL. */
void ms_block_release(ms_memory *memory, ms_block *block);

void ms_block_unpin(ms_memory *memory, ms_block *block);

/* A lender may call back into the context, so it is dismissed first and told later. Telling frees
 * a whole list of them. */
void ms_lender_dismiss(ms_memory *memory, ms_lender *lender);
void ms_lenders_tell(ms_lender *lenders);

/* Ends the blocks that lost their last owner during a capture. */
void ms_blocks_reap(ms_memory *memory);

/* Its arrays as the host sees them, and as kernels do. The second needs a block that is on the
 * device, page-locked, or in shared memory. `first_row` is 0. */
ms_block_view ms_block_host_view(const ms_block *block);
ms_block_view ms_block_device_view(const ms_block *block);

/* Its arrays are about to change where ms_block_device_view finds them. */
void ms_block_mark_written(ms_memory *memory, ms_block *block);

#endif
