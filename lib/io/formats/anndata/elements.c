#include "io/formats/anndata/elements.h"

#include "io/text/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIECE_ITEMS = 1 << 16 };

void ms_node_set_encoding(ms_node *node, const char *type, const char *version) {
    if (ms_node_attribute(node, "encoding-type"))
        return;
    ms_node_add_text(node, "encoding-type", type);
    if (!ms_node_attribute(node, "encoding-version"))
        ms_node_add_text(node, "encoding-version", version);
}

void ms_array_set_encoding(ms_node *array) {
    const bool strings = !array->fields.failed && ms_node_field(array, 0)->type.kind == MS_STRINGS;
    ms_node_set_encoding(array,
                         array->records    ? "rec-array"
                         : array->axes > 0 ? (strings ? "string-array" : "array")
                                           : (strings ? "string" : "numeric-scalar"),
                         "0.2.0");
}

ms_status ms_element_check_name(const ms_element_writer *out, const char *name, ms_error *error) {
    static const char *const reserved[] = {"//", "/./", "/../", "/zarr.json/"};
    char enclosed[MS_TITLE_BYTES];
    bool possible = snprintf(enclosed, sizeof enclosed, "/%s/", name) < MS_TITLE_BYTES;
    for (size_t k = 0; k < sizeof reserved / sizeof *reserved; k++)
        possible &= !strstr(enclosed, reserved[k]);
    return possible ? MS_OK
                    : ms_fail(error, MS_ERROR_FORMAT,
                              "cannot write %s: AnnData cannot have a column or an element that is "
                              "called '%.80s'",
                              out->writing->path, name);
}

ms_status ms_element_leave_out(const ms_element_writer *out, const char *path, const char *reason,
                               ms_error *error) {
    if (out->writing->replaces_origin)
        return ms_fail(error, MS_ERROR_IO,
                       "cannot write %s: it is an input, and its %s would be lost (%s); name "
                       "another file",
                       out->writing->path, path, reason);
    ms_warn(&out->writing->observer, "%s is left out: %s", path, reason);
    return MS_OK;
}

ms_status ms_group_node_write(const ms_element_writer *out, const char *path, ms_node *group,
                              ms_error *error) {
    ms_status status = ms_node_check(group, error);
    if (status == MS_OK)
        status = out->container->add_group(out->container->state, path, group, error);
    ms_node_free(group);
    return status;
}

ms_status ms_group_write(const ms_element_writer *out, const char *path, const char *type,
                         ms_error *error) {
    ms_node group = {.kind = MS_GROUP};
    ms_node_set_encoding(&group, type, "0.1.0");
    return ms_group_node_write(out, path, &group, error);
}

ms_status ms_array_write(const ms_element_writer *out, const char *path, const ms_node *array,
                         ms_row_supplier *supply, const void *state, ms_error *error) {
    const ms_container *container = out->container;
    MS_TRY(ms_node_check(array, error));
    MS_TRY(container->begin_array(container->state, 0, path, array, error));
    const int count = ms_node_field_count(array);
    const int64_t rows = ms_node_rows(array), row_items = ms_node_row_items(array),
                  step = ms_max(PIECE_ITEMS / ms_max(row_items, 1), 1);
    ms_item_list *fields = calloc((size_t)count, sizeof *fields);
    ms_status status = fields ? MS_OK : ms_fail_no_memory(error);
    for (int64_t first = 0; status == MS_OK && row_items > 0 && first < rows; first += step) {
        const int64_t taken = ms_min(step, rows - first);
        status = supply(state, first, taken, fields, error);
        if (status == MS_OK)
            status = container->add_rows(container->state, 0, fields, first, taken, error);
        if (status == MS_OK)
            status = ms_report_progress(&out->writing->observer, 0, out->writing->info.rows, error);
        for (int k = 0; k < count; k++)
            ms_item_list_free(&fields[k]);
    }
    free(fields);
    return status == MS_OK ? container->end_array(container->state, 0, rows, error) : status;
}

ms_node ms_plain_array(ms_item_type type, int axes, int64_t rows, int64_t cols) {
    ms_node array = {.kind = MS_ARRAY, .axes = axes, .shape = {rows, cols}};
    ms_node_add_field(&array, "", type);
    return array;
}

