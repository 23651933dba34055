/* The header of NumPy's .npy format, and its value types. */
#pragma once

#include "io/text/text.h"

enum { MS_NPY_MOST_AXES = 3 };

typedef struct {
    char kind; /* as NumPy's: 'f', 'i', 'u', 'b', 'c', 'S', 'U' and so on */
    int item_bytes;
    bool swapped, fortran;
    int axes; /* may be more than `shape` has room for */
    int64_t shape[MS_NPY_MOST_AXES], count;
    int64_t data_offset;
} ms_npy;

/* Also checks that `file` is long enough for the data. */
ms_status ms_npy_parse(ms_text file, ms_npy *npy, ms_error *error);

/* The type of ours that holds every value of a type of that kind and size. u64 is checked as it is
 * read. */
ms_status ms_type_holding(char kind, int item_bytes, ms_dtype *dtype, ms_error *error);

/* Turns `count` items at the start of `values` into values of that type, in place. */
ms_status ms_npy_convert(const ms_npy *npy, ms_dtype dtype, void *values, int64_t count,
                         ms_error *error);

/* `descr` is such as "<f4". */
void ms_npy_add_header(ms_buffer *buffer, const char *descr, int axes, const int64_t *shape);

const char *ms_npy_descr(ms_dtype dtype);
