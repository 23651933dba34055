// The totals of columns, for each group of rows. An atomic in memory for each entry would be many
// times slower than reading it, so they gather nearer by, in one of three ways.
//
// Strips: the columns are cut into strips that fit a table in shared memory, and the rows are
// sorted by group. The sequence runs through each group in each strip, and a block takes an equal
// share of it, flushing its table where the strip or the group changes.
//
// Cached: where that would leave few entries to a strip of a row, or to a group, the table is a
// cache. The first column to reach a slot keeps it, and popular ones come early. The rest go to
// memory, where they seldom meet.
//
// Dense: a thread keeps one column's totals in its registers, as it goes down the rows.
#include "kernels/common/entries.cuh"
#include "kernels/common/sequence.cuh"
#include "kernels/reduce/column_totals.cuh"
#include "kernels/reduce/reduce.cuh"

#include <optional>

namespace ms {
namespace {

// The region's rows in the order of their groups. Those in no group come last.
struct GroupOrder {
    __device__ int64_t row(int64_t r) const { return rows ? __ldg(rows + r) : r; }
    __device__ int64_t group(int64_t r) const { return rows ? __ldg(groups + r) : 0; }

    const uint32_t *groups, *rows; // null if there are no groups
};

__global__ void list_groups(const int32_t *given, int64_t count, int32_t none, uint32_t *groups,
                            uint32_t *rows) {
    if (const int64_t i = thread_index(); i < count)
        groups[i] = given[i] < 0 ? none : given[i], rows[i] = uint32_t(i);
}

// How values are read: in what type, and whether the transform computes.
template <class Held, bool transforms>
struct Reading {
    using Real = Held;
    static constexpr int lane_entries = transforms || sizeof(Real) == 8 ? 4 : 8;

    // Calls `function` with each value other than zero in a team's piece of row i, and its
    // position.
    template <class Function>
    __device__ static void for_each_nonzero(const ms_reduce_job &job, int64_t i, const Team &team,
                                            const Piece &piece, Function function) {
        const Real factor = transforms ? row_factor<Real>(job.transform, i) : 1;
        piece.for_each_batch<lane_entries>(
            team, {true, ms_width(job.transform.from)}, [&](const auto &entries) {
                Real values[lane_entries];
                entries.read_values(job.region, values);
                if constexpr (transforms)
                    transform_nonzeros(job.transform, factor, entries, values);
                for_each_position(job.region, entries, [&](int k, int j) {
                    if (values[k] != 0)
                        function(values[k], j);
                });
            });
    }

    template <int count>
    __device__ static void transform(const ms_transform &steps, int64_t i, Real (&values)[count]) {
        if constexpr (transforms) {
            transform_in_row(steps, row_factor<Real>(steps, i), values);
            clip_all(steps, values);
        }
    }
};

// A block for each group reads its first row, if this job has that.
template <class Read>
__global__ void set_centers(const __grid_constant__ ms_reduce_job job) {
    const ms_region &region = job.region;
    const int64_t group = blockIdx.x;
    const int64_t i = (job.groups ? job.first_rows[group] : 0) - job.first_position;
    if (i < 0 || i >= region.rows.count || ms_reduce_group(&job, i) != group)
        return;
    const ms_row row = region_row(region, i);
    const unsigned count = row.column_width == 0 && row.length > 0 ? region.cols.count : row.length;
    const unsigned warps = blockDim.x / warp_size, share = count / warps + 1;
    const unsigned begin = threadIdx.x / warp_size * share;
    double *centers = job.columns.centers + group * region.cols.count;
    Read::for_each_nonzero(job, i, Team(warp_size), {i, row, begin, min(begin + share, count)},
                           [&](double value, int j) { centers[j] = ms_center_of(value); });
}

// Item strip * rows + r of the sequence is a strip of the rth row in order.
struct Strips {
    Sequence sequence;
    GroupOrder order;
    Divisor rows, count;
    int cols; // of a full strip
};

// Neighbouring threads search the same row, and so share its lines.
__global__ void measure_strips(const __grid_constant__ ms_reduce_job job, const Strips strips) {
    const ms_region &region = job.region;
    const Quotient at = strips.count.divide(thread_index());
    if (at.whole >= region.rows.count)
        return;
    const bool counted = strips.order.group(at.whole) < job.group_count;
    const int first = int(at.rest) * strips.cols;
    strips.sequence.measure(at.rest * region.rows.count + at.whole, region,
                            counted ? region_row(region, strips.order.row(at.whole)) : ms_row{},
                            first, int(ms_min(int64_t{first} + strips.cols, region.cols.count)));
}

// The part of a sequence from `begin` to `end`, cut into `count` equal shares: the kth of those.
struct Share {
    __device__ Share(int64_t first, int64_t last, int k, int count) {
        const int64_t size = ms_divide_up(last - first, count);
        begin = ms_min(first + k * size, last), end = ms_min(begin + size, last);
    }

