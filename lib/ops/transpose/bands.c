/* A band of rows is gathered on the host, and its transpose is a strip of the result's columns. If
 * there is room, the whole matrix is one band. Otherwise the strips go to a spill. */
#include "ops/transpose/bands.h"

#include "cpu/cpu.h"
#include "matrix/access/gather.h"
#include "matrix/access/host_rows.h"
#include "matrix/borrow.h"
#include "matrix/create.h"
#include "memory/host.h"
#include "memory/sources/source.h"
#include "ops/slice/csr.h"
#include "ops/slice/dense.h"
#include "ops/transpose/spill.h"

/* Larger bands are no faster, and would delay an interrupt. */
#define MOST_BAND_BYTES (256 * MS_MIB)

/* A band and its strip take two of these shares. A slice that fills the band and the blocks that it
 * is read from have to fit the rest, with what rounding and staging add, so it is only a part. */
enum { BANDS_OF_ROOM = 4, SLICES_PER_BAND = 2 };

typedef struct {
    ms_call *call;
    ms_matrix *matrix;
    ms_csr rows; /* its shape, and unless it is dense, offsets that leave room for each row */
    int64_t share_bytes; /* of the host budget, for a band */
} transposition;

/* The most entries that each row of a block has. */
static ms_status bound_lengths(ms_call *call, ms_block *block, int64_t *lengths) {
    const ms_block_shape *shape = &block->shape;
    if (shape->layout == MS_LAYOUT_PACKED || (block->in_source && ms_source_has_runs(block))) {
        ms_block_view view;
        MS_TRY(ms_block_peek(call, block, &view));
        for (int64_t k = 0; k < shape->rows; k++)
            lengths[k] = ms_layouts[view.layout]->entries(&view, shape->cols, k, 1);
        return MS_OK;
    }
    const bool known = block->on_host || block->in_source;
    ms_block_view copy = {.offset_width = shape->offset_width};
    if (!known && shape->layout == MS_LAYOUT_CSR)
        MS_TRY(ms_scope_download(&call->scope, ms_block_device_view(block).offsets, shape->rows + 1,
                                 shape->offset_width, &copy.offsets, call->error));
    for (int64_t k = 0; k < shape->rows; k++)
        lengths[k] = known          ? ms_row_run_of(block, k, 1).entries
                     : copy.offsets ? ms_block_offset(&copy, k + 1) - ms_block_offset(&copy, k)
                                    : shape->cols;
    return MS_OK;
}

static ms_status measure(ms_call *call, const ms_matrix *matrix, ms_csr *rows) {
    *rows = (ms_csr){
        .rows = matrix->rows, .cols = matrix->cols, .dtype = matrix->dtype, .offset_type = MS_I64};
    if (matrix->layout == MS_DENSE)
        return MS_OK;
    int64_t *offsets = NULL;
    MS_TRY(ms_scope_host(&call->scope, rows->rows + 1, sizeof *offsets, &offsets, call->error));
    const int64_t mark = ms_call_mark(call);
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_slot *slot = &matrix->slots[k];
        MS_TRY(bound_lengths(call, slot->block, offsets + slot->first_row + 1));
        ms_call_unwind(call, mark);
    }
    offsets[0] = 0;
    for (int64_t row = 0; row < rows->rows; row++)
        offsets[row + 1] += offsets[row];
    rows->offsets = offsets;
    return MS_OK;
}

static ms_block_shape whole_shape(const ms_csr *rows) {
    return rows->offsets ? ms_csr_piece_shape(rows, 0, rows->rows)
                         : ms_dense_shape(rows->rows, rows->cols, rows->dtype);
}

/* Of the transpose of a band, whose columns are numbered as the result's. */
static ms_block_shape strip_shape(const ms_csr *rows, const ms_block_shape *band) {
    return rows->offsets ? ms_csr_shape(rows->cols, rows->rows, band->nnz, rows->dtype)
                         : ms_dense_shape(rows->cols, band->rows, rows->dtype);
}

static ms_status allocate(ms_call *call, const ms_block_shape *shape, bool budgeted,
                          ms_block_view *view) {
    if (budgeted) {
        ms_block *block = NULL;
        MS_TRY(ms_block_create_on_host(call->memory, shape, &block, call->error));
        *view = ms_block_host_view(block);
        return ms_scope_keep(&call->scope, block, call->error);
    }
    void *memory = NULL;
    MS_TRY(ms_scope_host(&call->scope, ms_shape_bytes(shape), 1, &memory, call->error));
    *view = ms_shape_view(shape, memory);
    return MS_OK;
}

