#include "cli/paths.h"

#include "failure.h"

#include <matslice/names.h>

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* `member` is empty, or begins with its colon. */
static ms_status add(path_list *paths, const char *path, const char *member, ms_error *error) {
    if (paths->count == paths->capacity) {
        const int64_t capacity = 2 * paths->capacity + 1;
        char **items = realloc(paths->items, (size_t)capacity * sizeof *items);
        if (!items)
            return fail_no_memory(error);
        paths->items = items;
        paths->capacity = capacity;
    }
    if (asprintf(&paths->items[paths->count], "%s%s", path, member) < 0)
        return fail_no_memory(error);
    paths->count++;
    return MS_OK;
}

typedef struct {
    char text[PATH_MAX];
} file_part;

static file_part before(const char *operand, const char *member) {
    file_part file;
    (void)snprintf(file.text, sizeof file.text, "%.*s", (int)(member - operand), operand);
    return file;
}

/* The places where an operand could divide into FILE and :member are its colons and its end. */
static const char *next_division(const char *from) {
    return *from ? from + 1 + strcspn(from + 1, ":") : NULL;
}

static bool names_a_file(const char *operand) {
    for (const char *member = operand; (member = next_division(member));)
        if (access(before(operand, member).text, F_OK) == 0)
            return true;
    return false;
}

static int compare_versions(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* In the same order in every locale, with part-2 before part-10. */
static ms_status add_matches(path_list *paths, const char *operand, ms_error *error) {
    for (const char *member = operand; (member = next_division(member));) {
        glob_t found = {0};
        const int result = glob(before(operand, member).text, GLOB_NOSORT, NULL, &found);
        ms_status status = result == GLOB_NOSPACE ? fail_no_memory(error) : MS_OK;
        if (result == 0)
            qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_versions);
        for (size_t k = 0; status == MS_OK && k < found.gl_pathc; k++)
            status = add(paths, found.gl_pathv[k], member, error);
        globfree(&found);
        if (result != GLOB_NOMATCH)
            return status;
    }
    return fail(error, MS_ERROR_IO, "%s: no file has that name, or matches it", operand);
}

static ms_status add_lines(path_list *paths, const char *list, ms_error *error) {
    ms_names *lines = NULL;
    TRY(ms_names_read(list, &lines, error));
    const int64_t had = paths->count;
    ms_status status = MS_OK;
    for (int64_t k = 0; status == MS_OK && k < ms_names_count(lines); k++) {
        const char *line = ms_names_get(lines, k);
        if (line[strspn(line, " \t")])
            status = add(paths, line, "", error);
    }
    ms_names_destroy(lines);
    TRY(status);
    return paths->count > had ? MS_OK : fail(error, MS_ERROR_FORMAT, "%s: it lists no files", list);
}

ms_status paths_add_operand(path_list *paths, const char *operand, ms_error *error) {
    const bool listed = operand[0] == '@';
    if ((!listed && !strpbrk(operand, "*?[")) || names_a_file(operand))
        return add(paths, operand, "", error);
    paths->expanded = true;
    return listed ? add_lines(paths, operand + 1, error) : add_matches(paths, operand, error);
}

void paths_free(path_list *paths) {
    for (int64_t k = 0; k < paths->count; k++)
        free(paths->items[k]);
    free(paths->items);
}
