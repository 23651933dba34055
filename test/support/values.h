// The oracle's value types. None of it uses the library's conversions.
#pragma once

#include <matslice/arrays.h>

#include <array>
#include <vector>

namespace ms_test {

// One value of any type, in the low bytes.
using Bits = uint64_t;
using Bytes = std::vector<unsigned char>;
using Indices = std::vector<int64_t>;
using Reals = std::vector<double>;

inline constexpr std::array all_dtypes{MS_F64, MS_F32, MS_F16, MS_BF16,
                                       MS_I64, MS_I32, MS_U16, MS_U8};
inline constexpr std::array floating_dtypes{MS_F64, MS_F32, MS_F16, MS_BF16};
inline constexpr std::array dtype_of_each_width{MS_F64, MS_F32, MS_F16, MS_U8};

int width_of(ms_dtype dtype);
bool is_floating(ms_dtype dtype);

// The gap between 1 and the next value; 0 for integers.
double epsilon_of(ms_dtype dtype);

double decode(Bits bits, ms_dtype dtype);

// Rounds to nearest even; for integers truncates, saturates, and turns NaN into 0.
Bits encode(double value, ms_dtype dtype);

// The low bytes of `bits` that a value of the type has.
Bits truncate(Bits bits, ms_dtype dtype);

Bits load(const void *values, ms_dtype dtype, int64_t k);
void store(void *values, ms_dtype dtype, int64_t k, Bits bits);

Bytes pack_indices(const Indices &indices, ms_dtype dtype);
Bytes pack_reals(const Reals &reals, ms_dtype dtype);
Indices unpack_indices(const Bytes &bytes, ms_dtype dtype);

template <class Container>
int64_t count_of(const Container &items) {
    return static_cast<int64_t>(items.size());
}

} // namespace ms_test
