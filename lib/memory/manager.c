#include "memory/manager.h"

ms_status ms_memory_copy(ms_memory *memory, const ms_copy *copy, ms_error *error) {
    ms_device *device = memory->device;
    const int64_t bytes = copy->rows * copy->row_bytes;
    if (bytes == 0)
        return MS_OK;
    if (copy->direction == MS_COPY_ON_DEVICE || ms_memory_is_shared(memory))
        return device->backend->copy(device, copy, error);
    const ms_span span = ms_span_on_device(memory->recorder, copy->role);
    const ms_status status = device->backend->copy(device, copy, error);
    if (status == MS_OK)
        ms_recorder_event(memory->recorder, span,
                          copy->direction == MS_COPY_TO_DEVICE ? MS_EVENT_TO_DEVICE
                                                               : MS_EVENT_FROM_DEVICE,
                          bytes);
    else
        ms_recorder_cancel(memory->recorder, span);
    return status;
}

ms_status ms_memory_copy_bytes(ms_memory *memory, void *to, const void *from, int64_t bytes,
                               ms_direction direction, ms_error *error) {
    const ms_copy copy = {
        .to = to, .from = from, .row_bytes = bytes, .rows = 1, .direction = direction};
    MS_TRY(ms_memory_copy(memory, &copy, error));
    return direction == MS_COPY_FROM_DEVICE ? ms_memory_wait(memory, error) : MS_OK;
}
