/* A list has one item on each line. Numbers and booleans may instead all share one line, and may
 * have comment lines among them. A name is a whole line, since it may hold blanks and commas. */
#include "cli/selection/list_text.h"

#include "failure.h"

#include <matslice/file.h>

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t,;[]\""

/* "3", and also "3.0" and the "3.000000000000000000e+00" of numpy.savetxt, but not "3.000", which
 * is three thousand in much of the world. */
static bool read_index(const char *text, int64_t *index) {
    const char *fraction = text + strspn(text, "+-0123456789");
    double real = 0;
    return !text[strspn(text, "+-.0123456789eE")] && strcmp(fraction, ".000") != 0 &&
           ms_value_parse(text, MS_I64, index, NULL) == MS_OK &&
           ms_value_parse(text, MS_F64, &real, NULL) == MS_OK && real == (double)*index;
}

static bool read_boolean(const char *text, int64_t *value) {
    *value = strcasecmp(text, "true") == 0;
    return *value || strcasecmp(text, "false") == 0;
}

static void collect_lines(const ms_names *lines, list_text *list) {
    list->count = 0;
    for (int64_t k = 0; k < ms_names_count(lines); k++)
        if (*ms_names_get(lines, k))
            list->items[list->count++] = (list_item){.text = ms_names_get(lines, k), .line = k + 1};
}

static void drop_comments(list_text *list) {
    int64_t kept = 0;
    for (int64_t k = 0; k < list->count; k++)
        if (list->items[k].text[0] != '#')
            list->items[kept++] = list->items[k];
    if (kept > 0) /* else they may be names, and are no indices */
        list->count = kept;
}

static void split_only_line(list_text *list) {
    const list_item line = list->items[0];
    char *rest = NULL;
    memcpy(list->words, line.text, strlen(line.text) + 1);
    list->count = 0;
    for (char *word = strtok_r(list->words, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest))
        list->items[list->count++] = (list_item){.text = word, .line = line.line};
}

/* Returns the first item that is not of the kind that the first one is, or NULL. */
static const list_item *read_values(list_text *list) {
    list->kind = LIST_OF_INDICES;
    for (int64_t k = 0; k < list->count; k++) {
        list_item *item = &list->items[k];
        if (k == 0 && read_boolean(item->text, &item->value))
            list->kind = LIST_OF_BOOLEANS;
        if (!(list->kind == LIST_OF_BOOLEANS ? read_boolean : read_index)(item->text, &item->value))
            return item;
    }
    return NULL;
}

static ms_status allocate(const ms_names *lines, list_text *list, ms_error *error) {
    size_t longest = 0;
    for (int64_t k = 0; k < ms_names_count(lines); k++) {
        const size_t length = strlen(ms_names_get(lines, k));
        longest = length > longest ? length : longest;
    }
    *list = (list_text){
        .items = calloc((size_t)ms_names_count(lines) + longest / 2 + 1, sizeof *list->items),
        .words = malloc(longest + 1)};
    return list->items && list->words ? MS_OK : fail_no_memory(error);
}

ms_status list_text_parse(const ms_names *lines, names_policy policy, list_text *list,
                          ms_error *error) {
    TRY(allocate(lines, list, error));
    if (policy != NAMES_ALWAYS) {
        collect_lines(lines, list);
        drop_comments(list);
        if (list->count == 1)
            split_only_line(list);
        const list_item *odd = read_values(list);
        if (!odd)
            return MS_OK;
        if (policy == NAMES_NEVER)
            return fail(error, MS_ERROR_INDEX, "line %" PRId64 ": '%.80s' is not %s", odd->line,
                        odd->text, list->kind == LIST_OF_BOOLEANS ? "true or false" : "an index");
    }
    collect_lines(lines, list);
    list->kind = LIST_OF_NAMES;
    return MS_OK;
}

void list_text_free(list_text *list) {
    free(list->items);
    free(list->words);
}
