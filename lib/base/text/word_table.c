#include "base/text/word_table.h"

#include <stdlib.h>

enum { FEWEST_SLOTS = 1 << 10 };

/* FNV-1a, with the upper half folded in because the lowest bits choose the slot. */
static uint32_t hash_of(ms_text word) {
    uint64_t hash = 0xcbf29ce484222325U;
    for (const char *at = word.begin; at < word.end; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
    return (uint32_t)(hash ^ hash >> 32);
}

/* The slot that holds the word, or else the empty one where it belongs. */
static ms_word_table_slot *probe(const ms_word_table *word_table, ms_text word, uint32_t hash) {
    for (int64_t k = hash;; k++) {
        ms_word_table_slot *slot = &word_table->slots[k & (word_table->slot_count - 1)];
        if (slot->successor == 0)
            return slot;
        if (slot->hash != hash)
            continue;
        const ms_text held = ms_word_table_word(word_table, slot->successor - 1);
        if (ms_text_length(held) == ms_text_length(word) &&
            memcmp(held.begin, word.begin, (size_t)ms_text_length(word)) == 0)
            return slot;
    }
}

static bool grow(ms_word_table *word_table) {
    const int64_t count = ms_max(2 * word_table->slot_count, FEWEST_SLOTS);
    ms_word_table_slot *slots = count <= INT32_MAX ? calloc((size_t)count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (int64_t old = 0; old < word_table->slot_count; old++) {
        if (word_table->slots[old].successor == 0)
            continue;
        int64_t k = word_table->slots[old].hash;
        while (slots[k & (count - 1)].successor != 0)
            k++;
        slots[k & (count - 1)] = word_table->slots[old];
    }
    free(word_table->slots);
    word_table->slots = slots;
    word_table->slot_count = count;
    return true;
}

int32_t ms_word_table_find(const ms_word_table *word_table, ms_text word) {
    return word_table->slots ? probe(word_table, word, hash_of(word))->successor - 1 : -1;
}

int32_t ms_word_table_add(ms_word_table *word_table, ms_text word, int64_t count) {
    if (word_table->words >= word_table->slot_count / 2 && !grow(word_table))
        return -1;
    const uint32_t hash = hash_of(word);
    ms_word_table_slot *slot = probe(word_table, word, hash);
    if (slot->successor == 0) {
        const ms_word_entry entry = {word_table->letters.bytes, ms_text_length(word), 0};
        ms_buffer_add(&word_table->letters, word.begin, entry.length);
        ms_buffer_add(&word_table->entries, &entry, sizeof entry);
        if (word_table->letters.failed || word_table->entries.failed)
            return -1;
        *slot = (ms_word_table_slot){hash, ++word_table->words};
    }
    ms_word_table_entry(word_table, slot->successor - 1)->count += count;
    return slot->successor - 1;
}

void ms_word_table_free(ms_word_table *word_table) {
    ms_buffer_free(&word_table->letters);
    ms_buffer_free(&word_table->entries);
    free(word_table->slots);
    *word_table = (ms_word_table){0};
}
