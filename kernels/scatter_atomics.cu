// Scatter-add by atomics, with collisions settled on the way to memory.
//
// Atomics on one address queue up, so updates to the same unit of the table are summed wherever
// they meet: in a thread, which keeps a running sum; in a warp, if neighbouring lanes agree; and in
// the block's shared memory. That holds the whole table if it is small, and else the units that
// come first, which the hot ones do. Only what finds no place there goes straight to the table.
#include "kernels/scatter.cuh"

#include <cuda/std/bit>

#include <type_traits>

namespace ms {
namespace {

constexpr int threads = 1024, thread_updates = 4;
constexpr int hashed_slots_log2 = 11;
constexpr unsigned no_key = UINT32_MAX;

// A key is a unit's number in the table: its row times the units in a row, plus its place.
struct Keys {
    Divisor row_units;
    int64_t updates_apart; // between one update of a thread and its next
    int slots;
    bool hashed; // if not, there is a slot for every key
};

template <class Value, int count>
struct Sum : Unit<Value, count> {
    using Word = std::conditional_t<sizeof(Value) * count == 8, unsigned long long, unsigned>;

    __device__ static Sum of(Word word) { return cuda::std::bit_cast<Sum>(word); }
    __device__ Word word() const { return cuda::std::bit_cast<Word>(*this); }

    // Adding -0 changes nothing, whereas adding 0 would turn -0 into 0.
    __device__ static Sum nothing() {
        Sum sum;
        for (Value &value : sum.values)
            value = -Value{};
        return sum;
    }

    __device__ Sum operator+(Sum other) const {
        for (int k = 0; k < count; k++)
            other.values[k] += this->values[k];
        return other;
    }

    __device__ void add_to(void *unit) const {
#if __CUDA_ARCH__ >= 900
        if constexpr (count == 2)
            atomicAdd(static_cast<float2 *>(unit), float2{this->values[0], this->values[1]});
        else
#endif
            for (int k = 0; k < count; k++)
                atomicAdd(static_cast<Value *>(unit) + k, this->values[k]);
    }
};

// Gives the first lane with each key the sum of all that have it, by pointer jumping along them,
// and takes the key from the others.
template <class Total>
__device__ void fold_lanes(unsigned &key, Total &sum) {
    const unsigned peers = __match_any_sync(all_lanes, key);
    int next = key == no_key ? -1 : __ffs(peers & ~1U << lane_index()) - 1;
    while (__any_sync(all_lanes, next >= 0)) {
        const Total more = Total::of(__shfl_sync(all_lanes, sum.word(), next));
        const int after = __shfl_sync(all_lanes, next, next);
        if (next >= 0)
            sum = sum + more, next = after;
    }
    if (__ffs(peers) - 1 != lane_index())
        key = no_key;
}

template <class Value, int count>
class Collector {
public:
    using Total = Sum<Value, count>;
    using Word = typename Total::Word;

    __device__ Collector(const ms_scatter_job &job, const Keys &keys, void *shared)
        : job_(job), keys_(keys), sums_(static_cast<Word *>(shared)),
          owners_(reinterpret_cast<unsigned *>(sums_ + keys.slots)) {
        for (int slot = threadIdx.x; slot < keys.slots; slot += threads) {
            sums_[slot] = Total::nothing().word();
            if (keys.hashed)
                owners_[slot] = no_key;
        }
    }

    // The whole warp calls this, with no_key in the lanes that have nothing to add.
    __device__ void add(unsigned key, Total sum) {
        const int apart = int(ms_min(keys_.row_units.value(), warp_size));
        const bool agrees = __shfl_up_sync(all_lanes, key, apart) == key && lane_index() >= apart;
        if (__any_sync(all_lanes, agrees && key != no_key))
            fold_lanes(key, sum);
        if (key == no_key)
            return;
        unsigned slot = key;
        if (keys_.hashed) {
            slot = key * 2654435769U >> (32 - hashed_slots_log2);
            const unsigned owner = atomicCAS(owners_ + slot, no_key, key);
            if (owner != no_key && owner != key)
                return add_to_table(key, sum);
        }
        Word expected = Total::nothing().word();
        for (;;) {
            const Word found =
                atomicCAS(sums_ + slot, expected, (Total::of(expected) + sum).word());
            if (found == expected)
                return;
            expected = found;
        }
    }

