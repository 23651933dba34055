/* Dense x dense, through cuBLAS. */
#include "cuda/vendor.h"

#include <cublas_v2.h>
#include <stdlib.h>

struct ms_cublas {
    cublasHandle_t handle;
    __typeof__(cublasCreate) *create;
    __typeof__(cublasGetStatusString) *explain;
    __typeof__(cublasSetMathMode) *set_math;
    __typeof__(cublasSetStream) *set_stream;
    __typeof__(cublasGemmEx_64) *multiply;
};

static ms_status check(const ms_cublas *cublas, cublasStatus_t result, ms_error *error) {
    if (result == CUBLAS_STATUS_SUCCESS)
        return MS_OK;
    return ms_fail(error, result == CUBLAS_STATUS_ALLOC_FAILED ? MS_ERROR_MEMORY : MS_ERROR_DEVICE,
                   "cuBLAS failed: %s", cublas->explain(result));
}

static ms_status start(ms_handles *handles, ms_error *error) {
    if (!handles->cublas && !(handles->cublas = calloc(1, sizeof *handles->cublas)))
        return ms_fail_no_memory(error);
    ms_cublas *cublas = handles->cublas;
    if (cublas->handle)
        return MS_OK;
    const ms_symbol symbols[] = {{MS_SPELL(cublasCreate), &cublas->create},
                                 {MS_SPELL(cublasGetStatusString), &cublas->explain},
                                 {MS_SPELL(cublasSetMathMode), &cublas->set_math},
                                 {MS_SPELL(cublasSetStream), &cublas->set_stream},
                                 {MS_SPELL(cublasGemmEx_64), &cublas->multiply}};
    static const char *const files[] = {"libcublas.so." MS_SPELL(CUBLAS_VER_MAJOR),
                                        "libcublas.so.12", "libcublas.so.13", NULL};
    MS_TRY(ms_library_load(&(ms_library){"products", files, MS_CUDA_LIBRARY_DIR, symbols,
                                         sizeof symbols / sizeof *symbols},
                           error));
    cublasHandle_t handle = NULL;
    MS_TRY(check(cublas, cublas->create(&handle), error));
    cublas->handle = handle;
    return check(cublas, cublas->set_math(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 error);
}

/* cuBLAS is column-major, so it sees each of our matrices transposed, and the operands swap. */
ms_status ms_cublas_multiply(ms_cuda *cuda, const ms_product_job *job, ms_error *error) {
    MS_TRY(start(cuda->handles, error));
    const ms_cublas *cublas = cuda->handles->cublas;
    const cudaDataType type = ms_vendor_type(job->dtype);
    const void *one = ms_vendor_one(job->dtype);
    MS_TRY(check(cublas, cublas->set_stream(cublas->handle, cuda->device.stream), error));
    const cublasStatus_t result = cublas->multiply(
        cublas->handle, job->transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N,
        job->transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N, job->width,
        job->transpose_left ? job->cols : job->rows, job->transpose_left ? job->rows : job->cols,
        one, job->right, type, job->right_stride, job->left.values, type, job->left.row_stride, one,
        job->out, ms_vendor_type(job->out_dtype), job->width,
        job->dtype == MS_F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    return check(cublas, result, error);
}
