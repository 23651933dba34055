#include "list_file.h"

#include "failure.h"
#include "list_text.h"
#include "terminal.h"
#include "values.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static ms_status check_mask_length(const axis *along, int64_t count, ms_error *error) {
    if (count == axis_length(along))
        return MS_OK;
    return fail(error, MS_ERROR_SHAPE,
                "the mask has %" PRId64 " values, but the matrix has %" PRId64 " %ss", count,
                axis_length(along), axis_noun(along));
}

/* Replaces the `count` zeros and ones of the list by the places of the ones. */
static void keep_places_of_ones(picks *picked, int64_t count) {
    picked->count = 0;
    for (int64_t k = 0; k < count; k++)
        if (picked->list[k])
            picked->list[picked->count++] = k;
}

static void warn_if_mask_was_meant(const char *name, const axis *along, const picks *picked) {
    bool zeros_and_ones = picked->count == axis_length(along) && picked->count > 2;
    for (int64_t k = 0; zeros_and_ones && k < picked->count; k++)
        zeros_and_ones = picked->list[k] <= 1;
    if (zeros_and_ones && !along->options.one_based)
        say("warning: the zeros and ones of %s are read as indices; a mask holds booleans", name);
}

static ms_status in_file(const char *name, ms_status status, ms_error *error) {
    return status == MS_OK ? MS_OK : fail(error, status, "%s: %s", name, error->message);
}

static ms_status on_line(const list_item *item, ms_status status, ms_error *error) {
    return status == MS_OK
               ? MS_OK
               : fail(error, status, "line %" PRId64 ": %s", item->line, error->message);
}

/* Arrays */

static bool names_an_array(const char *path) {
    static const char *const extensions[] = {".npy", ".npz", ".mtx"};
    const char *extension = strrchr(path, '.');
    for (size_t k = 0; extension && k < sizeof extensions / sizeof *extensions; k++)
        if (strcasecmp(extension, extensions[k]) == 0)
            return true;
    return false;
}

static ms_status picks_of_values(const ms_vector *values, bool mask, const axis *along,
                                 picks *picked, ms_error *error) {
    TRY(picks_allocate(picked, values->count, error));
    picked->count = values->count;
    const ms_vector indices = picks_vector(picked);
    TRY(ms_vector_cast(values, &indices, error));
    if (mask) {
        keep_places_of_ones(picked, values->count);
        return check_mask_length(along, values->count, error);
    }
    for (int64_t k = 0; k < values->count; k++) {
        if (values->dtype == MS_F64 && ((double *)values->data)[k] != (double)picked->list[k])
            return fail(error, MS_ERROR_FORMAT, "%g is not an index", ((double *)values->data)[k]);
        TRY(axis_place(along, picked->list[k], &picked->list[k], error));
    }
    return MS_OK;
}

static ms_status picks_of_array(const input *array, const axis *along, picks *picked,
                                ms_error *error) {
    const ms_file_info *info = &array->info;
    if (info->rows > 1 && info->cols > 1)
        return fail(error, MS_ERROR_SHAPE,
                    "a list has one row or one column, and this is %" PRId64 " x %" PRId64,
                    info->rows, info->cols);
    ms_dense cells;
    TRY(download_cells(array->matrix, is_floating(info->dtype) ? MS_F64 : MS_I64, &cells, error));
    const ms_vector values = {cells.values, cells.rows * cells.cols, cells.dtype, MS_HOST};
    const ms_status status = picks_of_values(&values, info->boolean, along, picked, error);
    free(cells.values);
    return status;
}

static ms_status read_array(const char *path, const axis *along, picks *picked, ms_error *error) {
    input array;
    ms_status status = input_open(&array, path, &(ms_read_options){0}, error);
    if (status == MS_OK)
        status = ms_file_load(array.file, ms_matrix_context(along->source->matrix), &array.matrix,
                              error);
    if (status == MS_OK)
        status = in_file(path, picks_of_array(&array, along, picked, error), error);
    if (status == MS_OK && !array.info.boolean)
        warn_if_mask_was_meant(path, along, picked);
    input_close(&array);
    return status;
}

/* Text */

static ms_status picks_of_item_names(const list_text *list, const axis *along, picks *picked,
                                     ms_error *error) {
    const char **names = calloc((size_t)list->count + 1, sizeof *names);
    if (!names)
        return fail_no_memory(error);
    for (int64_t k = 0; k < list->count; k++)
        names[k] = list->items[k].text;
    const ms_status status = picks_of_names(along, names, list->count, picked, error);
    free(names);
    return status;
}

/* Gene identifiers, and the row names that R makes up, are numbers too. */
static void warn_if_names_were_meant(const char *name, const list_text *list, const axis *along,
                                     const picks *picked) {
    picks named = {0};
    ms_error ignored;
    if (picks_of_item_names(list, along, &named, &ignored) == MS_OK &&
        memcmp(named.list, picked->list, (size_t)picked->count * sizeof *named.list) != 0)
        say("warning: the numbers in %s are read as indices, but they are %s names too; --by-name "
            "selects by those",
            name, axis_noun(along));
    picks_free(&named);
}

static ms_status picks_of_items(const list_text *list, const axis *along, picks *picked,
                                ms_error *error) {
    if (list->kind == LIST_OF_NAMES)
        return picks_of_item_names(list, along, picked, error);
    TRY(picks_allocate(picked, list->count, error));
    picked->count = list->count;
    for (int64_t k = 0; k < list->count; k++) {
        const list_item *item = &list->items[k];
        picked->list[k] = item->value;
        if (list->kind == LIST_OF_INDICES)
            TRY(on_line(item, axis_place(along, item->value, &picked->list[k], error), error));
    }
    if (list->kind == LIST_OF_INDICES)
        return MS_OK;
    keep_places_of_ones(picked, list->count);
    return check_mask_length(along, list->count, error);
}

static ms_status read_text(const char *path, const axis *along, picks *picked, ms_error *error) {
    const ms_names *axis_names = NULL;
    ms_names *lines = NULL;
    TRY(ms_file_names(along->source->file, along->kind, &axis_names, error));
    TRY(ms_names_read(path, &lines, error));
    const names_policy policy = along->options.by_name ? NAMES_ALWAYS
                                : axis_names           ? NAMES_UNLESS_NUMBERS
                                                       : NAMES_NEVER;
    list_text list;
    ms_status status = list_text_parse(lines, policy, &list, error);
    if (status == MS_ERROR_INDEX)
        error_set(error, "%s, and %s has no %s names", error->message, along->source->name,
                  axis_noun(along));
    if (status == MS_OK)
        status = picks_of_items(&list, along, picked, error);
    if (status == MS_OK && list.kind == LIST_OF_INDICES) {
        warn_if_mask_was_meant(input_name(path), along, picked);
        warn_if_names_were_meant(input_name(path), &list, along, picked);
    }
    list_text_free(&list);
    ms_names_destroy(lines);
    return in_file(input_name(path), status, error);
}

ms_status list_file_read(const char *path, const axis *along, picks *picked, ms_error *error) {
    return (names_an_array(path) ? read_array : read_text)(path, along, picked, error);
}
