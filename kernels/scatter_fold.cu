// Scatter by sorting and folding.
//
// A stable sort brings each row's updates together, in their own order. The sorted list is cut into
// equal chunks, and a thread folds one unit of the row along one chunk. A row whose updates all lie
// in the chunk is read, changed and written once, with no atomics. The rows at its two ends may go
// on in the neighbouring chunks; their partial results form a far shorter list of the same kind,
// which the next launch folds. So the work never depends on how the indices collide, and the order
// of the arithmetic depends on nothing but the indices.
#include "kernels/device_wide.cuh"
#include "kernels/resident_sort.cuh"
#include "kernels/scatter.cuh"
#include "kernels/transform.cuh"

#include <cub/block/block_scan.cuh>

namespace ms {
namespace {

constexpr int batch_items = 4; // the keys of one 16-byte load
constexpr int fold_threads = 128;

// Shorter chunks leave more partial results, and longer ones too few threads for narrow rows.
constexpr int chunk_items = 32;

// Room behind each list, for its last chunk and the batch after that to read and ignore.
constexpr int padding_items = chunk_items + batch_items;
constexpr unsigned no_row = UINT32_MAX;

template <class Value>
using Accumulator =
    std::conditional_t<std::is_same_v<Value, __half> || std::is_same_v<Value, __nv_bfloat16>, float,
                       Value>;

// Partial results are wider than 16-bit values, so a unit may hold fewer of them.
template <class Value>
__host__ __device__ constexpr int partial_count(int count) {
    return count * sizeof(Accumulator<Value>) > slot_bytes ? count / 2 : count;
}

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

// A sorted list of rows.
struct List {
    uint32_t *keys;
    const uint32_t *order; // which row of `values` belongs to each key; null for the same
    void *values;
    int64_t stride, items, chunks;
};

// What one launch folds, and where the partial results go.
struct Level {
    DenseRows table;
    Divisor row_units;
    List list, next;
};

// `Item` is the type of the list's values. `sums` fixes the operation as addition, the usual one.
template <class Value, class Item, int count, bool sums>
class Folder {
public:
    using Number = Accumulator<Value>;
    using Partial = Unit<Number, count>;
    using Row = Unit<Value, count>;
    using Update = Unit<Item, count>;

    __device__ Folder(const ms_scatter_job &job, const Level &level, Quotient at)
        : job_(job), level_(level), list_(level.list), chunk_(unsigned(at.whole)),
          column_(unsigned(at.rest) * count), op_(sums ? MS_SCATTER_ADD : job.op),
          factor_(Number(job.scaled && list_.order ? job.factor : 1)) {}

    // Keys are read a batch ahead, so a batch waits for memory once and not twice.
    __device__ void run() {
        const unsigned begin = chunk_ * chunk_items, end = begin + chunk_items;
        before_ = chunk_ > 0 ? list_.keys[begin - 1] : no_row;
        const unsigned head = list_.keys[begin], last = key_at(end - 1), after = key_at(end);
        uint4 keys = four(list_.keys, begin), order = order_at(begin);
#pragma unroll 1
        for (unsigned place = begin + batch_items; place <= end; place += batch_items) {
            const uint4 next_keys = four(list_.keys, place), next_order = order_at(place);
            const int left = int(list_.items) - int(place - batch_items);
            const auto real = [&](int k, unsigned key) { return k < left ? key : no_row; };
            fold_batch({real(0, keys.x), real(1, keys.y), real(2, keys.z), real(3, keys.w)},
                       real(4, next_keys.x), {order.x, order.y, order.z, order.w});
            keys = next_keys, order = next_order;
        }
        const bool goes_on = last == after && in_table(last);
        if (goes_on && last == before_) { // both of the chunk's partial results are of this row
            hand_on(0);
            for (Number &value : partial_.values)
                value = neutral(ms_scatter_fold_op(op_), value);
        }
        if (goes_on)
            hand_on(1);
        if (column_ == 0 && list_.chunks > 1)
            list_ends(head == before_ ? head : no_row, goes_on ? last : no_row);
    }

private:
    __device__ static uint4 four(const uint32_t *words, unsigned place) {
        return __ldg(reinterpret_cast<const uint4 *>(words + place));
    }

    __device__ unsigned key_at(unsigned place) const {
        return place < list_.items ? list_.keys[place] : no_row;
    }

    __device__ uint4 order_at(unsigned place) const {
        return list_.order ? four(list_.order, place)
                           : uint4{place, place + 1, place + 2, place + 3};
    }

    __device__ bool in_table(unsigned key) const {
        return key < unsigned(job_.indices.length);
    }

    __device__ void hand_on(int side) const {
        const List &next = level_.next;
        Number *unit =
            static_cast<Number *>(next.values) + (2 * chunk_ + side) * next.stride + column_;
        using Piece = Unit<Number, partial_count<Value>(count)>;
        for (int c = 0; c < count; c += partial_count<Value>(count)) {
            Piece piece;
            memcpy(&piece, partial_.values + c, sizeof piece);
            *reinterpret_cast<typename Piece::Word *>(unit + c) = piece.word();
        }
    }

