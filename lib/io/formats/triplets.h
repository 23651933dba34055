/* Lines of a row, a column and a value, as Matrix Market, SystemDS and edge lists have them. */
#pragma once

#include "io/formats/bands.h"
#include "io/text/lines.h"

typedef struct {
    int64_t rows, cols; /* -1 if the entries are to say */
    bool square;        /* if they are, the larger extent counts for both */
    bool from_zero;     /* rather than from 1 */
    char separator;     /* 0 for any run of blanks */
    bool pattern;       /* there are no values, and each counts as 1 */
    bool real;          /* the values are f64 however they are written */
    bool integer;       /* one too large for i64 is an error */
    bool empty_marker;  /* "0 0 0" stands for no entry */
} ms_triplet_rules;

/* Takes the next field off a line. */
static inline ms_text ms_take_field(ms_text *line, char separator) {
    return separator ? ms_text_trim(ms_text_take_until(line, separator)) : ms_text_take_word(line);
}

/* Checks a word that is to be a value, and adds it. */
ms_status ms_triplet_value(const ms_triplet_rules *rules, ms_text word, ms_parsed_lines *parsed,
                           ms_error *error);

/* Reads the text from `begin` on as COO. */
ms_status ms_triplets_read(const ms_reading *reading, const char *begin,
                           const ms_triplet_rules *rules, ms_contents *contents, ms_error *error);
