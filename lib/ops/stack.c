/* Stacks: matrices that share the blocks of their parts. */
#include "table/stack.h"
#include "base/arrays.h"
#include "matrix/names.h"
#include "ops/align.h"
#include "ops/transpose/by_column.h"

#include <stdio.h>

static ms_status check_part(ms_call *call, const ms_matrix *first, const ms_matrix *part,
                            const char *what) {
    if (!part)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "%s of the stack is NULL", what);
    MS_TRY(ms_matrix_check_context(call, part));
    if (part->cols != first->cols)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "%s has %" PRId64 " columns, but the first has %" PRId64, what, part->cols,
                       first->cols);
    if (part->dtype != first->dtype)
        return ms_fail(call->error, MS_ERROR_TYPE, "%s is %s, but the first is %s", what,
                       ms_dtype_name(part->dtype), ms_dtype_name(first->dtype));
    for (int64_t k = 0; k < part->slot_count; k++)
        if (part->slots[k].block->writers > 0)
            return ms_fail(call->error, MS_ERROR_STATE,
                           "%s has a writable lease or a scatter plan: end that first", what);
    return MS_OK;
}

/* A stack has the kinds of names that all of its parts have. */
static ms_status name_stack(ms_call *call, ms_matrix *stack, ms_matrix *const *parts, int64_t count,
                            const ms_names *columns) {
    ms_names **lists = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof(ms_names *), &lists, call->error));
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++) {
        int64_t named = 0;
        while (named < count && (lists[named] = parts[named]->names[kind]))
            named++;
        if (named == count && kind == MS_COLUMN_NAMES)
            stack->names[kind] = ms_names_share(columns);
        else if (named == count)
            MS_TRY(ms_names_join(lists, count, &stack->names[kind], call->error));
    }
    return MS_OK;
}

/* The parts have their columns in one order. */
static ms_status join_tables(ms_call *call, ms_matrix *stack, ms_matrix *const *parts,
                             int64_t count) {
    ms_table_part *tables = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *tables, &tables, call->error));
    for (int64_t k = 0; k < count; k++)
        tables[k] = (ms_table_part){parts[k]->tables[MS_ROW_NAMES], parts[k]->rows, NULL};
    MS_TRY(ms_tables_stack(tables, count, &stack->tables[MS_ROW_NAMES], call->error));
    ms_table_settle(stack->tables[MS_ROW_NAMES]);
    for (int64_t k = 0; k < count; k++)
        tables[k] = (ms_table_part){parts[k]->tables[MS_COLUMN_NAMES], stack->cols, NULL};
    return ms_tables_merge(tables, count, stack->cols, &stack->tables[MS_COLUMN_NAMES],
                           call->error);
}

/* The first part that has real names for its columns sets their order. */
static ms_status stack_parts(ms_call *call, ms_matrix *const *parts, int64_t count,
                             ms_matrix **result) {
    ms_matrix *stack = NULL, **aligned = NULL;
    ms_names *columns = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof(ms_matrix *), &aligned, call->error));
    MS_TRY(ms_matrix_begin(call, parts[0]->cols, parts[0]->dtype, parts[0]->layout, &stack));
    for (int64_t k = 0; k < count; k++) {
        char what[32];
        (void)snprintf(what, sizeof what, "part %" PRId64, k);
        ms_matrix *part = parts[k];
        MS_TRY(check_part(call, stack, part, what));
        MS_TRY(ms_align(call, &part, MS_COLUMN_NAMES, columns, what));
        MS_TRY(ms_shape_check(stack->rows + part->rows, stack->cols, call->error));
        MS_TRY(ms_matrix_turn(call, part));
        MS_TRY(ms_matrix_append_all(call, stack, part));
        if (part->names[MS_COLUMN_NAMES] && (!columns || ms_names_are_numbering(columns)))
            MS_TRY(ms_selected_names(call, part->names[MS_COLUMN_NAMES], NULL, &columns));
        aligned[k] = part;
    }
    MS_TRY(name_stack(call, stack, parts, count, columns));
    MS_TRY(join_tables(call, stack, aligned, count));
    return ms_matrix_hand_over(stack, result);
}

ms_status ms_matrix_stack(ms_matrix *const *parts, int64_t count, ms_matrix **matrix,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    if (count < 1)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a stack needs at least one part");
    MS_REQUIRE(parts, error);
    MS_REQUIRE(parts[0], error);
    ms_call call;
    MS_TRY(
        ms_call_begin_on(&call, parts[0]->context, (ms_operands){.reads_any = true}, NULL, error));
    return ms_call_end(&call, stack_parts(&call, parts, count, matrix));
}
