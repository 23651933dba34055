// Scatter by sorting and folding.
//
// A stable sort brings each row's updates together, in their own order. The sorted list is cut into
// equal chunks, and a thread folds one unit of the row along one chunk. A row whose updates all lie
// in the chunk is read, changed and written once, with no atomics. The rows at its two ends may go
// on in the neighbouring chunks; their partial results form a far shorter list of the same kind,
// which the next launch folds. So the work never depends on how the indices collide, and the order
// of the arithmetic depends on nothing but the indices.
#include "kernels/device_wide.cuh"
#include "kernels/scatter.cuh"
#include "kernels/transform.cuh"

namespace ms {
namespace {

constexpr int batch_items = 4; // the keys of one 16-byte load
constexpr int most_chunk_items = 64;
constexpr unsigned no_row = UINT32_MAX;

template <class Value>
using Accumulator =
    std::conditional_t<std::is_same_v<Value, __half> || std::is_same_v<Value, __nv_bfloat16>, float,
                       Value>;

template <class Number>
__device__ Number combine(ms_scatter_op op, Number a, Number b) {
    if constexpr (std::is_integral_v<Number>) { // these wrap around
        using Wide = std::conditional_t<sizeof(Number) == 8, uint64_t, uint32_t>;
        if (op == MS_SCATTER_ADD || op == MS_SCATTER_SUBTRACT)
            return Number(op == MS_SCATTER_ADD ? Wide(a) + Wide(b) : Wide(a) - Wide(b));
        if (op == MS_SCATTER_MULTIPLY)
            return Number(Wide(a) * Wide(b));
    } else {
        if (op == MS_SCATTER_ADD || op == MS_SCATTER_SUBTRACT)
            return op == MS_SCATTER_ADD ? a + b : a - b;
        if (op == MS_SCATTER_MULTIPLY || op == MS_SCATTER_DIVIDE)
            return op == MS_SCATTER_MULTIPLY ? a * b : a / b;
        if (op != MS_SCATTER_SET && isnan(a))
            return a;
    }
    return (op == MS_SCATTER_MIN && a < b) || (op == MS_SCATTER_MAX && a > b) ? a : b;
}

// What can be folded into `partial` once more without changing it.
template <class Number>
__device__ Number neutral(ms_scatter_op op, Number partial) {
    return op == MS_SCATTER_ADD        ? Number(-Number{})
           : op == MS_SCATTER_MULTIPLY ? Number(1)
                                       : partial;
}

// A sorted list of rows, padded to whole chunks with keys outside the table.
struct List {
    uint32_t *keys;
    const uint32_t *order; // which row of `values` belongs to each key; null for the same
    void *values;
    int64_t stride, chunks;
    int chunk_items;
};

// `Item` is the type of the list's values. `sums` fixes the operation as addition, the usual one.
template <class Value, class Item, int count, bool sums>
class Folder {
public:
    using Number = Accumulator<Value>;
    using Partial = Unit<Number, count>;

    __device__ Folder(const ms_scatter_job &job, const List &list, const List &next, Quotient at)
        : job_(job), list_(list), next_(next), chunk_(at.whole), column_(at.rest * count),
          keys_(list.keys + chunk_ * list.chunk_items), op_(sums ? MS_SCATTER_ADD : job.op),
          before_(chunk_ > 0 ? keys_[-1] : no_row),
          after_(chunk_ + 1 < list.chunks ? keys_[list.chunk_items] : no_row) {}

    __device__ void run() {
        for (int first = 0; first < list_.chunk_items; first += batch_items)
            fold_batch(first);
        const unsigned last = keys_[list_.chunk_items - 1];
        const bool goes_on = last == after_ && in_table(last);
        if (goes_on && last == before_) { // both of the chunk's partial results are of this row
            partial_result(0) = partial_;
            for (Number &value : partial_.values)
                value = neutral(ms_scatter_fold_op(op_), value);
        }
        if (goes_on)
            partial_result(1) = partial_;
        if (column_ == 0 && list_.chunks > 1)
            list_ends(keys_[0] == before_ ? before_ : no_row, goes_on ? last : no_row);
    }

private:
    __device__ bool in_table(unsigned key) const { return key < job_.indices.length; }

    __device__ Partial &partial_result(int side) const {
        return *reinterpret_cast<Partial *>(static_cast<Number *>(next_.values) +
                                            (2 * chunk_ + side) * next_.stride + column_);
    }

