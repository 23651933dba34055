#include "io/store/observer.h"

#include "base/interrupt.h"

#include <stdarg.h>
#include <stdio.h>

void ms_warn(const ms_observer *observer, const char *format, ...) {
    if (!observer->callbacks.warn)
        return;
    ms_error line;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    ms_error_prefix(&line, "%s: ", observer->name);
    observer->callbacks.warn(observer->callbacks.state, line.message);
}

ms_status ms_report_progress(const ms_observer *observer, int64_t done, int64_t total,
                             ms_error *error) {
    const ms_file_observer *callbacks = &observer->callbacks;
    if (callbacks->progress && !callbacks->progress(callbacks->state, done, total))
        return ms_fail_stopped(error);
    return MS_OK;
}
