/* SystemDS's own LIBSVM. A line's label is the last column of the matrix, and the signs between the
 * numbers are the script's choice, which the .mtd file does not record. */
#pragma once

#include "io/formats/bands.h"

/* `reading->options.cols` counts the label's column. */
ms_reader ms_systemds_libsvm_read;
/* Only a matrix that has no labels of its own gives its last column for them. */
ms_writer ms_systemds_libsvm_write;

/* What a matrix's own labels, which may be NULL, add to the entries that SystemDS counts. */
int64_t ms_systemds_nonzero_labels(const ms_names *labels);
