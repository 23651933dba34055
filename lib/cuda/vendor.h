/* Products through cuBLAS and cuSPARSE, which are loaded on first use. What is used of them is the
 * same in CUDA 12 and 13, so either will do. */
#pragma once

#include "base/machine/library.h"
#include "cuda/device.h"

#include <library_types.h>

/* The name as the header's macros leave it, which for cuBLAS often ends in _v2. */
#define MS_SPELL(name) MS_SPELL_AS_IS(name)
#define MS_SPELL_AS_IS(name) #name

cudaDataType ms_vendor_type(ms_dtype dtype);

/* The number 1, in the type that sums of `dtype` are taken in. */
const void *ms_vendor_one(ms_dtype dtype);

ms_status ms_cublas_multiply(ms_cuda *cuda, const ms_product_job *job, ms_error *error);

ms_status ms_cusparse_size(ms_cuda *cuda, const ms_product_job *job, int64_t *workspace_bytes,
                           ms_error *error);
ms_status ms_cusparse_multiply(ms_cuda *cuda, const ms_product_job *job, void *workspace,
                               ms_error *error);
