/* The file zarr.json, for the nodes that we write. */
#pragma once

#include "io/arrays/chunk_writer.h"
#include "io/formats/hierarchy/node.h"

/* How an array is cut. A shard is as wide as the array. */
typedef struct {
    const ms_node *node;
    int64_t rows, shard_rows;
    ms_chunk_grid grid;
    ms_compression compression;
} ms_zarr_plan;

/* zarr-python cannot read records from shards. */
static inline bool ms_zarr_has_shards(const ms_node *array) {
    return array->axes > 0 && !array->records;
}

/* The bytes of a field in a record. Strings are UTF-32 there, padded with zeros. */
static inline int ms_zarr_field_bytes(ms_item_type type) {
    return type.kind == MS_STRINGS ? 4 * (int)ms_max(type.bytes, 1) : type.bytes;
}

void ms_zarr_print_group(const ms_node *group, ms_buffer *json);
void ms_zarr_print_array(const ms_zarr_plan *plan, ms_buffer *json);
