#include "ops/align.h"

#include "matrix/names.h"
#include "ops/slice/slice.h"

static bool are_equal(const ms_names *a, const ms_names *b) {
    for (int64_t k = 0; a != b && k < ms_names_count(a); k++)
        if (strcmp(ms_names_get(a, k), ms_names_get(b, k)) != 0)
            return false;
    return true;
}

/* Sets order[k] to the place in `given` of wanted[k]. If that is no permutation it sets `flaw` to
 * the first k that shows so, and else to -1. */
static ms_status match(ms_call *call, const ms_names *wanted, const ms_names *given, int64_t *order,
                       int64_t *flaw) {
    const int64_t count = ms_names_count(wanted);
    bool *used = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *used, &used, call->error));
    memset(used, 0, (size_t)count * sizeof *used);
    for (*flaw = 0; *flaw < count; ++*flaw) {
        int64_t *place = &order[*flaw];
        MS_TRY(ms_names_place(given, ms_names_get(wanted, *flaw), place, call->error));
        if (*place < 0 || used[*place])
            return MS_OK;
        used[*place] = true;
    }
    *flaw = -1;
    return MS_OK;
}

static ms_status reorder(ms_call *call, ms_matrix **matrix, ms_names_kind axis,
                         const int64_t *order, int64_t count) {
    const ms_matrix *from = *matrix;
    const ms_resolved_selector listed = ms_selector_of_list(order, sizeof *order, count, count);
    const ms_resolved_selector rows =
        axis == MS_ROW_NAMES ? listed : ms_selector_of_range(0, from->rows, from->rows);
    const ms_resolved_selector cols =
        axis == MS_ROW_NAMES ? ms_selector_of_range(0, from->cols, from->cols) : listed;
    ms_query query;
    MS_TRY(ms_query_of(call, *matrix, &rows, &cols, from->dtype, &query));
    return ms_slice(call, &query, from->layout == MS_DENSE ? MS_DENSE : MS_CSR, matrix);
}

ms_status ms_align(ms_call *call, ms_matrix **matrix, ms_names_kind axis, const ms_names *wanted,
                   const char *what) {
    const char *noun = axis == MS_ROW_NAMES ? "row" : "column";
    const int64_t count = ms_names_count(wanted);
    ms_names *given = NULL;
    if (wanted)
        MS_TRY(ms_selected_names(call, (*matrix)->names[axis], NULL, &given));
    if (!given)
        return MS_OK;
    if (ms_names_count(given) != count)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "%s has %" PRId64 " %ss, but %" PRId64 " are needed", what,
                       ms_names_count(given), noun, count);
    if (are_equal(wanted, given))
        return MS_OK;
    int64_t *order = NULL, flaw = -1;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *order, &order, call->error));
    MS_TRY(match(call, wanted, given, order, &flaw));
    const bool numbered = ms_names_are_numbering(wanted) || ms_names_are_numbering(given);
    if (numbered && flaw < 0)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "the %ss of %s are numbered in another order: reorder them, or remove their "
                       "names (--by-position)",
                       noun, what);
    if (numbered)
        return MS_OK;
    if (flaw < 0)
        return reorder(call, matrix, axis, order, count);
    return ms_fail(call->error, MS_ERROR_SHAPE,
                   "the %s names of %s do not match: '%.80s' is %s; select the right %ss, or "
                   "remove the names (--by-position)",
                   noun, what, ms_names_get(wanted, flaw),
                   order[flaw] == MS_NAME_MISSING ? "missing" : "repeated", noun);
}

static ms_status align(ms_call *call, ms_matrix *matrix, ms_names_kind axis, const ms_names *names,
                       ms_matrix **aligned) {
    ms_matrix *made = matrix;
    MS_TRY(ms_align(call, &made, axis, names, "the matrix"));
    *aligned = NULL;
    return made == matrix ? MS_OK : ms_matrix_hand_over(made, aligned);
}

ms_status ms_matrix_align(ms_matrix *matrix, ms_names_kind axis, const ms_names *names,
                          ms_matrix **aligned, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(aligned, error);
    if (axis != MS_ROW_NAMES && axis != MS_COLUMN_NAMES)
        return ms_fail(error, MS_ERROR_ARGUMENT, "an axis is MS_ROW_NAMES or MS_COLUMN_NAMES");
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, NULL, error));
    return ms_call_end(&call, align(&call, matrix, axis, names, aligned));
}
