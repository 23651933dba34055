// Decoding a segment of a packed row, by a warp. Each lane takes eight neighbouring entries.
//
// A lane holds one word of a unary part, and a scan of their set bits tells each where its first
// entry begins. From there it walks a window of bits in a register. Lanes past the segment's end
// decode its first entries again, and nobody looks at their results.
#pragma once

#include "kernels/common/entries.cuh"

namespace ms {

constexpr int segment_lane_entries = MS_SEGMENT_ENTRIES / warp_size;

// How many bits of the word lie above the set one that has `rank` others below it, plus one.
__device__ inline int select_from_top(unsigned word, int rank) {
    int above = 32;
#pragma unroll
    for (int half = 16; half > 0; half /= 2)
        above = __popc(word << (above - half)) <= rank ? above - half : above;
    return above;
}

// In one instruction, where __clz takes two. It is 2^32 - 1 for no bits.
__device__ inline unsigned leading_zeros(unsigned bits) {
    unsigned zeros;
    asm("bfind.shiftamt.u32 %0, %1;" : "=r"(zeros) : "r"(bits));
    return zeros;
}

// The same interface as Entries, for a whole warp at once.
class PackedEntries {
    static constexpr int count = segment_lane_entries;

public:
    __device__ PackedEntries(const ms_packed_row &row, int number, int64_t cols)
        : row_(row), segment_(ms_segment_read(&row, number, int(cols))),
          bits_(opaque(segment_.bits)), number_(number),
          left_(segment_.count - lane_index() * count),
          first_(left_ > 0 ? lane_index() * count : 0) {}

    __device__ bool has(int k) const { return k < left_; }

    // The number in its row of the lane's first entry.
    __device__ int first_entry() const { return number_ * MS_SEGMENT_ENTRIES + first_; }

    // The lowest that the column of the lane's first entry could be.
    __device__ int least_column() const { return int(segment_.base) + first_; }

    // -1 past the end, and for a column that a forged file has put outside its segment.
    __device__ void read_columns(int (&columns)[count]) const {
        int highs[count];
        unsigned lows[count], through[count], sum = 0;
        read_runs(skip_runs(0, ms_symbol_unary_at(&segment_)), highs);
        read_lows(lows);
#pragma unroll
        for (int k = 0; k < count; k++)
            through[k] = sum += (unsigned(highs[k]) << segment_.low_bits) + lows[k] + 1;
        const unsigned before = warp_scan(sum) - sum - 1, span = segment_.end - segment_.base;
#pragma unroll
        for (int k = 0; k < count; k++)
            columns[k] = int(segment_.base + before + through[k]);
        if (__any_sync(all_lanes, !has(count - 1) || before + sum >= span))
#pragma unroll
            for (int k = 0; k < count; k++)
                columns[k] = has(k) && columns[k] - segment_.base < span ? columns[k] : -1;
    }

    // As numbers if `Value` is a floating type, and else as bits; 0 past the end.
    template <class Value>
    __device__ void read_values(ms_dtype dtype, Value (&values)[count]) const {
        unsigned symbols[count];
        read_symbols(symbols);
        if (std::is_floating_point_v<Value> && row_.coding == MS_WHOLE_VALUES) {
            const unsigned least = row_.parameter;
#pragma unroll
            for (int k = 0; k < count; k++)
                values[k] = Value(int(least + symbols[k]));
            if (segment_.count < MS_SEGMENT_ENTRIES)
#pragma unroll
                for (int k = 0; k < count; k++)
                    values[k] = has(k) ? values[k] : 0;
        } else if (dtype == MS_F32) {
#pragma unroll
            for (int k = 0; k < count; k++)
                values[k] =
                    has(k) ? value_of<Value>(row_, MS_F32, first_entry() + k, symbols[k]) : 0;
        } else {
#pragma unroll
            for (int k = 0; k < count; k++)
                values[k] =
                    has(k) ? any_value<Value>(row_, dtype, first_entry() + k, symbols[k]) : 0;
        }
    }

    template <class Value>
    __device__ void read_values(const ms_region &region, Value (&values)[count]) const {
        read_values(region.matrix.dtype, values);
    }

    __device__ void find(const ms_region &region, int (&positions)[count]) const {
        read_columns(positions);
        find_columns(region, positions);
    }

