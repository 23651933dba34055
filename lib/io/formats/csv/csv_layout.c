/* Telling from a table's first lines which are titles, the header and rows, and which columns hold
 * names or text. Where they could mean two things, the message names the option that settles it. */
#include "io/formats/csv/csv.h"

#include <ctype.h>
#include <stdlib.h>

enum { FIRST_YEAR = 1000, LAST_YEAR = 2999 };

/* What a line holds. The counts leave out its first field. */
typedef struct {
    int64_t fields; /* up to the last that is not empty */
    int64_t numbers, words, quoted;
    ms_cell_kind first;
    bool first_quoted;
    bool counts_from_zero; /* after its first field: 0, 1, 2 and so on */
    bool counts_up;        /* likewise from anywhere */
    bool years;            /* there are some, and nothing else */
    ms_text first_text;
    ms_number first_number;
} field_counts;

/* Quotes that the field's text did not call for mark it as a name. */
static bool is_quoted_by_choice(const ms_fields *fields) {
    return fields->quoted && !ms_text_find(fields->text, fields->separator);
}

static field_counts count_fields(const ms_dialect *dialect, ms_text line) {
    field_counts found = {
        .first = MS_CELL_EMPTY, .counts_from_zero = true, .counts_up = true, .years = true};
    ms_fields fields = ms_fields_of(line, dialect->separator);
    double previous = 0;
    for (int64_t k = 0; ms_fields_next(&fields); k++) {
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
            found.numbers += kind == MS_CELL_NUMBER;
            found.words += kind == MS_CELL_TEXT;
            found.quoted += is_quoted_by_choice(&fields);
            found.counts_from_zero &= whole && number.integer == k - 1;
            found.counts_up &= whole && (k == 1 || (double)number.integer == previous + 1);
            found.years &= whole && number.integer >= FIRST_YEAR && number.integer <= LAST_YEAR;
            previous = whole ? (double)number.integer : 0;
        }
    }
    found.years &= found.numbers > 0;
    return found;
}

/* One text in the first column, above a wider table. */
static bool is_title(const field_counts *line, const field_counts *next, int64_t fields) {
    if (line->first != MS_CELL_TEXT)
        return false;
    if (fields == 1)
        return next->first == MS_CELL_TEXT || line->fields > 1;
    /* One text right above two columns may name one of them: R leaves the corner out, and a decimal
     * comma splits a column. */
    const bool names_one_column = fields == 2 && next->words == 0 && next->numbers > 0;
    return line->fields + 1 < fields || (line->fields == 1 && !names_one_column);
}

static ms_status ask_about_header(const ms_sample *seen, int k, ms_error *error) {
    return ms_error_on_line(
        &seen->reading->store.bytes, seen->lines[k].begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be names or values: say which with --header yes or --header no",
                MS_SHOWN(seen->lines[k])),
        error);
}

static ms_status judge_header(const ms_sample *seen, int k, const field_counts *top,
                              const field_counts *below, bool *header, ms_error *error) {
    const bool alone = top == below, named_rows = !alone && below->first == MS_CELL_TEXT;
    const bool top_quoted =
        top->quoted == top->fields - 1 && (top->first_quoted || top->first == MS_CELL_EMPTY);
    const bool below_quoted = below->fields > 1 ? below->quoted > 0 : below->first_quoted;
    *header = true;
    if ((top_quoted && !below_quoted) || (top->words > 0 && top->numbers == 0) ||
        (top->fields == 1 && top->first == MS_CELL_TEXT) ||
        (top->words > top->numbers && below->words == 0) ||
        (top->first == MS_CELL_EMPTY &&
         (named_rows || ((top->counts_from_zero || top->years) && !alone))))
        return MS_OK;
    if (top->words > 0 || (named_rows && top->years && !below->years) ||
        (top->first == MS_CELL_EMPTY && below->first == MS_CELL_NUMBER &&
         !below->first_number.is_real && below->first_number.integer == 0) ||
        (top->first == MS_CELL_TEXT && !named_rows && !alone && !below->first_quoted) ||
        (named_rows && top->counts_up && top->numbers > 1 && !below->counts_up &&
         !top->first_quoted))
        return ask_about_header(seen, k, error);
    *header = false;
    return MS_OK;
}

/* pandas heads unnamed columns with their numbers, but a matrix may begin so too. */
static void warn_if_numbered(const ms_sample *seen, const ms_dialect *dialect, ms_text line) {
    ms_fields fields = ms_fields_of(line, dialect->separator);
    int64_t k = 0, index = 0;
    while (ms_fields_next(&fields) && ms_index_read(fields.text, &index) && index == k)
        k++;
    if (k == dialect->fields && k > 1)
        ms_warn(&seen->reading->observer,
                "its first row, 0 to %" PRId64 ", is read as values; --header yes makes it names",
                k - 1);
}

