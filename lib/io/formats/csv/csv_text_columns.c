/* Telling which columns of a table describe its rows, and so stay out of the matrix. */
#include "io/formats/csv/csv.h"

#include <stdlib.h>

enum { FEATURE_COUNTS_FIELDS = 6 };

/* Marks the fields whose titles are among those in a list with commas between them. */
static ms_status mark_titles(ms_dialect *dialect, const char *list, ms_error *error) {
    const ms_fields header = ms_fields_of(dialect->header, dialect->separator);
    const int64_t first = ms_first_titled_field(dialect);
    for (ms_fields wanted = ms_fields_of(ms_text_of(list), ','); ms_fields_next(&wanted);) {
        int64_t place = -1, k = first;
        for (ms_fields titles = header; k < dialect->fields && ms_fields_next(&titles); k++)
            if (ms_text_equals(titles.text, wanted.text))
                place = k;
        if (place < 0 && ms_index_read(wanted.text, &place))
            place--;
        if (place < 0 || place >= dialect->fields)
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "--text-columns names '%.*s', which is no column's title or number",
                           MS_SHOWN(wanted.text));
        dialect->text.data[place] = true;
    }
    return MS_OK;
}

/* An amount, or a number with the other decimal mark. */
static bool may_be_value(const ms_dialect *dialect, ms_text word) {
    const ms_dialect other = {.decimal = dialect->decimal == '.' ? ',' : '.', .grouped = true};
    ms_number number;
    return ms_cell_is_amount(dialect, word) ||
           ms_cell_read(&other, word, &number) == MS_CELL_NUMBER;
}

/* Marks the fields in which most cells are words. */
static ms_status mark_words(const ms_sample *seen, int top, ms_dialect *dialect, ms_error *error) {
    struct {
        int lead;
        ms_text word;
    } *columns = calloc((size_t)dialect->fields, sizeof *columns);
    if (!columns)
        return ms_fail_no_memory(error);
    for (int line = top; line < seen->count; line++) {
        ms_fields fields = ms_fields_of(seen->lines[line], dialect->separator);
        for (int64_t k = 0; k < dialect->fields && ms_fields_next(&fields); k++) {
            ms_number number;
            if (ms_cell_read(dialect, fields.text, &number) == MS_CELL_NUMBER)
                columns[k].lead--;
            else if (ms_cell_is_word(dialect, fields.text))
                columns[k].lead++, columns[k].word = fields.text;
        }
    }
    for (int64_t k = 1; k < dialect->fields; k++)
        if (columns[k].lead > 0 && !may_be_value(dialect, columns[k].word))
            dialect->text.data[k] = true;
    free(columns);
    return MS_OK;
}

/* Further names may stand between the row names and the values: ids in another scheme, or the inner
 * levels of a pandas index, which like the outer one have no title. */
static void mark_further_names(ms_dialect *dialect) {
    ms_fields titles = ms_fields_of(dialect->header, dialect->separator);
    if (ms_first_titled_field(dialect) != 0 || !ms_fields_next(&titles))
        return;
    const bool untitled = ms_text_is_empty(titles.text);
    for (int64_t k = 1; k + 1 < dialect->fields && ms_fields_next(&titles); k++) {
        if (untitled ? ms_text_is_empty(titles.text) && !titles.quoted
                     : ms_title_is_of_ids(titles.text))
            dialect->text.data[k] = true;
        if (!dialect->text.data[k])
            return;
    }
}

bool ms_header_is_of_feature_counts(const ms_dialect *dialect) {
    static const char *const expected[FEATURE_COUNTS_FIELDS] = {"Geneid", "Chr",    "Start",
                                                                "End",    "Strand", "Length"};
    ms_fields titles = ms_fields_of(dialect->header, dialect->separator);
    for (size_t k = 0; k < FEATURE_COUNTS_FIELDS; k++)
        if (!dialect->header.begin || !ms_fields_next(&titles) ||
            !ms_text_is(titles.text, expected[k]))
            return false;
    return dialect->fields >= FEATURE_COUNTS_FIELDS;
}

ms_status ms_dialect_find_text_columns(const ms_sample *seen, int top, ms_dialect *dialect,
                                       ms_error *error) {
    const ms_reading *reading = seen->reading;
    if (dialect->fields == 0)
        return MS_OK;
    if (!ms_buffer_resize(&dialect->text, dialect->fields, 1))
        return ms_fail_no_memory(error);
    memset(dialect->text.data, 0, (size_t)dialect->fields);
    MS_TRY(mark_words(seen, top, dialect, error));
    if (ms_header_is_of_feature_counts(dialect))
        memset(dialect->text.data + 1, true, FEATURE_COUNTS_FIELDS - 1);
    if (dialect->row_names && reading->options.row_names == MS_CHOICE_AUTO)
        mark_further_names(dialect);
    /* A table of nothing but text is no matrix, and is refused by its first cell. */
    if (!memchr(dialect->text.data + dialect->row_names, false,
                (size_t)(dialect->fields - dialect->row_names)))
        memset(dialect->text.data, 0, (size_t)dialect->fields);
    if (reading->options.text_columns)
        MS_TRY(mark_titles(dialect, reading->options.text_columns, error));
    dialect->row_names &= !dialect->text.data[0];
    if (!memchr(dialect->text.data, true, (size_t)dialect->fields))
        ms_buffer_free(&dialect->text);
    return MS_OK;
}
