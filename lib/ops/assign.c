/* Assignment. The selection is sorted, and each block that it touches gets its own copy of its part
 * of the source before anything is written. That settles overlap, repeats, layouts and types. */
#include "base/sort.h"
#include "matrix/access/whole.h"
#include "matrix/create.h"
#include "matrix/names.h"
#include "ops/align.h"
#include "ops/block_update.h"
#include "ops/fit.h"
#include "ops/slice/slice.h"
#include "ops/transpose/by_column.h"

/* A selector's indices in rising order, and for each the last position that holds it. */
typedef struct {
    ms_resolved_selector indices, positions;
} sorted_selector;

typedef struct {
    ms_write write;
    sorted_selector rows, cols;
    ms_matrix *source; /* NULL for the constant */
    uint64_t constant;
    ms_matrix_view constant_row; /* as CSR, once it has a block */
} assignment;

static ms_status sort_selector(ms_call *call, const ms_resolved_selector *resolved,
                               sorted_selector *sorted) {
    const int64_t count = resolved->count;
    *sorted = (sorted_selector){*resolved, ms_selector_of_range(0, count, count)};
    if (!resolved->rising) {
        ms_key_value *pairs = NULL;
        MS_TRY(ms_scope_host(&call->scope, 2 * count, sizeof *pairs, &pairs, call->error));
        for (int64_t k = 0; k < count; k++)
            pairs[k] = (ms_key_value){ms_axis_at(&resolved->host, k), (uint64_t)k};
        ms_sort(pairs, pairs + count, count);
        int64_t *indices = (int64_t *)(pairs + count), *positions = indices + count, kept = 0;
        for (int64_t k = 0; k < count; k++) {
            if (k + 1 < count && pairs[k + 1].key == pairs[k].key)
                continue;
            indices[kept] = pairs[k].key;
            positions[kept++] = (int64_t)pairs[k].item;
        }
        sorted->indices =
            ms_selector_of_list(indices, sizeof *indices, kept, resolved->host.length);
        sorted->positions = ms_selector_of_list(positions, sizeof *positions, kept, count);
    }
    return ms_selector_upload(call, &sorted->indices);
}

static ms_status make_constant_row(ms_call *call, assignment *work) {
    const ms_dtype dtype = work->write.matrix->dtype;
    const int64_t cols = work->cols.indices.count;
    int64_t offsets[2] = {0, work->constant & ms_magnitude_mask(dtype) ? cols : 0};
    ms_csr csr = {1, cols, offsets[1], dtype, MS_HOST, MS_I64, MS_I32, offsets, NULL, NULL};
    MS_TRY(ms_scope_host(&call->scope, csr.nnz, sizeof(int32_t), &csr.columns, call->error));
    MS_TRY(ms_scope_host(&call->scope, csr.nnz, ms_dtype_size(dtype), &csr.values, call->error));
    for (int64_t k = 0; k < csr.nnz; k++) {
        ms_index_store(csr.columns, sizeof(int32_t), k, k);
        ms_bits_store(csr.values, ms_width(dtype), k, work->constant);
    }
    ms_matrix *row = NULL;
    MS_TRY(ms_copy_csr(call, &csr, &row));
    return ms_matrix_acquire(call, row, &work->constant_row);
}

/* Sets the job's source, for the sorted rows from `first` on. */
static ms_status take_source(ms_call *call, assignment *work, ms_block_layout layout, int64_t first,
                             ms_assign_job *job) {
    const ms_dtype dtype = work->write.matrix->dtype;
    if (work->source) {
        const ms_resolved_selector rows =
            ms_selector_part(&work->rows.positions, first, job->rows.count);
        ms_query query;
        ms_matrix *piece = NULL;
        MS_TRY(ms_query_of(call, work->source, &rows, &work->cols.positions, dtype, &query));
        work->cols.positions = query.cols; /* now uploaded and mapped */
        MS_TRY(layout == MS_LAYOUT_DENSE ? ms_slice_dense(call, &query, &piece)
                                         : ms_slice_csr(call, &query, true, &piece));
        job->source_nnz = ms_matrix_entries(piece);
        return ms_matrix_acquire(call, piece, &job->source);
    }
    job->repeat = true;
    job->constant = work->constant;
    if (layout == MS_LAYOUT_DENSE)
        return MS_OK;
    if (work->constant_row.block_count == 0)
        MS_TRY(make_constant_row(call, work));
    job->source = work->constant_row;
    if (work->constant & ms_magnitude_mask(dtype))
        job->source_nnz = job->rows.count * job->cols.count;
    return MS_OK;
}

