// Reading a row's entries, and finding their places among a region's columns.
//
// A lane has several entries in flight. What differs between matrices, such as the type of a value
// or the kind of selector, is tested once for all of those: a load behind a branch of its own would
// wait for the one before. The rarer kinds are out of line, where they cost no registers.
#pragma once

#include "kernels/common/column_list.cuh"
#include "kernels/common/transform.cuh"

namespace ms {

// Calls `function` with a value of an unsigned type as wide as `dtype`, which `Real` holds exactly,
// and with `dtype` as a constant.
template <class Real, class Function>
__device__ void with_dtype(ms_dtype dtype, Function function) {
    constexpr bool wide = sizeof(Real) == 8;
    if (dtype == MS_F32)
        function(uint32_t{}, MS_F32);
    else if (wide && dtype == MS_I32)
        function(uint32_t{}, MS_I32);
    else if (wide && (dtype == MS_F64 || dtype == MS_I64))
        function(BitsOf<Real>{}, dtype == MS_F64 ? MS_F64 : MS_I64);
    else if (dtype == MS_U8)
        function(uint8_t{}, MS_U8);
    else
        function(uint16_t{}, dtype == MS_F16 ? MS_F16 : dtype == MS_BF16 ? MS_BF16 : MS_U16);
}

// Whether an entry may have several positions.
__host__ __device__ inline bool may_repeat(const ms_region &region) {
    return region.cols.list && !region.map.rising;
}

// A column on the wrong side of the start wraps around to a distance past the range's end.
__device__ __noinline__ inline int stepped_position(int column, int start, int step, int count) {
    const unsigned distance = step > 0 ? unsigned(column) - start : unsigned(start) - column;
    const unsigned j = distance / abs(step);
    return column >= 0 && j * abs(step) == distance && j < unsigned(count) ? int(j) : -1;
}

// Replaces each column by its first position, or by -1.
template <int count>
__device__ void find_columns(const ms_region &region, int (&items)[count]) {
    const ms_axis &cols = region.cols;
    if (cols.list) {
        first_positions(region.map, items);
    } else if (cols.step == 1) {
#pragma unroll
        for (int &item : items)
            item = unsigned(item) - unsigned(cols.start) < unsigned(cols.count)
                       ? item - int(cols.start)
                       : -1;
    } else {
#pragma unroll
        for (int &item : items)
            item = stepped_position(item, int(cols.start), int(cols.step), int(cols.count));
    }
}

// The bits of a dense row's selected cell j, or 0 for a bad index.
__device__ __noinline__ inline uint64_t gather_cell(const ms_region &region, const void *values,
                                                    int j) {
    const int64_t column = ms_axis_at(&region.cols, j);
    return column < 0 ? 0 : read_bits<uint64_t>(values, ms_width(region.matrix.dtype), column);
}

// A lane's entries `first`, first + stride and so on, up to `end`. Those of a dense row are its
// selected cells, numbered by position.
template <int count>
class Entries {
public:
    __device__ Entries(const ms_row &row, unsigned first, int stride, unsigned end)
        : row_(row), first_(first), stride_(stride), left_(int(end - first)),
          whole_(stride == warp_size && int(end - first) + lane_index() >= count * warp_size) {}

    __device__ bool has(int k) const { return k * stride_ < left_; }
    __device__ bool is_dense() const { return row_.column_width == 0; }

    // Of a sparse row; -1 past the end.
    __device__ void read_columns(int (&columns)[count]) const {
        if (row_.column_width == 2)
            read<uint16_t>(row_.columns, columns, -1);
        else
            read<int32_t>(row_.columns, columns, -1);
    }

    // As they are stored in a sparse row; 0 past the end.
    template <class Bits>
    __device__ void read_bits(Bits (&bits)[count]) const {
        read<Bits>(row_.values, bits, Bits{});
    }

