/* Telling how a table separates its fields and writes its numbers. */
#include "io/formats/csv/csv.h"

/* Also obeys a first line such as `sep=;`, which Excel understands. */
static void take_sample(const ms_reading *reading, ms_dialect *dialect, ms_sample *seen) {
    ms_text rest = ms_text_in(&reading->store.bytes);
    for (int64_t k = 0; k < reading->options.skip_rows && !ms_text_is_empty(rest); k++)
        (void)ms_text_take_until(&rest, '\n');
    *seen = (ms_sample){.reading = reading, .begin = rest.begin};
    while (seen->count < MS_SAMPLE_LINES && !ms_text_is_empty(rest)) {
        const ms_text line = ms_take_line(&rest, true);
        const bool hint = seen->count == 0 && ms_text_length(line) >= 5 &&
                          ms_text_length(line) <= 6 && strncasecmp(line.begin, "sep=", 4) == 0;
        if (hint && !dialect->separator)
            dialect->separator = line.begin[4];
        seen->begin = hint ? rest.begin : seen->begin;
        if (!hint && !ms_line_is_idle(line, ',') && !ms_line_is_idle(line, ';'))
            seen->lines[seen->count++] = line;
    }
}

/* A sign that the first line lacks, while commas split every line alike, is part of some text. */
static bool is_within_text(const ms_sample *seen, char sign) {
    const int64_t commas = ms_count_splits(seen->lines[0], ',');
    bool alike = commas > 0 && ms_count_splits(seen->lines[0], sign) == 0;
    for (int k = 1; alike && k < seen->count; k++)
        alike = ms_count_splits(seen->lines[k], ',') == commas;
    return alike;
}

/* The first candidate that splits most of the lines from `first` on, or 0. */
static char separator_from(const ms_sample *seen, int first, char decimal) {
    for (const char *candidate = decimal == ',' ? "\t;| " : "\t;|, "; *candidate; candidate++) {
        int split = 0;
        for (int k = first; k < seen->count; k++)
            split += ms_count_splits(seen->lines[k], *candidate) > 0;
        if (2 * split > seen->count - first &&
            (decimal == ',' || *candidate == '\t' || !is_within_text(seen, *candidate)))
            return *candidate;
    }
    return 0;
}

/* The later half of the sample has no titles, but in a short file a broken line can be much of it.
 */
static char find_separator(const ms_sample *seen, char decimal) {
    char found = separator_from(seen, seen->count / 2, decimal);
    if (!found)
        found = separator_from(seen, 0, decimal);
    return (char)(found ? found : decimal == ',' ? ';' : ',');
}

typedef struct {
    bool for_point, for_comma;
    ms_text doubtful; /* the first cell that each mark makes another number */
} decimal_votes;

/* A cell votes for a mark if only that one makes it a number. 1,234 is a number with either, and
 * so is 1.234 where semicolons suggest a country with decimal commas. */
static void vote(const ms_dialect *dialect, ms_text line, decimal_votes *votes) {
    const ms_dialect point = {.decimal = '.', .grouped = true},
                     comma = {.decimal = ',', .grouped = true};
    for (ms_fields fields = ms_fields_of(line, dialect->separator); ms_fields_next(&fields);) {
        const bool has_comma = ms_text_find(fields.text, ',');
        if (!has_comma && !ms_text_find(fields.text, '.'))
            continue;
        ms_number number;
        const bool as_point = ms_cell_read(&point, fields.text, &number) == MS_CELL_NUMBER;
        const bool as_comma = ms_cell_read(&comma, fields.text, &number) == MS_CELL_NUMBER;
        votes->for_point |= as_point && !as_comma;
        votes->for_comma |= as_comma && !as_point;
        if (as_point && as_comma && !votes->doubtful.begin &&
            (has_comma || (dialect->separator == ';' && !dialect->stated_cols)))
            votes->doubtful = fields.text;
    }
}

/* A quick test that passes over a name and whole numbers. */
static bool may_vote(ms_text line, char separator) {
    ms_fields fields = ms_fields_of(line, separator);
    ms_number number;
    if (ms_fields_next(&fields) && !ms_text_find(fields.text, ',') &&
        !ms_number_read(fields.text, &number))
        line = fields.rest;
    return ms_text_find(line, '.') || ms_text_find(line, separator == ',' ? '"' : ',');
}

/* If the sample has no vote, the first later line that has one decides. */
static ms_status find_decimal(const ms_sample *seen, ms_dialect *dialect, ms_error *error) {
    decimal_votes votes = {0};
    for (int k = 0; k < seen->count; k++)
        vote(dialect, seen->lines[k], &votes);
    const char *end = ms_text_in(&seen->reading->store.bytes).end;
    ms_text rest = {seen->count > 0 ? seen->lines[seen->count - 1].end : end, end};
    while (!votes.for_point && !votes.for_comma && !ms_text_is_empty(rest)) {
        const ms_text line = ms_take_line(&rest, true);
        if (may_vote(line, dialect->separator) && !ms_line_is_idle(line, dialect->separator))
            vote(dialect, line, &votes);
    }
    dialect->decimal = votes.for_comma && !votes.for_point ? ',' : '.';
    dialect->grouped = votes.for_comma != votes.for_point;
    if (!votes.doubtful.begin || dialect->grouped)
        return MS_OK;
    return ms_error_on_line(
        &seen->reading->store.bytes, votes.doubtful.begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be a fraction or thousands: say which with --decimal , or --decimal .",
                MS_SHOWN(votes.doubtful)),
        error);
}

ms_status ms_dialect_find(const ms_reading *reading, ms_dialect *dialect, ms_error *error) {
    ms_sample seen;
    dialect->separator = reading->options.separator;
    take_sample(reading, dialect, &seen);
    if (seen.count == 0 && dialect->stated_cols == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "it holds no rows");
    if (!dialect->separator)
        dialect->separator = find_separator(&seen, reading->options.decimal);
    dialect->decimal = reading->options.decimal;
    dialect->grouped = true;
    if (!dialect->decimal)
        MS_TRY(find_decimal(&seen, dialect, error));
    return ms_dialect_find_layout(&seen, dialect, error);
}
