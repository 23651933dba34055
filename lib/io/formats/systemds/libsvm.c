#include "io/formats/systemds/libsvm.h"

#include "io/formats/libsvm_labels.h"

#include <ctype.h>

static bool is_in_number(char letter) {
    return isalnum((unsigned char)letter) || letter == '.' || letter == '-' || letter == '+';
}

/* It is empty only at the end of the line. */
static ms_text take_number(ms_text *line) {
    while (line->begin < line->end && !is_in_number(*line->begin))
        line->begin++;
    const char *begin = line->begin;
    while (line->begin < line->end && is_in_number(*line->begin))
        line->begin++;
    return (ms_text){begin, line->begin};
}

static ms_status add_entry(ms_parsed_lines *parsed, int64_t column, ms_text value,
                           ms_error *error) {
    ms_number number;
    if (!ms_number_read(value, &number))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not a number", MS_SHOWN(value));
    if (number.is_real ? number.real != 0 : number.integer != 0) {
        ms_buffer_add_index(&parsed->minor, sizeof(int32_t), column);
        ms_numbers_add(&parsed->values, number);
    }
    return MS_OK;
}

/* `major` gets the row's length. */
static ms_status parse_line(const void *state, ms_text line, ms_parsed_lines *parsed,
                            ms_error *error) {
    const int64_t cols = *(const int64_t *)state, before_bytes = parsed->minor.bytes;
    ms_text comment = line;
    line = ms_text_take_until(&comment, '#');
    ms_parsed_lines_skip(parsed, comment);
    const ms_text label = take_number(&line);
    if (ms_text_is_empty(label))
        return MS_OK;
    for (ms_text word = take_number(&line); !ms_text_is_empty(word); word = take_number(&line)) {
        int64_t index = 0;
        if (!ms_index_read(word, &index) || index < 1 || index >= cols)
            return ms_fail(error, MS_ERROR_FORMAT,
                           "'%.*s' is not an index from 1 to %" PRId64 ", as its .mtd file allows",
                           MS_SHOWN(word), cols - 1);
        MS_TRY(add_entry(parsed, index - 1, take_number(&line), error));
    }
    MS_TRY(add_entry(parsed, cols - 1, label, error));
    ms_buffer_add_index(&parsed->major, sizeof(int64_t),
                        (parsed->minor.bytes - before_bytes) / (int64_t)sizeof(int32_t));
    return MS_OK;
}

ms_status ms_systemds_libsvm_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    const ms_file_bytes *bytes = &reading->store.bytes;
    contents->cols = reading->options.cols;
    if (contents->cols < 1 || contents->cols > MS_MAX_COLS)
        return ms_fail(error, MS_ERROR_FORMAT, "its .mtd file must state its cols");
    ms_parsed_lines parsed = {0};
    ms_buffer_add_index(&parsed.major, sizeof(int64_t), 0);
    const ms_status status =
        ms_lines_parse(bytes, &reading->observer, bytes->data,
                       &(ms_line_format){parse_line, &contents->cols, false}, &parsed, error);
    ms_contents_take_rows(contents, &parsed);
    ms_parsed_lines_free(&parsed);
    return status;
}

static double label_of(const ms_names *labels, int64_t row) {
    double label = 0;
    (void)ms_libsvm_read_label(ms_names_get(labels, row), &label);
    return label;
}

int64_t ms_systemds_nonzero_labels(const ms_names *labels) {
    int64_t count = 0;
    for (int64_t row = 0; row < ms_names_count(labels); row++)
        count += label_of(labels, row) != 0;
    return count;
}

static void print_row(const void *state, const ms_band *band, int64_t k, ms_buffer *text) {
    const ms_writing *writing = state;
    const ms_names *labels = writing->options.labels;
    const ms_row row = ms_band_row(band, k);
    const bool ends_in_label =
        !labels && row.length > 0 && ms_row_column(&row, row.length - 1) == band->cols - 1;
    if (ends_in_label)
        ms_print_value(writing, row.values, band->dtype, row.length - 1, text);
    else
        ms_print_value(writing, &(double){labels ? label_of(labels, band->first_row + k) : 0},
                       MS_F64, 0, text);
    for (int32_t entry = 0; entry < row.length - ends_in_label; entry++) {
        ms_buffer_add_char(text, ',');
        ms_buffer_add_integer(text, (int64_t)ms_row_column(&row, entry) + 1);
        ms_buffer_add_char(text, ':');
        ms_print_value(writing, row.values, band->dtype, entry, text);
    }
    ms_buffer_add_char(text, '\n');
}

ms_status ms_systemds_libsvm_write(const ms_writing *writing, ms_error *error) {
    const ms_names *labels = writing->options.labels;
    if (!labels && writing->info.cols == 0)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "cannot write %s: SystemDS's LIBSVM needs a column for the labels",
                       writing->path);
    double label = 0;
    for (int64_t row = 0; row < ms_names_count(labels); row++)
        if (!ms_libsvm_read_label(ms_names_get(labels, row), &label))
            return ms_fail(error, MS_ERROR_FORMAT,
                           "cannot write %s: the label of row %" PRId64
                           " is '%.*s', but SystemDS takes only one number",
                           writing->path, row, MS_SHOWN(ms_text_of(ms_names_get(labels, row))));
    return ms_bands_print(writing, MS_CSR, print_row, writing, error);
}
