#include "io/formats/hierarchy/stored_matrix.h"

#include "base/arrays.h"
#include "io/formats/numpy/npy_header.h"
#include "layout/csr.h"

#include <stdlib.h>

/* A dense matrix has only values. */
typedef struct {
    ms_array *values, *columns, *offsets;
    bool sparse, by_column;
    int64_t shape[2]; /* of a sparse matrix */
} matrix_arrays;

typedef struct {
    matrix_arrays arrays;
    ms_dtype dtype;
    ms_buffer offsets;
    char name[];
} stored_rows;

static ms_status fill_rows(void *state, ms_row_request *request, ms_error *error) {
    const stored_rows *self = state;
    const int64_t *offsets = (const int64_t *)self->offsets.data;
    const int64_t first = offsets ? offsets[request->first_row] : request->first_row;
    const int64_t count = offsets ? request->offsets[request->rows] : request->rows;
    ms_status status = ms_array_read(self->arrays.values, first, count, self->dtype,
                                     request->values, &request->cost, error);
    if (status == MS_OK && offsets) {
        status = ms_array_read(self->arrays.columns, first, count, request->column_type,
                               request->columns, &request->cost, error);
        if (status == MS_ERROR_TYPE) {
            ms_error_prefix(error, "an entry lies outside the matrix: ");
            status = MS_ERROR_INDEX;
        }
    }
    return ms_error_in_file(self->name, status, error);
}

static void close_rows(void *state) {
    stored_rows *self = state;
    ms_array_close(self->arrays.values);
    ms_array_close(self->arrays.columns);
    ms_array_close(self->arrays.offsets);
    ms_buffer_free(&self->offsets);
    free(self);
}

/* -1 unless it has one axis. */
static int64_t length_of(const ms_array *array) {
    const ms_array_layout *layout = array ? ms_array_layout_of(array) : NULL;
    return layout && layout->axes == 1 ? layout->shape.rows : -1;
}

static bool holds_integers(const ms_array *array) {
    const ms_item_type type = ms_array_layout_of(array)->type;
    ms_dtype dtype = MS_I64;
    return (type.kind == 'i' || type.kind == 'u') &&
           ms_type_holding(type.kind, type.bytes, &dtype, NULL) == MS_OK;
}

static ms_status read_offsets(stored_rows *self, int64_t rows, ms_error *error) {
    matrix_arrays *arrays = &self->arrays;
    const int64_t entries = ms_min(length_of(arrays->values), length_of(arrays->columns));
    if (length_of(arrays->offsets) != rows + 1 || entries < 0)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "the arrays of the sparse matrix do not fit its shape");
    if (!holds_integers(arrays->offsets) || (entries > 0 && !holds_integers(arrays->columns)))
        return ms_fail(error, MS_ERROR_FORMAT, "its indptr and indices are not both integers");
    int64_t *offsets = ms_buffer_resize(&self->offsets, rows + 1, sizeof *offsets);
    if (!offsets)
        return ms_fail_no_memory(error);
    MS_TRY(ms_array_read(arrays->offsets, 0, rows + 1, MS_I64, offsets, &(ms_read_cost){0}, error));
    ms_array_close(arrays->offsets);
    arrays->offsets = NULL;
    if (offsets[rows] > entries)
        return ms_fail(error, MS_ERROR_FORMAT, "its offsets point past the end of its entries");
    if (offsets[rows] == 0 && entries > 0 && rows > 0)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it has entries, but its offsets are missing or all 0");
    const ms_csr csr = {
        .rows = rows, .nnz = offsets[rows], .offset_type = MS_I64, .offsets = offsets};
    return ms_offsets_check(&csr, error) == MS_OK ? MS_OK : MS_ERROR_FORMAT;
}

static ms_status describe(stored_rows *self, ms_contents *contents, ms_error *error) {
    const matrix_arrays *arrays = &self->arrays;
    if (arrays->sparse) {
        MS_TRY(ms_shape_check(arrays->shape[0], arrays->shape[1], error));
        contents->transposed = arrays->by_column;
        contents->rows = arrays->shape[arrays->by_column];
        contents->cols = arrays->shape[!arrays->by_column];
        MS_TRY(read_offsets(self, contents->rows, error));
    } else if (arrays->values) {
        contents->rows = ms_array_layout_of(arrays->values)->shape.rows;
        contents->cols = ms_array_layout_of(arrays->values)->shape.cols;
    } else {
        return ms_fail(error, MS_ERROR_FORMAT, "its values are missing");
    }
    const ms_item_type type = ms_array_layout_of(arrays->values)->type;
    contents->boolean = type.kind == 'b';
    MS_TRY(ms_type_holding(type.kind, type.bytes, &contents->dtype, error));
    return ms_shape_check(contents->rows, contents->cols, error);
}

