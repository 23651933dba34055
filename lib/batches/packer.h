/* Keeping a source's rows packed, if they would not fit the budgets as CSR. Each block that has
 * been read gets a packed copy, and gives up its own memory. Later epochs then read the copies. */
#pragma once

#include "matrix/selector.h"
#include "memory/sources/loads.h"
#include "ops/pack.h"

typedef struct {
    bool on;            /* it stops for good once there is no room, or nothing to gain */
    int64_t left_bytes; /* of the CSR blocks that have no copy yet */
    int64_t csr_bytes, packed_bytes; /* of those that it has measured */
    int64_t batches_bytes;           /* what the batches themselves need */
    int open_loaders;
} ms_packer;

/* Whether the matrix fits neither the device nor the host. */
bool ms_matrix_streams(const ms_memory *memory, const ms_matrix *matrix);

ms_packer ms_packer_begin(const ms_memory *memory, const ms_matrix *matrix, int64_t batches_bytes,
                          bool wanted);

/* An earlier pass may have filled the budgets with cached blocks, which would leave no room for
 * copies. Those that hold any of the rows are dropped, to be read and packed like the rest. */
ms_status ms_packer_clear_way(ms_call *call, const ms_packer *packer, const ms_matrix *matrix,
                              ms_resolved_selector *rows);

/* Whether a further block can be read to the host, and take no room that copies have or will need.
 */
bool ms_packer_allows_host_load(const ms_packer *packer, const ms_loads *loads,
                                const ms_block *block);

/* Packs some CSR blocks that have just been read. If it cannot, they stay as they are. */
void ms_packer_take(ms_call *call, ms_packer *packer, const ms_loads *loads, ms_matrix *matrix,
                    int64_t window_bytes, ms_packing *group);
