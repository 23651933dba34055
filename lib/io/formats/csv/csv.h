/* Tables of delimited text. */
#pragma once

#include "io/formats/contents.h"
#include "io/text/fields.h"

typedef struct {
    char separator; /* a space stands for any run of blanks */
    char decimal;
    bool grouped;   /* the other of '.' and ',' may separate thousands */
    bool row_names; /* the first field of a line is one */
    int64_t fields; /* in a line, not counting empty ones that pad it */
    ms_buffer text; /* a bool for each field: it goes to the row table. Empty if none does. */
    ms_text header; /* its `begin` is NULL if there is none */
    const char *body;

    /* From a .mtd file. */
    int64_t stated_rows, stated_cols; /* with no columns, the first lines have to tell */
    const ms_names *missing_words;
    bool fills_empty;
    double fill;
} ms_dialect;

static inline bool ms_field_is_text(const ms_dialect *dialect, int64_t k) {
    return k < dialect->text.bytes && dialect->text.data[k];
}

enum { MS_SAMPLE_LINES = 200 };

/* The first lines that are not idle. */
typedef struct {
    const ms_reading *reading;
    ms_text lines[MS_SAMPLE_LINES];
    int count;
    const char *begin; /* of the first line that may be a row */
} ms_sample;

typedef enum { MS_CELL_NUMBER, MS_CELL_EMPTY, MS_CELL_MISSING, MS_CELL_TEXT } ms_cell_kind;

/* Sets `number` unless the cell is text. */
ms_cell_kind ms_cell_read(const ms_dialect *dialect, ms_text cell, ms_number *number);

/* Whether it is text, or a word such as "na" or "none" that is missing only among numbers. */
bool ms_cell_is_word(const ms_dialect *dialect, ms_text cell);

/* Whether it is a number with a currency's sign or a per cent sign. */
bool ms_cell_is_amount(const ms_dialect *dialect, ms_text cell);

/* The field that the header's first title stands above. A short header lacks the corner. */
int64_t ms_first_titled_field(const ms_dialect *dialect);

/* Such as "id", "gene_id" or "GeneID", but not "lipid". */
bool ms_title_is_of_ids(ms_text title);

/* Those, and words such as "gene" or "sample" that commonly stand above row names. */
bool ms_title_is_of_names(ms_text title);

/* Whether the line is a comment, or has nothing but separators. */
bool ms_line_is_idle(ms_text line, char separator);

/* Whether it is such a line, and is no row of the table. */
bool ms_line_is_gap(const ms_dialect *dialect, ms_text line);

/* Works out what the options leave open. The caller frees `text`, even if this fails. */
ms_status ms_dialect_find(const ms_reading *reading, ms_dialect *dialect, ms_error *error);

/* Its second half, for a dialect that has its separator and its decimal mark. */
ms_status ms_dialect_find_layout(const ms_sample *seen, ms_dialect *dialect, ms_error *error);

/* A part of that, which sets `text`. The sample's rows begin at line `top`. */
ms_status ms_dialect_find_text_columns(const ms_sample *seen, int top, ms_dialect *dialect,
                                       ms_error *error);

/* featureCounts gives a gene's id, and five columns that describe it, before the counts. */
bool ms_header_is_of_feature_counts(const ms_dialect *dialect);

/* `dialect` has its fields from the .mtd file set, if there is one. */
ms_status ms_csv_read_as(const ms_reading *reading, ms_dialect *dialect, ms_contents *contents,
                         ms_error *error);
