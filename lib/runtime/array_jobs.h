/* Small jobs on plain arrays, which many operations need. */
#pragma once

#include "runtime/call.h"

/* Enqueues to[k] = from[k] - base. */
ms_status ms_reindex(ms_call *call, const ms_reindex_job *reindex);

/* Enqueues the zeroing of `count` values. */
ms_status ms_clear(ms_call *call, void *values, int64_t count, ms_dtype dtype);

/* The job that writes a block of `dtype` to a buffer of its shape. */
ms_job ms_copy_job(const ms_block_view *block, ms_dtype dtype, const ms_dense *out);
