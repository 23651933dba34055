/* Batches are slices of one query, prepared once, whose rows the order supplies. Each is made by a
 * call of its own, and shuffling and reading happen between calls, so the context stays free. */
#include "base/arrays.h"
#include "base/options.h"
#include "batches/windows.h"
#include "matrix/access/fence.h"
#include "matrix/names.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/policy.h"
#include "ops/slice/slice.h"
#include "ops/slice/top_k.h"
#include "ops/transpose/by_column.h"
#include "table/cast.h"

#include <stdlib.h>

/* A loop holds its last batch, this one and the next, and the matrix needs some room too. */
enum { BATCHES_OF_ROOM_TO_PREFETCH = 4 };

struct ms_batches {
    pthread_mutex_t lock; /* taken before the context's */
    ms_scope scope;
    ms_query query; /* of no rows */
    ms_layout layout;
    ms_vector row_scale; /* on the host */
    ms_windows windows;
    int64_t csr_batch_bytes; /* on average */
    bool no_prefetch;

    int64_t epoch, next_batch;
    ms_matrix *ahead;       /* the next batch, if it is made; its rows are in the current window */
    uint64_t ahead_version; /* the matrix's, at that time */
};

static ms_status enter_next_window(ms_batches *self, ms_error *error) {
    return ms_windows_enter(&self->windows, self->epoch, self->next_batch, error);
}

static ms_status gather_scale(ms_call *call, const ms_vector *all, const int64_t *rows,
                              int64_t count, ms_reals *scale) {
    const int width = ms_width(all->dtype);
    ms_vector some = {NULL, count, all->dtype, MS_HOST};
    MS_TRY(ms_scope_host(&call->scope, count, (size_t)width, &some.data, call->error));
    for (int64_t k = 0; k < count; k++)
        ms_bits_store(some.data, width, k, ms_bits_load(all->data, width, rows[k]));
    scale->wide = all->dtype == MS_F64;
    return ms_call_acquire_vector(call, &some, &scale->data);
}

/* The next batch then finds its room at the cost of the matrix's blocks, which are clean, and not
 * of a batch that would have to be written back. */
static void mark_recent(ms_memory *memory, ms_matrix *batch) {
    const bool fenced = ms_matrix_valid_fence(batch) != NULL;
    for (int64_t k = 0; k < batch->slot_count; k++)
        ms_lru_touch(memory, batch->slots[k].block);
    if (fenced) /* this is no use, so the fence stands */
        batch->fence_clock = memory->clock;
}

static ms_status query_next(ms_call *call, const ms_batches *self, ms_query *query) {
    int64_t count = 0;
    const int64_t *rows = ms_windows_rows(&self->windows, self->next_batch, &count);
    *query = self->query;
    query->rows = ms_selector_of_list(rows, sizeof *rows, count, query->matrix->rows);
    return self->row_scale.data
               ? gather_scale(call, &self->row_scale, rows, count, &query->transform.row_scale)
               : MS_OK;
}

static ms_status slice_next(ms_call *call, ms_batches *self, ms_matrix *in_use) {
    ms_query query;
    ms_matrix *made = NULL;
    MS_TRY(query_next(call, self, &query));
    query.drop_names = true;
    MS_TRY(ms_slice(call, &query, self->layout, &made));
    if (!self->query.drop_names)
        MS_TRY(ms_name_batch(call, made, query.matrix, &query.rows, &query.cols));
    MS_TRY(ms_matrix_fence(call, made));
    if (in_use)
        mark_recent(call->memory, in_use);
    mark_recent(call->memory, made);
    self->ahead_version = query.matrix->version;
    return ms_matrix_hand_over(made, &self->ahead);
}

/* While a batch is `in_use`, nobody has asked for the next one yet. */
static ms_status make_next(ms_batches *self, ms_matrix *in_use, ms_error *error) {
    MS_TRY(enter_next_window(self, error));
    ms_call call;
    const ms_matrix *matrix = self->query.matrix;
    MS_TRY((in_use ? ms_call_begin_ahead : ms_call_begin_on)(
        &call, matrix->context, (ms_operands){.read = {matrix}}, "batch", error));
    return ms_call_end(&call, slice_next(&call, self, in_use));
}

