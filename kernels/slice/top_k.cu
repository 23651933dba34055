// The largest cells of each row.
//
// A block takes a row. It turns each cell into one number, with the value's rank above the
// position, and sorts those in shared memory, so a usual row is read once and sorted once. When a
// longer row fills the tile, the better half stays, and its last item turns away most of what
// follows. If that half is less than k, the block goes through the row again for the items below
// it.
#include "kernels/packed/segment.cuh"

#include <cub/block/block_merge_sort.cuh>

namespace ms {
namespace {

// An item is a rank and a position, and the best is the greatest. No item is 0.
template <class Item>
__device__ Item make_item(uint64_t rank, int position) {
    return Item(rank) << 32 | ~unsigned(position);
}

struct Greater {
    template <class Item>
    __device__ bool operator()(Item a, Item b) const {
        return a > b;
    }
};

// The cells of one row of the region. There is a candidate for each entry of a sparse row, and for
// each position of a dense one. A list with repeats gives an entry a further cell in each
// generation. With `may_be_packed`, the row may have that layout too.
template <class Real, bool may_be_packed>
class RowCells {
public:
    // Candidates are visited in ranges that begin at multiples of this.
    static constexpr int grain = may_be_packed ? MS_SEGMENT_ENTRIES : 1;

    __device__ RowCells(const ms_top_k_job &job, int64_t i)
        : job_(job), width_(ms_width(job.transform.from)),
          row_(ms_view_row(&job.region.matrix, ms_axis_at(&job.region.rows, i), width_)),
          words_(may_be_packed ? ms_view_words(&job.region.matrix, ms_axis_at(&job.region.rows, i))
                               : ms_row_words{}),
          length_(words_.words ? ms_words_length(words_) : row_.length),
          span_(job.region.cols.count > 0 ? ms_region_span(&job.region, 0, job.region.cols.count)
                                          : ms_column_span{}),
          factor_(row_factor<Real>(job.transform, i)) {}

    __device__ int candidates() const {
        const int cols = int(job_.region.cols.count);
        return cols == 0 || (row_.column_width == 0 && length_ > 0) ? cols : length_;
    }

    // The whole block calls it.
    __device__ void normalize() {
        __shared__ double warp_sums[warp_size];
        const bool all = job_.normalization.all_columns;
        double sum = 0;
        for_each(0, all ? length_ : candidates(), all, [&](Stored stored, int position) {
            for (; position >= 0; position = all ? -1 : next(position))
                sum += decode<Real>(stored, job_.transform.from);
        });
        factor_ = Real(ms_factor_to_sum(job_.normalization.target, block_sum(sum, warp_sums)));
    }

    // Calls `function(position, bits)` for the cells of some candidates that are not zero. Returns
    // whether one of this thread's has a cell in the next generation. The whole block calls it.
    template <class Function>
    __device__ bool for_each_cell(int first, int end, int generation, Function function) const {
        bool more = false;
        for_each(first, end, false, [&](Stored stored, int position) {
            for (int skipped = 0; skipped < generation && position >= 0; skipped++)
                position = next(position);
            if (position < 0)
                return;
            more |= next(position) >= 0;
            const uint64_t bits = transformed(stored, position);
            if (stored & ms_magnitude_mask(job_.transform.from) &&
                bits & ms_magnitude_mask(job_.transform.to))
                function(position, bits);
        });
        return more;
    }

private:
    using Stored = BitsOf<Real>;

    __device__ uint64_t transformed(Stored stored, int position) const {
        const ms_transform &transform = job_.transform;
        if (ms_transform_moves(&transform) && job_.normalization.target == 0)
            return stored;
        Real values[] = {decode<Real>(stored, transform.from)};
        transform_in_row(transform, factor_, values);
        return encode(transform_column(transform, values[0], position), transform.to,
                      ms_width(transform.to));
    }

