/* The text of a selection, taken apart. What it means for a given matrix is in region.h. */
#pragma once

#include <matslice/selection.h>

typedef enum {
    TERM_RANGE,      /* 2:10:2, or nothing */
    TERM_INDICES,    /* 7 or [3,1,3] */
    TERM_NAMES,      /* "CD4" or ["CD4","CD8A"] */
    TERM_FILE,       /* @rows.txt */
    TERM_CONDITIONS, /* type==B & genes>200 */
} term_kind;

typedef enum { IS_EQUAL, IS_UNEQUAL, IS_LESS, IS_AT_MOST, IS_GREATER, IS_AT_LEAST } comparison;

/* A column is equal to a list if it is equal to any of its values. */
typedef struct {
    comparison kind;
    int64_t title; /* its place among the term's strings; the values follow it */
    int64_t count; /* of those */
} condition;

enum { MOST_CONDITIONS = 16 };

/* What stands on one side of the comma. */
typedef struct {
    term_kind kind;
    int64_t start, stop, step; /* MS_OPEN for a bound that is left out */
    int64_t count;             /* of indices or strings */
    int64_t *indices;
    char **strings; /* the names, the one path, or the words of the conditions */
    condition conditions[MOST_CONDITIONS];
    int condition_count;
} term;

typedef struct {
    term rows, cols;
} selection_terms;

/* Bad text is a wrong call, whose message points at the offending part. The caller frees the terms
 * even then. */
ms_status selection_parse(const char *text, selection_terms *terms, ms_error *error);
void selection_terms_free(selection_terms *terms);

/* An operand that is a list: one in brackets, or the path of a file with or without the "@". */
ms_status list_operand_parse(const char *text, term *list, ms_error *error);
void term_free(term *parsed);
