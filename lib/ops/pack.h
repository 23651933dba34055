/* Packing CSR blocks. Their sizes are found first, for several at once, since that waits. */
#pragma once

#include "matrix/access/acquire.h"

enum { MS_MOST_PACKED_AT_ONCE = 16 };

typedef struct {
    int count;
    ms_block *blocks[MS_MOST_PACKED_AT_ONCE]; /* the caller sets these two */
    ms_block_shape shapes[MS_MOST_PACKED_AT_ONCE];
    ms_pack_job jobs[MS_MOST_PACKED_AT_ONCE];
} ms_packing;

/* Acquires the blocks, and sets their shapes when packed. The scope keeps what the next one needs.
 */
ms_status ms_packing_measure(ms_call *call, ms_admission *admission, ms_packing *packing);

/* Fills a block of the kth shape, which kernels can access. */
ms_status ms_packing_write(ms_call *call, const ms_packing *packing, int k, ms_block *packed);

/* As ms_matrix_pack. With `always`, it also packs rows that become no smaller. */
ms_status ms_pack(ms_call *call, ms_matrix *matrix, bool always);
