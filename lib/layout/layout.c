#include "layout/layout.h"

const ms_layout_traits *const ms_layouts[MS_LAYOUTS] = {
    [MS_LAYOUT_DENSE] = &ms_dense_layout,
    [MS_LAYOUT_CSR] = &ms_csr_layout,
    [MS_LAYOUT_PACKED] = &ms_packed_layout,
};

ms_dense ms_shape_values(const ms_block_shape *shape, const ms_block_view *view) {
    if (shape->layout == MS_LAYOUT_DENSE && view->row_stride != shape->cols)
        return (ms_dense){shape->rows, shape->cols,  shape->dtype,
                          MS_HOST,     view->values, view->row_stride};
    return (ms_dense){1, shape->nnz, shape->dtype, MS_HOST, view->values, shape->nnz};
}

void ms_host_copy_block(const ms_block_shape *shape, const ms_block_view *to,
                        const ms_block_view *from) {
    ms_copy copies[MS_MOST_BLOCK_ARRAYS];
    const int count = ms_layouts[shape->layout]->copies(shape, to, from, copies);
    for (int k = 0; k < count; k++)
        ms_copy_on_host(&copies[k]);
}
