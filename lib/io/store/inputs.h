/* The files that this process has read, so that writing over one loses nothing.
 *
 * The record is the process's and not a matrix's, because values reach a write by many routes:
 * through other contexts, through other libraries, or as the second operand of a product. A file is
 * known by its identity, under whatever path. Since a new file may get the identity of one that was
 * removed, it must also have the same time of birth, or else be unchanged. */
#pragma once

#include <matslice/file.h>

#include <sys/stat.h>

/* What a file is read as, or written as. Only the same may replace an input. */
typedef enum {
    MS_CONTENT_MATRIX,
    MS_CONTENT_METADATA,
    MS_CONTENT_NAMES,
    MS_CONTENT_VECTORS,
    MS_CONTENT_STATISTICS,
    MS_CONTENT_CORPUS, /* only read */
    MS_CONTENT_PART,   /* of a matrix in a folder; only read */
    MS_CONTENT_TRACE,  /* only written */
} ms_content;

/* What a matrix's file has beside the matrix and its names. Its strings are never NULL. */
typedef struct {
    ms_format format;
    char separator, decimal;    /* CSV's */
    const char *preamble;       /* the titles or comments above the values, as whole lines */
    const char *corner;         /* CSV: the field above the row names, as it was written */
    const char *unwritable;     /* names something that a writer could not put back */
    uint64_t described_columns; /* CSV: their stamp, if the preamble may have a field for each */
    bool zero_based;            /* LIBSVM */
    bool has_row_names;
    bool has_labels, has_query_ids, has_tables; /* which go back only if the new matrix has some */
    bool inherited; /* from the file that this one replaced; it has not been read itself */
} ms_file_extras;

/* Notes that a regular file has been read. `extras` may be NULL. A write cannot tell which
 * reading its values came from, so what several readings of one file found is combined. */
ms_status ms_input_note(const struct stat *file, const char *path, ms_content content,
                        const ms_file_extras *extras, ms_error *error);

/* Fails if `file` has been read, but not as `content`. */
ms_status ms_input_check_replaceable(const struct stat *file, const char *path, ms_content content,
                                     ms_error *error);

/* Sets `extras` to a copy for the caller to free, or to NULL if the file at `path` has not been
 * read as a matrix. */
ms_status ms_input_recall(const char *path, ms_file_extras **extras, ms_error *error);

/* Lets the file that is about to replace the one at `path` inherit its record, so that a second
 * write keeps and refuses what the first did. */
ms_status ms_input_pass_on(const char *path, const char *successor, ms_error *error);

/* Whether two looks at a file found the same size and time of writing. */
static inline bool ms_same_contents(const struct stat *a, const struct stat *b) {
    return a->st_size == b->st_size && a->st_mtim.tv_sec == b->st_mtim.tv_sec &&
           a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static inline bool ms_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
