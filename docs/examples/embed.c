/* matslice inside a runtime that has a stream and an allocator of its own.
 *
 *     cc embed.c $(pkg-config --cflags --libs matslice)
 *     nvcc -DWITH_CUDA embed.c $(pkg-config --cflags --libs matslice)
 *     ./a.out ratings.mtx
 *
 * It takes two epochs of shuffled batches whose rows are scaled to sum to 1, and adds up each. */
#include <matslice/matslice.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { EPOCHS = 2, BATCH_ROWS = 4 };

typedef struct {
    void *stream; /* NULL without a GPU */
    int64_t allocations, live_bytes;
} runtime;

#ifdef WITH_CUDA
static void *allocate(void *state, size_t bytes, void *stream) {
    runtime *self = state;
    void *memory = NULL;
    if (cudaMallocAsync(&memory, bytes, stream) != cudaSuccess)
        return NULL; /* matslice evicts something, and asks again */
    self->allocations++;
    self->live_bytes += (int64_t)bytes;
    return memory;
}

static void release(void *state, void *memory, size_t bytes, void *stream) {
    ((runtime *)state)->live_bytes -= (int64_t)bytes;
    cudaFreeAsync(memory, stream);
}
#endif

static ms_status start(runtime *self, ms_context **context, ms_error *error) {
    ms_context_options options = {.size = sizeof options, .backend = MS_BACKEND_CPU};
#ifdef WITH_CUDA
    cudaStream_t stream = NULL;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess) {
        self->stream = stream;
        options.backend = MS_BACKEND_CUDA;
        options.allocator = (ms_allocator){allocate, release, self};
    }
#endif
    const ms_status status = ms_context_create(&options, context, error);
    return status ? status : ms_context_set_stream(*context, self->stream, error);
}

/* After the context, which may use the stream and the allocator until it ends. */
static void finish(const runtime *self) {
    if (!self->stream)
        return;
    printf("%" PRId64 " allocations on the GPU, %" PRId64 " bytes left\n", self->allocations,
           self->live_bytes);
#ifdef WITH_CUDA
    cudaStreamDestroy(self->stream);
#endif
}

/* Stands for the runtime's own kernels. On its stream the cells are ready, with no wait before. */
static bool fetch(const runtime *self, void *to, const void *from, size_t bytes) {
#ifdef WITH_CUDA
    if (self->stream)
        return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, self->stream) == cudaSuccess &&
               cudaStreamSynchronize(self->stream) == cudaSuccess;
#endif
    (void)self;
    memcpy(to, from, bytes);
    return true;
}

static ms_status add_up(const runtime *self, const ms_dense *dense, double *sum, ms_error *error) {
    const size_t count = (size_t)(dense->rows * dense->cols);
    float *cells = calloc(count + 1, sizeof *cells);
    const bool fetched = cells && fetch(self, cells, dense->values, count * sizeof *cells);
    for (size_t k = 0; fetched && k < count; k++)
        *sum += cells[k];
    free(cells);
    if (fetched)
        return MS_OK;
    (void)snprintf(error->message, sizeof error->message, "a batch could not be fetched");
    return MS_ERROR_DEVICE;
}

/* A lease lends the batch's own memory, with no copy. */
static ms_status step(const runtime *self, ms_matrix *batch, const int64_t *rows, ms_error *error) {
    ms_lease *lease = NULL;
    ms_lease_block block = {.size = sizeof block};
    double sum = 0;
    ms_status status = ms_matrix_lease(batch, NULL, &lease, error);
    if (status == MS_OK)
        status = ms_lease_describe(lease, 0, &block, error);
    if (status == MS_OK)
        status = add_up(self, &block.dense, &sum, error);
    ms_lease_end(lease, self->stream);
    if (status != MS_OK)
        return status;
    printf("rows");
    for (int64_t k = 0; k < block.dense.rows; k++)
        printf(" %" PRId64, rows[k]);
    printf(" sum to %.3f\n", sum);
    return MS_OK;
}

static ms_status run_epoch(const runtime *self, ms_batches *batches, int epoch, ms_error *error) {
    printf("epoch %d\n", epoch);
    ms_status status = ms_batches_seek(batches, epoch, 0, error);
    while (status == MS_OK) {
        ms_matrix *batch = NULL;
        int64_t rows[BATCH_ROWS];
        status = ms_batches_next(batches, &batch, rows, error);
        if (!batch)
            break;
        status = step(self, batch, rows, error);
        ms_matrix_destroy(batch);
    }
    return status;
}

int main(int count, char **words) {
    if (count != 2) {
        (void)fprintf(stderr, "usage: %s MATRIX-FILE\n", words[0]);
        return 2;
    }
    const ms_slice_options slicing = {.size = sizeof slicing, .normalize = 1, .dtype = MS_F32};
    const ms_batches_options options = {
        .size = sizeof options, .batch_rows = BATCH_ROWS, .shuffle = true, .seed = 0};
    runtime self = {0};
    ms_context *context = NULL;
    ms_matrix *matrix = NULL;
    ms_batches *batches = NULL;
    ms_error error;
    bool failed = start(&self, &context, &error) ||
                  ms_matrix_read(context, words[1], NULL, &matrix, &error) ||
                  ms_batches_create(matrix, NULL, &slicing, &options, &batches, &error);
    for (int epoch = 0; epoch < EPOCHS && !failed; epoch++)
        failed = run_epoch(&self, batches, epoch, &error) != MS_OK;
    if (failed)
        (void)fprintf(stderr, "%s\n", error.message);
    ms_batches_destroy(batches);
    ms_matrix_destroy(matrix);
    ms_context_destroy(context);
    finish(&self);
    return failed;
}
