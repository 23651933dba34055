#include "io/formats/hierarchy/vectors.h"

#include "io/store/limits.h"
#include "table/cast.h"

#include <stdio.h>
#include <stdlib.h>

/* Finding an array takes about as long as reading so many of its items. */
enum { COST_OF_FINDING = 1 << 12 };

/* Some rows of a node. A `length` of -1 stands for all that it has. */
typedef struct {
    const ms_hierarchy *hierarchy;
    int64_t length, first, count;
} wanted_rows;

ms_status ms_column_of_items(ms_item_list *items, ms_column **column, ms_error *error) {
    const ms_column_kind kind = (ms_column_kind)items->type.kind;
    ms_column *made = NULL;
    const ms_status status =
        kind == MS_STRINGS ? ms_column_of_names(items->strings, &made, error)
                           : ms_column_begin(kind, items->type.bytes,
                                             kind == MS_BOOLEANS ? items->count : 0, &made, error);
    if (status == MS_OK && kind == MS_BOOLEANS) {
        for (int64_t k = 0; k < items->count; k++)
            ms_bit_set(made->values.data, k, items->numbers.data[k] != 0);
    } else if (status == MS_OK && kind != MS_STRINGS) {
        const ms_buffer none = made->values;
        made->count = items->count;
        made->values = items->numbers;
        items->numbers = none;
    }
    ms_item_list_free(items);
    *column = made;
    return status;
}

/* Old files may have a vector as one row. It is then read whole. */
static ms_status find_part(wanted_rows rows, const char *field, ms_array_part *part,
                           ms_error *error) {
    const ms_node *node = part->node;
    if (node->kind != MS_ARRAY)
        return ms_fail(error, MS_ERROR_FORMAT, "%s is missing", part->path);
    while (part->field < ms_node_field_count(node) &&
           strcmp(ms_node_field(node, part->field)->name, field) != 0)
        part->field++;
    const int64_t items = ms_times(ms_node_rows(node), ms_node_row_items(node));
    const bool upright = ms_node_row_items(node) == 1;
    if (part->field == ms_node_field_count(node) || (!upright && ms_node_rows(node) != 1))
        return ms_fail(error, MS_ERROR_TYPE, "%s is not a list of numbers or strings", part->path);
    if (rows.length >= 0 && items != rows.length)
        return ms_fail(error, MS_ERROR_FORMAT, "%s has %" PRId64 " items for an axis of %" PRId64,
                       part->path, items, rows.length);
    part->first = upright ? rows.first : 0;
    part->count = upright && rows.length >= 0 ? rows.count : ms_node_rows(node);
    return MS_OK;
}

static ms_status read_array(wanted_rows rows, const char *path, const ms_node *node,
                            const char *field, ms_column **column, ms_error *error) {
    ms_array_part part = {.path = path, .node = node};
    ms_item_list items = {0};
    ms_column *read = NULL;
    MS_TRY(find_part(rows, field, &part, error));
    ms_status status = ms_hierarchy_read(rows.hierarchy, &part, &items, error);
    if (status == MS_OK)
        status = ms_column_of_items(&items, &read, error);
    const ms_axis places = ms_axis_range(rows.first - part.first, rows.count, rows.length);
    if (status == MS_OK)
        status = ms_column_take(read, rows.length < 0 ? NULL : &places, column, error);
    ms_column_destroy(read);
    ms_item_list_free(&items);
    return status;
}

static ms_status read_child(wanted_rows rows, const char *parent, const char *name,
                            ms_column **column, ms_error *error) {
    const ms_node_path path = ms_path_below(parent, name);
    ms_node node;
    ms_status status = ms_hierarchy_describe(rows.hierarchy, path.text, &node, error);
    if (status == MS_OK)
        status = read_array(rows, path.text, &node, "", column, error);
    ms_node_free(&node);
    return status;
}

/* A group has `values`, and a `mask` that is set where they are missing. */
static ms_status read_values(wanted_rows rows, const char *path, const ms_node *node,
                             const char *field, ms_column **column, ms_error *error) {
    if (node->kind != MS_GROUP)
        return read_array(rows, path, node, field, column, error);
    if (!ms_hierarchy_kind_at(rows.hierarchy, ms_path_below(path, "values").text))
        return ms_fail(error, MS_ERROR_TYPE, "%s is not a list of numbers or strings", path);
    ms_column *values = NULL, *mask = NULL;
    MS_TRY(read_child(rows, path, "values", &values, error));
    if (rows.length < 0)
        rows.length = rows.count = values->count;
    const ms_status status = ms_hierarchy_kind_at(rows.hierarchy, ms_path_below(path, "mask").text)
                                 ? read_child(rows, path, "mask", &mask, error)
                                 : MS_OK;
    (void)ms_column_make_nullable(values);
    for (int64_t k = 0; mask && mask->kind != MS_STRINGS && k < values->count; k++)
        if (ms_column_real(mask, k) != 0)
            ms_column_set_missing(values, k);
    ms_column_destroy(mask);
    return ms_column_end(values, status, column, error);
}