    __device__ void list_ends(unsigned head, unsigned tail) const {
        const List &next = level_.next;
        next.keys[2 * chunk_] = head;
        next.keys[2 * chunk_ + 1] = tail;
    }

    // The keys say in advance which rows of the table will be needed, so all loads go out together.
    __device__ void fold_batch(const unsigned (&keys)[batch_items], unsigned next_key,
                               const unsigned (&sources)[batch_items]) {
        const auto ends_row = [&](int k) {
            return keys[k] != (k + 1 < batch_items ? keys[k + 1] : next_key);
        };
        const int64_t rows[] = {keys[0], keys[1], keys[2], keys[3]};
        char *starts[batch_items];
        typename Update::Word updates[batch_items] = {};
        typename Row::Word units[batch_items] = {};
        const Item *column = static_cast<const Item *>(list_.values) + column_;
        for (int k = 0; k < batch_items; k++)
            if (in_table(keys[k]))
                updates[k] = __ldcs(reinterpret_cast<const typename Update::Word *>(
                    column + sources[k] * list_.stride));
        level_.table.at(job_.table, rows, starts);
        const auto unit = [&](int k) {
            return reinterpret_cast<typename Row::Word *>(starts[k] + column_ * sizeof(Value));
        };
        for (int k = 0; k < batch_items; k++)
            if (in_table(keys[k]) && ends_row(k) && keys[k] != before_ && op_ != MS_SCATTER_SET)
                units[k] = __ldcs(unit(k));
#pragma unroll
        for (int k = 0; k < batch_items; k++) {
            absorb(Update::of(updates[k]));
            fresh_ = ends_row(k);
            if (fresh_ && in_table(keys[k])) {
                if (keys[k] == before_)
                    hand_on(0);
                else
                    __stcs(unit(k), applied(Row::of(units[k])).word());
            }
        }
    }

    __device__ void absorb(const Update &update) {
        for (int c = 0; c < count; c++) {
            Number value = Number(update.values[c]);
            if constexpr (!std::is_integral_v<Number>)
                value = times(value, factor_);
            partial_.values[c] =
                fresh_ ? value : combine(ms_scatter_fold_op(op_), partial_.values[c], value);
        }
    }

    __device__ Row applied(Row row) const {
        for (int c = 0; c < count; c++)
            row.values[c] = Value(op_ == MS_SCATTER_SET
                                      ? partial_.values[c]
                                      : combine(op_, Number(row.values[c]), partial_.values[c]));
        return row;
    }

