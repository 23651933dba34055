#include "io/formats/anndata/copy.h"

#include "io/formats/anndata/anndata_read.h"
#include "io/formats/hierarchy/stored_matrix.h"
#include "io/formats/hierarchy/vectors.h"

#include <stdlib.h>

/* Links can make a small HDF5 file seem to have any number of nodes. */
enum { MOST_NODES = 1 << 17 };

/* One element. */
typedef struct {
    const ms_element_copier *copier;
    const char *path, *new_path;
    ms_node node;
    ms_item_list *whole; /* for each field, if an array is read at once */
} element;

static bool is_cut(const ms_cut *cut) {
    return cut && !cut->whole;
}

/* AnnData wants a data frame along an axis to have that axis's names as its index. */
static const ms_names *new_index(const ms_element_copier *copier) {
    return copier->rows ? copier->rows->new_names : NULL;
}

static ms_status leave_out(const element *self, const char *reason, ms_error *error) {
    return ms_element_leave_out(self->copier->out, self->path, reason, error);
}

static ms_status in_origin(const element *self, ms_status status, ms_error *error) {
    return ms_error_in_file(self->copier->from->name, status, error);
}

static bool fits(const ms_cut *cut, int64_t length) {
    return !cut || cut->places.length == length;
}

static const char *const MISFIT = "its shape does not fit the matrix";

static ms_status write_matrix(const element *self, ms_contents *contents, ms_item_type stored,
                              ms_error *error) {
    const ms_element_copier *copier = self->copier;
    const ms_cut *cuts[MS_AXES] = {copier->transpose ? copier->cols : copier->rows,
                                   copier->transpose ? copier->rows : copier->cols};
    const ms_selection selection = {cuts[0] ? cuts[0]->selector : ms_select_all(),
                                    cuts[1] ? cuts[1]->selector : ms_select_all()};
    ms_writing writing = *copier->out->writing;
    ms_element_writer out = *copier->out;
    out.writing = &writing;
    MS_TRY(in_origin(self,
                     ms_contents_load(contents, ms_matrix_context(writing.matrix),
                                      &(ms_read_options){.transpose = copier->transpose},
                                      &writing.matrix, error),
                     error));
    ms_status status = ms_matrix_describe(writing.matrix, &writing.info, error);
    if (is_cut(cuts[0]) || is_cut(cuts[1]))
        ms_writing_select(&writing, &selection, cuts[0] ? cuts[0]->places.count : writing.info.rows,
                          cuts[1] ? cuts[1]->places.count : writing.info.cols);
    if (status == MS_OK)
        status = ms_matrix_element_write(&out, self->new_path, stored, error);
    ms_matrix_destroy(writing.matrix);
    return status;
}

static ms_status copy_matrix(const element *self, ms_error *error) {
    const ms_element_copier *copier = self->copier;
    ms_contents contents = {0};
    ms_item_type stored = {0};
    ms_error reason;
    ms_status status = ms_stored_matrix_open(copier->from, self->path, &contents, &stored, &reason);
    if (status == MS_ERROR_TYPE || status == MS_ERROR_UNSUPPORTED)
        status = leave_out(self, reason.message, error);
    else if (status != MS_OK)
        status =
            in_origin(self, ms_fail(error, status, "%s: %s", self->path, reason.message), error);
    else if (!fits(copier->rows, ms_contents_length(&contents, MS_ROW_NAMES)) ||
             !fits(copier->cols, ms_contents_length(&contents, MS_COLUMN_NAMES)))
        status = leave_out(self, MISFIT, error);
    else
        status = write_matrix(self, &contents, stored, error);
    ms_contents_free(&contents);
    return status;
}

/* That of its index, in whichever way that is stored. */
static int64_t frame_length(const element *self) {
    static const char *const parts[] = {"", "values", "codes"};
    const ms_node_path index = ms_path_below(self->path, ms_node_text(&self->node, "_index"));
    int64_t length = self->node.records ? ms_node_rows(&self->node) : -1;
    for (size_t k = 0; length < 0 && k < sizeof parts / sizeof *parts; k++) {
        ms_node node;
        const ms_node_path path = k > 0 ? ms_path_below(index.text, parts[k]) : index;
        if (ms_hierarchy_describe(self->copier->from, path.text, &node, NULL) == MS_OK &&
            node.axes == 1)
            length = node.shape[0];
        ms_node_free(&node);
    }
    return length;
}

