// Long sparse rows to the dense cells of a list of columns.
//
// A block takes a row, and reads it once. On the way it adds the row up, and queues the entries
// whose columns are listed. Those are few, so the arithmetic waits until then, when every lane has
// one and the sum is known. They go into a tile that holds the whole of the block's piece of the
// result.
#include "kernels/slice/block_row.cuh"
#include "kernels/slice/slice.cuh"

namespace ms {
namespace {

template <class Value>
struct alignas(8) Hit {
    Value value;
    int column;
};

struct Layout {
    RowPieces pieces;
    int stripes, cache_bytes, capacity; // of the tile, the reader's cache and the queue, in order
};

// The entries of a row whose columns are listed.
template <class Op, class Reader>
class Hits {
public:
    using Value = typename Op::Value;

    // `count` is shared and 0.
    __device__ Hits(const ms_region &region, const Reader &row, void *queue, int capacity,
                    int &count)
        : region_(region), row_(row), queue_(static_cast<Hit<Value> *>(queue)), capacity_(capacity),
          count_(count) {}

    // Returns this thread's share of the sum of all entries, or of the selected cells. That is
    // taken here because the order of the queue varies. A barrier has to follow.
    __device__ double gather(bool sums_listed) {
        double sum = 0;
        for (typename Reader::Batches batches(row_, region_); !batches.finished();) {
            const auto entries = batches.take();
            Value values[row_lane_entries];
            int columns[row_lane_entries];
            entries.read_columns(columns);
            entries.read_values(region_, values);
            const unsigned listed = listed_mask(region_.map, columns);
            int place = reserve(__popc(listed));
            if (place + __popc(listed) <= capacity_)
#pragma unroll
                for (int k = 0; k < row_lane_entries; k++)
                    if (listed >> k & 1)
                        queue_[place++] = {values[k], columns[k]};
            if (Op::computes && sums_listed)
                sum += sum_listed(listed, values, columns);
            else if (Op::computes)
#pragma unroll
                for (const Value value : values)
                    sum += value;
        }
        return sum;
    }

    __device__ bool overflowed() const {
        return count_ > capacity_;
    }

    // Calls `function(values, positions)`, with arrays of one, for each position of this thread's
    // share of the queue.
    template <class Function>
    __device__ void for_each_queued(Function function) const {
        for (unsigned k = threadIdx.x; k < unsigned(count_); k += blockDim.x) {
            const Hit<Value> hit = queue_[k];
            for_each_position(hit.value, hit.column, function);
        }
    }

    // The same if the queue has overflowed. It goes through the row again.
    template <class Function>
    __device__ void for_each_in_row(Function function) const {
        row_.template for_each<Value>(
            region_, [&](Value value, int column) { for_each_position(value, column, function); });
    }

private:
    template <class Function>
    __device__ void for_each_position(Value value, int column, Function function) const {
        const Value values[] = {value};
        int positions[] = {column};
        first_positions(region_.map, positions);
        for (bool more = positions[0] >= 0; more;) {
            function(values, positions);
            more = !region_.map.rising && next_positions(region_.map, positions);
        }
    }

    __device__ double sum_listed(unsigned listed, const Value (&values)[row_lane_entries],
                                 const int (&columns)[row_lane_entries]) const {
        double sum = 0;
#pragma unroll
        for (int k = 0; k < row_lane_entries; k++)
            if (listed >> k & 1)
                sum += double(values[k]) *
                       (region_.map.rising ? 1 : count_repeats(region_.map, columns[k]));
        return sum;
    }

    __device__ __noinline__ static int count_repeats(const ms_column_map &map, int column) {
        int count = 0;
        for (int k = ms_column_first(&map, column); k >= 0; k = ms_column_next(&map, k))
            count++;
        return count;
    }

