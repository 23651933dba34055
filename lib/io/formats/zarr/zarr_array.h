/* Zarr's arrays, as ours. Both functions fail as ms_zarr_layout_parse does. */
#pragma once

#include "io/formats/zarr/zarr_layout.h"

/* An array of numbers with one or two axes. Each item counts as at least `item_bytes` against the
 * limit on expansion. */
ms_status ms_zarr_array_open(const ms_zarr_node *node, int item_bytes, ms_array **array,
                             ms_error *error);

/* Any array as a list of its chunks, in the order of ms_zarr_chunk_number, for
 * ms_array_parse_chunk. */
ms_status ms_zarr_chunks_open(const ms_zarr_node *node, ms_zarr_layout *layout, ms_array **array,
                              ms_error *error);