static ms_status copy_frame(const element *self, ms_error *error) {
    const ms_element_copier *copier = self->copier;
    const int64_t length = frame_length(self);
    if (length < 0 || !fits(copier->rows, length) || copier->cols)
        return leave_out(self, MISFIT, error);
    const ms_axis *places = copier->rows ? &copier->rows->places : NULL;
    ms_frame all = {0}, kept = {0};
    ms_status status = ms_frame_open(copier->from, self->path, length,
                                     &copier->out->writing->observer, &all, error);
    if (status == MS_OK)
        status = ms_names_take(all.names, places, &kept.names, error);
    if (status == MS_OK)
        status = ms_table_view(all.table, places, &kept.table, error);
    const ms_frame_view view = {places ? places->count : length,
                                new_index(copier) ? new_index(copier) : kept.names, kept.table,
                                ms_node_text(&self->node, "_index")};
    if (status == MS_OK)
        status = ms_frame_write(copier->out, self->new_path, &view, error);
    ms_frame_free(&all);
    ms_frame_free(&kept);
    return status;
}

static ms_status supply_from_file(const void *state, int64_t first, int64_t rows,
                                  ms_item_list *fields, ms_error *error) {
    const element *self = state;
    const ms_array_part part = {self->path, &self->node, 0, first, rows};
    return in_origin(self, ms_hierarchy_read(self->copier->from, &part, fields, error), error);
}

static ms_status supply_from_memory(const void *state, int64_t first, int64_t rows,
                                    ms_item_list *fields, ms_error *error) {
    const element *self = state;
    const int64_t row_items = ms_node_row_items(&self->node);
    for (int field = 0; field < ms_node_field_count(&self->node); field++) {
        const ms_item_list *from = &self->whole[field];
        ms_item_list *to = &fields[field];
        *to = (ms_item_list){.type = from->type, .count = rows * row_items};
        const int64_t row_bytes = row_items * from->type.bytes;
        for (int64_t k = first; k < first + rows; k++) {
            const int64_t row =
                self->copier->rows ? ms_axis_given(&self->copier->rows->places, k) : k;
            for (int64_t j = 0; from->strings && j < row_items; j++)
                ms_buffer_add_name(&to->numbers,
                                   ms_text_of(ms_names_get(from->strings, row * row_items + j)));
            if (!from->strings)
                ms_buffer_add(&to->numbers, from->numbers.data + row * row_bytes, row_bytes);
        }
        MS_TRY(from->strings ? ms_names_adopt(&to->numbers, &to->strings, error) : MS_OK);
        MS_TRY(to->numbers.failed ? ms_fail_no_memory(error) : MS_OK);
    }
    return MS_OK;
}

/* It also notes the longest string of each field, and cuts the node. */
static ms_status read_whole(element *self, ms_error *error) {
    ms_node *node = &self->node;
    for (int field = 0; field < ms_node_field_count(node); field++) {
        const ms_array_part part = {self->path, node, field, 0, ms_node_rows(node)};
        MS_TRY(in_origin(
            self, ms_hierarchy_read(self->copier->from, &part, &self->whole[field], error), error));
        const ms_names *strings = self->whole[field].strings;
        int *longest = &ms_node_field(node, field)->type.bytes;
        for (int64_t k = 0; node->records && k < ms_names_count(strings); k++)
            *longest =
                (int)ms_clamp((int64_t)strlen(ms_names_get(strings, k)), *longest, INT32_MAX / 4);
    }
    if (self->copier->rows)
        node->shape[0] = self->copier->rows->places.count;
    return MS_OK;
}

/* Reading no rows tells whether it can be read at all. */
static ms_status check_readable(const element *self, ms_error *reason) {
    for (int field = 0; field < ms_node_field_count(&self->node); field++) {
        ms_item_list none;
        const ms_status status = ms_hierarchy_read(
            self->copier->from, &(ms_array_part){self->path, &self->node, field, 0, 0}, &none,
            reason);
        ms_item_list_free(&none);
        MS_TRY(status);
    }
    return MS_OK;
}

