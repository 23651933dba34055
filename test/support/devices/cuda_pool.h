/* Reaches into the CUDA backend, whose header is not C++. */
#pragma once

#include <matslice/context.h>

#include <cuda_runtime_api.h>

MS_API cudaMemPool_t ms_test_pool_of(ms_context *context);
