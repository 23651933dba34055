/* An HDF5 file as a hierarchy. */
#pragma once

#include "io/formats/hdf5/h5_file.h"
#include "io/formats/hierarchy/hierarchy.h"

/* Shares the file. */
ms_status ms_h5_hierarchy_open(ms_h5_file *file, ms_hierarchy **hierarchy, ms_error *error);