static ms_status copy_array(element *self, ms_error *error) {
    const ms_element_copier *copier = self->copier;
    ms_node *node = &self->node;
    ms_error reason;
    ms_status status = check_readable(self, &reason);
    if (status == MS_ERROR_TYPE || status == MS_ERROR_UNSUPPORTED)
        return leave_out(self, reason.message, error);
    if (copier->rows && (node->axes == 0 || !fits(copier->rows, node->shape[0])))
        return leave_out(self, MISFIT, error);
    if (is_cut(copier->cols) || copier->transpose)
        return leave_out(self, "it is no matrix of numbers", error);
    ms_array_set_encoding(node);
    if (!node->records && !is_cut(copier->rows))
        return ms_array_write(copier->out, self->new_path, node, supply_from_file, self, error);
    const int count = ms_node_field_count(node);
    if (!(self->whole = calloc((size_t)count, sizeof *self->whole)))
        return ms_fail_no_memory(error);
    status = read_whole(self, error);
    if (status == MS_OK)
        status = ms_array_write(copier->out, self->new_path, node, supply_from_memory, self, error);
    for (int field = 0; field < count; field++)
        ms_item_list_free(&self->whole[field]);
    free(self->whole);
    return status;
}

/* NOLINTBEGIN(misc-no-recursion): the length of a path bounds the depth */
static ms_status copy_group(element *self, ms_error *error) {
    ms_element_copier inner = *self->copier;
    if (is_cut(inner.rows) || is_cut(inner.cols) || inner.transpose)
        return leave_out(self, "matslice cannot cut an element of its kind", error);
    inner.rows = inner.cols = NULL;
    ms_node_set_encoding(&self->node, "dict", "0.1.0");
    MS_TRY(ms_group_node_write(inner.out, self->new_path, &self->node, error));
    return ms_elements_copy(&inner, self->path, self->new_path, error);
}

static ms_status copy_element(element *self, ms_error *error) {
    const ms_element_copier *copier = self->copier;
    const ms_node *node = &self->node;
    const bool cut = is_cut(copier->rows) || is_cut(copier->cols) || copier->transpose;
    const bool current = strcmp(ms_node_text(node, "encoding-version"), "0.2.0") == 0;
    const char kind =
        (char)(node->axes == 2 && !node->records ? ms_node_field(node, 0)->type.kind : MS_OPAQUE);
    if (ms_node_is_sparse(node) ? cut || !ms_node_attribute(node, "encoding-type")
                                : cut && kind != MS_STRINGS && kind != MS_OPAQUE)
        return copy_matrix(self, error);
    if ((ms_node_attribute(node, "_index") && (cut || !current || new_index(copier))) ||
        strcmp(self->path, "raw.var") == 0)
        return copy_frame(self, error);
    if (node->has_opaque_attributes)
        MS_TRY(ms_element_leave_out(copier->out, ms_path_below(self->path, "(an attribute)").text,
                                    "it is no list of numbers or strings", error));
    return node->kind == MS_GROUP ? copy_group(self, error) : copy_array(self, error);
}

ms_status ms_element_copy(const ms_element_copier *copier, const char *path, const char *new_path,
                          ms_error *error) {
    element self = {.copier = copier, .path = path, .new_path = new_path};
    if (++*copier->nodes > MOST_NODES || strstr(path, "/../") || strstr(new_path, "/../"))
        return in_origin(
            &self,
            ms_fail(error, MS_ERROR_FORMAT,
                    "it is past the limit of %d elements, or of %d bytes for the path of one",
                    MOST_NODES, MS_PATH_BYTES - 1),
            error);
    ms_status status =
        in_origin(&self, ms_hierarchy_describe(copier->from, path, &self.node, error), error);
    if (status == MS_OK && self.node.kind)
        status = copy_element(&self, error);
    ms_node_free(&self.node);
    return status;
}

ms_status ms_elements_copy(const ms_element_copier *copier, const char *path, const char *new_path,
                           ms_error *error) {
    ms_names *children = NULL;
    ms_status status = ms_error_in_file(
        copier->from->name, ms_hierarchy_list(copier->from, path, &children, error), error);
    for (int64_t k = 0; status == MS_OK && k < ms_names_count(children); k++) {
        const char *name = ms_names_get(children, k);
        status = ms_element_check_name(copier->out, name, error);
        if (status == MS_OK)
            status = ms_element_copy(copier, ms_path_below(path, name).text,
                                     ms_path_below(new_path, name).text, error);
    }
    ms_names_destroy(children);
    return status;
}
/* NOLINTEND(misc-no-recursion) */
