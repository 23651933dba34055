/* Strings in HDF5 files. Both functions are for use within ms_h5_file_enter. */
#pragma once

#include "io/formats/hdf5/h5_file.h"

/* An attribute's one string; empty if there is none. */
typedef struct {
    char text[256];
} ms_h5_word;

ms_h5_word ms_h5_attribute(hid_t file, const char *path, const char *name);

/* Some of the `length` names that an axis should have. */
typedef struct {
    int64_t first, count, length;
} ms_h5_span;

/* The names at `path`: strings, or the index of an AnnData table. NULL if there are none. */
ms_status ms_h5_read_names(hid_t file, const char *path, ms_h5_span span, ms_names **names,
                           ms_error *error);
