#include "base/text/encoding.h"

#include "base/text/utf8.h"

#include <iconv.h>

/* No character grows more than fourfold. */
bool ms_buffer_add_recoded(ms_buffer *buffer, ms_text text, const char *encoding,
                           const char *wanted) {
    iconv_t converter = iconv_open(wanted, encoding);
    if ((intptr_t)converter == -1)
        return false;
    char *from = (char *)text.begin, *to = ms_buffer_room(buffer, 4 * ms_text_length(text));
    size_t from_left = (size_t)ms_text_length(text), to_left = 4 * from_left;
    const bool whole = to && iconv(converter, &from, &from_left, &to, &to_left) != (size_t)-1;
    if (whole)
        buffer->bytes = to - buffer->data;
    (void)iconv_close(converter);
    return whole;
}

static bool is_utf8(ms_text text) {
    for (size_t length = 0; !ms_text_is_empty(text); text.begin += length) {
        length = (unsigned char)*text.begin < 0x80
                     ? 1
                     : ms_utf8_length(text.begin, (size_t)ms_text_length(text));
        if (length == 0)
            return false;
    }
    return true;
}

void ms_buffer_add_utf8(ms_buffer *buffer, ms_text text) {
    if (is_utf8(text))
        ms_buffer_add(buffer, text.begin, ms_text_length(text));
    else if (!ms_buffer_add_recoded(buffer, text, "WINDOWS-1252", "UTF-8"))
        (void)ms_buffer_add_recoded(buffer, text, "ISO-8859-1", "UTF-8");
}
