/* An export is a lease, which up to three tensors share and the last of them ends. */
#include "base/options.h"
#include "dlpack/tensor.h"
#include "ops/lease.h"
#include "ops/slice/slice.h"
#include "ops/transpose/by_column.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct {
    ms_tensor tensor;
    int64_t shape[2], strides[2];
} exported_array;

typedef struct {
    ms_deferred_release ending; /* first, so that it has the export's address */
    ms_context *context;
    void *stream;
    ms_scope scope;
    ms_external_owner *consumer;
    atomic_int tensor_count;
    exported_array arrays[3];
} export;

static void end_export(ms_call *call, ms_deferred_release *deferred) {
    export *ended = (export *)deferred;
    ms_lease_release(call, &ended->scope, ended->stream);
    ms_external_owner_retire(call->memory, ended->consumer);
    free(ended);
}

static void delete_tensor(ms_tensor *tensor) {
    export *owner = tensor->owner;
    if (atomic_fetch_sub(&owner->tensor_count, 1) == 1)
        ms_context_defer_release(owner->context, &owner->ending);
}

static ms_tensor *add_tensor(export *owner, const ms_export_options *options, ms_dense dense,
                             int dimensions) {
    const ms_memory *memory = &owner->context->memory;
    exported_array *array = &owner->arrays[owner->tensor_count++];
    const int first = 2 - dimensions;
    *array = (exported_array){
        .tensor = {.major = MS_DL_MAJOR,
                   .minor = MS_DL_MINOR,
                   .owner = owner,
                   .deleter = delete_tensor,
                   .flags = (options->read_only ? MS_DL_READ_ONLY : 0U) |
                            (options->copy ? MS_DL_COPIED : 0U),
                   .array = {.data = dense.rows > 0 && dense.cols > 0 ? dense.values : NULL,
                             .device_kind = ms_memory_is_shared(memory) ? MS_DL_CPU : MS_DL_CUDA,
                             .device = memory->device->info.device,
                             .dimensions = dimensions,
                             .type = ms_dl_type_of(dense.dtype),
                             .shape = array->shape + first,
                             .strides = array->strides + first}},
        .shape = {dense.rows, dense.cols},
        .strides = {ms_max(dense.row_stride, 1), 1}};
    return &array->tensor;
}

static ms_tensor *add_vector(export *owner, const ms_export_options *options, void *data,
                             int64_t count, ms_dtype dtype) {
    return add_tensor(owner, options, (ms_dense){1, count, dtype, MS_DEVICE, data, count}, 1);
}

static ms_status hand_over(ms_call *call, const ms_lease_block *lent,
                           const ms_export_options *options, ms_csr_tensors *tensors) {
    export *made = calloc(1, sizeof *made);
    if (!made || !(made->consumer = malloc(sizeof *made->consumer))) {
        free(made);
        return ms_fail_no_memory(call->error);
    }
    *made->consumer = (ms_external_owner){.release = options->release, .state = options->state};
    made->ending.run = end_export;
    made->context = call->context;
    made->stream = options->stream;
    const ms_csr *csr = &lent->csr;
    if (lent->layout == MS_DENSE) {
        tensors->values = add_tensor(made, options, lent->dense, 2);
    } else {
        tensors->values = add_vector(made, options, csr->values, csr->nnz, csr->dtype);
        tensors->columns = add_vector(made, options, csr->columns, csr->nnz, csr->column_type);
        tensors->offsets = add_vector(made, options, csr->offsets, csr->rows + 1, csr->offset_type);
    }
    ms_call_move_scope(call, &made->scope);
    return MS_OK;
}

static ms_status export_matrix(ms_call *call, ms_matrix *matrix, ms_layout layout,
                               const ms_export_options *options, ms_csr_tensors *tensors) {
    if (matrix->layout != layout)
        return ms_fail(call->error, MS_ERROR_TYPE,
                       "the matrix is not %s: slice it into one that is",
                       layout == MS_DENSE ? "dense" : "CSR");
    MS_TRY(ms_matrix_turn(call, matrix));
    if (options->copy)
        MS_TRY(ms_matrix_copy(call, matrix, &matrix));
    const ms_lease_options terms = {.writable = !options->read_only,
                                    .index_type =
                                        options->index_type ? options->index_type : MS_I64,
                                    .joined = true};
    ms_lease_block *lent = NULL;
    MS_TRY(ms_lease_acquire(call, matrix, &terms, options->stream, &lent));
    return hand_over(call, lent, options, tensors);
}

static ms_status export_as(ms_layout layout, ms_matrix *matrix, const ms_export_options *options,
                           ms_csr_tensors *tensors, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(tensors, error);
    ms_export_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, matrix, "export", error));
    return ms_call_end(&call, export_matrix(&call, matrix, layout, &ours, tensors));
}

ms_status ms_dlpack_export(ms_matrix *matrix, const ms_export_options *options, ms_tensor **tensor,
                           ms_error *error) {
    MS_REQUIRE(tensor, error);
    ms_csr_tensors tensors = {0};
    MS_TRY(export_as(MS_DENSE, matrix, options, &tensors, error));
    *tensor = tensors.values;
    return MS_OK;
}

ms_status ms_dlpack_export_csr(ms_matrix *matrix, const ms_export_options *options,
                               ms_csr_tensors *tensors, ms_error *error) {
    return export_as(MS_CSR, matrix, options, tensors, error);
}
