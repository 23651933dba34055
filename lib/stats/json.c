#include "stats/json.h"

#include "base/error.h"

#include <math.h>
#include <stdio.h>

ms_json ms_json_start(bool *failed) {
    json_object *value = json_object_new_object();
    *failed = !value;
    return (ms_json){value, failed};
}

/* Takes over the value, for which NULL is JSON's null. */
static bool attach(ms_json parent, const char *key, json_object *value) {
    const bool attached =
        parent.value && 0 == (key ? json_object_object_add_ex(parent.value, key, value,
                                                              JSON_C_OBJECT_KEY_IS_CONSTANT)
                                  : json_object_array_add(parent.value, value));
    if (!attached) {
        json_object_put(value);
        *parent.failed = true;
    }
    return attached;
}

/* Takes over a new value, which is NULL if there was no memory for it. */
static ms_json add(ms_json parent, const char *key, json_object *value) {
    *parent.failed |= !value;
    return (ms_json){attach(parent, key, value) ? value : NULL, parent.failed};
}

ms_json ms_json_add_object(ms_json parent, const char *key) {
    return add(parent, key, json_object_new_object());
}

ms_json ms_json_add_array(ms_json parent, const char *key) {
    return add(parent, key, json_object_new_array());
}

void ms_json_add_text(ms_json parent, const char *key, const char *text) {
    if (*text)
        add(parent, key, json_object_new_string(text));
    else
        attach(parent, key, NULL);
}

void ms_json_add_count(ms_json parent, const char *key, int64_t count) {
    if (count >= 0)
        add(parent, key, json_object_new_int64(count));
    else
        attach(parent, key, NULL);
}

void ms_json_add_real(ms_json parent, const char *key, double real) {
    if (real < 0 || !isfinite(real)) {
        attach(parent, key, NULL);
        return;
    }
    /* Enough digits for the nanoseconds of a day, and few enough to print 0.1 + 0.2 as 0.3. */
    json_object *value = add(parent, key, json_object_new_double(real)).value;
    if (value)
        json_object_set_serializer(value, json_object_double_to_json_string, "%.14g", NULL);
}

ms_status ms_json_finish(ms_json document, bool indented, char **text, ms_error *error) {
    const int flags = JSON_C_TO_STRING_NOSLASHESCAPE |
                      (indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0);
    const char *json =
        *document.failed ? NULL : json_object_to_json_string_ext(document.value, flags);
    char *copy = NULL;
    const bool made = json && asprintf(&copy, "%s%s", json, indented ? "\n" : "") >= 0;
    json_object_put(document.value);
    if (!made)
        return ms_fail_no_memory(error);
    *text = copy;
    return MS_OK;
}
