/* The table of formats, and each one's reader and writer. */
#ifndef MS_IO_FORMATS_H
#define MS_IO_FORMATS_H

#include "io/bands.h"

typedef struct {
    const char *name;
    const char *endings[5];
    bool text;
    unsigned names;  /* a bit for each ms_names_kind that the writer has a place for */
    ms_reader *read; /* either is NULL if it was left out of the build, or does not exist */
    ms_writer *write;
    const char *package; /* that the build needs for it */
} ms_format_entry;

/* `format` is one, and not MS_FORMAT_AUTO. */
const ms_format_entry *ms_format_entry_of(ms_format format);

ms_status ms_format_check(ms_format format, ms_error *error);

/* These give MS_FORMAT_AUTO if they cannot tell. The last takes decoded text. */
ms_format ms_format_by_name(const char *path);
ms_format ms_format_by_magic(const ms_bytes_in *bytes);
ms_format ms_format_by_text(const ms_bytes_in *bytes);

ms_reader ms_mtx_read, ms_npy_read, ms_npz_read, ms_h5_read, ms_libsvm_read, ms_csv_read,
    ms_ijv_read, ms_edges_read;
ms_writer ms_mtx_write, ms_npy_write, ms_npz_write, ms_h5ad_write, ms_libsvm_write, ms_csv_write,
    ms_png_write;

/* The separator that ms_csv_write uses. */
char ms_csv_separator(const ms_writing *writing);

/* Reads a file, or a folder of parts, as the .mtd file beside it describes. */
ms_reader ms_systemds_read;

/* Writes the .mtd file for a matrix that is written as text. */
ms_writer ms_systemds_describe;

/* Whether there is a .mtd file beside `path`. */
bool ms_path_has_metadata(const char *path);

#endif
