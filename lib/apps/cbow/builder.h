/* A corpus in the making. The text is read once: each thread numbers words in a word table of its
 * own, and those numbers are translated when the vocabulary is known. The result does not depend on
 * the number of threads. */
#pragma once

#include "apps/cbow/corpus_data.h"
#include "base/text/word_table.h"
#include "io/store/observer.h"
#include "io/text/names.h"

/* What one thread has seen. */
typedef struct {
    ms_word_table word_table;
    int32_t *translation; /* each word's number in the vocabulary, or -1 if it is too rare */
} ms_tokenizer;

typedef struct {
    ms_text text;
    const ms_tokenizer *tokenizer;
    ms_buffer tokens; /* the tokenizer's numbers, and breaks */
    int64_t first_passage, passages;
} ms_piece;

/* All zeros is empty. */
typedef struct {
    ms_tokenizer *tokenizers;
    int tokenizer_count;
    ms_piece *pieces;
    int64_t piece_count;
} ms_corpus_builder;

/* The steps, in their order. One that fails may leave the builder and the corpus half filled. */
ms_status ms_corpus_builder_scan(ms_corpus_builder *builder, ms_text text,
                                 const ms_observer *observer, ms_error *error);
ms_status ms_corpus_builder_choose_vocabulary(ms_corpus_builder *builder, int64_t min_count,
                                              ms_corpus *corpus, ms_error *error);
ms_status ms_corpus_builder_lay_out(ms_corpus_builder *builder, ms_corpus *corpus, ms_error *error);

void ms_corpus_builder_free(ms_corpus_builder *builder);
