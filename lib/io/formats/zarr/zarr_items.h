/* The items of any Zarr array, whatever its type and its number of axes. */
#pragma once

#include "io/formats/hierarchy/hierarchy.h"
#include "io/formats/zarr/zarr_node.h"

/* Fills in a list that has its type and its count. */
ms_status ms_zarr_read_items(const ms_zarr_node *node, const ms_array_part *part,
                             ms_item_list *items, ms_error *error);