static void drop_ahead(ms_batches *self) {
    ms_matrix_destroy(self->ahead);
    self->ahead = NULL;
}

static int64_t batch_bytes(const ms_batches *self) {
    const ms_query *query = &self->query;
    const int64_t rows = self->windows.order.batch_rows;
    if (self->layout == MS_CSR)
        return self->csr_batch_bytes;
    return ms_times(rows, query->cols.count * ms_width(query->transform.to));
}

/* What the context and the matrix now allow. */
typedef struct {
    bool prefetch, changes_unseen;
    uint64_t version;
} conditions;

/* Being a call, it also refuses a stream that is capturing. */
static ms_status look(const ms_batches *self, conditions *now, ms_error *error) {
    const ms_matrix *matrix = self->query.matrix;
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, NULL, error));
    const ms_memory *memory = call.memory;
    const int64_t needed = ms_times(batch_bytes(self), BATCHES_OF_ROOM_TO_PREFETCH);
    const int64_t room = ms_memory_is_shared(memory) ? ms_host_room(memory, needed)
                                                     : ms_memory_room(memory, NULL, needed);
    now->version = matrix->version;
    now->changes_unseen = ms_matrix_changes_unseen(matrix);
    now->prefetch = !self->no_prefetch && needed <= room && !now->changes_unseen;
    return ms_call_end(&call, MS_OK);
}

/* Moves past the next batch, and returns how many rows it had. */
static int64_t advance(ms_batches *self, int64_t *rows) {
    int64_t count = 0;
    const int64_t *taken = ms_windows_rows(&self->windows, self->next_batch, &count);
    if (rows)
        memcpy(rows, taken, (size_t)count * sizeof *rows);
    if (++self->next_batch == self->windows.order.batch_count)
        ms_windows_close(&self->windows);
    else
        ms_windows_read_on(&self->windows);
    return count;
}

static bool has_ended(const ms_batches *self) {
    return self->next_batch == self->windows.order.batch_count;
}

static ms_status hand_out(ms_batches *self, ms_matrix **batch, int64_t *rows, ms_error *error) {
    if (has_ended(self)) {
        *batch = NULL;
        return MS_OK;
    }
    conditions now;
    MS_TRY(look(self, &now, error));
    if (self->ahead_version != now.version)
        drop_ahead(self);
    if (!self->ahead)
        MS_TRY(make_next(self, NULL, error));
    *batch = self->ahead;
    self->ahead = NULL;
    (void)advance(self, rows);
    const bool would_wait = ms_windows_would_wait(&self->windows, self->epoch, self->next_batch);
    if (now.prefetch && !has_ended(self) && !would_wait)
        (void)make_next(self, *batch, NULL); /* a failure comes up again when the batch is due */
    return MS_OK;
}

/* The caller's buffers for a batch: for its cells, or else for its tokens. */
typedef struct {
    ms_dense cells;
    const ms_top_k_options *top_k;
    ms_tokens tokens;
} buffers;

static ms_status slice_next_into(ms_call *call, const ms_batches *self, const buffers *out) {
    ms_query query;
    MS_TRY(query_next(call, self, &query));
    if (out->top_k)
        return ms_top_k_to_buffers(call, &query, out->top_k, &out->tokens);
    const ms_dense used = ms_dense_rows(&out->cells, 0, query.rows.count);
    return ms_slice_to_buffer(call, &query, &used);
}

static ms_status write_out(ms_batches *self, const buffers *out, int64_t *rows, int64_t *count,
                           ms_error *error) {
    *count = 0;
    if (has_ended(self))
        return MS_OK;
    drop_ahead(self);
    MS_TRY(enter_next_window(self, error));
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, self->query.matrix, "batch", error));
    MS_TRY(ms_call_end(&call, slice_next_into(&call, self, out)));
    *count = advance(self, rows);
    return MS_OK;
}