static ms_status write_vector(const ms_element_writer *out, const char *path, ms_item_type type,
                              int64_t count, ms_row_supplier *supply, const void *state,
                              ms_error *error) {
    ms_node array = ms_plain_array(type, 1, count, 0);
    ms_array_set_encoding(&array);
    const ms_status status = ms_array_write(out, path, &array, supply, state, error);
    ms_node_free(&array);
    return status;
}

static ms_item_type type_of(const ms_column *column) {
    return (ms_item_type){.kind = (char)column->kind,
                          .bytes = column->kind == MS_BOOLEANS ? 1 : column->width};
}

/* A real that is missing is NaN. */
static ms_status supply_values(const void *state, int64_t first, int64_t rows, ms_item_list *items,
                               ms_error *error) {
    const ms_column *column = state;
    *items = (ms_item_list){.type = type_of(column), .count = rows};
    ms_buffer *to = &items->numbers;
    if (column->kind == MS_STRINGS) {
        for (int64_t k = first; k < first + rows; k++)
            ms_buffer_add_name(to, ms_column_string(column, k));
        return ms_names_adopt(to, &items->strings, error);
    }
    if (!ms_buffer_resize(to, rows, items->type.bytes))
        return ms_fail_no_memory(error);
    memcpy(to->data, column->values.data + first * column->width, (size_t)(rows * column->width));
    for (int64_t k = 0; column->kind == MS_BOOLEANS && k < rows; k++)
        to->data[k] = (char)ms_bit(column->values.data, first + k);
    for (int64_t k = 0; column->kind == MS_REALS && k < rows; k++)
        if (!ms_column_has(column, first + k))
            ms_value_store(to->data, ms_real_type(column->width), k, NAN);
    return MS_OK;
}

static ms_status supply_mask(const void *column, int64_t first, int64_t rows, ms_item_list *items,
                             ms_error *error) {
    *items = (ms_item_list){.type = {.kind = 'b', .bytes = 1}, .count = rows};
    for (int64_t k = first; k < first + rows; k++)
        ms_buffer_add_char(&items->numbers, (char)!ms_column_has(column, k));
    return items->numbers.failed ? ms_fail_no_memory(error) : MS_OK;
}

/* AnnData numbers an axis that has no names. */
static ms_status supply_names(const void *names, int64_t first, int64_t rows, ms_item_list *items,
                              ms_error *error) {
    *items = (ms_item_list){.type.kind = MS_STRINGS, .count = rows};
    const ms_axis places = ms_axis_range(first, rows, ms_names_count(names));
    if (names)
        return ms_names_take(names, &places, &items->strings, error);
    for (int64_t k = first; k < first + rows; k++) {
        ms_buffer_add_integer(&items->numbers, k);
        ms_buffer_add_char(&items->numbers, '\0');
    }
    return ms_names_adopt(&items->numbers, &items->strings, error);
}

static ms_status write_values(const ms_element_writer *out, const char *path,
                              const ms_column *column, ms_error *error) {
    return write_vector(out, path, type_of(column), column->count, supply_values, column, error);
}

static ms_status write_categorical(const ms_element_writer *out, const char *path,
                                   const ms_column *column, ms_error *error) {
    ms_node group = {.kind = MS_GROUP};
    ms_item_list ordered = {.type = {.kind = 'b', .bytes = 1}, .count = 1};
    ms_buffer_add_char(&ordered.numbers, (char)column->ordered);
    ms_node_set_encoding(&group, "categorical", "0.2.0");
    ms_node_add_attribute(&group, "ordered", &ordered, true);
    MS_TRY(ms_group_node_write(out, path, &group, error));
    MS_TRY(write_values(out, ms_path_below(path, "categories").text, column->categories, error));
    return write_values(out, ms_path_below(path, "codes").text, column, error);
}

ms_status ms_column_write(const ms_element_writer *out, const char *path, const ms_column *column,
                          ms_error *error) {
    if (column->categories)
        return write_categorical(out, path, column, error);
    if (!column->valid.data || column->kind == MS_REALS)
        return write_values(out, path, column, error);
    MS_TRY(ms_group_write(out, path,
                          column->kind == MS_STRINGS    ? "nullable-string-array"
                          : column->kind == MS_BOOLEANS ? "nullable-boolean"
                                                        : "nullable-integer",
                          error));
    MS_TRY(write_values(out, ms_path_below(path, "values").text, column, error));
    return write_vector(out, ms_path_below(path, "mask").text,
                        (ms_item_type){.kind = 'b', .bytes = 1}, column->count, supply_mask, column,
                        error);
}

