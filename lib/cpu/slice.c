/* Dense results. */
#include "cpu/packed/pieces.h"
#include "cpu/runs/sharing.h"
#include "cpu/runs/transform.h"

#include <stdlib.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* A piece of a row is cleared and then filled, so it should stay in the cache in between. */
enum { PIECE_CELLS = 1 << 15 };

/* A result of this size is larger than the caches, and a piece with a cell this rarely needs
 * none. */
enum { UNCACHED_BYTES = 32 << 20, CELLS_PER_RARE_ENTRY = 256 };

typedef struct {
    const ms_slice_job *job;
    const char *background; /* a row with no entries, or NULL if that is all zeros */
    int64_t width;          /* of the result's values */
} slicing;

static char *cell_at(const slicing *self, int64_t i, int64_t j) {
    return (char *)self->job->out + (i * self->job->out_stride + j) * self->width;
}

/* Ordinary stores would first read every line that they are about to overwrite. */
static void clear_past_caches(char *bytes, int64_t count) {
#ifdef __SSE2__
    enum { LINE = 64 };
    const int64_t head = ms_min((int64_t)(-(uintptr_t)bytes % LINE), count),
                  body = (count - head) / LINE * LINE;
    memset(bytes, 0, (size_t)head);
    for (int64_t at = head; at < head + body; at += (int64_t)sizeof(__m128i))
        _mm_stream_si128((__m128i *)(bytes + at), _mm_setzero_si128());
    _mm_sfence();
    bytes += head + body;
    count -= head + body;
#endif
    memset(bytes, 0, (size_t)count);
}

/* Prepares a tile for about `entries` entries. */
static void write_background(const slicing *self, ms_tile tile, int64_t entries) {
    const ms_region *region = &self->job->region;
    int64_t rows = tile.end_row - tile.first_row, cells = tile.end - tile.first;
    const bool rare = (entries + rows) * CELLS_PER_RARE_ENTRY <= rows * cells &&
                      region->rows.count * region->cols.count * self->width >= UNCACHED_BYTES;
    if (!self->background && cells == self->job->out_stride && rows > 0) {
        cells *= rows;
        rows = 1;
    }
    for (int64_t r = 0; r < rows; r++) {
        char *out = cell_at(self, tile.first_row + r, tile.first);
        if (self->background)
            memcpy(out, self->background + tile.first * self->width, (size_t)(cells * self->width));
        else if (rare)
            clear_past_caches(out, cells * self->width);
        else
            memset(out, 0, (size_t)(cells * self->width));
    }
}

MS_IN_CALLER void place_values(const slicing *self, const ms_run *run, const void *values,
                               int width) {
    const int32_t *positions = run->positions;
    for (int r = 0; r < run->rows; r++) {
        char *out = cell_at(self, run->first_row + r, 0);
        const int begin = run->starts[r], end = run->starts[r + 1];
        if (run->dense)
            memcpy(out + (int64_t)run->first_position * width,
                   (const char *)values + (int64_t)begin * width,
                   (size_t)(end - begin) * (size_t)width);
        else
            for (int k = begin; k < end; k++)
                ms_bits_store(out, width, positions[k], ms_bits_load(values, width, k));
    }
}

static void write_run(const slicing *self, const ms_run *run) {
    const ms_transform *transform = &self->job->transform;
    if (run->dense && (run->rows == 1 || run->starts[1] == self->job->out_stride)) {
        ms_run_transform(run, transform, cell_at(self, run->first_row, run->first_position));
    } else if (ms_transform_moves(transform)) {
        MS_WITH_WIDTH(self->width, place_values, self, run, run->values);
    } else {
        ms_run_values values;
        ms_run_transform(run, transform, &values);
        MS_WITH_WIDTH(self->width, place_values, self, run, &values);
    }
}

/* Long stretches of dense rows that stay as they are need no runs. */
static bool copy_tile(const slicing *self, ms_tile tile) {
    const ms_region *region = &self->job->region;
    if (!region->matrix.dense || region->rows.fault || !ms_axis_is_run(&region->cols) ||
        !ms_transform_moves(&self->job->transform) || tile.end - tile.first < MS_RUN_ENTRIES)
        return false;
    ms_block_finder finder = {.matrix = &region->matrix};
    for (int64_t i = tile.first_row; i < tile.end_row; i++) {
        const char *row =
            ms_find_row(&finder, ms_axis_at(&region->rows, i), (int)self->width).values;
        memcpy(cell_at(self, i, tile.first), row + (region->cols.start + tile.first) * self->width,
               (size_t)((tile.end - tile.first) * self->width));
    }
    return true;
}

