/* What a writer is given, and how it gets at the matrix: a band of rows at a time, on the host. */
#pragma once

#include "io/arrays/compression.h"
#include "io/formats/contents.h"
#include "io/store/sink.h"
#include "layout/view.h"

typedef struct {
    const char *path;
    ms_matrix *matrix;
    const ms_selection *selection; /* of what is written, or NULL for all of the matrix */
    ms_matrix_info info;           /* of what is written; of a selection, `nnz` is a guess */
    ms_table *tables[MS_AXES];     /* the matrix's */
    const ms_contents *origin;     /* the AnnData that the matrix was cut from, or NULL */
    bool origin_transposed, origin_renamed[MS_AXES], replaces_origin;
    ms_write_options options;
    ms_compressor compressor; /* for a format with chunks */
    bool drops_row_names;
    ms_file_extras kept; /* of the input that is being replaced; its texts are never NULL */
    ms_observer observer;
    ms_sink *sink;
} ms_writing;

/* Has just a selection of that shape written. */
void ms_writing_select(ms_writing *writing, const ms_selection *selection, int64_t rows,
                       int64_t cols);

typedef ms_status ms_writer(const ms_writing *writing, ms_error *error);

/* Dense rows are packed. CSR has i64 offsets from 0, and i32 columns. */
typedef struct {
    int64_t first_row, rows, cols, nnz;
    ms_dtype dtype;
    ms_block_view view;
} ms_band;

static inline ms_row ms_band_row(const ms_band *band, int64_t k) {
    return ms_block_row(&band->view, k, band->cols, ms_width(band->dtype));
}

typedef ms_status ms_band_callback(const ms_band *band, void *state, ms_error *error);

ms_status ms_for_each_band(const ms_writing *writing, ms_layout layout, ms_dtype dtype,
                           ms_band_callback *callback, void *state, ms_error *error);

/* The entries that the matrix has as CSR. */
ms_status ms_bands_count(const ms_writing *writing, int64_t *nnz, ms_error *error);

/* Adds value k as text, which for SystemDS spells NaN and the infinities as Java does. */
void ms_print_value(const ms_writing *writing, const void *values, ms_dtype dtype, int64_t k,
                    ms_buffer *text);

/* Adds the text for a band's row k. It is called from several threads. */
typedef void ms_row_printer(const void *style, const ms_band *band, int64_t k, ms_buffer *text);

ms_status ms_bands_print(const ms_writing *writing, ms_layout layout, ms_row_printer *printer,
                         const void *style, ms_error *error);

/* Binary formats have no bf16, and f32 holds it exactly. */
static inline ms_dtype ms_portable_type(ms_dtype dtype) {
    return dtype == MS_BF16 ? MS_F32 : dtype;
}

/* SciPy's sparse matrices have no f16 either. */
static inline ms_dtype ms_portable_sparse_type(ms_dtype dtype) {
    return dtype == MS_F16 ? MS_F32 : ms_portable_type(dtype);
}