ms_status ms_batches_next(ms_batches *batches, ms_matrix **batch, int64_t *rows, ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_REQUIRE(batch, error);
    (void)pthread_mutex_lock(&batches->lock);
    const ms_status status = hand_out(batches, batch, rows, error);
    (void)pthread_mutex_unlock(&batches->lock);
    return status;
}

static ms_status next_into(ms_batches *self, const buffers *out, int64_t *rows, int64_t *count,
                           ms_error *error) {
    (void)pthread_mutex_lock(&self->lock);
    const ms_status status = write_out(self, out, rows, count, error);
    (void)pthread_mutex_unlock(&self->lock);
    return status;
}

ms_status ms_batches_next_into(ms_batches *batches, const ms_dense *out, int64_t *rows,
                               int64_t *count, ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_REQUIRE(out, error);
    MS_REQUIRE(count, error);
    buffers checked = {0};
    MS_TRY(ms_dense_check(out, &checked.cells, error));
    const ms_query *query = &batches->query;
    if (batches->layout != MS_DENSE || out->dtype != query->transform.to)
        return ms_fail(error, MS_ERROR_TYPE, "the buffer is dense %s, but the batches are not",
                       ms_dtype_name(out->dtype));
    if (out->rows != batches->windows.order.batch_rows || out->cols != query->cols.count)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "a full batch is %" PRId64 " x %" PRId64 ", but the buffer is %" PRId64
                       " x %" PRId64,
                       batches->windows.order.batch_rows, query->cols.count, out->rows, out->cols);
    return next_into(batches, &checked, rows, count, error);
}

ms_status ms_batches_next_top_k(ms_batches *batches, const ms_top_k_options *options,
                                const ms_tokens *out, int64_t *rows, int64_t *count,
                                ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_REQUIRE(out, error);
    MS_REQUIRE(count, error);
    const ms_transform *transform = &batches->query.transform;
    ms_top_k_options ours;
    buffers checked = {.top_k = &ours};
    MS_TRY(ms_top_k_options_read(&ours, options, error));
    MS_TRY(ms_tokens_check(out, batches->windows.order.batch_rows, ours.k, &checked.tokens, error));
    if (ms_transform_fills(transform))
        return ms_fail(
            error, MS_ERROR_ARGUMENT,
            "the batches' transform leaves no cell zero, so top_k cannot tell those that are");
    if (out->values.dtype != transform->to)
        return ms_fail(error, MS_ERROR_TYPE, "the batches are %s, but the buffer is %s",
                       ms_dtype_name(transform->to), ms_dtype_name(out->values.dtype));
    return next_into(batches, &checked, rows, count, error);
}

static ms_status check_position(const ms_batches *batches, int64_t epoch, int64_t batch,
                                ms_error *error) {
    if (epoch < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "the epoch is %" PRId64 ", but they count from 0",
                       epoch);
    if (batch < 0 || batch > batches->windows.order.batch_count)
        return ms_fail(error, MS_ERROR_INDEX,
                       "batch %" PRId64 " is outside an epoch of %" PRId64 " batches", batch,
                       batches->windows.order.batch_count);
    return MS_OK;
}

ms_status ms_batches_list(ms_batches *batches, int64_t epoch, int64_t first, int64_t batch_count,
                          int64_t *rows, int64_t *count, ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_REQUIRE(rows, error);
    MS_REQUIRE(count, error);
    MS_TRY(check_position(batches, epoch, first, error));
    (void)pthread_mutex_lock(&batches->lock);
    const ms_status status =
        ms_order_list(&batches->windows.order, epoch, first, batch_count, rows, count, error);
    (void)pthread_mutex_unlock(&batches->lock);
    return status;
}

ms_status ms_batches_seek(ms_batches *batches, int64_t epoch, int64_t batch, ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_TRY(check_position(batches, epoch, batch, error));
    (void)pthread_mutex_lock(&batches->lock);
    drop_ahead(batches);
    batches->epoch = epoch;
    batches->next_batch = batch;
    (void)pthread_mutex_unlock(&batches->lock);
    return MS_OK;
}

