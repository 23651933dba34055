/* Lists of names for rows or columns. They live beside a matrix, on the host. */
#ifndef MATSLICE_NAMES_H
#define MATSLICE_NAMES_H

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

/* Sets indices[k] to the place of wanted[k]. Fails with MS_ERROR_INDEX if a wanted name is missing
 * from the list or occurs in it more than once. */
MS_API ms_status ms_names_find(const ms_names *names, const char *const *wanted, int64_t count,
                               int64_t *indices, ms_error *error);

#endif