/* "csr", "csc" or something else. */
static const char *encoding_of(const ms_node *group) {
    const char *old = ms_node_text(group, "h5sparse_format");
    return old[0] ? old : ms_node_text(group, "encoding-type");
}

bool ms_node_is_sparse(const ms_node *node) {
    return node->kind == MS_GROUP &&
           (strncmp(encoding_of(node), "csr", 3) == 0 || strncmp(encoding_of(node), "csc", 3) == 0);
}

static bool take_shape(const ms_item_list *list, int64_t shape[2]) {
    if (!list || list->count != 2)
        return false;
    if (list->type.kind != 'f')
        return (list->type.kind == 'i' || list->type.kind == 'u') &&
               ms_items_convert(list->type, list->numbers.data, 2, MS_I64, shape) < 0;
    ms_values_cast(shape, MS_I64, list->numbers.data, ms_real_type(list->type.bytes), 2);
    return true;
}

/* In an attribute of either age of AnnData, or in 10x's array. */
static bool read_shape(const ms_hierarchy *hierarchy, const char *path, const ms_node *group,
                       int64_t shape[2]) {
    if (take_shape(ms_node_attribute(group, "shape"), shape) ||
        take_shape(ms_node_attribute(group, "h5sparse_shape"), shape))
        return true;
    const ms_node_path child = ms_path_below(path, "shape");
    ms_node node;
    ms_item_list items = {0};
    const bool found = ms_hierarchy_describe(hierarchy, child.text, &node, NULL) == MS_OK &&
                       node.axes == 1 && node.shape[0] == 2 &&
                       ms_hierarchy_read(hierarchy, &(ms_array_part){child.text, &node, 0, 0, 2},
                                         &items, NULL) == MS_OK &&
                       take_shape(&items, shape);
    ms_item_list_free(&items);
    ms_node_free(&node);
    return found;
}

static ms_status open_arrays(const ms_hierarchy *hierarchy, const char *path, const ms_node *node,
                             matrix_arrays *arrays, ms_error *error) {
    static const char *const names[] = {"data", "indices", "indptr"};
    ms_array **const parts[] = {&arrays->values, &arrays->columns, &arrays->offsets};
    arrays->sparse = node->kind == MS_GROUP;
    if (!arrays->sparse)
        return hierarchy->methods->open_array(hierarchy->state, path, MS_ROLE_DENSE, parts[0],
                                              error);
    arrays->by_column = strncmp(encoding_of(node), "csr", 3) != 0;
    if (!read_shape(hierarchy, path, node, arrays->shape))
        return ms_fail(error, MS_ERROR_FORMAT, "the sparse matrix has no shape");
    for (int k = 0; k < 3; k++)
        MS_TRY(hierarchy->methods->open_array(hierarchy->state, ms_path_below(path, names[k]).text,
                                              (ms_array_role)(MS_ROLE_VALUES + k), parts[k],
                                              error));
    return MS_OK;
}

ms_status ms_stored_matrix_open(const ms_hierarchy *hierarchy, const char *path,
                                ms_contents *contents, ms_item_type *stored, ms_error *error) {
    stored_rows *self = calloc(1, sizeof *self + strlen(hierarchy->name) + 1);
    if (!self)
        return ms_fail_no_memory(error);
    memcpy(self->name, hierarchy->name, strlen(hierarchy->name) + 1);
    ms_node node;
    ms_status status = ms_hierarchy_describe(hierarchy, path, &node, error);
    if (status == MS_OK)
        status = open_arrays(hierarchy, path, &node, &self->arrays, error);
    ms_node_free(&node);
    if (status == MS_OK)
        status = describe(self, contents, error);
    if (status == MS_OK && stored)
        *stored = ms_array_layout_of(self->arrays.values)->type;
    self->dtype = contents->dtype;
    contents->kind = MS_READ_AS_SOURCE;
    contents->source = (ms_row_source){.size = sizeof contents->source,
                                       .rows = contents->rows,
                                       .cols = contents->cols,
                                       .dtype = contents->dtype,
                                       .offsets = (const int64_t *)self->offsets.data,
                                       .fill = fill_rows,
                                       .close = close_rows,
                                       .state = self,
                                       .name = self->name};
    return status;
}