ms_status ms_batches_describe(ms_batches *batches, ms_batches_info *info, ms_error *error) {
    MS_REQUIRE(batches, error);
    MS_REQUIRE(info, error);
    (void)pthread_mutex_lock(&batches->lock);
    ms_batches_info ours = {.count = batches->windows.order.batch_count,
                            .batch_rows = batches->windows.order.batch_rows,
                            .epoch = batches->epoch,
                            .next_batch = batches->next_batch,
                            .order_hash = batches->windows.order.hash,
                            .cols = batches->query.cols.count,
                            .dtype = batches->query.transform.to,
                            .layout = batches->layout};
    conditions now;
    const ms_status status = look(batches, &now, error);
    (void)pthread_mutex_unlock(&batches->lock);
    MS_TRY(status);
    ours.prefetching = now.prefetch;
    ours.changes_unseen = now.changes_unseen;
    return ms_info_write(info, &ours, sizeof ours, error);
}

static ms_status read_options(const ms_batches_options *theirs, ms_batches_options *ours,
                              ms_error *error) {
    MS_TRY(ms_options_read(ours, sizeof *ours, theirs, error));
    if (ours->batch_rows < 1)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a batch needs at least one row, not %" PRId64,
                       ours->batch_rows);
    if (ours->window_rows < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a window cannot have %" PRId64 " rows",
                       ours->window_rows);
    ours->shuffle |= ours->weights.data || ours->balance;
    ours->world_size += ours->world_size == 0;
    if (ours->rank < 0 || ours->rank >= ours->world_size)
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "rank %" PRId64 " is outside a world of size %" PRId64, ours->rank,
                       ours->world_size);
    return MS_OK;
}

/* Points the vector, if it is given, to a copy on the host that the scope keeps. */
static ms_status copy_reals(ms_call *call, ms_vector *vector, const char *name, int64_t count) {
    const ms_vector given = *vector;
    if (!given.data)
        return MS_OK;
    MS_TRY(ms_reals_check(&given, name, count, call->error));
    const int width = ms_width(given.dtype);
    vector->location = MS_HOST;
    if (given.location == MS_DEVICE)
        return ms_scope_download(&call->scope, given.data, count, width, &vector->data,
                                 call->error);
    MS_TRY(ms_scope_host(&call->scope, count, (size_t)width, &vector->data, call->error));
    memcpy(vector->data, given.data, (size_t)(count * width));
    return MS_OK;
}

static ms_status prepare_query(ms_call *call, ms_matrix *matrix, const ms_selector *columns,
                               ms_slice_options slicing, ms_batches *self) {
    const ms_resolved_selector no_rows = ms_selector_of_range(0, 0, matrix->rows);
    ms_resolved_selector cols;
    MS_TRY(ms_slice_check_layout(&slicing, call->error));
    MS_TRY(ms_selector_resolve_on_host(call, columns, matrix->cols, "column", &cols));
    MS_TRY(copy_reals(call, &slicing.row_scale, "row_scale", matrix->rows));
    MS_TRY(copy_reals(call, &slicing.column_shift, "column_shift", cols.count));
    MS_TRY(copy_reals(call, &slicing.column_scale, "column_scale", cols.count));
    self->layout = slicing.layout;
    self->row_scale = slicing.row_scale;
    slicing.row_scale.count = 0;
    return ms_query_make(call, matrix, &no_rows, &cols, &slicing, &self->query);
}

static void release_column(ms_memory *memory, void *column) {
    (void)memory;
    ms_column_destroy(column);
}

