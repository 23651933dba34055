/* Splitting a line of delimited text into fields. */
#pragma once

#include "io/text/names.h"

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

/* One less than the fields of a line. */
static inline int64_t ms_count_splits(ms_text line, char separator) {
    int64_t count = -1;
    for (ms_fields fields = ms_fields_of(line, separator); ms_fields_next(&fields);)
        count++;
    return count;
}

/* Adds the current field as a name: unquoted, and in the second also without a guard. */
void ms_fields_add_text(const ms_fields *fields, ms_buffer *names);
void ms_fields_add_name(const ms_fields *fields, ms_buffer *names);

/* Whether a spreadsheet would take a name for a formula, so that it is written after an apostrophe.
 * So are those that look like the result. */
bool ms_name_needs_guard(ms_text name);
