// Scatter by sorting and folding.
//
// A stable sort brings each row's updates together, in their own order. The sorted list is cut into
// equal chunks, and a thread folds one unit of the row along one chunk. It goes on into the next
// chunk if its last row ends there. So most rows are read, changed and written once, with no
// atomics. A row that fills a whole chunk may be of any length, so each of its chunks gives only a
// partial result. Those form a far shorter list of the same kind, which the next launch folds.
//
// Thus no thread folds more than two chunks, however the indices collide, and the order of the
// arithmetic depends on nothing but the indices.
#include "kernels/common/transform.cuh"
#include "kernels/scatter/scatter.cuh"
#include "kernels/scatter/scatter_sort.cuh"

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

struct List : SortedUpdates {
    int64_t stride, items, chunks;
};

// What one launch folds, and where the partial results go.
struct Level {
    DenseRows table;
    Divisor row_units;
    double factor;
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
          factor_(Number(level.factor)) {}

    // Keys are read a batch ahead, so a batch waits for memory once and not twice.
    __device__ void run() {
        const unsigned begin = chunk_ * chunk_items, end = begin + chunk_items;
        const unsigned before = chunk_ > 0 ? list_.keys[begin - 1] : no_row;
        const unsigned last = key_at(end - 1), next_last = key_at(end + chunk_items - 1);
        uint4 keys = four(list_.keys, begin), order = order_at(begin);
        // A row that ends inside a chunk is finished by the chunk before, if it is there too.
        const unsigned skipped = last != before ? before : no_row;
        const unsigned finished = last != next_last ? last : no_row;
        long_row_ = last == before || last == next_last ? last : no_row;
        const auto own = [&](unsigned first, int k, unsigned key) {
            const bool ours = first < end ? key != skipped : key == finished;
            return ours && first + k < unsigned(list_.items) ? key : no_row;
        };
#pragma unroll 1
        for (unsigned place = begin, next = place + batch_items;;
             place = next, next += batch_items) {
            const uint4 next_keys = four(list_.keys, next), next_order = order_at(next);
            const unsigned next_key = own(next, 0, next_keys.x);
            fold_batch({own(place, 0, keys.x), own(place, 1, keys.y), own(place, 2, keys.z),
                        own(place, 3, keys.w)},
                       next_key, {order.x, order.y, order.z, order.w});
            if (next >= end && !in_table(next_key))
                break;
            keys = next_keys, order = next_order;
        }
        if (column_ == 0 && list_.chunks > 1)
            level_.next.keys[chunk_] = long_row_;
    }

private:
    __device__ static uint4 four(const uint32_t *words, unsigned place) {
        return *reinterpret_cast<const uint4 *>(words + place);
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

    __device__ void hand_on() const {
        const List &next = level_.next;
        Number *unit = static_cast<Number *>(next.values) + chunk_ * next.stride + column_;
        using Piece = Unit<Number, partial_count<Value>(count)>;
        for (int c = 0; c < count; c += partial_count<Value>(count)) {
            Piece piece;
            memcpy(&piece, partial_.values + c, sizeof piece);
            *reinterpret_cast<typename Piece::Word *>(unit + c) = piece.word();
        }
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
            if (in_table(keys[k]) && ends_row(k) && keys[k] != long_row_ && op_ != MS_SCATTER_SET)
                units[k] = __ldcs(unit(k));
#pragma unroll
        for (int k = 0; k < batch_items; k++) {
            absorb(Update::of(updates[k]));
            fresh_ = ends_row(k);
            if (fresh_ && in_table(keys[k])) {
                if (keys[k] == long_row_)
                    hand_on();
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
    unsigned long_row_; // the one whose result is only partial, or no_row
    Partial partial_{};
    bool fresh_ = true; // the next item begins a row
};

template <class Value, class Item, int count, bool sums>
__global__ void __launch_bounds__(fold_threads)
    fold_list(const __grid_constant__ ms_scatter_job job, const __grid_constant__ Level level) {
    wait_for_turn();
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
    wait_for_turn();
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

List list_of(const SortedUpdates &updates, int64_t items, int64_t stride) {
    return {updates, stride, items, ms_divide_up(items, chunk_items)};
}

// The lists after the first take turns in two buffers, each as large as the first that it holds.
struct Folding {
    Folding(const ms_scatter_job &job, void *workspace)
        : arena(workspace), sort(arena, job, padding_items) {
        const ms_dtype dtype = job.table.dtype;
        const int number_bytes =
            ms_is_floating(dtype) ? int(ms_max(ms_width(dtype), 4)) : ms_width(dtype);
        int64_t items = job.indices.count;
        for (SortedUpdates &buffer : buffers) {
            items = items > chunk_items ? ms_divide_up(items, chunk_items) : 0;
            buffer = {arena.take<uint32_t>(items + padding_items), nullptr,
                      arena.take<char>(items * job.table.cols * number_bytes)};
        }
    }

    Arena arena;
    UpdateSort sort;
    SortedUpdates updates{}, buffers[2];
};

template <class Value, int count, bool sums>
cudaError_t fold_all(const ms_gpu &gpu, const ms_scatter_job &job, const Folding &work) {
    constexpr int later_count = partial_count<Value>(count);
    const DenseRows table(job.table);
    List list = list_of(work.updates, job.indices.count, job.update_stride);
    for (int level = 0;; level++) {
        const List next = list_of(work.buffers[level % 2], list.chunks, job.table.cols);
        const Divisor row_units(job.table.cols / (level == 0 ? count : later_count));
        const double factor = level == 0 && job.scaled ? job.factor : 1;
        const int64_t blocks = ms_divide_up(list.chunks * row_units.value(), fold_threads);
        MS_CUDA_TRY(launch(gpu,
                           level == 0 ? fold_list<Value, Value, count, sums>
                                      : fold_list<Value, Accumulator<Value>, later_count, sums>,
                           {blocks, fold_threads, 0, Start::early}, job,
                           Level{table, row_units, factor, list, next}));
        if (list.chunks == 1)
            return cudaSuccess;
        if (next.items <= most_last_items && job.table.cols <= 2 * gpu.processors)
            return launch(gpu, finish_list<Value, sums>,
                          {job.table.cols, last_threads, 0, Start::early}, job, table, next);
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
    MS_CUDA_TRY(work.sort.run(gpu, &work.updates));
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
