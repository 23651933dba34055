#include "base/random.h"
#include "io/formats/csv/csv.h"
#include "io/formats/formats.h"
#include "table/cast.h"

#include <stdio.h>

static ms_status refuse_cell(const ms_dialect *dialect, ms_text cell, int64_t k, ms_error *error) {
    const char *hint = "; --text-columns keeps a column out of the matrix";
    if (ms_text_find(cell, dialect->decimal == '.' ? ',' : '.'))
        hint = "; --decimal and --separator say how the file is written";
    else if (k == 0)
        hint = "; --row-names yes reads names there, and --skip-rows leaves out titles";
    return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' in column %" PRId64 " is not a number%s",
                   MS_SHOWN(cell), k + 1, hint);
}

static ms_status parse_line(const void *rules, ms_text line, ms_parsed_lines *parsed,
                            ms_error *error) {
    const ms_dialect *dialect = rules;
    if (ms_line_is_gap(dialect, line)) {
        ms_parsed_lines_skip(parsed, line);
        return MS_OK;
    }
    ms_fields fields = ms_fields_of(line, dialect->separator);
    int64_t k = 0, used = 0;
    if (dialect->row_names && ms_fields_next(&fields)) {
        ms_fields_add_name(&fields, &parsed->labels);
        k++;
    }
    for (; k < dialect->fields && ms_fields_next(&fields); k++) {
        ms_number number;
        const ms_cell_kind kind = ms_cell_read(dialect, fields.text, &number);
        if (ms_field_is_text(dialect, k)) {
            if (kind != MS_CELL_NUMBER && !ms_cell_is_word(dialect, fields.text))
                fields.text.end = fields.text.begin;
            ms_fields_add_name(&fields, &parsed->notes);
            continue;
        }
        if (kind == MS_CELL_TEXT)
            return refuse_cell(dialect, fields.text, k, error);
        if (kind == MS_CELL_EMPTY && !dialect->fills_empty && !parsed->warning)
            parsed->warning = fields.text.begin;
        ms_numbers_add(&parsed->values, number);
    }
    for (used = k; ms_fields_next(&fields); k++)
        used = ms_text_is_empty(fields.text) ? used : k + 1;
    if (used != dialect->fields)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it has %" PRId64 " fields, but other lines have %" PRId64, used,
                       dialect->fields);
    ms_buffer_add_char(&parsed->major, 0); /* counts the rows */
    return MS_OK;
}

/* The names of the matrix's columns, and the titles of the text columns. R leaves out the corner
 * above the row names. */
static ms_status read_header(const ms_reading *reading, const ms_dialect *dialect,
                             ms_contents *contents, ms_names **titles, ms_error *error) {
    const int64_t cols = dialect->fields - dialect->row_names;
    const int64_t count = dialect->fields - ms_first_titled_field(dialect);
    if (count < cols)
        return ms_error_on_line(&reading->store.bytes, dialect->header.begin,
                                ms_fail(error, MS_ERROR_FORMAT,
                                        "there are %" PRId64 " names for %" PRId64
                                        " columns; see --row-names, --decimal and --skip-rows",
                                        count, cols),
                                error);
    ms_buffer names = {0}, of_text = {0};
    ms_fields fields = ms_fields_of(dialect->header, dialect->separator);
    for (int64_t k = dialect->fields - count; k < dialect->fields && ms_fields_next(&fields); k++) {
        if (k >= dialect->row_names)
            ms_fields_add_name(&fields, ms_field_is_text(dialect, k) ? &of_text : &names);
        else
            contents->corner =
                (ms_text){fields.text.begin - fields.quoted, fields.text.end + fields.quoted};
    }
    const ms_status status = ms_names_adopt(&names, &contents->names[MS_COLUMN_NAMES], error);
    if (status == MS_OK)
        return ms_names_adopt(&of_text, titles, error);
    ms_buffer_free(&of_text);
    return status;
}

/* The cells come row by row. A column that has no title of its own gets its number in the file. */
static ms_status tabulate_text(const ms_dialect *dialect, const ms_names *titles, ms_buffer *text,
                               ms_contents *contents, ms_error *error) {
    ms_names *cells = NULL;
    MS_TRY(ms_names_adopt(text, &cells, error));
    const int64_t count = dialect->fields - dialect->row_names - contents->cols;
    ms_table_builder builder = {0};
    ms_status status = MS_OK;
    for (int64_t field = 0, k = 0; status == MS_OK && k < count; field++) {
        if (!ms_field_is_text(dialect, field))
            continue;
        char number[32];
        (void)snprintf(number, sizeof number, "column %" PRId64, field + 1);
        const char *title = ms_names_get(titles, k);
        int64_t place = MS_NAME_MISSING;
        if (title && *title)
            status = ms_names_place(titles, title, &place, error);
        ms_column *column = NULL;
        if (status == MS_OK)
            status = ms_column_of_cells(cells, k++, count, &column, error);
        if (status == MS_OK)
            ms_table_builder_add(&builder, place >= 0 ? title : number, column);
    }
    ms_names_destroy(cells);
    ms_contents_note_unwritable(contents, "columns of text");
    return ms_table_builder_end(&builder, NULL, status, &contents->tables[MS_ROW_NAMES], error);
}

