/* The C++ library's conversions, which are exact and ignore the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether all of the text is a number that a double can hold. */
bool ms_chars_to_double(const char *begin, const char *end, double *value);

/* The shortest text that reads back. These return its end. */
char *ms_chars_of_double(char *begin, char *end, double value);
char *ms_chars_of_float(char *begin, char *end, float value);
char *ms_chars_of_integer(char *begin, char *end, int64_t value);

#ifdef __cplusplus
}
#endif
