#include "support/devices/device.h"

#include <cstring>
#include <new>

namespace ms_test {
namespace {

class CpuDevice final : public Device {
public:
    Outcome create_context(ms_context_options options, ms_context **context) override {
        options.backend = MS_BACKEND_CPU;
        return call(ms_context_create, &options, context);
    }

    void *allocate(size_t bytes) override { return operator new(bytes, alignment); }
    void release(void *memory) override { operator delete(memory, alignment); }

    void *stream() override { return nullptr; }
    void select_stream(int) override {}

    void write(void *to, const void *from, size_t bytes) override { copy(to, from, bytes); }
    void read(void *to, const void *from, size_t bytes) override { copy(to, from, bytes); }
    void copy(void *to, const void *from, size_t bytes) override {
        if (bytes > 0)
            std::memcpy(to, from, bytes);
    }

    void stall() override {}

private:
    static constexpr std::align_val_t alignment{256};
};

} // namespace

std::unique_ptr<Device> make_cpu_device() {
    return std::make_unique<CpuDevice>();
}

} // namespace ms_test