    __device__ Unit<Value, count> *table_unit(unsigned key) const {
        return reinterpret_cast<Unit<Value, count> *>(dense_row(job_.table, key, sizeof(Value)) +
                                                      column_ * sizeof(Value));
    }

    __device__ void list_ends(unsigned head, unsigned tail) const {
        next_.keys[2 * chunk_] = head;
        next_.keys[2 * chunk_ + 1] = tail;
        if (chunk_ + 1 == list_.chunks)
            for (int64_t k = 2 * list_.chunks; k < next_.chunks * next_.chunk_items; k++)
                next_.keys[k] = no_row;
    }

    // The keys say in advance which rows of the table will be needed, so all loads go out together.
    __device__ void fold_batch(int first) {
        const uint4 batch = __ldg(reinterpret_cast<const uint4 *>(keys_ + first));
        const unsigned keys[] = {
            batch.x, batch.y, batch.z, batch.w,
            first + batch_items < list_.chunk_items ? keys_[first + batch_items] : after_};
        const unsigned place = unsigned(chunk_ * list_.chunk_items + first);
        const uint4 order = list_.order
                                ? __ldg(reinterpret_cast<const uint4 *>(list_.order + place))
                                : uint4{place, place + 1, place + 2, place + 3};
        const unsigned sources[] = {order.x, order.y, order.z, order.w};

        Unit<Item, count> items[batch_items];
        Unit<Value, count> rows[batch_items];
#pragma unroll
        for (int k = 0; k < batch_items; k++) {
            if (!in_table(keys[k]))
                continue;
            items[k] = *reinterpret_cast<const Unit<Item, count> *>(
                static_cast<const Item *>(list_.values) + sources[k] * list_.stride + column_);
            if (keys[k] != keys[k + 1] && keys[k] != before_ && op_ != MS_SCATTER_SET)
                rows[k] = *table_unit(keys[k]);
        }
#pragma unroll
        for (int k = 0; k < batch_items; k++) {
            if (!in_table(keys[k]))
                continue;
            absorb(items[k]);
            fresh_ = keys[k] != keys[k + 1];
            if (fresh_ && keys[k] == before_)
                partial_result(0) = partial_;
            else if (fresh_)
                *table_unit(keys[k]) = applied(rows[k]);
        }
    }

    __device__ void absorb(const Unit<Item, count> &item) {
        for (int c = 0; c < count; c++) {
            Number value = Number(item.values[c]);
            if constexpr (!std::is_integral_v<Number>)
                if (job_.scaled && list_.order)
                    value = times(value, Number(job_.factor));
            partial_.values[c] =
                fresh_ ? value : combine(ms_scatter_fold_op(op_), partial_.values[c], value);
        }
    }

    __device__ Unit<Value, count> applied(Unit<Value, count> row) const {
        for (int c = 0; c < count; c++)
            row.values[c] = Value(op_ == MS_SCATTER_SET
                                      ? partial_.values[c]
                                      : combine(op_, Number(row.values[c]), partial_.values[c]));
        return row;
    }

    const ms_scatter_job &job_;
    const List &list_, &next_;
    int64_t chunk_, column_;
    const uint32_t *keys_;
    ms_scatter_op op_;
    unsigned before_, after_; // the keys on either side of the chunk
    Partial partial_{};
    bool fresh_ = true; // the next item begins a row
};

template <class Value, class Item, int count, bool sums>
__global__ void __launch_bounds__(block_threads)
    fold_list(const __grid_constant__ ms_scatter_job job, const __grid_constant__ List list,
              const __grid_constant__ List next, Divisor row_units) {
    const Quotient at = row_units.divide(thread_index());
    if (at.whole < list.chunks)
        Folder<Value, Item, count, sums>(job, list, next, at).run();
}

// A bad index gets the key just past the table, so that it sorts after the others.
__global__ void list_updates(const ms_axis indices, uint32_t *keys, uint32_t *other_keys,
                             uint32_t *order) {
    const int64_t k = thread_index();
    if (k < indices.count) {
        const int64_t row = ms_axis_at(&indices, k);
        keys[k] = uint32_t(row < 0 ? indices.length : row);
        order[k] = uint32_t(k);
    } else if (k < indices.count + most_chunk_items) {
        keys[k] = other_keys[k] = no_row;
    }
}

List list_of(int64_t items, int64_t stride) {
    const int chunk_items = TUNE("CHUNK", 32);
    return {nullptr, nullptr, nullptr, stride, ms_divide_up(items, chunk_items), chunk_items};
}

// The lists after the first take turns in two buffers, each as large as the first that it holds.
struct Folding {
    Folding(const ms_scatter_job &job, void *workspace)
        : arena(workspace),
          sort(arena, job.indices.count,
               ms_bit_width(job.indices.length - (job.indices.fault ? 0 : 1)), most_chunk_items) {
        const ms_dtype dtype = job.table.dtype;
        const int number_bytes =
            ms_is_floating(dtype) ? int(ms_max(ms_width(dtype), 4)) : ms_width(dtype);
        List list = list_of(job.indices.count, 0);
        for (List &buffer : buffers) {
            const int64_t items = list.chunks > 1 ? 2 * list.chunks : 0;
            buffer.keys = arena.take<uint32_t>(items + most_chunk_items);
            buffer.values = arena.take<char>(items * job.table.cols * number_bytes);
            list = list_of(items, 0);
        }
    }

