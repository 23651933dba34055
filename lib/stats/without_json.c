/* What needs JSON, in a build without json-c. */
#include "base/error.h"
#include "stats/dump.h"
#include "stats/trace.h"

static ms_status refuse(ms_error *error) {
    return ms_fail(error, MS_ERROR_UNSUPPORTED,
                   "this build has no JSON: install libjson-c-dev, and build matslice again");
}

ms_status ms_dump_render(const ms_stats *stats, char **text, ms_error *error) {
    (void)stats, (void)text;
    return refuse(error);
}

ms_status ms_dump_parse(const char *text, ms_stats *stats, ms_error *error) {
    (void)text, (void)stats;
    return refuse(error);
}

ms_status ms_trace_write(const ms_trace *trace, const char *device_name, double origin_seconds,
                         const char *path, ms_error *error) {
    (void)trace, (void)device_name, (void)origin_seconds, (void)path;
    return refuse(error);
}