    // Calls `function(stored, position)` for each candidate that has a position. With `all`, the
    // candidates are the entries, and each has position 0.
    template <class Function>
    __device__ void for_each(int first, int end, bool all, Function function) const {
        if (may_be_packed && words_.words) {
            const ms_packed_row row = ms_packed_row_read(words_.words, words_.count, width_);
            for (int64_t n = first + threadIdx.x / warp_size * grain; n < end;
                 n += blockDim.x / warp_size * grain)
                PackedEntries(row, int(n / grain), job_.region.matrix.cols)
                    .for_each<Stored>(job_.transform.from, [&](Stored stored, int column) {
                        if (const int position = all ? 0 : position_of(column); position >= 0)
                            function(stored, position);
                    });
            return;
        }
#pragma unroll 2
        for (unsigned n = first + threadIdx.x; n < unsigned(end); n += blockDim.x) {
            int entry = n;
            if (const int position = all ? 0 : locate(n, entry); position >= 0)
                function(read_bits<Stored>(row_.values, width_, entry), position);
        }
    }

    // Returns the first position of a candidate, or -1, and for a dense row sets its entry.
    __device__ int locate(int n, int &entry) const {
        if (row_.column_width > 0)
            return position_of(read_column(row_.columns, row_.column_width, n));
        entry = int(ms_axis_at(&job_.region.cols, n));
        return entry < 0 ? -1 : n;
    }

    __device__ int position_of(int column) const {
        const ms_region &region = job_.region;
        if (region.cols.list)
            return ms_column_first(&region.map, column);
        return column < span_.lowest || column > span_.highest
                   ? -1
                   : ms_range_position(&region.cols, column);
    }

    __device__ int next(int position) const {
        return row_.column_width > 0 && job_.region.cols.list
                   ? ms_column_next(&job_.region.map, position)
                   : -1;
    }

    const ms_top_k_job &job_;
    const int width_;
    const ms_row row_;
    const ms_row_words words_;
    const int length_;
    const ms_column_span span_;
    Real factor_;
};

// The best items of a row, in shared memory. All of its functions are for the whole block.
template <class Item, int threads>
class Tile {
    // An odd number keeps the sort's stores free of bank conflicts.
    static constexpr int thread_items = sizeof(Item) == 8 ? 9 : 5;
    template <int items>
    using Sort = cub::BlockMergeSort<Item, threads, items>;

public:
    static constexpr int capacity = threads * thread_items;

    struct Storage {
        union {
            typename Sort<thread_items>::TempStorage sort;
            Item items[capacity];
        };
        int count;
    };

    __device__ explicit Tile(Storage &storage) : storage_(storage) {}

    // Finds the best items below `ceiling`, and returns how many it has, at most `wanted`.
    // `item_of(position, bits)` gives 0 for a cell that is not to be had.
    template <class Cells, class Function>
    __device__ int gather(const Cells &cells, Item ceiling, int wanted, Function item_of) {
        static_assert(capacity / 4 >= Cells::grain, "each round has to take some");
        const int kept = min(wanted, capacity / 2), candidates = cells.candidates();
        Item floor = 0;
        int count = set_count(0);
        bool more = true;
        for (int generation = 0; __syncthreads_or(more); generation++) {
            more = false;
            for (int first = 0; first < candidates;) {
                if (capacity - count < min(candidates - first, capacity / 4)) {
                    sort(count);
                    floor = storage_.items[kept - 1];
                    count = set_count(kept);
                }
                const int room = capacity - count;
                const int end =
                    candidates - first <= room ? candidates : first + room - room % Cells::grain;
                more |=
                    cells.for_each_cell(first, end, generation, [&](int position, uint64_t bits) {
                        const Item item = item_of(position, bits);
                        if (item > floor && item < ceiling)
                            storage_.items[atomicAdd(&storage_.count, 1)] = item;
                    });
                __syncthreads();
                count = storage_.count;
                __syncthreads();
                first = end;
            }
        }
        sort(count);
        exhausted_ = floor == 0 && count <= wanted;
        return min(count, wanted);
    }

    // Whether those were all that there are below the ceiling.
    __device__ bool exhausted() const { return exhausted_; }

    __device__ Item operator[](int k) const { return storage_.items[k]; }

private:
    __device__ int set_count(int count) {
        __syncthreads();
        if (threadIdx.x == 0)
            storage_.count = count;
        __syncthreads();
        return count;
    }

    // A sort takes as long however few of its items there are, so there are several.
    __device__ __noinline__ void sort(int count) {
        if (count > 5 * threads)
            sort_with<thread_items>(count);
        else if (count > 3 * threads)
            sort_with<5>(count);
        else if (count > 1)
            sort_with<3>(count);
    }

