/* Writing to a matrix's blocks in place. An operation opens all that it touches before it enqueues
 * anything, so that a failure changes nothing. */
#pragma once

#include "matrix/access/acquire.h"

/* Kernels cannot write borrowed host memory, so they write a copy that is sent home afterwards. */
typedef struct ms_mirror {
    ms_block *home, *copy;
    struct ms_mirror *next;
} ms_mirror;

/* A slot, and the block that it will have once the write is committed. */
typedef struct ms_opened_slot {
    int64_t slot;
    ms_block *block;
    struct ms_opened_slot *next;
} ms_opened_slot;

typedef struct {
    ms_matrix *matrix;
    ms_admission admission;
    ms_opened_slot *opened;
    ms_mirror *mirrors;
} ms_write;

ms_write ms_write_begin(const ms_call *call, ms_matrix *matrix);

/* Sets `block` to what kernels write for a slot. */
ms_status ms_write_open(ms_call *call, ms_write *write, int64_t slot, ms_block **block);

/* Before the first job, once nothing else can fail. Until then the matrix keeps its blocks and they
 * can still be dropped, so a write that finds no room leaves the budgets as it found them. */
void ms_write_commit(ms_call *call, const ms_write *write);

/* After the last job. Waits if there are mirrors. */
ms_status ms_write_finish(ms_call *call, const ms_write *write);

/* Copies each block unless the matrix may change it, as the only owner or as the borrower. If there
 * is no room for all the copies, it keeps none. */
ms_status ms_matrix_make_private(ms_call *call, ms_matrix *matrix);

/* Fails if a plan or a lease relies on the slot keeping its block. */
ms_status ms_slot_check_replaceable(const ms_call *call, const ms_matrix *matrix, int64_t slot);

/* Whether writing the block needs a mirror. */
bool ms_block_is_mirrored(const ms_call *call, const ms_block *block);
