/* How the CPU's jobs read packed rows: a thread decodes a few into its cache, and does the job for
 * those as for any CSR rows. */
#pragma once

#include "cpu/jobs.h"

/* Does a job for its rows from `first` on, which are now those of a region with no packed ones. */
typedef ms_status ms_piece_body(const ms_cpu *cpu, const void *job, int64_t first,
                                const ms_region *region);

/* With `whole_rows`, the pieces also have the entries that are not selected. */
ms_status ms_for_plain_pieces(const ms_cpu *cpu, const ms_region *region, bool whole_rows,
                              ms_piece_body *body, const void *job);
