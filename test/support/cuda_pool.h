/* Reaches into the CUDA backend, whose header is not C++. */
#ifndef MS_TEST_CUDA_POOL_H
#define MS_TEST_CUDA_POOL_H

#include <matslice/context.h>

#include <cuda_runtime_api.h>

MS_API cudaMemPool_t ms_test_pool_of(ms_context *context);

#endif
