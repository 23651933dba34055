#include "cli/selection/region.h"

#include "cli/arguments.h"
#include "cli/selection/condition.h"
#include "cli/selection/list_file.h"
#include "failure.h"

const option selection_option_table[] = {
    {"one-based", NULL, "count from 1 and include a range's end, as R does", parse_flag,
     offsetof(selection_options, one_based), 0},
    {"by-name", NULL, "read a file of numbers as names, not as indices", parse_flag,
     offsetof(selection_options, by_name), 0},
    {0},
};

static ms_status resolve_range(const term *range, int64_t length, index_set *selected,
                               ms_error *error) {
    const ms_selector selector = ms_select_range(range->start, range->stop, range->step);
    TRY(ms_selector_count(&selector, length, &selected->count, error));
    int64_t start = range->start;
    if (start == MS_OPEN)
        start = range->step > 0 ? 0 : length;
    else if (start < 0)
        start = start < -length ? 0 : start + length;
    selected->start = start < length ? start : length - 1;
    selected->step = range->step;
    return MS_OK;
}

static ms_status resolve_one_based_range(const term *range, const axis *along, index_set *selected,
                                         ms_error *error) {
    const int64_t length = axis_length(along);
    const int64_t first = range->start == MS_OPEN ? 1 : range->start;
    const int64_t last = range->stop == MS_OPEN ? length : range->stop;
    if (range->start == MS_OPEN && range->stop == MS_OPEN && range->step > 0)
        return resolve_range(range, length, selected, error);

    ms_error what;
    error_set(&what, "the %s range %" PRId64 ":%" PRId64, axis_noun(along), first, last);
    if (range->step != 1)
        error_set(&what, "%s:%" PRId64, what.message, range->step);
    if (first < 1 || first > length || last < 1 || last > length)
        return fail_outside(along, what.message, error);
    if (last < first || range->step < 1)
        return fail(error, MS_ERROR_INDEX,
                    "%s of a %" PRId64 " x %" PRId64
                    " matrix is reversed, which --one-based does not allow",
                    what.message, along->source->info.rows, along->source->info.cols);
    *selected = (index_set){
        .start = first - 1, .step = range->step, .count = (last - first) / range->step + 1};
    return MS_OK;
}

ms_status term_resolve(const term *parsed, const axis *along, index_set *selected,
                       ms_error *error) {
    *selected = (index_set){0};
    switch (parsed->kind) {
    case TERM_RANGE:
        return along->options.one_based
                   ? resolve_one_based_range(parsed, along, selected, error)
                   : resolve_range(parsed, axis_length(along), selected, error);
    case TERM_NAMES:
        return index_set_of_names(along, (const char *const *)parsed->strings, parsed->count,
                                  selected, error);
    case TERM_FILE: return list_file_read(parsed->strings[0], along, selected, error);
    case TERM_CONDITIONS: return conditions_resolve(parsed, along, selected, error);
    case TERM_INDICES: break;
    }
    TRY(index_set_allocate(selected, parsed->count, error));
    for (; selected->count < parsed->count; selected->count++)
        TRY(axis_place(along, parsed->indices[selected->count], &selected->list[selected->count],
                       error));
    return MS_OK;
}

ms_status region_resolve(const selection_terms *terms, const input *source,
                         const selection_options *options, region *selected, ms_error *error) {
    *selected = (region){0};
    TRY(term_resolve(&terms->rows, &(axis){source, MS_ROW_NAMES, *options}, &selected->rows,
                     error));
    TRY(term_resolve(&terms->cols, &(axis){source, MS_COLUMN_NAMES, *options}, &selected->cols,
                     error));
    selected->rows.counts_from = selected->cols.counts_from = options->one_based;
    return MS_OK;
}

void region_free(region *selected) {
    index_set_free(&selected->rows);
    index_set_free(&selected->cols);
}

region region_whole(int64_t rows, int64_t cols) {
    return (region){{.step = 1, .count = rows}, {.step = 1, .count = cols}};
}

static ms_selector selector_of(const index_set *selected) {
    const int64_t count = selected->count;
    if (count == 0)
        return ms_select_range(0, 0, 1);
    if (selected->list && count > 1)
        return ms_select_list((ms_vector){selected->list, count, MS_I64, MS_HOST});
    const int64_t start = selected->list ? selected->list[0] : selected->start;
    const int64_t step = count > 1 ? selected->step : 1;
    const int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
    return ms_select_range(start, stop < 0 ? MS_OPEN : stop, step);
}

ms_selection region_selection(const region *selected) {
    return (ms_selection){selector_of(&selected->rows), selector_of(&selected->cols)};
}