    // As numbers if `Value` is a floating type, and else as bits; 0 past the end.
    template <class Value>
    __device__ void read_values(const ms_region &region, Value (&values)[count]) const {
        const auto convert = [](auto bits, ms_dtype dtype) {
            if constexpr (std::is_floating_point_v<Value>)
                return decode<Value>(BitsOf<Value>(bits), dtype);
            else
                return Value(bits);
        };
        const auto read_as = [&](auto stored, ms_dtype dtype) {
            using Stored = decltype(stored);
            std::conditional_t<sizeof(Stored) == 8, uint64_t, uint32_t> bits[count];
            read<Stored>(static_cast<const Stored *>(row_.values) +
                             (is_dense() ? region.cols.start : 0),
                         bits, 0);
#pragma unroll
            for (int k = 0; k < count; k++)
                values[k] = convert(bits[k], dtype);
        };
        if (is_dense() && !ms_axis_is_run(&region.cols)) {
#pragma unroll
            for (int k = 0; k < count; k++)
                values[k] =
                    convert(has(k) ? gather_cell(region, row_.values, first_ + k * stride_) : 0,
                            region.matrix.dtype);
        } else if constexpr (std::is_floating_point_v<Value>) {
            with_dtype<Value>(region.matrix.dtype, read_as);
        } else {
            read_as(Value{}, region.matrix.dtype);
        }
    }

    // The first position of each entry, or -1.
    __device__ void find(const ms_region &region, int (&positions)[count]) const {
        if (is_dense()) {
#pragma unroll
            for (int k = 0; k < count; k++)
                positions[k] = has(k) ? int(first_ + k * stride_) : -1;
            return;
        }
        read_columns(positions);
        find_columns(region, positions);
    }

    // Of a sparse row: how many positions the entries have in all.
    __device__ int count_positions(const ms_region &region) const {
        int items[count], total = 0;
        if (region.cols.list && region.map.rising) {
            read_columns(items);
            return __popc(listed_mask(region.map, items));
        }
        find(region, items);
        do {
#pragma unroll
            for (const int position : items)
                total += position >= 0;
        } while (may_repeat(region) && find_next(region, items));
        return total;
    }

    // For a region that may repeat: moves on to each entry's next position, and returns whether
    // any of this lane's has one.
    __device__ bool find_next(const ms_region &region, int (&positions)[count]) const {
        if (!is_dense())
            return next_positions(region.map, positions);
#pragma unroll
        for (int &position : positions)
            position = -1;
        return false;
    }

private:
    template <class Stored, class Item, class Absent>
    __device__ void read(const void *array, Item (&items)[count], Absent absent) const {
        const Stored *own = static_cast<const Stored *>(array) + first_;
        keep_in_register(own);
        if (whole_) {
#pragma unroll
            for (int k = 0; k < count; k++)
                items[k] = Item(__ldg(own + k * warp_size));
        } else {
#pragma unroll
            for (int k = 0; k < count; k++)
                items[k] = has(k) ? Item(__ldg(own + k * stride_)) : Item(absent);
        }
    }

    const ms_row &row_;
    unsigned first_;
    int stride_, left_;
    bool whole_; // a full batch of a warp, whose loads need no tests and no addresses of their own
};

// The steps of a reduction's transform, for values that are 0 where there is no entry.
template <class Real, int count>
__device__ void transform_nonzeros(const ms_transform &transform, Real factor,
                                   const Entries<count> &entries, Real (&values)[count]) {
    transform_in_row(transform, factor, values);
    clip_all(transform, values);
#pragma unroll
    for (int k = 0; k < count; k++)
        values[k] = entries.has(k) ? values[k] : 0;
}

// Calls `function` with the number of each entry, once for each of its positions, and with that.
template <int count, class Function>
__device__ void for_each_position(const ms_region &region, const Entries<count> &entries,
                                  Function function) {
    int positions[count];
    entries.find(region, positions);
    do {
#pragma unroll
        for (int k = 0; k < count; k++)
            if (positions[k] >= 0)
                function(k, positions[k]);
    } while (may_repeat(region) && entries.find_next(region, positions));
}

} // namespace ms
