// Dense rows to dense rows: blocks, and gathers of rows of any width. The result is one sequence of
// units that threads take in turn, so narrow rows fill a warp as well as wide ones do. A thread
// issues all of its loads before its first store.
#include "kernels/slice/slice.cuh"

namespace ms {
namespace {

// Units that a thread has in flight. A shifted one takes twice the registers.
constexpr int aligned_units = 4, shifted_units = 2;

// The copy, in bytes.
struct Rows {
    DenseRows source;
    int64_t from_offset, bytes, out_pitch;
    Divisor units;                  // in one row
    unsigned step_rows, step_units; // from one unit of a thread to its next
    unsigned bad_word;              // every word of the row that a bad index selects
};

template <class Unit>
__device__ Unit repeated(unsigned word) {
    if constexpr (sizeof(Unit) == sizeof(uint4))
        return {word, word, word, word};
    else
        return Unit(uint64_t{word} << 32 | word);
}

// Where a thread's units are. Past the last row it repeats that, without writing.
template <int count>
struct Places {
    char *from[count], *out[count]; // the rows
    unsigned unit[count];
    bool readable[count], wanted[count];

    __device__ Places(const ms_slice_job &job, const Rows &rows) {
        const ms_region &region = job.region;
        const Quotient first =
            rows.units.divide(int64_t{blockIdx.x} * block_threads * count + threadIdx.x);
        const unsigned units = unsigned(rows.units.value());
        int64_t indices[count], i = first.whole;
        unsigned j = unsigned(first.rest);
        for (int k = 0; k < count; k++) {
            wanted[k] = i < region.rows.count;
            indices[k] = wanted[k] ? i : region.rows.count - 1;
            out[k] = static_cast<char *>(job.out) + i * rows.out_pitch;
            unit[k] = j;
            j += rows.step_units;
            i += rows.step_rows + (j >= units);
            j -= j >= units ? units : 0;
        }
        resolve(region.rows, indices);
        rows.source.at(region.matrix, indices, from);
        for (int k = 0; k < count; k++) {
            readable[k] = indices[k] >= 0;
            from[k] += rows.from_offset;
        }
    }
};

// For rows whose addresses and length are all multiples of the unit.
template <class Unit>
__global__ void __launch_bounds__(block_threads)
    copy_aligned(const __grid_constant__ ms_slice_job job, const Rows rows) {
    const Places<aligned_units> places(job, rows);
    Unit units[aligned_units];
    for (int k = 0; k < aligned_units; k++) {
        units[k] = repeated<Unit>(rows.bad_word);
        if (places.readable[k])
            units[k] = __ldg(reinterpret_cast<const Unit *>(places.from[k]) + places.unit[k]);
    }
    for (int k = 0; k < aligned_units; k++)
        if (places.wanted[k])
            __stcs(reinterpret_cast<Unit *>(places.out[k]) + places.unit[k], units[k]);
}

// The 16 bytes that start `shift` bytes into `low`, which `high` follows.
__device__ uint4 shifted(uint4 low, uint4 high, int shift) {
    unsigned words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    for (int k = 0; k < 6; k++)
        words[k] = shift & 8 ? words[k + 2] : words[k];
    for (int k = 0; k < 5; k++)
        words[k] = shift & 4 ? words[k + 1] : words[k];
    for (int k = 0; k < 4; k++)
        words[k] = __funnelshift_r(words[k], words[k + 1], 8 * (shift & 3));
    return {words[0], words[1], words[2], words[3]};
}

// The part of a slot that lies within its row.
template <class Value>
__device__ void copy_edge(const char *from, char *out, int64_t offset, const Rows &rows) {
    constexpr int count = slot_bytes / sizeof(Value);
    const auto inside = [&](int k) {
        return uint64_t(offset + k * sizeof(Value)) < uint64_t(rows.bytes);
    };
    Value values[count];
    for (int k = 0; k < count; k++)
        values[k] = from && inside(k) ? __ldg(reinterpret_cast<const Value *>(from + offset) + k)
                                      : repeated<Value>(rows.bad_word);
    for (int k = 0; k < count; k++)
        if (inside(k))
            reinterpret_cast<Value *>(out + offset)[k] = values[k];
}

// For any other rows. Units are the aligned 16-byte slots of the result, each cut from two aligned
// loads. Slots at the ends of a row go value by value, so nothing outside the row is even read.
// Units count from the start of a sector, so that a warp shares none with the next.
template <class Value>
__global__ void __launch_bounds__(block_threads)
    copy_shifted(const __grid_constant__ ms_slice_job job, const Rows rows) {
    const Places<shifted_units> places(job, rows);
    int64_t offsets[shifted_units];
    int shifts[shifted_units]; // -1 at an end
    uint4 low[shifted_units] = {}, high[shifted_units] = {};
    for (int k = 0; k < shifted_units; k++) {
        offsets[k] = int64_t{places.unit[k]} * slot_bytes -
                     reinterpret_cast<uintptr_t>(places.out[k]) % sector_bytes;
        const int shift = (reinterpret_cast<uintptr_t>(places.from[k]) + offsets[k]) % slot_bytes;
        const int64_t first = offsets[k] - shift;
        const bool inner = places.readable[k] && first >= 0 && first + 2 * slot_bytes <= rows.bytes;
        const auto *source = reinterpret_cast<const uint4 *>(places.from[k] + first);
        shifts[k] = inner ? shift : -1;
        if (inner)
            low[k] = __ldg(source), high[k] = __ldg(source + 1);
    }
#pragma unroll
    for (int k = 0; k < shifted_units; k++) {
        if (places.wanted[k] && shifts[k] >= 0)
            __stcs(reinterpret_cast<uint4 *>(places.out[k] + offsets[k]),
                   shifted(low[k], high[k], shifts[k]));
        else if (places.wanted[k])
            copy_edge<Value>(places.readable[k] ? places.from[k] : nullptr, places.out[k],
                             offsets[k], rows);
    }
}

// Rows with no gaps on either side are one long row, which has only two ends.
ms_slice_job joined(ms_slice_job job) {
    ms_region &region = job.region;
    const int64_t cols = region.cols.count, cells = region.rows.count * cols;
    if (ms_axis_is_run(&region.rows) && region.matrix.block_count == 1 &&
        region.matrix.near[0].row_stride == cols && job.out_stride == cols && cells <= INT32_MAX) {
        region.rows.count = 1;
        region.cols.count = cells;
    }
    return job;
}

} // namespace

cudaError_t slice_by_copying(const ms_gpu &gpu, const ms_slice_job &given) {
    const ms_slice_job job = joined(given);
    // Shifting pays once a row has this many units, so that few of its slots are at an end.
    constexpr int64_t units_worth_shifting = 128;
    const ms_region &region = job.region;
    const int width = ms_width(region.matrix.dtype);
    const int64_t offset = region.cols.start * width, bytes = region.cols.count * width;
    const int64_t out_pitch = job.out_stride * width;
    const int unit = ms_alignment(region.matrix.alignment | offset | bytes | out_pitch |
                                  reinterpret_cast<intptr_t>(job.out));
    const bool shift = unit < slot_bytes && bytes / unit >= units_worth_shifting;
    const int64_t units =
        shift ? ms_divide_up(bytes + sector_bytes - width, slot_bytes) : bytes / unit;
    const Rows rows{DenseRows(region.matrix),
                    offset,
                    bytes,
                    out_pitch,
                    Divisor(units),
                    unsigned(block_threads / units),
                    unsigned(block_threads % units),
                    unsigned(ms_bad_index_bits(region.matrix.dtype))};
    const Grid grid =
        grid_over(ms_divide_up(region.rows.count * units, shift ? shifted_units : aligned_units));
    if (unit == slot_bytes)
        return launch(gpu, copy_aligned<uint4>, grid, job, rows);
    return with_width(shift ? width : unit, [&](auto bits) {
        using Bits = decltype(bits);
        return launch(gpu, shift ? copy_shifted<Bits> : copy_aligned<Bits>, grid, job, rows);
    });
}

} // namespace ms
