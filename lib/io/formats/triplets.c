#include "io/formats/triplets.h"

#include "base/arrays.h"
#include "io/formats/formats.h"

#include <math.h>

static int row_width(const ms_triplet_rules *rules) {
    return rules->square || (rules->rows >= 0 && rules->rows <= INT32_MAX) ? 4 : 8;
}

/* Sets `index` to count from 0. */
static ms_status read_place(ms_text word, int64_t base, int64_t length, const char *noun,
                            int64_t *index, ms_error *error) {
    if (ms_text_is_empty(word))
        return ms_fail(error, MS_ERROR_FORMAT, "the %s is missing", noun);
    if (!ms_index_read(word, index))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not a %s index", MS_SHOWN(word), noun);
    if (*index < base || *index - base >= length)
        return ms_fail(error, MS_ERROR_FORMAT, "%s %" PRId64 " is outside %" PRId64 " to %" PRId64,
                       noun, *index, base, base + length - 1);
    *index -= base;
    return MS_OK;
}

ms_status ms_triplet_value(const ms_triplet_rules *rules, ms_text word, ms_parsed_lines *parsed,
                           ms_error *error) {
    ms_number number = {.integer = 1};
    if (!rules->pattern && ms_text_is_empty(word))
        return ms_fail(error, MS_ERROR_FORMAT, "the value is missing");
    if (!rules->pattern && !ms_number_read(word, &number))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not a number%s", MS_SHOWN(word),
                       ms_text_find(word, ',') ? ": this format has a decimal point" : "");
    if (rules->integer && number.is_real && number.real == trunc(number.real)) {
        if (fabs(number.real) >= 0x1p63)
            return ms_fail(error, MS_ERROR_FORMAT, "%.*s does not fit a 64-bit integer",
                           MS_SHOWN(word));
        number = (ms_number){.integer = (int64_t)number.real};
    }
    parsed->values.real |= rules->real;
    ms_numbers_add(&parsed->values, number);
    return MS_OK;
}

static bool is_remark(ms_text word) {
    return !ms_text_is_empty(word) && (*word.begin == '%' || *word.begin == '#');
}

/* Takes a dictionary such as {'weight': 2.5} off the line. NetworkX counts 1 where it has none. */
static ms_text take_weight(ms_text *line) {
    static const char key[] = "'weight':", as_json[] = "\"weight\":";
    const size_t bytes = (size_t)ms_text_length(*line);
    const char *found = memmem(line->begin, bytes, key, strlen(key));
    found = found ? found : memmem(line->begin, bytes, as_json, strlen(as_json));
    ms_text rest = {found ? found + strlen(key) : line->end, line->end};
    line->begin = line->end;
    rest = ms_text_take_until(&rest, '}');
    rest = ms_text_take_until(&rest, ',');
    if (ms_text_find(rest, '(')) /* as in np.float64(2.5) */
        (void)ms_text_take_until(&rest, '(');
    return found ? ms_text_trim(ms_text_take_until(&rest, ')')) : ms_text_of("1");
}

/* Runs of blanks count as one, but where single tabs separate the fields two enclose an empty one.
 */
static ms_text take_value(const ms_triplet_rules *rules, ms_text before, ms_text *line) {
    if (rules->attributes && ms_text_begins_with(ms_text_trim(*line), "{"))
        return take_weight(line);
    if (rules->inferred && ms_text_is(before, "\t") && ms_text_begins_with(*line, "\t\t"))
        return (ms_text){line->begin, line->begin};
    return ms_take_field(line, rules->separator);
}

static ms_status parse_line(const void *state, ms_text line, ms_parsed_lines *parsed,
                            ms_error *error) {
    const ms_triplet_rules *rules = state;
    const ms_text whole = line;
    const ms_text number = rules->numbered ? ms_take_field(&line, rules->separator) : (ms_text){0};
    const ms_text first = ms_take_field(&line, rules->separator),
                  second = ms_take_field(&line, rules->separator);
    if (rules->empty_marker && ms_text_is(first, "0") && ms_text_is(second, "0"))
        return MS_OK;
    if (is_remark(number) || is_remark(first) ||
        (ms_text_is_empty(first) && ms_text_is_empty(second))) {
        ms_parsed_lines_skip(parsed, whole);
        return MS_OK;
    }
    int64_t row = 0, column = 0;
    const int64_t base = !rules->from_zero,
                  most_rows = rules->square ? MS_MAX_COLS : MS_TOO_LARGE - 1;
    MS_TRY(read_place(first, base, rules->rows < 0 ? most_rows : rules->rows, "row", &row, error));
    MS_TRY(read_place(second, base, rules->cols < 0 ? MS_MAX_COLS : rules->cols, "column", &column,
                      error));
    const ms_text gap = {first.end, second.begin};
    MS_TRY(ms_triplet_value(rules, rules->pattern ? second : take_value(rules, gap, &line), parsed,
                            error));
    ms_buffer_add_index(&parsed->major, row_width(rules), row);
    ms_buffer_add_index(&parsed->minor, 4, column);
    const ms_text more = ms_take_field(&line, rules->separator);
    if (!ms_text_is_empty(more) && !is_remark(more)) {
        if (rules->inferred && rules->pattern && ms_number_read(more, &(ms_number){0}))
            return ms_fail(error, MS_ERROR_FORMAT, "it has a value, which the first entry lacks");
        parsed->warning = parsed->warning ? parsed->warning : more.begin;
    }
    ms_parsed_lines_skip(parsed, more);
    return MS_OK;
}

