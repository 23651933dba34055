#include "bench/machine/baselines.h"
#include "bench/machine/machine.h"

#define DISABLE_CUSPARSE_DEPRECATED /* csrcolor is */
#include <cusparse.h>
#include <stdio.h>
#include <stdlib.h>

/* Ten times an H200's cache. Reading it also gives the host time to enqueue what is timed. */
#define DISPLACING_BYTES ((size_t)512 << 20)

static machine gpu;
static cudaEvent_t began, ended;
static void *zeros;

static void die(const char *message) {
    (void)fprintf(stderr, "matslice-bench: %s\n", message);
    exit(EXIT_FAILURE);
}

static void check(cudaError_t result) {
    if (result != cudaSuccess)
        die(cudaGetErrorString(result));
}

static void check_sparse(cusparseStatus_t result) {
    if (result != CUSPARSE_STATUS_SUCCESS)
        die(cusparseGetErrorString(result));
}

static void *allocate(size_t bytes) {
    void *memory = NULL;
    check(cudaMalloc(&memory, bytes));
    return memory;
}

static void release(void *memory) {
    check(cudaFree(memory));
}

static void *allocate_pinned(size_t bytes) {
    void *memory = NULL;
    check(cudaMallocHost(&memory, bytes));
    return memory;
}

static void release_pinned(void *memory) {
    check(cudaFreeHost(memory));
}

static void copy(void *to, const void *from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.stream));
}

static void fill(void *to, int byte, size_t bytes) {
    check(cudaMemsetAsync(to, byte, bytes, gpu.stream));
}

static void wait(void) {
    check(cudaStreamSynchronize(gpu.stream));
}

static ms_status time_work(bench_work *work, void *state, int repeats, double *time_us,
                           ms_error *error) {
    check(launch_displace(zeros, DISPLACING_BYTES, gpu.stream));
    check(cudaEventRecord(began, gpu.stream));
    for (int k = 0; k < repeats; k++)
        TRY(work(state, error));
    check(cudaEventRecord(ended, gpu.stream));
    wait();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, began, ended));
    *time_us = 1e3 * milliseconds;
    return MS_OK;
}

static void enqueue_nothing(void) {
    check(launch_nothing(gpu.stream));
}

static void slice_per_row(const ms_csr *csr, int64_t first_row, int64_t first_col,
                          const ms_dense *out) {
    fill(out->values, 0, bytes_of(out->rows * out->row_stride, out->dtype));
    check(launch_per_row(csr, first_row, first_col, out, gpu.stream));
}

typedef struct {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t from;
    cusparseDnMatDescr_t to;
    void *buffer;
} densifying;

static ms_status densify(void *state, ms_error *error) {
    (void)error;
    const densifying *work = state;
    check_sparse(cusparseSparseToDense(work->handle, work->from, work->to,
                                       CUSPARSE_SPARSETODENSE_ALG_DEFAULT, work->buffer));
    return MS_OK;
}

/* cuSPARSE cannot slice, so it gets whole rows, with offsets that were rebased beforehand. */
static ms_status time_cusparse(const ms_csr *csr, const int32_t *host_offsets, int64_t first_row,
                               const ms_dense *out, double *time_us, ms_error *error) {
    const cudaDataType type = csr->dtype == MS_F64 ? CUDA_R_64F : CUDA_R_32F;
    const int32_t first = host_offsets[first_row];
    int32_t *rebased = host_array(out->rows + 1, sizeof *rebased);
    for (int64_t row = 0; row <= out->rows; row++)
        rebased[row] = host_offsets[first_row + row] - first;
    void *offsets = allocate(bytes_of(out->rows + 1, MS_I32));
    copy(offsets, rebased, bytes_of(out->rows + 1, MS_I32));
    free(rebased);

    densifying work = {0};
    size_t buffer_bytes = 0;
    check_sparse(cusparseCreate(&work.handle));
    check_sparse(cusparseSetStream(work.handle, gpu.stream));
    check_sparse(cusparseCreateCsr(
        &work.from, out->rows, out->cols, host_offsets[first_row + out->rows] - first, offsets,
        (int32_t *)csr->columns + first, (char *)csr->values + bytes_of(first, csr->dtype),
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type));
    check_sparse(cusparseCreateDnMat(&work.to, out->rows, out->cols, out->row_stride, out->values,
                                     type, CUSPARSE_ORDER_ROW));
    check_sparse(cusparseSparseToDense_bufferSize(
        work.handle, work.from, work.to, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, &buffer_bytes));
    work.buffer = allocate(buffer_bytes);
    const ms_status status = median_device_us(&gpu, densify, &work, time_us, error);
    release(work.buffer);
    release(offsets);
    check_sparse(cusparseDestroyDnMat(work.to));
    check_sparse(cusparseDestroySpMat(work.from));
    check_sparse(cusparseDestroy(work.handle));
    return status;
}

#ifdef BENCH_CSRCOLOR
typedef struct {
    cusparseHandle_t handle;
    cusparseMatDescr_t kind;
    cusparseColorInfo_t info;
    const ms_csr *csr;
    int *colors, count;
} coloring;

static ms_status run_csrcolor(void *state, ms_error *error) {
    (void)error;
    coloring *work = state;
    const ms_csr *csr = work->csr;
    const float share = 1;
    check_sparse(cusparseScsrcolor(work->handle, (int)csr->rows, (int)csr->nnz, work->kind,
                                   csr->values, csr->offsets, csr->columns, &share, &work->count,
                                   work->colors, NULL, work->info));
    check(cudaDeviceSynchronize());
    return MS_OK;
}

/* It runs on the default stream: on one that does not block, its colours come out at random. */
static ms_status time_csrcolor(const ms_csr *csr, int32_t *colors, double *time_us,
                               ms_error *error) {
    coloring work = {.csr = csr, .colors = colors};
    check_sparse(cusparseCreate(&work.handle));
    wait();
    check_sparse(cusparseCreateMatDescr(&work.kind));
    check_sparse(cusparseCreateColorInfo(&work.info));
    const ms_status status = median_wall_us(&gpu, run_csrcolor, &work, time_us, error);
    check_sparse(cusparseDestroyColorInfo(work.info));
    check_sparse(cusparseDestroyMatDescr(work.kind));
    check_sparse(cusparseDestroy(work.handle));
    return status;
}
#endif

const machine *gpu_machine(void) {
    if (gpu.stream || ms_device_count() == 0)
        return gpu.stream ? &gpu : NULL;
    cudaStream_t stream = NULL;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    gpu = (machine){.backend = MS_BACKEND_CUDA,
                    .stream = stream,
                    .allocate = allocate,
                    .release = release,
                    .copy = copy,
                    .fill = fill,
                    .wait = wait,
                    .time = time_work,
                    .allocate_pinned = allocate_pinned,
                    .release_pinned = release_pinned,
                    .enqueue_nothing = enqueue_nothing,
                    .slice_per_row = slice_per_row,
                    .time_cusparse = time_cusparse};
#ifdef BENCH_CSRCOLOR
    gpu.time_csrcolor = time_csrcolor;
#endif
    check(cudaEventCreate(&began));
    check(cudaEventCreate(&ended));
    zeros = allocate(DISPLACING_BYTES);
    fill(zeros, 0, DISPLACING_BYTES);
    return &gpu;
}
