/* Matrices in files, and the names that come with them. docs/formats.md describes each format.
 *
 * Reading takes two calls, so that a context can start while a file is parsed: ms_file_open needs
 * no context, and ms_file_load makes the matrix. Messages begin with the file's name. Where an
 * option would settle the matter they name it as the command line does: `header` is --header. */
#ifndef MATSLICE_FILE_H
#define MATSLICE_FILE_H

#include <matslice/matrix.h>
#include <matslice/names.h>
#include <matslice/table.h>

typedef enum {
    MS_FORMAT_AUTO = 0, /* by the file's name, and in reading also by its first bytes */
    MS_FORMAT_MTX,      /* Matrix Market */
    MS_FORMAT_NPY,
    MS_FORMAT_NPZ, /* SciPy's sparse matrices */
    MS_FORMAT_H5AD,
    MS_FORMAT_10X, /* read only */
    MS_FORMAT_LIBSVM,
    MS_FORMAT_CSV,
    MS_FORMAT_TSV,
    MS_FORMAT_IJV,      /* SystemDS text, with its .mtd */
    MS_FORMAT_EDGES,    /* edge lists, as SNAP and GAP have them; read only */
    MS_FORMAT_PNG,      /* written only */
    MS_FORMAT_ZARR,     /* AnnData's stores, and plain arrays */
    MS_FORMAT_SYSTEMDS, /* its binary blocks, with their .mtd */
    MS_FORMAT_LOOM,     /* read only */
    MS_FORMAT_MATSLICE, /* our own, with packed rows */
} ms_format;

/* "mtx", "h5ad" and so on. The string is static. */
MS_API const char *ms_format_name(ms_format format);

/* The reverse, in any case. An unknown name gives MS_ERROR_ARGUMENT. */
MS_API ms_status ms_format_parse(const char *name, ms_format *format, ms_error *error);

typedef struct {
    size_t size;
    const char *extension;   /* its usual one, such as ".mtx"; the string is static */
    bool readable, writable; /* in a build that has all the libraries */
    bool writes_names;       /* of rows and columns */
    bool writes_tables;
} ms_format_info;

/* Formats are numbered from 1 with no gaps. Any other number gives MS_ERROR_ARGUMENT. */
MS_API ms_status ms_format_describe(ms_format format, ms_format_info *info, ms_error *error);

/* What a read or a write tells its caller on the way. Either function may be NULL. They run on the
 * calling thread, and only until the call that was given them returns. */
typedef struct {
    /* Something was ignored or left out. One line, with no control characters. */
    void (*warn)(void *state, const char *message);
    /* `done` of `total` units of work are finished; `total` is 0 if it is unknown. Returning
     * false fails the call with MS_ERROR_STATE, and leaves no new file. */
    bool (*progress)(void *state, int64_t done, int64_t total);
    void *state;
} ms_file_observer;

typedef enum {
    MS_CHOICE_AUTO = 0,
    MS_CHOICE_YES,
    MS_CHOICE_NO,
} ms_choice;

typedef enum {
    MS_BASE_AUTO = 0, /* as the file states; else in edge lists 0, in LIBSVM 0 if that occurs */
    MS_BASE_ZERO,
    MS_BASE_ONE,
} ms_index_base;

typedef struct {
    size_t size;
    ms_format format;   /* --format */
    ms_format fallback; /* for text that its name and first lines leave open; by default CSV */
    ms_dtype dtype;     /* --dtype: the type for the values, which must fit it */
    bool transpose;     /* --transpose: names turn with the matrix, and labels are dropped */
    ms_file_observer observer;

    /* LIBSVM and edge lists */
    ms_index_base base; /* --base 0|1 */
    int64_t cols;       /* --cols N: by default as many as the largest index needs */

    /* CSV and TSV */
    ms_choice header;    /* --header yes|no: the first row holds the names of the columns */
    ms_choice row_names; /* --row-names yes|no: the first column holds the names of the rows */
    char separator;      /* --separator C: a space stands for any run of blanks */
    char decimal;        /* --decimal C: '.' or ',' */
    int64_t skip_rows;   /* --skip-rows N: lines to ignore at the top */

    /* --host-memory: the most that is read from a pipe; by default a context's default */
    int64_t host_budget_bytes;
    /* --row-names-from, --column-names-from: the column of that axis's table that gives its names.
     * The names that it had go into the table. */
    const char *row_names_from, *column_names_from;
    /* --text-columns, for CSV: more columns that go to the row table, beside those that are mostly
     * text. It has their titles, or their numbers from 1, with commas between them. */
    const char *text_columns;
    /* --bipartite: the file is an edge list from one set to another, such as users and items, and
     * so need not be square. `cols` is then the size of the second set. */
    bool bipartite;
    /* A file of 10x Genomics or loom is transposed to AnnData's orientation, as it is in a list. */
    bool cells_as_rows;
    bool saturate; /* cast to `dtype` as ms_vector_cast does, whether or not the values fit */
} ms_read_options;

