/* What an array's metadata says about how it is stored. */
#pragma once

#include "io/arrays/array.h"
#include "io/formats/zarr/zarr_types.h"

typedef struct {
    int axes; /* a scalar counts as one axis of one item */
    bool scalar, records;
    int64_t shape[MS_MOST_AXES], chunk[MS_MOST_AXES];
    int64_t shard[MS_MOST_AXES]; /* in chunks; without shards, each chunk counts as one */
    int64_t item_bytes;          /* 0 if they vary */
    bool by_column;              /* the axes of a chunk are reversed */
    bool big_endian;

    ms_array_layout array; /* only the type of the first field, the codecs and the fill value */
    bool keys_begin_with_c;
    char separator;
    bool sharded, index_first;
    ms_item_type index_type;
    ms_codec_chain index_codecs; /* only checksums */
} ms_zarr_layout;

/* Fails with MS_ERROR_UNSUPPORTED for a codec or the like that we lack, and with MS_ERROR_TYPE for
 * items that are neither numbers nor strings. It leaves the array's name to the caller. */
ms_status ms_zarr_layout_parse(const ms_zarr_node *node, ms_zarr_layout *layout, ms_error *error);

/* How many shards there are along an axis. */
static inline int64_t ms_zarr_count_shards(const ms_zarr_layout *layout, int axis) {
    return ms_divide_up(ms_divide_up(layout->shape[axis], layout->chunk[axis]),
                        layout->shard[axis]);
}

/* Chunks are numbered shard by shard, and both in row-major order. `place` counts in chunks. */
int64_t ms_zarr_chunk_number(const ms_zarr_layout *layout, const int64_t *place);