/* Such as "id", "gene_id" or "GeneID", but not "lipid". */
static bool names_an_id(ms_text name) {
    const char *end = name.end - 2;
    return ms_text_length(name) >= 2 && ms_text_is((ms_text){end, name.end}, "id") &&
           (end == name.begin || strchr(" _.-", end[-1]) ||
            (*end == 'I' && islower((unsigned char)end[-1])));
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

/* R leaves out the corner above its row numbers. But one column of decimal commas looks the same.
 */
static bool has_numbered_rows(const ms_dialect *dialect, const field_counts *rows, int count) {
    int64_t names = 0;
    for (ms_fields fields = ms_fields_of(dialect->header, dialect->separator);
         ms_fields_next(&fields);)
        names++;
    return names + 1 == dialect->fields && (names > 1 || dialect->separator != ',') &&
           begin_with_distinct_integers(rows, count);
}

/* A number with a currency's sign or a per cent sign. */
static bool is_amount(const ms_dialect *dialect, ms_text cell) {
    static const char *const signs[] = {"$", "%", "\xe2\x82\xac", "\xc2\xa3", "\xc2\xa5"};
    for (size_t k = 0; cell.begin && k < sizeof signs / sizeof *signs; k++) {
        const size_t bytes = strlen(signs[k]);
        const char *sign = memmem(cell.begin, (size_t)ms_text_length(cell), signs[k], bytes);
        ms_number number;
        if (sign && (sign == cell.begin || sign + bytes == cell.end) &&
            ms_cell_read(dialect,
                         sign == cell.begin ? (ms_text){sign + bytes, cell.end}
                                            : (ms_text){cell.begin, sign},
                         &number) == MS_CELL_NUMBER)
            return true;
    }
    return false;
}

/* Numbers may be ids, and texts may be values. `header` may be NULL. */
static ms_status check_first_column(const ms_sample *seen, const ms_dialect *dialect,
                                    const field_counts *header, const field_counts *rows, int count,
                                    ms_error *error) {
    const bool ids = !dialect->row_names && header && dialect->fields > 1 &&
                     names_an_id(header->first_text) && count > 1 &&
                     begin_with_distinct_integers(rows, count);
    if (!ids && !(dialect->row_names && count > 0 && is_amount(dialect, rows->first_text)))
        return MS_OK;
    return ms_error_on_line(
        &seen->reading->store.bytes, rows->first_text.begin,
        ms_fail(error, MS_ERROR_FORMAT,
                "'%.*s' may be a row's name or a value: say --row-names yes, or %s",
                MS_SHOWN(rows->first_text), ids ? "--row-names no" : "remove the signs"),
        error);
}

/* Marks the fields whose titles are among those in a list with commas between them. */
static ms_status mark_titles(ms_dialect *dialect, const char *list, ms_error *error) {
    const ms_fields header = ms_fields_of(dialect->header, dialect->separator);
    int64_t first = dialect->fields; /* a short header lacks the corner */
    for (ms_fields titles = header; dialect->header.begin && first > 0 && ms_fields_next(&titles);)
        first--;
    for (ms_fields wanted = ms_fields_of(ms_text_of(list), ','); ms_fields_next(&wanted);) {
        const int64_t bytes = ms_text_length(wanted.text);
        int64_t place = -1, k = first;
        for (ms_fields titles = header; k < dialect->fields && ms_fields_next(&titles); k++)
            if (ms_text_length(titles.text) == bytes &&
                memcmp(titles.text.begin, wanted.text.begin, (size_t)bytes) == 0)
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
    return is_amount(dialect, word) || ms_cell_read(&other, word, &number) == MS_CELL_NUMBER;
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

static ms_status find_text_columns(const ms_sample *seen, int top, ms_dialect *dialect,
                                   ms_error *error) {
    const ms_reading *reading = seen->reading;
    if (dialect->fields == 0)
        return MS_OK;
    if (!ms_buffer_resize(&dialect->text, dialect->fields, 1))
        return ms_fail_no_memory(error);
    memset(dialect->text.data, 0, (size_t)dialect->fields);
    MS_TRY(mark_words(seen, top, dialect, error));
    if (ms_bytes_begin_with(&reading->store.bytes, "# Program:featureCounts") &&
        dialect->header.begin)
        (void)mark_titles(dialect, "Chr,Start,End,Strand,Length", NULL);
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

/* The sample leaves out lines that look idle, but the first of the table may be one. */
static const char *find_first_row(const ms_sample *seen, const ms_dialect *dialect, int top) {
    ms_text rest = {top > 0 ? seen->lines[top].begin : seen->begin, seen->lines[top].begin};
    const char *begin = rest.begin;
    while (!ms_text_is_empty(rest) && ms_line_is_gap(dialect, ms_take_line(&rest, true)))
        begin = rest.begin;
    return begin;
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
    const field_counts *first = &lines[top], *below = &lines[ms_min(top + 1, seen->count - 1)];
    bool header = options->header == MS_CHOICE_YES;
    if (options->header == MS_CHOICE_AUTO)
        MS_TRY(judge_header(seen, top, first, below, &header, error));
    if (options->header == MS_CHOICE_AUTO && !header)
        warn_if_numbered(seen, dialect, seen->lines[top]);
    dialect->header = header ? seen->lines[top] : (ms_text){0};
    dialect->fields = ms_max(dialect->fields, first->fields);

    int named = 0;
    for (int k = top + header; k < seen->count; k++)
        named += lines[k].first == MS_CELL_TEXT || (lines[k].first_quoted && lines[k].quoted == 0);
    const int rows = seen->count - top - header;
    dialect->row_names = options->row_names == MS_CHOICE_AUTO
                             ? (header && (first->first == MS_CELL_EMPTY ||
                                           has_numbered_rows(dialect, first + 1, rows))) ||
                                   (dialect->fields > 1 && 2 * named > rows)
                             : options->row_names == MS_CHOICE_YES;
    MS_TRY(find_text_columns(seen, top + header, dialect, error));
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
