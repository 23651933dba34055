#include "io/formats/zarr/zarr_metadata.h"

#include <json.h>

#define LITTLE_ENDIAN_CODEC "{\"name\": \"bytes\", \"configuration\": {\"endian\": \"little\"}}"

/* Frees the value. */
static void print_value(json_object *value, ms_buffer *json) {
    const char *text =
        value ? json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE) : NULL;
    json->failed |= !text;
    ms_buffer_add_text(json, text ? text : "");
    (void)json_object_put(value);
}

static json_object *item_at(const ms_item_list *list, int64_t k) {
    const ms_item_type type = list->type;
    int64_t integer = 0;
    if (type.kind == MS_STRINGS)
        return json_object_new_string(ms_names_get(list->strings, k));
    if (type.kind == 'b')
        return json_object_new_boolean(list->numbers.data[k] != 0);
    if (type.kind == 'f')
        return json_object_new_double(
            ms_value_load(list->numbers.data, ms_real_type(type.bytes), k));
    (void)ms_items_convert(type, list->numbers.data + k * type.bytes, 1, MS_I64, &integer);
    return type.kind == 'u' ? json_object_new_uint64((uint64_t)integer)
                            : json_object_new_int64(integer);
}

static void print_head(const ms_node *node, const char *node_type, ms_buffer *json) {
    ms_buffer_printf(json, "{\n  \"zarr_format\": 3,\n  \"node_type\": \"%s\",\n", node_type);
    ms_buffer_add_text(json, "  \"attributes\": {");
    for (int k = 0; k < ms_node_attribute_count(node); k++) {
        const ms_attribute *attribute = ms_node_attribute_at(node, k);
        ms_buffer_add_text(json, k > 0 ? ", " : "");
        print_value(json_object_new_string(attribute->name), json);
        ms_buffer_add_text(json, attribute->scalar ? ": " : ": [");
        for (int64_t j = 0; j < attribute->value.count; j++) {
            ms_buffer_add_text(json, j > 0 ? ", " : "");
            print_value(item_at(&attribute->value, j), json);
        }
        ms_buffer_add_text(json, attribute->scalar ? "" : "]");
    }
    ms_buffer_add_char(json, '}');
}

void ms_zarr_print_group(const ms_node *group, ms_buffer *json) {
    print_head(group, "group", json);
    ms_buffer_add_text(json, "\n}\n");
}

/* With more than two axes, all but the first are whole. Only the array itself may be empty. */
static void print_lengths(const ms_node *array, int64_t rows, int64_t cols, int64_t least,
                          ms_buffer *json) {
    ms_buffer_add_char(json, '[');
    for (int axis = 0; axis < array->axes; axis++)
        ms_buffer_printf(json, "%s%" PRId64, axis > 0 ? ", " : "",
                         ms_max(axis == 0          ? rows
                                : array->axes == 2 ? cols
                                                   : array->shape[axis],
                                least));
    ms_buffer_add_char(json, ']');
}

static void print_item_type(ms_item_type type, ms_buffer *json) {
    if (type.kind == 'b' || type.kind == MS_STRINGS)
        ms_buffer_add_text(json, type.kind == 'b' ? "\"bool\"" : "\"string\"");
    else
        ms_buffer_printf(json, "\"%s%d\"",
                         type.kind == 'f'   ? "float"
                         : type.kind == 'u' ? "uint"
                                            : "int",
                         8 * type.bytes);
}

/* The fill value is their bytes in base 64, where zeros are the letter A. */
static void print_record_type(const ms_node *array, int bytes, ms_buffer *json) {
    ms_buffer_add_text(json, "{\"name\": \"structured\", \"configuration\": {\"fields\": [");
    for (int k = 0; k < ms_node_field_count(array); k++) {
        const ms_field *field = ms_node_field(array, k);
        ms_buffer_add_text(json, k > 0 ? ", [" : "[");
        print_value(json_object_new_string(field->name), json);
        ms_buffer_add_text(json, ", ");
        if (field->type.kind == MS_STRINGS)
            ms_buffer_printf(
                json,
                "{\"name\": \"fixed_length_utf32\", \"configuration\": {\"length_bytes\": %d}}",
                ms_zarr_field_bytes(field->type));
        else
            print_item_type(field->type, json);
        ms_buffer_add_char(json, ']');
    }
    ms_buffer_add_text(json, "]}},\n  \"fill_value\": \"");
    for (int64_t k = 0; k < 4 * ms_divide_up(bytes, 3); k++)
        ms_buffer_add_char(json, 6 * k < 8 * (int64_t)bytes ? 'A' : '=');
    ms_buffer_add_char(json, '"');
}

