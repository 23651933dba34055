/* Matrices that a command reads, and the options for reading them. */
#pragma once

#include "cli/command.h"
#include "cli/progress.h"

#include <matslice/file.h>

/* Its struct is ms_read_options. */
extern const option read_option_table[];

typedef struct {
    ms_join join;
    const char *columns_path;
} join_options;

extern const option join_option_table[];

/* What names an input. Several files are one matrix, and so is one file with any of the options. */
typedef struct {
    const char *const *operands; /* each as in cli/paths.h */
    int count;
    join_options join;
} input_operands;

option_parser parse_format; /* ms_format */
option_parser parse_base;   /* ms_index_base */
option_parser parse_yes_no; /* ms_choice */

typedef struct {
    const char *name; /* for messages */
    ms_file *file;    /* stays open for its names */
    ms_file_info info;
    bool listed;       /* it was opened as a list of files, which may have just one */
    ms_matrix *matrix; /* once it is loaded */
} input;

/* "standard input" for "-". */
const char *input_name(const char *path);

/* Starts a progress bar, which stays hidden if the input is being typed. */
void input_begin_reading(progress *bar, const char *path);

/* Opens without loading, with a progress bar. The caller closes the input, even if this fails. */
ms_status input_open(input *opened, const input_operands *given, const ms_read_options *options,
                     ms_error *error);

bool input_is_anndata(const input *opened);

void input_close(input *opened);
