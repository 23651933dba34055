#include "table/column.h"

#include "axis/selector.h"
#include "base/options.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct ms_unread_column {
    pthread_mutex_t lock;
    ms_column_reader reader; /* until there is `all` */
    _Atomic(ms_column *) all;
    int64_t read_count; /* of the items read in pieces so far */
} unread_column;

static bool fill(ms_buffer *buffer, int64_t count, int width, int byte) {
    return ms_buffer_resize(buffer, count, width) &&
           memset(buffer->data, byte, (size_t)buffer->bytes);
}

ms_status ms_column_begin(ms_column_kind kind, int width, int64_t count, ms_column **column,
                          ms_error *error) {
    ms_column *made = malloc(sizeof *made);
    if (!made)
        return ms_fail_no_memory(error);
    const bool numbers = kind != MS_BOOLEANS && kind != MS_STRINGS;
    *made = (ms_column){.owners = 1, .count = count, .kind = kind, .width = numbers ? width : 0};
    (void)fill(&made->values, kind == MS_BOOLEANS ? ms_divide_up(count, 8) : count,
               kind == MS_BOOLEANS ? 1 : made->width, 0);
    if (kind == MS_STRINGS)
        (void)fill(&made->offsets, count + 1, sizeof(int64_t), 0);
    return ms_column_end(made, MS_OK, column, error);
}

bool ms_column_make_nullable(ms_column *column) {
    return column->valid.data || fill(&column->valid, ms_divide_up(column->count, 8), 1, 0xFF);
}

void ms_column_set_missing(ms_column *column, int64_t k) {
    if (ms_column_make_nullable(column))
        ms_bit_set(column->valid.data, k, false);
    if (column->categories)
        ms_bits_store(column->values.data, column->width, k, UINT64_MAX);
}

ms_status ms_column_set_categories(ms_column *column, const ms_column *categories, bool ordered,
                                   ms_error *error) {
    if (column->kind != MS_SIGNED || categories->categories)
        return ms_fail(error, MS_ERROR_TYPE,
                       "codes are signed integers, and their categories are plain values");
    column->categories = ms_column_share(categories);
    column->ordered = ordered;
    for (int64_t k = 0; k < column->count; k++) {
        const int64_t code = ms_column_has(column, k) ? ms_column_integer(column, k) : -1;
        if (code < -1 || code >= categories->count)
            return ms_fail(error, MS_ERROR_INDEX,
                           "the code %" PRId64 " is outside its %" PRId64 " categories", code,
                           categories->count);
        if (code < 0)
            ms_column_set_missing(column, k);
    }
    return MS_OK;
}

ms_status ms_column_end(ms_column *column, ms_status status, ms_column **result, ms_error *error) {
    if (status == MS_OK &&
        (column->values.failed || column->offsets.failed || column->valid.failed))
        status = ms_fail_no_memory(error);
    if (status == MS_OK)
        *result = column;
    else
        ms_column_destroy(column);
    return status;
}

ms_status ms_column_of_reader(ms_column_reader reader, int64_t count, ms_column **column,
                              ms_error *error) {
    ms_column *made = malloc(sizeof *made);
    unread_column *unread = made ? malloc(sizeof *unread) : NULL;
    if (!unread) {
        free(made);
        reader.close(reader.state);
        return ms_fail_no_memory(error);
    }
    *unread = (unread_column){.lock = PTHREAD_MUTEX_INITIALIZER, .reader = reader};
    *made = (ms_column){.owners = 1, .count = count, .unread = unread};
    *column = made;
    return MS_OK;
}

ms_column *ms_column_share(const ms_column *column) {
    ms_column *shared = (ms_column *)column;
    if (shared)
        atomic_fetch_add_explicit(&shared->owners, 1, memory_order_relaxed);
    return shared;
}

void ms_column_destroy(ms_column *column) {
    while (column && atomic_fetch_sub(&column->owners, 1) == 1) {
        unread_column *unread = column->unread;
        ms_column *held = unread ? unread->all : column->categories;
        if (unread && !held)
            unread->reader.close(unread->reader.state);
        ms_buffer_free(&column->values);
        ms_buffer_free(&column->offsets);
        ms_buffer_free(&column->valid);
        free(unread);
        free(column);
        column = held;
    }
}