static bool is_ordered(const ms_node *node) {
    const ms_item_list *flag = ms_node_attribute(node, "ordered");
    return flag && flag->numbers.bytes > 0 && flag->numbers.data[0] != 0;
}

/* Leaves the codes as they are if there is no such node, or they are none. */
static ms_status add_categories(const ms_hierarchy *hierarchy, const char *path, bool ordered,
                                ms_column *codes, ms_error *error) {
    ms_node node;
    ms_column *categories = NULL;
    ms_status status = ms_hierarchy_describe(hierarchy, path, &node, error);
    if (status == MS_OK && node.kind && codes->kind == MS_SIGNED)
        status =
            read_values((wanted_rows){hierarchy, -1, 0, 0}, path, &node, "", &categories, error);
    if (categories) {
        ms_buffer_free(&categories->valid);
        status = ms_column_set_categories(codes, categories, ordered || is_ordered(&node), error);
        status = ms_error_in_file(path, status == MS_OK ? MS_OK : MS_ERROR_FORMAT, error);
    }
    ms_column_destroy(categories);
    ms_node_free(&node);
    return status;
}

/* Some writers make codes unsigned, and then have no missing ones. */
static ms_status make_signed(ms_column **codes, ms_error *error) {
    ms_column *from = *codes;
    if (from->kind != MS_UNSIGNED)
        return MS_OK;
    MS_TRY(ms_column_begin(MS_SIGNED, (int)ms_min(2 * (int64_t)from->width, 8), from->count, codes,
                           error));
    for (int64_t k = 0; k < from->count; k++)
        ms_bits_store((*codes)->values.data, (*codes)->width, k,
                      (uint64_t)ms_column_integer(from, k));
    ms_column_destroy(from);
    return MS_OK;
}

static ms_status read_categorical(wanted_rows rows, const char *path, const ms_node *node,
                                  ms_column **column, ms_error *error) {
    ms_column *codes = NULL;
    MS_TRY(read_child(rows, path, "codes", &codes, error));
    ms_status status = make_signed(&codes, error);
    if (status == MS_OK)
        status = add_categories(rows.hierarchy, ms_path_below(path, "categories").text,
                                is_ordered(node), codes, error);
    if (status == MS_OK && !codes->categories)
        status = ms_fail(error, MS_ERROR_FORMAT, "%s lacks its codes or its categories", path);
    return ms_column_end(codes, status, column, error);
}

static ms_status read_node(const ms_stored_vector *vector, const ms_node *node, wanted_rows rows,
                           ms_column **column, ms_error *error) {
    const char *path = vector->path.text, *categories = vector->categories.text;
    if (node->kind == MS_GROUP &&
        (strcmp(ms_node_text(node, "encoding-type"), "categorical") == 0 ||
         ms_hierarchy_kind_at(rows.hierarchy, ms_path_below(path, "codes").text)))
        return read_categorical(rows, path, node, column, error);
    ms_column *values = NULL;
    MS_TRY(read_values(rows, path, node, vector->field, &values, error));
    return ms_column_end(
        values,
        categories[0] ? add_categories(rows.hierarchy, categories, false, values, error) : MS_OK,
        column, error);
}

static ms_status read_column(void *state, int64_t first, int64_t count, ms_column **column,
                             ms_error *error) {
    const ms_stored_vector *self = state;
    ms_node node;
    ms_status status = ms_hierarchy_describe(self->hierarchy, self->path.text, &node, error);
    if (status == MS_OK)
        status = read_node(self, &node, (wanted_rows){self->hierarchy, self->length, first, count},
                           column, error);
    ms_node_free(&node);
    return ms_error_in_file(self->hierarchy->name, status, error);
}

/* Many codes may pick one long string, so each copy counts. */
static ms_status spell_out(const ms_column *column, ms_names **names, ms_error *error) {
    const ms_column *categories = column->categories;
    int64_t bytes = 0;
    for (int64_t k = 0; categories && categories->kind == MS_STRINGS && k < column->count; k++)
        if (ms_column_has(column, k))
            bytes += ms_text_length(ms_column_string(categories, ms_column_integer(column, k)));
    MS_TRY(ms_check_expansion("its names", column->count, bytes, error));
    return ms_column_to_names(column, names, error);
}