static ms_status make_order(ms_call *call, ms_matrix *matrix, const ms_resolved_selector *rows,
                            ms_batches_options options, ms_order *order) {
    ms_matrix *leader = options.order_of ? options.order_of : matrix;
    MS_TRY(ms_matrix_check_context(call, leader));
    const int64_t other = leader->rows != matrix->rows ? leader->rows
                          : options.balance            ? options.balance->count
                                                       : matrix->rows;
    if (other != matrix->rows)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "%s has %" PRId64 " rows, but the matrix has %" PRId64,
                       other == leader->rows ? "order_of" : "balance", other, matrix->rows);
    MS_TRY(copy_reals(call, &options.weights, "weights", matrix->rows));
    if (options.balance) {
        ms_column *classes = NULL;
        MS_TRY(ms_column_categorize(options.balance, &classes, call->error));
        MS_TRY(ms_scope_hold(&call->scope, release_column, classes, call->error));
        options.balance = classes;
    }
    MS_TRY(ms_matrix_turn(call, leader));
    return ms_order_make(call, leader, rows, &options, order);
}

static ms_status create(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                        const ms_slice_options *slicing, const ms_batches_options *options,
                        ms_batches **result) {
    ms_batches draft = {.lock = PTHREAD_MUTEX_INITIALIZER, .no_prefetch = options->no_prefetch};
    ms_resolved_selector rows;
    MS_TRY(ms_matrix_hold(call, matrix));
    MS_TRY(ms_selector_resolve_on_host(call, &selection->rows, matrix->rows, "row", &rows));
    MS_TRY(prepare_query(call, matrix, &selection->cols, *slicing, &draft));
    MS_TRY(ms_matrix_turn(call, matrix));
    MS_TRY(make_order(call, matrix, &rows, *options, &draft.windows.order));
    MS_TRY(ms_shape_check(draft.windows.order.batch_rows, draft.query.cols.count, call->error));
    const int64_t capacity = draft.windows.order.window_capacity;
    MS_TRY(ms_scope_host(&call->scope, 2 * capacity, sizeof(int64_t), &draft.windows.current.rows,
                         call->error));
    draft.windows.upcoming.rows = draft.windows.current.rows + capacity;
    draft.windows.matrix = matrix;
    const ms_block_shape whole =
        ms_csr_shape(matrix->rows, matrix->cols, ms_matrix_entries(matrix), matrix->dtype);
    draft.csr_batch_bytes =
        ms_times(draft.windows.order.batch_rows, ms_shape_bytes(&whole) / ms_max(matrix->rows, 1));
    draft.windows.packer = ms_packer_begin(
        call->memory, matrix, ms_times(batch_bytes(&draft), BATCHES_OF_ROOM_TO_PREFETCH - 1),
        draft.windows.order.reads_ahead && !options->one_pass);
    MS_TRY(ms_packer_clear_way(call, &draft.windows.packer, matrix, &rows));
    ms_batches *batches = malloc(sizeof *batches);
    if (!batches)
        return ms_fail_no_memory(call->error);
    *batches = draft;
    ms_call_move_scope(call, &batches->scope);
    *result = batches;
    return MS_OK;
}

ms_status ms_batches_create(ms_matrix *matrix, const ms_selection *selection,
                            const ms_slice_options *slicing, const ms_batches_options *options,
                            ms_batches **batches, ms_error *error) {
    static const ms_selection everything;
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(options, error);
    MS_REQUIRE(batches, error);
    ms_slice_options our_slicing;
    ms_batches_options ours;
    MS_TRY(ms_options_read(&our_slicing, sizeof our_slicing, slicing, error));
    MS_TRY(read_options(options, &ours, error));
    ms_call call;
    MS_TRY(ms_call_begin_on(&call, matrix->context, (ms_operands){.read = {matrix, ours.order_of}},
                            "prepare", error));
    return ms_call_end(&call, create(&call, matrix, selection ? selection : &everything,
                                     &our_slicing, &ours, batches));
}

void ms_batches_destroy(ms_batches *batches) {
    if (!batches)
        return;
    ms_windows_close(&batches->windows);
    ms_matrix_destroy(batches->ahead);
    (void)pthread_mutex_destroy(&batches->lock);
    ms_call call;
    ms_call_begin_destructor(&call, batches->query.matrix->context);
    ms_scope_unwind(&batches->scope, 0);
    free(batches);
    ms_call_end_destructor(&call);
}
