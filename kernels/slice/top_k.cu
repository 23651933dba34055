// The largest cells of each row.
//
// A block takes a row. It turns each cell into one number, with the value's rank above the
// position, and sorts those in shared memory, so a usual row is read once and sorted once. When a
// longer row fills the tile, the better half stays, and its last item turns away most of what
// follows. If that half is less than k, the block goes through the row again for the items below
// it.
#include "kernels/common/transform.cuh"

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
// generation.
template <class Real>
class RowCells {
public:
    __device__ RowCells(const ms_top_k_job &job, int64_t i)
        : job_(job), width_(ms_width(job.transform.from)),
          row_(ms_view_row(&job.region.matrix, ms_axis_at(&job.region.rows, i), width_)),
          span_(job.region.cols.count > 0 ? ms_region_span(&job.region, 0, job.region.cols.count)
                                          : ms_column_span{}),
          factor_(row_factor<Real>(job.transform, i)) {}

    __device__ int candidates() const {
        const int cols = int(job_.region.cols.count);
        return cols == 0 || (row_.column_width == 0 && row_.length > 0) ? cols : row_.length;
    }

    // The whole block calls it.
    __device__ void normalize() {
        __shared__ double warp_sums[warp_size];
        const bool all = job_.normalization.all_columns;
        double sum = 0;
        for (unsigned n = threadIdx.x; n < unsigned(all ? row_.length : candidates());
             n += blockDim.x) {
            int entry = n, position = all ? 0 : locate(n, entry);
            const Real value = position >= 0 ? read(entry) : 0;
            for (; position >= 0; position = all ? -1 : next(position))
                sum += value;
        }
        factor_ = Real(ms_factor_to_sum(job_.normalization.target, block_sum(sum, warp_sums)));
    }

    // Returns the candidate's position, or -1 if it has no cell that is not zero. Sets `more` if it
    // has a cell in the next generation.
    __device__ int cell(int n, int generation, uint64_t &bits, bool &more) const {
        const ms_transform &transform = job_.transform;
        int entry = n, position = locate(n, entry);
        for (int skipped = 0; skipped < generation && position >= 0; skipped++)
            position = next(position);
        if (position < 0)
            return -1;
        more |= next(position) >= 0;
        const auto stored = read_bits<BitsOf<Real>>(row_.values, width_, entry);
        bits = stored;
        if (!ms_transform_moves(&transform) || job_.normalization.target != 0) {
            Real values[] = {decode<Real>(stored, transform.from)};
            transform_in_row(transform, factor_, values);
            bits = encode(transform_column(transform, values[0], position), transform.to,
                          ms_width(transform.to));
        }
        const bool zero = !(stored & ms_magnitude_mask(transform.from)) ||
                          !(bits & ms_magnitude_mask(transform.to));
        return zero ? -1 : position;
    }

private:
    __device__ Real read(int entry) const {
        return decode<Real>(read_bits<BitsOf<Real>>(row_.values, width_, entry),
                            job_.transform.from);
    }

    // Returns the first position of a candidate, or -1, and for a dense row sets its entry.
    __device__ int locate(int n, int &entry) const {
        const ms_region &region = job_.region;
        if (row_.column_width == 0) {
            entry = int(ms_axis_at(&region.cols, n));
            return entry < 0 ? -1 : n;
        }
        const int column = read_column(row_.columns, row_.column_width, n);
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
    const ms_column_span span_;
    Real factor_;
};

// The best items of a row, in shared memory. All of its functions are for the whole block.
template <class Item, int threads>
class Tile {
    // An odd number keeps the sort's stores free of bank conflicts.
    static constexpr int thread_items = sizeof(Item) == 8 ? 9 : 5;
    using Sort = cub::BlockMergeSort<Item, threads, thread_items>;

public:
    static constexpr int capacity = threads * thread_items;

    struct Storage {
        union {
            typename Sort::TempStorage sort;
            Item items[capacity];
        };
        int count;
    };

    __device__ explicit Tile(Storage &storage) : storage_(storage) {}

    // Finds the best items below `ceiling`, and returns how many it has, at most `wanted`.
    // `item_of(position, bits)` gives 0 for a cell that is not to be had.
    template <class Cells, class Function>
    __device__ int gather(const Cells &cells, Item ceiling, int wanted, Function item_of) {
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
                const int end = first + min(candidates - first, capacity - count);
#pragma unroll 2
                for (unsigned n = first + threadIdx.x; n < unsigned(end); n += threads) {
                    uint64_t bits = 0;
                    const int position = cells.cell(n, generation, bits, more);
                    const Item item = position < 0 ? 0 : item_of(position, bits);
                    if (item > floor && item < ceiling)
                        storage_.items[atomicAdd(&storage_.count, 1)] = item;
                }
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
    __device__ bool exhausted() const {
        return exhausted_;
    }

    __device__ Item operator[](int k) const {
        return storage_.items[k];
    }

private:
    __device__ int set_count(int count) {
        __syncthreads();
        if (threadIdx.x == 0)
            storage_.count = count;
        __syncthreads();
        return count;
    }

    __device__ __noinline__ void sort(int count) {
        if (count <= 1)
            return;
        Item items[thread_items];
#pragma unroll
        for (int k = 0; k < thread_items; k++) {
            const int place = threadIdx.x * thread_items + k;
            items[k] = place < count ? storage_.items[place] : 0;
        }
        __syncthreads();
        Sort(storage_.sort).Sort(items, Greater{});
        __syncthreads();
#pragma unroll
        for (int k = 0; k < thread_items; k++)
            storage_.items[threadIdx.x * thread_items + k] = items[k];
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

template <class Real, class Item, int threads>
__global__ void __launch_bounds__(threads) rank_rows(const __grid_constant__ ms_top_k_job job) {
    using Best = Tile<Item, threads>;
    __shared__ typename Best::Storage storage;
    const int64_t i = blockIdx.x;
    const int k = int(job.k);
    const ms_dtype type = job.transform.to;
    Best tile(storage);
    RowCells<Real> cells(job, i);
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
