#include <matslice/status.h>

const char *ms_version(void) {
    return MS_VERSION;
}
