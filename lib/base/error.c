#include "base/error.h"

#include "base/text/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void ms_error_set(ms_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    ms_make_printable(error->message, strlen(error->message), "");
}

void ms_error_prefix(ms_error *error, const char *format, ...) {
    if (!error)
        return;
    const ms_error cause = *error;
    char prefix[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    ms_error_set(error, "%s%s", prefix, cause.message);
}

const char *ms_version(void) {
    return MS_VERSION;
}