    int64_t begin, end;
};

// The block adds up the sequence from `begin` to `end`, which is all of one strip and group.
template <class Read>
__device__ void total_strip(const ms_reduce_job &job, const Strips &strips,
                            const ColumnTable &table, int64_t strip, int64_t group, int64_t begin,
                            int64_t end) {
    const ms_region &region = job.region;
    const double *centers = job.columns.centers;
    const int first = int(strip) * strips.cols;
    const int cols = min(strips.cols, int(region.cols.count) - first);
    const int64_t origin = group * region.cols.count + first;
    for (int slot = threadIdx.x; slot < cols; slot += blockDim.x) {
        table.clear(slot);
        if (centers)
            table.tag<double>(slot) = centers[origin + slot];
    }
    __syncthreads();
    const auto row_of = [&](int64_t item) {
        return strips.order.row(item - strip * region.rows.count);
    };
    const Share own(begin, end, threadIdx.x / warp_size, blockDim.x / warp_size);
    strips.sequence.walk<Read::lane_entries>(
        own.begin, own.end, [&](int64_t item) { return region_row(region, row_of(item)); },
        [&](const Team &team, const Piece &piece) {
            const int64_t i =
                job.transform.row_scale.data && piece.item >= 0 ? row_of(piece.item) : -1;
            Read::for_each_nonzero(job, i, team, piece, [&](auto value, int j) {
                if (const unsigned slot = j - first; slot < unsigned(cols))
                    table.add(slot, value, [&] { return table.tag<double>(slot); });
            });
        });
    __syncthreads();
    for (int slot = threadIdx.x; slot < cols; slot += blockDim.x)
        table.flush(slot, origin + slot);
}

template <class Read>
__global__ void __launch_bounds__(most_block_threads)
    total_strips(const __grid_constant__ ms_reduce_job job, const __grid_constant__ Strips strips) {
    extern __shared__ uint4 shared[];
    const ColumnTable table(job, shared, strips.cols, job.columns.centers);
    const Sequence &sequence = strips.sequence;
    const int64_t rows = job.region.rows.count;
    for (Share rest(0, sequence.length(), blockIdx.x, gridDim.x); rest.begin < rest.end;) {
        const Quotient at = strips.rows.divide(sequence.item_at(rest.begin));
        const int64_t group = strips.order.group(at.rest);
        const int64_t group_end =
            job.groups ? ms_lower_bound(strips.order.groups, 4, at.rest, rows, group + 1) : rows;
        const int64_t end = ms_min(sequence.starts[at.whole * rows + group_end], rest.end);
        if (group < job.group_count)
            total_strip<Read>(job, strips, table, at.whole, group, rest.begin, end);
        rest.begin = end;
    }
}

template <class Read>
__global__ void __launch_bounds__(most_block_threads)
    total_cached(const __grid_constant__ ms_reduce_job job, const Sequence sequence, int slots) {
    extern __shared__ uint4 shared[];
    constexpr unsigned long long vacant = ~0ULL;
    const ms_region &region = job.region;
    const ColumnTable table(job, shared, slots, true);
    for (int slot = threadIdx.x; slot < slots; slot += blockDim.x)
        table.clear(slot), table.tag<unsigned long long>(slot) = vacant;
    __syncthreads();
    const Share own(0, sequence.length(), thread_index() / warp_size, thread_count() / warp_size);
    sequence.walk<Read::lane_entries>(
        own.begin, own.end, [&](int64_t i) { return region_row(region, i); },
        [&](const Team &team, const Piece &piece) {
            const int64_t group = piece.item < 0 ? -1 : ms_reduce_group(&job, piece.item);
            if (group < 0)
                return;
            Read::for_each_nonzero(job, piece.item, team, piece, [&](auto value, int j) {
                const unsigned long long k = group * region.cols.count + j;
                const double center = job.columns.centers ? __ldg(job.columns.centers + k) : 0;
                const int slot = __umulhi(unsigned(k) * 2654435769U, slots);
                unsigned long long tag = table.tag<volatile unsigned long long>(slot);
                if (tag == vacant)
                    tag = atomicCAS(&table.tag<unsigned long long>(slot), vacant, k);
                if (tag == vacant || tag == k)
                    return table.add(slot, value, [&] { return center; });
                ColumnTotal alone;
                alone.add(value, center);
                alone.count = job.needs_counts || center != 0;
                alone.flush(job.columns, k);
            });
        });
    __syncthreads();
    for (int slot = threadIdx.x; slot < slots; slot += blockDim.x)
        if (const auto k = table.tag<unsigned long long>(slot); k != vacant)
            table.flush(slot, k);
}

// One thread's columns of dense rows, which lie `apart` positions from each other.
template <class Read, int count>
class DenseColumns {
public:
    using Real = typename Read::Real;

