// Dense rows to dense rows: blocks, and gathers of rows of any width. The result is one sequence of
// units that threads take in turn, so narrow rows fill a warp as well as wide ones do. A thread
// issues all of its loads before its first store.
#include "kernels/slice.cuh"

namespace ms {
namespace {

// Units that a thread has in flight. A shifted one takes twice the registers.
constexpr int aligned_units = 4, shifted_units = 2;

// Memory is written in sectors, and a warp should not share one with the next.
constexpr int sector_bytes = 32;

// The copy, in bytes.
struct Rows {
    Divisor units; // in one row
    int64_t from_offset, bytes, out_pitch;
    int width;
};

// Where a thread's units are: which row of the result, which unit of it, and the row's source.
template <int thread_units>
struct Places {
    Quotient at[thread_units];
    const char *from[thread_units]; // null for a bad index, and past the last row

    __device__ Places(const ms_region &region, const Rows &rows) {
        const int64_t first = int64_t{blockIdx.x} * block_threads * thread_units + threadIdx.x;
        int64_t given[thread_units];
        for (int k = 0; k < thread_units; k++) {
            at[k] = rows.units.divide(first + k * block_threads);
            given[k] = ms_axis_given(&region.rows, ms_min(at[k].whole, region.rows.count - 1));
        }
#pragma unroll
        for (int k = 0; k < thread_units; k++) {
            const int64_t row = ms_axis_check(&region.rows, given[k]);
            from[k] = row < 0 || at[k].whole >= region.rows.count
                          ? nullptr
                          : dense_row(region.matrix, row, rows.width) + rows.from_offset;
        }
    }
};

// For rows whose addresses and length are all multiples of the unit.
template <class Unit>
__global__ void __launch_bounds__(block_threads)
    copy_aligned(const __grid_constant__ ms_slice_job job, const Rows rows) {
    const Places<aligned_units> places(job.region, rows);
    Unit units[aligned_units];
    for (int k = 0; k < aligned_units; k++)
        units[k] = places.from[k]
                       ? __ldg(reinterpret_cast<const Unit *>(places.from[k]) + places.at[k].rest)
                       : Unit{};
    for (int k = 0; k < aligned_units; k++) {
        char *out = static_cast<char *>(job.out) + places.at[k].whole * rows.out_pitch;
        if (places.at[k].whole < job.region.rows.count)
            __stcs(reinterpret_cast<Unit *>(out) + places.at[k].rest, units[k]);
    }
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
__device__ void copy_edge(const char *from, char *out, int64_t offset, int64_t row_bytes) {
    constexpr int count = slot_bytes / sizeof(Value);
    const auto inside = [&](int k) {
        return uint64_t(offset + k * sizeof(Value)) < uint64_t(row_bytes);
    };
    Value values[count];
    for (int k = 0; k < count; k++)
        values[k] =
            from && inside(k) ? __ldg(reinterpret_cast<const Value *>(from + offset) + k) : 0;
    for (int k = 0; k < count; k++)
        if (inside(k))
            reinterpret_cast<Value *>(out + offset)[k] = values[k];
}

// For any other rows. Units are the aligned 16-byte slots of the result, each cut from two aligned
// loads. Slots at the ends of a row go value by value, so nothing outside the row is even read.
template <class Value>
__global__ void __launch_bounds__(block_threads)
    copy_shifted(const __grid_constant__ ms_slice_job job, const Rows rows) {
    const Places<shifted_units> places(job.region, rows);
    char *out[shifted_units];
    int64_t offsets[shifted_units];
    int shifts[shifted_units]; // -1 at an end
    uint4 low[shifted_units], high[shifted_units];
    for (int k = 0; k < shifted_units; k++) {
        out[k] = static_cast<char *>(job.out) + places.at[k].whole * rows.out_pitch;
        offsets[k] =
            places.at[k].rest * slot_bytes - reinterpret_cast<uintptr_t>(out[k]) % sector_bytes;
        const int shift = (reinterpret_cast<uintptr_t>(places.from[k]) + offsets[k]) % slot_bytes;
        const int64_t first = offsets[k] - shift;
        const bool inner = places.from[k] && first >= 0 && first + 2 * slot_bytes <= rows.bytes;
        const auto *source = reinterpret_cast<const uint4 *>(places.from[k] + first);
        shifts[k] = inner ? shift : -1;
        low[k] = inner ? __ldg(source) : uint4{};
        high[k] = inner ? __ldg(source + 1) : uint4{};
    }
#pragma unroll
    for (int k = 0; k < shifted_units; k++) {
        if (shifts[k] >= 0)
            __stcs(reinterpret_cast<uint4 *>(out[k] + offsets[k]),
                   shifted(low[k], high[k], shifts[k]));
        else if (places.at[k].whole < job.region.rows.count)
            copy_edge<Value>(places.from[k], out[k], offsets[k], rows.bytes);
    }
}

} // namespace

cudaError_t slice_by_copying(const ms_gpu &gpu, const ms_slice_job &job) {
    // Shifting pays once a row has this many units, so that few of its slots are at an end.
    const int64_t units_worth_shifting = TUNE("SHIFT", 128);
    const ms_region &region = job.region;
    const int width = ms_width(region.matrix.dtype);
    Rows rows{Divisor(1), region.cols.start * width, region.cols.count * width,
              job.out_stride * width, width};
    const int unit = ms_alignment(region.matrix.alignment | rows.from_offset | rows.bytes |
                                  rows.out_pitch | reinterpret_cast<intptr_t>(job.out));
    const bool shift = unit < slot_bytes && rows.bytes / unit >= units_worth_shifting;
    rows.units = Divisor(shift ? ms_divide_up(rows.bytes + sector_bytes - width, slot_bytes)
                               : rows.bytes / unit);
    const Grid grid = grid_over(ms_divide_up(region.rows.count * rows.units.value(), shift ? shifted_units : aligned_units));
    if (unit == slot_bytes)
        return launch(gpu, copy_aligned<uint4>, grid, job, rows);
    return with_width(shift ? width : unit, [&](auto bits) {
        using Bits = decltype(bits);
        return launch(gpu, shift ? copy_shifted<Bits> : copy_aligned<Bits>, grid, job, rows);
    });
}

} // namespace ms