    const ms_scatter_job &job_;
    const Level &level_;
    const List &list_;
    unsigned chunk_, column_;
    ms_scatter_op op_;
    Number factor_;
    unsigned before_; // the key before the chunk
    Partial partial_{};
    bool fresh_ = true; // the next item begins a row
};

template <class Value, class Item, int count, bool sums>
__global__ void __launch_bounds__(fold_threads)
    fold_list(const __grid_constant__ ms_scatter_job job, const __grid_constant__ Level level) {
    const Quotient at = level.row_units.divide(thread_index());
    if (at.whole < level.list.chunks)
        Folder<Value, Item, count, sums>(job, level, at).run();
}

constexpr int last_threads = 1024, most_last_items = last_threads * batch_items;

// A short list of partial results is finished at once: a block scans one column of it.
template <class Value, bool sums>
__global__ void __launch_bounds__(last_threads)
    finish_list(const __grid_constant__ ms_scatter_job job, const DenseRows table,
                const List list) {
    using Number = Accumulator<Value>;
    struct Item {
        unsigned key;
        Number value;
    };
    using BlockScan = cub::BlockScan<Item, last_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ typename BlockScan::TempStorage storage;
    const int first = threadIdx.x * batch_items;
    const auto key_at = [&](int k) { return k < list.items ? list.keys[k] : no_row; };
    const auto in_table = [&](unsigned key) { return key < job.indices.length; };
    Item items[batch_items];
    const unsigned after = key_at(first + batch_items);
    for (int k = 0; k < batch_items; k++)
        items[k].key = key_at(first + k);
    Value *cells[batch_items] = {}, old[batch_items] = {}; // for the items that end a row
#pragma unroll
    for (int k = 0; k < batch_items; k++) {
        items[k].value = Number{};
        if (!in_table(items[k].key))
            continue;
        items[k].value =
            static_cast<const Number *>(list.values)[(first + k) * list.stride + blockIdx.x];
        if (items[k].key != (k + 1 < batch_items ? items[k + 1].key : after)) {
            cells[k] = reinterpret_cast<Value *>(table.at(job.table, items[k].key)) + blockIdx.x;
            old[k] = *cells[k];
        }
    }
    const ms_scatter_op op = sums ? MS_SCATTER_ADD : job.op;
    BlockScan(storage).InclusiveScan(items, items, [&](const Item &a, const Item &b) {
        const Number both = combine(ms_scatter_fold_op(op), a.value, b.value);
        return Item{b.key, a.key == b.key ? both : b.value};
    });
    for (int k = 0; k < batch_items; k++)
        if (cells[k])
            *cells[k] = Value(combine(op, Number(old[k]), items[k].value));
}

// A bad index gets the key just past the table, so that it sorts after the others.
__global__ void list_updates(const ms_axis indices, uint32_t *keys, uint32_t *order) {
    const int64_t first = thread_index() * batch_items;
    if (first >= indices.count)
        return;
    int64_t rows[batch_items];
    for (int k = 0; k < batch_items; k++)
        rows[k] = ms_min(first + k, indices.count - 1);
    resolve(indices, rows);
    const auto key = [&](int k) { return unsigned(rows[k] < 0 ? indices.length : rows[k]); };
    const auto place = unsigned(first);
    *reinterpret_cast<uint4 *>(keys + first) = {key(0), key(1), key(2), key(3)};
    *reinterpret_cast<uint4 *>(order + first) = {place, place + 1, place + 2, place + 3};
}

List list_of(int64_t items, int64_t stride) {
    return {nullptr, nullptr, nullptr, stride, items, ms_divide_up(items, chunk_items)};
}

// The lists after the first take turns in two buffers, each as large as the first that it holds.
struct Folding {
    Folding(const ms_scatter_job &job, void *workspace)
        : bits(ms_bit_width(job.indices.length - (job.indices.fault ? 0 : 1))), arena(workspace),
          sort(arena, job.indices.count, bits, padding_items),
          resident_sort(arena, job.indices.count) {
        const ms_dtype dtype = job.table.dtype;
        const int number_bytes =
            ms_is_floating(dtype) ? int(ms_max(ms_width(dtype), 4)) : ms_width(dtype);
        List list = list_of(job.indices.count, 0);
        for (List &buffer : buffers) {
            const int64_t items = list.chunks > 1 ? 2 * list.chunks : 0;
            buffer.keys = arena.take<uint32_t>(items + padding_items);
            buffer.values = arena.take<char>(items * job.table.cols * number_bytes);
            list = list_of(items, 0);
        }
    }

    cudaError_t sort_updates(const ms_gpu &gpu, const ms_axis &indices) {
        if (ResidentSort::holds(gpu, indices.count)) {
            const cudaError_t result = resident_sort.run(gpu, indices, bits, sort.keys, sort.items);
            if (result != cudaErrorCooperativeLaunchTooLarge) // a share of the GPU may not hold it
                return result;
        }
        MS_CUDA_TRY(launch(gpu, list_updates, grid_over(ms_divide_up(indices.count, batch_items)),
                           indices, sort.keys[0], sort.items[0]));
        return sort.run(gpu);
    }

    int bits;
    Arena arena;
    Sort<uint32_t> sort;
    ResidentSort resident_sort;
    List buffers[2];
};

template <class Value, int count, bool sums>
cudaError_t fold_all(const ms_gpu &gpu, const ms_scatter_job &job, const Folding &work) {
    constexpr int later_count = partial_count<Value>(count);
    List list = list_of(job.indices.count, job.update_stride);
    list.keys = work.sort.keys[0];
    list.order = work.sort.items[0];
    list.values = const_cast<void *>(job.updates);
    for (int level = 0;; level++) {
        List next = list_of(2 * list.chunks, job.table.cols);
        next.keys = work.buffers[level % 2].keys;
        next.values = work.buffers[level % 2].values;
        const Divisor row_units(job.table.cols / (level == 0 ? count : later_count));
        const Grid grid{ms_divide_up(list.chunks * row_units.value(), fold_threads), fold_threads};
        MS_CUDA_TRY(launch(gpu,
                           level == 0 ? fold_list<Value, Value, count, sums>
                                      : fold_list<Value, Accumulator<Value>, later_count, sums>,
                           grid, job, Level{DenseRows(job.table), row_units, list, next}));
        if (list.chunks == 1)
            return cudaSuccess;
        if (next.items <= most_last_items && job.table.cols <= 2 * gpu.processors)
            return launch(gpu, finish_list<Value, sums>, {job.table.cols, last_threads}, job,
                          DenseRows(job.table), next);
        list = next;
    }
}

template <class Value>
cudaError_t fold_values(const ms_gpu &gpu, ms_scatter_job job, const Folding &work) {
    constexpr int wide =
        std::is_integral_v<Value> && sizeof(Value) < 4 ? 4 : slot_bytes / sizeof(Value);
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
    MS_CUDA_TRY(work.sort_updates(gpu, job.indices));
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
