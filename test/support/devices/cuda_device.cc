#include "support/devices/cuda_pool.h"
#include "support/devices/device.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

namespace ms_test {
namespace {

void check(cudaError_t status, Where where = Where()) {
    if (status != cudaSuccess)
        stop(text("CUDA: ", cudaGetErrorString(status)), where);
}

class CudaDevice final : public Device {
public:
    CudaDevice() {
        // The driver carves small allocations out of a chunk that it unmaps whenever it is empty.
        [[maybe_unused]] static const void *const anchor = CudaDevice::allocate(1);
        for (cudaStream_t &stream : streams_)
            check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }

    ~CudaDevice() override {
        if (graph_)
            cudaGraphExecDestroy(graph_);
        for (cudaStream_t stream : streams_)
            cudaStreamDestroy(stream);
    }

    Outcome create_context(ms_context_options options, ms_context **context) override {
        options.backend = MS_BACKEND_CUDA;
        return call(ms_context_create, &options, context);
    }

    void *allocate(size_t bytes) override {
        void *memory = nullptr;
        check(cudaMalloc(&memory, std::max<size_t>(bytes, 1)));
        return memory;
    }

    void release(void *memory) override {
        cudaDeviceSynchronize();
        cudaFree(memory);
    }

    void *stream() override { return current(); }
    void select_stream(int index) override { selected_ = index; }

    // CUDA has read pageable memory by the time the call returns.
    void write(void *to, const void *from, size_t bytes) override {
        enqueue_copy(to, from, bytes, cudaMemcpyHostToDevice);
    }

    void copy(void *to, const void *from, size_t bytes) override {
        enqueue_copy(to, from, bytes, cudaMemcpyDeviceToDevice);
    }

    void read(void *to, const void *from, size_t bytes) override {
        enqueue_copy(to, from, bytes, cudaMemcpyDeviceToHost);
        check(cudaStreamSynchronize(current()));
    }

    void stall() override {
        const auto sleep = [](void *) {
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        };
        check(cudaLaunchHostFunc(current(), sleep, nullptr));
    }

    // The global mode makes any allocation or wait during the capture an error.
    void begin_capture() override {
        check(cudaStreamBeginCapture(current(), cudaStreamCaptureModeGlobal));
    }

    int64_t end_capture() override {
        cudaGraph_t graph = nullptr;
        size_t nodes = 0;
        check(cudaStreamEndCapture(current(), &graph));
        check(cudaGraphGetNodes(graph, nullptr, &nodes));
        if (graph_)
            check(cudaGraphExecDestroy(std::exchange(graph_, nullptr)));
        check(cudaGraphInstantiateWithFlags(&graph_, graph, 0));
        check(cudaGraphDestroy(graph));
        return static_cast<int64_t>(nodes);
    }

    void replay() override { check(cudaGraphLaunch(graph_, current())); }

    int64_t reserved_bytes(ms_context *context) override {
        uint64_t bytes = 0;
        check(cudaMemPoolGetAttribute(ms_test_pool_of(context), cudaMemPoolAttrReservedMemCurrent,
                                      &bytes));
        return static_cast<int64_t>(bytes);
    }

    std::string audit() override {
        const cudaError_t status = cudaDeviceSynchronize();
        return status == cudaSuccess ? "" : text("CUDA: ", cudaGetErrorString(status));
    }

private:
    cudaStream_t current() const { return streams_.at(selected_); }

    void enqueue_copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
        if (bytes > 0)
            check(cudaMemcpyAsync(to, from, bytes, kind, current()));
    }

    std::array<cudaStream_t, stream_count> streams_{};
    int selected_ = 0;
    cudaGraphExec_t graph_ = nullptr;
};

} // namespace

std::unique_ptr<Device> make_cuda_device() {
    return std::make_unique<CudaDevice>();
}

} // namespace ms_test
