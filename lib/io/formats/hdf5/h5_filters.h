/* HDF5's filters as our codecs. All of this is for use between ms_h5_enter and ms_h5_leave. */
#pragma once

#include "io/arrays/codecs.h"

#include "hdf5_library.h"

/* The numbers that The HDF Group has registered for them. */
enum {
    MS_H5_LZF = 32000,
    MS_H5_BLOSC = 32001,
    MS_H5_LZ4 = 32004,
    MS_H5_ZSTD = 32015,
};

/* Lends HDF5 the codecs that it lacks, for the datasets that it reads itself, such as names. */
void ms_h5_add_filters(void);

/* Returns whether we have all the filters of a dataset. */
bool ms_h5_describe_filters(hid_t creation, ms_codec_chain *chain);

/* Fails if HDF5 lacks one of them. */
ms_status ms_h5_check_filters(hid_t dataset, ms_error *error);
