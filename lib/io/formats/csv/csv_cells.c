/* Telling what a cell, a title or a line of a table is, and reading a cell as a number. */
#include "io/formats/csv/csv.h"

#include <ctype.h>
#include <math.h>

enum { LONGEST_LOCAL_NUMBER = 64 };

/* #N/A and #1 are cells, if the line has others. GEO's series have remarks of their own kind. */
static bool is_comment(ms_text line) {
    if (ms_text_begins_with(line, "!Series_") || ms_text_begins_with(line, "!Sample_"))
        return true;
    if (ms_text_is_empty(line) || *line.begin != '#' || ms_text_is(line, "#N/A"))
        return false;
    return ms_text_length(line) == 1 || strchr(" #", line.begin[1]) ||
           !(ms_text_find(line, ',') || ms_text_find(line, ';') || ms_text_find(line, '\t') ||
             line.end[-1] == '!');
}

bool ms_line_is_idle(ms_text line, char separator) {
    line = ms_text_trim(line);
    if (is_comment(line))
        return true;
    while (line.begin < line.end && (*line.begin == separator || ms_is_blank(*line.begin)))
        line.begin++;
    return ms_text_is_empty(line);
}

static bool begins_group(const char *at, const char *end) {
    const char *digit = at;
    while (digit < end && (unsigned)(*digit - '0') < 10)
        digit++;
    return digit - at == 3;
}

/* Whether digits so far can be the first group of thousands, which 0 and 1234 cannot. */
static bool leads_groups(const char *begin, const char *end) {
    begin += begin < end && (*begin == '-' || *begin == '+');
    return begin < end && *begin != '0' && end - begin <= 3;
}

/* With the dialect's marks, a typographic minus, or a no-break space at an end or between
 * thousands. */
static bool read_local_number(const ms_dialect *dialect, ms_text cell, ms_number *number) {
    const char other = dialect->decimal == ',' ? '.' : ',';
    char copy[LONGEST_LOCAL_NUMBER], *to = copy;
    if (ms_text_length(cell) > LONGEST_LOCAL_NUMBER)
        return false;
    bool fraction = false, grouped = false;
    for (const char *at = cell.begin; at < cell.end; at++) {
        if (cell.end - at >= 3 && memcmp(at, "\xe2\x88\x92", 3) == 0) {
            *to++ = '-', at += 2;
        } else if (cell.end - at >= 2 && memcmp(at, "\xc2\xa0", 2) == 0) {
            at++;
            if (to == copy || fraction || !begins_group(at + 1, cell.end))
                *to++ = ' ';
        } else if (*at == other) {
            if (!dialect->grouped || fraction || !(grouped || leads_groups(copy, to)) ||
                !begins_group(at + 1, cell.end))
                return false;
            grouped = true;
        } else {
            fraction |= *at == dialect->decimal;
            *to++ = (char)(*at == dialect->decimal ? '.' : *at);
        }
    }
    return ms_number_read(ms_text_trim((ms_text){copy, to}), number);
}

static bool is_missing(const ms_dialect *dialect, ms_text cell) {
    static const char *const words[] = {"NA", "N/A", "#N/A", "#NA", "<NA>", "null", "None"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++)
        if (ms_text_is(cell, words[k]))
            return true;
    for (int64_t k = 0; k < ms_names_count(dialect->missing_words); k++)
        if (ms_text_is(cell, ms_names_get(dialect->missing_words, k)))
            return true;
    return false;
}

ms_cell_kind ms_cell_read(const ms_dialect *dialect, ms_text cell, ms_number *number) {
    if (!dialect->missing_words && dialect->decimal == '.' && ms_number_read(cell, number))
        return MS_CELL_NUMBER;
    cell = ms_text_trim(cell);
    *number = (ms_number){.is_real = true, .real = NAN};
    if (is_missing(dialect, cell))
        return MS_CELL_MISSING;
    if (ms_text_is_empty(cell)) {
        number->real = dialect->fills_empty ? dialect->fill : NAN;
        return MS_CELL_EMPTY;
    }
    if (ms_text_is(cell, "true") || ms_text_is(cell, "false")) {
        *number = (ms_number){.integer = ms_text_is(cell, "true")};
        return MS_CELL_NUMBER;
    }
    return read_local_number(dialect, cell, number) ? MS_CELL_NUMBER : MS_CELL_TEXT;
}

bool ms_cell_is_word(const ms_dialect *dialect, ms_text cell) {
    ms_number number;
    const ms_cell_kind kind = ms_cell_read(dialect, cell, &number);
    return kind == MS_CELL_TEXT || (kind == MS_CELL_MISSING && *cell.begin == 'n' &&
                                    (ms_text_is(cell, "na") || ms_text_is(cell, "none")));
}

bool ms_cell_is_amount(const ms_dialect *dialect, ms_text cell) {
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

int64_t ms_first_titled_field(const ms_dialect *dialect) {
    int64_t first = dialect->fields;
    ms_fields titles = ms_fields_of(dialect->header, dialect->separator);
    while (dialect->header.begin && first > 0 && ms_fields_next(&titles))
        first--;
    return first;
}

bool ms_title_is_of_ids(ms_text title) {
    if (ms_text_length(title) < 2)
        return false;
    const char *end = title.end - 2;
    return ms_text_is((ms_text){end, title.end}, "id") &&
           (end == title.begin || strchr(" _.-", end[-1]) ||
            (*end == 'I' && islower((unsigned char)end[-1])));
}

bool ms_title_is_of_names(ms_text title) {
    static const char *const words[] = {"barcode",  "cell",   "entrez", "entrezgene", "feature",
                                        "gene",     "id_ref", "index",  "name",       "probe",
                                        "probeset", "sample", "symbol", "user"};
    for (size_t k = 0; k < sizeof words / sizeof *words; k++) {
        if (!ms_text_begins_with(title, words[k]))
            continue;
        const ms_text ending = {title.begin + strlen(words[k]), title.end};
        if (ms_text_is_empty(ending) || ms_text_is(ending, "id"))
            return true;
    }
    return ms_title_is_of_ids(title);
}

/* Whether a line that looks idle is a row all the same, since it has just the table's fields.
 * pandas writes missing values as nothing, and SystemDS may so write zeros. A row's name may begin
 * as a comment does, but one with no name among named ones is a spreadsheet's gap. */
static bool has_fields_of_row(const ms_dialect *dialect, ms_text line) {
    ms_fields fields = ms_fields_of(line, dialect->separator);
    int64_t count = 0;
    for (; ms_fields_next(&fields); count++) {
        ms_number number;
        const ms_cell_kind kind = ms_cell_read(dialect, fields.text, &number);
        if (!ms_field_is_text(dialect, count) &&
            (kind == MS_CELL_TEXT) != (count == 0 && dialect->row_names))
            return false;
    }
    return count == dialect->fields && (count > 1 || dialect->stated_cols == 1);
}

bool ms_line_is_gap(const ms_dialect *dialect, ms_text line) {
    return ms_line_is_idle(line, dialect->separator) && !has_fields_of_row(dialect, line);
}
