#include "apps/cbow/lexicon.h"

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
static ms_lexicon_slot *probe(const ms_lexicon *lexicon, ms_text word, uint32_t hash) {
    for (int64_t k = hash;; k++) {
        ms_lexicon_slot *slot = &lexicon->slots[k & (lexicon->slot_count - 1)];
        if (slot->successor == 0)
            return slot;
        if (slot->hash != hash)
            continue;
        const ms_text held = ms_lexicon_word(lexicon, slot->successor - 1);
        if (ms_text_length(held) == ms_text_length(word) &&
            memcmp(held.begin, word.begin, (size_t)ms_text_length(word)) == 0)
            return slot;
    }
}

static bool grow(ms_lexicon *lexicon) {
    const int64_t count = ms_max(2 * lexicon->slot_count, FEWEST_SLOTS);
    ms_lexicon_slot *slots = count <= INT32_MAX ? calloc((size_t)count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    for (int64_t old = 0; old < lexicon->slot_count; old++) {
        if (lexicon->slots[old].successor == 0)
            continue;
        int64_t k = lexicon->slots[old].hash;
        while (slots[k & (count - 1)].successor != 0)
            k++;
        slots[k & (count - 1)] = lexicon->slots[old];
    }
    free(lexicon->slots);
    lexicon->slots = slots;
    lexicon->slot_count = count;
    return true;
}

int32_t ms_lexicon_find(const ms_lexicon *lexicon, ms_text word) {
    return lexicon->slots ? probe(lexicon, word, hash_of(word))->successor - 1 : -1;
}

int32_t ms_lexicon_add(ms_lexicon *lexicon, ms_text word, int64_t count) {
    if (lexicon->words >= lexicon->slot_count / 2 && !grow(lexicon))
        return -1;
    const uint32_t hash = hash_of(word);
    ms_lexicon_slot *slot = probe(lexicon, word, hash);
    if (slot->successor == 0) {
        const ms_lexeme entry = {lexicon->letters.bytes, ms_text_length(word), 0};
        ms_heap_add(&lexicon->letters, word.begin, entry.length);
        ms_heap_add(&lexicon->lexemes, &entry, sizeof entry);
        if (lexicon->letters.failed || lexicon->lexemes.failed)
            return -1;
        *slot = (ms_lexicon_slot){hash, ++lexicon->words};
    }
    ms_lexicon_entry(lexicon, slot->successor - 1)->count += count;
    return slot->successor - 1;
}

void ms_lexicon_free(ms_lexicon *lexicon) {
    ms_heap_free(&lexicon->letters);
    ms_heap_free(&lexicon->lexemes);
    free(lexicon->slots);
    *lexicon = (ms_lexicon){0};
}
