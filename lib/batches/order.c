#include "batches/order.h"

#include "base/random.h"
#include "base/sort.h"

#include <stdlib.h>

/* A window of 64 runs is 256 MiB, and every batch draws on 64 places in the file. Rows that stay in
 * order only have to be read a little ahead: a run for each thread, and at least a few. */
enum { SHUFFLED_WINDOW_RUNS = 64, LEAST_ORDERED_WINDOW_RUNS = 4 };

/* So many short runs, of 256 KiB, count as one for the size of a window. */
enum { SHORT_RUNS_PER_RUN = 16 };

/* A window of draws holds a run of each stratum beside those that it uses up. Shorter windows, and
 * half as many strata as runs, keep two windows within the memory that they take without weights.
 */
enum { DRAWN_WINDOWS_PER_WINDOW = 4, WINDOW_RUNS_PER_STRATUM = 2 };

/* A key for each seed, epoch and purpose. Seeds promise an order, so nothing here may change. */
static uint64_t shuffle_key(uint64_t seed, int64_t epoch, int64_t purpose) {
    const uint64_t epoch_key = ms_draw(ms_draw(seed, 1) ^ (uint64_t)epoch, 1);
    return ms_draw(epoch_key ^ (uint64_t)purpose, 1);
}

static void take_share(ms_order *order, const ms_batches_options *options) {
    const int64_t total = order->rows.count, ranks = options->world_size;
    const int64_t least = total / ranks, most = ms_divide_up(total, ranks);
    const int64_t size = options->batch_rows;
    order->batch_count = options->drop_last ? least / size : ms_divide_up(most, size);
    order->batch_rows = ms_clamp(most, 1, size);
    order->share_first = options->rank * least + ms_min(options->rank, total % ranks);
    order->share_rows = least + (options->rank < total % ranks);
    if (!options->drop_last && order->batch_count > 0)
        order->share_rows = ms_max(order->share_rows, (order->batch_count - 1) * size + 1);
}

static ms_status sort_rows(ms_call *call, ms_axis *rows) {
    if (!rows->list) {
        rows->start += (rows->count - 1) * rows->step;
        rows->step = -rows->step;
        return MS_OK;
    }
    int64_t *sorted = NULL;
    ms_key_value *pairs = NULL;
    MS_TRY(ms_scope_host(&call->scope, rows->count, sizeof *sorted, &sorted, call->error));
    const int64_t mark = ms_call_mark(call);
    MS_TRY(ms_scope_host(&call->scope, 2 * rows->count, sizeof *pairs, &pairs, call->error));
    for (int64_t k = 0; k < rows->count; k++)
        pairs[k] = (ms_key_value){ms_axis_given(rows, k), 0};
    ms_sort(pairs, pairs + rows->count, rows->count);
    for (int64_t k = 0; k < rows->count; k++)
        sorted[k] = pairs[k].key;
    ms_call_unwind(call, mark);
    rows->list = sorted;
    rows->list_width = sizeof *sorted;
    return MS_OK;
}

static bool starts_run(const ms_slot *slot) {
    return slot->origin == MS_SLOT_STARTS_RUN || slot->origin == MS_SLOT_STARTS_SHORT_RUN;
}

/* The mean rows of the runs that come from sources, or 0 if there are none. `per_run` gets how many
 * of those make up a run of the usual size. */
static int64_t source_run_rows(const ms_matrix *matrix, int64_t *per_run) {
    int64_t rows = 0, runs = 0, shares = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_slot *slot = &matrix->slots[k];
        rows += slot->origin == MS_SLOT_FROM_MEMORY ? 0 : slot->block->shape.rows;
        runs += starts_run(slot);
        shares += slot->origin == MS_SLOT_STARTS_RUN ? SHORT_RUNS_PER_RUN : starts_run(slot);
    }
    *per_run = runs > 0 ? runs * SHORT_RUNS_PER_RUN / shares : 1;
    return runs > 0 ? ms_divide_up(rows, runs) : 0;
}

/* Bounds the runs that hold any of the sorted `rows`, and counts them. Rows in memory, which a
 * stack may have among those of sources, start a run at every multiple of `run_rows`. */