/* Some rows on the host. */
typedef struct {
    int64_t first;
    ms_block_shape shape;
    ms_block_view view;
} band;

/* Decodes `count` of a block's rows from `first` on, as the matrix's rows from `*row` on. */
static ms_status decode(ms_call *call, ms_block *block, int64_t first, int64_t count,
                        const band *to, int64_t *row) {
    ms_block_view from;
    MS_TRY(ms_block_peek(call, block, &from));
    MS_TRY(ms_layouts[from.layout]->decode(&from, first, count, &to->shape, &to->view,
                                           *row - to->first, call->error));
    *row += count;
    return MS_OK;
}

/* Adds the next rows to a CSR band. A slice fetches those that are not on the host. */
static ms_status gather_some(const transposition *work, const band *to, int64_t *row) {
    ms_call *call = work->call;
    const ms_slot *slot = &work->matrix->slots[ms_matrix_slot(work->matrix, *row)];
    const int64_t left = to->first + to->shape.rows - *row, first = *row - slot->first_row;
    if (slot->block->on_host && slot->block->shape.layout != MS_LAYOUT_DENSE)
        return decode(call, slot->block, first, ms_min(slot->block->shape.rows - first, left), to,
                      row);
    const int64_t limit = ms_min(work->share_bytes / SLICES_PER_BAND, call->context->block_bytes);
    const ms_query all = ms_query_all(work->matrix, work->matrix->dtype);
    const ms_query some =
        ms_query_rows(&all, *row, ms_min(ms_csr_cut(&work->rows, *row, limit), left));
    ms_matrix *slice = NULL;
    MS_TRY(ms_slice_csr(call, &some, false, &slice));
    MS_TRY(ms_call_wait(call));
    for (int64_t k = 0; k < slice->slot_count; k++) {
        ms_block *block = slice->slots[k].block;
        MS_TRY(decode(call, block, 0, block->shape.rows, to, row));
    }
    return MS_OK;
}

static ms_status gather(const transposition *work, const band *to) {
    ms_call *call = work->call;
    const ms_block_shape *shape = &to->shape;
    if (shape->layout == MS_LAYOUT_DENSE) {
        const ms_query all = ms_query_all(work->matrix, shape->dtype);
        const ms_query some = ms_query_rows(&all, to->first, shape->rows);
        return ms_slice_to_buffer(call, &some,
                                  &(ms_dense){shape->rows, shape->cols, shape->dtype, MS_HOST,
                                              to->view.values, shape->cols});
    }
    const int64_t mark = ms_call_mark(call);
    ms_index_store(to->view.offsets, to->view.offset_width, 0, 0);
    for (int64_t row = to->first; row < to->first + shape->rows; ms_call_unwind(call, mark)) {
        MS_TRY(ms_call_check_interrupt(call));
        MS_TRY(gather_some(work, to, &row));
    }
    return MS_OK;
}

static ms_status turn_band(const band *from, const ms_block_view *strip, ms_interrupt *interrupt,
                           ms_error *error) {
    const ms_block_shape *shape = &from->shape;
    const ms_matrix_view rows = ms_view_of_block(&from->view, shape->cols, shape->dtype);
    if (shape->layout == MS_LAYOUT_DENSE) {
        const ms_job job = {.kind = MS_JOB_TRANSPOSE,
                            .slice = {.out = strip->values,
                                      .out_stride = shape->rows,
                                      .region = {.rows = ms_axis_range(0, shape->rows, shape->rows),
                                                 .cols = ms_axis_range(0, shape->cols, shape->cols),
                                                 .matrix = rows}}};
        return ms_cpu_run(&job, error);
    }
    const int64_t nnz = ms_block_offset(&from->view, shape->rows);
    const ms_job job = {.kind = MS_JOB_TRANSPOSE_CSR,
                        .transpose_csr = {rows, *strip, shape->rows, nnz}};
    const ms_job renumbering = {.kind = MS_JOB_REINDEX,
                                .reindex = {strip->columns, strip->columns, strip->column_width,
                                            strip->column_width, nnz, -from->first}};
    MS_TRY(ms_cpu_run_stoppable(&job, interrupt, error));
    return from->first > 0 ? ms_cpu_run(&renumbering, error) : MS_OK;
}

/* The scope keeps the strip, but not the band. */
static ms_status make_strip(const transposition *work, int64_t first, const ms_block_shape *shape,
                            bool budgeted, ms_block_view *strip) {
    ms_call *call = work->call;
    const ms_block_shape turned = strip_shape(&work->rows, shape);
    band rows = {.first = first, .shape = *shape};
    MS_TRY(allocate(call, &turned, budgeted, strip));
    const int64_t mark = ms_call_mark(call);
    MS_TRY(allocate(call, shape, budgeted, &rows.view));
    MS_TRY(gather(work, &rows));
    MS_TRY(turn_band(&rows, strip, &call->memory->device->interrupt, call->error));
    ms_call_unwind(call, mark);
    return MS_OK;
}

