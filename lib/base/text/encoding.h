/* Text in other encodings than UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/text/span.h"

/* Adds text in another encoding, or nothing if that fails. The names are iconv's. */
bool ms_buffer_add_recoded(ms_buffer *buffer, ms_text text, const char *encoding,
                           const char *wanted);

/* Adds text as UTF-8; what is not that already is taken for Windows-1252. */
void ms_buffer_add_utf8(ms_buffer *buffer, ms_text text);
