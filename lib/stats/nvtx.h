/* Named ranges for Nsight and other profilers. They cost nanoseconds when none is attached. */
#ifndef MS_STATS_NVTX_H
#define MS_STATS_NVTX_H

void ms_nvtx_push(const char *name);
void ms_nvtx_pop(void);

#endif
