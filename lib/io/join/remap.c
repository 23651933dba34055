#include "io/join/remap.h"

#include "base/fit.h"
#include "base/machine/simd.h"

#include <stdlib.h>

/* Dense rows are read in pieces of this size, since a block of a few columns has many rows. */
#define DENSE_PIECE_BYTES (4 * MS_MIB)

typedef struct {
    ms_row_source inner;
    ms_remap remap;
    int64_t *offsets; /* for dense rows that become CSR, as if none of their values were zero */
    char name[];
} remapper;

bool ms_remap_is_identity(const ms_remap *remap, const ms_file_info *file) {
    return !remap->columns && remap->cols == file->cols && remap->layout == file->layout &&
           !remap->exact_as_f64;
}

static const int32_t *places_of(const ms_remap *remap) {
    return remap->columns ? remap->columns->places : NULL;
}

MS_IN_CALLER int64_t place_of(const int32_t *places, int64_t cols, int64_t column) {
    return places ? places[column] : column < cols ? column : -1;
}

/* Packs the entries that are kept, in `to`'s own offsets and values. Each is written before it is
 * known whether it stays, which spares a branch that could not be predicted. */
MS_IN_CALLER ms_status move_entries(const remapper *self, const void *columns, int from_width,
                                    int to_width, const ms_row_request *to, ms_error *error,
                                    int width) {
    const int32_t *places = places_of(&self->remap);
    const int64_t file_cols = self->inner.cols, cols = self->remap.cols;
    void *to_columns = to->columns, *values = to->values;
    for (int64_t row = 0, k = 0, kept = 0; row < to->rows; to->offsets[++row] = kept) {
        for (const int64_t end = to->offsets[row + 1]; k < end; k++) {
            const int64_t column = ms_index_load(columns, from_width, k);
            if ((uint64_t)column >= (uint64_t)file_cols)
                return ms_fail(error, MS_ERROR_INDEX,
                               "%s: row %" PRId64 " has an entry in column %" PRId64
                               ", outside a matrix of %" PRId64 " columns",
                               self->name, to->first_row + row, column, file_cols);
            const int64_t place = place_of(places, cols, column);
            ms_index_store(to_columns, to_width, kept, place);
            ms_bits_store(values, width, kept, ms_bits_load(values, width, k));
            kept += place >= 0;
        }
    }
    return MS_OK;
}

/* The file's columns arrive where the matrix's will be, unless they need more bits than those. */
static ms_status fill_from_sparse(const remapper *self, ms_row_request *request, ms_error *error) {
    ms_buffer wide = {0};
    ms_row_request asked = *request;
    if (request->column_type == MS_U16 && self->inner.cols > UINT16_MAX + 1) {
        asked.column_type = MS_I32;
        asked.columns = ms_buffer_resize(&wide, request->offsets[request->rows], sizeof(int32_t));
    }
    ms_status status =
        wide.failed ? ms_fail_no_memory(error) : self->inner.fill(self->inner.state, &asked, error);
    request->cost = asked.cost;
    const int width = ms_width(self->inner.dtype);
    if (status == MS_OK && asked.column_type == MS_U16)
        status = MS_WITH_WIDTH(width, move_entries, self, asked.columns, 2, 2, request, error);
    else if (status == MS_OK)
        status = MS_WITH_WIDTH(width, move_entries, self, asked.columns, 4,
                               ms_width(request->column_type), request, error);
    ms_buffer_free(&wide);
    return status;
}

/* Writes one row of the file's values to `row` of the request. */
MS_IN_CALLER void move_cells(const remapper *self, const void *cells, const ms_row_request *to,
                             int64_t row, int width) {
    const int32_t *places = places_of(&self->remap);
    const int64_t file_cols = self->inner.cols, cols = self->remap.cols;
    const int column_width = ms_width(to->column_type);
    int64_t kept = to->offsets ? to->offsets[row] : 0;
    if (!to->offsets)
        memset((char *)to->values + row * cols * width, 0, (size_t)(cols * width));
    for (int64_t column = 0; column < file_cols; column++) {
        const int64_t place = place_of(places, cols, column);
        const uint64_t bits = ms_bits_load(cells, width, column);
        if (place >= 0 && !to->offsets) {
            ms_bits_store(to->values, width, row * cols + place, bits);
        } else if (place >= 0 && bits != 0) {
            ms_index_store(to->columns, column_width, kept, place);
            ms_bits_store(to->values, width, kept++, bits);
        }
    }
    if (to->offsets)
        to->offsets[row + 1] = kept;
}

