/* A block's rows in host memory, wherever they are kept. */
#pragma once

#include "matrix/matrix.h"

/* For a block that is on the host or in its source: at most how many entries some of its rows
 * have. */
int64_t ms_rows_entries(const ms_block *block, int64_t first, int64_t rows);

/* Copies those rows to the rows from `to_row` on of a host block of ours that has room for them.
 * That has the same layout, or else it is CSR and the block is on the host. CSR rows are added in
 * order, from row 0. */
ms_status ms_rows_copy(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                       ms_block *to, int64_t to_row);

/* Reads the block into host memory if it is only in its source. */
ms_status ms_block_load(ms_call *call, ms_block *block);

/* Reads a block's source into the host memory of another block of its shape, and returns whether it
 * could. This alone needs no lock on the context. */
bool ms_block_read_copy(const ms_block *block, ms_block *copy);

/* Ends a span as the reading of some of a block's rows from its source. */
void ms_source_count_read(ms_memory *memory, ms_span span, const ms_block *block, int64_t first,
                          int64_t rows);

/* A view of any block that the host can read until the scope is unwound. It changes nothing about
 * where the block is kept. The device's work must be done. */
ms_status ms_block_peek(ms_call *call, ms_block *block, ms_block_view *view);

/* For code that reads a whole block's arrays itself. Unless the block has one of the `readable`
 * layouts, this replaces `*block` by a CSR copy on the host, which the scope keeps, and waits. */
ms_status ms_block_decode(ms_call *call, ms_layout_set readable, ms_block **block);
