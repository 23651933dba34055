/* Telling from a table's first lines which are titles, the header and rows, and whether the rows
 * have names. Where they could mean two things, the message names the option that settles it. */
#include "io/formats/csv/csv.h"

#include <math.h>

enum { FIRST_YEAR = 1000, LAST_YEAR = 2999 };

/* What a line holds. The counts leave out its first field. */
typedef struct {
    int64_t fields;  /* up to the last that is not empty */
    int64_t written; /* with the empty ones after it */
    int64_t numbers, words, quoted;
    ms_cell_kind first;
    bool first_quoted;
    bool counts_from_zero; /* after its first field: 0, 1, 2 and so on */
    bool counts_up;        /* likewise from anywhere */
    bool rises;            /* likewise by any steps */
    bool years;            /* there are some, and nothing else */
    bool repeats;          /* two neighbours have the same text */
    ms_text first_text;
    ms_number first_number;
    double last; /* of the numbers after its first field */
} field_counts;

/* Quotes that the field's text did not call for mark it as a name. */
static bool is_quoted_by_choice(const ms_fields *fields) {
    return fields->quoted && !ms_text_find(fields->text, fields->separator);
}

static bool is_year(ms_cell_kind kind, ms_number number) {
    return kind == MS_CELL_NUMBER && !number.is_real && number.integer >= FIRST_YEAR &&
           number.integer <= LAST_YEAR;
}

static field_counts count_fields(const ms_dialect *dialect, ms_text line) {
    field_counts found = {.first = MS_CELL_EMPTY,
                          .counts_from_zero = true,
                          .counts_up = true,
                          .rises = true,
                          .years = true};
    ms_fields fields = ms_fields_of(line, dialect->separator);
    double previous = -INFINITY;
    ms_text previous_text = {0};
    for (int64_t k = 0; ms_fields_next(&fields); k++, found.written++) {
        ms_number number;
        const ms_cell_kind kind = ms_cell_read(dialect, fields.text, &number);
        found.fields = kind != MS_CELL_EMPTY || fields.quoted ? k + 1 : found.fields;
        if (k == 0) {
            found.first = kind;
            found.first_text = fields.text;
            found.first_number = number;
            found.first_quoted = is_quoted_by_choice(&fields);
        } else if (kind != MS_CELL_EMPTY) {
            const bool whole = kind == MS_CELL_NUMBER && !number.is_real;
            const double value = whole                    ? (double)number.integer
                                 : kind == MS_CELL_NUMBER ? number.real
                                                          : NAN;
            found.numbers += kind == MS_CELL_NUMBER;
            found.words += kind == MS_CELL_TEXT;
            found.quoted += is_quoted_by_choice(&fields);
            found.counts_from_zero &= whole && number.integer == k - 1;
            found.counts_up &= whole && (k == 1 || value == previous + 1);
            found.rises &= value > previous;
            found.years &= is_year(kind, number);
            found.repeats |= ms_text_equals(fields.text, previous_text);
            previous = value;
            previous_text = fields.text;
        }
    }
    found.last = previous;
    found.years &= found.numbers > 0;
    return found;
}

/* One text in the first column, above a wider table. */
static bool is_title(const field_counts *line, const field_counts *next, int64_t fields) {
    if (line->first != MS_CELL_TEXT ||
        (line->written == fields && line->numbers > 0 && line->words == 0)) /* a row with gaps */
        return false;
    if (fields == 1)
        return line->fields > 1 ? line->fields > next->written : next->first == MS_CELL_TEXT;
    const bool remark = ms_text_is(line->first_text, "%") || /* as MATLAB writes one */
                        (line->fields == 1 && ms_text_begins_with(line->first_text, "% "));
    if (remark && line->fields < fields)
        return true;
    /* One text right above two columns may name one of them: R leaves the corner out, and a decimal
     * comma splits a column. */
    const bool names_one_column = fields == 2 && next->words == 0 && next->fields == 2;
    return line->fields + 1 < fields || (line->fields == 1 && !names_one_column);
}

