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
    bool numbered;      /* a line begins with its own number, as R and pandas write it */
    bool attributes;    /* the value is the weight in a dictionary, as NetworkX writes it */
    bool inferred;      /* no header says whether there are values, so the lines must agree */
} ms_triplet_rules;

/* Takes the next field off a line, without any quotes around it. MovieLens doubles its colons. */
static inline ms_text ms_take_field(ms_text *line, char separator) {
    const ms_text field =
        separator ? ms_text_trim(ms_text_take_until(line, separator)) : ms_text_take_word(line);
    line->begin += separator == ':' && !ms_text_is_empty(*line) && *line->begin == ':';
    const bool quoted = ms_text_length(field) > 1 && *field.begin == '"' && field.end[-1] == '"';
    return quoted ? (ms_text){field.begin + 1, field.end - 1} : field;
}

/* Checks a word that is to be a value, and adds it. */
ms_status ms_triplet_value(const ms_triplet_rules *rules, ms_text word, ms_parsed_lines *parsed,
                           ms_error *error);

/* Reads the text from `begin` on as COO. */
ms_status ms_triplets_read(const ms_reading *reading, const char *begin,
                           const ms_triplet_rules *rules, ms_contents *contents, ms_error *error);

/* Adds the mirror image of each entry off the diagonal of a square matrix that was read so. */
void ms_triplets_mirror(ms_contents *contents, bool negated);

/* The bits of an i64 or f64 value with the other sign. */
static inline uint64_t ms_bits_negated(uint64_t bits, ms_dtype dtype) {
    return dtype == MS_F64 ? bits ^ (uint64_t)1 << 63 : -bits;
}
