#include "batches/draws.h"

#include "base/random.h"
#include "base/sort.h"

#include <math.h>

/* All weights add up to about this. */
#define TOTAL_WEIGHT 0x1p61

/* A kind of run with at least this share of the weight gets strata of its own. */
enum { MOST_KINDS = 256 };

__extension__ typedef unsigned __int128 wide_number;

static int64_t class_of(const ms_weighting *weighting, int64_t row) {
    return weighting->classes ? ms_column_integer(weighting->classes, row) : 0;
}

static double weight_of(const ms_weighting *weighting, int64_t row) {
    const ms_vector *weights = &weighting->weights;
    return class_of(weighting, row) < 0 ? 0
           : weights->data              ? ms_value_load(weights->data, weights->dtype, row)
                                        : 1;
}

static ms_status find_greatest(const ms_weighting *weighting, const ms_axis *rows, double *greatest,
                               ms_error *error) {
    const ms_vector *weights = &weighting->weights;
    for (int64_t row = 0; weights->data && row < weights->count; row++) {
        const double weight = ms_value_load(weights->data, weights->dtype, row);
        if (!(weight >= 0) || isinf(weight))
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "the weight of row %" PRId64
                           " is %g, but weights are finite and not negative",
                           row, weight);
    }
    *greatest = 0;
    for (int64_t k = 0; k < rows->count; k++)
        *greatest = fmax(*greatest, weight_of(weighting, ms_axis_given(rows, k)));
    if (*greatest == 0 && rows->count > 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "no row can be drawn: every selected row has %s",
                       !weighting->classes ? "the weight 0"
                       : weights->data     ? "the weight 0 or no class"
                                           : "no class");
    return MS_OK;
}

ms_status ms_draws_make(ms_call *call, const ms_weighting *weighting, const ms_axis *rows,
                        ms_draws *draws) {
    const int64_t classes = weighting->classes ? weighting->classes->categories->count : 1;
    double greatest = 0, *totals = NULL;
    *draws = (ms_draws){.rows = rows->count};
    MS_TRY(find_greatest(weighting, rows, &greatest, call->error));
    MS_TRY(ms_scope_host(&call->scope, rows->count + 1, sizeof *draws->before, &draws->before,
                         call->error));
    MS_TRY(ms_scope_host(&call->scope, classes, sizeof *totals, &totals, call->error));
    memset(totals, 0, (size_t)classes * sizeof *totals);
    int64_t present = 0;
    for (int64_t k = 0; k < rows->count; k++) {
        const int64_t row = ms_axis_given(rows, k);
        const double weight = weight_of(weighting, row) / greatest;
        if (weight > 0) {
            present += totals[class_of(weighting, row)] == 0;
            totals[class_of(weighting, row)] += weight;
        }
    }
    draws->before[0] = 0;
    for (int64_t k = 0; k < rows->count; k++) {
        const int64_t row = ms_axis_given(rows, k);
        const double weight = weight_of(weighting, row) / greatest;
        const double share =
            weight > 0 ? weight / totals[class_of(weighting, row)] / (double)present : 0;
        draws->before[k + 1] = draws->before[k] + (int64_t)(share * TOTAL_WEIGHT);
    }
    return MS_OK;
}

static int64_t run_weight(const ms_draws *draws, int64_t run) {
    return draws->before[draws->run_bounds[run + 1]] - draws->before[draws->run_bounds[run]];
}

/* A run whose rows have one class, or without classes one weight, has that as its kind. The kinds
 * of mixed runs are negative, and tell how heavy their rows are, since a rare class makes them so.
 */
static int64_t kind_of(const ms_draws *draws, const ms_weighting *weighting, const ms_axis *rows,
                       int64_t run) {
    const int64_t first = draws->run_bounds[run], end = draws->run_bounds[run + 1];
    int64_t kind = -1;
    for (int64_t k = first; k < end; k++) {
        const int64_t weight = draws->before[k + 1] - draws->before[k];
        const int64_t own =
            weighting->classes ? class_of(weighting, ms_axis_given(rows, k)) : weight;
        if (weight > 0 && kind >= 0 && own != kind)
            return -1 - ms_bit_width(run_weight(draws, run) / (end - first));
        kind = weight > 0 ? own : kind;
    }
    return kind;
}

