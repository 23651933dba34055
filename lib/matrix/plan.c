/* A plan is an ordinary call whose jobs were noted down instead of run, and whose scope lives
 * on. */
#include "base/selector.h"
#include "matrix/scatter.h"
#include "matrix/slice.h"

#include <matslice/plan.h>

#include <stdlib.h>

struct ms_plan {
    ms_matrix *matrix;
    const char *operation;
    ms_conversion conversion;
    ms_step *steps;
    ms_live_lists live;
    ms_scope scope;
};

static ms_status begin(ms_call *call, ms_matrix *matrix, ms_plan *draft, ms_error *error) {
    MS_TRY(ms_call_begin(call, matrix->context, "plan", error));
    draft->matrix = matrix;
    call->next_step = &draft->steps;
    return MS_OK;
}

static ms_status keep(ms_call *call, const ms_plan *draft, ms_plan **result) {
    MS_TRY(ms_matrix_hold(call, draft->matrix));
    MS_TRY(ms_call_wait(call)); /* for the uploads: a graph may run on any stream */
    ms_plan *plan = malloc(sizeof *plan);
    if (!plan)
        return ms_fail_no_memory(call->error);
    *plan = *draft;
    plan->conversion = call->conversion;
    plan->live = call->live_lists;
    call->conversion = MS_CONVERTS_NOTHING;
    plan->matrix->plans++;
    ms_call_bequeath(call, &plan->scope);
    *result = plan;
    return MS_OK;
}

ms_status ms_plan_slice(ms_matrix *matrix, const ms_selection *selection,
                        const ms_slice_options *options, const ms_dense *out, ms_plan **plan,
                        ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(out, error);
    MS_REQUIRE(plan, error);
    if (out->location != MS_DEVICE)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a plan writes to a buffer on the device");
    ms_call call;
    ms_plan draft = {.operation = "slice"};
    MS_TRY(begin(&call, matrix, &draft, error));
    const ms_status status = ms_slice_into(&call, matrix, selection, options, out);
    return ms_call_end(&call, status == MS_OK ? keep(&call, &draft, plan) : status);
}

ms_status ms_plan_scatter(ms_matrix *table, const ms_vector *indices, const ms_dense *updates,
                          const ms_scatter_options *options, ms_plan **plan, ms_error *error) {
    MS_REQUIRE(table, error);
    MS_REQUIRE(indices, error);
    MS_REQUIRE(updates, error);
    MS_REQUIRE(plan, error);
    ms_call call;
    ms_plan draft = {.operation = "scatter"};
    MS_TRY(begin(&call, table, &draft, error));
    const ms_status status = ms_scatter(&call, table, indices, updates, options);
    return ms_call_end(&call, status == MS_OK ? keep(&call, &draft, plan) : status);
}

ms_status ms_plan_run(ms_plan *plan, ms_error *error) {
    MS_REQUIRE(plan, error);
    ms_call call;
    MS_TRY(ms_call_begin_capturable(&call, plan->matrix->context, plan->operation, error));
    call.conversion = plan->conversion;

    ms_status status = ms_call_report_fault(&call);
    for (int k = 0; k < plan->live.count && status == MS_OK; k++)
        status = ms_list_check(&plan->live.lists[k], plan->live.nouns[k], error);
    for (const ms_step *step = plan->steps; step && status == MS_OK; step = step->next)
        status = ms_call_enqueue(&call, &step->job, step->bytes);
    return ms_call_end(&call, status);
}

void ms_plan_destroy(ms_plan *plan) {
    if (!plan)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, plan->matrix->context);
    plan->matrix->plans--;
    ms_scope_unwind(&plan->scope, 0);
    free(plan);
    ms_call_end_destructor(&call);
}
