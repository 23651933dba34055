#include "io/formats/zarr/zarr_array.h"

#include "io/store/limits.h"

#include <stdio.h>
#include <stdlib.h>

enum { CHECKSUM_BYTES = 4 };

typedef struct {
    ms_catalog *catalog;
    ms_zarr_layout layout;
    char prefix[MS_ZARR_PREFIX_BYTES];
} stored_array;

/* What a shard's index has for each chunk. One that is not there has all the bits of both set. */
typedef struct {
    uint64_t offset, bytes;
} index_entry;

static void close_array(void *state) {
    ms_catalog_release(((stored_array *)state)->catalog);
    free(state);
}

/* That of the nth shard, in row-major order. */
static void write_key(const stored_array *self, int64_t n, char key[MS_ZARR_KEY_BYTES]) {
    const ms_zarr_layout *layout = &self->layout;
    int64_t place[MS_MOST_AXES] = {0};
    for (int axis = layout->axes - 1; axis >= 0; axis--) {
        place[axis] = n % ms_zarr_count_shards(layout, axis);
        n /= ms_zarr_count_shards(layout, axis);
    }
    int length = snprintf(key, MS_ZARR_KEY_BYTES, "%s%s", self->prefix,
                          layout->keys_begin_with_c ? "c" : "");
    for (int axis = 0; axis < layout->axes && !(layout->scalar && layout->keys_begin_with_c);
         axis++)
        length += snprintf(key + length, (size_t)(MS_ZARR_KEY_BYTES - length), "%.*s%" PRId64,
                           axis > 0 || layout->keys_begin_with_c, &layout->separator, place[axis]);
}

static ms_status take_places(const index_entry *index, int64_t count, ms_file_span span,
                             ms_shard *shard, ms_error *error) {
    for (int64_t k = 0; k < count; k++) {
        const index_entry entry = index[k];
        if (entry.offset == UINT64_MAX && entry.bytes == UINT64_MAX)
            continue;
        if (entry.bytes > (uint64_t)span.bytes || entry.offset > (uint64_t)span.bytes - entry.bytes)
            return ms_fail(error, MS_ERROR_FORMAT, "it puts chunk %" PRId64 " past the shard's end",
                           k);
        shard->places[k] = (ms_chunk_place){.stored = true,
                                            .offset = span.offset + (int64_t)entry.offset,
                                            .bytes = (int64_t)entry.bytes};
    }
    return MS_OK;
}

static ms_status read_index(const ms_zarr_layout *layout, ms_file_span span, ms_shard *shard,
                            ms_error *error) {
    const int64_t count = layout->array.shard.rows * layout->array.shard.cols;
    const int64_t bytes = count * (int64_t)sizeof(index_entry),
                  stored_bytes = bytes + (int64_t)layout->index_codecs.count * CHECKSUM_BYTES;
    if (stored_bytes > span.bytes)
        return ms_fail_chunk_size(span.bytes, stored_bytes, error);
    index_entry *index = malloc((size_t)stored_bytes);
    if (!index)
        return ms_fail_no_memory(error);
    const int64_t offset = span.offset + (layout->index_first ? 0 : span.bytes - stored_bytes);
    const ms_encoded encoded = {{(const char *)index, stored_bytes}, &layout->index_codecs, 0};
    ms_status status = ms_bytes_read(span.file, offset, stored_bytes, index, error);
    if (status == MS_OK) /* checksums need no decoder, and leave the bytes where they are */
        status = ms_decode(&(ms_decoder){0}, encoded, index, bytes, error);
    if (status == MS_OK) {
        ms_items_swap(layout->index_type, index, 2 * count);
        status = take_places(index, count, span, shard, error);
    }
    free(index);
    return status;
}

static ms_status locate(void *state, int64_t row, int64_t col, ms_shard *shard, ms_error *error) {
    const stored_array *self = state;
    char key[MS_ZARR_KEY_BYTES];
    ms_file_span span;
    write_key(self,
              self->layout.array.axes == 2 ? row * ms_zarr_count_shards(&self->layout, 1) + col
                                           : row,
              key);
    MS_TRY(ms_catalog_find(self->catalog, key, &shard->own, &span, error));
    shard->file = span.file;
    if (!span.file)
        return MS_OK;
    if (!self->layout.sharded) {
        shard->places[0] =
            (ms_chunk_place){.stored = true, .offset = span.offset, .bytes = span.bytes};
        return MS_OK;
    }
    const ms_status status = read_index(&self->layout, span, shard, error);
    if (status != MS_OK)
        ms_error_prefix(error, "the index of the shard %s: ", key);
    return status;
}

