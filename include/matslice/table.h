/* Tables that describe a matrix's rows and columns, as AnnData's `obs` and `var` do.
 *
 * Tables and their columns never change, live on the host, and follow their rows and columns as
 * names do. A column of a file is read when it is first asked for, and is laid out as in Apache
 * Arrow. docs/tables.md says more. */
#ifndef MATSLICE_TABLE_H
#define MATSLICE_TABLE_H

#include <matslice/names.h>

/* Whoever receives one of these through a `**` owns it. */
typedef struct ms_column ms_column;
typedef struct ms_table ms_table;

/* The values are NumPy's letters. */
typedef enum {
    MS_BOOLEANS = 'b',
    MS_SIGNED = 'i',
    MS_UNSIGNED = 'u',
    MS_REALS = 'f',
    MS_STRINGS = 'O',
} ms_column_kind;

/* In an array of bits, item k is bit k % 8 of byte k / 8. */
typedef struct {
    size_t size; /* set by the caller */
    int64_t count;
    ms_column_kind kind;
    int width;              /* the bytes of a number: 1, 2, 4 or 8, and at least 2 for reals */
    const void *values;     /* numbers, a bit for each boolean, or the UTF-8 of all the strings */
    const int64_t *offsets; /* of strings: count + 1 places in `values`, rising from 0 */
    const uint8_t *valid;   /* a bit for each item, clear if it is missing; or NULL */
    /* If this is set, the values are MS_SIGNED places in it, and -1 where they are missing. */
    const ms_column *categories;
    bool ordered; /* the categories rise */
} ms_column_info;

/* Copies the arrays and shares the categories, which must differ from each other. A code of -1 is
 * missing, whatever `valid` says, and one outside the categories gives MS_ERROR_INDEX. */
MS_API ms_status ms_column_create(const ms_column_info *info, ms_column **column, ms_error *error);

MS_API void ms_column_destroy(ms_column *column);

/* The arrays are the column's own, and valid as long as it. */
MS_API ms_status ms_column_describe(const ms_column *column, ms_column_info *info, ms_error *error);

/* The items that a selector takes, which is one as for ms_names_select. */
MS_API ms_status ms_column_select(const ms_column *column, const ms_selector *selector,
                                  ms_column **selected, ms_error *error);

/* Casts numbers, booleans or the codes of categories into a host vector of the column's length. A
 * missing item becomes NaN, or -1 in a signed type; in an unsigned one it gives MS_ERROR_RANGE.
 * Strings give MS_ERROR_TYPE. */
MS_API ms_status ms_column_to_vector(const ms_column *column, const ms_vector *vector,
                                     ms_error *error);

/* Each item as text, so that a column can name an axis. One that is missing is empty. */
MS_API ms_status ms_column_to_names(const ms_column *column, ms_names **names, ms_error *error);

/* A table like `table` in which `title` is this column, or is gone if that is NULL. A NULL table
 * has no columns, and so has a NULL result. A column of another length gives MS_ERROR_SHAPE. */
MS_API ms_status ms_table_put(const ms_table *table, const char *title, const ms_column *column,
                              ms_table **result, ms_error *error);

/* Its columns that were handed out stay valid. */
MS_API void ms_table_destroy(ms_table *table);

/* The titles of its columns, valid as long as the table; NULL for NULL. */
MS_API const ms_names *ms_table_titles(const ms_table *table);

/* Reads a column, and can fail as its file's rows can. An unknown title gives MS_ERROR_INDEX. */
MS_API ms_status ms_table_column(const ms_table *table, const char *title, ms_column **column,
                                 ms_error *error);

/* Sets `table` to that of the matrix's rows or columns, or to NULL if it has none. `axis` is
 * MS_ROW_NAMES or MS_COLUMN_NAMES. Nothing is read. */
MS_API ms_status ms_matrix_table(ms_matrix *matrix, ms_names_kind axis, ms_table **table,
                                 ms_error *error);

/* The matrix shares the table. NULL removes its own. Fails with MS_ERROR_SHAPE if the table is not
 * as long as the axis. */
MS_API ms_status ms_matrix_set_table(ms_matrix *matrix, ms_names_kind axis, const ms_table *table,
                                     ms_error *error);

/* The structs of Arrow's C data interface, which Arrow's own headers or arrow.h define. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* These fill structs that the caller has to release, and copy no values. Strings are Arrow's
 * large_utf8, and categories its dictionaries. A table is a stream of one struct array; exporting
 * it reads all its columns. */
MS_API ms_status ms_column_export(const ms_column *column, struct ArrowSchema *schema,
                                  struct ArrowArray *array, ms_error *error);
MS_API ms_status ms_table_export(const ms_table *table, struct ArrowArrayStream *stream,
                                 ms_error *error);

#endif
