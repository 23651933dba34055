#include "axis/names.h"

#include "axis/selector.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/random.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Open addressing, at most half full. The seed keeps a file from choosing names that collide. */
typedef struct {
    uint64_t seed, mask;
    int64_t slots[]; /* 0 if empty, else a place plus 1, negated if the name occurs again */
} name_index;

typedef struct {
    pthread_mutex_t lock;
    ms_names_reader reader; /* until there is `all` */
    ms_names *all;
    int64_t read_count; /* of the names read in pieces so far */
} unread_names;

struct ms_names {
    atomic_llong owners;
    int64_t count;
    bool zero_based;
    _Atomic(name_index *) index; /* made by the first search */
    char *text;                  /* of a stored list, whose `items` are offsets into it */
    ms_names *stored;            /* of a selection, whose places in that are */
    ms_axis places;              /* a range, or else the `items` */
    unread_names *unread;
    int64_t items[];
};

ms_status ms_names_kind_check(ms_names_kind kind, ms_error *error) {
    return (unsigned)kind < MS_NAMES_KINDS
               ? MS_OK
               : ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a kind of names", (int)kind);
}

ms_status ms_names_check_count(const ms_names *names, int64_t length, ms_error *error) {
    if (names && names->count != length)
        return ms_fail(error, MS_ERROR_SHAPE, "there are %" PRId64 " names for an axis of %" PRId64,
                       names->count, length);
    return MS_OK;
}

static ms_names *allocate(int64_t count, int64_t item_count) {
    ms_names *made = malloc(sizeof *made + (size_t)ms_times(item_count, sizeof *made->items));
    if (made)
        *made = (ms_names){.owners = 1, .count = count};
    return made;
}

ms_status ms_names_of_text(char *text, int64_t bytes, ms_names **names, ms_error *error) {
    int64_t count = 0;
    for (int64_t k = 0; k < bytes; k++)
        count += text[k] == '\0';
    ms_names *made = allocate(count, count);
    if (!made) {
        free(text);
        return ms_fail_no_memory(error);
    }
    made->text = text;
    for (int64_t k = 0, offset = 0; k < count; k++, offset += (int64_t)strlen(text + offset) + 1)
        made->items[k] = offset;
    *names = made;
    return MS_OK;
}

ms_status ms_names_of_reader(ms_names_reader reader, int64_t count, ms_names **names,
                             ms_error *error) {
    ms_names *made = allocate(count, 0);
    if (!made || !(made->unread = malloc(sizeof *made->unread))) {
        free(made);
        reader.close(reader.state);
        return ms_fail_no_memory(error);
    }
    *made->unread = (unread_names){.lock = PTHREAD_MUTEX_INITIALIZER, .reader = reader};
    *names = made;
    return MS_OK;
}

ms_names *ms_names_share(const ms_names *names) {
    ms_names *shared = (ms_names *)names;
    if (shared)
        atomic_fetch_add_explicit(&shared->owners, 1, memory_order_relaxed);
    return shared;
}

void ms_names_destroy(ms_names *names) {
    while (names && atomic_fetch_sub(&names->owners, 1) == 1) {
        unread_names *unread = names->unread;
        ms_names *held = unread ? unread->all : names->stored;
        if (unread && !unread->all)
            unread->reader.close(unread->reader.state);
        free(unread);
        free(names->index);
        free(names->text);
        free(names);
        names = held;
    }
}

int64_t ms_names_count(const ms_names *names) {
    return names ? names->count : 0;
}

static const ms_names *base_of(const ms_names *names) {
    return names->stored ? names->stored : names;
}

const char *ms_names_get(const ms_names *names, int64_t index) {
    if (index < 0 || index >= ms_names_count(names))
        return NULL;
    const ms_names *stored = base_of(names);
    return stored->text +
           stored->items[names->stored ? ms_axis_given(&names->places, index) : index];
}

