/* Building JSON with json-c, with one check for lack of memory at the end. */
#pragma once

#include <matslice/status.h>

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* An object or an array in a document. Adding to a node that could not be made does nothing. */
typedef struct {
    json_object *value;
    bool *failed; /* the document's */
} ms_json;

/* Starts a document, which ms_json_finish ends. */
ms_json ms_json_start(bool *failed);

/* `key` is static, and NULL in an array. Empty text and negative numbers become null. */
ms_json ms_json_add_object(ms_json parent, const char *key);
ms_json ms_json_add_array(ms_json parent, const char *key);
void ms_json_add_text(ms_json parent, const char *key, const char *text);
void ms_json_add_count(ms_json parent, const char *key, int64_t count);
void ms_json_add_real(ms_json parent, const char *key, double real);

/* Frees the document and gives its text, which the caller frees: indented lines, or else a part of
 * one line. */
ms_status ms_json_finish(ms_json document, bool indented, char **text, ms_error *error);
