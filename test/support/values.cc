#include "support/values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ms_test {
namespace {

constexpr Bits half_sign = 0x8000;

template <class To, class From>
To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// The magnitudes of a 16-bit float, by their bits. The last stands for infinity, and has the value
// that the next exponent would give it.
Reals list_magnitudes(int fraction_bits, int bias) {
    const int one = 1 << fraction_bits;
    Reals magnitudes;
    for (int bits = 0; bits <= (2 * bias + 1) * one; bits++) {
        const int exponent = bits / one, fraction = bits % one;
        magnitudes.push_back(std::ldexp(exponent > 0 ? one + fraction : fraction,
                                        std::max(exponent, 1) - bias - fraction_bits));
    }
    return magnitudes;
}

const Reals &magnitudes_of(ms_dtype dtype) {
    static const Reals f16 = list_magnitudes(10, 15), bf16 = list_magnitudes(7, 127);
    return dtype == MS_F16 ? f16 : bf16;
}

double decode_half(Bits bits, const Reals &magnitudes) {
    const Bits index = bits & ~half_sign, infinity = magnitudes.size() - 1;
    if (index > infinity)
        return NAN;
    const double magnitude = index == infinity ? INFINITY : magnitudes[index];
    return bits & half_sign ? -magnitude : magnitude;
}

Bits encode_half(double value, const Reals &magnitudes) {
    if (std::isnan(value))
        return half_sign - 1;
    const double magnitude = std::min(std::fabs(value), magnitudes.back());
    Bits index =
        std::lower_bound(magnitudes.begin(), magnitudes.end(), magnitude) - magnitudes.begin();
    if (magnitudes[index] != magnitude) {
        const double middle = (magnitudes[index - 1] + magnitudes[index]) / 2;
        if (magnitude < middle || (magnitude == middle && index % 2 == 1))
            index--;
    }
    return std::signbit(value) ? index | half_sign : index;
}

template <class Integer>
Bits saturate(double value) {
    using Limits = std::numeric_limits<Integer>;
    if (std::isnan(value))
        return 0;
    if (value >= static_cast<double>(Limits::max()))
        return Limits::max();
    const auto integer = static_cast<Integer>(std::max<double>(value, Limits::min()));
    return static_cast<std::make_unsigned_t<Integer>>(integer);
}

} // namespace

int width_of(ms_dtype dtype) {
    static constexpr int widths[] = {0, 8, 4, 2, 2, 8, 4, 2, 1};
    return widths[dtype];
}

bool is_floating(ms_dtype dtype) {
    return epsilon_of(dtype) > 0;
}

double epsilon_of(ms_dtype dtype) {
    switch (dtype) {
    case MS_F64: return 0x1p-52;
    case MS_F32: return 0x1p-23;
    case MS_F16: return 0x1p-10;
    case MS_BF16: return 0x1p-7;
    default: return 0;
    }
}

double decode(Bits bits, ms_dtype dtype) {
    switch (dtype) {
    case MS_F64: return reinterpret<double>(bits);
    case MS_F32: return reinterpret<float>(static_cast<uint32_t>(bits));
    case MS_F16:
    case MS_BF16: return decode_half(bits, magnitudes_of(dtype));
    case MS_I32: return static_cast<int32_t>(bits);
    default: return static_cast<double>(static_cast<int64_t>(bits));
    }
}

Bits encode(double value, ms_dtype dtype) {
    switch (dtype) {
    case MS_F64: return reinterpret<Bits>(value);
    case MS_F32: return reinterpret<uint32_t>(static_cast<float>(value));
    case MS_F16:
    case MS_BF16: return encode_half(value, magnitudes_of(dtype));
    case MS_I64: return saturate<int64_t>(value);
    case MS_I32: return saturate<int32_t>(value);
    case MS_U16: return saturate<uint16_t>(value);
    default: return saturate<uint8_t>(value);
    }
}

Bits truncate(Bits bits, ms_dtype dtype) {
    return bits & (~Bits{0} >> (64 - 8 * width_of(dtype)));
}

Bits load(const void *values, ms_dtype dtype, int64_t k) {
    switch (width_of(dtype)) {
    case 8: return static_cast<const uint64_t *>(values)[k];
    case 4: return static_cast<const uint32_t *>(values)[k];
    case 2: return static_cast<const uint16_t *>(values)[k];
    default: return static_cast<const uint8_t *>(values)[k];
    }
}

void store(void *values, ms_dtype dtype, int64_t k, Bits bits) {
    switch (width_of(dtype)) {
    case 8: static_cast<uint64_t *>(values)[k] = bits; break;
    case 4: static_cast<uint32_t *>(values)[k] = static_cast<uint32_t>(bits); break;
    case 2: static_cast<uint16_t *>(values)[k] = static_cast<uint16_t>(bits); break;
    default: static_cast<uint8_t *>(values)[k] = static_cast<uint8_t>(bits); break;
    }
}

Bytes pack_indices(const Indices &indices, ms_dtype dtype) {
    Bytes bytes(indices.size() * width_of(dtype));
    for (int64_t k = 0; k < count_of(indices); k++)
        store(bytes.data(), dtype, k, indices[k]);
    return bytes;
}

Bytes pack_reals(const Reals &reals, ms_dtype dtype) {
    Bytes bytes(reals.size() * width_of(dtype));
    for (int64_t k = 0; k < count_of(reals); k++)
        store(bytes.data(), dtype, k, encode(reals[k], dtype));
    return bytes;
}

Indices unpack_indices(const Bytes &bytes, ms_dtype dtype) {
    Indices indices(bytes.size() / width_of(dtype));
    for (int64_t k = 0; k < count_of(indices); k++) {
        const Bits bits = load(bytes.data(), dtype, k);
        indices[k] = dtype == MS_I32 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits);
    }
    return indices;
}

} // namespace ms_test
