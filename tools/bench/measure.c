#include "bench/measure.h"

/* With these no block fits on the device. */
enum { HOST_CASE_BUDGET_BYTES = 16 << 20, HOST_CASE_BLOCK_BYTES = 64 << 20 };

/* For costs too small to see in one run. */
enum { ROUNDS = 21, BACK_TO_BACK = 50 };

ms_status load_matrix(const machine *on, const host_matrix *data, const bench_case *spec,
                      bool time_device, ms_matrix **matrix, ms_error *error) {
    const bool on_host = spec->baseline == VERSUS_UPLOAD, starts_there = on_host && !spec->packed;
    const ms_context_options options = {.size = sizeof options,
                                        .backend = on->backend,
                                        .budget_bytes = starts_there ? HOST_CASE_BUDGET_BYTES : 0,
                                        .block_bytes = starts_there ? HOST_CASE_BLOCK_BYTES : 0,
                                        .time_device = time_device,
                                        .threads = spec->two_cores ? 2 : 0};
    const ms_dense dense = {data->rows, data->cols, data->dtype, MS_HOST, data->values, 0};
    const ms_csr csr = {data->rows, data->cols, data->nnz,     data->dtype,   MS_HOST,
                        MS_I32,     MS_I32,     data->offsets, data->columns, data->values};
    ms_context *context = NULL;
    TRY(ms_context_create(&options, &context, error));
    ms_status status = ms_context_set_stream(context, on->stream, error);
    if (status == MS_OK)
        status = data->offsets ? ms_matrix_from_csr(context, &csr, matrix, error)
                               : ms_matrix_from_dense(context, &dense, matrix, error);
    if (status == MS_OK && spec->packed)
        status = ms_matrix_pack(*matrix, error);
    if (status == MS_OK && spec->packed && on_host && on->backend != MS_BACKEND_CPU)
        status = ms_context_set_budget(context, HOST_CASE_BUDGET_BYTES, error);
    ms_context_destroy(context);
    return status;
}

ms_csr upload_csr(const machine *on, const host_matrix *data) {
    return (ms_csr){data->rows,
                    data->cols,
                    data->nnz,
                    data->dtype,
                    MS_DEVICE,
                    MS_I32,
                    MS_I32,
                    upload(on, data->offsets, bytes_of(data->rows + 1, MS_I32)),
                    upload(on, data->columns, bytes_of(data->nnz, MS_I32)),
                    upload(on, data->values, bytes_of(data->nnz, data->dtype))};
}

void release_csr(const machine *on, const ms_csr *csr) {
    on->release(csr->offsets);
    on->release(csr->columns);
    on->release(csr->values);
}

/* A copy, or with no source a fill. */
typedef struct {
    const machine *on;
    void *to, *from;
    size_t bytes;
} transfer;

static ms_status run_transfer(void *state, ms_error *error) {
    (void)error;
    const transfer *work = state;
    if (work->from)
        work->on->copy(work->to, work->from, work->bytes);
    else
        work->on->fill(work->to, 0, work->bytes);
    return MS_OK;
}

/* What the baseline counts for the entries of a CSR matrix. */
static size_t entry_bytes(const trial *self) {
    const host_matrix *matrix = self->host.matrix;
    const size_t value_bytes = ms_dtype_size(matrix->dtype);
    if (self->spec->baseline != VERSUS_ROW_FLOOR)
        return (size_t)count_kept(&self->host) * (value_bytes + sizeof(int32_t));
    const host_selection whole_rows = {matrix, self->host.rows, {.step = 1, .count = matrix->cols}};
    return (size_t)count_kept(&whole_rows) * (value_bytes + sizeof(uint16_t));
}

/* What the picked rows take when packed. */
static ms_status count_packed_bytes(const trial *self, size_t *bytes, ms_error *error) {
    ms_matrix *rows = NULL;
    ms_matrix_info info = {.size = sizeof info};
    const ms_slice_options as_csr = {.size = sizeof as_csr, .layout = MS_CSR};
    TRY(ms_matrix_slice(self->matrix, &(ms_selection){.rows = self->selection.rows}, &as_csr, &rows,
                        error));
    ms_status status = ms_matrix_pack(rows, error);
    if (status == MS_OK)
        status = ms_matrix_describe(rows, &info, error);
    ms_matrix_destroy(rows);
    *bytes = (size_t)info.bytes;
    return status;
}

