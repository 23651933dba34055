/* Tables of delimited text. */
#ifndef MS_IO_CSV_H
#define MS_IO_CSV_H

#include "io/lines.h"

typedef struct {
    char separator; /* a space stands for any run of blanks */
    char decimal;
    bool grouped;   /* the other of '.' and ',' may separate thousands */
    bool row_names; /* the first field of a line is one */
    int64_t fields; /* in a line, not counting empty ones that pad it */
    ms_text header; /* its `begin` is NULL if there is none */
    const char *body;

    /* From a .mtd file. */
    const ms_names *missing_words;
    bool fills_empty;
    double fill;
} ms_dialect;

/* The fields of a line, one after another. */
typedef struct {
    ms_text rest;
    char separator;
    bool done;
    ms_text text; /* without blanks and quotes around it */
    bool quoted;
} ms_fields;

static inline ms_fields ms_fields_of(ms_text line, char separator) {
    return (ms_fields){.rest = line, .separator = separator};
}

bool ms_fields_next(ms_fields *fields);

/* Adds the current field as a name. */
void ms_fields_add_name(const ms_fields *fields, ms_heap *names);

typedef enum { MS_CELL_NUMBER, MS_CELL_EMPTY, MS_CELL_MISSING, MS_CELL_TEXT } ms_cell_kind;

/* Sets `number` unless the cell is text. */
ms_cell_kind ms_cell_read(const ms_dialect *dialect, ms_text cell, ms_number *number);

/* Whether the line is a comment, or has nothing but separators. */
bool ms_line_is_idle(ms_text line, char separator);

/* Whether a spreadsheet would take a name for a formula, so that it is written after an apostrophe.
 * So are those that look like the result. */
bool ms_name_needs_guard(ms_text name);

/* Works out from the first lines what the options leave open. */
ms_status ms_dialect_find(const ms_reading *reading, ms_dialect *dialect, ms_error *error);

/* `dialect` has its fields from the .mtd file set, if there is one. */
ms_status ms_csv_read_as(const ms_reading *reading, ms_dialect *dialect, ms_contents *contents,
                         ms_error *error);

#endif
