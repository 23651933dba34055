#include "io/text/text.h"

static ms_status end_lines_with_feeds(ms_file_bytes *bytes, ms_error *error) {
    const ms_text start = {bytes->data, bytes->data + ms_min(bytes->size, MS_MIB)};
    const char *first = ms_text_find(start, '\r');
    if (!first || first + 1 == start.end || first[1] == '\n' || first[1] == '\r')
        return MS_OK;
    ms_buffer buffer = {0};
    ms_buffer_add(&buffer, bytes->data, bytes->size);
    for (int64_t k = 0; k < buffer.bytes; k++)
        if (buffer.data[k] == '\r' && (k + 1 == buffer.bytes || buffer.data[k + 1] != '\n'))
            buffer.data[k] = '\n';
    return ms_bytes_adopt(bytes, &buffer, error);
}

ms_status ms_text_decode(ms_file_bytes *bytes, ms_error *error) {
    const bool utf32 = bytes->size >= 4 && (memcmp(bytes->data, "\xff\xfe\0\0", 4) == 0 ||
                                            memcmp(bytes->data, "\0\0\xfe\xff", 4) == 0);
    if (utf32 || ms_bytes_begin_with(bytes, "\xff\xfe") || ms_bytes_begin_with(bytes, "\xfe\xff")) {
        ms_buffer buffer = {0};
        const char *encoding = utf32 ? "UTF-32" : "UTF-16";
        const bool whole = ms_buffer_add_recoded(&buffer, ms_text_in(bytes), encoding, "UTF-8");
        MS_TRY(ms_bytes_adopt(bytes, &buffer, error));
        if (!whole)
            return ms_fail(error, MS_ERROR_FORMAT, "it begins as %s, but is not", encoding);
    }
    while (ms_bytes_begin_with(bytes, "\xef\xbb\xbf"))
        bytes->data += 3, bytes->size -= 3;
    if (bytes->size > 0 && bytes->data[bytes->size - 1] == '\x1a') /* DOS's end of file */
        bytes->size--;
    if (ms_text_find((ms_text){bytes->data, bytes->data + ms_min(bytes->size, 4096)}, '\0'))
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it holds zero bytes, so it is not text, or is UTF-16 with no byte-order "
                       "mark: save it as UTF-8");
    return end_lines_with_feeds(bytes, error);
}

ms_status ms_text_load(const char *path, ms_content content, ms_file_bytes *bytes,
                       ms_error *error) {
    MS_TRY(ms_bytes_load(path, content, 0, bytes, error));
    return ms_text_decode(bytes, error);
}

int64_t ms_text_line_number(const ms_file_bytes *bytes, const char *at) {
    int64_t line = 1;
    for (const char *letter = bytes->data; letter < at; letter++)
        line += *letter == '\n';
    return line;
}

ms_status ms_error_on_line(const ms_file_bytes *bytes, const char *at, ms_status status,
                           ms_error *error) {
    if (status != MS_OK)
        ms_error_prefix(error, "line %" PRId64 ": ", ms_text_line_number(bytes, at));
    return status;
}