    template <int own>
    __device__ void sort_with(int count) {
        Item items[own];
#pragma unroll
        for (int k = 0; k < own; k++) {
            const int place = threadIdx.x * own + k;
            items[k] = place < count ? storage_.items[place] : 0;
        }
        __syncthreads();
        Sort<own>(reinterpret_cast<typename Sort<own>::TempStorage &>(storage_.sort))
            .Sort(items, Greater{});
        __syncthreads();
#pragma unroll
        for (int k = 0; k < own; k++)
            storage_.items[threadIdx.x * own + k] = items[k];
        __syncthreads();
    }

    Storage &storage_;
    bool exhausted_ = false;
};

// Hands the k best items to `take(first, count)`, as many at a time as the tile yields. Returns how
// many there were, and sets `last` to the least.
template <class Item, class Best, class Cells, class Function, class Consumer>
__device__ int take_best(Best &tile, const Cells &cells, int k, Item &last, Function item_of,
                         Consumer take) {
    int taken = 0;
    last = ~Item(0);
    do {
        const int count = tile.gather(cells, last, k - taken, item_of);
        take(taken, count);
        taken += count;
        last = count > 0 ? tile[count - 1] : last;
    } while (taken < k && !tile.exhausted());
    return taken;
}

template <class Real, class Item, int threads, bool may_be_packed = false>
__global__ void __launch_bounds__(threads) rank_rows(const __grid_constant__ ms_top_k_job job) {
    using Best = Tile<Item, threads>;
    __shared__ typename Best::Storage storage;
    const int64_t i = blockIdx.x;
    const int k = int(job.k);
    const ms_dtype type = job.transform.to;
    Best tile(storage);
    RowCells<Real, may_be_packed> cells(job, i);
    if (job.normalization.target != 0)
        cells.normalize();

    const uint64_t row_key = job.sample ? ms_sample_key(&job, i) : 0;
    const auto lot = [&](int position, uint64_t) {
        return make_item<Item>(ms_sample_rank(row_key, position), position);
    };
    Item least_lot = 0, least = 0;
    if (job.sample)
        take_best(tile, cells, k, least_lot, lot, [](int, int) {});
    const auto by_value = [&](int position, uint64_t bits) {
        return job.sample && lot(position, bits) < least_lot
                   ? 0
                   : make_item<Item>(ms_value_rank(bits, type), position);
    };
    const int length = take_best(tile, cells, k, least, by_value, [&](int first, int count) {
        for (int j = threadIdx.x; j < count; j += threads)
            ms_top_k_store(&job, i, first + j, int(~unsigned(tile[j])),
                           ms_value_of_rank(uint64_t(tile[j] >> 32), type));
    });
    for (int64_t j = int64_t{length} + threadIdx.x; j < k; j += threads)
        ms_top_k_store(&job, i, j, -1, 0);
    if (threadIdx.x == 0)
        ms_index_store(job.lengths, job.length_width, i, length);
}

// A small tile wastes less on short rows, and a large one takes fewer sorts for long ones.
template <class Real, class Item>
cudaError_t launch_ranking(const ms_gpu &gpu, const ms_top_k_job &job) {
    constexpr int few = 64, many = 512, small = Tile<Item, few>::capacity;
    const int64_t rows = job.region.rows.count;
    if (job.region.matrix.layouts & MS_PACKED_BLOCKS)
        return launch(gpu, rank_rows<Real, Item, many, true>, {rows, many}, job);
    if (2 * job.k <= small && job.region.matrix.mean_row_entries <= 4 * small)
        return launch(gpu, rank_rows<Real, Item, few>, {rows, few}, job);
    return launch(gpu, rank_rows<Real, Item, many>, {rows, many}, job);
}

} // namespace
} // namespace ms

cudaError_t ms_launch_top_k(const ms_gpu *gpu, const ms_top_k_job *job) {
    return ms_transform_wide(&job->transform)
               ? ms::launch_ranking<double, unsigned __int128>(*gpu, *job)
               : ms::launch_ranking<float, uint64_t>(*gpu, *job);
}
