/* Parsing lines in threads. Each thread fills a batch from a piece of the text, and the batches are
 * joined in order. */
#ifndef MS_IO_LINES_H
#define MS_IO_LINES_H

#include "io/contents.h"
#include "io/numbers.h"

/* All zeros is empty. What the heaps hold is up to the format. */
typedef struct {
    ms_heap major, minor, labels, notes;
    ms_numbers values;
    const char *oddity; /* the first place that deserves a warning */
    const char *remark; /* the first comment, or other text that is passed over */
} ms_batch;

/* Notes some text that is passed over, unless it is blank. */
static inline void ms_batch_pass_over(ms_batch *batch, ms_text text) {
    if (!batch->remark && !ms_text_is_empty(ms_text_trim(text)))
        batch->remark = text.begin;
}

typedef ms_status ms_line_parser(const void *rules, ms_text line, ms_batch *batch, ms_error *error);

typedef struct {
    ms_line_parser *parse;
    const void *rules;
    bool quoted; /* a line goes on while a double quote is open */
} ms_grammar;

/* Takes the next line off `rest`. */
ms_text ms_take_line(ms_text *rest, bool quoted);

/* Parses the reading's text from `begin` on. The caller frees the batch even if this fails. */
ms_status ms_lines_parse(const ms_reading *reading, const char *begin, const ms_grammar *grammar,
                         ms_batch *batch, ms_error *error);

/* Moves the indices and values to the contents, and sets their type. It notes any remark. */
void ms_batch_deliver(ms_batch *batch, ms_contents *contents);

void ms_batch_free(ms_batch *batch);

#endif
