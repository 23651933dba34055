/* AnnData: the matrix as `X`, its names and tables as `obs` and `var`, and the other elements of
 * its origin. The same nodes go into HDF5 or into Zarr. */
#pragma once

#include "io/formats/anndata/elements.h"

ms_status ms_anndata_write(const ms_element_writer *out, ms_error *error);
