/* A matrix as an element: an array, or a group of three that are written side by side. */
#include "io/formats/anndata/elements.h"

/* The slots of a matrix's arrays. A dense one has only the first. */
enum { VALUES, COLUMNS, OFFSETS };

typedef struct {
    const ms_element_writer *out;
    ms_node arrays[MS_CONTAINER_SLOTS];
    int64_t written[MS_CONTAINER_SLOTS]; /* rows so far */
    ms_buffer cast;
} matrix_writer;

/* Integers of `width` bytes are cast if the array's have another. */
static ms_status add_rows(matrix_writer *self, int slot, void *values, int width, int64_t rows,
                          ms_error *error) {
    const ms_node *array = &self->arrays[slot];
    const ms_container *container = self->out->container;
    const int64_t first = self->written[slot];
    ms_item_list items = {.type = ms_node_field(array, 0)->type,
                          .count = rows * ms_node_row_items(array),
                          .numbers.data = values};
    if (first + rows > array->shape[0])
        return ms_fail(error, MS_ERROR_STATE, "cannot write %s: the matrix has grown meanwhile",
                       self->out->writing->path);
    if (width != items.type.bytes) {
        if (!(items.numbers.data = ms_buffer_resize(&self->cast, items.count, items.type.bytes)))
            return ms_fail_no_memory(error);
        for (int64_t k = 0; k < items.count; k++)
            ms_bits_store(items.numbers.data, items.type.bytes, k,
                          (uint64_t)ms_index_load(values, width, k));
    }
    self->written[slot] += rows;
    return items.count > 0 ? container->add_rows(container->state, slot, &items, first, rows, error)
                           : MS_OK;
}

static ms_status add_band(const ms_band *band, void *state, ms_error *error) {
    matrix_writer *self = state;
    const int width = ms_width(band->dtype);
    if (!band->view.offsets)
        return add_rows(self, VALUES, band->view.values, width, band->rows, error);
    int64_t *ends = (int64_t *)band->view.offsets + 1;
    for (int64_t k = 0; k < band->rows; k++)
        ends[k] += self->written[VALUES];
    MS_TRY(add_rows(self, OFFSETS, ends, sizeof *ends, band->rows, error));
    MS_TRY(add_rows(self, COLUMNS, band->view.columns, sizeof(int32_t), band->nnz, error));
    return add_rows(self, VALUES, band->view.values, width, band->nnz, error);
}

static ms_status begin_array(matrix_writer *self, int slot, const char *path, ms_node array,
                             ms_error *error) {
    const ms_container *container = self->out->container;
    self->arrays[slot] = array;
    if (array.axes == 2)
        ms_array_set_encoding(&self->arrays[slot]);
    MS_TRY(ms_node_check(&self->arrays[slot], error));
    return container->begin_array(container->state, slot, path, &self->arrays[slot], error);
}

static ms_status begin_sparse(matrix_writer *self, const char *path, ms_item_type type,
                              ms_error *error) {
    const ms_writing *writing = self->out->writing;
    int64_t most_entries = writing->info.nnz;
    if (self->out->counts_entries || writing->selection)
        MS_TRY(ms_bands_count(writing, &most_entries, error));
    ms_node group = {.kind = MS_GROUP};
    ms_item_list shape = {.type = {.kind = 'i', .bytes = sizeof(int64_t)}, .count = 2};
    ms_buffer_add(&shape.numbers, (int64_t[]){writing->info.rows, writing->info.cols},
                  sizeof(int64_t[2]));
    ms_node_set_encoding(&group, "csr_matrix", "0.1.0");
    ms_node_add_attribute(&group, "shape", &shape, false);
    MS_TRY(ms_group_node_write(self->out, path, &group, error));
    /* SciPy wants the columns and the offsets alike. */
    const ms_item_type index = {.kind = 'i', .bytes = most_entries <= INT32_MAX ? 4 : 8};
    MS_TRY(begin_array(self, VALUES, ms_path_below(path, "data").text,
                       ms_plain_array(type, 1, most_entries, 0), error));
    MS_TRY(begin_array(self, COLUMNS, ms_path_below(path, "indices").text,
                       ms_plain_array(index, 1, most_entries, 0), error));
    MS_TRY(begin_array(self, OFFSETS, ms_path_below(path, "indptr").text,
                       ms_plain_array(index, 1, writing->info.rows + 1, 0), error));
    return add_rows(self, OFFSETS, &(int64_t){0}, sizeof(int64_t), 1, error);
}

static ms_status write_matrix(matrix_writer *self, const char *path, ms_item_type type,
                              ms_error *error) {
    const ms_container *container = self->out->container;
    const ms_matrix_info *info = &self->out->writing->info;
    const bool dense = info->layout == MS_DENSE;
    const ms_dtype dtype =
        dense ? ms_portable_type(info->dtype) : ms_portable_sparse_type(info->dtype);
    if (!type.kind || ms_is_floating(dtype))
        type = ms_item_type_of(dtype);
    type.swapped = false;
    MS_TRY(dense ? begin_array(self, VALUES, path, ms_plain_array(type, 2, info->rows, info->cols),
                               error)
                 : begin_sparse(self, path, type, error));
    MS_TRY(ms_for_each_band(self->out->writing, dense ? MS_DENSE : MS_CSR, dtype, add_band, self,
                            error));
    for (int slot = VALUES; slot <= (dense ? VALUES : OFFSETS); slot++)
        MS_TRY(container->end_array(container->state, slot, self->written[slot], error));
    return MS_OK;
}

ms_status ms_matrix_element_write(const ms_element_writer *out, const char *path,
                                  ms_item_type stored, ms_error *error) {
    matrix_writer self = {.out = out};
    const ms_status status = write_matrix(&self, path, stored, error);
    for (int slot = 0; slot < MS_CONTAINER_SLOTS; slot++)
        ms_node_free(&self.arrays[slot]);
    ms_buffer_free(&self.cast);
    return status;
}