static ms_status apply(ms_call *call, assignment *work) {
    const ms_matrix *target = work->write.matrix;
    const ms_resolved_selector *rows = &work->rows.indices, *cols = &work->cols.indices;
    ms_block_update *updates = NULL;
    for (int64_t first = 0, end = 0; first < rows->count; first = end) {
        const int64_t slot = ms_matrix_slot(target, ms_axis_at(&rows->host, first));
        const ms_block_shape shape = target->slots[slot].block->shape;
        end = ms_axis_rank(&rows->host, target->slots[slot].first_row + shape.rows);
        ms_assign_job job = {.rows = ms_axis_part(&rows->device, first, end - first),
                             .cols = cols->device,
                             .span = {(int32_t)cols->lowest, (int32_t)cols->highest}};
        MS_TRY(take_source(call, work, shape.layout, first, &job));
        MS_TRY(ms_block_update_prepare(call, &work->write, slot, &job, &updates));
    }
    return ms_block_updates_apply(call, &work->write, updates);
}

/* Whether some rows are being replaced by quite different ones, so that none could be mistaken. */
static ms_status are_new_rows(ms_call *call, const ms_matrix *source, const ms_names *replaced,
                              bool *new_rows) {
    ms_names *given = NULL;
    MS_TRY(ms_selected_names(call, source->names[MS_ROW_NAMES], NULL, &given));
    int64_t place = MS_NAME_MISSING;
    for (int64_t k = 0; k < ms_names_count(given) && place == MS_NAME_MISSING; k++)
        MS_TRY(ms_names_place(replaced, ms_names_get(given, k), &place, call->error));
    *new_rows = place == MS_NAME_MISSING;
    return MS_OK;
}

/* Replaces the source by one in the order of the selection's names. Cells that move within a matrix
 * have other names by their nature, so they go by position. */
static ms_status align_source(ms_call *call, const ms_matrix *target,
                              const ms_resolved_selector *rows, const ms_resolved_selector *cols,
                              ms_matrix **source) {
    if (*source == target || (*source)->sliced_from == target->serial)
        return MS_OK;
    ms_names *row_names = NULL, *column_names = NULL;
    bool new_rows = false;
    if ((*source)->names[MS_ROW_NAMES])
        MS_TRY(ms_selected_names(call, target->names[MS_ROW_NAMES], rows, &row_names));
    if ((*source)->names[MS_COLUMN_NAMES])
        MS_TRY(ms_selected_names(call, target->names[MS_COLUMN_NAMES], cols, &column_names));
    if (row_names && rows->count < target->rows)
        MS_TRY(are_new_rows(call, *source, row_names, &new_rows));
    MS_TRY(ms_align(call, source, MS_ROW_NAMES, new_rows ? NULL : row_names, "the source"));
    return ms_align(call, source, MS_COLUMN_NAMES, column_names, "the source");
}

static ms_status assign(ms_call *call, ms_matrix *target, const ms_selection *selection,
                        ms_matrix *source, uint64_t constant) {
    static const ms_selection everything;
    if (!selection)
        selection = &everything;
    ms_resolved_selector rows, cols;
    MS_TRY(ms_selector_resolve_on_host(call, &selection->rows, target->rows, "row", &rows));
    MS_TRY(ms_selector_resolve_on_host(call, &selection->cols, target->cols, "column", &cols));
    if (source)
        MS_TRY(ms_matrix_check_context(call, source));
    if (source && (source->rows != rows.count || source->cols != cols.count))
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "the selection is %" PRId64 " x %" PRId64 ", but the source is %" PRId64
                       " x %" PRId64,
                       rows.count, cols.count, source->rows, source->cols);
    if (rows.count == 0 || cols.count == 0)
        return MS_OK;
    MS_TRY(ms_matrix_turn(call, target));
    if (source) {
        MS_TRY(ms_matrix_turn(call, source));
        MS_TRY(ms_check_fit(call, source, target->dtype));
        MS_TRY(align_source(call, target, &rows, &cols, &source));
    }
    MS_TRY(ms_split_before_update(call, target, rows.lowest, rows.highest));
    assignment work = {
        .write = ms_write_begin(call, target), .source = source, .constant = constant};
    MS_TRY(sort_selector(call, &rows, &work.rows));
    MS_TRY(sort_selector(call, &cols, &work.cols));
    return apply(call, &work);
}

ms_status ms_matrix_assign(ms_matrix *target, const ms_selection *selection, ms_matrix *source,
                           ms_error *error) {
    MS_REQUIRE(target, error);
    MS_REQUIRE(source, error);
    ms_call call;
    MS_TRY(ms_call_begin_on(&call, target->context,
                            (ms_operands){.changed = target, .read = {source}}, "assign", error));
    return ms_call_end(&call, assign(&call, target, selection, source, 0));
}

ms_status ms_matrix_fill(ms_matrix *target, const ms_selection *selection, const void *value,
                         ms_dtype dtype, ms_error *error) {
    MS_REQUIRE(target, error);
    MS_REQUIRE(value, error);
    uint64_t cast = 0;
    const ms_vector given = {(void *)value, 1, dtype, MS_HOST};
    MS_TRY(ms_vector_check_fit(&given, target->dtype, error));
    MS_TRY(ms_vector_cast(&given, &(ms_vector){&cast, 1, target->dtype, MS_HOST}, error));
    const uint64_t constant = ms_bits_load(&cast, ms_width(target->dtype), 0);
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, target, "assign", error));
    return ms_call_end(&call, assign(&call, target, selection, NULL, constant));
}