/* From a list that holds the names from `first` on of those that `places` counts. */
static ms_status select_places(const ms_names *names, const ms_axis *places, int64_t first,
                               ms_names **selected, ms_error *error) {
    if (ms_axis_is_run(places) && places->count == names->count) {
        *selected = ms_names_share(names);
        return MS_OK;
    }
    const ms_axis inner =
        names->stored ? names->places : ms_axis_range(0, names->count, names->count);
    const bool listed = places->list || inner.list;
    ms_names *made = allocate(places->count, listed ? places->count : 0);
    if (!made)
        return ms_fail_no_memory(error);
    made->zero_based = names->zero_based;
    made->stored = ms_names_share(base_of(names));
    made->places = ms_axis_compose(&inner, places, first, made->items);
    *selected = made;
    return MS_OK;
}

/* A look at a few rows of a large file reads just their names. Once such looks add up to an eighth
 * of the list, it is read whole and kept, so no name is read more than a few times on average. */
static ms_status take_unread(const ms_names *names, const ms_axis *places, ms_names **taken,
                             ms_error *error) {
    unread_names *unread = names->unread;
    const ms_names_reader *reader = &unread->reader;
    if (unread->all)
        return select_places(unread->all, places, 0, taken, error);
    const ms_axis span = ms_axis_span(places);
    unread->read_count += span.count;
    if (unread->read_count >= names->count / 8) {
        MS_TRY(reader->read(reader->state, 0, names->count, &unread->all, error));
        reader->close(reader->state);
        return select_places(unread->all, places, 0, taken, error);
    }
    ms_names *piece = NULL;
    MS_TRY(reader->read(reader->state, span.start, span.count, &piece, error));
    const ms_status status = select_places(piece, places, span.start, taken, error);
    ms_names_destroy(piece);
    return status;
}

ms_status ms_names_take(const ms_names *names, const ms_axis *places, ms_names **taken,
                        ms_error *error) {
    *taken = NULL;
    if (!names)
        return MS_OK;
    const ms_axis all = ms_axis_range(0, names->count, names->count);
    const ms_names *base = base_of(names);
    places = places ? places : &all;
    if (!base->unread)
        return select_places(names, places, 0, taken, error);
    ms_names *composed = NULL;
    MS_TRY(names->stored ? select_places(names, places, 0, &composed, error) : MS_OK);
    (void)pthread_mutex_lock(&base->unread->lock);
    const ms_status status = take_unread(base, composed ? &composed->places : places, taken, error);
    (void)pthread_mutex_unlock(&base->unread->lock);
    ms_names_destroy(composed);
    return status;
}

ms_status ms_names_take_later(const ms_names *names, const ms_axis *places, ms_names **taken,
                              ms_error *error) {
    enum { MOST_READ_AT_ONCE = 1 << 14 }; /* which takes a few milliseconds */
    return names && places && base_of(names)->count > MOST_READ_AT_ONCE
               ? select_places(names, places, 0, taken, error)
               : ms_names_take(names, places, taken, error);
}

ms_status ms_names_select(const ms_names *names, const ms_selector *selector, ms_names **selected,
                          ms_error *error) {
    MS_REQUIRE(selector, error);
    MS_REQUIRE(selected, error);
    *selected = NULL;
    if (!names)
        return MS_OK;
    ms_axis places;
    MS_TRY(ms_selector_places(selector, names->count, "name", &places, error));
    const ms_status status = ms_names_take(names, &places, selected, error);
    free((void *)places.list);
    return status;
}

static ms_status append_text(const ms_names *list, ms_buffer *text, bool *zero_based,
                             ms_error *error) {
    ms_names *read = NULL;
    MS_TRY(ms_names_take(list, NULL, &read, error));
    for (int64_t k = 0; k < ms_names_count(read); k++) {
        const char *name = ms_names_get(read, k);
        ms_buffer_add(text, name, (int64_t)strlen(name) + 1);
    }
    *zero_based &= ms_labels_are_zero_based(read);
    ms_names_destroy(read);
    return text->failed ? ms_fail_no_memory(error) : MS_OK;
}