static void describe(const ms_dialect *dialect, ms_contents *contents) {
    const char separator = dialect->separator, quoted[] = {'\'', separator, '\'', 0};
    (void)snprintf(contents->read_as, sizeof contents->read_as,
                   "fields between %s, decimal %s, %s header, %srow names",
                   separator == '\t'  ? "tabs"
                   : separator == ' ' ? "blanks"
                                      : quoted,
                   dialect->decimal == ',' ? "comma" : "point", dialect->header.begin ? "a" : "no",
                   dialect->row_names ? "" : "no ");
}

/* With one column a blank line is a row, but not those at the end that the .mtd file does not
 * count. */
static void drop_final_blanks(const ms_dialect *dialect, const ms_file_bytes *bytes,
                              ms_parsed_lines *parsed, ms_contents *contents) {
    if (dialect->stated_cols != 1 || dialect->row_names || dialect->stated_rows < 0)
        return;
    int64_t blanks = -1; /* the first line feed ends a line that is not */
    for (const char *at = bytes->data + bytes->size;
         at > dialect->body && (ms_is_blank(at[-1]) || at[-1] == '\n'); at--)
        blanks += at[-1] == '\n';
    if (contents->rows > dialect->stated_rows && contents->rows - blanks <= dialect->stated_rows) {
        contents->rows = dialect->stated_rows;
        parsed->values.buffer.bytes = contents->rows * (int64_t)sizeof(double);
    }
}

static ms_status read_rows(const ms_reading *reading, const ms_dialect *dialect,
                           const ms_names *titles, ms_contents *contents, ms_error *error) {
    ms_parsed_lines parsed = {0};
    ms_status status = ms_lines_parse(&reading->store.bytes, &reading->observer, dialect->body,
                                      &(ms_line_format){parse_line, dialect, true}, &parsed, error);
    if (status == MS_OK && parsed.warning)
        ms_warn(&reading->observer,
                "line %" PRId64 ": empty cells are read as NaN, here and further on",
                ms_text_line_number(&reading->store.bytes, parsed.warning));
    if (status == MS_OK && dialect->row_names)
        status = ms_names_adopt(&parsed.labels, &contents->names[MS_ROW_NAMES], error);
    if (status == MS_OK && dialect->text.bytes > 0)
        status = tabulate_text(dialect, titles, &parsed.notes, contents, error);
    contents->rows = parsed.major.bytes;
    drop_final_blanks(dialect, &reading->store.bytes, &parsed, contents);
    const char *last = ms_names_get(contents->names[MS_ROW_NAMES], contents->rows - 1);
    if (last && (strcasecmp(last, "total") == 0 || strcasecmp(last, "sum") == 0))
        ms_warn(&reading->observer, "its last row, '%s', is read like any other", last);
    ms_contents_take_lines(contents, &parsed);
    ms_parsed_lines_free(&parsed);
    return status;
}

uint64_t ms_csv_stamp_columns(int64_t cols, const ms_names *names) {
    uint64_t stamp = ms_hash64((uint64_t)cols);
    for (int64_t j = 0; j < ms_names_count(names); j++) {
        const char *letter = ms_names_get(names, j);
        do
            stamp = ms_draw(stamp, *letter);
        while (*letter++);
    }
    return stamp | 1;
}

/* Whether a line above the table has a field for each column, as units or samples' titles do. */
static bool may_describe_columns(const ms_dialect *dialect, const ms_contents *contents) {
    for (ms_text rest = contents->preamble; !ms_text_is_empty(rest);) {
        ms_text line = ms_take_line(&rest, true);
        if (ms_text_begins_with(line, "# "))
            line.begin += strlen("# ");
        const int64_t count = ms_count_splits(line, dialect->separator) + 1;
        if (count > 1 && (count == dialect->fields || count == contents->cols))
            return true;
    }
    return false;
}

ms_status ms_csv_read_as(const ms_reading *reading, ms_dialect *dialect, ms_contents *contents,
                         ms_error *error) {
    ms_names *titles = NULL;
    ms_status status = ms_dialect_find(reading, dialect, error);
    if (status == MS_OK && dialect->header.begin)
        status = read_header(reading, dialect, contents, &titles, error);
    if (status == MS_OK) {
        contents->kind = MS_READ_AS_DENSE;
        contents->cols = ms_max(dialect->fields - dialect->row_names, 0);
        for (int64_t k = 0; k < dialect->text.bytes; k++)
            contents->cols -= ms_field_is_text(dialect, k);
        contents->separator = dialect->separator;
        contents->decimal = dialect->decimal;
        contents->preamble =
            (ms_text){reading->store.bytes.data,
                      dialect->header.begin ? dialect->header.begin : dialect->body};
        if (may_describe_columns(dialect, contents))
            contents->described_columns =
                ms_csv_stamp_columns(contents->cols, contents->names[MS_COLUMN_NAMES]);
        describe(dialect, contents);
        status = read_rows(reading, dialect, titles, contents, error);
    }
    const ms_names *kept = ms_table_titles(contents->tables[MS_ROW_NAMES]);
    if (status == MS_OK && kept && !reading->options.text_columns)
        ms_warn(&reading->observer, "'%.60s'%s text or ids, and %s to the row table",
                ms_names_get(kept, 0),
                ms_names_count(kept) > 1 ? " and other columns hold" : " holds",
                ms_names_count(kept) > 1 ? "go" : "goes");
    ms_names_destroy(titles);
    ms_buffer_free(&dialect->text);
    return status;
}

ms_status ms_csv_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    return ms_csv_read_as(reading, &(ms_dialect){0}, contents, error);
}
