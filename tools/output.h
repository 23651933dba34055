/* Where a command's result goes: a file, a pipe, or a table on the terminal. */
#ifndef TOOLS_OUTPUT_H
#define TOOLS_OUTPUT_H

#include "picks.h"

typedef struct {
    const char *path, *labels_path;
    ms_format format;
    ms_index_base base;
} output_options;

/* The first is for a command whose output is an operand. */
extern const option output_detail_table[], output_option_table[];

/* Refuses an output that cannot be written, before any work is done. */
ms_status output_check(const output_options *options, ms_error *error);

/* A result, and the inputs whose rows and columns it has. Either may be NULL. */
typedef struct {
    ms_matrix *matrix;
    const input *row_source, *column_source;
    region origin; /* which of their rows and columns */
} result;

/* A result with all rows of one input and all columns of another. */
result result_of(ms_matrix *matrix, const input *row_source, const input *column_source);

ms_status output_write(const output_options *options, const result *made, ms_error *error);

#endif
