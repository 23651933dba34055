/* AnnData in Zarr version 3. A shard is a run of chunks, followed by an index with the offset and
 * the length of each. */
#include "io/arrays/codecs.h"
#include "io/formats/anndata/anndata_write.h"
#include "io/formats/formats.h"
#include "io/formats/zarr/zarr_metadata.h"
#include "io/store/zip/zip_sink.h"

#include <stdio.h>

enum {
    SHARD_CHUNKS = 1024, /* readers fetch a shard's whole index, which is then 16 KiB */
    MOST_SHARDS = 32,    /* of an array, since each holds a descriptor until the store is whole */
    KEY_BYTES = MS_PATH_BYTES + 64,
};

typedef struct {
    ms_output *store;
    ms_node_path path;
    ms_zarr_plan plan;
    ms_chunk_writer chunks;
    int64_t shard_chunks;

    ms_output *shard; /* the one that is being filled, or NULL */
    int64_t shard_bytes;
    ms_buffer index;

    ms_buffer encoded, scratch; /* records, or the chunk of strings that is being filled */
    int64_t strings;            /* so far */
} zarr_array;

typedef struct {
    const ms_writing *writing;
    zarr_array arrays[MS_CONTAINER_SLOTS];
} zarr;

/* Frees the JSON. */
static ms_status write_metadata(ms_output *store, const char *path, ms_buffer *json,
                                ms_error *error) {
    char key[KEY_BYTES];
    (void)snprintf(key, sizeof key, "%s%szarr.json", path, path[0] ? "/" : "");
    ms_output *file = NULL;
    ms_status status =
        json->failed ? ms_fail_no_memory(error) : ms_output_add_part(store, key, &file, error);
    if (status == MS_OK)
        status = ms_output_write(file, json->data, (size_t)json->bytes, error);
    ms_buffer_free(json);
    return status;
}

static ms_status add_group(void *state, const char *path, const ms_node *node, ms_error *error) {
    const zarr *out = state;
    ms_buffer json = {0};
    ms_zarr_print_group(node, &json);
    return write_metadata(out->writing->sink->output, path, &json, error);
}

/* A chunk that is not there has all the bits of its offset and its length set. */
static ms_status end_shard(zarr_array *array, ms_error *error) {
    ms_output *shard = array->shard;
    if (!shard || !ms_zarr_has_shards(array->plan.node)) {
        array->shard = NULL;
        return MS_OK;
    }
    const int64_t filled = array->index.bytes;
    if (!ms_buffer_resize(&array->index, array->shard_chunks, sizeof(int64_t[2])))
        return ms_fail_no_memory(error);
    const int64_t bytes = array->index.bytes;
    memset(array->index.data + filled, 0xFF, (size_t)(bytes - filled));
    array->shard = NULL;
    array->shard_bytes = array->index.bytes = 0;
    const uint32_t checksum = ms_crc32c(array->index.data, bytes);
    MS_TRY(ms_output_write(shard, array->index.data, (size_t)bytes, error));
    return ms_output_write(shard, &checksum, sizeof checksum, error);
}

static ms_status write_chunk(void *state, int64_t index, const ms_buffer *stored, ms_error *error) {
    zarr_array *array = state;
    if (!array->shard) {
        char key[KEY_BYTES];
        const int axes = array->plan.node->axes;
        const int length = snprintf(key, sizeof key, "%s/c", array->path.text);
        if (axes > 0)
            (void)snprintf(key + length, sizeof key - (size_t)length, "/%" PRId64 "%.*s",
                           index / array->shard_chunks, 2 * (axes - 1), "/0/0/0/0/0/0/0");
        MS_TRY(ms_output_add_part(array->store, key, &array->shard, error));
    }
    ms_buffer_add(&array->index, (int64_t[]){array->shard_bytes, stored->bytes},
                  sizeof(int64_t[2]));
    if (array->index.failed)
        return ms_fail_no_memory(error);
    MS_TRY(ms_output_write(array->shard, stored->data, (size_t)stored->bytes, error));
    array->shard_bytes += stored->bytes;
    return (index + 1) % array->shard_chunks == 0 ? end_shard(array, error) : MS_OK;
}

static bool holds_strings(const ms_node *array) {
    return !array->records && ms_node_field(array, 0)->type.kind == MS_STRINGS;
}

