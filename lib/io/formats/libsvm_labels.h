/* LIBSVM's labels and query ids, which are both names as they were spelled and columns of the row
 * table. */
#pragma once

#include "io/formats/bands.h"

/* Whether a word is numbers with commas between them, or is empty. */
bool ms_libsvm_are_labels(ms_text word);

/* Whether a label is one number. An empty label is NaN. */
bool ms_libsvm_read_label(const char *label, double *value);

/* Gives the contents a row table that has their labels and any query ids. */
ms_status ms_libsvm_tabulate_labels(ms_contents *contents, ms_error *error);

/* Replaces labels or query ids, which may be NULL, if their column of the row table differs.
 * Otherwise they keep their spelling, such as "+1". */
ms_status ms_libsvm_follow_table(const ms_writing *writing, ms_names_kind kind, ms_names **labels,
                                 ms_error *error);

/* Fails unless the labels and query ids that are to be written are numbers. */
ms_status ms_libsvm_check_labels(const ms_writing *writing, ms_error *error);
