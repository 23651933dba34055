#include "backend/fault.h"

/* The kernel may still be running, and would raise the flag again if the host lowered it. So the
 * host only marks it as reported, and the device lowers it in the order of its work. */
ms_status ms_fault_report(ms_device *device, ms_error *error) {
    volatile ms_fault *fault = device->fault;
    if (fault->reported || !fault->raised)
        return MS_OK;
    const int64_t index = fault->index;
    fault->reported = 1;
    const ms_job lower = ms_clear_job(&device->fault->raised, 1, MS_I64);
    if (device->backend->run(device, &lower, NULL) != MS_OK)
        fault->reported = 0;
    return ms_fail(error, MS_ERROR_INDEX,
                   "index %" PRId64 " of a list on the device was outside its axis; it read NaN (0 "
                   "in an integer result), or its update was skipped",
                   index);
}
