#include "cli/selection/indices.h"

#include "failure.h"

#include <stdlib.h>

int64_t axis_length(const axis *along) {
    return along->kind == MS_ROW_NAMES ? along->source->info.rows : along->source->info.cols;
}

const char *axis_noun(const axis *along) {
    return along->kind == MS_ROW_NAMES ? "row" : "column";
}

ms_status fail_outside(const axis *along, const char *what, ms_error *error) {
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

ms_status index_set_allocate(index_set *selected, int64_t capacity, ms_error *error) {
    *selected = (index_set){.list = calloc((size_t)capacity + 1, sizeof *selected->list)};
    return selected->list ? MS_OK : fail_no_memory(error);
}

ms_status index_set_of_names(const axis *along, const char *const *names, int64_t count,
                             index_set *selected, ms_error *error) {
    const ms_names *all = NULL;
    TRY(ms_file_names(along->source->file, along->kind, &all, error));
    if (!all)
        return fail(error, MS_ERROR_INDEX, "cannot select '%.80s': %s has no %s names",
                    count ? names[0] : "", along->source->name, axis_noun(along));
    TRY(index_set_allocate(selected, count, error));
    selected->count = count;
    const ms_status status = ms_names_find(all, names, count, selected->list, error);
    if (status != MS_OK)
        error_set(error, "%ss of %s: %s", axis_noun(along), along->source->name, error->message);
    return status;
}

void index_set_free(index_set *selected) {
    free(selected->list);
    selected->list = NULL;
}

ms_status index_set_expand(index_set *selected, ms_error *error) {
    if (selected->list)
        return MS_OK;
    const index_set range = *selected;
    TRY(index_set_allocate(selected, range.count, error));
    for (; selected->count < range.count; selected->count++)
        selected->list[selected->count] = range.start + selected->count * range.step;
    return MS_OK;
}

ms_vector index_set_vector(const index_set *listed) {
    return (ms_vector){listed->list, listed->count, MS_I64, MS_HOST};
}
