/* Matrices as kernels see them: addresses that a device can use, and nothing about who owns
 * them. */
#pragma once

#include "layout/packed_row.h"

/* The ways of storing a block. Each has a row in the table of layout.c. */
typedef enum {
    MS_LAYOUT_DENSE = 0,
    MS_LAYOUT_CSR,
    MS_LAYOUT_PACKED, /* CSR, with each row in the words of packed_row.h */
    MS_LAYOUTS,
} ms_block_layout;

/* A set of layouts, with a bit for each. */
typedef enum {
    MS_DENSE_BLOCKS = 1 << MS_LAYOUT_DENSE,
    MS_CSR_BLOCKS = 1 << MS_LAYOUT_CSR,
    MS_PACKED_BLOCKS = 1 << MS_LAYOUT_PACKED,
    /* The plain layouts, which the public API exchanges and ms_block_row reads. */
    MS_PLAIN_BLOCKS = MS_DENSE_BLOCKS | MS_CSR_BLOCKS,
    MS_ALL_BLOCKS = MS_PLAIN_BLOCKS | MS_PACKED_BLOCKS,
} ms_layout_set;

MS_INLINE bool ms_layout_is_in(ms_block_layout layout, ms_layout_set set) {
    return set >> layout & 1;
}

typedef struct {
    int64_t first_row; /* in its matrix */
    void *offsets;     /* these two are NULL in a dense block */
    void *columns;
    void *values;        /* of a packed block, the words, which its offsets count */
    int64_t first_entry; /* what offsets[0] holds; columns[0] and values[0] are that entry's */
    int64_t row_stride;  /* of a dense block, in values */
    int offset_width, column_width;
    ms_block_layout layout;
} ms_block_view;

/* This many blocks travel in a kernel's parameters, where finding one costs no memory load. */
enum { MS_NEAR_BLOCKS = 8 };

/* The blocks that an operation can reach, in row order. They need not be all of the matrix's. */
typedef struct {
    int64_t cols;
    ms_dtype dtype;
    int block_count;
    int alignment;          /* every dense row starts at a multiple of this, which is at most 16 */
    bool dense, sparse;     /* every block is */
    bool over_bus;          /* some block is in host memory */
    uint8_t layouts;        /* an ms_layout_set: those that the selected rows may have */
    float mean_row_entries; /* guides the choice of method, never the result */
    const ms_block_view *far; /* the blocks, if there are more than MS_NEAR_BLOCKS */
    ms_block_view near[MS_NEAR_BLOCKS];
} ms_matrix_view;

/* One row's entries. A dense row has an entry in every column, so it needs no `columns`. */
typedef struct {
    const void *columns;
    void *values;
    int32_t length;
    int column_width; /* 2 or 4; 0 for a dense row */
} ms_row;

MS_INLINE ms_matrix_view ms_view_of_block(const ms_block_view *block, int64_t cols,
                                          ms_dtype dtype) {
    ms_matrix_view view;
    memset(&view, 0, sizeof view);
    view.cols = cols;
    view.dtype = dtype;
    view.block_count = 1;
    view.alignment = ms_width(dtype);
    view.dense = block->layout == MS_LAYOUT_DENSE;
    view.sparse = !view.dense;
    view.layouts = (uint8_t)(1 << block->layout);
    view.near[0] = *block;
    return view;
}

/* The last block that starts at or before `row`. The two tables are kept apart, because a kernel
 * reads its parameters with other instructions than it reads memory. */
MS_INLINE ms_block_view ms_view_block(const ms_matrix_view *view, int64_t row) {
    int k = 0;
    if (view->far) {
        for (int count = view->block_count; count > 1; count -= count / 2)
            k += view->far[k + count / 2].first_row <= row ? count / 2 : 0;
        return view->far[k];
    }
    while (k + 1 < view->block_count && view->near[k + 1].first_row <= row)
        k++;
    return view->near[k];
}

/* Where row k of a CSR block starts in its columns and values. */
MS_INLINE int64_t ms_block_offset(const ms_block_view *block, int64_t k) {
    return (block->offset_width == 8 ? ((const int64_t *)block->offsets)[k]
                                     : ((const int32_t *)block->offsets)[k]) -
           block->first_entry;
}

/* Row k of a block whose values take `width` bytes. A packed one seems to have no entries. */
MS_INLINE ms_row ms_block_row(const ms_block_view *block, int64_t k, int64_t cols, int width) {
    ms_row row = {NULL, NULL, (int32_t)cols, 0};
    int64_t begin = k * block->row_stride;
    if (block->layout == MS_LAYOUT_CSR) {
        begin = ms_block_offset(block, k);
        row.length = (int32_t)(ms_block_offset(block, k + 1) - begin);
        row.column_width = block->column_width;
        row.columns = (const char *)block->columns + begin * block->column_width;
    } else if (block->layout == MS_LAYOUT_PACKED) {
        row.length = 0;
        row.column_width = 2;
        row.columns = block->values;
    }
    row.values = (char *)block->values + begin * width;
    return row;
}

/* A row of the matrix. Row -1, which a bad index yields, has no entries. */
MS_INLINE ms_row ms_view_row(const ms_matrix_view *view, int64_t row, int width) {
    if (row < 0) {
        const ms_row none = {NULL, NULL, 0, 0};
        return none;
    }
    const ms_block_view block = ms_view_block(view, row);
    return ms_block_row(&block, row - block.first_row, view->cols, width);
}

/* The words of a packed row. */
typedef struct {
    const uint32_t *words; /* NULL if it is not packed, or is a bad index */
    int64_t count;
} ms_row_words;

MS_INLINE ms_row_words ms_block_words(const ms_block_view *block, int64_t k) {
    ms_row_words row = {NULL, 0};
    if (block->layout == MS_LAYOUT_PACKED) {
        const int64_t *offsets = (const int64_t *)block->offsets + k;
        row.words = (const uint32_t *)block->values + offsets[0];
        row.count = offsets[1] - offsets[0];
    }
    return row;
}

MS_INLINE ms_row_words ms_view_words(const ms_matrix_view *view, int64_t row) {
    if (row < 0) {
        const ms_row_words none = {NULL, 0};
        return none;
    }
    const ms_block_view block = ms_view_block(view, row);
    return ms_block_words(&block, row - block.first_row);
}

MS_INLINE int32_t ms_words_length(ms_row_words row) {
    return row.count > 0 ? (int32_t)row.words[0] : 0;
}

MS_INLINE int32_t ms_row_column(const ms_row *row, int32_t k) {
    if (row->column_width == 0)
        return k;
    return row->column_width == 2 ? ((const uint16_t *)row->columns)[k]
                                  : ((const int32_t *)row->columns)[k];
}

/* How many of the row's entries lie left of `column`. */
MS_INLINE int32_t ms_row_rank(const ms_row *row, int64_t column) {
    if (row->column_width == 0)
        return (int32_t)ms_min(column, row->length);
    return (int32_t)ms_lower_bound(row->columns, row->column_width, 0, row->length, column);
}

/* The entry in `column`, or -1. Column -1, which a bad index yields, has none. */
MS_INLINE int32_t ms_row_find(const ms_row *row, int64_t column) {
    if (column < 0)
        return -1;
    const int32_t k = ms_row_rank(row, column);
    return k < row->length && ms_row_column(row, k) == column ? k : -1;
}
