/* AnnData in HDF5. Arrays are contiguous, or in chunks that our threads compress.
 *
 * HDF5 does not recover from a failed write, so room is set aside before it is given anything. */
#include "io/arrays/chunk_writer.h"
#include "io/formats/anndata/anndata_write.h"
#include "io/formats/formats.h"
#include "io/formats/hdf5/h5_access.h"
#include "io/formats/hdf5/h5_filters.h"

/* More than the file itself takes, a node with its attributes but for their items, a chunk in its
 * index, and a string but for its text. That has a reference, a header and padding, in a heap whose
 * pieces may be half full. */
enum { FILE_BYTES = 1 << 16, NODE_BYTES = 1 << 13, CHUNK_ENTRY_BYTES = 256, STRING_BYTES = 56 };

typedef struct h5ad h5ad;

typedef struct {
    h5ad *owner;
    hid_t id;
    const ms_node *node;
    bool chunked;
    ms_chunk_writer chunks;
} dataset;

struct h5ad {
    const ms_writing *writing;
    hid_t file;
    int64_t reserved_bytes;
    dataset arrays[MS_CONTAINER_SLOTS];
};

/* Leaves HDF5, and reports how the calls went. */
static ms_status leave(const h5ad *out, bool succeeded, ms_error *error) {
    ms_h5_leave();
    return succeeded
               ? MS_OK
               : ms_fail(error, MS_ERROR_IO, "cannot write %s: HDF5 failed; is the disk full?",
                         out->writing->path);
}

static ms_status reserve_more(h5ad *out, int64_t bytes, ms_error *error) {
    out->reserved_bytes += bytes;
    return ms_output_reserve(out->writing->sink->output, out->reserved_bytes, error);
}

