#include "support/harness.h"

namespace ms_test {

void Harness::start(Backend backend) {
    backend_ = backend;
    if (backend == Backend::cpu)
        device_ = make_cpu_device();
    if (backend == Backend::simulated)
        device_ = make_simulated_device();
#ifdef MS_TEST_CUDA
    if (backend == Backend::cuda)
        device_ = make_cuda_device();
#endif
}

ms_context *Harness::context() {
    if (!context_)
        restart(0, 0);
    return context_;
}

void Harness::restart(const ms_context_options &options) {
    device_->create_context(options, context_.out()).ok();
    call(ms_context_set_stream, context_, device_->stream()).ok();
}

void Harness::restart(int64_t budget_bytes, int64_t block_bytes) {
    auto options = sized<ms_context_options>();
    options.budget_bytes = budget_bytes;
    options.block_bytes = block_bytes;
    restart(options);
}

void Harness::audit(Where where) {
    context_.reset();
    const std::string findings = device_->audit();
    if (!findings.empty())
        stop(findings, where);
}

} // namespace ms_test
