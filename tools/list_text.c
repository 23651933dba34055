/* A list has one item on each line. Numbers and booleans may instead all share one line, and may
 * have comment lines among them. A name is a whole line, since it may hold blanks and commas. */
#include "list_text.h"

#include "failure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS " \t,;"

/* Cuts `text` down to what stands between leading and trailing characters of `set`. */
static char *trim(char *text, const char *set) {
    text += strspn(text, set);
    size_t length = strlen(text);
    while (length > 0 && strchr(set, text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

/* Removes quotes as CSV writes them. */
static char *unquote(char *text) {
    const size_t length = strlen(text);
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return text;
    char *end = text;
    for (size_t k = 1; k < length - 1; k++) {
        *end++ = text[k];
        k += text[k] == '"' && text[k + 1] == '"';
    }
    *end = '\0';
    return text;
}

/* "3", and also "3.0" and the "3.000000000000000000e+00" of numpy.savetxt, but not "3.000", which
 * is three thousand in much of the world. */
static bool read_index(const char *text, int64_t *index) {
    char *end = NULL;
    *index = strtoll(text, &end, 10);
    if (end == text || !*end)
        return end != text;
    if (text[strspn(text, "+-.0123456789eE")] || strcmp(end, ".000") == 0)
        return false;
    const double real = strtod(text, &end);
    if (*end || real != trunc(real) || fabs(real) > 0x1p53)
        return false;
    *index = (int64_t)real;
    return true;
}

static bool read_boolean(const char *text, int64_t *value) {
    *value = strcasecmp(text, "true") == 0;
    return *value || strcasecmp(text, "false") == 0;
}

/* Copies the lines into the list's storage, and makes an item of each that is not blank. */
static void collect_lines(const ms_names *lines, list_text *list) {
    char *free_space = list->storage;
    list->count = 0;
    for (int64_t k = 0; k < ms_names_count(lines); k++) {
        char *copy = free_space;
        free_space = stpcpy(copy, ms_names_get(lines, k)) + 1;
        /* Spreadsheets pad a row with empty cells. */
        copy = trim(copy, SEPARATORS);
        if (*copy)
            list->items[list->count++] = (list_item){.text = copy, .line = k + 1};
    }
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
    list->count = 0;
    for (char *word = strtok_r(line.text, SEPARATORS "[]", &rest); word;
         word = strtok_r(NULL, SEPARATORS "[]", &rest))
        list->items[list->count++] = (list_item){.text = word, .line = line.line};
}

/* Returns the first item that is not of the kind that the first one is, or NULL. */
static const list_item *read_values(list_text *list) {
    list->kind = LIST_OF_INDICES;
    for (int64_t k = 0; k < list->count; k++) {
        list_item *item = &list->items[k];
        item->text = unquote(item->text);
        if (k == 0 && read_boolean(item->text, &item->value))
            list->kind = LIST_OF_BOOLEANS;
        if (!(list->kind == LIST_OF_BOOLEANS ? read_boolean : read_index)(item->text, &item->value))
            return item;
    }
    return NULL;
}

static ms_status allocate(const ms_names *lines, list_text *list, ms_error *error) {
    size_t bytes = 1, longest = 0;
    for (int64_t k = 0; k < ms_names_count(lines); k++) {
        const size_t length = strlen(ms_names_get(lines, k));
        bytes += length + 1;
        longest = length > longest ? length : longest;
    }
    *list = (list_text){
        .items = calloc((size_t)ms_names_count(lines) + longest / 2 + 1, sizeof *list->items),
        .storage = malloc(bytes)};
    return list->items && list->storage ? MS_OK : fail_no_memory(error);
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
    for (int64_t k = 0; k < list->count; k++)
        list->items[k].text = unquote(list->items[k].text);
    return MS_OK;
}

void list_text_free(list_text *list) {
    free(list->items);
    free(list->storage);
}
