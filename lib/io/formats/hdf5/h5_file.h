/* An HDF5 file that is being read, and the files that it refers to. */
#pragma once

#include "io/arrays/storage.h"
#include "io/formats/hdf5/h5_access.h"

typedef struct ms_h5_file ms_h5_file;

/* Takes over the bytes of a file on disk. `name` is for messages. The result has one owner. */
ms_status ms_h5_file_open(ms_file_bytes *bytes, const char *name, ms_h5_file **file,
                          ms_error *error);

/* None of these two is for use between ms_h5_enter and ms_h5_leave. The first accepts NULL. */
void ms_h5_file_release(ms_h5_file *file);
ms_h5_file *ms_h5_file_share(ms_h5_file *file);

const char *ms_h5_file_name(const ms_h5_file *file);

/* Of the other files that have been opened for it so far. */
uint64_t ms_h5_file_stamp(const ms_h5_file *file);

/* ms_h5_enter and ms_h5_leave, around the use of a file. The first returns its identifier. The
 * second returns `status`, unless there was an error noted in between, which explains more than
 * HDF5 does.
 */
hid_t ms_h5_file_enter(ms_h5_file *file);
ms_status ms_h5_file_leave(ms_status status, ms_error *error);

/* The rest are for use between those two. */

/* Notes a failure for ms_h5_file_leave to report, unless there has been one. Returns false. */
__attribute__((format(printf, 2, 3))) bool ms_h5_note_error(ms_status status, const char *format,
                                                            ...);
void ms_h5_clear_error(void);

/* A place for an identifier, which is closed and set to 0 whenever the file is closed to save
 * memory. */
typedef struct {
    hid_t id;
    uint64_t user; /* whatever tells those who share the place apart */
} ms_h5_kept;

enum { MS_H5_KEPT_DATASETS = 4 };
ms_h5_kept *ms_h5_kept_dataset(int number);

/* The path of the file itself, with links followed. */
const char *ms_h5_own_path(void);

/* Opens one more file as HDF5. It must lie in or below the same folder, as must the next. */
hid_t ms_h5_open_other(const char *path);

/* Admits a file of raw values, which HDF5 will read by itself. Returns its size, or -1. */
int64_t ms_h5_admit_raw(const char *path);

/* Those of the file that an object lies in, which last as long as the ms_h5_file; or NULL. */
const ms_file_bytes *ms_h5_bytes_of(hid_t object);

/* A count that grows by what HDF5 reads. */
int64_t ms_h5_bytes_read(void);

/* Sets the place of a chunk, and returns whether it is stored. */
bool ms_h5_find_chunk(hid_t dataset, const hsize_t *corner, ms_chunk_place *place);