static int64_t extent(const ms_buffer *indices, int width) {
    int64_t highest = -1;
    for (int64_t k = 0; k < indices->bytes / width; k++)
        highest = ms_max(highest, ms_index_load(indices->data, width, k));
    return highest + 1;
}

ms_status ms_triplets_read(const ms_reading *reading, const char *begin,
                           const ms_triplet_rules *rules, ms_contents *contents, ms_error *error) {
    ms_parsed_lines parsed = {.values.real = rules->real};
    const ms_status status =
        ms_lines_parse(&reading->store.bytes, &reading->observer, begin,
                       &(ms_line_format){parse_line, rules, false}, &parsed, error);
    if (status == MS_OK && parsed.warning)
        ms_warn(&reading->observer,
                "line %" PRId64 ": what follows the %s is ignored, here and further on",
                ms_text_line_number(&reading->store.bytes, parsed.warning),
                rules->pattern ? "column" : "value");
    contents->kind = MS_READ_AS_COO;
    contents->rows = rules->rows >= 0 ? rules->rows : extent(&parsed.major, row_width(rules));
    contents->cols = rules->cols >= 0 ? rules->cols : extent(&parsed.minor, 4);
    if (rules->square)
        contents->rows = contents->cols = ms_max(contents->rows, contents->cols);
    contents->major_type = row_width(rules) == 4 ? MS_I32 : MS_I64;
    contents->minor_type = MS_I32;
    ms_contents_take_lines(contents, &parsed);
    ms_parsed_lines_free(&parsed);
    return status;
}

/* Both kinds of index are i32, since the matrix is square. */
void ms_triplets_mirror(ms_contents *contents, bool negated) {
    const int64_t count = ms_values_in(contents->values.bytes, contents->dtype);
    for (int64_t k = 0; k < count; k++) {
        const int32_t row = ((int32_t *)contents->major.data)[k],
                      column = ((int32_t *)contents->minor.data)[k];
        uint64_t bits = ((uint64_t *)contents->values.data)[k];
        if (row == column)
            continue;
        bits = negated ? ms_bits_negated(bits, contents->dtype) : bits;
        ms_buffer_add_index(&contents->major, 4, column);
        ms_buffer_add_index(&contents->minor, 4, row);
        ms_buffer_add(&contents->values, &bits, sizeof bits);
    }
}

/* SystemDS's text, when its .mtd file has been lost. */
ms_status ms_ijv_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    const ms_triplet_rules rules = {.rows = -1, .cols = -1, .empty_marker = true};
    MS_TRY(ms_triplets_read(reading, reading->store.bytes.data, &rules, contents, error));
    ms_warn(&reading->observer, "it has no .mtd file, so its shape is that of its entries");
    return MS_OK;
}

static void print_row(const void *writing, const ms_band *band, int64_t k, ms_buffer *text) {
    const ms_row row = ms_band_row(band, k);
    for (int32_t entry = 0; entry < row.length; entry++) {
        ms_buffer_add_integer(text, band->first_row + k + 1);
        ms_buffer_add_char(text, ' ');
        ms_buffer_add_integer(text, (int64_t)ms_row_column(&row, entry) + 1);
        ms_buffer_add_char(text, ' ');
        ms_print_value(writing, row.values, band->dtype, entry, text);
        ms_buffer_add_char(text, '\n');
    }
}

ms_status ms_ijv_write(const ms_writing *writing, ms_error *error) {
    static const char nothing[] = "0 0 0\n"; /* SystemDS refuses a file with no entry */
    int64_t nnz = 1;
    MS_TRY(writing->options.systemds ? ms_bands_count(writing, &nnz, error) : MS_OK);
    return nnz > 0 ? ms_bands_print(writing, MS_CSR, print_row, writing, error)
                   : ms_sink_write(writing->sink, nothing, sizeof nothing - 1, error);
}
