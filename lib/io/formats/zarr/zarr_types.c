#include "io/formats/zarr/zarr_types.h"

#include <stdlib.h>

enum { MOST_FIELDS = 1 << 12, MOST_ITEM_BYTES = 1 << 20 };

static ms_item_type checked(char kind, int64_t bytes, bool swapped) {
    const bool number = bytes == 2 || bytes == 4 || bytes == 8 || (bytes == 1 && kind != 'f');
    const bool known = kind == MS_STRINGS || (kind == 'b' && bytes == 1) ||
                       (strchr("fiu", kind) && number) || kind == 'c' ||
                       (strchr("SU", kind) && bytes >= 0 && bytes <= MOST_ITEM_BYTES);
    return known ? (ms_item_type){kind, (int)bytes, swapped && bytes > 1}
                 : (ms_item_type){.kind = MS_OPAQUE};
}

/* Version 2, such as "<f4". */
static ms_item_type parse_numpy_type(const char *name) {
    if (strlen(name) < 2 || !strchr("<>|", name[0]))
        return (ms_item_type){.kind = MS_OPAQUE};
    const int64_t size = ms_clamp(strtol(name + 2, NULL, 10), 0, INT32_MAX);
    return checked(name[1],
                   name[1] == MS_STRINGS      ? 0
                   : name[1] == MS_ZARR_UTF32 ? 4 * size
                                              : size,
                   name[0] == '>');
}

/* Version 3, such as "float32". */
static ms_item_type parse_named_type(ms_zarr_extension type) {
    static const char *const kinds[] = {"float", "int", "uint", "complex"};
    const int64_t length = json_object_get_int64(ms_json_member(type.settings, "length_bytes"));
    if (strcmp(type.name, "bool") == 0)
        return checked('b', 1, false);
    if (strcmp(type.name, "string") == 0)
        return checked(MS_STRINGS, 0, false);
    if (strcmp(type.name, "fixed_length_utf32") == 0)
        return checked(MS_ZARR_UTF32, length, false);
    if (strcmp(type.name, "null_terminated_bytes") == 0)
        return checked(MS_ZARR_BYTES, length, false);
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        char *end = NULL;
        const size_t prefix = strlen(kinds[k]);
        const long bits =
            strncmp(type.name, kinds[k], prefix) == 0 ? strtol(type.name + prefix, &end, 10) : 0;
        if (bits > 0 && bits <= 128 && bits % 8 == 0 && !*end)
            return checked(type.name[0], bits / 8, false);
    }
    return (ms_item_type){.kind = MS_OPAQUE};
}

static ms_item_type parse_type(const ms_zarr_node *array, json_object *type) {
    return array->version == 2 ? parse_numpy_type(ms_json_text(type))
                               : parse_named_type(ms_zarr_extension_of(type));
}

static json_object *type_of(const ms_zarr_node *array) {
    return ms_json_member(array->metadata, array->version == 2 ? "dtype" : "data_type");
}

static json_object *fields_of(const ms_zarr_node *array) {
    json_object *type = type_of(array);
    return array->version == 2 ? type
                               : ms_json_member(ms_zarr_extension_of(type).settings, "fields");
}

int ms_zarr_count_fields(const ms_zarr_node *array) {
    const size_t count = ms_json_length(fields_of(array));
    return count <= MOST_FIELDS ? (int)count : 0;
}

/* A field is a pair of its name and its type, or an object with those. */
static ms_zarr_field parse_field(const ms_zarr_node *array, json_object *field) {
    const bool pair = ms_json_length(field) == 2;
    json_object *name = pair ? json_object_array_get_idx(field, 0) : ms_json_member(field, "name");
    json_object *type =
        pair ? json_object_array_get_idx(field, 1) : ms_json_member(field, "data_type");
    return (ms_zarr_field){.name = ms_json_text(name), .type = parse_type(array, type)};
}

ms_zarr_field ms_zarr_field_at(const ms_zarr_node *array, int k) {
    const int count = ms_zarr_count_fields(array);
    ms_zarr_field found = {.name = "", .type = parse_type(array, type_of(array))};
    bool placed = true;
    int64_t offset = 0;
    for (int j = 0; j < count; j++) {
        ms_zarr_field field =
            parse_field(array, json_object_array_get_idx(fields_of(array), (size_t)j));
        field.offset = offset;
        offset += field.type.bytes;
        placed &= field.type.kind != MS_OPAQUE && field.type.kind != MS_STRINGS;
        found = j == k ? field : found;
    }
    if (!placed)
        found.type.kind = MS_OPAQUE;
    return found;
}

ms_status ms_zarr_refuse_type(const ms_zarr_node *array, ms_error *error) {
    json_object *type = type_of(array);
    return ms_fail(
        error, MS_ERROR_TYPE, "its values, of type %.40s, are not numbers that matslice can hold",
        array->version == 3 ? ms_zarr_extension_of(type).name : json_object_to_json_string(type));
}
