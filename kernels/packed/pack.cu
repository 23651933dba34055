// CSR rows to packed ones. One kernel counts a row's words or writes them, by the same steps.
//
// A block takes a row, and first finds how its values are coded. Then each warp takes a segment at
// a time, with eight neighbouring entries for each lane. Scans give every lane the places of its
// bits, which it sets in shared memory. The result is the same as that of lib/layout/pack.c.
#include "kernels/common/device_wide.cuh"

namespace ms {
namespace {

constexpr int pack_warps = 4, pack_threads = pack_warps * warp_size;
constexpr int lane_entries = MS_SEGMENT_ENTRIES / warp_size;

// The distinct values of a row. All of its functions are for the whole block.
struct Dictionary {
    static constexpr int slot_bits = 11, slot_count = 1 << slot_bits;
    static_assert(slot_count > MS_MOST_DICTIONARY_VALUES + pack_threads, "a probe has to end");

    // Returns how many there are, or 0 if they are too many.
    __device__ int build(const ms_row &row, int width) {
        for (int k = threadIdx.x; k < slot_count; k += pack_threads)
            slots[k] = -1;
        int size = 0;
        bool pays = true;
        __syncthreads();
        for (int64_t first = 0; first < row.length && pays; first += pack_threads) {
            const int64_t k = first + threadIdx.x;
            size += __syncthreads_count(k < row.length && insert(row, width, int(k)));
            pays = ms_dictionary_pays(size, row.length, width);
        }
        if (pays)
            sort(size);
        return pays ? size : 0;
    }

    __device__ unsigned rank(uint64_t bits, int size) const {
        int low = 0;
        for (int left = size; left > 1; left -= left / 2)
            low += sorted[low + left / 2] <= bits ? left / 2 : 0;
        return low;
    }

    union {
        int slots[slot_count]; // the entry that brought each value
        uint64_t sorted[MS_MOST_DICTIONARY_VALUES];
    };
    uint64_t found[MS_MOST_DICTIONARY_VALUES + pack_threads];
    int found_count; // 0 at first

private:
    __device__ bool insert(const ms_row &row, int width, int k) {
        const uint64_t bits = read_bits<uint64_t>(row.values, width, k);
        for (unsigned slot = bits * 0x9e3779b97f4a7c15U >> (64 - slot_bits);; slot++) {
            const int other = atomicCAS(&slots[slot % slot_count], -1, k);
            if (other < 0)
                found[atomicAdd(&found_count, 1)] = bits;
            if (other < 0 || read_bits<uint64_t>(row.values, width, other) == bits)
                return other < 0;
        }
    }

