#include "io/formats/csv/csv.h"
#include "io/formats/formats.h"

/* A spreadsheet takes -0.5 for the number that it is, but -inf or -1+1 for a formula. */
static bool is_plain_number(const char *name) {
    ms_number number;
    return !name[strspn(name, "0123456789+-.eE")] && ms_number_read(ms_text_of(name), &number);
}

/* Quotes go around any name that could be taken for something else. */
static void add_name(ms_buffer *text, const char *name, char separator) {
    ms_number number;
    const ms_text whole = ms_text_of(name);
    const bool quoted = name[strcspn(name, "\",;|\t\r\n #")] || *name == '!' ||
                        strchr(name, separator) ||
                        ms_cell_read(&(ms_dialect){.decimal = '.'}, whole, &number) != MS_CELL_TEXT;
    ms_buffer_add_text(text, quoted ? "\"" : "");
    ms_buffer_add_text(text, ms_name_needs_guard(whole) && !is_plain_number(name) ? "'" : "");
    for (; *name; name++) {
        ms_buffer_add_text(text, *name == '"' ? "\"" : "");
        ms_buffer_add_char(text, *name);
    }
    ms_buffer_add_text(text, quoted ? "\"" : "");
}

char ms_csv_separator(const ms_writing *writing) {
    return (char)(writing->kept.separator                    ? writing->kept.separator
                  : writing->options.format == MS_FORMAT_TSV ? '\t'
                                                             : ',');
}

static void print_row(const void *style, const ms_band *band, int64_t k, ms_buffer *text) {
    const ms_writing *writing = style;
    const ms_names *row_names = writing->options.row_names;
    const char separator = ms_csv_separator(writing);
    if (row_names)
        add_name(text, ms_names_get(row_names, band->first_row + k), separator);
    const int64_t first = text->bytes;
    for (int64_t j = 0; j < band->cols; j++) {
        if (j > 0 || row_names)
            ms_buffer_add_char(text, separator);
        ms_print_value(writing, band->view.values, band->dtype, k * band->cols + j, text);
    }
    /* In a line that has no separator, a decimal comma would be taken for one. */
    if (writing->kept.decimal == ',' && separator != ',' && (row_names || band->cols > 1))
        for (int64_t at = first; at < text->bytes; at++)
            if (text->data[at] == '.')
                text->data[at] = ',';
    ms_buffer_add_char(text, '\n');
}

ms_status ms_csv_write(const ms_writing *writing, ms_error *error) {
    const ms_write_options *options = &writing->options;
    const char separator = ms_csv_separator(writing);
    /* A cell is at least a digit and a separator. */
    MS_TRY(ms_sink_reserve(writing->sink, ms_times(writing->info.rows, 2 * writing->info.cols),
                           error));
    ms_buffer header = {0};
    ms_buffer_add_text(&header, writing->kept.preamble);
    if (options->row_names && options->column_names)
        ms_buffer_add_text(&header, writing->kept.corner);
    for (int64_t j = 0; j < ms_names_count(options->column_names); j++) {
        if (j > 0 || options->row_names)
            ms_buffer_add_char(&header, separator);
        add_name(&header, ms_names_get(options->column_names, j), separator);
    }
    if (options->column_names)
        ms_buffer_add_char(&header, '\n');
    MS_TRY(ms_sink_drain(writing->sink, &header, error));
    return ms_bands_print(writing, MS_DENSE, print_row, writing, error);
}
