#include "io/text/numbers_shim.h"

#include <charconv>

bool ms_chars_to_double(const char *begin, const char *end, double *value) {
    const std::from_chars_result result = std::from_chars(begin, end, *value);
    return result.ec == std::errc() && result.ptr == end;
}

char *ms_chars_of_double(char *begin, char *end, double value) {
    return std::to_chars(begin, end, value).ptr;
}

char *ms_chars_of_float(char *begin, char *end, float value) {
    return std::to_chars(begin, end, value).ptr;
}

char *ms_chars_of_integer(char *begin, char *end, int64_t value) {
    return std::to_chars(begin, end, value).ptr;
}