    __device__ DenseColumns(const ms_reduce_job &job, int first, int apart)
        : job_(job), first_(first), apart_(apart) {
#pragma unroll
        for (int c = 0; c < count; c++)
            columns_[c] = has(c) ? max(int(ms_axis_at(&job.region.cols, first + c * apart)), 0) : 0;
    }

    template <int rows>
    __device__ void read(char *const (&starts)[rows], Real (&values)[rows][count]) const {
        with_dtype<Real>(job_.transform.from, [&](auto stored, ms_dtype dtype) {
            BitsOf<Real> bits[rows * count];
#pragma unroll
            for (int k = 0; k < rows * count; k++)
                bits[k] = __ldg(reinterpret_cast<decltype(stored) *>(starts[k / count]) +
                                columns_[k % count]);
#pragma unroll
            for (int k = 0; k < rows * count; k++)
                values[k / count][k % count] = decode<Real>(bits[k], dtype);
        });
    }

    // Row i of the region, which is in `group`.
    __device__ void add(int64_t i, int64_t group, Real (&values)[count]) {
        if (group != group_)
            start(group);
        Read::transform(job_.transform, i, values);
#pragma unroll
        for (int c = 0; c < count; c++)
            if (values[c] != 0)
                totals_[c].add(values[c], centers_[c]);
    }

    __device__ void flush() const {
#pragma unroll
        for (int c = 0; c < count; c++)
            if (has(c))
                totals_[c].flush(job_.columns, place(c));
    }

private:
    __device__ bool has(int c) const {
        return int64_t{first_} + c * apart_ < job_.region.cols.count;
    }
    __device__ int64_t place(int c) const {
        return group_ * job_.region.cols.count + first_ + c * apart_;
    }

    __device__ void start(int64_t group) {
        flush();
        group_ = group;
#pragma unroll
        for (int c = 0; c < count; c++) {
            totals_[c] = {};
            centers_[c] = job_.columns.centers && has(c) ? job_.columns.centers[place(c)] : 0;
        }
    }

