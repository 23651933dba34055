/* LIBSVM and SVMlight: `labels qid:N index:value ... # comment`, a line for each row. */
#include "io/formats/formats.h"
#include "io/formats/libsvm_labels.h"
#include "io/text/lines.h"

#include <matslice/slice.h>

#include <stdio.h>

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
        if (!ms_libsvm_are_labels(word))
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

/* What scikit-learn says in a comment. */
static const char *phrase_for(ms_index_base base) {
    return base == MS_BASE_ZERO ? "indices are zero-based" : "indices are one-based";
}

static const char *find_phrase(ms_text comments, ms_index_base base) {
    return memmem(comments.begin, (size_t)ms_text_length(comments), phrase_for(base),
                  strlen(phrase_for(base)));
}

static ms_index_base stated_base(ms_text comments) {
    return find_phrase(comments, MS_BASE_ZERO)  ? MS_BASE_ZERO
           : find_phrase(comments, MS_BASE_ONE) ? MS_BASE_ONE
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
    MS_TRY(ms_libsvm_tabulate_labels(contents, error));
    return settle_columns(&reading->options, contents, error);
}

static void print_row(const void *style, const ms_band *band, int64_t k, ms_buffer *text) {
    const ms_write_options *options = style;
    const ms_row row = ms_band_row(band, k);
    const char *labels = ms_names_get(options->labels, band->first_row + k);
    const char *query = ms_names_get(options->query_ids, band->first_row + k);
    /* A line with nothing on it would not count as a row. */
    ms_buffer_add_text(text, !labels ? "0" : *labels || row.length > 0 ? labels : "nan");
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

/* Those of the input that is being replaced, with any statement of the base brought up to date. */
static ms_status write_comments(const ms_writing *writing, ms_error *error) {
    ms_text rest = ms_text_of(writing->kept.preamble);
    const ms_index_base stated = stated_base(rest);
    ms_buffer text = {0};
    if (stated != MS_BASE_AUTO) {
        const char *phrase = find_phrase(rest, stated);
        ms_buffer_add(&text, rest.begin, phrase - rest.begin);
        ms_buffer_add_text(&text, phrase_for(writing->options.base));
        rest.begin = phrase + strlen(phrase_for(stated));
    }
    ms_buffer_add_text(&text, rest.begin);
    return ms_sink_drain(writing->sink, &text, error);
}

ms_status ms_libsvm_write(const ms_writing *writing, ms_error *error) {
    const ms_write_options *options = &writing->options;
    MS_TRY(ms_libsvm_check_labels(writing, error));
    MS_TRY(write_comments(writing, error));
    MS_TRY(ms_bands_print(writing, MS_CSR, print_row, options, error));
    if (!writing->observer.callbacks.warn || writing->info.cols == 0)
        return MS_OK;
    return warn_of_empty_ends(writing, options->base == MS_BASE_ZERO, error);
}
