#include "io/names.h"

#include "base/selector.h"
#include "io/sink.h"

#include <stdlib.h>

struct ms_names {
    int64_t count;
    char *storage;
    const char *strings[];
};

void ms_heap_add_name(ms_heap *heap, ms_text name) {
    ms_heap_add_utf8(heap, ms_text_take_until(&name, '\0'));
    ms_heap_add_char(heap, '\0');
}

ms_status ms_names_adopt(ms_heap *heap, ms_names **names, ms_error *error) {
    int64_t count = 0;
    for (int64_t k = 0; k < heap->bytes; k++)
        count += heap->data[k] == '\0';
    ms_names *made =
        heap->failed ? NULL : malloc(sizeof *made + (size_t)count * sizeof *made->strings);
    if (!made) {
        ms_heap_free(heap);
        return ms_fail_no_memory(error);
    }
    made->count = count;
    made->storage = heap->data;
    const char *next = heap->data;
    for (int64_t k = 0; k < count; k++, next += strlen(next) + 1)
        made->strings[k] = next;
    *heap = (ms_heap){0};
    *names = made;
    return MS_OK;
}

ms_status ms_names_create(const char *const *strings, int64_t count, ms_names **names,
                          ms_error *error) {
    MS_REQUIRE(names, error);
    for (int64_t k = 0; k < count; k++)
        MS_REQUIRE(strings && strings[k], error);
    ms_heap heap = {0};
    for (int64_t k = 0; k < count; k++)
        ms_heap_add_name(&heap, ms_text_of(strings[k]));
    return ms_names_adopt(&heap, names, error);
}

ms_status ms_names_read(const char *path, ms_names **names, ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(names, error);
    ms_bytes_in bytes;
    ms_heap heap = {0};
    ms_status status = ms_text_load(path, &bytes, error);
    if (status == MS_OK) {
        for (ms_text rest = ms_text_in(&bytes); !ms_text_is_empty(rest);) {
            ms_text line = ms_text_take_until(&rest, '\n');
            while (line.end > line.begin && line.end[-1] == '\r')
                line.end--;
            ms_heap_add_name(&heap, line);
        }
        status = ms_names_adopt(&heap, names, error);
    }
    ms_bytes_free(&bytes);
    return ms_blame_file(path, status, error);
}

void ms_heap_add_lines(ms_heap *heap, const ms_names *names) {
    for (int64_t k = 0; k < ms_names_count(names); k++) {
        ms_heap_add_text(heap, names->strings[k]);
        ms_heap_add_char(heap, '\n');
    }
}

ms_status ms_names_write(const ms_names *names, const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    ms_sink sink;
    MS_TRY(ms_sink_open(path, &sink, error));
    ms_heap lines = {0};
    ms_heap_add_lines(&lines, names);
    return ms_sink_close(&sink, ms_sink_drain(&sink, &lines, error), error);
}

void ms_names_destroy(ms_names *names) {
    if (names)
        free(names->storage);
    free(names);
}

int64_t ms_names_count(const ms_names *names) {
    return names ? names->count : 0;
}

const char *ms_names_get(const ms_names *names, int64_t index) {
    return index >= 0 && index < ms_names_count(names) ? names->strings[index] : NULL;
}

ms_status ms_names_select(const ms_names *names, const ms_selector *selector, ms_names **selected,
                          ms_error *error) {
    MS_REQUIRE(selector, error);
    MS_REQUIRE(selected, error);
    *selected = NULL;
    if (!names)
        return MS_OK;
    ms_axis axis;
    ms_heap list = {0}, heap = {0};
    ms_status status = ms_selector_axis(selector, names->count, "name", &axis, error);
    if (status == MS_OK && (selector->kind == MS_SELECT_LIST || selector->kind == MS_SELECT_MASK)) {
        if (selector->items.location != MS_HOST)
            return ms_fail(error, MS_ERROR_ARGUMENT, "names are selected by items on the host");
        axis.count = ms_items_count(selector);
        axis.list_width = sizeof(int64_t);
        axis.list = ms_heap_resize(&list, axis.count, axis.list_width);
        status = axis.list ? ms_items_resolve(selector, names->count, "name", list.data,
                                              axis.list_width, error)
                           : ms_fail_no_memory(error);
    }
    for (int64_t k = 0; status == MS_OK && k < axis.count; k++) {
        const char *name = names->strings[ms_axis_given(&axis, k)];
        ms_heap_add(&heap, name, (int64_t)strlen(name) + 1);
    }
    ms_heap_free(&list);
    return status == MS_OK ? ms_names_adopt(&heap, selected, error) : status;
}

/* Items point into a list's `strings`, so that they know their place. */
typedef const char *const *place;

static int compare_places(const void *a, const void *b) {
    return strcmp(**(const place *)a, **(const place *)b);
}

ms_status ms_names_find(const ms_names *names, const char *const *wanted, int64_t count,
                        int64_t *indices, ms_error *error) {
    MS_REQUIRE(names, error);
    MS_REQUIRE(count == 0 || (wanted && indices), error);
    place *sorted = malloc((size_t)(names->count + 1) * sizeof *sorted);
    if (!sorted)
        return ms_fail_no_memory(error);
    for (int64_t k = 0; k < names->count; k++)
        sorted[k] = &names->strings[k];
    qsort(sorted, (size_t)names->count, sizeof *sorted, compare_places);
    ms_status status = MS_OK;
    for (int64_t k = 0; k < count && status == MS_OK; k++) {
        const place key = &wanted[k];
        const place *found =
            bsearch(&key, sorted, (size_t)names->count, sizeof *sorted, compare_places);
        if (!found)
            status = ms_fail(error, MS_ERROR_INDEX, "none is named '%.80s'", wanted[k]);
        else if ((found > sorted && compare_places(found - 1, found) == 0) ||
                 (found + 1 < sorted + names->count && compare_places(found + 1, found) == 0))
            status = ms_fail(error, MS_ERROR_INDEX, "several are named '%.80s': select by index",
                             wanted[k]);
        else
            indices[k] = *found - names->strings;
    }
    free(sorted);
    return status;
}
