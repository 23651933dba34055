/* The .matslice file, which docs/matslice-file.md specifies. Its numbers are little-endian, as the
 * hosts are that matslice runs on. Each part follows the one before, so it has sizes but no places.
 */
#pragma once

#include "io/formats/formats.h"
#include "io/formats/native/magic.h"
#include "io/formats/native/pages.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { MS_NATIVE_VERSION = 1, MS_NATIVE_MAGIC_BYTES = 8 };

typedef struct {
    char magic[MS_NATIVE_MAGIC_BYTES];
    int64_t version;
} ms_native_header;

typedef struct {
    int64_t rows, entries;
    int64_t words; /* 0 if it is CSR */
    int64_t longest_row;
} ms_run_record;

/* After the kinds of names. */
enum { MS_ROW_TABLE_ROLE = MS_NAMES_KINDS, MS_COLUMN_TABLE_ROLE, MS_CATEGORIES_ROLE };

enum { MS_HAS_VALID = 1, MS_HAS_CATEGORIES = 2, MS_IS_ORDERED = 4, MS_IS_ZERO_BASED = 8 };

/* That of its categories comes just before a column's own. */
typedef struct {
    int64_t role, kind, width, flags, count;
    int64_t title_bytes, value_bytes;
} ms_column_record;

typedef struct {
    int64_t rows, cols, dtype, layout, run_count, column_count;
    int64_t length; /* of the whole stream */
    char magic[MS_NATIVE_MAGIC_BYTES];
} ms_native_trailer;

/* An open file, which its rows and its unread columns share. */
typedef struct {
    atomic_llong owners;
    ms_file_bytes bytes;
    char name[];
} ms_native_file;

static inline ms_native_file *ms_native_share(ms_native_file *file) {
    file->owners++;
    return file;
}

static inline void ms_native_release(ms_native_file *file) {
    if (file && --file->owners == 0) {
        ms_bytes_free(&file->bytes);
        free(file);
    }
}

static inline ms_status ms_fail_malformed(ms_error *error, const char *part) {
    return ms_fail(error, MS_ERROR_FORMAT, "its %s cannot be right, although the checksums are",
                   part);
}

/* These two take the records that lie at `records_at`, give them to contents that have their shape
 * and type, and move `*at` past what they describe. */
ms_status ms_native_open_runs(ms_native_file *file, int64_t records_at, int64_t count, int64_t *at,
                              ms_contents *contents, ms_error *error);
ms_status ms_native_open_columns(ms_native_file *file, int64_t records_at, int64_t count,
                                 int64_t *at, ms_contents *contents, ms_error *error);

/* Writes the names and the tables, and adds their records. */
ms_status ms_native_write_columns(const ms_writing *writing, ms_page_writer *pages,
                                  ms_buffer *records, ms_error *error);
