#include "io/text/names.h"

void ms_buffer_add_name(ms_buffer *buffer, ms_text name) {
    ms_buffer_add_utf8(buffer, ms_text_take_until(&name, '\0'));
    ms_buffer_add_char(buffer, '\0');
}

ms_status ms_names_adopt(ms_buffer *buffer, ms_names **names, ms_error *error) {
    const ms_buffer taken = *buffer;
    if (taken.failed)
        ms_buffer_free(buffer);
    *buffer = (ms_buffer){0};
    return taken.failed ? ms_fail_no_memory(error)
                        : ms_names_of_text(taken.data, taken.bytes, names, error);
}

ms_status ms_names_create(const char *const *strings, int64_t count, ms_names **names,
                          ms_error *error) {
    MS_REQUIRE(names, error);
    for (int64_t k = 0; k < count; k++)
        MS_REQUIRE(strings && strings[k], error);
    ms_buffer buffer = {0};
    for (int64_t k = 0; k < count; k++)
        ms_buffer_add_name(&buffer, ms_text_of(strings[k]));
    return ms_names_adopt(&buffer, names, error);
}