static bool begin_with_distinct_integers(const field_counts *lines, int count) {
    for (int k = 0; k < count; k++) {
        if (lines[k].first != MS_CELL_NUMBER || lines[k].first_number.is_real)
            return false;
        for (int other = 0; other < k; other++)
            if (lines[other].first_number.integer == lines[k].first_number.integer)
                return false;
    }
    return true;
}

static ms_status ask_about_header(const ms_sample *seen, int k, ms_error *error) {
    return ms_error_on_line(
        &seen->reading->store.bytes, seen->lines[k].begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be names or values: say which with --header yes or --header no",
                MS_SHOWN(seen->lines[k])),
        error);
}

/* Whether the first line rises, as times, doses or wavelengths do, while no other does, and that is
 * unlikely to be chance. */
static bool rises_alone(const field_counts *lines, int count, int64_t unlikely_numbers) {
    enum { UNLIKELY_LINES = 20 };
    for (int k = 1; k < count; k++)
        if (lines[k].rises)
            return false;
    return count > 1 && lines->rises &&
           lines->numbers >=
               (count > UNLIKELY_LINES ? ms_max(unlikely_numbers / 2, 2) : unlikely_numbers);
}

/* Whether the numbers of the first line may be the names of the columns. */
static bool may_be_labels(const field_counts *lines, int count) {
    enum { UNLIKELY_NUMBERS = 4, YEARS_PER_COLUMN = 10 };
    if (count < 2)
        return false;
    const field_counts *top = lines, *below = lines + 1;
    const bool years = top->years && !below->years;
    if (below->first != MS_CELL_TEXT)
        return years && is_year(top->first, top->first_number) &&
               fabs(top->last - (double)top->first_number.integer) <=
                   (double)(YEARS_PER_COLUMN * top->numbers);
    return years || ms_title_is_of_names(top->first_text) ||
           (top->first == MS_CELL_NUMBER && top->written + 1 == below->fields) ||
           (!top->first_quoted &&
            ((top->counts_up && top->numbers > 2 && !below->counts_up) ||
             rises_alone(lines, count, top->counts_from_zero ? 2 : UNLIKELY_NUMBERS)));
}

/* `top` is line `k` of the sample. */
static ms_status judge_header(const ms_sample *seen, int k, const field_counts *top, bool *header,
                              ms_error *error) {
    const bool alone = k + 1 == seen->count;
    const field_counts *below = top + !alone;
    const bool named_rows = !alone && below->first == MS_CELL_TEXT;
    const bool top_quoted = top->quoted == top->fields - 1 &&
                            (top->first_quoted || top->first == MS_CELL_EMPTY ||
                             (top->first == MS_CELL_TEXT && top->quoted > 0 && below->numbers > 0));
    const bool below_quoted = below->fields > 1 ? below->quoted > 0 : below->first_quoted;
    const bool corner = top->first == MS_CELL_EMPTY && (!top->first_quoted || below->first_quoted);
    const bool like_below = !alone && top->first == MS_CELL_NUMBER && top->first_number.is_real &&
                            below->first == MS_CELL_NUMBER && top->words == below->words &&
                            top->numbers == below->numbers;
    const bool like_named_row =
        named_rows && top->fields == 1 && top->written == below->written && top->written > 1;
    *header = true;
    if ((top_quoted && !below_quoted) || (top->words > 0 && top->numbers == 0 && !like_below) ||
        (top->fields == 1 && top->first == MS_CELL_TEXT && !like_named_row) ||
        (top->words > top->numbers && below->words == 0) ||
        (corner && (named_rows || ((top->counts_from_zero || top->years) && !alone))))
        return MS_OK;
    if ((top->words > 0 && !like_below) || like_named_row || may_be_labels(top, seen->count - k) ||
        (top->first == MS_CELL_EMPTY &&
         (named_rows || (!alone && begin_with_distinct_integers(below, seen->count - k - 1)))) ||
        (top->first == MS_CELL_TEXT && !named_rows && !alone && !below->first_quoted))
        return ask_about_header(seen, k, error);
    *header = false;
    return MS_OK;
}

/* pandas writes each level of its column index on a line, repeating the outer names, and may put
 * the name of the row index alone on the next. `header` is line `k` of the sample. */