ms_status ms_names_join(ms_names *const *lists, int64_t count, ms_names **joined, ms_error *error) {
    if (count == 1) {
        *joined = ms_names_share(lists[0]);
        return MS_OK;
    }
    ms_buffer text = {0};
    bool zero_based = true;
    for (int64_t k = 0; k < count; k++) {
        const ms_status status = append_text(lists[k], &text, &zero_based, error);
        if (status != MS_OK) {
            ms_buffer_free(&text);
            return status;
        }
    }
    MS_TRY(ms_names_of_text(text.data, text.bytes, joined, error));
    (*joined)->zero_based = zero_based;
    return MS_OK;
}

/* The slot that holds the name, or else the empty one where it belongs. */
static int64_t *probe(const ms_names *names, name_index *index, const char *name) {
    uint64_t hash = index->seed;
    for (const char *at = name; *at; at++)
        hash = (hash ^ (unsigned char)*at ^ hash >> 32) * 0x9e3779b97f4a7c15U;
    for (uint64_t k = ms_hash64(hash);; k++) {
        int64_t *slot = &index->slots[k & index->mask];
        if (*slot == 0 || strcmp(ms_names_get(names, llabs(*slot) - 1), name) == 0)
            return slot;
    }
}

/* Threads that race to make the index each make one, and all but the first discard theirs. */
static name_index *index_of(ms_names *names) {
    name_index *index = atomic_load(&names->index), *first = NULL;
    if (index)
        return index;
    const size_t slot_count = (size_t)2 << ms_bit_width(names->count);
    if (!(index = calloc(1, sizeof *index + slot_count * sizeof *index->slots)))
        return NULL;
    index->seed = ms_hash64((uintptr_t)index + (uint64_t)(1e9 * ms_now_seconds()));
    index->mask = slot_count - 1;
    for (int64_t k = 0; k < names->count; k++) {
        int64_t *slot = probe(names, index, ms_names_get(names, k));
        *slot = *slot ? -(k + 1) : k + 1;
    }
    if (atomic_compare_exchange_strong(&names->index, &first, index))
        return index;
    free(index);
    return first;
}

ms_status ms_names_place(const ms_names *names, const char *name, int64_t *place, ms_error *error) {
    name_index *index = index_of((ms_names *)names);
    if (!index)
        return ms_fail_no_memory(error);
    const int64_t slot = *probe(names, index, name);
    *place = slot > 0 ? slot - 1 : slot == 0 ? MS_NAME_MISSING : MS_NAME_REPEATED;
    return MS_OK;
}

ms_status ms_names_find(const ms_names *names, const char *const *wanted, int64_t count,
                        int64_t *indices, ms_error *error) {
    MS_REQUIRE(names, error);
    MS_REQUIRE(count == 0 || (wanted && indices), error);
    for (int64_t k = 0; k < count; k++) {
        MS_TRY(ms_names_place(names, wanted[k], &indices[k], error));
        if (indices[k] == MS_NAME_MISSING)
            return ms_fail(error, MS_ERROR_INDEX, "nothing on that axis is named '%.80s'",
                           wanted[k]);
        if (indices[k] == MS_NAME_REPEATED)
            return ms_fail(error, MS_ERROR_INDEX, "several are named '%.80s': select by index",
                           wanted[k]);
    }
    return MS_OK;
}

bool ms_names_are_numbering(const ms_names *names) {
    char number[24];
    for (int64_t k = 0; k < ms_names_count(names); k++) {
        (void)snprintf(number, sizeof number, "%" PRId64, k);
        if (strcmp(ms_names_get(names, k), number) != 0)
            return false;
    }
    return true;
}

void ms_labels_mark_zero_based(ms_names *labels) {
    labels->zero_based = true;
}

bool ms_labels_are_zero_based(const ms_names *labels) {
    return labels && labels->zero_based;
}
