/* What a reader is given, and what it finds. Its messages leave the file's name to the caller. */
#ifndef MS_IO_CONTENTS_H
#define MS_IO_CONTENTS_H

#include "io/names.h"

#include <matslice/file.h>

/* Who hears of warnings and progress, and about which file. */
typedef struct {
    const char *name;
    ms_file_observer observer;
} ms_audience;

__attribute__((format(printf, 2, 3))) void ms_warn(const ms_audience *audience, const char *format,
                                                   ...);

/* Fails if the observer says to stop. */
ms_status ms_report_progress(const ms_audience *audience, int64_t done, int64_t total,
                             ms_error *error);

typedef struct {
    const char *path, *member; /* the second is NULL unless one was named */
    ms_read_options options;
    ms_audience audience;
    ms_bytes_in bytes; /* decoded, if the format is text; a lazy reader may take them over */
} ms_reading;

typedef enum {
    MS_HELD_DENSE,
    MS_HELD_CSR,
    MS_HELD_COO,
    MS_HELD_SOURCE,
} ms_holding;

/* All zeros is empty. A reader that fails may leave it half filled. */
typedef struct ms_contents {
    ms_format format;
    ms_holding holding;
    int64_t rows, cols; /* of the arrays */
    bool turned;        /* the matrix is their transpose */
    ms_dtype dtype;
    bool boolean;

    ms_heap major, minor, values; /* CSR offsets or COO rows; columns; values */
    ms_dtype major_type, minor_type;
    ms_row_source source;

    ms_names
        *names[MS_NAMES_KINDS]; /* these follow the matrix, not the arrays, and may be unread */
    ms_heap members;            /* names; the first is this matrix's */
    uint64_t stamp;             /* of any other files that it lies in */

    /* As in ms_file_extras. The texts point into the reading's bytes. */
    char separator, decimal;
    ms_text preamble, corner;
    char unkept[96];
} ms_contents;

typedef ms_status ms_reader(ms_reading *reading, ms_contents *contents, ms_error *error);

/* Makes the matrix as the options say, without its names, and frees the arrays. */
ms_status ms_contents_load(ms_contents *contents, ms_context *context,
                           const ms_read_options *options, ms_matrix **matrix, ms_error *error);

/* Notes something in the file that writing the matrix back would lose, unless there is one already.
 */
__attribute__((format(printf, 2, 3))) void ms_contents_note_unkept(ms_contents *contents,
                                                                   const char *format, ...);

void ms_contents_free(ms_contents *contents);

ms_status ms_refuse_complex(ms_error *error);

/* Picks the wanted one of the `members`, or else the `usual` or the only one, and moves it to the
 * front. `usual` may be NULL. */
ms_status ms_contents_choose(ms_contents *contents, const char *wanted, const char *usual,
                             ms_error *error);

#endif
