#include "io/names.h"

#include "io/sink.h"

void ms_heap_add_name(ms_heap *heap, ms_text name) {
    ms_heap_add_utf8(heap, ms_text_take_until(&name, '\0'));
    ms_heap_add_char(heap, '\0');
}

ms_status ms_names_adopt(ms_heap *heap, ms_names **names, ms_error *error) {
    const ms_heap taken = *heap;
    if (taken.failed)
        ms_heap_free(heap);
    *heap = (ms_heap){0};
    return taken.failed ? ms_fail_no_memory(error)
                        : ms_names_of_text(taken.data, taken.bytes, names, error);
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
    ms_status status = ms_text_load(path, MS_CONTENT_NAMES, &bytes, error);
    if (status == MS_OK) {
        for (ms_text rest = ms_text_in(&bytes); !ms_text_is_empty(rest);) {
            ms_text line = ms_text_take_until(&rest, '\n');
            while (line.end > line.begin && line.end[-1] == '\r')
                line.end--;
            ms_heap_add_name(&heap, line);
        }
    }
    status = ms_bytes_close(&bytes, status, error);
    if (status == MS_OK)
        status = ms_names_adopt(&heap, names, error);
    ms_heap_free(&heap);
    return ms_blame_file(path, status, error);
}

ms_status ms_names_write(const ms_names *names, const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    ms_sink sink;
    MS_TRY(ms_sink_open(path, MS_CONTENT_NAMES, &sink, error));
    ms_heap lines = {0};
    for (int64_t k = 0; k < ms_names_count(names); k++) {
        ms_heap_add_text(&lines, ms_names_get(names, k));
        ms_heap_add_char(&lines, '\n');
    }
    return ms_sink_close(&sink, ms_sink_drain(&sink, &lines, error), error);
}