/* A file that is sorted by class has few mixed runs, and each then becomes a stratum. */
static void cut_strata(ms_draws *draws, const ms_key_value *kinds, int64_t strata) {
    int64_t totals[2] = {0}, weight = 0; /* of the pure runs, and of the mixed */
    for (int64_t k = 0; k < draws->run_count; k++)
        totals[kinds[k].key < 0] += run_weight(draws, draws->runs[k] = (int64_t)kinds[k].item);
    for (int64_t k = 0; k < draws->run_count; k++) {
        if (k == 0 || weight >= totals[kinds[k - 1].key < 0] / strata ||
            (kinds[k].key != kinds[k - 1].key &&
             weight >= draws->before[draws->rows] / MOST_KINDS)) {
            draws->strata[draws->stratum_count++] = k;
            weight = 0;
        }
        weight += run_weight(draws, draws->runs[k]);
    }
    draws->strata[draws->stratum_count] = draws->run_count;
}

ms_status ms_draws_stratify(ms_call *call, const ms_weighting *weighting, const ms_axis *rows,
                            const int64_t *run_bounds, int64_t run_count, int64_t strata,
                            ms_draws *draws) {
    int64_t **const arrays[] = {&draws->runs, &draws->strata, &draws->shuffled,
                                &draws->shuffled_before};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
        MS_TRY(ms_scope_host(&call->scope, run_count + 1, sizeof(int64_t), (void *)arrays[k],
                             call->error));
    ms_key_value *kinds = NULL;
    MS_TRY(ms_scope_host(&call->scope, 2 * run_count, sizeof *kinds, &kinds, call->error));
    draws->run_bounds = run_bounds;
    for (int64_t run = 0; run < run_count; run++)
        if (run_weight(draws, run) > 0)
            kinds[draws->run_count++] =
                (ms_key_value){kind_of(draws, weighting, rows, run), (uint64_t)run};
    ms_sort(kinds, kinds + run_count, draws->run_count);
    cut_strata(draws, kinds, strata);
    return MS_OK;
}

void ms_draws_shuffle(ms_draws *draws, uint64_t key) {
    if (!draws->run_bounds)
        return;
    memcpy(draws->shuffled, draws->runs, (size_t)draws->run_count * sizeof *draws->runs);
    for (int64_t k = 0; k < draws->stratum_count; k++)
        ms_shuffle(draws->shuffled + draws->strata[k], draws->strata[k + 1] - draws->strata[k],
                   ms_draw(key, k));
    draws->shuffled_before[0] = 0;
    for (int64_t k = 0; k < draws->run_count; k++)
        draws->shuffled_before[k + 1] =
            draws->shuffled_before[k] + run_weight(draws, draws->shuffled[k]);
}

/* A point from `low` to `high` - 1, for a random number. */
static int64_t point_between(int64_t low, int64_t high, uint64_t random) {
    return low + (int64_t)((wide_number)random * (uint64_t)(high - low) >> 64);
}

/* Among the items from `first` to `end` - 1, that which holds a point of their weight. */
static int64_t item_at(const int64_t *before, int64_t first, int64_t end, int64_t point) {
    return ms_lower_bound(before, sizeof *before, first, end, point + 1) - 1;
}

static int64_t draw_between(const int64_t *before, int64_t first, int64_t end, uint64_t random) {
    return item_at(before, first, end, point_between(before[first], before[end], random));
}

/* A run drawn from them all tells the stratum. `place` is one of the window's, drawn at random. */
static int64_t draw_run(const ms_draws *draws, int64_t place, uint64_t key) {
    const int64_t *before = draws->shuffled_before;
    const int64_t any = draw_between(before, 0, draws->run_count, ms_draw(key, 1));
    const int64_t *bounds = &draws->strata[item_at(draws->strata, 0, draws->stratum_count, any)];
    const int64_t weight = before[bounds[1]] - before[bounds[0]];
    const wide_number scaled = (wide_number)(uint64_t)place * (uint64_t)weight +
                               (uint64_t)point_between(0, weight, ms_draw(key, 2));
    const int64_t point = before[bounds[0]] + (int64_t)(scaled / (uint64_t)draws->rows);
    return draws->shuffled[item_at(before, bounds[0], bounds[1], point)];
}

void ms_draws_window(const ms_draws *draws, uint64_t key, int64_t first, int64_t count,
                     int64_t *positions) {
    for (int64_t k = 0; k < count; k++) {
        const uint64_t own = ms_draw(key, first + k);
        int64_t begin = 0, end = draws->rows;
        if (draws->run_bounds) {
            const int64_t place =
                point_between(first, first + count, ms_draw(own, 3)) % draws->rows;
            const int64_t run = draw_run(draws, place, own);
            begin = draws->run_bounds[run];
            end = draws->run_bounds[run + 1];
        }
        positions[k] = draw_between(draws->before, begin, end, own);
    }
}
