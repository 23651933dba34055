/* Reporting a bad index that a kernel has met. */
#pragma once

#include "backend/backend.h"

/* Fails with MS_ERROR_INDEX, once, if a kernel that has run met a bad index. It does not wait. The
 * device is entered, and is not capturing. */
ms_status ms_fault_report(ms_device *device, ms_error *error);
