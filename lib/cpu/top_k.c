/* The largest cells of each row. A row's cells are listed and sorted, by sorts that keep ties. */
#include "base/buffer.h"
#include "base/sort.h"
#include "cpu/packed/pieces.h"
#include "cpu/runs/sharing.h"
#include "cpu/runs/transform.h"

/* What sorting an entry costs, in values. */
enum { SORT_COST = 16 };

typedef struct {
    const ms_top_k_job *job;
    atomic_bool *out_of_memory;
} ranking;

/* A thread's memory. */
typedef struct {
    ms_run_reader reader;
    ms_run_room room;
    ms_buffer cells, order, spare; /* of ms_key_value */
} workspace;

static double row_sum(const ms_top_k_job *job, ms_region row, workspace *work) {
    const ms_transform as_stored = {.from = job->transform.from, .to = MS_F64};
    if (job->normalization.all_columns)
        row.cols = ms_axis_range(0, row.matrix.cols, row.matrix.cols);
    double sum = 0;
    ms_reader_begin(&work->reader, &row, ms_tile_of_rows(&row, 0, 1), MS_READ_VALUES);
    while (ms_reader_next(&work->reader)) {
        const ms_run *run = &work->reader.run;
        if (run->count > 0)
            ms_run_transform(run, &as_stored, work->room.values.wide);
        for (int n = 0; n < run->count; n++)
            sum += work->room.values.wide[n];
    }
    return sum;
}

/* Each gets its position as the key, and its value. Those that a dense row leaves at zero stay so.
 */
static void list_cells(const ms_top_k_job *job, int64_t i, workspace *work) {
    ms_region row = job->region;
    row.rows = ms_axis_part(&row.rows, i, 1);
    ms_transform transform = job->transform;
    const bool normalizes = job->normalization.target != 0;
    const double factor = normalizes
                              ? ms_factor_to_sum(job->normalization.target, row_sum(job, row, work))
                          : transform.row_scale.data ? ms_reals_at(&transform.row_scale, i)
                                                     : 1;
    if (normalizes || transform.row_scale.data)
        transform.row_scale = (ms_reals){&factor, true};
    const int width = ms_width(transform.to);
    const uint64_t magnitude = ms_magnitude_mask(transform.to);
    ms_reader_begin(&work->reader, &row, ms_tile_of_rows(&row, 0, 1), MS_READ_ENTRIES);
    while (ms_reader_next(&work->reader)) {
        ms_run run = work->reader.run;
        ms_run_values values;
        ms_run_drop_zeros(&run, transform.from, &work->room);
        if (run.count > 0)
            ms_run_transform(&run, &transform, &values);
        for (int n = 0; n < run.count; n++) {
            const ms_key_value cell = {run.positions[n], ms_bits_load(&values, width, n)};
            if (cell.item & magnitude && ms_axis_at(&row.cols, cell.key) >= 0)
                ms_buffer_add(&work->cells, &cell, sizeof cell);
        }
    }
}

/* A key by which ms_sort puts the highest rank first. */
static int64_t falling(uint64_t rank) {
    return (int64_t)(~rank ^ (uint64_t)1 << 63);
}

/* Leaves in `order` the places among the cells of those that are taken, and returns their number.
 */
static int64_t choose(const ms_top_k_job *job, int64_t i, ms_key_value *cells, int64_t count,
                      ms_key_value *order, ms_key_value *spare) {
    ms_sort(cells, spare, count);
    for (int64_t n = 0; n < count; n++)
        order[n].item = (uint64_t)n;
    if (job->sample && count > job->k) {
        const uint64_t key = ms_sample_key(job, i);
        for (int64_t n = 0; n < count; n++)
            order[n].key = falling(ms_sample_rank(key, (int32_t)cells[n].key));
        ms_sort(order, spare, count);
        count = job->k;
        for (int64_t n = 0; n < count; n++)
            order[n].key = (int64_t)order[n].item;
        ms_sort(order, spare, count);
    }
    const ms_dtype dtype = job->transform.to;
    for (int64_t n = 0; n < count && ms_width(dtype) > 0; n++)
        order[n].key = falling(ms_value_rank(cells[order[n].item].item, dtype));
    ms_sort(order, spare, count);
    return ms_min(count, job->k);
}

static bool rank_row(const ms_top_k_job *job, int64_t i, workspace *work) {
    work->cells.bytes = 0;
    if (job->region.cols.count > 0)
        list_cells(job, i, work);
    ms_key_value *cells = (ms_key_value *)work->cells.data;
    const int64_t count = work->cells.bytes / (int64_t)sizeof *cells;
    ms_key_value *order = ms_buffer_resize(&work->order, count, sizeof *order),
                 *spare = ms_buffer_resize(&work->spare, count, sizeof *spare);
    if (work->cells.failed || !order || !spare)
        return false;
    const int64_t length = count > 0 ? choose(job, i, cells, count, order, spare) : 0;
    for (int64_t j = 0; j < length; j++)
        ms_top_k_store(job, i, j, cells[order[j].item].key, cells[order[j].item].item);
    for (int64_t j = length; j < job->k; j++)
        ms_top_k_store(job, i, j, -1, 0);
    ms_index_store(job->lengths, job->length_width, i, length);
    return true;
}

static void rank_rows(const void *state, ms_share share) {
    const ranking *self = state;
    workspace work;
    work.cells = work.order = work.spare = (ms_buffer){0};
    for (int64_t i = share.first; i < share.end; i++)
        if (!rank_row(self->job, i, &work))
            *self->out_of_memory = true;
    ms_buffer_free(&work.cells);
    ms_buffer_free(&work.order);
    ms_buffer_free(&work.spare);
}

static ms_status rank_plain(const ms_cpu *cpu, const ms_top_k_job *job) {
    atomic_bool out_of_memory = false;
    const ranking work = {job, &out_of_memory};
    if (job->region.cols.count == 0)
        rank_rows(&work, (ms_share){.end = job->region.rows.count});
    else
        MS_TRY(ms_for_rows(cpu, &job->region, (ms_costs){MS_ROW_COST + job->k, SORT_COST},
                           rank_rows, &work));
    return out_of_memory ? ms_fail_no_memory(cpu->error) : MS_OK;
}

static ms_status rank_piece(const ms_cpu *cpu, const void *whole, int64_t first,
                            const ms_region *region) {
    ms_top_k_job job = *(const ms_top_k_job *)whole;
    job.region = *region;
    job.first_row += first;
    job.positions = (char *)job.positions + first * job.position_stride * job.position_width;
    job.values = (char *)job.values + first * job.value_stride * ms_width(job.transform.to);
    job.lengths = (char *)job.lengths + first * job.length_width;
    job.transform.row_scale = ms_reals_from(job.transform.row_scale, first);
    return rank_plain(cpu, &job);
}

ms_status ms_cpu_top_k(const ms_cpu *cpu, const ms_top_k_job *job) {
    return job->region.matrix.layouts & MS_PACKED_BLOCKS
               ? ms_for_plain_pieces(cpu, &job->region, job->normalization.all_columns, rank_piece,
                                     job)
               : rank_plain(cpu, job);
}