    Arena arena;
    Sort<uint32_t> sort;
    List buffers[2];
};

template <class Value, int count, bool sums>
cudaError_t fold_all(const ms_gpu &gpu, const ms_scatter_job &job, const Folding &work) {
    const Divisor row_units(job.table.cols / count);
    List list = list_of(job.indices.count, job.update_stride);
    list.keys = work.sort.keys[0];
    list.order = work.sort.items[0];
    list.values = const_cast<void *>(job.updates);
    for (int level = 0;; level++) {
        List next = list_of(2 * list.chunks, job.table.cols);
        next.keys = work.buffers[level % 2].keys;
        next.values = work.buffers[level % 2].values;
        MS_CUDA_TRY(launch(gpu,
                           level == 0 ? fold_list<Value, Value, count, sums>
                                      : fold_list<Value, Accumulator<Value>, count, sums>,
                           grid_over(list.chunks * row_units.value()), job, list, next, row_units));
        if (list.chunks == 1)
            return cudaSuccess;
        list = next;
    }
}

template <class Value>
cudaError_t fold_values(const ms_gpu &gpu, ms_scatter_job job, const Folding &work) {
    constexpr int wide = sizeof(Value) == 8 ? 2 : 4; // more would cost too many registers
    const bool aligned = common_alignment(job) >= int(wide * sizeof(Value));
    if constexpr (!std::is_integral_v<Value>) {
        if (ms_scatter_adds(&job)) { // to subtract is to add the negated updates, exactly
            job.factor = ms_scatter_signed_factor(&job);
            job.scaled = job.factor != 1;
            return aligned ? fold_all<Value, wide, true>(gpu, job, work)
                           : fold_all<Value, 1, true>(gpu, job, work);
        }
    }
    return aligned ? fold_all<Value, wide, false>(gpu, job, work)
                   : fold_all<Value, 1, false>(gpu, job, work);
}

// Values that are only moved are treated as integers, which keeps every bit.
ms_dtype working_type(const ms_scatter_job &job) {
    const int width = ms_width(job.table.dtype);
    if (job.op != MS_SCATTER_SET || job.scaled || width == 1)
        return job.table.dtype;
    return width == 8 ? MS_I64 : width == 4 ? MS_I32 : MS_U16;
}

} // namespace

int64_t folding_workspace(const ms_scatter_job &job) {
    return Folding(job, nullptr).arena.bytes();
}

cudaError_t scatter_by_folding(const ms_gpu &gpu, const ms_scatter_job &job, void *workspace) {
    Folding work(job, workspace);
    MS_CUDA_TRY(launch(gpu, list_updates, grid_over(job.indices.count + most_chunk_items),
                       job.indices, work.sort.keys[0], work.sort.keys[1], work.sort.items[0]));
    MS_CUDA_TRY(work.sort.run(gpu));
    switch (working_type(job)) {
    case MS_F64: return fold_values<double>(gpu, job, work);
    case MS_F32: return fold_values<float>(gpu, job, work);
    case MS_F16: return fold_values<__half>(gpu, job, work);
    case MS_BF16: return fold_values<__nv_bfloat16>(gpu, job, work);
    case MS_I64: return fold_values<int64_t>(gpu, job, work);
    case MS_I32: return fold_values<int32_t>(gpu, job, work);
    case MS_U16: return fold_values<uint16_t>(gpu, job, work);
    default: return fold_values<uint8_t>(gpu, job, work);
    }
}

} // namespace ms
