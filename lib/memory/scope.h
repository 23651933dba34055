/* Scopes: a stack of what an operation holds, so that it can fail at any point and leak nothing. A
 * plan, a lease or a prepared selector is a scope that outlives its call. */
#pragma once

#include "memory/lifetime.h"

typedef void ms_release_function(ms_memory *memory, void *item);

typedef struct {
    ms_release_function *release;
    void *item;
} ms_hold;

/* Enough for a slice of resident data, which therefore allocates nothing. */
enum { MS_INLINE_HOLDS = 2 * MS_NEAR_BLOCKS };

/* May be moved by assignment. */
typedef struct {
    ms_memory *memory;
    int64_t count, capacity;
    ms_hold *more; /* those after the inline ones */
    ms_hold first[MS_INLINE_HOLDS];
} ms_scope;

void ms_scope_init(ms_scope *scope, ms_memory *memory);

/* Releases, latest first, all but the first `count` holds. Unwinding to 0 ends the scope. */
void ms_scope_unwind(ms_scope *scope, int64_t count);

/* Takes over `item`. If it cannot, it releases the item at once. */
ms_status ms_scope_hold(ms_scope *scope, ms_release_function *release, void *item, ms_error *error);

/* Takes over one ownership of a block, and pins it. */
ms_status ms_scope_keep(ms_scope *scope, ms_block *block, ms_error *error);

/* A block for kernels to fill, as from ms_block_create_accessible, kept by the scope. */
ms_status ms_scope_block(ms_scope *scope, const ms_block_shape *shape, ms_block **block,
                         ms_error *error);

/* A pinned block stays where it is. The last of these also keeps its host memory. */
ms_status ms_scope_pin(ms_scope *scope, ms_block *block, ms_error *error);
ms_status ms_scope_pin_to_write(ms_scope *scope, ms_block *block, ms_error *error);
ms_status ms_scope_pin_on_host(ms_scope *scope, ms_block *block, ms_error *error);

/* An array on the host, holding anything. `array` is the address of a pointer of any type. */
ms_status ms_scope_host(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                        ms_error *error);

/* The same where kernels can use it: on the device if there is room. */
ms_status ms_scope_scratch(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                           ms_error *error);

/* The same for what would be too slow across the bus: on the device, or it fails. */
ms_status ms_scope_resident(ms_scope *scope, int64_t count, size_t item_bytes, void *array,
                            ms_error *error);

/* Copies of host data that kernels can read: on the device if there is room. */
ms_status ms_scope_upload_dense(ms_scope *scope, const ms_dense *dense, void *array,
                                ms_error *error);
ms_status ms_scope_upload(ms_scope *scope, const void *data, int64_t bytes, void *array,
                          ms_error *error);

/* A copy on the host of an array on the device. Waits. */
ms_status ms_scope_download(ms_scope *scope, const void *data, int64_t count, int item_bytes,
                            void *array, ms_error *error);
