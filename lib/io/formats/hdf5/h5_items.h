/* The items of HDF5's datasets and attributes. Both functions are for use within ms_h5_file_enter.
 */
#pragma once

#include "io/formats/hdf5/h5_file.h"
#include "io/formats/hierarchy/hierarchy.h"

ms_item_type ms_h5_item_type(hid_t type);

/* Fills in a list that has its type and its count, from a part of a dataset, or if that is NULL
 * from a whole attribute. */
ms_status ms_h5_read_items(hid_t holder, const ms_array_part *part, ms_item_list *items,
                           ms_error *error);