    const ms_reduce_job &job_;
    int first_, apart_, columns_[count];
    int64_t group_ = -1;
    ColumnTotal totals_[count];
    double centers_[count];
};

// Neighbouring threads take neighbouring columns, and then the next band of rows. Without groups a
// band is every `count`th row, so that a warp reads neighbouring cells however narrow the rows are.
// With them it is a run, so that it meets few groups.
struct Bands {
    Divisor row_threads;
    int64_t count, first_apart, step, rows;
};

constexpr int dense_columns = 4, dense_rows = 4;

template <class Read>
__global__ void __launch_bounds__(block_threads, 2)
    total_dense(const __grid_constant__ ms_reduce_job job, const GroupOrder order,
                const DenseRows matrix, const Bands bands) {
    const ms_region &region = job.region;
    const Quotient at = bands.row_threads.divide(thread_index());
    if (at.whole >= bands.count)
        return;
    DenseColumns<Read, dense_columns> columns(job, int(at.rest), int(bands.row_threads.value()));
    const int64_t begin = at.whole * bands.first_apart;
    const int64_t end = ms_min(begin + bands.rows * bands.step, region.rows.count);
    for (int64_t first = begin; first < end; first += dense_rows * bands.step) {
        int64_t rows[dense_rows];
        char *starts[dense_rows];
        typename Read::Real values[dense_rows][dense_columns];
#pragma unroll
        for (int k = 0; k < dense_rows; k++)
            rows[k] = order.row(ms_min(first + k * bands.step, end - 1));
        resolve(region.rows, rows);
#pragma unroll
        for (int64_t &row : rows) // after a bad index the call fails, so any row will do
            row = row < 0 ? ms_view_block(&region.matrix, 0).first_row : row;
        matrix.at(region.matrix, rows, starts);
        columns.read(starts, values);
#pragma unroll
        for (int k = 0; k < dense_rows; k++)
            if (const int64_t r = first + k * bands.step;
                r < end && order.group(r) < job.group_count)
                columns.add(order.row(r), order.group(r), values[k]);
    }
    columns.flush();
}

// The sort that makes a GroupOrder.
class GroupSort {
public:
    GroupSort(const ms_reduce_job &job, Arena &arena) : job_(job) {
        if (job.groups)
            sort_.emplace(arena, job.region.rows.count, ms_bit_width(job.group_count));
    }

