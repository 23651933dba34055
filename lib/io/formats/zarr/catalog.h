/* The files of a folder or of a zip file, for a format that reads parts of them later. A file is
 * known by its key, which is its path from the top, and gives its bytes as they were when it was
 * listed or not at all. */
#pragma once

#include "base/text/word_table.h"
#include "io/store/observer.h"
#include "io/store/store.h"
#include "io/text/text.h"

typedef struct ms_catalog ms_catalog;

/* Takes the bytes of a zip file, and unpacks the entries that are compressed into a temporary file.
 * The result has one owner. */
ms_status ms_catalog_open(ms_store *store, const ms_observer *observer, ms_catalog **catalog,
                          ms_error *error);
ms_catalog *ms_catalog_share(ms_catalog *catalog);

/* From now on nothing more is listed, and all calls may overlap. */
void ms_catalog_freeze(ms_catalog *catalog);

/* A catalog of the same store in which any file can be listed. */
ms_status ms_catalog_reopen(ms_catalog *catalog, ms_catalog **other, ms_error *error);

/* Accepts NULL. */
void ms_catalog_release(ms_catalog *catalog);

/* The files of a zip file are all listed from the start, and those of a folder by these three
 * functions. Their calls must not overlap with any other. A `prefix` is empty or ends in a slash.
 */

/* Lists all the files below a prefix, and gives at least the sum of their sizes. */
ms_status ms_catalog_list(ms_catalog *catalog, const char *prefix, int64_t *bytes, ms_error *error);

/* Lists the file of this name in each folder that lies directly below a prefix. */
ms_status ms_catalog_list_named(ms_catalog *catalog, const char *prefix, const char *name,
                                ms_error *error);

/* Lists one file and reads it, unless it is larger than `most_bytes`. `contents` is left without
 * data if there is no such file. */
ms_status ms_catalog_read(ms_catalog *catalog, const char *key, int64_t most_bytes,
                          ms_buffer *contents, ms_error *error);

/* The keys that have been listed. They are valid until more are. */
int64_t ms_catalog_count(const ms_catalog *catalog);
ms_text ms_catalog_key(const ms_catalog *catalog, int64_t k);

/* A hash of the sizes and times of a folder's listed files. */
uint64_t ms_catalog_stamp(const ms_catalog *catalog);

/* Some bytes of a file that is open. */
typedef struct {
    const ms_file_bytes *file;
    int64_t offset, bytes;
} ms_file_span;

/* Finds a listed file; `span->file` is NULL if there is none. A folder's file is opened as `own`,
 * which the caller frees even if this fails. Any number of threads may call it at once. */
ms_status ms_catalog_find(const ms_catalog *catalog, const char *key, ms_file_bytes *own,
                          ms_file_span *span, ms_error *error);
