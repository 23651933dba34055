// Scatter-add by atomics, with collisions settled on the way to memory.
//
// Atomics on one address queue up, so updates to the same unit of the table are summed wherever
// they meet: in a thread, if its consecutive updates agree; in a warp, if neighbouring lanes do;
// and in the block's shared memory. That holds the whole table if it is small. If not, it holds the
// units of each thread's first update, a sample that the hot ones are sure to be in. Only what has
// no place there goes straight to the table.
#include "kernels/scatter/scatter.cuh"

namespace ms {
namespace {

constexpr int threads = 1024, batch_updates = 8;
constexpr int sampled_slots_log2 = 12; // four for each thread
constexpr unsigned no_key = UINT32_MAX;

// A key is a unit's number in the table: its row times the units in a row, plus its place.
struct Keys {
    DenseRows table;
    SmallDivisor row_units;
    unsigned updates_apart; // between one update of a thread and its next
    int slots;
    bool sampled; // if not, there is a slot for every key
};

// Adding -0 changes nothing, whereas adding 0 would turn -0 into 0.
template <class Value, int count>
__device__ Unit<Value, count> nothing() {
    Unit<Value, count> unit;
    for (Value &value : unit.values)
        value = -Value{};
    return unit;
}

template <class Value, int count>
__device__ void operator+=(Unit<Value, count> &sum, const Unit<Value, count> &more) {
    for (int k = 0; k < count; k++)
        sum.values[k] += more.values[k];
}

// Gives the first lane with each key the sum of all that have it, by pointer jumping along them,
// and takes the key from the others.
template <class Sum>
__device__ void fold_lanes(unsigned &key, Sum &sum) {
    const unsigned peers = __match_any_sync(all_lanes, key);
    int next = key == no_key ? -1 : __ffs(peers & ~1U << lane_index()) - 1;
    while (__any_sync(all_lanes, next >= 0)) {
        const Sum more = Sum::of(__shfl_sync(all_lanes, sum.word(), next));
        const int after = __shfl_sync(all_lanes, next, next);
        if (next >= 0)
            sum += more, next = after;
    }
    if (__ffs(peers) - 1 != lane_index())
        key = no_key;
}

template <class Value, int count>
class Collector {
public:
    using Sum = Unit<Value, count>;
    using Word = typename Sum::Word;

    __device__ Collector(const ms_scatter_job &job, const Keys &keys, void *shared)
        : job_(job), keys_(keys), sums_(static_cast<Word *>(shared)),
          owners_(reinterpret_cast<unsigned *>(sums_ + keys.slots)) {
        using Stripe = Unit<Value, slot_bytes / sizeof(Value)>;
        const uint4 empty = nothing<Value, slot_bytes / sizeof(Value)>().word();
#pragma unroll 1
        for (int k = threadIdx.x; k < keys.slots / (Stripe::bytes / Sum::bytes); k += threads)
            reinterpret_cast<uint4 *>(sums_)[k] = empty;
        if (keys.sampled)
            reinterpret_cast<uint4 *>(owners_)[threadIdx.x] = {no_key, no_key, no_key, no_key};
    }

    // The whole block calls this once, before it adds anything.
    __device__ void sample(unsigned key) {
        __syncthreads();
        if (!keys_.sampled)
            return;
        if (__shfl_up_sync(all_lanes, key, 1) != key || lane_index() == 0)
            atomicCAS(owners_ + slot_of(key), no_key, key);
        __syncthreads();
    }

    // The whole warp calls this, with no_key in the lanes that have nothing to add.
    __device__ void add(unsigned key, Sum sum) {
        const int apart = min(int(keys_.row_units.value()), warp_size);
        const bool agrees = __shfl_up_sync(all_lanes, key, apart) == key && lane_index() >= apart;
        if (__any_sync(all_lanes, agrees && key != no_key))
            fold_and_hold(key, sum);
        if (key == no_key)
            return;
        const unsigned slot = keys_.sampled ? slot_of(key) : key;
        if (keys_.sampled && owners_[slot] != key)
            return add_to_table(key, sum);
        used_slots_ = true;
        for (Word expected = nothing<Value, count>().word();;) {
            Sum total = Sum::of(expected);
            total += sum;
            const Word found = atomicCAS(sums_ + slot, expected, total.word());
            if (found == expected)
                return;
            expected = found;
        }
    }

    // Blocks start at different slots, so that they do not queue for the same addresses.
    __device__ void flush() {
        __shared__ unsigned warp_keys[threads / warp_size];
        __shared__ Word warp_sums[threads / warp_size];
        if (lane_index() == 0) {
            warp_keys[threadIdx.x / warp_size] = held_key_;
            warp_sums[threadIdx.x / warp_size] = held_.word();
        }
        const int slots = __syncthreads_or(used_slots_) ? keys_.slots : 0;
        if (threadIdx.x < warp_size) {
            unsigned key = warp_keys[threadIdx.x];
            Sum sum = Sum::of(warp_sums[threadIdx.x]);
            fold_lanes(key, sum);
            if (key != no_key)
                add_to_table(key, sum);
        }
        const int start = int(blockIdx.x * (keys_.slots / gridDim.x)) & -warp_size;
#pragma unroll 1
        for (int k = threadIdx.x; k < slots; k += threads) {
            const int slot = k + start < keys_.slots ? k + start : k + start - keys_.slots;
            if (sums_[slot] != nothing<Value, count>().word())
                add_to_table(keys_.sampled ? owners_[slot] : slot, Sum::of(sums_[slot]));
        }
    }

private:
    // The first lane keeps its first such sum in a register, and goes on adding to it: the warps
    // would otherwise all queue for the hottest slot.
    __device__ void fold_and_hold(unsigned &key, Sum &sum) {
        fold_lanes(key, sum);
        if (lane_index() == 0 && key != no_key && (held_key_ == no_key || held_key_ == key)) {
            held_key_ = key;
            held_ += sum;
            key = no_key;
        }
    }

