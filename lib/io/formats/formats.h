/* The table of formats. Finding a file's format, messages and the program's help all come from it.
 */
#pragma once

#include "io/formats/bands.h"

#include <limits.h>

/* Whether the store looks like a format. That of a text format is given decoded bytes. */
typedef bool ms_probe(const ms_store *store);

/* Fails if replacing the folder would lose something, and then makes a name for that the message.
 * Unless it `keeps_elements`, only what is foreign to the format counts. */
typedef ms_status ms_folder_check(const char *folder, bool keeps_elements, ms_error *extra);

typedef struct {
    const char *name;
    const char *extensions[5]; /* the first is the usual one */
    const char *magic;         /* what its files begin with, or NULL */
    ms_probe *probe;           /* or NULL */
    ms_reader *open;           /* these two are NULL if the build left them out, or there is none */
    ms_writer *write;
    ms_reader *open_folder;        /* if a folder has another reader than a file */
    ms_folder_check *check_folder; /* only for a format that is written as a folder */
    bool read_only, write_only;    /* in every build */
    bool text;
    bool lazy;      /* its reader takes the store's bytes, to read rows when they are needed */
    unsigned names; /* a bit for each ms_names_kind that the writer has a place for */
    bool tables;    /* and for those */
    const char *compression; /* the usual one, if its writer has a choice */
    const char *package;     /* that the build needs for it */
} ms_format_descriptor;

/* `format` is one, and not MS_FORMAT_AUTO. */
const ms_format_descriptor *ms_format_descriptor_of(ms_format format);

ms_status ms_format_check(ms_format format, ms_error *error);

/* These give MS_FORMAT_AUTO if they cannot tell. The second tries the text formats or the others.
 */
ms_format ms_format_by_name(const char *path);
ms_format ms_format_by_contents(const ms_store *store, bool text);

/* Fails if the bytes are those of a well-known kind of file that no reader takes. */
ms_status ms_refuse_foreign(const ms_file_bytes *bytes, ms_error *error);

/* The error for a path that names no format that can be written. */
ms_status ms_fail_no_output_format(const char *path, ms_error *error);

ms_probe ms_mtx_probe, ms_libsvm_probe, ms_edges_probe, ms_zarr_probe, ms_tenx_folder_probe;
ms_reader ms_mtx_read, ms_npy_read, ms_npz_read, ms_h5_read, ms_libsvm_read, ms_csv_read,
    ms_ijv_read, ms_edges_read, ms_zarr_read, ms_tenx_folder_read, ms_native_read;
ms_writer ms_mtx_write, ms_npy_write, ms_npz_write, ms_h5ad_write, ms_libsvm_write, ms_csv_write,
    ms_ijv_write, ms_png_write, ms_zarr_write, ms_systemds_write, ms_native_write;
ms_folder_check ms_zarr_check_replaceable;

/* A number other than 0 that changes with the number of columns, and with their names if any. */
uint64_t ms_csv_stamp_columns(int64_t cols, const ms_names *names);

/* The separator that ms_csv_write uses. */
char ms_csv_separator(const ms_writing *writing);

/* Reads a file, or a folder of parts, as the .mtd file beside it describes. */
ms_reader ms_systemds_read;

/* Writes the .mtd file for a matrix that has been written. */
ms_writer ms_metadata_write;

/* Runs a format's reader, or fails if it has none. */
ms_status ms_format_open(ms_format format, ms_reading *reading, ms_contents *contents,
                         ms_error *error);

typedef struct {
    char text[PATH_MAX + sizeof ".mtd"];
} ms_metadata_path;

/* The path of the .mtd file beside `path`, and whether there is one. */
ms_metadata_path ms_metadata_path_of(const char *path);
bool ms_path_has_metadata(const char *path);
