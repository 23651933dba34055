#include "base/dtype.h"

#include "base/error.h"

#include <math.h>
#include <strings.h>

static const struct {
    const char *ours, *numpy;
} names[] = {
    [MS_F64] = {"f64", "float64"},    [MS_F32] = {"f32", "float32"}, [MS_F16] = {"f16", "float16"},
    [MS_BF16] = {"bf16", "bfloat16"}, [MS_I64] = {"i64", "int64"},   [MS_I32] = {"i32", "int32"},
    [MS_U16] = {"u16", "uint16"},     [MS_U8] = {"u8", "uint8"},
};

size_t ms_dtype_size(ms_dtype dtype) {
    return (size_t)ms_width(dtype);
}

const char *ms_dtype_name(ms_dtype dtype) {
    return ms_width(dtype) ? names[dtype].ours : "no type";
}

ms_status ms_dtype_parse(const char *name, ms_dtype *dtype, ms_error *error) {
    MS_REQUIRE(name, error);
    MS_REQUIRE(dtype, error);
    for (int k = MS_F64; k <= MS_U8; k++) {
        if (strcasecmp(name, names[k].ours) == 0 || strcasecmp(name, names[k].numpy) == 0) {
            *dtype = (ms_dtype)k;
            return MS_OK;
        }
    }
    return ms_fail(error, MS_ERROR_TYPE,
                   "'%s' is not a value type: use f64, f32, f16, bf16, i64, i32, u16 or u8", name);
}

ms_status ms_dtype_check(ms_dtype dtype, ms_error *error) {
    if (!ms_width(dtype))
        return ms_fail(error, MS_ERROR_TYPE, "%d is not a value type: set `dtype`", (int)dtype);
    return MS_OK;
}

/* f16 and bf16 are both IEEE-style 16-bit floats; they differ in where the fraction ends. */
enum { F16_FRACTION_BITS = 10, BF16_FRACTION_BITS = 7, HALF_SIGN = 0x8000 };

static int half_bias(int fraction_bits) {
    return (1 << (14 - fraction_bits)) - 1;
}

static double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power = 0;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double half_to_double(uint16_t bits, int fraction_bits) {
    const int bias = half_bias(fraction_bits), one = 1 << fraction_bits;
    const int exponent = (bits & ~HALF_SIGN) >> fraction_bits, fraction = bits & (one - 1);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent == 0)
        magnitude = fraction * power_of_two(1 - bias - fraction_bits);
    else if (exponent <= 2 * bias)
        magnitude = (one + fraction) * power_of_two(exponent - bias - fraction_bits);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

/* Rounds once, straight from the double. A significand that rounds up to the next power of two
 * carries into the exponent field, and from the largest exponent into infinity. */
static uint16_t half_from_double(double value, int fraction_bits) {
    const int bias = half_bias(fraction_bits), sign = signbit(value) ? HALF_SIGN : 0;
    const double magnitude = fabs(value);
    if (isnan(value))
        return HALF_SIGN - 1;
    if (magnitude >= power_of_two(bias + 1))
        return (uint16_t)(sign | (2 * bias + 1) << fraction_bits);
    const int exponent = magnitude < power_of_two(1 - bias) ? 1 - bias : ilogb(magnitude);
    const int significand = (int)lrint(magnitude * power_of_two(fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

static int64_t saturate(double value, int64_t lowest, int64_t highest) {
    if (isnan(value))
        return 0;
    if (value <= (double)lowest)
        return lowest;
    return value >= (double)highest ? highest : (int64_t)value;
}

double ms_value_load(const void *values, ms_dtype dtype, int64_t k) {
    switch (dtype) {
    case MS_F64: return ((const double *)values)[k];
    case MS_F32: return ((const float *)values)[k];
    case MS_F16: return half_to_double(((const uint16_t *)values)[k], F16_FRACTION_BITS);
    case MS_BF16: return half_to_double(((const uint16_t *)values)[k], BF16_FRACTION_BITS);
    case MS_U8: return ((const uint8_t *)values)[k];
    default: return (double)ms_index_load(values, ms_width(dtype), k);
    }
}

void ms_value_store(void *values, ms_dtype dtype, int64_t k, double value) {
    switch (dtype) {
    case MS_F64: ((double *)values)[k] = value; break;
    case MS_F32: ((float *)values)[k] = (float)value; break;
    case MS_F16: ((uint16_t *)values)[k] = half_from_double(value, F16_FRACTION_BITS); break;
    case MS_BF16: ((uint16_t *)values)[k] = half_from_double(value, BF16_FRACTION_BITS); break;
    case MS_I64: ((int64_t *)values)[k] = saturate(value, INT64_MIN, INT64_MAX); break;
    case MS_I32: ((int32_t *)values)[k] = (int32_t)saturate(value, INT32_MIN, INT32_MAX); break;
    case MS_U16: ((uint16_t *)values)[k] = (uint16_t)saturate(value, 0, UINT16_MAX); break;
    default: ((uint8_t *)values)[k] = (uint8_t)saturate(value, 0, UINT8_MAX); break;
    }
}