static ms_status check_second_header(const ms_sample *seen, int k, const field_counts *header,
                                     ms_error *error) {
    const field_counts *second = header + 1, *third = header + 2;
    if (!header->repeats || k + 2 >= seen->count ||
        !((second->first == MS_CELL_EMPTY && !second->first_quoted) ||
          (third->fields == 1 && third->first == MS_CELL_TEXT) || (second->years && !third->years)))
        return MS_OK;
    const ms_file_bytes *bytes = &seen->reading->store.bytes;
    return ms_error_on_line(
        bytes, seen->lines[k + 1].begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be a second header: --header yes reads it as values, and as the only "
                "header with --skip-rows %" PRId64,
                MS_SHOWN(seen->lines[k + 1]), ms_text_line_number(bytes, seen->lines[k].begin)),
        error);
}

/* pandas heads unnamed columns with their numbers, and spectra have their wavelengths there. But a
 * matrix may begin so too. `top` is line `k` of the sample. */
static void warn_if_numbered(const ms_sample *seen, const ms_dialect *dialect, int k,
                             const field_counts *top) {
    enum { UNLIKELY_NUMBERS = 10 };
    ms_fields fields = ms_fields_of(seen->lines[k], dialect->separator);
    int64_t counted = 0, index = 0;
    while (ms_fields_next(&fields) && ms_index_read(fields.text, &index) && index == counted)
        counted++;
    if ((counted == dialect->fields && counted > 1) ||
        (top->first == MS_CELL_NUMBER && rises_alone(top, seen->count - k, UNLIKELY_NUMBERS)))
        ms_warn(&seen->reading->observer,
                "its first row, '%.*s', is read as values; --header yes makes it names",
                MS_SHOWN(seen->lines[k]));
}

/* R leaves out the corner above its row numbers. But one column of decimal commas looks the same.
 */
static bool has_numbered_rows(const ms_dialect *dialect, const field_counts *rows, int count) {
    return ms_first_titled_field(dialect) == 1 &&
           (dialect->fields > 2 || dialect->separator != ',') &&
           begin_with_distinct_integers(rows, count);
}

/* Numbers may be ids, and texts may be values. `header` may be NULL. */
static ms_status check_first_column(const ms_sample *seen, const ms_dialect *dialect,
                                    const field_counts *header, const field_counts *rows, int count,
                                    ms_error *error) {
    const bool ids = !dialect->row_names && header && dialect->fields > 1 &&
                     ms_title_is_of_names(header->first_text) && count > 1 &&
                     begin_with_distinct_integers(rows, count);
    const bool amounts = dialect->row_names && count > 0 &&
                         !(header && header->first == MS_CELL_EMPTY) &&
                         ms_cell_is_amount(dialect, rows->first_text);
    if (!ids && !amounts)
        return MS_OK;
    return ms_error_on_line(
        &seen->reading->store.bytes, rows->first_text.begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be a row's name or a value: say --row-names yes, or %s",
                MS_SHOWN(rows->first_text), ids ? "--row-names no" : "remove the signs"),
        error);
}

/* The sample leaves out lines that look idle, but the first of the table may be one. */
static const char *find_first_row(const ms_sample *seen, const ms_dialect *dialect, int top) {
    ms_text rest = {top > 0 ? seen->lines[top].begin : seen->begin, seen->lines[top].begin};
    const char *begin = rest.begin;
    while (!ms_text_is_empty(rest) && ms_line_is_gap(dialect, ms_take_line(&rest, true)))
        begin = rest.begin;
    return begin;
}

/* A lone sign, such as a dash, stands for a missing value more often than it is a name. */
static bool begins_with_name(const field_counts *line) {
    const bool sign =
        ms_text_length(line->first_text) == 1 && strchr("-.?", *line->first_text.begin);
    return (line->first == MS_CELL_TEXT && !sign) || (line->first_quoted && line->quoted == 0);
}

