#include "cli/selection/condition.h"

#include "cli/terminal.h"
#include "failure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The values that a column is compared with. */
typedef struct {
    const condition *rule;
    char *const *texts;
    long double *numbers; /* which hold any 64-bit integer */
    bool *seen;           /* whether each has been met in the column */
} operands;

static bool is_valid(const ms_column_info *info, int64_t k) {
    return !info->valid || (info->valid[k / 8] >> (k % 8) & 1);
}

static bool is_equality(comparison kind) {
    return kind == IS_EQUAL || kind == IS_UNEQUAL;
}

static bool holds(comparison kind, int order) {
    switch (kind) {
    case IS_LESS: return order < 0;
    case IS_AT_MOST: return order <= 0;
    case IS_GREATER: return order > 0;
    case IS_AT_LEAST: return order >= 0;
    default: return order == 0;
    }
}

/* A number is read in the column's own type, so that 0.1 equals what f32 makes of it. */
static ms_status parse_number(const ms_column_info *info, const char *text, long double *number,
                              ms_error *error) {
    double wide = 0, narrow = 0;
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        text = strcasecmp(text, "true") == 0 ? "1" : "0";
    TRY(ms_value_parse(text, MS_F64, &wide, error));
    if (info->kind == MS_REALS && info->width < (int)sizeof wide) {
        const ms_vector given = {&wide, 1, MS_F64, MS_HOST},
                        rounded = {&narrow, 1, info->width == 2 ? MS_F16 : MS_F32, MS_HOST};
        TRY(ms_vector_cast(&given, &rounded, error));
        TRY(ms_vector_cast(&rounded, &given, error));
    }
    const bool is_whole = info->kind != MS_REALS && !text[strspn(text, "+-0123456789")];
    *number = is_whole ? strtold(text, NULL) : wide;
    return isnan(*number)
               ? fail(error, MS_ERROR_ARGUMENT,
                      "'%s' stands for a missing value, which compares with nothing", text)
               : MS_OK;
}

/* `value` is item k as a double, which may have rounded it. */
static int compare_number(const ms_column_info *info, int64_t k, double value, long double number) {
    long double exact = value;
    if (info->kind == MS_SIGNED && info->width == sizeof(int64_t))
        exact = (long double)((const int64_t *)info->values)[k];
    else if (info->kind == MS_UNSIGNED && info->width == sizeof(uint64_t))
        exact = (long double)((const uint64_t *)info->values)[k];
    return (exact > number) - (exact < number);
}

static int compare_string(const ms_column_info *info, int64_t k, const char *text) {
    const size_t length = (size_t)(info->offsets[k + 1] - info->offsets[k]);
    const int order = strncmp((const char *)info->values + info->offsets[k], text, length);
    return order != 0 ? order : text[length] ? -1 : 0;
}

/* Sets `met` for the items of a column without categories. `values` has room for them. */
static ms_status test_values(const ms_column *column, const operands *given, double *values,
                             bool *met, ms_error *error) {
    ms_column_info info = {.size = sizeof info};
    TRY(ms_column_describe(column, &info, error));
    const bool strings = info.kind == MS_STRINGS;
    for (int64_t j = 0; !strings && j < given->rule->count; j++)
        TRY(parse_number(&info, given->texts[j], &given->numbers[j], error));
    TRY(strings ? MS_OK
                : ms_column_to_vector(column, &(ms_vector){values, info.count, MS_F64, MS_HOST},
                                      error));
    for (int64_t k = 0; k < info.count; k++) {
        for (int64_t j = 0;
             is_valid(&info, k) && (strings || !isnan(values[k])) && j < given->rule->count; j++) {
            const int order = strings ? compare_string(&info, k, given->texts[j])
                                      : compare_number(&info, k, values[k], given->numbers[j]);
            given->seen[j] |= order == 0 || !strings;
            met[k] |= holds(given->rule->kind, order);
        }
    }
    return MS_OK;
}

