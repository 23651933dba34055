#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(ms_error *error, const char *format, ...) {
    ms_error replacement;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(replacement.message, sizeof replacement.message, format, arguments);
    va_end(arguments);
    *error = replacement;
}