    __device__ void sort(int size) {
        for (int k = threadIdx.x; k < size; k += pack_threads) {
            int below = 0;
            for (int other = 0; other < size; other++)
                below += found[other] < found[k];
            sorted[below] = found[k];
        }
        __syncthreads();
    }
};

struct Shared {
    Dictionary dictionary;
    uint32_t segments[pack_warps][MS_MOST_SEGMENT_WORDS + 1];
    int words[pack_warps];
    int least;
};

__device__ ms_packed_row choose_coding(const ms_row &row, ms_dtype dtype, Shared &shared) {
    const int width = ms_width(dtype);
    if (threadIdx.x == 0) {
        shared.least = INT32_MAX;
        shared.dictionary.found_count = 0;
    }
    __syncthreads();
    int least = INT32_MAX;
    bool whole = true;
#pragma unroll 4
    for (unsigned k = threadIdx.x; k < unsigned(row.length); k += pack_threads) {
        const uint64_t bits = read_bits<uint64_t>(row.values, width, k);
        const int number = ms_whole_of_bits(bits, dtype);
        whole &= ms_bits_of_whole(number, dtype) == bits;
        least = min(least, number);
    }
    least = warp_min(least);
    if (lane_index() == 0)
        atomicMin(&shared.least, least);
    if (__syncthreads_and(whole))
        return ms_packed_row_of(row.length, MS_WHOLE_VALUES, shared.least, width);
    const int size = shared.dictionary.build(row, width);
    return ms_packed_row_of(row.length, size > 0 ? MS_RANKED_VALUES : MS_RAW_VALUES, size, width);
}

__device__ void write_table(const ms_row &row, const ms_packed_row &packed, int width,
                            const Dictionary &dictionary, uint32_t *words) {
    const bool raw = packed.coding == MS_RAW_VALUES;
    const int64_t items = raw ? row.length : packed.parameter;
    for (int64_t k = threadIdx.x; k < packed.segments_at - packed.table_at; k += pack_threads) {
        uint32_t word = 0;
        for (int64_t item = 4 * k / width; item < items && item * width < 4 * k + 4; item++) {
            const uint64_t bits =
                raw ? read_bits<uint64_t>(row.values, width, item) : dictionary.sorted[item];
            const int shift = int(item * width - 4 * k) * 8;
            word |= uint32_t(shift < 0 ? bits >> 32 : bits << shift);
        }
        words[packed.table_at + k] = word;
    }
}

// A lane's share of a segment. Entries past the end have a gap and a symbol of 0.
class SegmentWriter {
public:
    __device__ SegmentWriter(const ms_row &row, ms_dtype dtype, const ms_packed_row &packed,
                             const Dictionary &dictionary, int number) {
        const int count = ms_segment_count_of(row.length, number);
        const int begin = number * MS_SEGMENT_ENTRIES;
        const auto after = [&](int64_t entry) -> unsigned {
            return entry < 0 ? 0 : read_column(row.columns, row.column_width, int(entry)) + 1;
        };
        const int64_t first = int64_t{begin} + lane_index() * lane_entries;
        left_ = count - lane_index() * lane_entries;
        unsigned next = left_ > 0 ? after(first - 1) : 0, all_symbols = 0;
#pragma unroll
        for (int k = 0; k < lane_entries; k++) {
            gaps_[k] = symbols_[k] = 0;
            if (k >= left_)
                continue;
            const uint64_t bits = read_bits<uint64_t>(row.values, ms_width(dtype), first + k);
            gaps_[k] = after(first + k) - 1 - next;
            next += gaps_[k] + 1;
            if (packed.coding == MS_WHOLE_VALUES)
                symbols_[k] = ms_whole_of_bits(bits, dtype) - packed.parameter;
            else if (packed.coding == MS_RANKED_VALUES)
                symbols_[k] = dictionary.rank(bits, packed.parameter);
            all_symbols |= symbols_[k];
        }
        segment = ms_segment_plan(count, after(begin - 1), after(begin + count - 1),
                                  warp_or(all_symbols));
        segment.gap_zeros = warp_sum(gap_zeros());
        for (int order = 0, width = segment.order;
             order < width && ms_segment_offer(&segment, order, warp_sum(symbol_zeros(order)));)
            order++;
    }

    // `bits` is shared, and all zeros.
    __device__ void write(uint32_t *bits) const {
        const int first = lane_index() * lane_entries, order = segment.order;
        const bool unary = segment.symbol_unary_bits > 0;
        const int own = gap_zeros() | (unary ? symbol_zeros(order) : 0) << 16;
        const int before = warp_scan(own) - own;
        ms_cursor at = ms_cursor_begin(&segment);
        at.gap_unary_at += first + (before & 0xffff);
        at.gap_binary_at += first * segment.low_bits;
        at.symbol_unary_at += first + (before >> 16);
        at.symbol_binary_at += first * order + (before >> 16);
#pragma unroll
        for (int k = 0; k < lane_entries; k++) {
            if (k >= left_)
                break;
            const int zeros = unary ? ms_symbol_zeros(symbols_[k], order) : 0;
            at.gap_unary_at += gaps_[k] >> segment.low_bits;
            at.symbol_unary_at += zeros;
            put(bits, at.gap_unary_at, 1, 1);
            put(bits, at.symbol_unary_at, unary, 1);
            put(bits, at.gap_binary_at, gaps_[k] & ms_low_mask(segment.low_bits), segment.low_bits);
            put(bits, at.symbol_binary_at, ms_symbol_binary(symbols_[k], order, zeros),
                order + zeros);
        }
    }

    ms_segment segment;

private:
    __device__ static void put(uint32_t *bits, int &at, unsigned value, int width) {
        const uint64_t shifted = uint64_t{value} << (at & 31);
        if (uint32_t(shifted))
            atomicOr(&bits[at >> 5], uint32_t(shifted));
        if (shifted >> 32)
            atomicOr(&bits[(at >> 5) + 1], uint32_t(shifted >> 32));
        at += width;
    }

