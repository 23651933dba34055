// What the caller of a backend has of its own: device memory, streams and graphs.
#pragma once

#include "support/calls.h"

#include <memory>

namespace ms_test {

// What can go wrong on the simulated device.
struct InjectedFaults {
    int64_t failing_allocation = 0, failing_copy = 0; // the Nth from now on fails; 0 for none
    int64_t memory_bytes = int64_t{1} << 32;
    int64_t capacity_bytes = memory_bytes; // less, if someone else has taken the rest
    bool refuse_page_locks = false;
    bool injected = false;      // a countdown has run out
    int64_t fences_awaited = 0; // by other streams, instead of all the work enqueued
};

class Device {
public:
    static constexpr int stream_count = 2;

    virtual ~Device() = default;

    virtual Outcome create_context(ms_context_options options, ms_context **context) = 0;

    // Aligned to 256 bytes. Releasing waits for all work.
    virtual void *allocate(size_t bytes) = 0;
    virtual void release(void *memory) = 0;

    // The stream that the functions below use; never the default one.
    virtual void *stream() = 0;
    virtual void select_stream(int index) = 0;

    // From the host, whose memory is free again on return.
    virtual void write(void *to, const void *from, size_t bytes) = 0;

    // Within the device. It never waits.
    virtual void copy(void *to, const void *from, size_t bytes) = 0;

    // To the host. It waits for this stream alone.
    virtual void read(void *to, const void *from, size_t bytes) = 0;

    // Holds the stream up, as a slow kernel would.
    virtual void stall() = 0;

    // Graphs, which the CPU does not have. Each capture replaces the last.
    virtual void begin_capture() { stop("this backend has no graphs"); }
    virtual int64_t end_capture() { stop("this backend has no graphs"); } // counts the launches
    virtual void replay() { stop("this backend has no graphs"); }

    virtual InjectedFaults &faults() { stop("only the simulated backend has mishaps"); }

    // What the driver holds for a context, by its own count; 0 where there is no driver.
    virtual int64_t reserved_bytes(ms_context *) { return 0; }

    // Once everything is destroyed: what was leaked or misused, or nothing.
    virtual std::string audit() { return ""; }
};

std::unique_ptr<Device> make_cpu_device();
std::unique_ptr<Device> make_simulated_device();
std::unique_ptr<Device> make_cuda_device();

} // namespace ms_test