    cudaError_t run(const ms_gpu &gpu, GroupOrder &order) {
        order = {};
        if (!sort_)
            return cudaSuccess;
        const int64_t rows = job_.region.rows.count;
        MS_CUDA_TRY(launch(gpu, list_groups, grid_over(rows), job_.groups, rows, job_.group_count,
                           sort_->keys[0], sort_->items[0]));
        MS_CUDA_TRY(sort_->run(gpu));
        order = {sort_->keys[0], sort_->items[0]};
        return cudaSuccess;
    }

private:
    const ms_reduce_job &job_;
    std::optional<Sort<uint32_t>> sort_;
};

double expected_entries(const ms_region &region) {
    return double(region.rows.count) * region.matrix.mean_row_entries;
}

// A block should have enough entries to be worth its table.
Grid table_grid(const ms_gpu &gpu, const ms_reduce_job &job, int shared_bytes) {
    constexpr double block_entries = 8192;
    const double entries = expected_entries(job.region) + double(job.region.rows.count) * row_gap;
    return {int64_t(fmin(entries / block_entries + 1, gpu.processors)), most_block_threads,
            shared_bytes};
}

int64_t count_strips(const ms_reduce_job &job, int table_bytes) {
    const int slots = table_bytes / ColumnTable::slot_bytes(job.columns, job.columns.centers);
    const int64_t cols = job.region.cols.count;
    return ms_divide_up(cols, ms_divide_up(cols, ms_divide_up(cols, slots)));
}

template <class Read>
cudaError_t by_strips(const ms_gpu *gpu, const ms_reduce_job &job, Arena &arena) {
    const int64_t rows = job.region.rows.count;
    // Scratch is sized for the smallest table, since a larger one needs less.
    const int64_t count = count_strips(job, gpu ? gpu->shared_bytes : least_shared_bytes);
    Strips strips{Sequence(arena, count * rows),
                  {},
                  Divisor(rows),
                  Divisor(count),
                  int(ms_divide_up(job.region.cols.count, count))};
    const Scan scan(arena, count * rows);
    GroupSort sort(job, arena);
    if (!gpu)
        return cudaSuccess;
    MS_CUDA_TRY(sort.run(*gpu, strips.order));
    MS_CUDA_TRY(launch(*gpu, measure_strips, grid_over(count * rows), job, strips));
    MS_CUDA_TRY(scan.run(*gpu, strips.sequence.starts, nullptr));
    const int bytes = strips.cols * ColumnTable::slot_bytes(job.columns, job.columns.centers);
    return launch(*gpu, total_strips<Read>, table_grid(*gpu, job, bytes), job, strips);
}

template <class Read>
cudaError_t by_cache(const ms_gpu *gpu, const ms_reduce_job &job, Arena &arena) {
    const RowChunks chunks(arena, job.region);
    if (!gpu)
        return cudaSuccess;
    MS_CUDA_TRY(chunks.prepare(*gpu, job.region));
    const int bytes = ColumnTable::slot_bytes(job.columns, true), slots = gpu->shared_bytes / bytes;
    return launch(*gpu, total_cached<Read>, table_grid(*gpu, job, slots * bytes), job,
                  chunks.sequence, slots);
}

template <class Read>
cudaError_t by_threads(const ms_gpu *gpu, const ms_reduce_job &job, Arena &arena) {
    // Each thread ends with atomics, so it should have many rows.
    constexpr int64_t threads_per_processor = 2048, fewest_thread_rows = 64;
    GroupSort sort(job, arena);
    if (!gpu)
        return cudaSuccess;
    GroupOrder order;
    MS_CUDA_TRY(sort.run(*gpu, order));
    const int64_t rows = job.region.rows.count;
    const int64_t row_threads = ms_divide_up(job.region.cols.count, dense_columns);
    const int64_t count = ms_min(ms_divide_up(gpu->processors * threads_per_processor, row_threads),
                                 ms_divide_up(rows, fewest_thread_rows));
    const int64_t band_rows = ms_divide_up(rows, count);
    const Bands bands{Divisor(row_threads), count, job.groups ? band_rows : 1,
                      job.groups ? 1 : count, band_rows};
    return launch(*gpu, total_dense<Read>, grid_over(count * row_threads), job, order,
                  DenseRows(job.region.matrix), bands);
}

// Whether strips would have enough entries to pay.
bool suits_strips(const ms_reduce_job &job) {
    constexpr double fewest_row_entries = 8, fewest_table_entries = 2048;
    // An unordered list has every strip read all of each row.
    constexpr int64_t most_unordered_strips = 24;
    // What GPUs have from compute capability 8.0. The choice is made before the GPU is known.
    constexpr int usual_table_bytes = 96 << 10;
    const ms_region &region = job.region;
    const int64_t count = count_strips(job, usual_table_bytes);
    return (count == 1 || region.matrix.mean_row_entries >= fewest_row_entries * count) &&
           (!may_repeat(region) || count <= most_unordered_strips) &&
           expected_entries(region) >= fewest_table_entries * count * job.group_count;
}

} // namespace

cudaError_t reduce_columns(const ms_gpu *gpu, const ms_reduce_job &job, Arena &arena) {
    return with_arithmetic(job.transform, [&](auto real, auto computes) {
        using Read = Reading<decltype(real), computes>;
        if (gpu && job.columns.centers && (job.groups || job.first_position == 0))
            MS_CUDA_TRY(launch(*gpu, set_centers<Read>, {job.group_count}, job));
        if (job.region.matrix.dense)
            return by_threads<Read>(gpu, job, arena);
        return (suits_strips(job) ? by_strips<Read> : by_cache<Read>)(gpu, job, arena);
    });
}

} // namespace ms
