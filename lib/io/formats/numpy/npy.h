/* Dense arrays in NumPy's format. */
#pragma once

#include "io/formats/contents.h"
#include "io/formats/numpy/npy_header.h"

/* Sets the shape and type of the contents. An array of one axis is a column. */
ms_status ms_npy_describe(const ms_npy *npy, ms_contents *contents, ms_error *error);
