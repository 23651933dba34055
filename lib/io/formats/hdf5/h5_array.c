#include "io/formats/hdf5/h5_array.h"

#include "io/formats/hdf5/h5_filters.h"
#include "io/formats/hdf5/h5_storage.h"

#include <stdio.h>
#include <stdlib.h>

/* So many chunks are looked up for one turn at HDF5's lock, which takes longer than one does. */
enum { CHUNKS_PER_LOOKUP = 128 };

typedef struct {
    ms_h5_file *file;
    ms_array_role role;
    uint64_t serial;            /* no other has it */
    hid_t id;                   /* valid from `enter` to ms_h5_file_leave */
    const ms_file_bytes *bytes; /* of the file that it lies in, which a link may make another */
    ms_array_layout layout;
    ms_chunk_place whole; /* of a contiguous dataset */
    char path[];
} dataset;

static void enter(dataset *self) {
    const hid_t file = ms_h5_file_enter(self->file);
    ms_h5_kept *kept = ms_h5_kept_dataset((int)self->role);
    if (kept->id <= 0 || kept->user != self->serial) {
        ms_h5_close(kept->id);
        *kept = (ms_h5_kept){ms_h5_open_dataset(file, self->path), self->serial};
    }
    self->id = kept->id;
}

static void close_dataset(void *state) {
    dataset *self = state;
    ms_h5_file_release(self->file);
    free(self);
}

static ms_status read_through_hdf5(void *state, int64_t first, int64_t rows, ms_dtype dtype,
                                   void *values, ms_read_cost *cost, ms_error *error) {
    dataset *self = state;
    enter(self);
    const int64_t before_bytes = ms_h5_bytes_read();
    const ms_status status = !self->layout.complete || ms_h5_check_written(self->id, first, rows)
                                 ? ms_h5_read_rows(self->id, first, rows, dtype, values, error)
                                 : MS_ERROR_FORMAT;
    cost->file_bytes += ms_h5_bytes_read() - before_bytes;
    return ms_h5_file_leave(status, error);
}

static ms_status locate_whole(void *state, int64_t row, int64_t col, ms_shard *shard,
                              ms_error *error) {
    (void)row, (void)col, (void)error;
    const dataset *self = state;
    shard->file = self->bytes;
    shard->places[0] = self->whole;
    return MS_OK;
}

/* HDF5 gives no size both for a chunk that was never written and for one that it cannot find in a
 * damaged index. Only the first can be read. */
static bool is_unwritten(hid_t id, const hsize_t corner[2]) {
    const hid_t on_disk = H5Dget_space(id), in_memory = H5Screate(H5S_SCALAR),
                type = H5Dget_type(id);
    uint64_t item = 0;
    const bool readable = H5Sselect_elements(on_disk, H5S_SELECT_SET, 1, corner) >= 0 &&
                          H5Dread(id, type, in_memory, on_disk, H5P_DEFAULT, &item) >= 0;
    ms_h5_close(type);
    ms_h5_close(in_memory);
    ms_h5_close(on_disk);
    return readable;
}

static bool locate_chunk(const dataset *self, const hsize_t corner[2], ms_chunk_place *place) {
    return ms_h5_find_chunk(self->id, corner, place) || is_unwritten(self->id, corner);
}

static ms_status locate_chunks(void *state, int64_t row, int64_t col, ms_shard *shard,
                               ms_error *error) {
    dataset *self = state;
    const ms_array_layout *layout = &self->layout;
    const ms_extent chunks = layout->shard;
    ms_status status = MS_OK;
    shard->file = self->bytes;
    enter(self);
    for (int64_t k = 0; status == MS_OK && k < chunks.rows * chunks.cols; k++) {
        const int64_t top = (row * chunks.rows + k / chunks.cols) * layout->chunk.rows,
                      left = (col * chunks.cols + k % chunks.cols) * layout->chunk.cols;
        if (top < layout->shape.rows && left < layout->shape.cols &&
            !locate_chunk(self, (hsize_t[]){(hsize_t)top, (hsize_t)left}, &shard->places[k]))
            status =
                ms_fail(error, MS_ERROR_FORMAT,
                        "the index of %s is damaged, at the chunk that begins with item %" PRId64,
                        layout->name, top * layout->shape.cols + left);
    }
    return ms_h5_file_leave(status, error);
}

