/* When the host's loops are worth their threads. */
#pragma once

/* Below this many values, waking threads costs more than they save. */
enum { MS_PARALLEL_VALUES = 1 << 16 };