/* Chunks that are all the fill value are left out, so an array could claim any size for nothing. */
static ms_status check_claim(const ms_zarr_node *node, const ms_zarr_layout *layout, int item_bytes,
                             ms_error *error) {
    int64_t stored_bytes = 0, items = 1, chunk_items = 1;
    MS_TRY(ms_catalog_list(node->catalog, node->prefix, &stored_bytes, error));
    for (int axis = 0; axis < layout->axes; axis++) {
        items = ms_times(items, layout->shape[axis]);
        chunk_items = ms_times(chunk_items, layout->chunk[axis]);
    }
    return ms_check_expansion(
        "it", stored_bytes,
        ms_times(ms_max(items, chunk_items), ms_max(layout->item_bytes, item_bytes)), error);
}

static ms_extent extent_of(const ms_zarr_layout *layout, const int64_t *lengths) {
    return (ms_extent){lengths[0], layout->axes == 2 ? lengths[1] : 1};
}

static ms_status lay_out_matrix(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error) {
    ms_array_layout *array = &layout->array;
    if (layout->scalar || layout->axes > 2)
        return ms_fail(error, MS_ERROR_SHAPE, "it has %d dimensions, and a matrix has two",
                       layout->scalar ? 0 : layout->axes);
    if (layout->records || ms_zarr_is_text(array->type))
        return ms_zarr_refuse_type(node, error);
    array->axes = layout->axes;
    array->shape = extent_of(layout, layout->shape);
    array->chunk = extent_of(layout, layout->chunk);
    array->shard = extent_of(layout, layout->shard);
    array->type.swapped |= layout->big_endian && array->type.bytes > 1;
    ms_codec_chain *chain = &array->codecs;
    if (!layout->by_column || layout->axes == 1)
        return MS_OK;
    if (chain->count == MS_MOST_CODECS)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "it is past the limit of %d codecs",
                       MS_MOST_CODECS);
    memmove(chain->steps + 1, chain->steps, (size_t)chain->count++ * sizeof *chain->steps);
    chain->steps[0] = (ms_codec_step){MS_CODEC_TRANSPOSE, array->type.bytes, array->chunk.rows};
    return MS_OK;
}

static ms_status lay_out_chunks(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error) {
    (void)node, (void)error;
    ms_array_layout *array = &layout->array;
    int64_t shards = 1, shard_chunks = 1;
    for (int axis = 0; axis < layout->axes; axis++) {
        shards = ms_times(shards, ms_zarr_count_shards(layout, axis));
        shard_chunks = ms_times(shard_chunks, layout->shard[axis]);
    }
    array->axes = 1;
    array->shape = (ms_extent){ms_times(shards, shard_chunks), 1};
    array->chunk = (ms_extent){1, 1};
    array->shard = (ms_extent){shard_chunks, 1};
    array->type.bytes = 0;
    return MS_OK;
}

typedef ms_status layout_step(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error);

static ms_status open_array(const ms_zarr_node *node, layout_step *lay_out, int item_bytes,
                            ms_zarr_layout *layout, ms_array **array, ms_error *error) {
    char name[sizeof layout->array.name] = "the array";
    if (node->prefix[0])
        (void)snprintf(name, sizeof name, "%.*s", (int)strlen(node->prefix) - 1, node->prefix);
    MS_TRY(ms_error_in_file(name, ms_zarr_layout_parse(node, layout, error), error));
    MS_TRY(ms_error_in_file(name, lay_out(node, layout, error), error));
    if (ms_zarr_is_text(layout->array.type)) /* each becomes an offset, and may be the fill value */
        item_bytes = (int)sizeof(int64_t) +
                     json_object_get_string_len(ms_json_member(node->metadata, "fill_value"));
    MS_TRY(ms_error_in_file(name, check_claim(node, layout, item_bytes, error), error));
    memcpy(layout->array.name, name, sizeof name);
    stored_array *self = malloc(sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    *self = (stored_array){.catalog = ms_catalog_share(node->catalog), .layout = *layout};
    memcpy(self->prefix, node->prefix, sizeof self->prefix);
    const ms_array_storage storage = {.locate = locate, .close = close_array, .state = self};
    return ms_array_open(&layout->array, storage, array, error);
}

ms_status ms_zarr_array_open(const ms_zarr_node *node, int item_bytes, ms_array **array,
                             ms_error *error) {
    ms_zarr_layout layout;
    return open_array(node, lay_out_matrix, item_bytes, &layout, array, error);
}

ms_status ms_zarr_chunks_open(const ms_zarr_node *node, ms_zarr_layout *layout, ms_array **array,
                              ms_error *error) {
    return open_array(node, lay_out_chunks, 1, layout, array, error);
}
