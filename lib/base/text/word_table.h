/* A set of words, numbered in the order of their arrival, each with a count. */
#pragma once

#include "base/buffer.h"
#include "base/text/span.h"

typedef struct {
    int64_t start, length; /* in the letters */
    int64_t count;
} ms_word_entry;

typedef struct {
    uint32_t hash;
    int32_t successor; /* the word's number plus one; 0 if the slot is empty */
} ms_word_table_slot;

/* All zeros is empty. */
typedef struct {
    ms_buffer letters, entries;
    ms_word_table_slot *slots;
    int64_t slot_count; /* a power of two, and at least twice the words */
    int32_t words;
} ms_word_table;

static inline ms_word_entry *ms_word_table_entry(const ms_word_table *word_table, int32_t number) {
    return (ms_word_entry *)word_table->entries.data + number;
}

/* Valid until a word is added. */
static inline ms_text ms_word_table_word(const ms_word_table *word_table, int32_t number) {
    const ms_word_entry *entry = ms_word_table_entry(word_table, number);
    const char *begin = word_table->letters.data + entry->start;
    return (ms_text){begin, begin + entry->length};
}

/* The word's number, or -1. */
int32_t ms_word_table_find(const ms_word_table *word_table, ms_text word);

/* Counts a word `count` times more, and returns its number; -1 if there is no room for it. */
int32_t ms_word_table_add(ms_word_table *word_table, ms_text word, int64_t count);

void ms_word_table_free(ms_word_table *word_table);
