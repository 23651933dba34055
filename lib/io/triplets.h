/* Lines of a row, a column and a value, counted from 1, as Matrix Market and SystemDS have them. */
#ifndef MS_IO_TRIPLETS_H
#define MS_IO_TRIPLETS_H

#include "io/bands.h"
#include "io/lines.h"

typedef struct {
    int64_t rows, cols; /* -1 if the entries are to say */
    bool pattern;       /* there are no values, and each counts as 1 */
    bool real;          /* the values are f64 however they are written */
    bool integer;       /* one too large for i64 is an error */
    bool empty_marker;  /* "0 0 0" stands for no entry */
} ms_triplet_rules;

/* Checks a word that is to be a value, and adds it. */
ms_status ms_triplet_value(const ms_triplet_rules *rules, ms_text word, ms_batch *batch,
                           ms_error *error);

/* Reads the text from `begin` on as COO. */
ms_status ms_triplets_read(const ms_reading *reading, const char *begin,
                           const ms_triplet_rules *rules, ms_contents *contents, ms_error *error);

ms_status ms_triplets_write(const ms_writing *writing, ms_error *error);

#endif