    // Blocks start at different slots, so that they do not queue for the same addresses.
    __device__ void flush() const {
        const int start = blockIdx.x * keys_.slots / gridDim.x / warp_size * warp_size;
        for (int k = threadIdx.x; k < keys_.slots; k += threads) {
            const int slot = k + start < keys_.slots ? k + start : k + start - keys_.slots;
            if (sums_[slot] != Total::nothing().word())
                add_to_table(keys_.hashed ? owners_[slot] : slot, Total::of(sums_[slot]));
        }
    }

private:
    __device__ void add_to_table(unsigned key, Total sum) const {
        const Quotient at = keys_.row_units.divide(key);
        sum.add_to(dense_row(job_.table, at.whole, sizeof(Value)) + at.rest * sizeof(Total));
    }

    const ms_scatter_job &job_;
    const Keys &keys_;
    Word *sums_;
    unsigned *owners_;
};

// A thread keeps to one unit of the row, through updates that lie a fixed distance apart.
template <class Value, int count>
__global__ void __launch_bounds__(threads)
    add_updates(const __grid_constant__ ms_scatter_job job, const __grid_constant__ Keys keys,
                Value factor) {
    extern __shared__ uint4 shared[];
    using Total = Sum<Value, count>;
    Collector<Value, count> collector(job, keys, shared);
    __syncthreads();

    const Quotient at = keys.row_units.divide(thread_index());
    const int64_t end = at.whole < keys.updates_apart ? job.indices.count : 0;
    const Value *column = static_cast<const Value *>(job.updates) + at.rest * count;
    unsigned held_key = no_key;
    Total held = Total::nothing();
    for (int64_t first = 0; first < job.indices.count;
         first += thread_updates * keys.updates_apart) {
        int64_t given[thread_updates];
        Total updates[thread_updates];
        for (int k = 0; k < thread_updates; k++) {
            const int64_t u =
                ms_min(first + k * keys.updates_apart + at.whole, job.indices.count - 1);
            given[k] = ms_axis_given(&job.indices, u);
            updates[k] = Total::of(__ldcs(
                reinterpret_cast<const typename Total::Word *>(column + u * job.update_stride)));
        }
#pragma unroll
        for (int k = 0; k < thread_updates; k++) {
            const int64_t row = first + k * keys.updates_apart + at.whole < end
                                    ? ms_axis_check(&job.indices, given[k])
                                    : -1;
            const unsigned key =
                row < 0 ? held_key : unsigned(row * keys.row_units.value() + at.rest);
            for (Value &value : updates[k].values)
                value = row < 0 ? -Value{} : value * factor;
            collector.add(key == held_key ? no_key : held_key, held);
            held = key == held_key ? held + updates[k] : updates[k];
            held_key = key;
        }
    }
    collector.add(held_key, held);
    __syncthreads();
    collector.flush();
}

template <class Value, int count>
cudaError_t add_all(const ms_gpu &gpu, const ms_scatter_job &job, Value factor) {
    constexpr int unit_bytes = sizeof(Value) * count;
    const int64_t row_units = job.table.cols / count, table_units = job.indices.length * row_units;
    const int64_t items = job.indices.count * row_units;
    const int64_t blocks = ms_max(
        ms_min(ms_divide_up(items, threads * thread_updates), TUNE("ABLOCKS", gpu.processors)),
        ms_divide_up(row_units, threads));
    // A slot for every key is worth clearing if a block has about as many updates.
    const int64_t hashed_slots = 1 << hashed_slots_log2;
    const bool hashed = table_units * unit_bytes > gpu.shared_bytes ||
                        table_units > ms_max(hashed_slots, TUNE("DIRECT", 4) * items / blocks);
    const Keys keys{Divisor(row_units), blocks * threads / row_units,
                    int(hashed ? hashed_slots : table_units), hashed};
    const int shared_bytes = keys.slots * (unit_bytes + (hashed ? sizeof(unsigned) : 0));
    return launch(gpu, add_updates<Value, count>, {blocks, threads, shared_bytes}, job, keys,
                  factor);
}

} // namespace

cudaError_t scatter_by_atomics(const ms_gpu &gpu, const ms_scatter_job &job) {
    const double factor = ms_scatter_signed_factor(&job);
    switch (job.table.dtype) {
    case MS_F64: return add_all<double, 1>(gpu, job, factor);
    case MS_I64: return add_all<unsigned long long, 1>(gpu, job, int64_t(factor));
    case MS_I32: return add_all<unsigned, 1>(gpu, job, int32_t(factor));
    default:
        return common_alignment(job) >= 8 ? add_all<float, 2>(gpu, job, float(factor))
                                          : add_all<float, 1>(gpu, job, float(factor));
    }
}

} // namespace ms
