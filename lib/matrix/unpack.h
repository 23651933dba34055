/* Unpacking selected rows for a job that does not read packed ones, into bounded scratch. */
#pragma once

#include "layout/csr.h"
#include "runtime/call.h"

typedef struct {
    int64_t first;   /* the position of its first row */
    ms_block *block; /* CSR, with a row for each position */
    /* The block's rows as a range. If some rows may be plain or bad, it is instead a list for a
     * matrix in which the block follows the last row. */
    ms_axis rows;
} ms_unpacked;

typedef struct {
    ms_call *call;
    ms_unpack_job whole;
    int64_t next, mark;
    /* The rows whose lengths are known: their first position, their offsets on the host and on the
     * device, and the mark after those. */
    int64_t counted_first;
    ms_csr counted;
    int64_t *offsets, counted_mark;
} ms_unpacker;

ms_unpacker ms_unpacker_begin(ms_call *call, const ms_matrix_view *matrix, const ms_axis *rows);

static inline bool ms_unpacker_is_done(const ms_unpacker *unpacker) {
    return unpacker->next == unpacker->whole.rows.count;
}

/* Unwinds the call's scope past the last piece, and makes the next. It may wait. */
ms_status ms_unpack_next(ms_unpacker *unpacker, ms_unpacked *piece);
