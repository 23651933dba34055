/* Output files that appear whole or not at all. */
#ifndef MS_BASE_OUTPUT_H
#define MS_BASE_OUTPUT_H

#include <matslice/status.h>

#include <stddef.h>

typedef struct ms_output ms_output;

/* Starts a file that will replace `path`, or the file that it links to. A device or a pipe is
 * written directly, and "-" is standard output. */
ms_status ms_output_open(const char *path, ms_output **output, ms_error *error);

/* Not buffered. */
ms_status ms_output_write(ms_output *output, const void *data, size_t bytes, ms_error *error);

/* The unfinished file, open for reading and writing, for a library that must seek in it; -1 if the
 * output is written directly. */
int ms_output_descriptor(const ms_output *output);

/* Ends the output and frees it. If `status` is MS_OK the file takes its place; otherwise it is
 * discarded. Returns the first failure. */
ms_status ms_output_close(ms_output *output, ms_status status, ms_error *error);

#endif
