/* The items of a list in a text file, as people type it or a spreadsheet saves it. */
#pragma once

#include <matslice/names.h>

typedef enum { LIST_OF_INDICES, LIST_OF_BOOLEANS, LIST_OF_NAMES } list_kind;

typedef enum { NAMES_NEVER, NAMES_UNLESS_NUMBERS, NAMES_ALWAYS } names_policy;

typedef struct {
    const char *text;
    int64_t value; /* of an index or a boolean */
    int64_t line;
} list_item;

typedef struct {
    list_kind kind;
    int64_t count;
    list_item *items;
    char *words; /* of a line that holds the whole list */
} list_text;

/* The list borrows `lines`, which come from ms_names_read_items. Fails with MS_ERROR_INDEX if an
 * item could only be a name and the policy allows none. The caller frees the list, even if this
 * fails. */
ms_status list_text_parse(const ms_names *lines, names_policy policy, list_text *list,
                          ms_error *error);

void list_text_free(list_text *list);
