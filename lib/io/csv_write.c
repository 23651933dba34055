#include "io/csv.h"
#include "io/formats.h"

/* Quotes go around any name that could be taken for something else. */
static void add_name(ms_heap *text, const char *name) {
    ms_number number;
    const ms_text whole = ms_text_of(name);
    const bool quoted = name[strcspn(name, "\",;|\t\r\n #")] ||
                        ms_cell_read(&(ms_dialect){.decimal = '.'}, whole, &number) != MS_CELL_TEXT;
    ms_heap_add_text(text, quoted ? "\"" : "");
    ms_heap_add_text(text, ms_name_needs_guard(whole) ? "'" : "");
    for (; *name; name++) {
        ms_heap_add_text(text, *name == '"' ? "\"" : "");
        ms_heap_add_char(text, *name);
    }
    ms_heap_add_text(text, quoted ? "\"" : "");
}

static char separator_of(const ms_write_options *options) {
    return options->format == MS_FORMAT_TSV ? '\t' : ',';
}

static void print_row(const void *style, const ms_band *band, int64_t k, ms_heap *text) {
    const ms_write_options *options = style;
    if (options->row_names)
        add_name(text, ms_names_get(options->row_names, band->first_row + k));
    for (int64_t j = 0; j < band->cols; j++) {
        if (j > 0 || options->row_names)
            ms_heap_add_char(text, separator_of(options));
        ms_heap_add_value(text, band->view.values, band->dtype, k * band->cols + j);
    }
    ms_heap_add_char(text, '\n');
}

ms_status ms_csv_write(const ms_writing *writing, ms_error *error) {
    const ms_write_options *options = &writing->options;
    /* A cell is at least a digit and a separator. */
    MS_TRY(ms_sink_reserve(writing->sink, ms_times(writing->info.rows, 2 * writing->info.cols),
                           error));
    ms_heap header = {0};
    for (int64_t j = 0; j < ms_names_count(options->column_names); j++) {
        if (j > 0 || options->row_names)
            ms_heap_add_char(&header, separator_of(options));
        add_name(&header, ms_names_get(options->column_names, j));
    }
    if (options->column_names)
        ms_heap_add_char(&header, '\n');
    MS_TRY(ms_sink_drain(writing->sink, &header, error));
    return ms_bands_print(writing, MS_DENSE, print_row, options, error);
}