/* `columns` gets those that can be read, and `titles` their titles. */
static ms_status read_columns(const ms_element_writer *out, const char *path, const ms_table *table,
                              ms_column **columns, ms_buffer *titles, ms_error *error) {
    const ms_names *all = ms_table_titles(table);
    for (int64_t k = 0; k < ms_names_count(all); k++) {
        const char *title = ms_names_get(all, k);
        ms_error reason;
        MS_TRY(ms_element_check_name(out, title, error));
        const ms_status status = ms_table_column(table, title, columns, &reason);
        if (status == MS_ERROR_TYPE || status == MS_ERROR_UNSUPPORTED) {
            MS_TRY(
                ms_element_leave_out(out, ms_path_below(path, title).text, reason.message, error));
        } else {
            MS_TRY(status == MS_OK ? MS_OK : ms_fail(error, status, "%s", reason.message));
            ms_buffer_add_name(titles, ms_text_of(title));
            columns++;
        }
    }
    return MS_OK;
}

static bool spells(const ms_column *column, const ms_names *names) {
    bool same = names && column->kind == MS_STRINGS && !column->valid.data;
    for (int64_t k = 0; same && k < column->count; k++)
        same = ms_text_equals(ms_column_string(column, k), ms_text_of(ms_names_get(names, k)));
    return same;
}

/* The index may share its title with a column only if they are equal, and is then that column. */
static ms_status choose_index(const ms_element_writer *out, const ms_frame_view *frame,
                              const ms_names *titles, ms_column *const *columns, char *title,
                              int64_t *place, ms_error *error) {
    const bool usable = ms_element_check_name(out, frame->index_title, NULL) == MS_OK;
    (void)snprintf(title, MS_TITLE_BYTES, "%s", usable ? frame->index_title : "_index");
    for (int attempt = 0;; attempt++) {
        MS_TRY(ms_names_place(titles, title, place, error));
        if (*place < 0 || spells(columns[*place], frame->names))
            return MS_OK;
        (void)snprintf(title, MS_TITLE_BYTES, "_index%.0d", attempt);
    }
}

static ms_status write_frame(const ms_element_writer *out, const char *path,
                             const ms_frame_view *frame, const ms_names *titles,
                             ms_column *const *columns, ms_error *error) {
    const int64_t count = ms_names_count(titles);
    char index[MS_TITLE_BYTES];
    int64_t place = 0;
    MS_TRY(choose_index(out, frame, titles, columns, index, &place, error));
    ms_node group = {.kind = MS_GROUP};
    ms_item_list order = {
        .type.kind = MS_STRINGS, .count = count, .strings = ms_names_share(titles)};
    ms_node_set_encoding(&group, "dataframe", "0.2.0");
    ms_node_add_text(&group, "_index", index);
    ms_node_add_attribute(&group, "column-order", &order, false);
    MS_TRY(ms_group_node_write(out, path, &group, error));
    if (place < 0)
        MS_TRY(write_vector(out, ms_path_below(path, index).text,
                            (ms_item_type){.kind = MS_STRINGS}, frame->rows, supply_names,
                            frame->names, error));
    for (int64_t k = 0; k < count; k++)
        MS_TRY(ms_column_write(out, ms_path_below(path, ms_names_get(titles, k)).text, columns[k],
                               error));
    return MS_OK;
}

ms_status ms_frame_write(const ms_element_writer *out, const char *path, const ms_frame_view *frame,
                         ms_error *error) {
    const int64_t count = ms_names_count(ms_table_titles(frame->table));
    ms_column **columns = calloc((size_t)count + 1, sizeof(ms_column *));
    ms_buffer text = {0};
    ms_names *titles = NULL;
    ms_status status = columns ? read_columns(out, path, frame->table, columns, &text, error)
                               : ms_fail_no_memory(error);
    if (status == MS_OK)
        status = ms_names_adopt(&text, &titles, error);
    if (status == MS_OK)
        status = write_frame(out, path, frame, titles, columns, error);
    for (int64_t k = 0; columns && k < count; k++)
        ms_column_destroy(columns[k]);
    free((void *)columns);
    ms_names_destroy(titles);
    ms_buffer_free(&text);
    return status;
}
