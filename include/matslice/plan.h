/* Plans: operations prepared once, to be run many times or captured in a CUDA graph.
 *
 * A graph bakes in addresses, so a plan holds every block that it can reach where it is, and owns
 * its scratch. While the stream is capturing, ms_plan_run is the only operation allowed; the others
 * fail with MS_ERROR_STATE. Arguments on the device are read anew by every run and must outlive the
 * plan; those on the host are copied when it is made. While a matrix has a plan, a write that
 * would replace one of its blocks (one that is CSR, or shared) fails with MS_ERROR_STATE. */
#ifndef MATSLICE_PLAN_H
#define MATSLICE_PLAN_H

#include <matslice/slice.h>
#include <matslice/update.h>

typedef struct ms_plan ms_plan;

/* Prepares ms_matrix_slice_into for an `out` on the device. A prepared selector must outlive the
 * plan. The caller owns the plan. Waits. It fails as the operation itself would. */
MS_API ms_status ms_plan_slice(ms_matrix *matrix, const ms_selection *selection,
                               const ms_slice_options *options, const ms_dense *out, ms_plan **plan,
                               ms_error *error);

/* Prepares ms_matrix_scatter, but not for a table that a GPU context borrows from the host.
 * The caller owns the plan. Waits. It fails as the operation itself would. */
MS_API ms_status ms_plan_scatter(ms_matrix *table, const ms_vector *indices,
                                 const ms_dense *updates, const ms_scatter_options *options,
                                 ms_plan **plan, ms_error *error);

/* Enqueues the operation on the context's current stream. Never allocates or waits. A bad
 * index is reported as ms_select_list describes. */
MS_API ms_status ms_plan_run(ms_plan *plan, ms_error *error);

/* Graphs that captured the plan must have finished, or be ordered before the context's stream. */
MS_API void ms_plan_destroy(ms_plan *plan);

#endif