static ms_status begin_array(void *state, int slot, const char *path, const ms_node *node,
                             ms_error *error) {
    zarr *out = state;
    zarr_array *array = &out->arrays[slot];
    int64_t width = 0;
    for (int k = 0; k < ms_node_field_count(node); k++)
        width += ms_zarr_field_bytes(ms_node_field(node, k)->type);
    if (width > MS_MIB)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "cannot write %s: the records of %s are past the limit of 1 MiB",
                       out->writing->path, path);
    const int64_t rows = ms_node_rows(node);
    const ms_chunk_grid grid = ms_chunk_grid_for(
        rows, ms_node_row_items(node), node->axes > 2 || node->records || holds_strings(node));
    const ms_compression compression = {.compressor = out->writing->compressor,
                                        .width = holds_strings(node) ? 1 : (int)width};
    const int64_t down = ms_max(ms_divide_up(rows, grid.chunk_rows), 1),
                  shard_down = ms_zarr_has_shards(node)
                                   ? ms_clamp(SHARD_CHUNKS / grid.across,
                                              ms_divide_up(down, MOST_SHARDS), down)
                                   : 1;
    *array = (zarr_array){.store = out->writing->sink->output,
                          .path = ms_path_below("", path),
                          .plan = {node, rows, shard_down * grid.chunk_rows, grid, compression},
                          .chunks = {.grid = grid,
                                     .compression = compression,
                                     .consume = write_chunk,
                                     .state = array},
                          .shard_chunks = shard_down * grid.across};
    return MS_OK;
}

static int64_t strings_in_chunk(const zarr_array *array) {
    return array->plan.grid.chunk_rows * array->plan.grid.chunk_cols;
}

/* The codec vlen-utf8: the number of strings, and each behind its length. */
static ms_status add_string(zarr_array *array, const char *string, ms_error *error) {
    const int64_t count = strings_in_chunk(array);
    ms_buffer *chunk = &array->encoded;
    if (array->strings % count == 0) {
        chunk->bytes = 0;
        ms_buffer_add_index(chunk, sizeof(uint32_t), count);
    }
    ms_buffer_add_index(chunk, sizeof(uint32_t), (int64_t)strlen(string));
    ms_buffer_add_text(chunk, string);
    if (++array->strings % count != 0)
        return MS_OK;
    return !chunk->failed && ms_compress(&array->plan.compression, chunk, &array->scratch)
               ? write_chunk(array, array->strings / count - 1, chunk, error)
               : ms_fail_no_memory(error);
}

static ms_status add_records(zarr_array *array, const ms_item_list *fields, int64_t rows,
                             ms_error *error) {
    const ms_node *node = array->plan.node;
    ms_buffer *to = &array->encoded;
    to->bytes = 0;
    for (int64_t k = 0; k < fields->count && !to->failed; k++) {
        for (int field = 0; field < ms_node_field_count(node); field++) {
            const int bytes = ms_zarr_field_bytes(ms_node_field(node, field)->type);
            const int64_t end = to->bytes + bytes;
            if (fields[field].strings)
                (void)ms_buffer_add_recoded(to, ms_text_of(ms_names_get(fields[field].strings, k)),
                                            "UTF-8", "UTF-32LE");
            else
                ms_buffer_add(to, fields[field].numbers.data + k * bytes, bytes);
            while (to->bytes < end && !to->failed)
                ms_buffer_add_char(to, '\0');
        }
    }
    return to->failed ? ms_fail_no_memory(error)
                      : ms_chunk_writer_add(&array->chunks, to->data, rows, error);
}

static ms_status add_rows(void *state, int slot, const ms_item_list *fields, int64_t first,
                          int64_t rows, ms_error *error) {
    (void)first;
    zarr_array *array = &((zarr *)state)->arrays[slot];
    if (array->plan.node->records)
        return add_records(array, fields, rows, error);
    for (int64_t k = 0; k < ms_names_count(fields->strings); k++)
        MS_TRY(add_string(array, ms_names_get(fields->strings, k), error));
    return fields->strings ? MS_OK
                           : ms_chunk_writer_add(&array->chunks, fields->numbers.data, rows, error);
}

static void free_array(zarr_array *array) {
    ms_chunk_writer_free(&array->chunks);
    ms_buffer_free(&array->index);
    ms_buffer_free(&array->encoded);
    ms_buffer_free(&array->scratch);
}

static ms_status end_array(void *state, int slot, int64_t rows, ms_error *error) {
    zarr_array *array = &((zarr *)state)->arrays[slot];
    while (array->strings % strings_in_chunk(array) != 0)
        MS_TRY(add_string(array, "", error));
    MS_TRY(ms_chunk_writer_finish(&array->chunks, error));
    MS_TRY(end_shard(array, error));
    free_array(array);
    ms_buffer json = {0};
    array->plan.rows = rows;
    ms_zarr_print_array(&array->plan, &json);
    return write_metadata(array->store, array->path.text, &json, error);
}

ms_status ms_zarr_write(const ms_writing *writing, ms_error *error) {
    if (ms_output_is_stream(writing->sink->output))
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "Zarr is many files, so it cannot go into a pipe");
    zarr out = {.writing = writing};
    const ms_container store = {add_group, begin_array, add_rows, end_array, &out};
    const ms_status status = ms_anndata_write(&(ms_element_writer){writing, &store, false}, error);
    for (int k = 0; k < MS_CONTAINER_SLOTS; k++)
        free_array(&out.arrays[k]);
    if (status != MS_OK || ms_output_is_folder(writing->sink->output))
        return status;
#ifdef MS_HAVE_ARCHIVE
    return ms_zip_parts(writing->sink, &writing->observer, error);
#else
    return ms_fail_without(error, "zip files", "libarchive-dev");
#endif
}