static ms_status transpose_in_memory(const transposition *work, ms_matrix **result) {
    const ms_csr *from = &work->rows;
    const ms_block_shape shape = whole_shape(from);
    ms_block_view all;
    MS_TRY(make_strip(work, 0, &shape, shape.nnz > 0, &all));
    if (!from->offsets)
        return ms_copy_dense(
            work->call,
            &(ms_dense){from->cols, from->rows, from->dtype, MS_HOST, all.values, from->rows},
            result);
    return ms_copy_csr(work->call,
                       &(ms_csr){from->cols, from->rows, ms_block_offset(&all, from->cols),
                                 from->dtype, MS_HOST, MS_I64,
                                 all.column_width == 2 ? MS_U16 : MS_I32, all.offsets, all.columns,
                                 all.values},
                       result);
}

static void release_spill(ms_memory *memory, void *spill) {
    (void)memory;
    ms_spill_release(spill);
}

/* Batches shuffle all the rows of a matrix in memory at once, and a budget must not change the
 * order that a seed gives. */
static ms_status open_spill(ms_call *call, ms_spill *spill, ms_matrix **result) {
    const ms_row_source source = ms_spill_share(spill);
    const ms_status status = ms_matrix_over_source(call, &source, result);
    if (status != MS_OK)
        ms_spill_release(spill);
    for (int64_t k = 0; status == MS_OK && k < (*result)->slot_count; k++)
        (*result)->slots[k].origin = MS_SLOT_FROM_MEMORY;
    return status;
}

/* Every CSR strip has an offset for each row of the result. A band that was smaller than those
 * would make the time quadratic, so it is allowed as much, outside the budget as a source's offsets
 * are. So is a single row that is larger than a band. */
static ms_status transpose_through_file(const transposition *work, ms_matrix **result) {
    ms_call *call = work->call;
    const ms_csr *rows = &work->rows;
    const int64_t offsets_bytes = rows->offsets ? rows->cols * (int64_t)sizeof(int64_t) : 0;
    const int64_t band_bytes = ms_max(ms_min(work->share_bytes, MOST_BAND_BYTES), offsets_bytes);
    int64_t strips = 0;
    for (int64_t first = 0; first < rows->rows; strips++)
        first += ms_cut_rows(rows, first, band_bytes).rows;
    const ms_block_shape whole = whole_shape(rows), turned = strip_shape(rows, &whole);
    ms_spill *spill = NULL;
    MS_TRY(ms_spill_create(&turned, strips, &spill, call->error));
    MS_TRY(ms_scope_hold(&call->scope, release_spill, spill, call->error));
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < rows->rows; ms_call_unwind(call, mark)) {
        const ms_block_shape shape = ms_cut_rows(rows, first, band_bytes);
        const bool budgeted = ms_max(ms_shape_bytes(&shape), offsets_bytes) <= work->share_bytes;
        ms_block_view strip;
        MS_TRY(ms_call_check_interrupt(call));
        MS_TRY(make_strip(work, first, &shape, budgeted, &strip));
        MS_TRY(ms_spill_add(spill, &strip, shape.rows, call->error));
        first += shape.rows;
    }
    ms_host_trim(call->memory); /* the merge takes the place of the bands */
    MS_TRY(ms_spill_merge(spill, band_bytes, &call->memory->device->interrupt, call->error));
    return open_spill(call, spill, result);
}

ms_status ms_transpose_in_bands(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    const int64_t room = ms_host_room(call->memory, MS_TOO_LARGE);
    transposition work = {call, matrix, .share_bytes = room / BANDS_OF_ROOM};
    MS_TRY(ms_call_wait(call));
    MS_TRY(measure(call, matrix, &work.rows));
    const ms_block_shape whole = whole_shape(&work.rows), turned = strip_shape(&work.rows, &whole);
    const int64_t bytes = ms_max(ms_shape_bytes(&whole), ms_shape_bytes(&turned));
    if (whole.nnz == 0 || 2 * bytes + ms_host_reserve(call->memory) <= room)
        return transpose_in_memory(&work, result);
    const ms_status status = transpose_through_file(&work, result);
    if (status == MS_ERROR_MEMORY)
        ms_error_prefix(call->error, "while transposing %s in bands: ", ms_bytes(bytes).text);
    return status;
}
