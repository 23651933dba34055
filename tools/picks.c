#include "picks.h"

#include "arguments.h"
#include "failure.h"
#include "list_file.h"

#include <stdlib.h>

const option selection_option_table[] = {
    {"one-based", NULL, "count from 1 and include a range's end, as R does", parse_flag,
     offsetof(selection_options, one_based), 0},
    {"by-name", NULL, "read a file of numbers as names, not as indices", parse_flag,
     offsetof(selection_options, by_name), 0},
    {0},
};

int64_t axis_length(const axis *along) {
    return along->kind == MS_ROW_NAMES ? along->source->info.rows : along->source->info.cols;
}

const char *axis_noun(const axis *along) {
    return along->kind == MS_ROW_NAMES ? "row" : "column";
}

static ms_status fail_outside(const axis *along, const char *what, ms_error *error) {
    return fail(error, MS_ERROR_INDEX, "%s is outside a %" PRId64 " x %" PRId64 " matrix%s", what,
                along->source->info.rows, along->source->info.cols,
                along->options.one_based ? ", counting from 1" : "");
}

ms_status axis_place(const axis *along, int64_t written, int64_t *index, ms_error *error) {
    const int64_t length = axis_length(along);
    const bool one_based = along->options.one_based;
    if (one_based ? written < 1 || written > length : written < -length || written >= length) {
        error_set(error, "%s %" PRId64, axis_noun(along), written);
        return fail_outside(along, error->message, error);
    }
    *index = written < 0 ? written + length : written - one_based;
    return MS_OK;
}

ms_status picks_allocate(picks *picked, int64_t capacity, ms_error *error) {
    *picked = (picks){.list = calloc((size_t)capacity + 1, sizeof *picked->list)};
    return picked->list ? MS_OK : fail_no_memory(error);
}

static ms_status resolve_range(const term *range, int64_t length, picks *picked, ms_error *error) {
    const ms_selector selector = ms_select_range(range->start, range->stop, range->step);
    TRY(ms_selector_count(&selector, length, &picked->count, error));
    int64_t start = range->start;
    if (start == MS_OPEN)
        start = range->step > 0 ? 0 : length;
    else if (start < 0)
        start = start < -length ? 0 : start + length;
    picked->start = start < length ? start : length - 1;
    picked->step = range->step;
    return MS_OK;
}

static ms_status resolve_one_based_range(const term *range, const axis *along, picks *picked,
                                         ms_error *error) {
    const int64_t length = axis_length(along);
    const int64_t first = range->start == MS_OPEN ? 1 : range->start;
    const int64_t last = range->stop == MS_OPEN ? length : range->stop;
    if (range->start == MS_OPEN && range->stop == MS_OPEN && range->step > 0)
        return resolve_range(range, length, picked, error);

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
    *picked =
        (picks){.start = first - 1, .step = range->step, .count = (last - first) / range->step + 1};
    return MS_OK;
}

ms_status picks_of_names(const axis *along, const char *const *names, int64_t count, picks *picked,
                         ms_error *error) {
    const ms_names *all = NULL;
    TRY(ms_file_names(along->source->file, along->kind, &all, error));
    if (!all)
        return fail(error, MS_ERROR_INDEX, "cannot select '%.80s': %s has no %s names",
                    count ? names[0] : "", along->source->name, axis_noun(along));
    TRY(picks_allocate(picked, count, error));
    picked->count = count;
    const ms_status status = ms_names_find(all, names, count, picked->list, error);
    if (status != MS_OK)
        error_set(error, "%ss of %s: %s", axis_noun(along), along->source->name, error->message);
    return status;
}

ms_status picks_resolve(const term *parsed, const axis *along, picks *picked, ms_error *error) {
    *picked = (picks){0};
    switch (parsed->kind) {
    case TERM_RANGE:
        return along->options.one_based ? resolve_one_based_range(parsed, along, picked, error)
                                        : resolve_range(parsed, axis_length(along), picked, error);
    case TERM_NAMES:
        return picks_of_names(along, (const char *const *)parsed->strings, parsed->count, picked,
                              error);
    case TERM_FILE: return list_file_read(parsed->strings[0], along, picked, error);
    case TERM_INDICES: break;
    }
    TRY(picks_allocate(picked, parsed->count, error));
    for (; picked->count < parsed->count; picked->count++)
        TRY(axis_place(along, parsed->indices[picked->count], &picked->list[picked->count], error));
    return MS_OK;
}

ms_status region_resolve(const selection_terms *terms, const input *source,
                         const selection_options *options, region *picked, ms_error *error) {
    *picked = (region){0};
    TRY(picks_resolve(&terms->rows, &(axis){source, MS_ROW_NAMES, *options}, &picked->rows, error));
    TRY(picks_resolve(&terms->cols, &(axis){source, MS_COLUMN_NAMES, *options}, &picked->cols,
                      error));
    picked->rows.counts_from = picked->cols.counts_from = options->one_based;
    return MS_OK;
}

void picks_free(picks *picked) {
    free(picked->list);
    picked->list = NULL;
}

void region_free(region *picked) {
    picks_free(&picked->rows);
    picks_free(&picked->cols);
}

region region_whole(int64_t rows, int64_t cols) {
    return (region){{.step = 1, .count = rows}, {.step = 1, .count = cols}};
}

ms_status picks_expand(picks *picked, ms_error *error) {
    if (picked->list)
        return MS_OK;
    const picks range = *picked;
    TRY(picks_allocate(picked, range.count, error));
    for (; picked->count < range.count; picked->count++)
        picked->list[picked->count] = range.start + picked->count * range.step;
    return MS_OK;
}

static ms_selector selector_of(const picks *picked) {
    const int64_t count = picked->count;
    if (count == 0)
        return ms_select_range(0, 0, 1);
    if (picked->list && count > 1)
        return ms_select_list((ms_vector){picked->list, count, MS_I64, MS_HOST});
    const int64_t start = picked->list ? picked->list[0] : picked->start;
    const int64_t step = count > 1 ? picked->step : 1;
    const int64_t stop = start + (count - 1) * step + (step > 0 ? 1 : -1);
    return ms_select_range(start, stop < 0 ? MS_OPEN : stop, step);
}

ms_selection region_selection(const region *picked) {
    return (ms_selection){selector_of(&picked->rows), selector_of(&picked->cols)};
}

ms_vector picks_vector(const picks *listed) {
    return (ms_vector){listed->list, listed->count, MS_I64, MS_HOST};
}
