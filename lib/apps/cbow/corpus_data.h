/* The inside of a corpus. */
#pragma once

#include "backend/cbow.h"

#include <matslice/corpus.h>

#define MS_PASSAGE_BYTES (MS_PASSAGE_TOKENS * (int64_t)sizeof(int32_t))

struct ms_corpus {
    ms_names *vocabulary;
    int64_t *counts;
    int64_t text_words, words;
    /* The passages are shuffled. Any run of them is then a fair sample of the text, and workers
     * that train at the same time are on different subjects. */
    int32_t *tokens;
    int64_t passages;
};
