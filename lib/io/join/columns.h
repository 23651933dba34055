/* Matching the columns of many files by name. Each name is kept once, and files with the same names
 * in the same order share one map. */
#pragma once

#include "base/error.h"
#include "base/text/word_table.h"
#include "io/store/observer.h"

#include <stdatomic.h>

/* For each column of a file, its column in the matrix, or -1 if it is left out. */
typedef struct {
    atomic_llong owners;
    int32_t places[];
} ms_column_places;

/* Both accept NULL. */
ms_column_places *ms_column_places_share(ms_column_places *places);
void ms_column_places_release(ms_column_places *places);

/* All zeros is empty. */
typedef struct {
    ms_word_table names;
    ms_word_table spellings; /* each list as one word, made of the numbers of its names */
    ms_buffer lists;         /* the distinct ones */
    ms_buffer files;
    bool given; /* the first list is the caller's */
} ms_column_matcher;

/* Fixes the matrix's columns, before any file is added. */
ms_status ms_matcher_prescribe(ms_column_matcher *matcher, const ms_names *columns,
                               ms_error *error);

/* Adds a file, whose `names` may be NULL. Its name has to last until the matching is done. */
ms_status ms_matcher_add(ms_column_matcher *matcher, const char *file, int64_t cols,
                         const ms_names *names, ms_error *error);

/* Chooses the matrix's columns, once. Their `names` may be NULL. */
ms_status ms_matcher_match(ms_column_matcher *matcher, ms_join join, ms_file_observer observer,
                           int64_t *cols, ms_names **names, ms_error *error);

/* After that: the places of the nth file that was added, or NULL if its columns stay where they
 * are. They last as long as the matcher, unless they are shared. */
ms_column_places *ms_matcher_places(const ms_column_matcher *matcher, int64_t n);

void ms_matcher_free(ms_column_matcher *matcher);