    // The whole warp calls it. Returns the first of this lane's places in the queue.
    __device__ int reserve(int own) {
        const int through = warp_scan(own);
        int first = 0;
        if (lane_index() == warp_size - 1)
            first = atomicAdd(&count_, through);
        return __shfl_sync(all_lanes, first, warp_size - 1) + through - own;
    }

    const ms_region &region_;
    const Reader &row_;
    Hit<Value> *queue_;
    int capacity_, &count_;
};

template <class Op, class Reader>
__global__ void __launch_bounds__(most_block_threads)
    build_listed(const __grid_constant__ ms_slice_job job, const __grid_constant__ Layout layout) {
    extern __shared__ uint4 shared[];
    __shared__ Reader row;
    __shared__ int hit_count;
    const ms_region &region = job.region;
    const Run run = layout.pieces.locate(region);
    const int tile_slots = layout.stripes * blockDim.x;
    row.request(region, run.first_row, layout.pieces.width,
                {shared + tile_slots, layout.cache_bytes});
    if (threadIdx.x == 0)
        hit_count = 0;
    const bool bad_column = region.cols.fault && __ldg(region.map.bad_position) >= 0;
    RowTile<Op> tile(job, run, nullptr, held_in_register(shared), layout.stripes);
    if (row.is_foreign())
        return;
    Hits<Op, Reader> hits(region, row,
                          held_in_register(shared + tile_slots + layout.cache_bytes / slot_bytes),
                          layout.capacity, hit_count);

    const bool sums_listed = job.normalization.target != 0 && !job.normalization.all_columns;
    const auto factor = block_factor<Op>(job, run, hits.gather(sums_listed));
    const auto placing = [&](const ms_transform &transform) {
        return [&](const auto &values, const auto &positions) {
            typename Op::Cell cells[1];
            Op::cells_of(transform, factor, values, positions, cells);
            tile.put(tile.place(0, positions[0]), cells[0]);
        };
    };
    const ms_transform &given = job.transform;
    if (hits.overflowed())
        hits.for_each_in_row(placing(given));
    else if (Op::computes && !given.column_shift.data && !given.column_scale.data && !given.clip)
        hits.for_each_queued(placing({given.from, given.to, given.log1p})); // without those tests
    else
        hits.for_each_queued(placing(given));
    if (row.is_bad() || bad_column)
        mark_bad_cells<Op>(job, run, row.is_bad(), tile);
    tile.store();
}

} // namespace

cudaError_t slice_by_list(const ms_gpu &gpu, const ms_slice_job &job) {
    // A longer queue would take the room of other blocks, or of the cache that holds the table.
    constexpr int queue_bytes_per_thread = 96, most_queue_bytes = 32 << 10;
    const ms_region &region = job.region;
    const int64_t cols = region.cols.count, width = ms_width(job.transform.to);
    const RowPieces pieces(gpu, job, ms_divide_up(cols * width, listed_piece_bytes));
    const int threads = choose_row_threads(gpu, region, pieces.cols * width);
    return with_row_reader(job, [&](auto op, auto *reader) {
        using Op = decltype(op);
        using Reader = std::remove_pointer_t<decltype(reader)>;
        constexpr int hit_bytes = sizeof(Hit<typename Op::Value>);
        const int stripes = pieces.stripes(job, threads),
                  tile_bytes = stripes * threads * slot_bytes;
        const int spare_bytes = gpu.shared_bytes - tile_bytes;
        const int cache_bytes =
            int(ms_min(Reader::cache_bytes(region), spare_bytes / 2 & -slot_bytes));
        const int64_t room = ms_min(ms_min(queue_bytes_per_thread * threads, most_queue_bytes),
                                    spare_bytes - cache_bytes);
        const Layout layout{pieces, stripes, cache_bytes, int(ms_min(cols, room / hit_bytes))};
        const int bytes = tile_bytes + cache_bytes + layout.capacity * hit_bytes;
        return launch(gpu, build_listed<Op, Reader>, {pieces.blocks(region), threads, bytes}, job,
                      layout);
    });
}

} // namespace ms
