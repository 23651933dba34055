/* Telling text from what would break JSON or steer a terminal. */
#pragma once

#include <stddef.h>

/* The length of the character that the text, which is not empty, begins with; 0 if it is
 * malformed. */
size_t ms_utf8_length(const char *text, size_t bytes);

/* The same, but 0 for a control character too. */
size_t ms_printable_length(const char *text, size_t bytes);

/* Puts '?' for each byte that is neither part of a printable character nor in `allowed`. */
void ms_make_printable(char *text, size_t bytes, const char *allowed);
