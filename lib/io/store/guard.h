/* Watching a library that parses a file for us, and may crash or loop for ever on a damaged one.
 * Nothing happens unless the program has called ms_file_guard_process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool ms_guard_is_on(void);

/* Around each use of the library, by one thread at a time. */
void ms_guard_enter(const char *library, const char *file_name);
void ms_guard_leave(void);

/* Says that the library has got so many more bytes of the file, and so is still making progress. */
void ms_guard_note_read(int64_t bytes);
