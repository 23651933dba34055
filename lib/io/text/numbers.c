#include "io/text/numbers.h"

#include "io/text/numbers_shim.h"

#include <matslice/file.h>

#include <locale.h>
#include <math.h>
#include <stdlib.h>

enum { LONGEST_ODD_NUMBER = 400 };

static bool read_integer(ms_text text, int64_t *integer) {
    const bool negative = *text.begin == '-';
    const char *at = text.begin + negative;
    int64_t sum = 0; /* kept negative, where the range is wider */
    for (; at < text.end; at++)
        if ((unsigned)(*at - '0') >= 10 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_sub_overflow(sum, *at - '0', &sum))
            return false;
    if (negative ? sum == 0 : sum == INT64_MIN) /* -0 is a real, and "-" is nothing */
        return false;
    *integer = negative ? sum : -sum;
    return true;
}

/* For a D exponent, and for what rounds to zero or to infinity. */
static bool read_odd_real(ms_text text, double *real) {
    char copy[LONGEST_ODD_NUMBER + 1], *end = NULL;
    const int64_t length = ms_text_length(text);
    if (length > LONGEST_ODD_NUMBER)
        return false;
    for (int64_t k = 0; k < length; k++) {
        copy[k] = text.begin[k];
        if (copy[k] == 'D' || copy[k] == 'd')
            copy[k] = 'e';
        if (!copy[k] || !strchr("0123456789+-.eE", copy[k]))
            return false;
    }
    copy[length] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return false;
    *real = strtod_l(copy, &end, plain);
    freelocale(plain);
    return end == copy + length;
}

bool ms_number_read_slowly(ms_text text, ms_number *number) {
    if (ms_text_length(text) > 1 && *text.begin == '+' && !strchr("+-", text.begin[1]))
        text.begin++;
    if (ms_text_is_empty(text))
        return false;
    number->is_real = !read_integer(text, &number->integer);
    return !number->is_real || ms_chars_to_double(text.begin, text.end, &number->real) ||
           read_odd_real(text, &number->real);
}

void ms_numbers_make_real(ms_numbers *numbers) {
    for (int64_t k = 0; k < ms_numbers_count(numbers) && !numbers->real; k++)
        ((double *)numbers->buffer.data)[k] =
            ms_numbers_to_real(numbers, ((int64_t *)numbers->buffer.data)[k]);
    numbers->real = true;
}

/* Text is read as f64 and then cast, and a very few shortest floats do not survive both
 * roundings. */
static char *write_real(char *text, char *limit, double value, ms_dtype dtype) {
    if (isnan(value))
        return stpcpy(text, "nan");
    if (dtype != MS_F64) {
        double again = 0;
        char *end = ms_chars_of_float(text, limit, (float)value);
        if (ms_chars_to_double(text, end, &again) && (float)again == (float)value)
            return end;
    }
    return ms_chars_of_double(text, limit, value);
}

size_t ms_value_format(const void *values, ms_dtype dtype, int64_t index,
                       char text[MS_VALUE_TEXT_BYTES]) {
    char *limit = text + MS_VALUE_TEXT_BYTES - 1, *end = NULL;
    if (ms_is_floating(dtype))
        end = write_real(text, limit, ms_value_load(values, dtype, index), dtype);
    else
        end = ms_chars_of_integer(text, limit,
                                  dtype == MS_U8 ? ((const uint8_t *)values)[index]
                                                 : ms_index_load(values, ms_width(dtype), index));
    *end = '\0';
    return (size_t)(end - text);
}

ms_status ms_value_parse(const char *text, ms_dtype dtype, void *value, ms_error *error) {
    MS_REQUIRE(text, error);
    ms_number number;
    if (!ms_number_read(ms_text_trim(ms_text_of(text)), &number))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.40s' is not a number", text);
    return ms_vector_cast(
        &(ms_vector){&number.integer, 1, number.is_real ? MS_F64 : MS_I64, MS_HOST},
        &(ms_vector){value, 1, dtype, MS_HOST}, error);
}

void ms_buffer_add_value(ms_buffer *buffer, const void *values, ms_dtype dtype, int64_t k) {
    char *room = ms_buffer_room(buffer, MS_VALUE_TEXT_BYTES);
    if (room)
        buffer->bytes += (int64_t)ms_value_format(values, dtype, k, room);
}

void ms_buffer_add_integer(ms_buffer *buffer, int64_t integer) {
    ms_buffer_add_value(buffer, &integer, MS_I64, 0);
}