static ms_status time_transfer(const trial *self, double *time_us, ms_error *error) {
    const machine *on = self->on;
    const bool sparse = self->host.matrix->offsets, uploads = self->spec->baseline == VERSUS_UPLOAD;
    transfer work = {on, NULL, NULL,
                     uploads ? 0 : bytes_of(self->out.rows * self->out.cols, self->out.dtype)};
    if (uploads && self->spec->packed)
        TRY(count_packed_bytes(self, &work.bytes, error));
    else if (sparse)
        work.bytes += entry_bytes(self);
    work.to = on->allocate(work.bytes);
    if (uploads || !sparse)
        work.from = uploads ? on->allocate_pinned(work.bytes) : on->allocate(work.bytes);
    const ms_status status = median_device_us(on, run_transfer, &work, time_us, error);
    (uploads ? on->release_pinned : on->release)(work.from);
    on->release(work.to);
    return status;
}

/* Most of this is the driver's, and depends on the host, so empty kernels take turns with it. */
static ms_status time_enqueue(trial *self, timings *result, ms_error *error) {
    const machine *on = self->on;
    double slices[ROUNDS], launches[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double began = now_us();
        for (int k = 0; k < BACK_TO_BACK; k++)
            TRY(trial_run(self, error));
        const double sliced = now_us();
        for (int k = 0; k < BACK_TO_BACK && on->enqueue_nothing; k++)
            on->enqueue_nothing();
        launches[round] = now_us() - sliced;
        slices[round] = sliced - began;
        on->wait();
    }
    result->time_us = median(slices, ROUNDS) / BACK_TO_BACK;
    result->launch_us = on->enqueue_nothing ? median(launches, ROUNDS) / BACK_TO_BACK : 0;
    return MS_OK;
}

/* The two take turns, so that a drifting clock favours neither. */
static ms_status time_timing(trial *self, timings *result, ms_error *error) {
    double plain[ROUNDS], timed[ROUNDS];
    trial borrowed_trial = *self;
    TRY(load_matrix(self->on, self->host.matrix, self->spec, true, &borrowed_trial.matrix, error));
    ms_status status = trial_check(&borrowed_trial, error);
    for (int round = 0; round < ROUNDS && status == MS_OK; round++) {
        status = self->on->time(trial_run, self, BACK_TO_BACK, &plain[round], error);
        if (status == MS_OK)
            status = self->on->time(trial_run, &borrowed_trial, BACK_TO_BACK, &timed[round], error);
    }
    ms_matrix_destroy(borrowed_trial.matrix);
    TRY(status);
    result->time_us = median(timed, ROUNDS) / BACK_TO_BACK;
    result->baseline_us = median(plain, ROUNDS) / BACK_TO_BACK;
    return MS_OK;
}

typedef struct {
    const trial *self;
    ms_csr csr;
} baseline;

static ms_status run_per_row(void *state, ms_error *error) {
    (void)error;
    const baseline *work = state;
    const trial *self = work->self;
    self->on->slice_per_row(&work->csr, self->host.rows.start, self->host.cols.start, &self->out);
    return MS_OK;
}

static ms_status time_baselines(const trial *self, timings *result, ms_error *error) {
    const machine *on = self->on;
    const host_matrix *data = self->host.matrix;
    baseline work = {self, upload_csr(on, data)};
    ms_status status = median_device_us(on, run_per_row, &work, &result->per_row_us, error);
    if (status == MS_OK && self->spec->with & WITH_CUSPARSE)
        status = on->time_cusparse(&work.csr, data->offsets, self->host.rows.start, &self->out,
                                   &result->cusparse_us, error);
    release_csr(on, &work.csr);
    return status;
}

ms_status measure(trial *self, timings *result, ms_error *error) {
    const bench_case *spec = self->spec;
    *result = (timings){.baseline_us = spec->stated_us};
    TRY(median_device_us(self->on, trial_run, self, &result->device_us, error));
    if (spec->with & (WITH_ARRAYS | WITH_TORCH))
        TRY(median_wall_us(self->on, trial_run_allocating, self, &result->wall_us, error));
    if (spec->with & WITH_PER_ROW && self->on->slice_per_row)
        TRY(time_baselines(self, result, error));
    result->time_us = case_faces_peer(spec) ? result->wall_us : result->device_us;
    switch (spec->baseline) {
    case VERSUS_FLOOR:
    case VERSUS_ROW_FLOOR:
    case VERSUS_UPLOAD: return time_transfer(self, &result->baseline_us, error);
    case VERSUS_GATHER:
        return median_device_us(self->on, trial_slice, self, &result->baseline_us, error);
    case VERSUS_LIMIT: return time_enqueue(self, result, error);
    case VERSUS_UNTIMED: return time_timing(self, result, error);
    default: return MS_OK;
    }
}
