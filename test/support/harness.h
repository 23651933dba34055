// A context on one of the backends, and the caller's side of its device.
#pragma once

#include "support/buffers.h"

namespace ms_test {

inline constexpr int64_t KiB = 1 << 10, MiB = 1 << 20, GiB = 1 << 30;

enum class Backend { cpu, simulated, cuda };

class Harness {
public:
    Backend backend() const { return backend_; }
    Device &device() const { return *device_; }

    // Made on first use. Its work goes on the device's stream.
    ms_context *context();

    // These replace the context. 0 is the default.
    void restart(const ms_context_options &options);
    void restart(int64_t budget_bytes, int64_t block_bytes);

    // Gives up the context, and ends the test if the device has seen a leak or a misuse.
    void audit(Where where = Where());

    Outcome synchronize() { return call(ms_context_synchronize, context()); }

protected:
    void start(Backend backend);
    bool started() const { return device_ != nullptr; }

private:
    Backend backend_ = Backend::cpu;
    std::unique_ptr<Device> device_;
    Context context_;
};

} // namespace ms_test
