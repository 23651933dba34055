/* The inside of an open file, which a list of files builds on. */
#pragma once

#include "io/formats/contents.h"

/* Where the values of a list of files come from. Its messages name the file at fault. */
typedef struct {
    ms_status (*load)(void *state, ms_context *context, ms_matrix **matrix, ms_error *error);
    void (*close)(void *state);
    void *state;
} ms_file_list;

struct ms_file {
    char *name;
    ms_contents contents; /* of a list, only the names and the tables */
    ms_file_list list;    /* all zeros for a single file */
    ms_read_options options;
    bool loaded;
    ms_names *read_names[MS_NAMES_KINDS]; /* those that were asked for */
    ms_file_info info;
    ms_buffer others; /* pointers into the members */
};

/* Copies the caller's options, which may be NULL, and checks them. */
ms_status ms_read_options_take(ms_read_options *ours, const ms_read_options *theirs,
                               ms_error *error);

/* As ms_file_open, for one of a list: if it is read lazily it is not copied, however small it is,
 * and it has its cells as rows. */
ms_status ms_file_open_listed(const char *path, const ms_read_options *options, ms_file **file,
                              ms_error *error);

/* Hands out the file's names of one kind, which may be unread or NULL, and forgets them. */
ms_names *ms_file_take_names(ms_file *file, ms_names_kind kind);