/* Whether the items are the usual ones of their kind and size, in either byte order. */
static bool describe_items(hid_t id, hid_t creation, ms_array_layout *layout) {
    const hid_t own = H5Dget_type(id);
    ms_item_type *type = &layout->type;
    *type = (ms_item_type){ms_h5_kind(own), (int)ms_min((int64_t)H5Tget_size(own), INT32_MAX),
                           H5Tget_order(own) == H5T_ORDER_BE};
    const hid_t stored = type->kind == 'b' ? H5Tget_super(own) : H5Tcopy(own);
    const hid_t usual = ms_h5_usual_type((char)(type->kind == 'b' ? 'i' : type->kind), type->bytes);
    (void)H5Tset_order(usual, H5Tget_order(stored));
    const bool is_usual = H5Tequal(stored, usual) > 0;
    if (is_usual && H5Pget_fill_value(creation, own, layout->fill) >= 0)
        ms_items_swap(*type, layout->fill, 1);
    ms_h5_close(usual);
    ms_h5_close(stored);
    ms_h5_close(own);
    return is_usual;
}

static ms_extent extent_of(const hsize_t *lengths, int axes) {
    return (ms_extent){ms_h5_capped(lengths[0]), axes == 2 ? ms_h5_capped(lengths[1]) : 1};
}

static bool describe_chunks(hid_t creation, ms_array_layout *layout) {
    hsize_t lengths[H5S_MAX_RANK] = {0};
    unsigned options = 0;
    if (H5Pget_chunk(creation, H5S_MAX_RANK, lengths) != layout->axes ||
        H5Pget_chunk_opts(creation, &options) < 0 || options != 0)
        return false;
    layout->chunk = extent_of(lengths, layout->axes);
    if (layout->chunk.rows == 0 || layout->chunk.cols == 0)
        return false;
    const int64_t across =
        ms_clamp(ms_divide_up(layout->shape.cols, layout->chunk.cols), 1, CHUNKS_PER_LOOKUP);
    layout->shard = (ms_extent){CHUNKS_PER_LOOKUP / across, across};
    return ms_h5_describe_filters(creation, &layout->codecs);
}

/* A contiguous dataset is one chunk. */
static bool describe_whole(dataset *self, hid_t creation) {
    ms_array_layout *layout = &self->layout;
    const haddr_t offset = H5Dget_offset(self->id);
    layout->chunk = (ms_extent){ms_max(layout->shape.rows, 1), ms_max(layout->shape.cols, 1)};
    layout->shard = (ms_extent){1, 1};
    self->whole = (ms_chunk_place){.stored = true,
                                   .offset = ms_h5_capped(offset),
                                   .bytes = ms_h5_capped(H5Dget_storage_size(self->id))};
    return H5Pget_external_count(creation) == 0 && self->whole.bytes > 0;
}

static ms_status describe(dataset *self, ms_array_storage *storage, ms_error *error) {
    ms_array_layout *layout = &self->layout;
    hsize_t lengths[H5S_MAX_RANK];
    layout->axes = ms_h5_shape(self->id, lengths);
    if (layout->axes != 1 && layout->axes != 2)
        return MS_OK;
    layout->shape = extent_of(lengths, layout->axes);
    layout->complete = self->role != MS_ROLE_DENSE;
    self->bytes = ms_h5_bytes_of(self->id);
    const hid_t creation = H5Dget_create_plist(self->id);
    const H5D_layout_t kind = H5Pget_layout(creation);
    const bool plain = describe_items(self->id, creation, layout) && self->bytes;
    if (plain && kind == H5D_CHUNKED && describe_chunks(creation, layout))
        storage->locate = locate_chunks;
    else if (plain && kind == H5D_CONTIGUOUS && describe_whole(self, creation))
        storage->locate = locate_whole;
    else
        storage->read = read_through_hdf5;
    ms_h5_close(creation);
    return (self->role == MS_ROLE_OFFSETS ? ms_h5_check_whole : ms_h5_check_lazy)(self->id, error);
}

ms_status ms_h5_array_open(ms_h5_file *file, const char *path, ms_array_role role, ms_array **array,
                           ms_error *error) {
    static atomic_ullong opened;
    dataset *self = calloc(1, sizeof *self + strlen(path) + 1);
    if (!self)
        return ms_fail_no_memory(error);
    ms_array_storage storage = {.close = close_dataset, .state = self};
    self->file = ms_h5_file_share(file);
    (void)snprintf(self->layout.name, sizeof self->layout.name, "%s", path);
    self->role = role;
    self->serial = ++opened;
    memcpy(self->path, path, strlen(path) + 1);
    enter(self);
    const ms_status status = ms_h5_file_leave(describe(self, &storage, error), error);
    if (status == MS_OK && (storage.locate || storage.read))
        return ms_array_open(&self->layout, storage, array, error);
    close_dataset(self);
    return status;
}