static int64_t bound_runs(const ms_matrix *matrix, const ms_axis *rows, int64_t run_rows,
                          int64_t *bounds) {
    int64_t count = 0;
    bounds[0] = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_slot *slot = &matrix->slots[k];
        const bool in_memory = slot->origin == MS_SLOT_FROM_MEMORY;
        const int64_t end =
            slot->first_row + (in_memory ? slot->block->shape.rows : starts_run(slot));
        for (int64_t row = ms_round_up(slot->first_row, in_memory ? run_rows : 1); row < end;
             row += run_rows) {
            const int64_t bound = ms_axis_rank(rows, row);
            if (bound > bounds[count] && bound < rows->count)
                bounds[++count] = bound;
        }
    }
    bounds[++count] = rows->count;
    return count;
}

/* Rows in memory need no windows, and rows of a source in the caller's own order can have none. */
static ms_status cut_windows(ms_call *call, const ms_matrix *matrix,
                             const ms_resolved_selector *resolved,
                             const ms_batches_options *options, ms_order *order) {
    int64_t per_run = 1;
    const int64_t run_rows = source_run_rows(matrix, &per_run), total = resolved->count;
    order->window_batches = 1;
    order->reads_ahead = run_rows > 0 && total > 0 && (options->shuffle || resolved->rising);
    if (!order->reads_ahead)
        return MS_OK;
    ms_axis sorted = resolved->host;
    int64_t *bounds = NULL;
    if (!resolved->rising)
        MS_TRY(sort_rows(call, &sorted));
    MS_TRY(ms_scope_host(&call->scope, matrix->slot_count + matrix->rows / run_rows + 2,
                         sizeof *bounds, &bounds, call->error));
    const int64_t runs = bound_runs(matrix, &sorted, run_rows, bounds);
    const int64_t ordered_runs =
        ms_clamp(call->context->threads, LEAST_ORDERED_WINDOW_RUNS, SHUFFLED_WINDOW_RUNS);
    const int64_t usual =
        ms_times(per_run * (options->shuffle ? SHUFFLED_WINDOW_RUNS : ordered_runs),
                 ms_divide_up(total, runs));
    const int64_t wanted = ms_min(options->window_rows > 0 ? options->window_rows : usual, total);
    order->window_batches = ms_divide_up(wanted, order->batch_rows);
    if (options->shuffle && order->window_batches * order->batch_rows < total) {
        order->rows = sorted;
        order->run_bounds = bounds;
        order->run_count = runs;
    }
    return MS_OK;
}

static int64_t sequence_length(const ms_order *order) {
    return order->run_bounds ? order->run_count : order->rows.count;
}

static uint64_t mix(uint64_t hash, int64_t number) {
    return ms_draw(hash ^ (uint64_t)number, 1);
}

/* Users store it, so nothing here may change. It is cut to what a double holds, for JSON's sake. */
static int64_t hash_order(const ms_order *order) {
    const ms_axis *rows = &order->rows;
    uint64_t hash = mix(0, rows->count);
    /* A range is known by its first two rows. */
    for (int64_t k = 0; k < (rows->list ? rows->count : ms_min(rows->count, 2)); k++)
        hash = mix(hash, ms_axis_given(rows, k));
    for (int64_t k = 0; k < order->run_count; k++)
        hash = mix(hash, order->run_bounds[k]);
    for (int64_t k = 0; order->draws.before && k < rows->count; k++)
        hash = mix(hash, order->draws.before[k + 1]);
    return (int64_t)((order->run_bounds ? mix(hash, order->window_batches) : hash) >> 11);
}

static ms_status weigh_rows(ms_call *call, const ms_batches_options *options, ms_order *order) {
    const ms_weighting weighting = {options->weights, options->balance};
    MS_TRY(ms_draws_make(call, &weighting, &order->rows, &order->draws));
    if (!order->run_bounds)
        return MS_OK;
    const int64_t window_runs = order->window_batches * order->batch_rows /
                                ms_divide_up(order->rows.count, order->run_count);
    order->window_batches = ms_divide_up(order->window_batches, DRAWN_WINDOWS_PER_WINDOW);
    return ms_draws_stratify(call, &weighting, &order->rows, order->run_bounds, order->run_count,
                             ms_max(window_runs / WINDOW_RUNS_PER_STRATUM, 1), &order->draws);
}

