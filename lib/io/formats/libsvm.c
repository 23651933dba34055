/* LIBSVM and SVMlight: `labels qid:N index:value ... # comment`, a line for each row. */
#include "io/formats/formats.h"
#include "io/formats/hierarchy/vectors.h"
#include "io/text/lines.h"
#include "table/cast.h"

#include <matslice/slice.h>

#include <math.h>
#include <stdio.h>

static bool are_labels(ms_text word) {
    ms_number number;
    while (!ms_text_is_empty(word))
        if (!ms_number_read(ms_text_take_until(&word, ','), &number))
            return false;
    return true;
}

static ms_status parse_feature(const ms_read_options *options, ms_text word,
                               ms_parsed_lines *parsed, ms_error *error) {
    const char *colon = word.begin;
    while (colon < word.end && *colon != ':')
        colon++;
    int64_t index = 0;
    ms_number number;
    if (colon == word.end || !ms_index_read((ms_text){word.begin, colon}, &index) ||
        !ms_number_read((ms_text){colon + 1, word.end}, &number))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not index:value", MS_SHOWN(word));
    if (index == 0 && options->base == MS_BASE_ONE)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "there is an index 0, which --base 1 does not allow");
    if (index < 0 || index > MS_MAX_COLS)
        return ms_fail(error, MS_ERROR_FORMAT, "index %" PRId64 " is outside 0 to 2^31 - 1", index);
    ms_buffer_add_index(&parsed->minor, 4, index);
    ms_numbers_add(&parsed->values, number);
    return MS_OK;
}

/* `major` gets the row's length, and `notes` its query. */
static ms_status parse_line(const void *options, ms_text line, ms_parsed_lines *parsed,
                            ms_error *error) {
    ms_text comment = line;
    line = ms_text_take_until(&comment, '#');
    ms_parsed_lines_skip(parsed, comment);
    ms_text word = ms_text_take_word(&line), labels = {word.begin, word.begin}, query = labels;
    if (ms_text_is_empty(word))
        return MS_OK;
    if (!ms_text_find(word, ':')) {
        if (!are_labels(word))
            return ms_fail(error, MS_ERROR_FORMAT, "the label '%.*s' is not a number",
                           MS_SHOWN(word));
        labels = word;
        word = ms_text_take_word(&line);
    }
    if (ms_text_length(word) > 4 && ms_text_is((ms_text){word.begin, word.begin + 4}, "qid:")) {
        query = (ms_text){word.begin + 4, word.end};
        word = ms_text_take_word(&line);
    }
    int64_t length = 0;
    for (; !ms_text_is_empty(word); word = ms_text_take_word(&line), length++)
        MS_TRY(parse_feature(options, word, parsed, error));
    ms_buffer_add_index(&parsed->major, 8, length);
    ms_buffer_add_name(&parsed->labels, labels);
    ms_buffer_add_name(&parsed->notes, query);
    return MS_OK;
}

static ms_status settle_columns(const ms_read_options *options, ms_contents *contents,
                                ms_error *error) {
    int32_t *columns = (int32_t *)contents->minor.data, lowest = INT32_MAX, highest = 0;
    const int64_t count = contents->minor.bytes / (int64_t)sizeof *columns;
    for (int64_t k = 0; k < count; k++) {
        lowest = columns[k] < lowest ? columns[k] : lowest;
        highest = columns[k] > highest ? columns[k] : highest;
    }
    const int32_t base = options->base == MS_BASE_AUTO ? lowest > 0 : options->base == MS_BASE_ONE;
    (void)snprintf(contents->read_as, sizeof contents->read_as, "columns count from %d", base);
    if (base == 0)
        ms_labels_mark_zero_based(contents->names[MS_LABELS]);
    for (int64_t k = 0; k < count && base; k++)
        columns[k]--;
    const int64_t needed = count > 0 ? (int64_t)highest - base + 1 : 0;
    contents->cols = options->cols ? options->cols : needed;
    if (needed > contents->cols)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "index %" PRId32 " is past the %" PRId64 " columns of --cols", highest,
                       options->cols);
    return MS_OK;
}

static ms_text leading_comments(ms_text all) {
    ms_text rest = all;
    while (!ms_text_is_empty(rest) && *rest.begin == '#')
        (void)ms_text_take_until(&rest, '\n');
    return (ms_text){all.begin, rest.begin};
}

/* scikit-learn says so in a comment. */
static ms_index_base stated_base(ms_text comments) {
    static const char zero[] = "indices are zero-based", one[] = "indices are one-based";
    const size_t bytes = (size_t)ms_text_length(comments);
    return memmem(comments.begin, bytes, zero, sizeof zero - 1) ? MS_BASE_ZERO
           : memmem(comments.begin, bytes, one, sizeof one - 1) ? MS_BASE_ONE
                                                                : MS_BASE_AUTO;
}

