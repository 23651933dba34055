#include "io/formats/zarr/zarr_layout.h"

#include "io/formats/contents.h"
#include "io/formats/numpy/npy_header.h"

#include <math.h>
#include <stdlib.h>

static ms_status fail_invalid(const char *key, ms_error *error) {
    return ms_fail(error, MS_ERROR_FORMAT, "its metadata has no valid %s", key);
}

static ms_status refuse(const char *what, const char *name, ms_error *error) {
    return ms_fail(error, MS_ERROR_UNSUPPORTED, "it needs the %s '%.40s', which matslice lacks",
                   what, name);
}

static bool is_named(ms_zarr_extension some, const char *name) {
    return strcmp(some.name, name) == 0;
}

static ms_status parse_lengths(json_object *object, const char *key, const ms_zarr_layout *layout,
                               int64_t least, int64_t *lengths, ms_error *error) {
    lengths[0] = 1;
    return ms_json_integers(ms_json_member(object, key), layout->scalar ? 0 : layout->axes, least,
                            lengths)
               ? MS_OK
               : fail_invalid(key, error);
}

static ms_status parse_type(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error) {
    const int fields = ms_zarr_count_fields(node);
    const ms_zarr_field last = ms_zarr_field_at(node, fields - 1);
    layout->records = fields > 0;
    layout->item_bytes = last.offset + last.type.bytes;
    layout->array.type = ms_zarr_field_at(node, 0).type;
    if (last.type.kind == 'c')
        return ms_refuse_complex(error);
    return last.type.kind == MS_OPAQUE ? ms_zarr_refuse_type(node, error) : MS_OK;
}

static bool parse_real(json_object *value, double *real) {
    const char *text = ms_json_text(value);
    *real = strcmp(text, "NaN") == 0         ? NAN
            : strcmp(text, "Infinity") == 0  ? INFINITY
            : strcmp(text, "-Infinity") == 0 ? -INFINITY
                                             : json_object_get_double(value);
    return !json_object_is_type(value, json_type_string) || !isfinite(*real);
}

/* Version 2 may have none, and its readers then give zeros. */
static ms_status parse_fill(json_object *value, ms_array_layout *array, ms_error *error) {
    const ms_item_type type = array->type;
    const char *text = ms_json_text(value);
    uint64_t bits =
        type.kind == 'u' ? json_object_get_uint64(value) : (uint64_t)json_object_get_int64(value);
    double real = 0;
    ms_dtype dtype = MS_F64;
    if (type.kind == 'f' && strncmp(text, "0x", 2) == 0) {
        bits = strtoull(text, NULL, 16);
    } else if (type.kind == 'f') {
        if (!parse_real(value, &real))
            return fail_invalid("fill_value", error);
        MS_TRY(ms_type_holding('f', type.bytes, &dtype, error));
        MS_TRY(ms_vector_cast(&(ms_vector){&real, 1, MS_F64, MS_HOST},
                              &(ms_vector){&bits, 1, dtype, MS_HOST}, error));
    }
    memcpy(array->fill, &bits, sizeof bits);
    return MS_OK;
}

static ms_status add_step(ms_codec_chain *chain, ms_codec_step step, ms_error *error) {
    if (chain->count == MS_MOST_CODECS)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "it is past the limit of %d codecs",
                       MS_MOST_CODECS);
    chain->steps[chain->count++] = step;
    return ms_codec_check(step.codec, error);
}

/* One that turns bytes into bytes. Version 3 may borrow those of version 2. */
static ms_status add_codec(ms_zarr_extension codec, ms_codec_chain *chain, ms_error *error) {
    static const struct {
        const char *name;
        ms_codec codec;
    } known[] = {{"blosc", MS_CODEC_BLOSC},   {"zstd", MS_CODEC_ZSTD},
                 {"gzip", MS_CODEC_GZIP},     {"zlib", MS_CODEC_ZLIB},
                 {"lz4", MS_CODEC_LZ4},       {"shuffle", MS_CODEC_SHUFFLE},
                 {"crc32c", MS_CODEC_CRC32C}, {"fletcher32", MS_CODEC_FLETCHER32}};
    static const char borrowed[] = "numcodecs.";
    const char *name =
        codec.name + (strncmp(codec.name, borrowed, strlen(borrowed)) == 0 ? strlen(borrowed) : 0);
    json_object *size = ms_json_member(codec.settings, "elementsize");
    const int item_bytes = size ? (int)ms_max(json_object_get_int(size), 1) : 4;
    for (size_t k = 0; k < sizeof known / sizeof *known; k++)
        if (strcmp(name, known[k].name) == 0 && !ms_json_is(codec.settings, "location", "start"))
            return add_step(chain, (ms_codec_step){known[k].codec, item_bytes, 1}, error);
    return refuse("codec", codec.name, error);
}

