/* Numbers in text. */
#pragma once

#include "base/fit.h"
#include "io/text/text.h"

typedef struct {
    bool is_real; /* else it was written as an integer, and fits */
    union {
        int64_t integer;
        double real;
    };
} ms_number;

bool ms_number_read_slowly(ms_text text, ms_number *number);

/* Whether all of the text is a number. It may have a plus sign, or Fortran's D for an exponent. */
static inline bool ms_number_read(ms_text text, ms_number *number) {
    uint64_t sum = 0;
    const char *at = text.begin;
    for (; at < text.end && (unsigned)(*at - '0') < 10; at++)
        sum = 10 * sum + (unsigned)(*at - '0');
    if (at < text.end || (uint64_t)(ms_text_length(text) - 1) >= 18)
        return ms_number_read_slowly(text, number);
    *number = (ms_number){.integer = (int64_t)sum};
    return true;
}

/* The same for a whole number, which may be written as 3.0. */
static inline bool ms_index_read(ms_text text, int64_t *index) {
    ms_number number;
    if (!ms_number_read(text, &number) ||
        (number.is_real && !(number.real > -0x1p53 && number.real < 0x1p53)))
        return false;
    *index = number.is_real ? (int64_t)number.real : number.integer;
    return !number.is_real || (double)*index == number.real;
}

/* Numbers that are kept as i64 until one is not an integer, and from then on all as f64. */
typedef struct {
    ms_buffer buffer;
    bool real;
    bool rounded; /* an integer among them has changed in becoming f64 */
} ms_numbers;

static inline double ms_numbers_to_real(ms_numbers *numbers, int64_t integer) {
    numbers->rounded |= !ms_is_exact_as_f64(integer);
    return (double)integer;
}

void ms_numbers_make_real(ms_numbers *numbers);

static inline void ms_numbers_add(ms_numbers *numbers, ms_number number) {
    if (number.is_real && !numbers->real)
        ms_numbers_make_real(numbers);
    if (numbers->real && !number.is_real)
        number.real = ms_numbers_to_real(numbers, number.integer);
    ms_buffer_add(&numbers->buffer, &number.integer, sizeof number.integer);
}

static inline int64_t ms_numbers_count(const ms_numbers *numbers) {
    return numbers->buffer.bytes / (int64_t)sizeof(double);
}

void ms_buffer_add_integer(ms_buffer *buffer, int64_t integer);
void ms_buffer_add_value(ms_buffer *buffer, const void *values, ms_dtype dtype, int64_t k);
