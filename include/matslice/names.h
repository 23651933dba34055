/* The names of a matrix's rows and columns. They live on the host.
 *
 * Names follow their rows and columns into slices, batches, transposes, products and stacks, except
 * through a list on the device. Operations that combine two named axes match them by name, as
 * ms_matrix_align describes. */
#ifndef MATSLICE_NAMES_H
#define MATSLICE_NAMES_H

#include <matslice/matrix.h>
#include <matslice/selection.h>

/* A list of strings that never changes. Whoever receives one through an `ms_names **` owns it.
 * Names from a file are UTF-8, and may hold control characters. */
typedef struct ms_names ms_names;

/* Copies the strings. */
MS_API ms_status ms_names_create(const char *const *strings, int64_t count, ms_names **names,
                                 ms_error *error);

/* The lines of a text file, blank ones too. "-" is standard input. Fails with MS_ERROR_IO or
 * MS_ERROR_FORMAT. */
MS_API ms_status ms_names_read(const char *path, ms_names **names, ms_error *error);

/* The same for a list that a person typed or a spreadsheet saved. Each line loses the blanks,
 * commas and semicolons at its ends, and then its CSV quotes. */
MS_API ms_status ms_names_read_items(const char *path, ms_names **names, ms_error *error);

/* Writes the names as they are, one to a line. The file appears whole or not at all. Fails with
 * MS_ERROR_IO. */
MS_API ms_status ms_names_write(const ms_names *names, const char *path, ms_error *error);

/* Its strings end with it. */
MS_API void ms_names_destroy(ms_names *names);

/* 0 for NULL. */
MS_API int64_t ms_names_count(const ms_names *names);

/* Valid as long as the list; NULL if `index` is outside it. */
MS_API const char *ms_names_get(const ms_names *names, int64_t index);

/* The names that a selector takes: any but a prepared one, with its items on the host. NULL names
 * give a NULL result. */
MS_API ms_status ms_names_select(const ms_names *names, const ms_selector *selector,
                                 ms_names **selected, ms_error *error);

/* Sets indices[k] to the place of wanted[k]. The first search of a list indexes it, and later ones
 * take constant time for each name. Fails with MS_ERROR_INDEX if a wanted name is missing from the
 * list or occurs in it more than once. */
MS_API ms_status ms_names_find(const ms_names *names, const char *const *wanted, int64_t count,
                               int64_t *indices, ms_error *error);

typedef enum {
    MS_ROW_NAMES = 0,
    MS_COLUMN_NAMES,
    MS_LABELS,    /* LIBSVM: one per row, as written: "+1", "2,5" or "" */
    MS_QUERY_IDS, /* LIBSVM: one per row, what follows `qid:` */
} ms_names_kind;

/* Sets `names` to the matrix's, which the caller owns, or to NULL if it has none of that kind. A
 * lazy matrix reads them now, and can fail as its file's rows can. */
MS_API ms_status ms_matrix_names(ms_matrix *matrix, ms_names_kind kind, ms_names **names,
                                 ms_error *error);

/* The matrix shares the list, which stays the caller's to destroy. NULL removes its names of that
 * kind. Fails with MS_ERROR_SHAPE if the list is not as long as the axis. */
MS_API ms_status ms_matrix_set_names(ms_matrix *matrix, ms_names_kind kind, const ms_names *names,
                                     ms_error *error);

/* Puts the rows or the columns of a matrix in the order of `names`. `axis` is MS_ROW_NAMES or
 * MS_COLUMN_NAMES. `aligned` gets a new matrix, or NULL if the matrix will do as it is: if the
 * names are in that order already, or either side has none.
 *
 * Other names fail with MS_ERROR_SHAPE, as do repeated ones in another order. But "0", "1", ...
 * stand for no names in many files, so such a list goes with any other by position. Against the
 * same numbers in another order, which could mean either, it fails. */
MS_API ms_status ms_matrix_align(ms_matrix *matrix, ms_names_kind axis, const ms_names *names,
                                 ms_matrix **aligned, ms_error *error);

#endif
