/* Parsing lines in threads. Each thread fills a batch from a piece of the text, and the batches are
 * joined in order. */
#pragma once

#include "io/store/observer.h"
#include "io/text/numbers.h"

/* All zeros is empty. What the buffers hold is up to the format. */
typedef struct {
    ms_buffer major, minor, labels, notes;
    ms_numbers values;
    const char *warning; /* the first place that deserves a warning */
    const char *comment; /* the first comment, or other text that is passed over */
} ms_parsed_lines;

/* Notes some text that is passed over, unless it is blank. */
static inline void ms_parsed_lines_skip(ms_parsed_lines *parsed, ms_text text) {
    if (!parsed->comment && !ms_text_is_empty(ms_text_trim(text)))
        parsed->comment = text.begin;
}

typedef ms_status ms_line_parser(const void *rules, ms_text line, ms_parsed_lines *parsed,
                                 ms_error *error);

typedef struct {
    ms_line_parser *parse;
    const void *rules;
    bool quoted; /* a line goes on while a double quote is open */
} ms_line_format;

/* Takes the next line off `rest`. */
ms_text ms_take_line(ms_text *rest, bool quoted);

/* For probing a format: whether one of the first few lines passes a test. */
bool ms_lines_begin_like(const ms_file_bytes *bytes, bool (*test)(ms_text line));

/* Parses the text from `begin` on. The caller frees the batch even if this fails. */
ms_status ms_lines_parse(const ms_file_bytes *bytes, const ms_observer *observer, const char *begin,
                         const ms_line_format *line_format, ms_parsed_lines *parsed,
                         ms_error *error);

void ms_parsed_lines_free(ms_parsed_lines *parsed);
