/* What a reader is given, and what it finds. Its messages leave the file's name to the caller. */
#pragma once

#include "io/formats/hierarchy/hierarchy.h"
#include "io/store/store.h"
#include "io/text/lines.h"
#include "io/text/names.h"
#include "layout/run_source.h"
#include "table/table.h"

#include <matslice/file.h>

typedef struct {
    ms_store store;     /* its bytes are decoded, if the format is text */
    const char *member; /* NULL unless one was named */
    ms_read_options options;
    ms_observer observer;
} ms_reading;

typedef enum {
    MS_READ_AS_DENSE,
    MS_READ_AS_CSR,
    MS_READ_AS_COO,
    MS_READ_AS_SOURCE,
} ms_contents_kind;

/* All zeros is empty. A reader that fails may leave it half filled. */
typedef struct ms_contents {
    ms_format format;
    ms_contents_kind kind;
    int64_t rows, cols; /* of the arrays */
    bool transposed;    /* the matrix is their transpose */
    ms_dtype dtype;
    bool boolean;

    ms_buffer major, minor, values; /* CSR offsets or COO rows; columns; values */
    ms_dtype major_type, minor_type;
    ms_row_source source; /* of the arrays' own rows, even if they are `transposed` */
    ms_run_source runs;   /* if it has `read`, this gives the source's rows */

    ms_names
        *names[MS_NAMES_KINDS]; /* these follow the matrix, not the arrays, and may be unread */
    ms_table *tables[MS_AXES];  /* likewise */
    bool cells_are_columns;     /* as 10x Genomics and loom have them, and AnnData does not */
    ms_hierarchy *hierarchy;    /* that it lies in, or NULL */
    ms_buffer members;          /* names; the first is this matrix's */
    uint64_t stamp;             /* of any other files that it lies in */
    char read_as[96];           /* as in ms_file_info, or empty */

    /* As in ms_file_extras. The texts point into the reading's bytes. */
    char separator, decimal;
    ms_text preamble, corner;
    uint64_t described_columns;
    char unwritable[96];
} ms_contents;

/* That of the matrix's rows or columns. */
static inline int64_t ms_contents_length(const ms_contents *contents, ms_names_kind axis) {
    return (axis == MS_ROW_NAMES) != contents->transposed ? contents->rows : contents->cols;
}

typedef ms_status ms_reader(ms_reading *reading, ms_contents *contents, ms_error *error);

/* Makes the matrix as the options say, without its names, and frees the arrays. */
ms_status ms_contents_load(ms_contents *contents, ms_context *context,
                           const ms_read_options *options, ms_matrix **matrix, ms_error *error);

/* Replaces the runs, if there are any, by a source that has offsets and `fill`. */
ms_status ms_contents_unpack(ms_contents *contents, ms_error *error);

/* Notes something in the file that writing the matrix back would lose, unless there is one already.
 */
__attribute__((format(printf, 2, 3))) void ms_contents_note_unwritable(ms_contents *contents,
                                                                       const char *format, ...);

/* Takes over the indices and values of parsed lines, and sets their type. It notes any comment. */
void ms_contents_take_lines(ms_contents *contents, ms_parsed_lines *parsed);

/* The same for CSR, whose `major` has a zero and then each row's length in 64 bits. */
void ms_contents_take_rows(ms_contents *contents, ms_parsed_lines *parsed);

/* Gives contents that have a type empty arrays for some rows, with `nnz` entries if they are CSR.
 */
ms_status ms_contents_allocate(ms_contents *contents, ms_layout layout, int64_t rows, int64_t cols,
                               int64_t nnz, ms_error *error);

/* Fills empty contents with the values of a dense or a CSR matrix. */
ms_status ms_contents_download(ms_matrix *matrix, ms_contents *to, ms_error *error);

void ms_contents_free(ms_contents *contents);

ms_status ms_refuse_complex(ms_error *error);

/* Picks the wanted one of the `members`, or else the `usual` or the only one, and moves it to the
 * front. `usual` may be NULL. */
ms_status ms_contents_choose(ms_contents *contents, const char *wanted, const char *usual,
                             ms_error *error);
