/* Datasets as arrays that any thread can read. HDF5 only says where their bytes lie, unless they
 * are stored in a way that it alone understands. */
#pragma once

#include "io/formats/hdf5/h5_file.h"
#include "io/formats/hierarchy/hierarchy.h"

/* Not for use within ms_h5_file_enter. `array` stays NULL unless the path leads to a dataset of one
 * or two axes. */
ms_status ms_h5_array_open(ms_h5_file *file, const char *path, ms_array_role role, ms_array **array,
                           ms_error *error);
