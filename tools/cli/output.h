/* Where a command's result goes: a file, a pipe, or a table on the terminal. */
#pragma once

#include "cli/selection/region.h"

typedef struct {
    const char *path, *labels_path, *compression;
    ms_format format;
    ms_index_base base;
    bool systemds;
    bool keeps_elements; /* the result is a part of the input, so the rest of an AnnData goes along
                          */
} output_options;

/* The first is for a command whose output is an operand. */
extern const option output_detail_table[], output_option_table[];

/* Refuses an output that cannot be written, before any work is done. Here and below, `source` is
 * the input that the result comes from, or NULL. */
ms_status output_check(const output_options *options, const input *source, ms_error *error);

bool output_is_anndata(const output_options *options, const input *source);

/* Removes a matrix's names and tables if the output has no place for them, so that they are not
 * read from its file for nothing. */
ms_status output_drop_unused_names(const output_options *options, const input *source,
                                   ms_matrix *matrix, ms_error *error);

/* `origin` says which rows and columns of its input the result has, or is NULL if it has them all.
 */
ms_status output_write(const output_options *options, ms_matrix *result, const region *origin,
                       const input *source, ms_error *error);
