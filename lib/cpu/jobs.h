/* The CPU's jobs, which base/job.h describes. Those that return false ran out of memory. */
#ifndef MS_CPU_JOBS_H
#define MS_CPU_JOBS_H

#include "base/interrupt.h"
#include "base/job.h"
#include "base/threads.h"

void ms_cpu_slice(const ms_slice_job *job);
void ms_cpu_transpose(const ms_slice_job *job);
void ms_cpu_lookup(const ms_slice_job *job);

void ms_cpu_count(const ms_pack_job *job);
bool ms_cpu_pack(const ms_pack_job *job);

void ms_cpu_sum_rows(const ms_sum_job *job);
void ms_cpu_sum_columns(const ms_sum_job *job);

void ms_cpu_map_columns(const ms_map_job *job);
void ms_cpu_reindex(const ms_reindex_job *job);
void ms_cpu_check(const ms_check_job *job);
void ms_cpu_flip(const ms_flip_job *job);

void ms_cpu_fit(const ms_fit_job *job);
void ms_cpu_assign(const ms_assign_job *job);
void ms_cpu_merge_count(const ms_assign_job *job);
void ms_cpu_merge(const ms_assign_job *job);

ms_status ms_cpu_product(const ms_product_job *job, ms_interrupt *interrupt, ms_error *error);
bool ms_cpu_scatter(const ms_scatter_job *job);
bool ms_cpu_graph(const ms_graph_job *job);

void ms_cpu_cbow_start(const ms_cbow_job *job);
void ms_cpu_cbow(const ms_cbow_job *job);

/* Turns the `count` lengths from offsets[1] on into offsets, and returns the last. */
int64_t ms_cpu_scan(int64_t *offsets, int64_t count);

#endif
