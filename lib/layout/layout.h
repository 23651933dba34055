/* The ways of storing a block: its shape, and a table with a row for each layout.
 *
 * Code that handles blocks of any layout goes through this table. A job names the layouts that it
 * reads, and the rows of any other block are decoded to CSR for it. */
#pragma once

#include "layout/copy.h"
#include "layout/view.h"

/* Every allocation and every array of a block starts at a multiple of this. */
enum { MS_ARRAY_ALIGNMENT = 256 };

enum { MS_MOST_BLOCK_ARRAYS = 3 };

typedef struct {
    ms_block_layout layout;
    ms_dtype dtype;
    int64_t rows, cols, nnz;
    int64_t capacity;               /* the entries that its arrays have room for, or its words */
    int offset_width, column_width; /* 0 if dense */
} ms_block_shape;

typedef struct {
    ms_layout shown_as; /* MS_DENSE or MS_CSR: what the public API calls such a block */

    /* The bytes of one allocation that holds all of the block's arrays, and where they lie in it.
     */
    int64_t (*bytes)(const ms_block_shape *shape);
    ms_block_view (*view)(const ms_block_shape *shape, void *memory);

    /* Describes the copies that move the arrays, and returns their number. */
    int (*copies)(const ms_block_shape *shape, const ms_block_view *to, const ms_block_view *from,
                  ms_copy copies[MS_MOST_BLOCK_ARRAYS]);

    /* The total length of some rows of a block on the host. */
    int64_t (*entries)(const ms_block_view *view, int64_t cols, int64_t first, int64_t rows);

    /* Copies those rows to the first rows of a block of the same layout on the host, which has
     * room for them from where its first offset says. */
    ms_status (*copy_rows)(const ms_block_view *from, int64_t first, int64_t rows,
                           const ms_block_shape *to_shape, const ms_block_view *to,
                           ms_error *error);

    /* Only for a sparse layout: decodes those rows into the rows from `to_row` on of a CSR block on
     * the host. That block has room for their entries, and its offset of `to_row` is set. */
    ms_status (*decode)(const ms_block_view *from, int64_t first, int64_t rows,
                        const ms_block_shape *to_shape, const ms_block_view *to, int64_t to_row,
                        ms_error *error);
} ms_layout_traits;

extern const ms_layout_traits *const ms_layouts[MS_LAYOUTS];

static inline int64_t ms_shape_bytes(const ms_block_shape *shape) {
    return ms_layouts[shape->layout]->bytes(shape);
}

static inline ms_block_view ms_shape_view(const ms_block_shape *shape, void *memory) {
    return ms_layouts[shape->layout]->view(shape, memory);
}

/* What each unit of the capacity takes: an entry, or a word. */
static inline int ms_item_bytes(const ms_block_shape *shape) {
    return shape->layout == MS_LAYOUT_PACKED ? (int)sizeof(uint32_t)
                                             : ms_width(shape->dtype) + shape->column_width;
}

/* The values of a plain block: one row, unless there are gaps among them. The location means
 * nothing. */
ms_dense ms_shape_values(const ms_block_shape *shape, const ms_block_view *view);

/* Copies a block's arrays from host memory to host memory, at once. */
void ms_host_copy_block(const ms_block_shape *shape, const ms_block_view *to,
                        const ms_block_view *from);

static inline ms_block_shape ms_dense_shape(int64_t rows, int64_t cols, ms_dtype dtype) {
    const int64_t cells = ms_times(rows, cols);
    return (ms_block_shape){MS_LAYOUT_DENSE, dtype, rows, cols, cells, cells, 0, 0};
}

/* With the index widths that we store: 64-bit offsets, and 16-bit columns where they suffice. */
static inline ms_block_shape ms_csr_shape(int64_t rows, int64_t cols, int64_t nnz, ms_dtype dtype) {
    const int column_width = cols <= UINT16_MAX + 1 ? 2 : 4;
    return (ms_block_shape){MS_LAYOUT_CSR, dtype, rows, cols, nnz, nnz, 8, column_width};
}

/* How many rows, at least one and at most `rows`, take at most `limit_bytes` when dense. */
int64_t ms_dense_cut(int64_t rows, int64_t cols, ms_dtype dtype, int64_t limit_bytes);

extern const ms_layout_traits ms_dense_layout, ms_csr_layout, ms_packed_layout;