/* Plain strings are names already. */
static ms_status read_node_as_names(const ms_stored_vector *self, const ms_node *node,
                                    wanted_rows rows, ms_names **names, ms_error *error) {
    ms_array_part part = {.path = self->path.text, .node = node};
    ms_item_list items = {0};
    ms_column *column = NULL;
    const bool plain = node->axes == 1 && find_part(rows, self->field, &part, NULL) == MS_OK &&
                       ms_node_field(node, part.field)->type.kind == MS_STRINGS;
    ms_status status = plain ? ms_hierarchy_read(self->hierarchy, &part, &items, error)
                             : read_node(self, node, rows, &column, error);
    if (status == MS_OK && column)
        status = spell_out(column, names, error);
    else if (status == MS_OK)
        *names = ms_names_share(items.strings);
    ms_column_destroy(column);
    ms_item_list_free(&items);
    return status;
}

static ms_status read_names(void *state, int64_t first, int64_t count, ms_names **names,
                            ms_error *error) {
    const ms_stored_vector *self = state;
    ms_node node;
    ms_status status = ms_hierarchy_describe(self->hierarchy, self->path.text, &node, error);
    if (status == MS_OK)
        status = read_node_as_names(
            self, &node, (wanted_rows){self->hierarchy, self->length, first, count}, names, error);
    ms_node_free(&node);
    return ms_error_in_file(self->hierarchy->name, status, error);
}

static ms_stored_vector *keep(const ms_stored_vector *vector) {
    ms_stored_vector *kept = malloc(sizeof *kept);
    if (kept) {
        *kept = *vector;
        kept->hierarchy = ms_hierarchy_share(vector->hierarchy);
    }
    return kept;
}

static void close_vector(void *state) {
    ms_hierarchy_release(((ms_stored_vector *)state)->hierarchy);
    free(state);
}

/* Reading no names tells whether they can be read at all. */
ms_status ms_stored_names_open(const ms_stored_vector *vector, const ms_observer *observer,
                               ms_names **names, ms_error *error) {
    ms_node node;
    ms_names *none = NULL;
    ms_error reason;
    ms_status status = ms_hierarchy_describe(vector->hierarchy, vector->path.text, &node, &reason);
    const bool missing = status == MS_OK && !node.kind;
    if (status == MS_OK && !missing)
        status = read_node_as_names(
            vector, &node, (wanted_rows){vector->hierarchy, vector->length, 0, 0}, &none, &reason);
    ms_names_destroy(none);
    ms_node_free(&node);
    const bool unreadable = status == MS_ERROR_UNSUPPORTED || status == MS_ERROR_TYPE;
    if (unreadable)
        ms_warn(observer, "the names are left out: %s", reason.message);
    if (missing || unreadable)
        return MS_OK;
    ms_stored_vector *kept = keep(vector);
    return kept ? ms_names_of_reader((ms_names_reader){read_names, close_vector, kept},
                                     vector->length, names, error)
                : ms_fail_no_memory(error);
}

ms_status ms_stored_column_open(const ms_stored_vector *vector, ms_column **column,
                                ms_error *error) {
    ms_stored_vector *kept = keep(vector);
    const ms_column_reader reader = {read_column, close_vector, kept,
                                     vector->length + COST_OF_FINDING, false};
    return kept ? ms_column_of_reader(reader, vector->length, column, error)
                : ms_fail_no_memory(error);
}

static bool is_vector(const ms_stored_vector *vector) {
    ms_node node;
    const bool found =
        ms_hierarchy_describe(vector->hierarchy, vector->path.text, &node, NULL) == MS_OK &&
        node.axes == 1 && node.shape[0] == vector->length && !node.records &&
        ms_node_field(&node, 0)->type.kind != MS_OPAQUE;
    ms_node_free(&node);
    return found;
}

static const char *title_for(const char *name, const char *const *renamed, const ms_names *all) {
    int64_t place = 0;
    for (; renamed && *renamed; renamed += 2)
        if (strcmp(name, renamed[0]) == 0 &&
            ms_names_place(all, renamed[1], &place, NULL) == MS_OK && place == MS_NAME_MISSING)
            return renamed[1];
    return name;
}

ms_status ms_stored_columns_add(ms_hierarchy *hierarchy, const char *group, int64_t length,
                                const char *skipped, const char *const *renamed,
                                ms_table_builder *builder, ms_error *error) {
    ms_names *children = NULL;
    ms_status status = ms_hierarchy_list(hierarchy, group, &children, error);
    for (int64_t k = 0; status == MS_OK && k < ms_names_count(children); k++) {
        const char *name = ms_names_get(children, k);
        const ms_stored_vector vector = {
            .hierarchy = hierarchy, .length = length, .path = ms_path_below(group, name)};
        ms_column *column = NULL;
        if (name[0] != '_' && strcmp(vector.path.text, skipped) != 0 && is_vector(&vector))
            status = ms_stored_column_open(&vector, &column, error);
        if (column)
            ms_table_builder_add(builder, title_for(name, renamed, children), column);
    }
    ms_names_destroy(children);
    return status;
}
