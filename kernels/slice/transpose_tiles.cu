// Transposition of CSR that reads each value once and writes it once.
//
// The rows are cut into bands. A first pass counts each column's entries in each band, which says
// where those go in the result. A block then moves along a band, a tile at a time: as many columns
// as its threads have room for the entries of. A bit for each cell of the tile gives every entry
// its rank in its column. The entries change order in shared memory, and leave in a run for each
// column.
#include "kernels/slice/transpose_tiles.cuh"

#include "kernels/common/device_wide.cuh"
#include "kernels/common/entries.cuh"
#include "kernels/common/search.cuh"

namespace ms {
namespace {

// Taller bands would make longer runs and fewer counts, but their bits take more shared memory.
constexpr int band_rows_log2 = 8, band_rows = 1 << band_rows_log2;
constexpr int band_words = band_rows / warp_size;

constexpr int tile_threads = 512, thread_columns = 2;
constexpr int tile_columns = tile_threads * thread_columns;

// A block counts at most so many columns of a band.
constexpr int most_piece_columns = default_shared_bytes / sizeof(uint32_t);

struct Bands {
    // The block's share of a band. Neighbouring blocks write neighbouring runs at about the same
    // time, so that the cache can join their ends.
    struct Share {
        int band, first, end;
    };

    __device__ Share locate() const {
        const auto at = count.divide(blockIdx.x);
        const int first = at.whole * piece_columns;
        return {int(at.rest), first, first + min(piece_columns, cols - first)};
    }

    // First each column's entries in the band, and then those in the bands before it.
    __device__ uint32_t *counts_of(int band) const { return counts + int64_t{band} * cols; }

    SmallDivisor count;
    int cols, piece_columns;
    uint32_t *counts; // with one more band for the totals
};

__device__ ms_row band_row(const ms_transpose_csr_job &job, int band, int r) {
    const int64_t row = int64_t{band} * band_rows + r;
    return ms_view_row(&job.matrix, row < job.rows ? row : -1, ms_width(job.matrix.dtype));
}

// A thread finds the ends of a row, and then its warp reads one row after another.
__global__ void __launch_bounds__(band_rows)
    count_columns(const __grid_constant__ ms_transpose_csr_job job, const Bands bands) {
    extern __shared__ uint32_t counts[];
    constexpr int lane_entries = 8;
    const Bands::Share share = bands.locate();
    for (int k = threadIdx.x; k < share.end - share.first; k += band_rows)
        counts[k] = 0;
    const ms_row own = band_row(job, share.band, threadIdx.x);
    const int own_begin = rank_alone(own, share.first, bands.cols);
    const int own_end = rank_alone(own, share.end, bands.cols);
    __syncthreads();
    for (int lane = 0; lane < warp_size; lane++) {
        const auto take = [&](auto value) { return __shfl_sync(all_lanes, value, lane); };
        const ms_row row{reinterpret_cast<void *>(take(uintptr_t(own.columns))), nullptr, 0,
                         take(own.column_width)};
        const unsigned end = take(own_end);
        for (unsigned first = take(own_begin); first < end; first += lane_entries * warp_size) {
            int columns[lane_entries];
            Entries<lane_entries>(row, first + lane_index(), warp_size, end).read_columns(columns);
#pragma unroll
            for (const int column : columns)
                if (column >= 0)
                    atomicAdd(counts + column - share.first, 1);
        }
    }
    __syncthreads();
    for (int k = threadIdx.x; k < share.end - share.first; k += band_rows)
        bands.counts_of(share.band)[share.first + k] = counts[k];
}

// A block takes 32 columns, and each of its warps a share of the bands.
__global__ void __launch_bounds__(most_block_threads)
    scan_bands(const Bands bands, int64_t *lengths) {
    __shared__ uint32_t sums[warp_size][warp_size];
    const int64_t column = int64_t{blockIdx.x} * warp_size + lane_index();
    const int count = bands.count.value(), share = count / warp_size + 1;
    const int warp = threadIdx.x / warp_size, first = warp * share;
    const int end = column < bands.cols ? min(first + share, count) : 0;
    uint32_t sum = 0;
    for (int band = first; band < end; band++)
        sum += bands.counts_of(band)[column];
    sums[warp][lane_index()] = sum;
    __syncthreads();
    sum = 0;
    for (int earlier = 0; earlier < warp; earlier++)
        sum += sums[earlier][lane_index()];
    for (int band = first; band < end; band++) {
        uint32_t &own = bands.counts_of(band)[column];
        const uint32_t entries = own;
        own = sum;
        sum += entries;
    }
    if (warp == warp_size - 1 && column < bands.cols)
        lengths[column] = bands.counts_of(count)[column] = sum;
}

template <class Bits>
struct TileMemory {
    static constexpr int thread_entries = sizeof(Bits) < 8 ? 12 : 8;
    static constexpr int tile_entries = tile_threads * thread_entries;

