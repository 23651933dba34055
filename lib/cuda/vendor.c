#include "cuda/vendor.h"

cudaDataType ms_vendor_type(ms_dtype dtype) {
    switch (dtype) {
    case MS_F64: return CUDA_R_64F;
    case MS_F16: return CUDA_R_16F;
    case MS_BF16: return CUDA_R_16BF;
    default: return CUDA_R_32F;
    }
}

const void *ms_vendor_one(ms_dtype dtype) {
    static const double wide = 1;
    static const float narrow = 1;
    return dtype == MS_F64 ? (const void *)&wide : &narrow;
}
