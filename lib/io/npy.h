/* Dense arrays in NumPy's format. */
#ifndef MS_IO_NPY_H
#define MS_IO_NPY_H

#include "io/contents.h"
#include "io/npy_header.h"

/* Sets the shape and type of the contents. An array of one axis is a column. */
ms_status ms_npy_describe(const ms_npy *npy, ms_contents *contents, ms_error *error);

#endif
