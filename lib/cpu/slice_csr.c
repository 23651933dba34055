/* CSR results. */
#include "base/sort.h"
#include "cpu/walk.h"

#include <stdlib.h>

/* Steps to the next entry that the result stores. */
static bool step_to_kept(const ms_slice_csr_job *job, ms_walk *walk, int64_t i) {
    const ms_transform *transform = &job->transform;
    while (ms_walk_step(walk)) {
        const bool dense_zero =
            walk->row.column_width == 0 &&
            !(ms_bits_load(walk->row.values, ms_width(transform->from), walk->entry) &
              ms_magnitude_mask(transform->from));
        if (!dense_zero && (!job->drop_zeros ||
                            ms_walk_bits(walk, transform, i) & ms_magnitude_mask(transform->to)))
            return true;
    }
    return false;
}

static bool is_plain(const ms_slice_csr_job *job) {
    return ms_axis_is_run(&job->region.cols) && ms_transform_moves(&job->transform);
}

/* The usual job, in a loop of its own: writes the entries from `begin` on, or with no `out` only
 * counts them. */
static inline __attribute__((always_inline)) int64_t pack_plain(const ms_slice_csr_job *job,
                                                                const ms_walk *walk,
                                                                const ms_block_view *out,
                                                                int64_t begin) {
    const ms_row row = walk->row;
    const ms_block_view to = out ? *out : (ms_block_view){0};
    const int width = ms_width(job->transform.to);
    const int32_t start = (int32_t)job->region.cols.start,
                  shift = row.column_width == 0 ? start : 0;
    const uint64_t mask = ms_magnitude_mask(job->transform.to);
    const bool keeps_zeros = row.column_width != 0 && !job->drop_zeros;
    int64_t place = begin;
    for (int32_t k = walk->next + shift, end = walk->end + shift; row.values && k < end; k++) {
        const uint64_t bits = ms_bits_load(row.values, width, k);
        const bool kept = keeps_zeros || (bits & mask) != 0;
        if (out && kept) {
            ms_index_store(to.columns, to.column_width, place, ms_row_column(&row, k) - start);
            ms_bits_store(to.values, width, place, bits);
        }
        place += kept;
    }
    return place - begin;
}

static int64_t count_row(const ms_slice_csr_job *job, int64_t i) {
    ms_walk walk = ms_walk_row(&job->region, i);
    if (walk.row.column_width != 0 && ms_axis_is_run(&job->region.cols) && !job->drop_zeros)
        return walk.end - walk.next;
    if (is_plain(job))
        return pack_plain(job, &walk, NULL, 0);
    int64_t count = 0;
    while (step_to_kept(job, &walk, i))
        count++;
    return count;
}

ms_status ms_cpu_count_entries(const ms_cpu *cpu, const ms_slice_csr_job *job) {
    (void)cpu;
#pragma omp parallel for schedule(guided) if (ms_region_is_large(&job->region))
    for (int64_t i = 0; i < job->region.rows.count; i++)
        job->offsets[i + 1] = count_row(job, i);
    *job->total = ms_cpu_scan(job->offsets, job->region.rows.count);
    return MS_OK;
}

/* `pairs` is NULL if the entries arrive in order, and else has room for twice the row. */
static void write_row(const ms_slice_csr_job *job, int64_t i, ms_key_value *pairs) {
    const ms_block_view out = job->out;
    const int width = ms_width(job->transform.to);
    const int64_t begin = job->offsets[i];
    ms_walk walk = ms_walk_row(&job->region, i);
    if (is_plain(job)) {
        (void)pack_plain(job, &walk, &out, begin);
        return;
    }
    int64_t count = 0;
    for (; step_to_kept(job, &walk, i); count++) {
        const uint64_t bits = ms_walk_bits(&walk, &job->transform, i);
        if (pairs) {
            pairs[count] = (ms_key_value){walk.position, bits};
        } else {
            ms_index_store(out.columns, out.column_width, begin + count, walk.position);
            ms_bits_store(out.values, width, begin + count, bits);
        }
    }
    if (!pairs)
        return;
    ms_sort(pairs, pairs + count, count);
    for (int64_t k = 0; k < count; k++) {
        ms_index_store(out.columns, out.column_width, begin + k, pairs[k].key);
        ms_bits_store(out.values, width, begin + k, pairs[k].item);
    }
}

ms_status ms_cpu_slice_csr(const ms_cpu *cpu, const ms_slice_csr_job *job) {
    const int64_t rows = job->region.rows.count;
    int64_t longest = 0;
    for (int64_t i = 0; i < rows && ms_slice_csr_sorts(job); i++)
        longest = ms_max(longest, job->offsets[i + 1] - job->offsets[i]);
    memcpy(job->out.offsets, job->offsets, (size_t)(rows + 1) * sizeof *job->offsets);
    bool out_of_memory = false;
#pragma omp parallel reduction(|| : out_of_memory) if (ms_region_is_large(&job->region))
    {
        ms_key_value *pairs = longest > 0 ? malloc(2 * (size_t)longest * sizeof *pairs) : NULL;
        out_of_memory = longest > 0 && !pairs;
#pragma omp for schedule(guided)
        for (int64_t i = 0; i < rows; i++)
            write_row(job, i, pairs);
        free(pairs);
    }
    return out_of_memory ? ms_fail_no_memory(cpu->error) : MS_OK;
}
