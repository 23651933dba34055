/* A Zarr store as a hierarchy. */
#pragma once

#include "io/formats/hierarchy/hierarchy.h"
#include "io/formats/zarr/zarr_node.h"

/* Shares the root's catalog, which has to be frozen before several threads use the result. */
ms_status ms_zarr_hierarchy_open(const ms_zarr_node *root, const char *name,
                                 ms_hierarchy **hierarchy, ms_error *error);
