// A device made of the CPU's kernels that is as unforgiving as a GPU, and tells on its user. Its
// memory is separate and poisoned, and no work is done until somebody waits.
#include "support/buffers.h"

extern "C" {
#include "base/error.h"
#include "cpu/cpu.h"
#include "runtime/context.h"
}

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <new>

namespace ms_test {
namespace {

using Work = std::vector<std::function<void()>>;

class SimulatedDevice;

// One context's side of the device.
struct Opened {
    ms_device device;
    SimulatedDevice *owner;
    int64_t budget_bytes, held_bytes;
    ms_fault fault;
    int64_t scalar;
};

bool injects(int64_t &countdown, InjectedFaults &faults) {
    static std::mutex lock; // uploads come from other threads
    const std::lock_guard held(lock);
    const bool now = countdown > 0 && --countdown == 0;
    faults.injected |= now;
    return now;
}

class SimulatedDevice final : public Device {
public:
    Outcome create_context(ms_context_options options, ms_context **context) override {
        static const ms_backend backend = table();
        auto *opened = new Opened{{}, this, options.budget_bytes, 0, {}, 0};
        opened->device = {&backend,
                          ms_cpu_describe(),
                          faults_.capacity_bytes,
                          opened,
                          &opened->fault,
                          &opened->scalar,
                          {},
                          {}};
        opened->device.info.memory_bytes = faults_.memory_bytes;
        return call(ms_context_create_on, &opened->device, &options, context);
    }

    void *allocate(size_t bytes) override {
        auto *memory = static_cast<char *>(operator new(bytes, alignment));
        std::memset(memory, poison, bytes);
        reachable_[memory] = bytes;
        return memory;
    }

    void release(void *memory) override {
        finish();
        discard(memory);
    }

    void *stream() override { return &streams_[selected_]; }
    void select_stream(int index) override { selected_ = index; }

    void write(void *to, const void *from, size_t bytes) override {
        const auto *first = static_cast<const char *>(from);
        work_.emplace_back([to, held = std::string(first, first + bytes)] {
            held.copy(static_cast<char *>(to), held.size());
        });
    }

    void copy(void *to, const void *from, size_t bytes) override {
        if (bytes > 0)
            work_.emplace_back([=] { std::memcpy(to, from, bytes); });
    }

    void read(void *to, const void *from, size_t bytes) override {
        copy(to, from, bytes);
        drain(work_);
    }

    void stall() override {}

    void begin_capture() override {
        graph_.clear();
        capturing_ = true;
    }

    int64_t end_capture() override {
        capturing_ = false;
        return count_of(graph_);
    }

    void replay() override { work_.insert(work_.end(), graph_.begin(), graph_.end()); }

    InjectedFaults &faults() override { return faults_; }

    std::string audit() override {
        finish();
        require(reachable_.empty(), "device memory or a page lock was leaked");
        return std::exchange(findings_, "");
    }

private:
    static constexpr std::align_val_t alignment{256};

    static Opened &opened(ms_device *device) { return *reinterpret_cast<Opened *>(device); }
    static SimulatedDevice &of(ms_device *device) { return *opened(device).owner; }

    static void drain(Work &queue) {
        for (const auto &step : std::exchange(queue, {}))
            step();
    }

    void finish() {
        drain(work_);
        drain(copies_);
    }

    void require(bool condition, const char *finding) {
        if (!condition && findings_.empty())
            findings_ = finding;
    }

    bool is_reachable(const void *memory, size_t bytes = 0) const {
        const auto *first = static_cast<const char *>(memory);
        const auto after = reachable_.upper_bound(first);
        return after != reachable_.begin() &&
               first + bytes <= std::prev(after)->first + std::prev(after)->second;
    }

    void discard(void *memory) {
        reachable_.erase(static_cast<char *>(memory));
        operator delete(memory, alignment);
    }

    void *allocate_for(Opened &context, int64_t bytes) {
        require(!capturing_, "an allocation during a capture");
        if (injects(faults_.failing_allocation, faults_) ||
            context.held_bytes + bytes > faults_.capacity_bytes)
            return nullptr;
        context.held_bytes += bytes;
        require(context.budget_bytes == 0 || context.held_bytes <= context.budget_bytes,
                "the budget was passed");
        return allocate(bytes);
    }

    ms_status enqueue_copy(ms_copy copy, ms_error *error) {
        require(!capturing_, "a copy during a capture");
        if (injects(faults_.failing_copy, faults_))
            return ms_fail(error, MS_ERROR_DEVICE, "the copy failed on purpose");
        const auto extent = [&](int64_t pitch) { return (copy.rows - 1) * pitch + copy.row_bytes; };
        const bool up = copy.direction == MS_COPY_TO_DEVICE;
        require(up || is_reachable(copy.from, extent(copy.from_pitch)),
                "a copy from a bad address");
        require(copy.direction == MS_COPY_FROM_DEVICE ||
                    is_reachable(copy.to, extent(copy.to_pitch)),
                "a copy to a bad address");
        Bytes held;
        if (up && is_reachable(copy.from) && copy.role == MS_STREAM_WORK)
            drain(work_);
        if (up && !(is_reachable(copy.from) && copy.role == MS_STREAM_COPY)) {
            const auto *first = static_cast<const unsigned char *>(copy.from);
            held.assign(first, first + extent(copy.from_pitch));
        }
        (copy.role == MS_STREAM_COPY ? copies_ : work_).emplace_back([copy, held]() mutable {
            copy.from = held.empty() ? copy.from : held.data();
            ms_copy_on_host(&copy);
        });
        return MS_OK;
    }