    // Each row's entries in the tile, and how many the rows up to it have.
    const char *columns[band_rows], *values[band_rows];
    int row_ends[band_rows];
    int8_t column_widths[band_rows];
    // Where each column's entries begin in the tile, and how much further in the result.
    uint16_t starts[tile_columns];
    uint32_t shifts[tile_columns];
    union {
        struct alignas(slot_bytes) {
            uint32_t bits[band_words][tile_columns];
            uint16_t starts[band_words][tile_columns];
        } words;
        struct {
            Bits values[tile_entries];
            uint32_t cells[tile_entries];
        } turned;
    };
};

// One block's way along its share of a band. A cell is its column in the tile, followed by its row.
template <class Bits>
class Turner {
    static constexpr int thread_entries = TileMemory<Bits>::thread_entries;
    static constexpr int tile_entries = TileMemory<Bits>::tile_entries;
    static_assert(sizeof(TileMemory<Bits>) <= least_shared_bytes);

public:
    __device__ Turner(const ms_transpose_csr_job &job, const Bands &bands, TileMemory<Bits> &tile)
        : job_(job), bands_(bands), tile_(tile), share_(bands.locate()) {
        if (threadIdx.x < band_rows)
            next_ = rank_alone(band_row(job, share_.band, threadIdx.x), share_.first, bands.cols);
    }

    __device__ void run() {
        while (share_.first < share_.end) {
            const int cols = choose_columns(), count = find_rows(cols);
            uint32_t cells[thread_entries];
            Bits values[thread_entries];
            read(count, cells, values);
            turn(cols, cells, values);
            write(count);
            share_.first += cols;
        }
    }

private:
    static constexpr uint32_t no_cell = UINT32_MAX;

    // Returns how many columns the tile takes, which is at least one.
    __device__ int choose_columns() {
        __shared__ int warp_sums[warp_size];
        const int64_t *offsets = static_cast<const int64_t *>(job_.out.offsets);
        const int own = threadIdx.x * thread_columns, left = share_.end - share_.first;
        uint32_t places[thread_columns] = {};
        int lengths[thread_columns] = {}, sum = 0, total = 0, cols = 0;
#pragma unroll
        for (int k = 0; k < thread_columns; k++) {
            if (own + k >= left)
                continue;
            const int column = share_.first + own + k;
            const uint32_t before = bands_.counts_of(share_.band)[column];
            lengths[k] = bands_.counts_of(share_.band + 1)[column] - before;
            places[k] = uint32_t(offsets[column]) + before;
            sum += lengths[k];
        }
        int start = block_scan(sum, warp_sums, total) - sum;
#pragma unroll
        for (int k = 0; k < thread_columns; k++) {
            tile_.starts[own + k] = uint16_t(start);
            tile_.shifts[own + k] = places[k] - start;
            start += lengths[k];
            cols += __syncthreads_count(own + k < left && start <= tile_entries);
        }
        return cols;
    }

    // Returns the number of entries in the tile.
    __device__ int find_rows(int cols) {
        __shared__ int warp_sums[warp_size];
        const int r = threadIdx.x;
        int length = 0, count = 0;
        ms_row row{};
        if (r < band_rows) {
            row = band_row(job_, share_.band, r);
            Bracket bracket(row, share_.first + cols, bands_.cols);
            if (bracket.open())
                bracket.low = next_, bracket.below = share_.first - 1;
            length = rank_within<4>(row, share_.first + cols, bracket) - next_;
        }
        for (int k = r; k < band_words * tile_columns / 4; k += tile_threads)
            reinterpret_cast<uint4 *>(tile_.words.bits)[k] = {};
        const int end = block_scan(length, warp_sums, count);
        if (r < band_rows) { // the pointers are to where entry 0 of the tile would be
            const int64_t origin = next_ - (end - length);
            tile_.columns[r] = static_cast<const char *>(row.columns) + origin * row.column_width;
            tile_.values[r] = static_cast<const char *>(row.values) + origin * int{sizeof(Bits)};
            tile_.column_widths[r] = int8_t(row.column_width);
            tile_.row_ends[r] = end;
            next_ += length;
        }
        __syncthreads();
        return count;
    }

    __device__ void read(int count, uint32_t (&cells)[thread_entries],
                         Bits (&values)[thread_entries]) const {
        int rows[thread_entries] = {};
        // Past the end a thread reads the last entry again, so that no load is behind a branch.
        const auto entry = [&](int k) {
            return min(int(threadIdx.x) + k * tile_threads, count - 1);
        };
        if (count > 0) {
#pragma unroll
            for (int step = band_rows / 2; step > 0; step /= 2)
#pragma unroll
                for (int k = 0; k < thread_entries; k++)
                    rows[k] += tile_.row_ends[rows[k] + step - 1] <= entry(k) ? step : 0;
#pragma unroll
            for (int k = 0; k < thread_entries; k++) {
                // The low 16 bits of a column, which come first, are enough to place it in the
                // tile.
                const uintptr_t address = reinterpret_cast<uintptr_t>(tile_.columns[rows[k]]) +
                                          int64_t{entry(k)} * tile_.column_widths[rows[k]];
                cells[k] = __ldg(reinterpret_cast<const uint16_t *>(address));
                values[k] = __ldg(reinterpret_cast<const Bits *>(tile_.values[rows[k]]) + entry(k));
            }
        }
#pragma unroll
        for (int k = 0; k < thread_entries; k++)
            cells[k] = threadIdx.x + k * tile_threads < count
                           ? uint32_t{uint16_t(cells[k] - share_.first)} << band_rows_log2 | rows[k]
                           : no_cell;
    }

