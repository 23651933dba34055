/* A set of words, numbered in the order of their arrival, each with a count. */
#ifndef MS_APPS_CBOW_LEXICON_H
#define MS_APPS_CBOW_LEXICON_H

#include "io/text.h"

typedef struct {
    int64_t start, length; /* in the letters */
    int64_t count;
} ms_lexeme;

typedef struct {
    uint32_t hash;
    int32_t successor; /* the word's number plus one; 0 if the slot is empty */
} ms_lexicon_slot;

/* All zeros is empty. */
typedef struct {
    ms_heap letters, lexemes;
    ms_lexicon_slot *slots;
    int64_t slot_count; /* a power of two, and at least twice the words */
    int32_t words;
} ms_lexicon;

static inline ms_lexeme *ms_lexicon_entry(const ms_lexicon *lexicon, int32_t number) {
    return (ms_lexeme *)lexicon->lexemes.data + number;
}

/* Valid until a word is added. */
static inline ms_text ms_lexicon_word(const ms_lexicon *lexicon, int32_t number) {
    const ms_lexeme *entry = ms_lexicon_entry(lexicon, number);
    const char *begin = lexicon->letters.data + entry->start;
    return (ms_text){begin, begin + entry->length};
}

/* The word's number, or -1. */
int32_t ms_lexicon_find(const ms_lexicon *lexicon, ms_text word);

/* Counts a word `count` times more, and returns its number; -1 if there is no room for it. */
int32_t ms_lexicon_add(ms_lexicon *lexicon, ms_text word, int64_t count);

void ms_lexicon_free(ms_lexicon *lexicon);

#endif