static bool has_feature_after_label(ms_text line) {
    ms_text words = ms_text_take_until(&line, '#');
    (void)ms_text_take_word(&words);
    ms_text value = ms_text_take_word(&words);
    const ms_text key = ms_text_take_until(&value, ':');
    ms_number number;
    return ms_number_read(value, &number) &&
           (ms_text_is(key, "qid") || ms_number_read(key, &number));
}

bool ms_libsvm_probe(const ms_store *store) {
    return ms_lines_begin_like(&store->bytes, has_feature_after_label);
}

/* As numbers, unless a row has several labels. */
static ms_status column_of(const ms_names *labels, ms_column **column, ms_error *error) {
    const int64_t count = ms_names_count(labels);
    ms_numbers numbers = {0};
    bool all_numbers = true;
    for (int64_t k = 0; all_numbers && k < count; k++) {
        const ms_text label = ms_text_of(ms_names_get(labels, k));
        ms_number number = {0};
        all_numbers = ms_text_is_empty(label) || ms_number_read(label, &number);
        ms_numbers_add(&numbers, number);
    }
    ms_item_list items = {
        {.kind = numbers.real ? 'f' : 'i', .bytes = sizeof(double)}, count, numbers.buffer, NULL};
    if (!all_numbers || numbers.buffer.failed) {
        ms_item_list_free(&items);
        return all_numbers ? ms_fail_no_memory(error) : ms_column_of_names(labels, column, error);
    }
    ms_column *made = NULL;
    MS_TRY(ms_column_of_items(&items, &made, error));
    for (int64_t k = 0; k < count; k++)
        if (!*ms_names_get(labels, k))
            ms_column_set_missing(made, k);
    return ms_column_end(made, MS_OK, column, error);
}

static const char *title_of(ms_names_kind kind) {
    return kind == MS_LABELS ? "label" : "qid";
}

static ms_status tabulate_labels(ms_contents *contents, ms_error *error) {
    ms_table_builder builder = {0};
    ms_status status = MS_OK;
    for (int kind = MS_LABELS; status == MS_OK && kind <= MS_QUERY_IDS && contents->names[kind];
         kind++) {
        ms_column *column = NULL;
        status = column_of(contents->names[kind], &column, error);
        if (status == MS_OK)
            ms_table_builder_add(&builder, title_of((ms_names_kind)kind), column);
    }
    return ms_table_builder_end(&builder, NULL, status, &contents->tables[MS_ROW_NAMES], error);
}

ms_status ms_libsvm_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    contents->preamble = leading_comments(ms_text_in(&reading->store.bytes));
    if (reading->options.base == MS_BASE_AUTO)
        reading->options.base = stated_base(contents->preamble);
    ms_parsed_lines parsed = {0};
    ms_buffer_add_index(&parsed.major, 8, 0);
    ms_status status =
        ms_lines_parse(&reading->store.bytes, &reading->observer, contents->preamble.end,
                       &(ms_line_format){parse_line, &reading->options, false}, &parsed, error);
    ms_contents_take_rows(contents, &parsed);
    if (status == MS_OK && contents->rows == 0)
        status = ms_fail(error, MS_ERROR_FORMAT, "it holds no rows");
    if (status == MS_OK)
        status = ms_names_adopt(&parsed.labels, &contents->names[MS_LABELS], error);
    if (status == MS_OK && parsed.notes.bytes > contents->rows)
        status = ms_names_adopt(&parsed.notes, &contents->names[MS_QUERY_IDS], error);
    ms_parsed_lines_free(&parsed);
    MS_TRY(status);
    MS_TRY(tabulate_labels(contents, error));
    return settle_columns(&reading->options, contents, error);
}

static void print_row(const void *style, const ms_band *band, int64_t k, ms_buffer *text) {
    const ms_write_options *options = style;
    const ms_row row = ms_band_row(band, k);
    const char *labels = ms_names_get(options->labels, band->first_row + k);
    const char *query = ms_names_get(options->query_ids, band->first_row + k);
    /* A line with nothing on it would not count as a row. */
    ms_buffer_add_text(text, labels && (*labels || row.length > 0) ? labels : "0");
    if (query && *query) {
        ms_buffer_add_text(text, " qid:");
        ms_buffer_add_text(text, query);
    }
    for (int32_t entry = 0; entry < row.length; entry++) {
        ms_buffer_add_char(text, ' ');
        ms_buffer_add_integer(text, (int64_t)ms_row_column(&row, entry) +
                                        (options->base != MS_BASE_ZERO));
        ms_buffer_add_char(text, ':');
        ms_buffer_add_value(text, row.values, band->dtype, entry);
    }
    ms_buffer_add_char(text, '\n');
}

