/* Text: decoding it, and taking it apart into lines and words. */
#pragma once

#include "base/text/encoding.h"
#include "io/store/bytes.h"

#include <strings.h>

/* Turns UTF-16 and UTF-32 into UTF-8, and lone carriage returns into line feeds. Drops the
 * byte-order mark. */
ms_status ms_text_decode(ms_file_bytes *bytes, ms_error *error);

/* Loads a file and decodes it. The caller frees the bytes even if this fails. */
ms_status ms_text_load(const char *path, ms_content content, ms_file_bytes *bytes, ms_error *error);

static inline ms_text ms_text_in(const ms_file_bytes *bytes) {
    return (ms_text){bytes->data, bytes->data + bytes->size};
}

/* For messages: "'%.*s'", MS_SHOWN(text). */
#define MS_SHOWN(text) (int)ms_min(ms_text_length(text), 40), (text).begin

static inline const char *ms_text_find(ms_text text, char letter) {
    return ms_text_is_empty(text) ? NULL : memchr(text.begin, letter, (size_t)ms_text_length(text));
}

static inline bool ms_text_equals(ms_text a, ms_text b) {
    return ms_text_length(a) == ms_text_length(b) &&
           (ms_text_is_empty(a) || memcmp(a.begin, b.begin, (size_t)ms_text_length(a)) == 0);
}

/* These two ignore case. */
static inline bool ms_text_is(ms_text text, const char *word) {
    return (size_t)ms_text_length(text) == strlen(word) &&
           strncasecmp(text.begin, word, strlen(word)) == 0;
}

static inline bool ms_text_begins_with(ms_text text, const char *word) {
    return (size_t)ms_text_length(text) >= strlen(word) &&
           strncasecmp(text.begin, word, strlen(word)) == 0;
}

static inline bool ms_is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

static inline ms_text ms_text_trim(ms_text text) {
    while (text.begin < text.end && ms_is_blank(*text.begin))
        text.begin++;
    while (text.begin < text.end && ms_is_blank(text.end[-1]))
        text.end--;
    return text;
}

/* Takes what stands before the next `stop` off `rest`, and the `stop` too. */
static inline ms_text ms_text_take_until(ms_text *rest, char stop) {
    const char *found = ms_text_find(*rest, stop);
    const ms_text taken = {rest->begin, found ? found : rest->end};
    rest->begin = found ? found + 1 : rest->end;
    return taken;
}

/* Takes the next word off `rest`. It is empty only at the end. */
static inline ms_text ms_text_take_word(ms_text *rest) {
    const char *at = rest->begin;
    while (at < rest->end && ms_is_blank(*at))
        at++;
    const char *begin = at;
    while (at < rest->end && !ms_is_blank(*at))
        at++;
    rest->begin = at;
    return (ms_text){begin, at};
}

/* The line, from 1, on which `at` lies. */
int64_t ms_text_line_number(const ms_file_bytes *bytes, const char *at);

/* Puts that line before the message. Returns `status`. */
ms_status ms_error_on_line(const ms_file_bytes *bytes, const char *at, ms_status status,
                           ms_error *error);
