/* The graph of a matrix, and running jobs on it. Jobs on graphs read and write at random, so unlike
 * others they have all of their memory on the device, or fail. It is the call's scope's. */
#pragma once

#include "matrix/matrix.h"

/* The pattern of a square matrix as it is stored. That of a single CSR block is used in place. */
ms_status ms_graph_of_matrix(ms_call *call, ms_matrix *matrix, ms_graph *graph);

/* Adds the reverse edges that the pattern lacks, and describes the result. Waits. */
ms_status ms_graph_make_symmetric(ms_call *call, ms_graph *graph, ms_graph_stats *stats);

ms_status ms_graph_run(ms_call *call, const ms_graph_job *work);

/* Runs a job that has a counter, and waits for that. */
ms_status ms_graph_run_scalar(ms_call *call, const ms_graph_job *work, int64_t *counter);