static ms_status check_labels(const ms_writing *writing, ms_names_kind kind, const ms_names *labels,
                              ms_error *error) {
    for (int64_t row = 0; row < ms_names_count(labels); row++) {
        const ms_text label = ms_text_of(ms_names_get(labels, row));
        if (!are_labels(label))
            return ms_fail(error, MS_ERROR_FORMAT,
                           "cannot write %s: the %s of row %" PRId64
                           " is '%.*s', but LIBSVM has only numbers; number the classes, or "
                           "remove the column '%s' from the row table",
                           writing->path, title_of(kind), row, MS_SHOWN(label), title_of(kind));
    }
    return MS_OK;
}

bool ms_libsvm_read_label(const char *label, double *value) {
    ms_number number = {.is_real = true, .real = NAN};
    const bool read = !*label || ms_number_read(ms_text_of(label), &number);
    *value = number.is_real ? number.real : (double)number.integer;
    return read;
}

static bool is_same_label(const char *a, const char *b) {
    double x = 0, y = 0;
    return ms_libsvm_read_label(a, &x) && ms_libsvm_read_label(b, &y)
               ? x == y || (isnan(x) && isnan(y))
               : strcmp(a, b) == 0;
}

static bool differ(const ms_names *column, const ms_names *labels) {
    for (int64_t k = 0; k < ms_names_count(column); k++)
        if (!is_same_label(ms_names_get(column, k), ms_names_get(labels, k)))
            return true;
    return false;
}

/* Booleans become 0 and 1. */
static ms_status labels_of(const ms_column *column, ms_names **labels, ms_error *error) {
    if (column->kind != MS_BOOLEANS)
        return ms_column_to_names(column, labels, error);
    ms_buffer text = {0};
    for (int64_t k = 0; k < column->count; k++)
        ms_buffer_add_name(&text, ms_text_of(!ms_column_has(column, k)      ? ""
                                             : ms_column_integer(column, k) ? "1"
                                                                            : "0"));
    return ms_names_adopt(&text, labels, error);
}

ms_status ms_libsvm_follow_table(const ms_writing *writing, ms_names_kind kind, ms_names **labels,
                                 ms_error *error) {
    const ms_table *table = writing->tables[MS_ROW_NAMES];
    const char *title = title_of(kind);
    int64_t place = 0;
    MS_TRY(ms_table_find(table, title, &place, error));
    if (place < 0)
        return MS_OK;
    ms_column *column = NULL;
    ms_names *now = NULL;
    MS_TRY(ms_table_column(table, title, &column, error));
    const ms_status status = labels_of(column, &now, error);
    ms_column_destroy(column);
    MS_TRY(status);
    if (*labels && !differ(now, *labels)) {
        ms_names_destroy(now);
        return MS_OK;
    }
    if (ms_labels_are_zero_based(*labels))
        ms_labels_mark_zero_based(now);
    ms_names_destroy(*labels);
    *labels = now;
    return MS_OK;
}

static ms_status is_empty_column(const ms_writing *writing, int64_t column, bool *empty,
                                 ms_error *error) {
    const ms_slice_options options = {.size = sizeof options, .layout = MS_CSR, .drop_names = true};
    ms_matrix *cells = NULL;
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_slice(writing->matrix, &(ms_selection){.cols = ms_select_index(column)},
                           &options, &cells, error));
    const ms_status status = ms_matrix_describe(cells, &info, error);
    ms_matrix_destroy(cells);
    *empty = info.nnz == 0;
    return status;
}

/* The format states neither its width nor its base, so a reader goes by the columns that occur. */
static ms_status warn_of_empty_ends(const ms_writing *writing, bool zero_based, ms_error *error) {
    bool empty = false;
    MS_TRY(is_empty_column(writing, -1, &empty, error));
    if (empty)
        ms_warn(&writing->observer,
                "its last column is empty and LIBSVM has no width: read it with --cols %" PRId64,
                writing->info.cols);
    if (zero_based)
        MS_TRY(is_empty_column(writing, 0, &empty, error));
    if (zero_based && empty)
        ms_warn(&writing->observer,
                "its column 0 is empty and LIBSVM has no base: read it with --base 0");
    return MS_OK;
}

ms_status ms_libsvm_write(const ms_writing *writing, ms_error *error) {
    const ms_write_options *options = &writing->options;
    const char *preamble = writing->kept.preamble;
    MS_TRY(check_labels(writing, MS_LABELS, options->labels, error));
    MS_TRY(check_labels(writing, MS_QUERY_IDS, options->query_ids, error));
    MS_TRY(ms_sink_write(writing->sink, preamble, (int64_t)strlen(preamble), error));
    MS_TRY(ms_bands_print(writing, MS_CSR, print_row, options, error));
    if (!writing->observer.callbacks.warn || writing->info.cols == 0)
        return MS_OK;
    return warn_of_empty_ends(writing, options->base == MS_BASE_ZERO, error);
}
