/* Choosing the vocabulary from what the threads have counted. */
#include "apps/cbow/builder.h"

#include <stdlib.h>

typedef struct {
    ms_text word;
    int64_t count;
    int32_t number; /* among all words */
} candidate;

/* All zeros is empty. */
typedef struct {
    ms_word_table all; /* in UTF-8, so that two encodings of a word count as one */
    ms_buffer spelling, candidates, ranks, names;
} word_counts;

/* Returns the word's number among all, or -1 if memory ran out. */
static int32_t add_word(word_counts *self, ms_text word, int64_t count) {
    const int32_t known = ms_word_table_find(&self->all, word);
    if (known >= 0) {
        ms_word_table_entry(&self->all, known)->count += count;
        return known;
    }
    ms_buffer *utf8 = &self->spelling;
    utf8->bytes = 0;
    ms_buffer_add_utf8(utf8, word);
    return utf8->failed ? -1
                        : ms_word_table_add(&self->all,
                                            (ms_text){utf8->data, utf8->data + utf8->bytes}, count);
}

/* Leaves the tokenizer with a translation into the numbers among all words. */
static ms_status merge(word_counts *self, ms_tokenizer *tokenizer, ms_error *error) {
    const ms_word_table *own = &tokenizer->word_table;
    tokenizer->translation = malloc(((size_t)own->words + 1) * sizeof *tokenizer->translation);
    if (!tokenizer->translation)
        return ms_fail_no_memory(error);
    for (int32_t k = 0; k < own->words; k++) {
        tokenizer->translation[k] =
            add_word(self, ms_word_table_word(own, k), ms_word_table_entry(own, k)->count);
        if (tokenizer->translation[k] < 0)
            return ms_fail_no_memory(error);
    }
    return MS_OK;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    const int64_t a_length = ms_text_length(a->word), b_length = ms_text_length(b->word);
    const int order = memcmp(a->word.begin, b->word.begin, (size_t)ms_min(a_length, b_length));
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static ms_status refuse(const word_counts *self, int64_t frequent, int64_t min_count,
                        ms_error *error) {
    if (self->all.words == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "the corpus is empty: it has no words");
    if (self->all.words == 1)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "the vocabulary is the one word '%.*s', and training needs two or more",
                       MS_SHOWN(ms_word_table_word(&self->all, 0)));
    return ms_fail(error, MS_ERROR_FORMAT,
                   "%s occurs %" PRId64 " times or more, and the vocabulary needs two: lower "
                   "--min-count, or use more text",
                   frequent ? "only one word" : "no word", min_count);
}

static ms_status choose(word_counts *self, ms_corpus_builder *builder, int64_t min_count,
                        ms_corpus *corpus, ms_error *error) {
    for (int k = 0; k < builder->tokenizer_count; k++)
        MS_TRY(merge(self, &builder->tokenizers[k], error));
    for (int32_t k = 0; k < self->all.words; k++) {
        const candidate word = {ms_word_table_word(&self->all, k),
                                ms_word_table_entry(&self->all, k)->count, k};
        corpus->text_words += word.count;
        if (word.count >= min_count)
            ms_buffer_add(&self->candidates, &word, sizeof word);
    }
    candidate *chosen = (candidate *)self->candidates.data;
    const int64_t count = self->candidates.bytes / (int64_t)sizeof *chosen;
    int32_t *ranks = ms_buffer_resize(&self->ranks, self->all.words, sizeof *ranks);
    corpus->counts = malloc(((size_t)count + 1) * sizeof *corpus->counts);
    if (self->candidates.failed || !ranks || !corpus->counts)
        return ms_fail_no_memory(error);
    if (count < 2)
        return refuse(self, count, min_count, error);

    qsort(chosen, (size_t)count, sizeof *chosen, compare_candidates);
    memset(ranks, -1, (size_t)self->ranks.bytes);
    for (int32_t rank = 0; rank < count; rank++) {
        ranks[chosen[rank].number] = rank;
        corpus->words += corpus->counts[rank] = chosen[rank].count;
        ms_buffer_add(&self->names, chosen[rank].word.begin, ms_text_length(chosen[rank].word));
        ms_buffer_add_char(&self->names, '\0');
    }
    for (ms_tokenizer *tokenizer = builder->tokenizers;
         tokenizer < builder->tokenizers + builder->tokenizer_count; tokenizer++)
        for (int32_t k = 0; k < tokenizer->word_table.words; k++)
            tokenizer->translation[k] = ranks[tokenizer->translation[k]];
    return ms_names_adopt(&self->names, &corpus->vocabulary, error);
}

ms_status ms_corpus_builder_choose_vocabulary(ms_corpus_builder *builder, int64_t min_count,
                                              ms_corpus *corpus, ms_error *error) {
    word_counts self = {0};
    const ms_status status = choose(&self, builder, min_count, corpus, error);
    ms_word_table_free(&self.all);
    ms_buffer_free(&self.spelling);
    ms_buffer_free(&self.candidates);
    ms_buffer_free(&self.ranks);
    return status;
}
