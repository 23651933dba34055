/* Named ranges for Nsight and other profilers. They cost nanoseconds when none is attached. */
#pragma once

void ms_nvtx_push(const char *name);
void ms_nvtx_pop(void);
