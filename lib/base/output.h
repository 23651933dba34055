/* Output files that appear whole or not at all. */
#ifndef MS_BASE_OUTPUT_H
#define MS_BASE_OUTPUT_H

#include <matslice/status.h>

#include <stdbool.h>
#include <stddef.h>

typedef struct ms_output ms_output;

/* Starts a file that will replace `path`, or the file that it links to. A device or a pipe is
 * written directly, and "-" is standard output. */
ms_status ms_output_open(const char *path, ms_output **output, ms_error *error);

/* Not buffered. */
ms_status ms_output_write(ms_output *output, const void *data, size_t bytes, ms_error *error);

/* Whether the output is written directly, and so is no file of ours. */
bool ms_output_is_stream(const ms_output *output);

/* For a library that opens files itself: gives the unfinished file, which is no stream, a hidden
 * name. That is valid until the output is closed. */
ms_status ms_output_expose(ms_output *output, const char **path, ms_error *error);

/* Ends the output and frees it. If `status` is MS_OK the file takes its place; otherwise it is
 * discarded. Returns the first failure. */
ms_status ms_output_close(ms_output *output, ms_status status, ms_error *error);

#endif
