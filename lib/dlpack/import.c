/* An import borrows a tensor's arrays, and deletes it when the matrix ends. */
#include "base/error.h"
#include "dlpack/tensor.h"
#include "matrix/matrix.h"

#include <stdlib.h>

static ms_status describe(const ms_context *context, const ms_tensor *tensor, ms_tensor_info *info,
                          ms_error *error) {
    MS_REQUIRE(context, error);
    *info = (ms_tensor_info){.size = sizeof *info};
    MS_TRY(ms_dlpack_describe(tensor, info, error));
    const ms_memory *memory = &context->memory;
    if (info->dense.location == MS_HOST)
        return MS_OK;
    if (ms_memory_is_shared(memory))
        return ms_fail(error, MS_ERROR_DEVICE, "the tensor is on a GPU, but the context is not");
    if (info->device >= 0 && info->device != memory->device->info.device)
        return ms_fail(error, MS_ERROR_DEVICE, "the tensor is on GPU %d, but the context is not",
                       info->device);
    return MS_OK;
}

static void delete_one(void *tensor) {
    ms_dlpack_delete(tensor);
}

ms_status ms_dlpack_import(ms_context *context, ms_tensor *tensor, ms_matrix **matrix,
                           ms_error *error) {
    ms_tensor_info info;
    MS_TRY(describe(context, tensor, &info, error));
    const ms_borrow_options options = {.size = sizeof options,
                                       .release = delete_one,
                                       .state = tensor,
                                       .read_only = info.read_only};
    return ms_matrix_borrow_dense(context, &info.dense, &options, matrix, error);
}

static void delete_three(void *state) {
    ms_csr_tensors *tensors = state;
    ms_dlpack_delete(tensors->values);
    ms_dlpack_delete(tensors->columns);
    ms_dlpack_delete(tensors->offsets);
    free(tensors);
}

static ms_status describe_csr(const ms_context *context, const ms_csr_tensors *tensors,
                              int64_t cols, ms_csr *csr, ms_error *error) {
    ms_tensor_info values, columns, offsets;
    MS_TRY(describe(context, tensors->values, &values, error));
    MS_TRY(describe(context, tensors->columns, &columns, error));
    MS_TRY(describe(context, tensors->offsets, &offsets, error));
    if (values.dimensions != 1 || columns.dimensions != 1 || offsets.dimensions != 1 ||
        values.dense.cols != columns.dense.cols)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "CSR tensors have one dimension, and as many columns as values");
    const ms_location location = values.dense.location;
    if (columns.dense.location != location || offsets.dense.location != location)
        return ms_fail(error, MS_ERROR_ARGUMENT, "some CSR tensors are on the host, and some not");
    *csr = (ms_csr){.rows = offsets.dense.cols - 1,
                    .cols = cols,
                    .nnz = values.dense.cols,
                    .dtype = values.dense.dtype,
                    .location = location,
                    .offset_type = offsets.dense.dtype,
                    .column_type = columns.dense.dtype,
                    .offsets = offsets.dense.values,
                    .columns = columns.dense.values,
                    .values = values.dense.values};
    return MS_OK;
}

ms_status ms_dlpack_import_csr(ms_context *context, const ms_csr_tensors *tensors, int64_t cols,
                               ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(tensors, error);
    ms_csr csr;
    MS_TRY(describe_csr(context, tensors, cols, &csr, error));
    ms_csr_tensors *kept = malloc(sizeof *kept);
    if (!kept)
        return ms_fail_no_memory(error);
    *kept = *tensors;
    const ms_borrow_options options = {
        .size = sizeof options, .release = delete_three, .state = kept};
    const ms_status status = ms_matrix_borrow_csr(context, &csr, &options, matrix, error);
    if (status != MS_OK)
        free(kept);
    return status;
}