/* `header` may be NULL. */
static bool has_row_names(const ms_sample *seen, const ms_dialect *dialect,
                          const field_counts *header, const field_counts *rows, int count) {
    int named = 0;
    for (int k = 0; k < count; k++)
        named += begins_with_name(&rows[k]);
    if ((dialect->fields > 1 && 2 * named > count) || ms_header_is_of_feature_counts(dialect) ||
        (header && header->first == MS_CELL_EMPTY))
        return true;
    if (!header || !has_numbered_rows(dialect, rows, count))
        return false;
    /* Unless the rows count from 1, the line may be a title that happens to have that many words.
     */
    if (dialect->separator != '\t' && header->quoted == 0 && count > 0 &&
        (rows[0].first_number.integer != 1 || rows[count - 1].first_number.integer != count))
        ms_warn(&seen->reading->observer,
                "'%.*s' is read as a header, and the first column as row names; --skip-rows "
                "leaves out a title",
                MS_SHOWN(dialect->header));
    return true;
}

static ms_status find_layout(const ms_sample *seen, ms_dialect *dialect, ms_error *error) {
    const ms_read_options *options = &seen->reading->options;
    field_counts lines[MS_SAMPLE_LINES] = {0};
    for (int k = 0; k < seen->count; k++) {
        lines[k] = count_fields(dialect, seen->lines[k]);
        if (k >= seen->count / 2 || lines[k].words == 0)
            dialect->fields = ms_max(dialect->fields, lines[k].fields);
    }
    int top = 0;
    for (; top + 1 < seen->count && is_title(&lines[top], &lines[top + 1], dialect->fields); top++)
        ms_warn(&seen->reading->observer, "line %" PRId64 " is taken for a title, and ignored",
                ms_text_line_number(&seen->reading->store.bytes, seen->lines[top].begin));
    const field_counts *first = &lines[top];
    bool header = options->header == MS_CHOICE_YES;
    if (options->header == MS_CHOICE_AUTO) {
        MS_TRY(judge_header(seen, top, first, &header, error));
        if (header)
            MS_TRY(check_second_header(seen, top, first, error));
        else
            warn_if_numbered(seen, dialect, top, first);
    }
    dialect->header = header ? seen->lines[top] : (ms_text){0};
    dialect->fields = ms_max(dialect->fields, first->fields);

    const int rows = seen->count - top - header;
    dialect->row_names =
        options->row_names == MS_CHOICE_AUTO
            ? has_row_names(seen, dialect, header ? first : NULL, first + header, rows)
            : options->row_names == MS_CHOICE_YES;
    MS_TRY(ms_dialect_find_text_columns(seen, top + header, dialect, error));
    dialect->body = header ? seen->lines[top].end : find_first_row(seen, dialect, top);
    return options->row_names == MS_CHOICE_AUTO && !ms_field_is_text(dialect, 0)
               ? check_first_column(seen, dialect, header ? first : NULL, first + header, rows,
                                    error)
               : MS_OK;
}

/* A .mtd file leaves open only whether the rows have names. */
static void follow_metadata(const ms_sample *seen, ms_dialect *dialect) {
    const ms_reading *reading = seen->reading;
    const bool header = reading->options.header == MS_CHOICE_YES && seen->count > 0;
    ms_text rest = ms_text_in(&reading->store.bytes);
    if (header) {
        dialect->header = seen->lines[0];
        rest.begin = dialect->header.end;
    }
    for (int64_t k = header ? 1 : reading->options.skip_rows; k > 0 && !ms_text_is_empty(rest); k--)
        (void)ms_text_take_until(&rest, '\n');
    dialect->body = rest.begin;
    const field_counts first =
        seen->count > header ? count_fields(dialect, seen->lines[header]) : (field_counts){0};
    dialect->row_names = reading->options.row_names == MS_CHOICE_AUTO
                             ? first.fields > dialect->stated_cols &&
                                   (first.first == MS_CELL_TEXT || first.first_quoted)
                             : reading->options.row_names == MS_CHOICE_YES;
    dialect->fields = dialect->stated_cols + dialect->row_names;
}

ms_status ms_dialect_find_layout(const ms_sample *seen, ms_dialect *dialect, ms_error *error) {
    if (dialect->stated_cols == 0)
        return find_layout(seen, dialect, error);
    follow_metadata(seen, dialect);
    return MS_OK;
}
