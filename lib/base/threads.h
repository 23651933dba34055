/* When the host's loops are worth their threads. */
#ifndef MS_BASE_THREADS_H
#define MS_BASE_THREADS_H

/* Below this many values, waking threads costs more than they save. */
enum { MS_PARALLEL_VALUES = 1 << 16 };

#endif