/* The HDF5 library can crash on a damaged file, or loop for ever. After this call, either ends the
 * process with status 1 and a message that begins with `program`, a static string, and names the
 * file. It is for the start of `main`, and not for a runtime that needs the signals itself: it
 * handles those of a crash and SIGVTALRM, and sets ITIMER_VIRTUAL. */
MS_API void ms_file_guard_process(const char *program);

/* An open file, or a list of them. Calls on one file must not overlap. */
typedef struct ms_file ms_file;

/* Its strings and arrays are valid as long as the file. */
typedef struct {
    size_t size; /* set by the caller */
    ms_format format;
    int64_t rows, cols;
    ms_dtype dtype;
    ms_layout layout;
    bool boolean;       /* the file holds booleans, which have become u8 */
    bool lazy;          /* rows are read when they are first needed */
    const char *member; /* which matrix of the file this is, or NULL if it can hold only one */
    const char *const *others; /* the file's other matrices, each as it would follow `FILE:` */
    int64_t other_count;
    /* Follows from the sizes and times of the files that were opened. Two processes that open
     * the same paths with the same options, and get the same stamp, have the same matrix. It is 0
     * for a pipe. */
    uint64_t stamp;
    /* How many files there are, and the rows of each. A list has no `member` or `others`, is `lazy`
     * if any of its files is, and has the format MS_FORMAT_AUTO if theirs differ. */
    int64_t file_count;
    const int64_t *file_rows;
    /* What had to be chosen to read a text file, for people; or NULL. */
    const char *read_as;
} ms_file_info;

/* Parses a file, or only the description of one that is read lazily. `path` may be "-" for standard
 * input, or `FILE:member` for a matrix inside a file. The caller owns the result. Fails with
 * MS_ERROR_IO if it cannot be read, MS_ERROR_FORMAT if it is malformed, and MS_ERROR_UNSUPPORTED if
 * this build lacks its format. */
MS_API ms_status ms_file_open(const char *path, const ms_read_options *options, ms_file **file,
                              ms_error *error);

typedef enum {
    MS_JOIN_SAME = 0, /* the files must have the same columns, in any order */
    MS_JOIN_INNER,    /* the columns that every file has */
    MS_JOIN_OUTER,    /* the columns that any file has, as they first appear */
} ms_join;

typedef struct {
    size_t size;
    ms_join join;            /* --join inner|outer */
    const ms_names *columns; /* --columns: these, in place of a join; needed only during the call */
} ms_join_options;

/* Opens several files, of any formats, as one matrix whose rows follow each other. `options` apply
 * to each, with `cells_as_rows` set, and progress is counted in files.
 *
 * Columns are matched by name as rows are read, and one that a file lacks is zero. The matrix is
 * CSR if any file is, and has the narrowest type that holds the values of all. docs/many-files.md
 * has the rules. It fails as ms_file_open does, and with MS_ERROR_SHAPE if the columns do not
 * match. */
MS_API ms_status ms_file_open_many(const char *const *paths, int64_t count,
                                   const ms_read_options *options, const ms_join_options *join,
                                   ms_file **file, ms_error *error);

/* The matrix made from the file stays valid. */
MS_API void ms_file_close(ms_file *file);

/* The matrix that ms_file_load would make. */
MS_API ms_status ms_file_describe(const ms_file *file, ms_file_info *info, ms_error *error);

/* Hands the file's values, names and tables to a new matrix. A second call gives MS_ERROR_STATE,
 * and a value that does not fit the `dtype` that was asked for MS_ERROR_RANGE; in a lazy matrix,
 * when it is read.
 *
 * A lazy matrix, and a stack of it, keep a file of more than 16 MiB open, with no lock. Their
 * slices do so only for a large table. If that file is changed in place, reading from it fails with
 * MS_ERROR_IO. */
MS_API ms_status ms_file_load(ms_file *file, ms_context *context, ms_matrix **matrix,
                              ms_error *error);

