/* The little of HDF5 that its formats need. An identifier below zero stands for failure, and every
 * function accepts one and fails in turn, so a chain of calls is checked once. */
#pragma once

#include "io/formats/contents.h"

#include "hdf5_library.h"

/* Every use of HDF5 lies between these two, which keep it from printing its errors. They hold one
 * lock for the whole process, since many builds of HDF5 have none. A context's lock may be held
 * around them, so none is taken between them. */
void ms_h5_enter(void);
void ms_h5_leave(void);

/* Closes an identifier of any kind. */
void ms_h5_close(hid_t id);

static inline int64_t ms_h5_capped(hsize_t count) {
    return count < MS_TOO_LARGE ? (int64_t)count : MS_TOO_LARGE;
}

bool ms_h5_has(hid_t group, const char *path);

/* The number of axes, or -1. `lengths` has room for H5S_MAX_RANK. */
int ms_h5_shape(hid_t dataset, hsize_t *lengths);

/* A dataset that was never written, or is all one value, takes no room however long it is. These
 * hold it to what the file stores: one that is to be read whole, and one that is read by rows. */
ms_status ms_h5_check_whole(hid_t dataset, ms_error *error);
ms_status ms_h5_check_lazy(hid_t dataset, ms_error *error);

/* The size of the file that an object is in. */
int64_t ms_h5_file_bytes(hid_t object);

/* NumPy's letter for a type. */
char ms_h5_kind(hid_t type);

/* A new identifier for little-endian numbers of such a kind and size. */
hid_t ms_h5_usual_type(char kind, int bytes);

/* Returns a dataset's space with some of its rows selected, and makes a space for them in memory.
 */
hid_t ms_h5_select_rows(hid_t dataset, int64_t first, int64_t count, hid_t *in_memory);

/* Reads `count` rows of a dataset of one or two axes, from `first` on, as any type but bf16. */
ms_status ms_h5_read_rows(hid_t dataset, int64_t first, int64_t count, ms_dtype dtype, void *values,
                          ms_error *error);

/* The error for a read that HDF5 has failed. It names the likeliest cause. */
ms_status ms_h5_refuse_read(hid_t dataset, ms_error *error);
