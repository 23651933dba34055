/* A stretch of text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Some bytes, with no terminating zero. */
typedef struct {
    const char *begin, *end;
} ms_text;

static inline ms_text ms_text_of(const char *string) {
    return (ms_text){string, string + strlen(string)};
}

static inline int64_t ms_text_length(ms_text text) {
    return text.end - text.begin;
}

static inline bool ms_text_is_empty(ms_text text) {
    return text.begin == text.end;
}