/* Categories are tested once each. Ordered ones compare by their places. */
static ms_status test_categories(const ms_column *column, const ms_column_info *info,
                                 const operands *given, double *values, bool *met,
                                 ms_error *error) {
    ms_column_info categories = {.size = sizeof categories};
    TRY(ms_column_describe(info->categories, &categories, error));
    const bool by_place = info->ordered && !is_equality(given->rule->kind);
    if (!info->ordered && !is_equality(given->rule->kind) && categories.kind == MS_STRINGS)
        return fail(error, MS_ERROR_ARGUMENT,
                    "its categories have no order: list those that you want, as in %s==[a, b]",
                    given->texts[-1]);
    condition rule = *given->rule;
    rule.kind = by_place ? IS_EQUAL : rule.kind;
    bool *chosen = met + info->count;
    TRY(test_values(info->categories, &(operands){&rule, given->texts, given->numbers, given->seen},
                    values, chosen, error));
    const bool *bound = memchr(chosen, true, (size_t)categories.count);
    if (by_place && !bound)
        return fail(error, MS_ERROR_INDEX, "'%s' is none of its ordered categories",
                    given->texts[0]);
    TRY(ms_column_to_vector(column, &(ms_vector){values, info->count, MS_I64, MS_HOST}, error));
    for (int64_t k = 0; k < info->count; k++) {
        int64_t code = 0;
        memcpy(&code, &values[k], sizeof code);
        met[k] = code >= 0 && (by_place ? holds(given->rule->kind,
                                                (chosen + code > bound) - (chosen + code < bound))
                                        : chosen[code]);
    }
    return MS_OK;
}

/* A string that the column lacks is most likely misspelt. */
static ms_status test_column(const ms_column *column, const operands *given, bool *kept,
                             ms_error *error) {
    ms_column_info info = {.size = sizeof info}, categories = {.size = sizeof categories};
    TRY(ms_column_describe(column, &info, error));
    TRY(info.categories ? ms_column_describe(info.categories, &categories, error) : MS_OK);
    const size_t room = (size_t)(info.count + categories.count) + 1;
    double *values = calloc(room, sizeof *values);
    bool *met = calloc(room, sizeof *met);
    ms_status status = !values || !met   ? fail_no_memory(error)
                       : info.categories ? test_categories(column, &info, given, values, met, error)
                                         : test_values(column, given, values, met, error);
    for (int64_t k = 0; status == MS_OK && k < info.count; k++)
        kept[k] &= met[k] != (given->rule->kind == IS_UNEQUAL);
    for (int64_t j = 0; status == MS_OK && is_equality(given->rule->kind) && j < given->rule->count;
         j++)
        if (!given->seen[j] && (info.categories ? categories.kind : info.kind) == MS_STRINGS)
            say("warning: no value of %s is '%s'", given->texts[-1], given->texts[j]);
    free(values);
    free(met);
    return status;
}

static ms_status apply(const term *parsed, const condition *rule, const ms_table *table, bool *kept,
                       ms_error *error) {
    const char *title = parsed->strings[rule->title];
    ms_column *column = NULL;
    TRY(ms_table_column(table, title, &column, error));
    const operands given = {rule, parsed->strings + rule->title + 1,
                            calloc((size_t)rule->count + 1, sizeof(long double)),
                            calloc((size_t)rule->count + 1, sizeof(bool))};
    const ms_status status = given.numbers && given.seen ? test_column(column, &given, kept, error)
                                                         : fail_no_memory(error);
    free(given.numbers);
    free(given.seen);
    ms_column_destroy(column);
    return status == MS_OK ? MS_OK
                           : fail(error, status, "the condition on %s: %s", title, error->message);
}

ms_status conditions_resolve(const term *parsed, const axis *along, index_set *selected,
                             ms_error *error) {
    const int64_t length = axis_length(along);
    const ms_table *table = NULL;
    TRY(ms_file_table(along->source->file, along->kind, &table, error));
    if (!table)
        return fail(error, MS_ERROR_INDEX,
                    "the %ss of %s have no table, so none with a column '%s'", axis_noun(along),
                    along->source->name, parsed->strings[0]);
    TRY(index_set_allocate(selected, length, error));
    bool *kept = malloc((size_t)length + 1);
    if (!kept)
        return fail_no_memory(error);
    memset(kept, true, (size_t)length);
    ms_status status = MS_OK;
    for (int k = 0; status == MS_OK && k < parsed->condition_count; k++)
        status = apply(parsed, &parsed->conditions[k], table, kept, error);
    for (int64_t k = 0; k < length; k++)
        if (kept[k])
            selected->list[selected->count++] = k;
    free(kept);
    return status;
}