    __device__ static unsigned slot_of(unsigned key) {
        return key * 2654435769U >> (32 - sampled_slots_log2);
    }

    __device__ void add_to_table(unsigned key, Sum sum) const {
        const auto at = keys_.row_units.divide(key);
        Value *unit =
            reinterpret_cast<Value *>(keys_.table.at(job_.table, at.whole)) + at.rest * count;
        __builtin_assume(__isGlobal(unit));
#if __CUDA_ARCH__ >= 900
        if constexpr (count == 2)
            atomicAdd(reinterpret_cast<float2 *>(unit), float2{sum.values[0], sum.values[1]});
        else
#endif
            for (int k = 0; k < count; k++)
                atomicAdd(unit + k, sum.values[k]);
    }

    const ms_scatter_job &job_;
    const Keys &keys_;
    Word *sums_;
    unsigned *owners_;
    bool used_slots_ = false;
    unsigned held_key_ = no_key;
    Sum held_ = nothing<Value, count>();
};

// A thread's next few updates. It keeps to one unit of the row.
template <class Value, int count>
struct Batch {
    using Sum = Unit<Value, count>;

    // Nothing here waits for the loads of the values.
    __device__ Batch(const ms_scatter_job &job, const Keys &layout, QuotientOf<unsigned> at,
                     unsigned first) {
        const unsigned end = at.whole < layout.updates_apart ? unsigned(job.indices.count) : 0;
        const Value *column = static_cast<const Value *>(job.updates) + at.rest * count;
        int64_t rows[batch_updates];
        for (int k = 0; k < batch_updates; k++) {
            rows[k] =
                min(first + k * layout.updates_apart + at.whole, unsigned(job.indices.count) - 1);
            sums[k] = Sum::of(__ldcs(reinterpret_cast<const typename Sum::Word *>(
                column + rows[k] * job.update_stride)));
        }
        resolve(job.indices, rows);
        for (int k = 0; k < batch_updates; k++)
            keys[k] = rows[k] >= 0 && first + k * layout.updates_apart + at.whole < end
                          ? unsigned(rows[k]) * layout.row_units.value() + at.rest
                          : no_key;
    }

    // The loop is not unrolled, which keeps the kernel short: the batch moves up instead.
    __device__ void add_to(Collector<Value, count> &collector, Value factor) {
        for (int k = batch_updates - 1; k >= 0; k--) {
            for (Value &value : sums[k].values)
                value *= factor;
            if (k + 1 < batch_updates && keys[k + 1] == keys[k])
                sums[k] += sums[k + 1], keys[k + 1] = no_key;
        }
        unsigned rounds = 0;
        for (int k = 0; k < batch_updates; k++)
            rounds |= unsigned(keys[k] != no_key) << k;
        rounds = warp_or(rounds);
#pragma unroll 1
        for (; rounds != 0; rounds >>= 1) {
            if (rounds & 1)
                collector.add(keys[0], sums[0]);
            for (int k = 1; k < batch_updates; k++)
                keys[k - 1] = keys[k], sums[k - 1] = sums[k];
        }
    }

    unsigned keys[batch_updates];
    Sum sums[batch_updates];
};

template <class Value, int count>
__global__ void __launch_bounds__(threads)
    add_updates(const __grid_constant__ ms_scatter_job job, const __grid_constant__ Keys keys,
                Value factor) {
    extern __shared__ uint4 shared[];
    Collector<Value, count> collector(job, keys, shared);
    const auto at = keys.row_units.divide(unsigned(thread_index()));
#pragma unroll 1
    for (int64_t first = 0; first < job.indices.count;
         first += batch_updates * keys.updates_apart) {
        Batch<Value, count> batch(job, keys, at, unsigned(first));
        if (first == 0)
            collector.sample(batch.keys[0]);
        batch.add_to(collector, factor);
    }
    collector.flush();
}

template <class Value, int count>
cudaError_t add_all(const ms_gpu &gpu, const ms_scatter_job &job, Value factor) {
    constexpr int unit_bytes = sizeof(Value) * count;
    const int64_t row_units = job.table.cols / count, table_units = job.indices.length * row_units;
    const int64_t items = job.indices.count * row_units;
    const int64_t blocks =
        ms_max(ms_min(ms_divide_up(items, threads * batch_updates), gpu.processors),
               ms_divide_up(row_units, threads));
    // A slot for every key is worth clearing if a block has about as many updates.
    const int64_t sampled_slots = 1 << sampled_slots_log2;
    const bool sampled = ms_round_up(table_units, warp_size) * unit_bytes > gpu.shared_bytes ||
                         table_units > ms_max(sampled_slots, 4 * items / blocks);
    const Keys keys{DenseRows(job.table), SmallDivisor(row_units),
                    unsigned(blocks * threads / row_units),
                    int(sampled ? sampled_slots : ms_round_up(table_units, warp_size)), sampled};
    const int shared_bytes = keys.slots * (unit_bytes + (sampled ? sizeof(unsigned) : 0));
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