/* Booleans are an enumeration, as h5py has them. */
static hid_t type_for(ms_item_type item) {
    if (item.kind == 'b') {
        const hid_t type = H5Tenum_create(H5T_STD_I8LE);
        (void)H5Tenum_insert(type, "FALSE", &(int8_t){0});
        (void)H5Tenum_insert(type, "TRUE", &(int8_t){1});
        return type;
    }
    if (item.kind != MS_STRINGS)
        return ms_h5_usual_type(item.kind, item.bytes);
    const hid_t type = H5Tcopy(H5T_C_S1);
    (void)H5Tset_size(type, H5T_VARIABLE);
    (void)H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static size_t item_bytes(ms_item_type type) {
    return type.kind == MS_STRINGS ? sizeof(char *) : (size_t)type.bytes;
}

/* The items of an array, or only `count` of their fields from the first on. */
static hid_t type_for_fields(const ms_node *array, int first, int count) {
    if (!array->records)
        return type_for(ms_node_field(array, 0)->type);
    size_t bytes = 0;
    for (int k = first; k < first + count; k++)
        bytes += item_bytes(ms_node_field(array, k)->type);
    const hid_t record = H5Tcreate(H5T_COMPOUND, bytes);
    bytes = 0;
    for (int k = first; k < first + count; k++) {
        const ms_field *field = ms_node_field(array, k);
        const hid_t member = type_for(field->type);
        (void)H5Tinsert(record, field->name, bytes, member);
        ms_h5_close(member);
        bytes += item_bytes(field->type);
    }
    return record;
}

/* What HDF5 takes for the items: their numbers, or pointers, which lie in `room`. */
static const void *data_of(const ms_item_list *items, ms_buffer *room) {
    if (!items->strings)
        return items->numbers.data;
    const char **pointers = ms_buffer_resize(room, items->count, sizeof *pointers);
    for (int64_t k = 0; pointers && k < items->count; k++)
        pointers[k] = ms_names_get(items->strings, k);
    return (const void *)pointers;
}

static int64_t text_bytes(const ms_item_list *items) {
    int64_t bytes = 0;
    for (int64_t k = 0; k < ms_names_count(items->strings); k++)
        bytes += 2 * (int64_t)strlen(ms_names_get(items->strings, k)) + 8;
    return bytes;
}

static bool set_attribute(hid_t object, const ms_attribute *given) {
    const ms_item_list *value = &given->value;
    const hid_t type = type_for(value->type);
    const hid_t space = given->scalar
                            ? H5Screate(H5S_SCALAR)
                            : H5Screate_simple(1, &(hsize_t){(hsize_t)value->count}, NULL);
    const hid_t attribute = H5Acreate2(object, given->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    ms_buffer room = {0};
    const bool done = attribute >= 0 &&
                      (value->count == 0 || H5Awrite(attribute, type, data_of(value, &room)) >= 0);
    ms_buffer_free(&room);
    ms_h5_close(attribute);
    ms_h5_close(space);
    ms_h5_close(type);
    return done;
}

static bool set_attributes(hid_t object, const ms_node *node) {
    bool done = object >= 0;
    for (int k = 0; done && k < ms_node_attribute_count(node); k++)
        done = set_attribute(object, ms_node_attribute_at(node, k));
    return done;
}

static int64_t node_bytes(const ms_node *node) {
    int64_t bytes = NODE_BYTES + node->fields.bytes + node->attributes.bytes;
    for (int k = 0; k < ms_node_attribute_count(node); k++) {
        const ms_item_list *value = &ms_node_attribute_at(node, k)->value;
        bytes += value->count * STRING_BYTES + text_bytes(value);
    }
    return bytes;
}

/* A column's title may have slashes. */
static hid_t link_creation(void) {
    const hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    (void)H5Pset_create_intermediate_group(creation, 1);
    (void)H5Pset_char_encoding(creation, H5T_CSET_UTF8);
    return creation;
}

static ms_status add_group(void *state, const char *path, const ms_node *node, ms_error *error) {
    h5ad *out = state;
    MS_TRY(reserve_more(out, node_bytes(node), error));
    ms_h5_enter();
    const hid_t link = link_creation();
    const hid_t group = path[0] ? H5Gcreate2(out->file, path, link, H5P_DEFAULT, H5P_DEFAULT)
                                : H5Gopen2(out->file, ".", H5P_DEFAULT);
    const bool done = set_attributes(group, node);
    ms_h5_close(group);
    ms_h5_close(link);
    return leave(out, done, error);
}

/* Takes over the properties. */
static bool create_dataset(hid_t file, const char *path, const ms_node *array, hid_t creation,
                           hid_t *id) {
    hsize_t lengths[MS_MOST_AXES];
    for (int axis = 0; axis < array->axes; axis++)
        lengths[axis] = (hsize_t)array->shape[axis];
    const hid_t space = H5Screate_simple(array->axes, lengths, NULL), link = link_creation();
    const hid_t type = type_for_fields(array, 0, ms_node_field_count(array));
    *id = H5Dcreate2(file, path, type, space, link, creation, H5P_DEFAULT);
    ms_h5_close(type);
    ms_h5_close(link);
    ms_h5_close(space);
    ms_h5_close(creation);
    return set_attributes(*id, array);
}

static ms_status write_chunk(void *state, int64_t index, const ms_buffer *stored, ms_error *error) {
    const dataset *array = state;
    const ms_chunk_grid *grid = &array->chunks.grid;
    const hsize_t corner[MS_MOST_AXES] = {(hsize_t)(index / grid->across * grid->chunk_rows),
                                          (hsize_t)(index % grid->across * grid->chunk_cols)};
    MS_TRY(reserve_more(array->owner, stored->bytes + CHUNK_ENTRY_BYTES, error));
    ms_h5_enter();
    const herr_t result =
        H5Dwrite_chunk(array->id, H5P_DEFAULT, 0, corner, (size_t)stored->bytes, stored->data);
    return leave(array->owner, result >= 0, error);
}

/* A filter that is optional need not be present, and HDF5 never has to run these. */
static herr_t set_filter(hid_t creation, const ms_chunk_writer *chunks) {
    enum { FILTER_VERSION = 2, BLOSC_VERSION = 2, BLOSC_SHUFFLES = 1, BLOSC_USES_LZ4 = 1 };
    const unsigned level = MS_COMPRESSION_LEVEL, width = (unsigned)chunks->compression.width,
                   bytes = (unsigned)(chunks->grid.chunk_rows * chunks->grid.chunk_cols) * width;
    const unsigned blosc[] = {FILTER_VERSION, BLOSC_VERSION,  width,         bytes,
                              level,          BLOSC_SHUFFLES, BLOSC_USES_LZ4};
    switch (chunks->compression.compressor) {
    case MS_COMPRESS_ZSTD: return H5Pset_filter(creation, MS_H5_ZSTD, H5Z_FLAG_OPTIONAL, 1, &level);
    case MS_COMPRESS_BLOSC:
        return H5Pset_filter(creation, MS_H5_BLOSC, H5Z_FLAG_OPTIONAL, sizeof blosc / sizeof *blosc,
                             blosc);
    default: return H5Pset_deflate(creation, level);
    }
}

static hid_t chunked_creation(const ms_chunk_writer *chunks, const ms_node *array) {
    const int axes = array->axes;
    hsize_t lengths[MS_MOST_AXES] = {(hsize_t)chunks->grid.chunk_rows,
                                     (hsize_t)chunks->grid.chunk_cols};
    for (int axis = 1; axes > 2 && axis < axes; axis++)
        lengths[axis] = (hsize_t)array->shape[axis];
    const hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pset_chunk(creation, axes, lengths) >= 0 &&
        (!chunks->compression.shuffle || H5Pset_shuffle(creation) >= 0) &&
        set_filter(creation, chunks) >= 0)
        return creation;
    ms_h5_close(creation);
    return -1;
}

/* A shuffle saves a third of rising columns. It can double reals of which many are equal, as
 * normalised counts are. */
static ms_compression compression_for(ms_compressor compressor, ms_item_type type) {
    const bool wide_integers = type.kind != 'f' && type.bytes > 1;
    return (ms_compression){compressor == MS_COMPRESS_GZIP ? MS_COMPRESS_ZLIB : compressor,
                            type.bytes, wide_integers && compressor != MS_COMPRESS_BLOSC};
}

static ms_status begin_array(void *state, int slot, const char *path, const ms_node *node,
                             ms_error *error) {
    h5ad *out = state;
    const ms_compressor compressor = out->writing->compressor;
    const ms_item_type type = ms_node_field(node, 0)->type;
    const int64_t rows = ms_node_rows(node), cols = ms_node_row_items(node);
    int64_t bytes = 0;
    for (int k = 0; k < ms_node_field_count(node); k++)
        bytes += ms_node_field(node, k)->type.kind == MS_STRINGS
                     ? STRING_BYTES
                     : ms_node_field(node, k)->type.bytes;
    bytes = ms_times(ms_times(rows, cols), bytes);
    dataset *array = &out->arrays[slot];
    *array = (dataset){.owner = out,
                       .node = node,
                       .chunked = compressor != MS_COMPRESS_NONE && bytes > 0 && node->axes > 0 &&
                                  !node->records && type.kind != MS_STRINGS,
                       .chunks = {.grid = ms_chunk_grid_for(rows, cols, node->axes > 2),
                                  .compression = compression_for(compressor, type),
                                  .consume = write_chunk,
                                  .state = array}};
    MS_TRY(reserve_more(out, node_bytes(node) + (array->chunked ? 0 : bytes), error));
    ms_h5_enter();
    const hid_t creation = array->chunked ? chunked_creation(&array->chunks, node) : H5P_DEFAULT;
    return leave(out, create_dataset(out->file, path, node, creation, &array->id), error);
}

static bool write_field(const dataset *array, int field, const ms_item_list *items, int64_t first,
                        int64_t rows) {
    ms_buffer room = {0};
    hid_t in_memory = -1;
    const hid_t on_disk = ms_h5_select_rows(array->id, first, rows, &in_memory);
    const hid_t type = type_for_fields(array->node, field, 1);
    const bool done =
        H5Dwrite(array->id, type, in_memory, on_disk, H5P_DEFAULT, data_of(items, &room)) >= 0;
    ms_h5_close(type);
    ms_h5_close(on_disk);
    ms_h5_close(in_memory);
    ms_buffer_free(&room);
    return done;
}

static ms_status add_rows(void *state, int slot, const ms_item_list *fields, int64_t first,
                          int64_t rows, ms_error *error) {
    h5ad *out = state;
    dataset *array = &out->arrays[slot];
    if (array->chunked)
        return ms_chunk_writer_add(&array->chunks, fields->numbers.data, rows, error);
    for (int k = 0; k < ms_node_field_count(array->node); k++) {
        MS_TRY(fields[k].strings ? reserve_more(out, text_bytes(&fields[k]), error) : MS_OK);
        ms_h5_enter();
        MS_TRY(leave(out, write_field(array, k, &fields[k], first, rows), error));
    }
    return MS_OK;
}

static void close_dataset(dataset *array) {
    ms_h5_enter();
    ms_h5_close(array->id);
    ms_h5_leave();
    array->id = 0;
    ms_chunk_writer_free(&array->chunks);
}

/* The array shrinks before its last chunk is there, which HDF5 would otherwise decode to trim. */
static ms_status end_array(void *state, int slot, int64_t rows, ms_error *error) {
    h5ad *out = state;
    dataset *array = &out->arrays[slot];
    hsize_t lengths[H5S_MAX_RANK];
    ms_h5_enter();
    bool done = ms_h5_shape(array->id, lengths) >= 0;
    if (done && array->node->axes > 0 && lengths[0] != (hsize_t)rows) {
        lengths[0] = (hsize_t)rows;
        done = H5Dset_extent(array->id, lengths) >= 0;
    }
    MS_TRY(leave(out, done, error));
    MS_TRY(ms_chunk_writer_finish(&array->chunks, error));
    close_dataset(array);
    return MS_OK;
}

/* The usual driver insists on the name behind a link, and the file has none yet. */
static ms_status create(h5ad *out, ms_error *error) {
    MS_TRY(reserve_more(out, FILE_BYTES, error));
    ms_h5_enter();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    (void)H5Pset_fapl_stdio(access);
    out->file =
        H5Fcreate(ms_output_link(out->writing->sink->output), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    ms_h5_close(access);
    MS_TRY(leave(out, out->file >= 0, error));
    return reserve_more(out, 0, error); /* again, since creating the file emptied it */
}

static ms_status write_file(h5ad *out, ms_error *error) {
    const ms_container hdf5 = {add_group, begin_array, add_rows, end_array, out};
    const bool contiguous = out->writing->compressor == MS_COMPRESS_NONE;
    MS_TRY(create(out, error));
    MS_TRY(ms_anndata_write(&(ms_element_writer){out->writing, &hdf5, contiguous}, error));
    ms_h5_enter();
    return leave(out, H5Fflush(out->file, H5F_SCOPE_LOCAL) >= 0, error);
}

ms_status ms_h5ad_write(const ms_writing *writing, ms_error *error) {
    if (ms_output_is_stream(writing->sink->output))
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "HDF5 is written in place, so it cannot go into a pipe");
    MS_TRY(ms_hdf5_load(error));
    h5ad out = {.writing = writing};
    const ms_status status = write_file(&out, error);
    for (int k = 0; k < MS_CONTAINER_SLOTS; k++)
        close_dataset(&out.arrays[k]);
    ms_h5_enter();
    ms_h5_close(out.file);
    ms_h5_leave();
    return status;
}
