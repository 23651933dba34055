/* The values of single cells. */
#include "cpu/jobs.h"
#include "cpu/runs/search.h"

/* What a point costs, in values. */
enum { POINT_COST = 16 };

static void look_up_together(const ms_slice_job *job, ms_block_finder *finder, int64_t first,
                             int count) {
    const ms_region *region = &job->region;
    const int width = ms_width(region->matrix.dtype);
    ms_row rows[MS_SEARCHES];
    int64_t columns[MS_SEARCHES]; /* -1 if either index is bad */
    int32_t ranks[MS_SEARCHES];
    for (int n = 0; n < count; n++) {
        const int64_t i = ms_axis_at(&region->rows, first + n),
                      j = ms_axis_at(&region->cols, first + n);
        rows[n] = i < 0 ? (ms_row){0} : ms_find_row(finder, i, width);
        columns[n] = i < 0 ? -1 : j;
    }
    ms_rank_together(rows, columns, ranks, count);
    for (int n = 0; n < count; n++) {
        const bool found = ms_is_entry_of(&rows[n], ranks[n], columns[n]);
        const uint64_t absent = columns[n] < 0 ? ms_bad_index_bits(region->matrix.dtype) : 0;
        ms_bits_store(job->out, width, first + n,
                      found ? ms_bits_load(rows[n].values, width, ranks[n]) : absent);
    }
}

static void look_up_points(const void *state, ms_share share) {
    const ms_slice_job *job = state;
    ms_block_finder finder = {.matrix = &job->region.matrix};
    for (int64_t first = share.first; first < share.end; first += MS_SEARCHES)
        look_up_together(job, &finder, first, (int)ms_min(share.end - first, MS_SEARCHES));
    for (int64_t k = share.first; job->region.matrix.layouts & MS_PACKED_BLOCKS && k < share.end;
         k++)
        ms_look_up_packed(job, k, ms_width(job->region.matrix.dtype));
}

ms_status ms_cpu_lookup(const ms_cpu *cpu, const ms_slice_job *job) {
    (void)cpu;
    ms_parallel_for(job->region.rows.count, ms_grain(POINT_COST), look_up_points, job);
    return MS_OK;
}
