/* Reading tensors, and changing their kind. */
#include "dlpack/tensor.h"

#include "base/dtype.h"
#include "base/error.h"
#include "base/options.h"

#include <stdlib.h>

ms_dl_type ms_dl_type_of(ms_dtype dtype) {
    static const uint8_t codes[] = {
        [MS_F64] = MS_DL_FLOAT,   [MS_F32] = MS_DL_FLOAT, [MS_F16] = MS_DL_FLOAT,
        [MS_BF16] = MS_DL_BFLOAT, [MS_I64] = MS_DL_INT,   [MS_I32] = MS_DL_INT,
        [MS_U16] = MS_DL_UINT,    [MS_U8] = MS_DL_UINT};
    return (ms_dl_type){codes[dtype], (uint8_t)(8 * ms_width(dtype)), 1};
}

static ms_status read_type(ms_dl_type type, ms_tensor_info *info, ms_error *error) {
    info->boolean = type.code == MS_DL_BOOL;
    const uint8_t code = info->boolean ? MS_DL_UINT : type.code;
    for (ms_dtype dtype = MS_F64; dtype <= MS_U8; dtype++) {
        const ms_dl_type ours = ms_dl_type_of(dtype);
        info->dense.dtype = dtype;
        if (code == ours.code && type.bits == ours.bits && type.lanes == 1)
            return MS_OK;
    }
    static const char *const kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
    return ms_fail(error, MS_ERROR_TYPE,
                   "the tensor holds %s%d%s: cast it to float64, float32, float16, bfloat16, "
                   "int64, int32, uint16 or uint8",
                   code < sizeof kinds / sizeof *kinds ? kinds[code] : "float", type.bits,
                   type.lanes == 1 ? "" : " vectors");
}

static ms_status read_device(const ms_dl_array *array, ms_tensor_info *info, ms_error *error) {
    const int32_t kind = array->device_kind;
    if (kind == MS_DL_CPU || kind == MS_DL_CUDA_HOST)
        return MS_OK;
    if (kind != MS_DL_CUDA && kind != MS_DL_CUDA_MANAGED)
        return ms_fail(error, MS_ERROR_DEVICE,
                       "the tensor is on a device of kind %d, not on the host or a CUDA GPU", kind);
    info->dense.location = MS_DEVICE;
    info->device = kind == MS_DL_CUDA ? array->device : -1;
    return MS_OK;
}

/* The stride of an axis means nothing unless there is a step to take along it. */
static ms_status read_shape(const ms_dl_array *array, ms_dense *dense, ms_error *error) {
    const int last = array->dimensions - 1;
    if (last < -1 || last > 1)
        return ms_fail(error, MS_ERROR_SHAPE, "the tensor has %d dimensions, but a matrix has 2",
                       array->dimensions);
    dense->rows = last == 1 ? array->shape[0] : 1;
    dense->cols = dense->row_stride = last >= 0 ? array->shape[last] : 1;
    if (!array->strides || dense->rows <= 0 || dense->cols <= 0)
        return MS_OK;
    if (dense->rows > 1)
        dense->row_stride = array->strides[0];
    if ((dense->cols > 1 && array->strides[last] != 1) || dense->row_stride < dense->cols)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "the tensor is not row-major: make a contiguous copy of it");
    return MS_OK;
}

static ms_status check_version(const ms_tensor *tensor, ms_error *error) {
    MS_REQUIRE(tensor, error);
    if (tensor->major != MS_DL_MAJOR)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "the tensor follows DLPack %" PRIu32 ", and matslice knows version %d",
                       tensor->major, MS_DL_MAJOR);
    return MS_OK;
}

ms_status ms_dlpack_describe(const ms_tensor *tensor, ms_tensor_info *info, ms_error *error) {
    MS_REQUIRE(info, error);
    MS_TRY(check_version(tensor, error));
    const ms_dl_array *array = &tensor->array;
    ms_tensor_info ours = {
        .dense = {.values = array->data ? (char *)array->data + array->byte_offset : NULL},
        .dimensions = array->dimensions,
        .read_only = tensor->flags & MS_DL_READ_ONLY};
    MS_TRY(read_device(array, &ours, error));
    MS_TRY(read_type(array->type, &ours, error));
    MS_TRY(read_shape(array, &ours.dense, error));
    return ms_info_write(info, &ours, sizeof ours, error);
}

void ms_dlpack_delete(ms_tensor *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

void ms_dlpack_delete_legacy(ms_legacy_tensor *legacy) {
    if (legacy && legacy->deleter)
        legacy->deleter(legacy);
}

static void delete_as_legacy(ms_legacy_tensor *wrapper) {
    ms_dlpack_delete(wrapper->owner);
    free(wrapper);
}

static void delete_as_versioned(ms_tensor *wrapper) {
    ms_dlpack_delete_legacy(wrapper->owner);
    free(wrapper);
}

ms_status ms_dlpack_to_legacy(ms_tensor *tensor, ms_legacy_tensor **legacy, ms_error *error) {
    MS_REQUIRE(legacy, error);
    MS_TRY(check_version(tensor, error));
    if (tensor->flags & MS_DL_READ_ONLY)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a legacy tensor cannot be read-only");
    ms_legacy_tensor *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return ms_fail_no_memory(error);
    *wrapper = (ms_legacy_tensor){tensor->array, tensor, delete_as_legacy};
    *legacy = wrapper;
    return MS_OK;
}

ms_status ms_dlpack_from_legacy(ms_legacy_tensor *legacy, ms_tensor **tensor, ms_error *error) {
    MS_REQUIRE(legacy, error);
    MS_REQUIRE(tensor, error);
    ms_tensor *wrapper = malloc(sizeof *wrapper);
    if (!wrapper)
        return ms_fail_no_memory(error);
    *wrapper = (ms_tensor){MS_DL_MAJOR, MS_DL_MINOR, legacy, delete_as_versioned, 0, legacy->array};
    *tensor = wrapper;
    return MS_OK;
}

void ms_dlpack_mark_read_only(ms_tensor *tensor) {
    if (tensor)
        tensor->flags |= MS_DL_READ_ONLY;
}
