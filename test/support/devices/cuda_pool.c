#include "support/devices/cuda_pool.h"

#include "cuda/device.h"
#include "runtime/context.h"

cudaMemPool_t ms_test_pool_of(ms_context *context) {
    return ms_cuda_of(context->memory.device)->pool;
}