    void check_addresses(const ms_axis &axis, const ms_matrix_view &view) {
        require(!axis.list || is_reachable(axis.list), "a job's list is on the host");
        require(!view.far || is_reachable(view.far), "a job's table of blocks is on the host");
        for (int k = 0; k < view.block_count; k++)
            require(is_reachable((view.far ? view.far : view.near)[k].values),
                    "a job's block is out of reach");
    }

    void execute(const ms_job &job) {
        if (job.kind == MS_JOB_SLICE)
            check_addresses(job.slice.region.rows, job.slice.region.matrix);
        if (job.kind == MS_JOB_COUNT_ENTRIES || job.kind == MS_JOB_SLICE_CSR)
            check_addresses(job.slice_csr.region.rows, job.slice_csr.region.matrix);
        if (job.kind == MS_JOB_SCATTER)
            check_addresses(job.scatter.indices, job.scatter.table);
        if (job.workspace_bytes > 0)
            std::memset(job.workspace, poison, job.workspace_bytes);
        require(ms_cpu_run(&job, nullptr) == MS_OK, "a job failed");
    }

    static ms_backend table() {
        ms_backend backend{};
        backend.name = "simulated";
        backend.close = [](ms_device *device) {
            of(device).finish();
            delete &opened(device);
        };
        backend.enter = [](ms_device *device, bool *capturing, ms_error *) {
            *capturing = of(device).capturing_ && device->stream != device;
            return MS_OK;
        };
        backend.leave = [](ms_device *) {};
        backend.set_stream = [](ms_device *device, void *stream, ms_error *) {
            device->stream = stream ? stream : device;
            return MS_OK;
        };
        // Its streams share one queue, so there is nothing to order.
        backend.follow_stream = [](ms_device *device, void *, ms_error *error) {
            return of(device).capturing_ ? ms_fail_capturing(error) : MS_OK;
        };
        backend.lead_stream = [](ms_device *device, void *, void *fence, ms_error *error) {
            of(device).faults_.fences_awaited += fence != nullptr;
            return of(device).capturing_ ? ms_fail_capturing(error) : MS_OK;
        };
        backend.set_fence = [](ms_device *device, void **fence, ms_error *) {
            *fence = *fence ? *fence : of(device).allocate(1);
            return MS_OK;
        };
        backend.drop_fence = [](ms_device *device, void *fence) { of(device).discard(fence); };
        // The copy stream runs as late as it can: when the work stream needs it, or at a wait. Only
        // uploads run at once, so they overtake any work that it was not made to wait for.
        backend.join = [](ms_device *device, ms_stream_role role, ms_error *) {
            SimulatedDevice &self = of(device);
            if (role == MS_STREAM_COPY && !self.capturing_)
                drain(self.work_);
            for (auto &step : role == MS_STREAM_WORK ? std::exchange(self.copies_, {}) : Work{})
                self.work_.push_back(std::move(step));
            return MS_OK;
        };
        backend.wait = [](ms_device *device, ms_error *) {
            of(device).require(!of(device).capturing_, "a wait during a capture");
            of(device).finish();
            return MS_OK;
        };
        backend.free_bytes = [](ms_device *device) {
            return of(device).faults_.capacity_bytes - opened(device).held_bytes;
        };
        backend.allocate = [](ms_device *device, int64_t bytes) {
            return of(device).allocate_for(opened(device), bytes);
        };
        backend.release = [](ms_device *device, void *memory, int64_t bytes) {
            opened(device).held_bytes -= bytes;
            of(device).work_.emplace_back([self = &of(device), memory] { self->discard(memory); });
        };
        backend.page_lock = [](ms_device *device, void *memory, int64_t bytes) -> void * {
            InjectedFaults &faults = of(device).faults_;
            if (faults.refuse_page_locks || injects(faults.failing_allocation, faults))
                return nullptr;
            of(device).reachable_[static_cast<char *>(memory)] = bytes;
            return memory;
        };
        backend.page_unlock = [](ms_device *device, void *memory) {
            SimulatedDevice &self = of(device);
            self.require(self.work_.empty() && self.copies_.empty(), "pages unlocked under work");
            self.reachable_.erase(static_cast<char *>(memory));
        };
        backend.copy = [](ms_device *device, const ms_copy *copy, ms_error *error) {
            return of(device).enqueue_copy(*copy, error);
        };
        backend.upload = [](ms_device *device, const ms_copy *copies, int count, ms_error *error) {
            InjectedFaults &faults = of(device).faults_;
            if (injects(faults.failing_copy, faults))
                return ms_fail(error, MS_ERROR_DEVICE, "the copy failed on purpose");
            std::for_each(copies, copies + count, [](ms_copy copy) { ms_copy_on_host(&copy); });
            return MS_OK;
        };
        backend.size_workspace = [](ms_device *, ms_job *job, ms_error *) {
            job->workspace_bytes =
                job->kind == MS_JOB_SCATTER ? 16 * job->scatter.indices.count : 0;
            return MS_OK;
        };
        backend.run = [](ms_device *device, const ms_job *job, ms_error *) {
            SimulatedDevice *self = &of(device);
            (self->capturing_ ? self->graph_ : self->work_).emplace_back([self, copy = *job] {
                self->execute(copy);
            });
            return MS_OK;
        };
        return backend;
    }

    std::map<const char *, size_t> reachable_; // device memory, and page-locked host memory
    Work work_, copies_, graph_;
    bool capturing_ = false;
    std::array<char, stream_count> streams_{};
    int selected_ = 0;
    InjectedFaults faults_;
    std::string findings_;
};

} // namespace

std::unique_ptr<Device> make_simulated_device() {
    return std::make_unique<SimulatedDevice>();
}

} // namespace ms_test