/* Sets `names` to a list that is valid as long as the file, or to NULL if it has none of that kind.
 * Names in HDF5 are read on first request. They can fail as ms_file_open does. */
MS_API ms_status ms_file_names(ms_file *file, ms_names_kind kind, const ms_names **names,
                               ms_error *error);

/* Sets `table` to that of an axis, which is valid as long as the file, or to NULL. */
MS_API ms_status ms_file_table(const ms_file *file, ms_names_kind axis, const ms_table **table,
                               ms_error *error);

/* Opens, loads and closes. It fails as those do. */
MS_API ms_status ms_matrix_read(ms_context *context, const char *path,
                                const ms_read_options *options, ms_matrix **matrix,
                                ms_error *error);

/* The same for several files, as ms_file_open_many joins them. */
MS_API ms_status ms_matrix_read_many(ms_context *context, const char *const *paths, int64_t count,
                                     const ms_read_options *options, const ms_join_options *join,
                                     ms_matrix **matrix, ms_error *error);

typedef struct {
    size_t size;
    ms_format format; /* by default from the extension; CSV for standard output */
    ms_file_observer observer;
    /* Each is as long as its axis, or NULL for the matrix's own. They are written if the format has
     * a place for them. The row table's `label` and `qid` outrank the matrix's own in LIBSVM. */
    const ms_names *row_names, *column_names, *labels, *query_ids;
    /* LIBSVM: by default that of the labels' file, or else of an input that is replaced, or 1. */
    ms_index_base base;
    /* --compression, for AnnData: "none", "gzip", "zstd" or "blosc". NULL is "none" for .h5ad and
     * "blosc" for Zarr. Any other name, or format, gives MS_ERROR_ARGUMENT. */
    const char *compression;
    /* --systemds: write text as SystemDS reads it, with a .mtd file and no row names. Its own
     * formats are always written so, as is any file with a .mtd file, but for an input's names. */
    bool systemds;
    /* The file that the matrix was cut from by a selection on the host, or NULL. If both that and
     * the output are AnnData, its other elements are cut to match and written too. A list from
     * ms_file_open_many has no other elements. */
    const ms_file *origin;
    ms_selection origin_selection;
} ms_write_options;

/* The format that ms_matrix_write would use. Fails if there is none, or this build cannot write it,
 * so that a program can say so before it does the work. */
MS_API ms_status ms_format_for_output(const char *path, const ms_write_options *options,
                                      ms_format *format, ms_error *error);

/* Writes the matrix a few rows at a time, in its own layout where the format has both. The file
 * appears whole or not at all. "-" is standard output, and a final ".gz" compresses text. Waits.
 * A .mtd file beside it is brought up to date.
 *
 * Over a file that this process has read, it keeps the format, the titles and the dialect. If that
 * file holds anything else that would be lost, and is not the `origin`, the call fails with
 * MS_ERROR_IO, as it does when the system cannot write. It also fails as ms_format_for_output does,
 * and with MS_ERROR_SHAPE for names of the wrong count.
 *
 * Zarr is a folder, unless its name ends in ".zip". It replaces a folder only if that is empty, or
 * is an AnnData store. */
MS_API ms_status ms_matrix_write(ms_matrix *matrix, const char *path,
                                 const ms_write_options *options, ms_error *error);

/* Calls `writes`. The files that matslice writes on this thread meanwhile all appear when it
 * returns MS_OK. None does if it returns a failure, as it should when a write fails, or if one of
 * them cannot be put in its place. Streams are still written at once. Two files of one name give
 * MS_ERROR_ARGUMENT. Calls may be nested. */
MS_API ms_status ms_write_together(ms_status (*writes)(void *state, ms_error *error), void *state,
                                   ms_error *error);

/* Fails with MS_ERROR_IO if no file could be written at `path`, or this process has read the one
 * that is there, so that a program can refuse a side output before it does the work. */
MS_API ms_status ms_path_check_writable(const char *path, ms_error *error);

/* Room for any value as text, and a terminating zero. */
#define MS_VALUE_TEXT_BYTES 32

/* Writes values[index] as the shortest text that reads back exactly, whatever the locale, and
 * returns its length. */
MS_API size_t ms_value_format(const void *values, ms_dtype dtype, int64_t index,
                              char text[MS_VALUE_TEXT_BYTES]);

/* Reads all of `text` as one number and casts it to `dtype`. Integers keep all 64 bits. Fails if it
 * is no number. */
MS_API ms_status ms_value_parse(const char *text, ms_dtype dtype, void *value, ms_error *error);

#endif