static void copy_item(const ms_column *from, int64_t place, ms_column *to, int64_t k) {
    if (from->kind == MS_STRINGS) {
        const ms_text text = ms_column_string(from, place);
        ms_buffer_add(&to->values, text.begin, ms_text_length(text));
    } else if (from->kind == MS_BOOLEANS) {
        ms_bit_set(to->values.data, k, ms_bit(from->values.data, place));
    } else {
        ms_bits_store(to->values.data, to->width, k,
                      ms_bits_load(from->values.data, from->width, place));
    }
}

/* From a stored column that holds the items from `first` on of those that `places` counts. */
static ms_status gather(const ms_column *from, const ms_axis *places, int64_t first,
                        ms_column **taken, ms_error *error) {
    if (ms_axis_is_run(places) && places->count == from->count) {
        *taken = ms_column_share(from);
        return MS_OK;
    }
    ms_column *to = NULL;
    MS_TRY(ms_column_begin(from->kind, from->width, places->count, &to, error));
    to->categories = ms_column_share(from->categories);
    to->ordered = from->ordered;
    if (from->valid.data)
        (void)ms_column_make_nullable(to);
    for (int64_t k = 0; k < places->count; k++) {
        const int64_t place = ms_axis_given(places, k) - first;
        if (place >= 0 && ms_column_has(from, place))
            copy_item(from, place, to, k);
        else
            ms_column_set_missing(to, k);
        if (to->kind == MS_STRINGS)
            ms_column_close_string(to, k);
    }
    return ms_column_end(to, MS_OK, taken, error);
}

/* As for names, a few rows are read alone until such reads add up to an eighth of the column. */
static ms_status take_unread(const ms_column *column, const ms_axis *places, ms_column **taken,
                             ms_error *error) {
    unread_column *unread = column->unread;
    const ms_column_reader *reader = &unread->reader;
    if (unread->all)
        return gather(unread->all, places, 0, taken, error);
    const ms_axis span = ms_axis_span(places);
    unread->read_count += span.count;
    const bool whole = reader->only_whole || unread->read_count >= column->count / 8;
    const int64_t first = whole ? 0 : span.start;
    ms_column *read = NULL;
    MS_TRY(reader->read(reader->state, first, whole ? column->count : span.count, &read, error));
    if (whole) {
        unread->all = ms_column_share(read);
        reader->close(reader->state);
    }
    const ms_status status = gather(read, places, first, taken, error);
    ms_column_destroy(read);
    return status;
}

ms_status ms_column_take(const ms_column *column, const ms_axis *places, ms_column **taken,
                         ms_error *error) {
    const ms_axis all = ms_axis_range(0, column->count, column->count);
    if (!column->unread)
        return gather(column, places ? places : &all, 0, taken, error);
    (void)pthread_mutex_lock(&column->unread->lock);
    const ms_status status = take_unread(column, places ? places : &all, taken, error);
    (void)pthread_mutex_unlock(&column->unread->lock);
    return status;
}

ms_status ms_column_read_once(const ms_column *column, ms_column **read, ms_error *error) {
    unread_column *unread = column->unread;
    if (!unread)
        return ms_column_take(column, NULL, read, error);
    (void)pthread_mutex_lock(&unread->lock);
    *read = ms_column_share(unread->all);
    const ms_status status =
        *read ? MS_OK : unread->reader.read(unread->reader.state, 0, column->count, read, error);
    (void)pthread_mutex_unlock(&unread->lock);
    return status;
}

int64_t ms_column_cost(const ms_column *column) {
    return column->unread && !column->unread->all ? column->unread->reader.cost : 0;
}

ms_status ms_column_select(const ms_column *column, const ms_selector *selector,
                           ms_column **selected, ms_error *error) {
    MS_REQUIRE(column, error);
    MS_REQUIRE(selector, error);
    MS_REQUIRE(selected, error);
    ms_axis places;
    MS_TRY(ms_selector_places(selector, column->count, "row", &places, error));
    const ms_status status = ms_column_take(column, &places, selected, error);
    free((void *)places.list);
    return status;
}

ms_status ms_column_describe(const ms_column *column, ms_column_info *info, ms_error *error) {
    MS_REQUIRE(column, error);
    MS_REQUIRE(info, error);
    const ms_column_info ours = {.count = column->count,
                                 .kind = column->kind,
                                 .width = column->width,
                                 .values = column->values.data,
                                 .offsets = (const int64_t *)column->offsets.data,
                                 .valid = (const uint8_t *)column->valid.data,
                                 .categories = column->categories,
                                 .ordered = column->ordered};
    return ms_info_write(info, &ours, sizeof ours, error);
}
