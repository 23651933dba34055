#include "base/text/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

size_t ms_utf8_length(const char *text, size_t bytes) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)text;
    if (byte[0] < 0xC0)
        return byte[0] < 0x80;
    const size_t length = byte[0] < 0xE0 ? 2 : byte[0] < 0xF0 ? 3 : 4;
    uint32_t code = byte[0] & (0xFFU >> length);
    for (size_t k = 1; k < length; k++) {
        if (k == bytes || (byte[k] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (byte[k] & 0x3FU);
    }
    const bool is_surrogate = code >= 0xD800 && code < 0xE000;
    return code >= lowest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

size_t ms_printable_length(const char *text, size_t bytes) {
    const unsigned char *byte = (const unsigned char *)text;
    const size_t length = ms_utf8_length(text, bytes);
    const bool is_control =
        byte[0] < ' ' || byte[0] == 0x7F || (length == 2 && byte[0] == 0xC2 && byte[1] < 0xA0);
    return is_control ? 0 : length;
}

void ms_make_printable(char *text, size_t bytes, const char *allowed) {
    for (size_t at = 0; at < bytes;) {
        const size_t length = ms_printable_length(text + at, bytes - at);
        if (length == 0 && !(text[at] && strchr(allowed, text[at])))
            text[at] = '?';
        at += length ? length : 1;
    }
}