    __device__ void turn(int cols, const uint32_t (&cells)[thread_entries],
                         const Bits (&values)[thread_entries]) {
        auto &words = tile_.words;
        const auto word = [](uint32_t cell) { return cell % band_rows / warp_size; };
#pragma unroll
        for (const uint32_t cell : cells)
            if (cell != no_cell)
                atomicOr(&words.bits[word(cell)][cell / band_rows], 1U << cell % warp_size);
        __syncthreads();
        for (int column = threadIdx.x; column < cols; column += tile_threads) {
            int start = tile_.starts[column];
#pragma unroll
            for (int k = 0; k < band_words; k++) {
                words.starts[k][column] = uint16_t(start);
                start += __popc(words.bits[k][column]);
            }
        }
        __syncthreads();
        int places[thread_entries];
#pragma unroll
        for (int k = 0; k < thread_entries; k++) {
            const uint32_t cell = cells[k] == no_cell ? 0 : cells[k], column = cell / band_rows;
            places[k] = words.starts[word(cell)][column] +
                        __popc(words.bits[word(cell)][column] & ((1U << cell % warp_size) - 1));
        }
        __syncthreads(); // the entries take the place of the words
#pragma unroll
        for (int k = 0; k < thread_entries; k++)
            if (cells[k] != no_cell)
                tile_.turned.cells[places[k]] = cells[k],
                tile_.turned.values[places[k]] = values[k];
        __syncthreads();
    }

    __device__ void write(int count) const {
        const ms_block_view &to = job_.out;
#pragma unroll 4
        for (int k = threadIdx.x; k < count; k += tile_threads) {
            const uint32_t cell = tile_.turned.cells[k], place = tile_.shifts[cell / band_rows] + k;
            ms_index_store(to.columns, to.column_width, place,
                           share_.band * band_rows + cell % band_rows);
            static_cast<Bits *>(to.values)[place] = tile_.turned.values[k];
        }
    }

    const ms_transpose_csr_job &job_;
    const Bands &bands_;
    TileMemory<Bits> &tile_;
    Bands::Share share_; // what is left of it
    int next_ = 0;       // the first entry of this thread's row that is left
};

template <class Bits>
__global__ void __launch_bounds__(tile_threads, 2)
    turn_bands(const __grid_constant__ ms_transpose_csr_job job,
               const __grid_constant__ Bands bands) {
    extern __shared__ uint4 shared[];
    Turner<Bits>(job, bands, *reinterpret_cast<TileMemory<Bits> *>(shared)).run();
}

} // namespace

// The counts should take less than the entries do, and a tile should be more than a quarter full.
bool suits_tiles(const ms_transpose_csr_job &job) {
    const int64_t bands = ms_divide_up(job.rows, band_rows);
    return job.nnz / bands >= ms_max(job.matrix.cols, tile_columns) *
                                  (TileMemory<uint32_t>::tile_entries / tile_columns) / 4;
}

cudaError_t transpose_by_tiles(const ms_gpu *gpu, const ms_transpose_csr_job &job, Arena &arena) {
    constexpr int blocks_per_processor = 8, fewest_piece_columns = 256;
    const int64_t count = ms_divide_up(job.rows, band_rows), cols = job.matrix.cols;
    Bands bands{SmallDivisor(count), int(cols), 0, arena.take<uint32_t>((count + 1) * cols)};
    const Scan scan(arena, cols);
    if (!gpu)
        return cudaSuccess;
    const int64_t pieces =
        ms_max(ms_divide_up(cols, most_piece_columns),
               ms_min(gpu->processors * blocks_per_processor / count, cols / fewest_piece_columns));
    bands.piece_columns = int(ms_divide_up(cols, pieces));
    const int64_t blocks = count * ms_divide_up(cols, bands.piece_columns);
    auto *offsets = static_cast<int64_t *>(job.out.offsets);
    MS_CUDA_TRY(launch(*gpu, count_columns,
                       {blocks, band_rows, int(bands.piece_columns * sizeof(uint32_t))}, job,
                       bands));
    MS_CUDA_TRY(launch(*gpu, scan_bands, {ms_divide_up(cols, warp_size), most_block_threads}, bands,
                       offsets));
    MS_CUDA_TRY(scan.run(*gpu, offsets, nullptr));
    return with_width(ms_width(job.matrix.dtype), [&](auto bits) {
        using Bits = decltype(bits);
        return launch(*gpu, turn_bands<Bits>, {blocks, tile_threads, sizeof(TileMemory<Bits>)}, job,
                      bands);
    });
}

} // namespace ms