static ms_status parse_separator(json_object *object, const char *key, char usual,
                                 ms_zarr_layout *layout, ms_error *error) {
    const char *text = ms_json_text(ms_json_member(object, key));
    layout->separator = (char)(text[0] ? text[0] : usual);
    return strchr("./", layout->separator) && strlen(text) <= 1 ? MS_OK : fail_invalid(key, error);
}

static ms_status parse_version_2(json_object *metadata, ms_zarr_layout *layout, ms_error *error) {
    ms_array_layout *array = &layout->array;
    json_object *filters = ms_json_member(metadata, "filters"),
                *compressor = ms_json_member(metadata, "compressor");
    MS_TRY(parse_lengths(metadata, "chunks", layout, 1, layout->chunk, error));
    MS_TRY(parse_separator(metadata, "dimension_separator", '.', layout, error));
    layout->by_column = ms_json_is(metadata, "order", "F");
    const bool strings = array->type.kind == MS_STRINGS;
    if (strings && ms_json_length(filters) == 0)
        return fail_invalid("filters", error);
    for (size_t k = 0; k < ms_json_length(filters); k++) {
        const ms_zarr_extension filter =
            ms_zarr_extension_of(json_object_array_get_idx(filters, k));
        if (!strings || k > 0)
            MS_TRY(add_codec(filter, &array->codecs, error));
        else if (!is_named(filter, "vlen-utf8"))
            return refuse("codec", filter.name, error);
    }
    return compressor ? add_codec(ms_zarr_extension_of(compressor), &array->codecs, error) : MS_OK;
}

/* Only the order that reverses the axes, and that which keeps them, are known. */
static ms_status parse_order(json_object *settings, ms_zarr_layout *layout, ms_error *error) {
    int64_t order[MS_MOST_AXES];
    MS_TRY(parse_lengths(settings, "order", layout, 0, order, error));
    const bool reversed = order[0] != 0;
    for (int axis = 0; axis < layout->axes && !layout->scalar; axis++)
        if (order[axis] != (reversed ? layout->axes - 1 - axis : axis))
            return refuse("order of axes", json_object_to_json_string(settings), error);
    layout->by_column ^= reversed;
    return MS_OK;
}

/* Version 3: perhaps a transposition, then one codec that makes bytes of the items, then the rest.
 */
static ms_status parse_codecs(json_object *list, ms_zarr_layout *layout, ms_error *error) {
    const char *serializer = layout->array.type.kind == MS_STRINGS ? "vlen-utf8" : "bytes";
    bool serialized = false;
    for (size_t k = 0; k < ms_json_length(list); k++) {
        const ms_zarr_extension codec = ms_zarr_extension_of(json_object_array_get_idx(list, k));
        if (serialized) {
            MS_TRY(add_codec(codec, &layout->array.codecs, error));
        } else if (is_named(codec, serializer)) {
            layout->big_endian = ms_json_is(codec.settings, "endian", "big");
            serialized = true;
        } else {
            MS_TRY(is_named(codec, "transpose") ? parse_order(codec.settings, layout, error)
                                                : refuse("codec", codec.name, error));
        }
    }
    return serialized ? MS_OK : fail_invalid("codecs", error);
}

