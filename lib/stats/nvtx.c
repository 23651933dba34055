#include "stats/nvtx.h"

#ifdef MS_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (name)
#define nvtxRangePop() 0
#endif

void ms_nvtx_push(const char *name) {
    (void)nvtxRangePushA(name);
}

void ms_nvtx_pop(void) {
    (void)nvtxRangePop();
}