static void slice_tile(const slicing *self, ms_tile tile) {
    const ms_slice_job *job = self->job;
    if (copy_tile(self, tile))
        return;
    const bool placed = !job->region.matrix.dense || job->region.rows.fault ||
                        ms_transform_reads_positions(&job->transform);
    ms_run_reader reader;
    ms_reader_begin(&reader, &job->region, tile, placed ? MS_READ_ENTRIES : MS_READ_VALUES);
    while (ms_reader_next(&reader)) {
        const ms_run *run = &reader.run;
        tile.end_row = run->first_row + run->rows; /* the rows that no earlier run has had */
        if (!run->dense)
            write_background(self, tile, run->count);
        tile.first_row = tile.end_row;
        if (run->count > 0)
            write_run(self, run);
    }
}

static void slice_rows(const void *state, ms_share share) {
    const slicing *self = state;
    slice_tile(self, ms_tile_of_rows(&self->job->region, share.first, share.end));
}

static void slice_pieces(const void *state, ms_share share) {
    const slicing *self = state;
    const int64_t cols = self->job->region.cols.count, pieces = ms_divide_up(cols, PIECE_CELLS);
    for (int64_t k = share.first; k < share.end; k++) {
        const int64_t i = k / pieces, first = k % pieces * PIECE_CELLS;
        slice_tile(self, (ms_tile){i, i + 1, first, ms_min(first + PIECE_CELLS, cols)});
    }
}

static void mark_bad_indices(const ms_slice_job *job) {
    const ms_region *region = &job->region;
    const int width = ms_width(job->transform.to);
    const uint64_t bits = ms_bad_index_bits(job->transform.to);
    for (int64_t i = 0; region->rows.fault && i < region->rows.count; i++)
        if (ms_axis_at(&region->rows, i) < 0)
            for (int64_t j = 0; j < region->cols.count; j++)
                ms_bits_store(job->out, width, i * job->out_stride + j, bits);
    for (int64_t j = 0; region->cols.fault && j < region->cols.count; j++)
        if (ms_axis_at(&region->cols, j) < 0)
            for (int64_t i = 0; i < region->rows.count; i++)
                ms_bits_store(job->out, width, i * job->out_stride + j, bits);
}

static ms_status slice(const ms_cpu *cpu, const ms_slice_job *job) {
    const ms_region *region = &job->region;
    const int64_t cols = region->cols.count, width = ms_width(job->transform.to);
    char *background = NULL;
    if (ms_transform_fills(&job->transform) && (!region->matrix.dense || region->rows.fault)) {
        if (!(background = malloc((size_t)ms_times(cols, width))))
            return ms_fail_no_memory(cpu->error);
        ms_transform_background(&job->transform, cols, background);
    }
    const slicing work = {job, background, width};
    ms_status status = MS_OK;
    if (cols > PIECE_CELLS && ms_region_has_strips(region))
        ms_parallel_for(region->rows.count * ms_divide_up(cols, PIECE_CELLS), ms_grain(PIECE_CELLS),
                        slice_pieces, &work);
    else
        status = ms_for_rows(cpu, region, (ms_costs){MS_ROW_COST + cols, !region->matrix.dense},
                             slice_rows, &work);
    free(background);
    const ms_fault *fault = region->rows.fault ? region->rows.fault : region->cols.fault;
    if (fault && fault->raised)
        mark_bad_indices(job);
    return status;
}

static ms_status slice_plain(const ms_cpu *cpu, const ms_slice_job *job) {
    if (job->normalization.target == 0)
        return slice(cpu, job);
    double *factors = malloc((size_t)job->region.rows.count * sizeof *factors);
    if (!factors)
        return ms_fail_no_memory(cpu->error);
    const ms_reduce_job sums =
        ms_normalizing_job(&job->region, &job->transform, &job->normalization, factors);
    ms_slice_job scaled = *job;
    scaled.transform.row_scale = (ms_reals){factors, true};
    ms_status status = ms_cpu_reduce(cpu, &sums);
    if (status == MS_OK)
        status = slice(cpu, &scaled);
    free(factors);
    return status;
}

static ms_status slice_piece(const ms_cpu *cpu, const void *whole, int64_t first,
                             const ms_region *region) {
    ms_slice_job job = *(const ms_slice_job *)whole;
    job.region = *region;
    job.out = (char *)job.out + first * job.out_stride * ms_width(job.transform.to);
    job.transform.row_scale = ms_reals_from(job.transform.row_scale, first);
    return slice_plain(cpu, &job);
}

ms_status ms_cpu_slice(const ms_cpu *cpu, const ms_slice_job *job) {
    if (job->region.cols.count == 0)
        return MS_OK;
    return job->region.matrix.layouts & MS_PACKED_BLOCKS
               ? ms_for_plain_pieces(cpu, &job->region, job->normalization.all_columns, slice_piece,
                                     job)
               : slice_plain(cpu, job);
}