    // Calls `function(value, column)` for each of the lane's entries, from one copy of its code.
    template <class Value, class Function>
    __device__ void for_each(ms_dtype dtype, Function function) const {
        Value values[count];
        int columns[count];
        read_columns(columns);
        read_values(dtype, values);
#pragma unroll 1
        for (int done = 0; done < count; done++) {
            if (columns[0] >= 0)
                function(values[0], columns[0]);
#pragma unroll
            for (int k = 1; k < count; k++) {
                values[k - 1] = values[k];
                columns[k - 1] = columns[k];
            }
        }
    }

private:
    template <class Value>
    __device__ static Value value_of(const ms_packed_row &row, ms_dtype dtype, int entry,
                                     unsigned symbol) {
        const uint64_t bits = ms_packed_value(&row, dtype, entry, symbol);
        if constexpr (std::is_floating_point_v<Value>)
            return decode<Value>(BitsOf<Value>(bits), dtype);
        else
            return Value(bits);
    }

    template <class Value>
    __device__ __noinline__ static Value any_value(const ms_packed_row &row, ms_dtype dtype,
                                                   int entry, unsigned symbol) {
        return value_of<Value>(row, dtype, entry, symbol);
    }

    __device__ unsigned window(int at) const {
        const uint32_t *word = bits_ + unsigned(at) / 32;
        return __funnelshift_r(word[0], word[1], at);
    }

    // Where the lane's first entry begins, in a unary part of `length` bits.
    __device__ int skip_runs(int begin, int length) const {
        const int offset = lane_index() * 32;
        const unsigned word = offset < length ? window(begin + offset) : 0;
        const int own = __popc(word), before = warp_scan(own) - own;
        int holder = 0; // of the last bit to skip
#pragma unroll
        for (int step = warp_size / 2; step > 0; step /= 2)
            holder =
                __shfl_sync(all_lanes, before, holder + step) < first_ ? holder + step : holder;
        const int rank = first_ - 1 - __shfl_sync(all_lanes, before, holder);
        const int above = select_from_top(__shfl_sync(all_lanes, word, holder), rank);
        return begin + (first_ > 0 ? holder * 32 + 33 - above : 0);
    }

    // The zeros before each of the lane's set bits. Four of those seldom take more than a window.
    __device__ void read_runs(int at, int (&runs)[count]) const {
        constexpr int group = 4;
#pragma unroll
        for (int first = 0; first < count; first += group) {
            unsigned bits = __brev(window(at));
            int used = 0;
#pragma unroll
            for (int k = first; k < first + group; k++) {
                runs[k] = int(leading_zeros(bits));
                bits = __funnelshift_lc(0, bits, runs[k] + 1);
                used += runs[k] + 1;
            }
            if (runs[first + group - 1] >= 0)
                at += used;
            else
#pragma unroll
                for (int k = first; k < first + group; k++)
                    runs[k] = has(k) ? ms_read_unary(bits_, &at) : 0;
        }
    }

    __device__ void read_lows(unsigned (&lows)[count]) const {
        constexpr int group = 4;
        const int width = segment_.low_bits, at = ms_gap_binary_at(&segment_) + first_ * width;
        const unsigned mask = ms_low_mask(width);
        if (group * width <= 32) {
            const unsigned halves[] = {window(at), window(at + group * width)};
#pragma unroll
            for (int k = 0; k < count; k++)
                lows[k] = halves[k / group] >> (k % group * width) & mask;
        } else {
#pragma unroll
            for (int k = 0; k < count; k++)
                lows[k] = window(at + k * width) & mask;
        }
    }

    __device__ void read_symbols(unsigned (&symbols)[count]) const {
        const int order = segment_.order, unary_at = ms_symbol_unary_at(&segment_);
        int zeros[count] = {}, at = ms_symbol_binary_at(&segment_) + first_ * order;
        if (segment_.symbol_unary_bits > 0) {
            const int begin = skip_runs(unary_at, segment_.symbol_unary_bits);
            at += begin - unary_at - first_;
            read_runs(begin, zeros);
        }
        int total = count * order;
#pragma unroll
        for (const int more : zeros)
            total += more;
        if (total < 32) {
            unsigned bits = window(at);
#pragma unroll
            for (int k = 0; k < count; k++) {
                const unsigned top = 1U << (order + zeros[k]);
                symbols[k] = (bits & (top - 1)) + top - (1U << order);
                bits >>= order + zeros[k];
            }
        } else {
#pragma unroll
            for (int k = 0; k < count; k++) {
                symbols[k] = has(k) ? ms_symbol_of(window(at), order, zeros[k]) : 0;
                at += order + zeros[k];
            }
        }
    }

    const ms_packed_row &row_;
    const ms_segment segment_;
    const uint32_t *const bits_; // in shared or in global memory
    const int number_, left_, first_;
};

} // namespace ms
