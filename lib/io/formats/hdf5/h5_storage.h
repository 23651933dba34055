/* Datasets, and whether their values are all there. HDF5 gives zeros for those that are not. Both
 * functions are for use within ms_h5_file_enter, and note what they refuse as an error. */
#pragma once

#include "io/formats/hdf5/h5_file.h"

/* With a cache that holds a row of chunks. Fails for a group, and if its values lie in other files
 * that are missing, too short, or outside the folder. */
hid_t ms_h5_open_dataset(hid_t group, const char *path);

/* Whether some items of a dataset of one axis were ever written. */
bool ms_h5_check_written(hid_t dataset, int64_t first, int64_t count);
