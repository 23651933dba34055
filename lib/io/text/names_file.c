/* Files with a name on each line. */
#include "io/store/sink.h"
#include "io/text/fields.h"

static void add_line(ms_buffer *names, ms_text line) {
    while (line.end > line.begin && line.end[-1] == '\r')
        line.end--;
    ms_buffer_add_name(names, line);
}

/* Spreadsheets pad a row with empty cells. */
static bool is_padding(char letter) {
    return ms_is_blank(letter) || letter == ',' || letter == ';';
}

/* The whole line is one field, since a name may hold blanks and commas. */
static void add_item(ms_buffer *names, ms_text line) {
    while (line.begin < line.end && is_padding(*line.begin))
        line.begin++;
    while (line.begin < line.end && is_padding(line.end[-1]))
        line.end--;
    ms_fields fields = ms_fields_of(line, '\n');
    (void)ms_fields_next(&fields);
    ms_fields_add_text(&fields, names);
}

static ms_status read_lines(const char *path, void (*add)(ms_buffer *names, ms_text line),
                            ms_names **names, ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(names, error);
    ms_file_bytes bytes;
    ms_buffer buffer = {0};
    ms_status status = ms_text_load(path, MS_CONTENT_NAMES, &bytes, error);
    if (status == MS_OK)
        for (ms_text rest = ms_text_in(&bytes); !ms_text_is_empty(rest);)
            add(&buffer, ms_text_take_until(&rest, '\n'));
    status = ms_bytes_close(&bytes, status, error);
    if (status == MS_OK)
        status = ms_names_adopt(&buffer, names, error);
    ms_buffer_free(&buffer);
    return ms_error_in_file(path, status, error);
}

ms_status ms_names_read(const char *path, ms_names **names, ms_error *error) {
    return read_lines(path, add_line, names, error);
}

ms_status ms_names_read_items(const char *path, ms_names **names, ms_error *error) {
    return read_lines(path, add_item, names, error);
}

ms_status ms_names_write(const ms_names *names, const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    ms_sink sink;
    MS_TRY(ms_sink_open(path, MS_CONTENT_NAMES, &sink, error));
    ms_buffer lines = {0};
    for (int64_t k = 0; k < ms_names_count(names); k++) {
        ms_buffer_add_text(&lines, ms_names_get(names, k));
        ms_buffer_add_char(&lines, '\n');
    }
    return ms_sink_close(&sink, ms_sink_drain(&sink, &lines, error), error);
}