ms_status ms_order_make(ms_call *call, const ms_matrix *matrix, const ms_resolved_selector *rows,
                        const ms_batches_options *options, ms_order *order) {
    *order = (ms_order){.rows = rows->host, .seed = options->seed, .epoch = -1};
    take_share(order, options);
    MS_TRY(cut_windows(call, matrix, rows, options, order));
    MS_TRY(options->weights.data || options->balance ? weigh_rows(call, options, order) : MS_OK);
    order->hash = hash_order(order);
    order->window_capacity =
        ms_min((order->window_batches + 1) * order->batch_rows, order->share_rows);
    if (!options->shuffle || order->draws.before)
        return MS_OK;
    return ms_scope_host(&call->scope, sequence_length(order), sizeof *order->sequence,
                         &order->sequence, call->error);
}

static void list_rows(const ms_order *order, int64_t first, int64_t count, int64_t *rows) {
    const ms_axis axis = order->rows;
    for (int64_t k = 0, place = first % axis.count; k < count; k++) {
        rows[k] = ms_axis_given(&axis, order->sequence ? order->sequence[place] : place);
        place = place + 1 < axis.count ? place + 1 : 0;
    }
}

static void list_runs(const ms_order *order, int64_t first, int64_t count, int64_t *rows) {
    int64_t skipped = first % order->rows.count;
    for (int64_t k = 0, place = 0; k < count; place = (place + 1) % order->run_count) {
        const int64_t *bounds = &order->run_bounds[order->sequence[place]];
        for (int64_t position = bounds[0] + skipped; position < bounds[1] && k < count; position++)
            rows[k++] = ms_axis_given(&order->rows, position);
        skipped = ms_max(skipped - (bounds[1] - bounds[0]), 0);
    }
}

static void draw_rows(const ms_order *order, int64_t first, int64_t count, int64_t *rows) {
    ms_draws_window(&order->draws, shuffle_key(order->seed, order->epoch, -2), first, count, rows);
    for (int64_t k = 0; k < count; k++)
        rows[k] = ms_axis_given(&order->rows, rows[k]);
}

static void enter_epoch(ms_order *order, int64_t epoch) {
    const uint64_t key = shuffle_key(order->seed, epoch, -1);
    if (order->sequence)
        ms_shuffle_places(order->sequence, sequence_length(order), key);
    ms_draws_shuffle(&order->draws, key);
    order->epoch = epoch;
}

int64_t ms_order_window(ms_order *order, int64_t epoch, int64_t window, int64_t *rows) {
    if (order->epoch != epoch)
        enter_epoch(order, epoch);
    const int64_t first_batch = window * order->window_batches;
    const int64_t batches = ms_min(order->window_batches, order->batch_count - first_batch);
    const int64_t first = order->share_first + first_batch * order->batch_rows;
    const int64_t left = order->share_first + order->share_rows - first;
    const int64_t count = ms_min(batches * order->batch_rows, left);
    if (!order->sequence || !order->run_bounds) {
        (order->draws.before ? draw_rows : list_rows)(order, first, count, rows);
        return count;
    }
    /* The rows that are dropped take part in the last shuffle, or they would be the ends of
     * runs. */
    const int64_t mixed = first_batch + batches == order->batch_count ? left : count;
    list_runs(order, first, mixed, rows);
    ms_shuffle(rows, mixed, shuffle_key(order->seed, epoch, first));
    return count;
}

ms_status ms_order_list(ms_order *order, int64_t epoch, int64_t first, int64_t batch_count,
                        int64_t *rows, int64_t *count, ms_error *error) {
    const int64_t end = first + ms_clamp(batch_count, 0, order->batch_count - first);
    int64_t *window = calloc((size_t)order->window_capacity + 1, sizeof *window);
    if (!window)
        return ms_fail_no_memory(error);
    *count = 0;
    for (int64_t batch = first; batch < end;) {
        const int64_t index = batch / order->window_batches,
                      skipped = batch % order->window_batches;
        const int64_t batches = ms_min(order->window_batches - skipped, end - batch);
        const int64_t held =
            ms_order_window(order, epoch, index, window) - skipped * order->batch_rows;
        const int64_t taken = ms_min(batches * order->batch_rows, held);
        memcpy(rows + *count, window + skipped * order->batch_rows, (size_t)taken * sizeof *rows);
        *count += taken;
        batch += batches;
    }
    free(window);
    return MS_OK;
}