/* What the grid calls a chunk is a shard then. */
static ms_status parse_shards(json_object *settings, ms_zarr_layout *layout, ms_error *error) {
    ms_zarr_layout index = {.axes = 1};
    memcpy(layout->shard, layout->chunk, sizeof layout->shard);
    MS_TRY(parse_lengths(settings, "chunk_shape", layout, 1, layout->chunk, error));
    for (int axis = 0; axis < layout->axes; axis++) {
        if (layout->shard[axis] % layout->chunk[axis] != 0)
            return ms_fail(error, MS_ERROR_FORMAT, "its shards are not made of whole chunks");
        layout->shard[axis] /= layout->chunk[axis];
    }
    MS_TRY(parse_codecs(ms_json_member(settings, "index_codecs"), &index, error));
    for (int k = 0; k < index.array.codecs.count; k++)
        if (index.array.codecs.steps[k].codec != MS_CODEC_CRC32C)
            return fail_invalid("index_codecs", error);
    layout->sharded = true;
    layout->index_first = ms_json_is(settings, "index_location", "start");
    layout->index_type = (ms_item_type){'u', sizeof(uint64_t), index.big_endian};
    layout->index_codecs = index.array.codecs;
    return parse_codecs(ms_json_member(settings, "codecs"), layout, error);
}

static ms_status parse_version_3(json_object *metadata, ms_zarr_layout *layout, ms_error *error) {
    const ms_zarr_extension grid = ms_zarr_extension_of(ms_json_member(metadata, "chunk_grid")),
                            keys = ms_zarr_extension_of(
                                ms_json_member(metadata, "chunk_key_encoding"));
    json_object *codecs = ms_json_member(metadata, "codecs"),
                *transformers = ms_json_member(metadata, "storage_transformers");
    if (ms_json_length(transformers) > 0)
        return refuse("storage transformer",
                      ms_zarr_extension_of(json_object_array_get_idx(transformers, 0)).name, error);
    if (!is_named(grid, "regular"))
        return refuse("chunk grid", grid.name, error);
    layout->keys_begin_with_c = is_named(keys, "default");
    if (!layout->keys_begin_with_c && !is_named(keys, "v2"))
        return refuse("chunk key encoding", keys.name, error);
    MS_TRY(parse_separator(keys.settings, "separator", layout->keys_begin_with_c ? '/' : '.',
                           layout, error));
    MS_TRY(parse_lengths(grid.settings, "chunk_shape", layout, 1, layout->chunk, error));
    const ms_zarr_extension only = ms_zarr_extension_of(
        ms_json_length(codecs) == 1 ? json_object_array_get_idx(codecs, 0) : NULL);
    return is_named(only, "sharding_indexed") ? parse_shards(only.settings, layout, error)
                                              : parse_codecs(codecs, layout, error);
}

ms_status ms_zarr_layout_parse(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error) {
    json_object *metadata = node->metadata;
    const size_t axes = ms_json_length(ms_json_member(metadata, "shape"));
    if (axes > MS_MOST_AXES)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "it has %zu dimensions", axes);
    *layout = (ms_zarr_layout){.axes = axes > 0 ? (int)axes : 1, .scalar = axes == 0};
    for (int axis = 0; axis < layout->axes; axis++)
        layout->shard[axis] = 1;
    MS_TRY(parse_lengths(metadata, "shape", layout, 0, layout->shape, error));
    MS_TRY(parse_type(node, layout, error));
    MS_TRY((node->version == 2 ? parse_version_2 : parse_version_3)(metadata, layout, error));
    json_object *fill = ms_json_member(metadata, "fill_value");
    /* That of records is in base 64. Any but zeros is taken to mean that no chunk is left out. */
    layout->array.complete =
        layout->records && ms_json_text(fill)[strspn(ms_json_text(fill), "A=")];
    return layout->records ? MS_OK : parse_fill(fill, &layout->array, error);
}

int64_t ms_zarr_chunk_number(const ms_zarr_layout *layout, const int64_t *place) {
    int64_t shard = 0, within = 0, shard_chunks = 1;
    for (int axis = 0; axis < layout->axes; axis++) {
        shard = shard * ms_zarr_count_shards(layout, axis) + place[axis] / layout->shard[axis];
        within = within * layout->shard[axis] + place[axis] % layout->shard[axis];
        shard_chunks *= layout->shard[axis];
    }
    return shard * shard_chunks + within;
}
