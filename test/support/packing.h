/* The library's inner headers are not C++. */
#pragma once

#include <matslice/matslice.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As ms_matrix_pack, but also for rows that become no smaller, as those of small tests do. */
ms_status pack_always(ms_matrix *matrix, ms_error *error);

#ifdef __cplusplus
}
#endif
