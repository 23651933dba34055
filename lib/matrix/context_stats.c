#include "matrix/call.h"

static ms_status settle_times(ms_call *call) {
    return ms_recorder_times_device(call->memory->recorder)
               ? ms_memory_wait(call->memory, call->error)
               : MS_OK;
}

ms_status ms_context_stats(ms_context *context, ms_stats **stats, ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(stats, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    ms_status status = settle_times(&call);
    if (status == MS_OK)
        status = ms_recorder_snapshot(call.memory->recorder, stats, error);
    return ms_call_end(&call, status);
}

ms_status ms_context_reset_stats(ms_context *context, ms_error *error) {
    MS_REQUIRE(context, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    ms_recorder_reset(call.memory->recorder);
    return ms_call_end(&call, MS_OK);
}

ms_status ms_context_write_trace(ms_context *context, const char *path, ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(path, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    ms_status status = settle_times(&call);
    if (status == MS_OK)
        status = ms_recorder_write_trace(call.memory->recorder, path, error);
    return ms_call_end(&call, status);
}