static void print_type(const ms_zarr_plan *plan, ms_buffer *json) {
    const ms_item_type type = ms_node_field(plan->node, 0)->type;
    ms_buffer_add_text(json, ",\n  \"data_type\": ");
    if (plan->node->records) {
        print_record_type(plan->node, plan->compression.width, json);
        return;
    }
    print_item_type(type, json);
    ms_buffer_printf(json, ",\n  \"fill_value\": %s",
                     type.kind == MS_STRINGS ? "\"\""
                     : type.kind == 'b'      ? "false"
                                             : "0");
}

static void print_compressor(const ms_compression *compression, ms_buffer *json) {
    const char *const before = ",\n               {\"name\":";
    if (compression->compressor == MS_COMPRESS_GZIP)
        ms_buffer_printf(json, "%s \"gzip\", \"configuration\": {\"level\": %d}}", before,
                         MS_COMPRESSION_LEVEL);
    else if (compression->compressor == MS_COMPRESS_ZSTD)
        ms_buffer_printf(json,
                         "%s \"zstd\", \"configuration\": {\"level\": %d, \"checksum\": true}}",
                         before, MS_COMPRESSION_LEVEL);
    else if (compression->compressor == MS_COMPRESS_BLOSC)
        ms_buffer_printf(json,
                         "%s \"blosc\", \"configuration\": {\"cname\": \"lz4\", \"clevel\": %d, "
                         "\"shuffle\": \"shuffle\", \"typesize\": %d, \"blocksize\": 0}}",
                         before, MS_COMPRESSION_LEVEL, compression->width);
}

void ms_zarr_print_array(const ms_zarr_plan *plan, ms_buffer *json) {
    const ms_node *array = plan->node;
    const ms_chunk_grid *grid = &plan->grid;
    const bool strings = !array->records && ms_node_field(array, 0)->type.kind == MS_STRINGS;
    print_head(array, "array", json);
    ms_buffer_add_text(json, ",\n  \"shape\": ");
    print_lengths(array, plan->rows, grid->cols, 0, json);
    print_type(plan, json);
    ms_buffer_add_text(
        json, ",\n  \"chunk_grid\": {\"name\": \"regular\", \"configuration\": {\"chunk_shape\": ");
    print_lengths(array, plan->shard_rows, grid->across * grid->chunk_cols, 1, json);
    ms_buffer_add_text(json, "}},\n  \"chunk_key_encoding\": {\"name\": \"default\", "
                             "\"configuration\": {\"separator\": \"/\"}},\n  \"codecs\": [");
    if (ms_zarr_has_shards(array)) {
        ms_buffer_add_text(
            json, "{\"name\": \"sharding_indexed\", \"configuration\": {\n    \"chunk_shape\": ");
        print_lengths(array, grid->chunk_rows, grid->chunk_cols, 1, json);
        ms_buffer_add_text(json, ",\n    \"index_codecs\": [" LITTLE_ENDIAN_CODEC
                                 ", {\"name\": \"crc32c\"}],\n"
                                 "    \"index_location\": \"end\",\n    \"codecs\": [");
    }
    ms_buffer_add_text(json, strings ? "{\"name\": \"vlen-utf8\", \"configuration\": {}}"
                                     : LITTLE_ENDIAN_CODEC);
    print_compressor(&plan->compression, json);
    ms_buffer_add_text(json, ms_zarr_has_shards(array) ? "]}}]\n}\n" : "]\n}\n");
}