    __device__ int gap_zeros() const {
        int zeros = 0;
#pragma unroll
        for (const unsigned gap : gaps_)
            zeros += gap >> segment.low_bits;
        return zeros;
    }

    __device__ int symbol_zeros(int order) const {
        int zeros = 0;
#pragma unroll
        for (const unsigned symbol : symbols_)
            zeros += ms_symbol_zeros(symbol, order);
        return zeros;
    }

    unsigned gaps_[lane_entries], symbols_[lane_entries];
    int left_;
};

// Builds a segment in `buffer`, and returns its description.
template <bool writes>
__device__ ms_segment build_segment(const ms_row &row, ms_dtype dtype, const ms_packed_row &packed,
                                    const Dictionary &dictionary, int number, uint32_t *buffer) {
    const SegmentWriter writer(row, dtype, packed, dictionary, number);
    if (writes) {
        for (int k = lane_index(); k < ms_segment_words(&writer.segment); k += warp_size)
            buffer[k] = k == 0 ? ms_segment_header(&writer.segment) : 0;
        __syncwarp();
        writer.write(buffer + 1);
    }
    return writer.segment;
}

// Returns the row's words.
template <bool writes>
__device__ int64_t pack_row(const ms_row &row, ms_dtype dtype, Shared &shared, uint32_t *out) {
    const ms_packed_row packed = choose_coding(row, dtype, shared);
    const int warp = threadIdx.x / warp_size;
    if (writes && threadIdx.x == 0)
        ms_packed_header_write(&packed, out);
    if (writes)
        write_table(row, packed, ms_width(dtype), shared.dictionary, out);
    int64_t total = 0;
    for (int number = warp; number - warp < packed.segment_count; number += pack_warps) {
        ms_segment segment{};
        if (number < packed.segment_count)
            segment = build_segment<writes>(row, dtype, packed, shared.dictionary, number,
                                            shared.segments[warp]);
        const int words = segment.count > 0 ? ms_segment_words(&segment) : 0;
        if (lane_index() == 0)
            shared.words[warp] = words;
        __syncthreads();
        int64_t place = total;
        for (int other = 0; other < pack_warps; other++) {
            place += other < warp ? shared.words[other] : 0;
            total += shared.words[other];
        }
        if (writes && words > 0 && number > 0 && lane_index() < 2)
            out[ms_directory_at(number) + lane_index()] =
                lane_index() ? segment.base : uint32_t(place);
        for (int k = lane_index(); writes && k < words; k += warp_size)
            out[packed.segments_at + place + k] = shared.segments[warp][k];
        __syncthreads();
    }
    return packed.segments_at + total;
}

template <bool writes>
__global__ void __launch_bounds__(pack_threads) pack_rows(const __grid_constant__ ms_pack_job job) {
    __shared__ Shared shared;
    for (int64_t i = blockIdx.x; i < job.rows; i += gridDim.x) {
        const ms_row row = ms_block_row(&job.block, i, job.cols, ms_width(job.dtype));
        uint32_t *out = writes ? static_cast<uint32_t *>(job.out.values) + job.offsets[i] : nullptr;
        int64_t words = 0;
        if (row.length > 0) // the usual type gets a copy of the code with no tests for the others
            words = job.dtype == MS_F32 ? pack_row<writes>(row, MS_F32, shared, out)
                                        : pack_row<writes>(row, job.dtype, shared, out);
        if (!writes && threadIdx.x == 0)
            job.offsets[i] = words;
    }
}

Grid grid_of_rows(int64_t rows) {
    return {ms_min(rows, 1 << 20), pack_threads};
}

} // namespace
} // namespace ms

cudaError_t ms_launch_count_words(const ms_gpu *gpu, const ms_pack_job *job) {
    ms::Arena arena(gpu->workspace);
    MS_CUDA_TRY(ms::launch(*gpu, ms::pack_rows<false>, ms::grid_of_rows(job->rows), *job));
    return ms::Scan(arena, job->rows).run(*gpu, job->offsets, job->total);
}

cudaError_t ms_launch_pack(const ms_gpu *gpu, const ms_pack_job *job) {
    MS_CUDA_TRY(cudaMemcpyAsync(job->out.offsets, job->offsets, (job->rows + 1) * sizeof(int64_t),
                                cudaMemcpyDefault, gpu->stream));
    return ms::launch(*gpu, ms::pack_rows<true>, ms::grid_of_rows(job->rows), *job);
}