static ms_status fill_from_dense(const remapper *self, ms_row_request *request, ms_error *error) {
    const int width = ms_width(self->inner.dtype);
    const int64_t row_bytes = self->inner.cols * width;
    const int64_t step = ms_clamp(DENSE_PIECE_BYTES / ms_max(row_bytes, 1), 1, request->rows);
    char *piece = calloc((size_t)(step * row_bytes) + 1, 1);
    ms_status status = piece ? MS_OK : ms_fail_no_memory(error);
    for (int64_t first = 0; status == MS_OK && first < request->rows; first += step) {
        ms_row_request asked = {.first_row = request->first_row + first,
                                .rows = ms_min(step, request->rows - first),
                                .values = piece,
                                .cost = request->cost};
        if (row_bytes > 0)
            status = self->inner.fill(self->inner.state, &asked, error);
        request->cost = asked.cost;
        for (int64_t k = 0; status == MS_OK && k < asked.rows; k++)
            MS_WITH_WIDTH(width, move_cells, self, piece + k * row_bytes, request, first + k);
    }
    free(piece);
    return status;
}

static ms_status check_exact(const remapper *self, const ms_row_request *filled, ms_error *error) {
    const int64_t *values = filled->values;
    for (int64_t row = 0, k = 0; row < filled->rows; row++) {
        const int64_t end = filled->offsets ? filled->offsets[row + 1] : k + self->remap.cols;
        for (; k < end; k++) {
            if (!ms_is_exact_as_f64(values[k]))
                return ms_fail(error, MS_ERROR_RANGE,
                               "%s: f64, which the other files need, would round the value %" PRId64
                               " in %s %" PRId64 "; name a type with --dtype",
                               self->name, values[k], self->inner.transposed ? "column" : "row",
                               filled->first_row + row);
        }
    }
    return MS_OK;
}

static ms_status fill(void *state, ms_row_request *request, ms_error *error) {
    const remapper *self = state;
    if (!self->remap.columns && self->remap.cols == self->inner.cols && !self->offsets)
        MS_TRY(self->inner.fill(self->inner.state, request, error));
    else
        MS_TRY((self->inner.offsets ? fill_from_sparse : fill_from_dense)(self, request, error));
    return self->remap.exact_as_f64 ? check_exact(self, request, error) : MS_OK;
}

static void close_remapper(void *state) {
    remapper *self = state;
    if (self->inner.close)
        self->inner.close(self->inner.state);
    ms_column_places_release(self->remap.columns);
    free(self->offsets);
    free(self);
}

static int64_t *offsets_of_full_rows(const ms_remap *remap, const ms_row_source *dense) {
    int64_t kept = remap->columns ? 0 : ms_min(dense->cols, remap->cols);
    for (int64_t column = 0; remap->columns && column < dense->cols; column++)
        kept += remap->columns->places[column] >= 0;
    int64_t *offsets = malloc((size_t)ms_times(dense->rows + 1, sizeof *offsets));
    for (int64_t row = 0; offsets && row <= dense->rows; row++)
        offsets[row] = ms_times(row, kept);
    return offsets;
}

ms_status ms_remap_source(const ms_remap *remap, ms_row_source *source, ms_error *error) {
    const bool compresses = remap->layout == MS_CSR && !source->offsets;
    const size_t name_bytes = strlen(remap->file) + 1;
    remapper *self = calloc(1, sizeof *self + name_bytes);
    if (!self || (compresses && !(self->offsets = offsets_of_full_rows(remap, source)))) {
        free(self);
        return ms_fail_no_memory(error);
    }
    self->inner = *source;
    self->remap = *remap;
    self->remap.columns = ms_column_places_share(remap->columns);
    self->remap.file = memcpy(self->name, remap->file, name_bytes);
    *source = (ms_row_source){.size = sizeof *source,
                              .rows = source->rows,
                              .cols = remap->cols,
                              .dtype = source->dtype,
                              .offsets = compresses ? self->offsets : source->offsets,
                              .fill = fill,
                              .close = close_remapper,
                              .state = self,
                              .name = self->name};
    return MS_OK;
}
