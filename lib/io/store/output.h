/* Output files and folders that appear whole or not at all. */
#pragma once

#include "io/store/inputs.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ms_output ms_output;

/* Whether it names a device, a pipe or an open descriptor, as "-" and /dev/fd/3 do. */
bool ms_path_is_stream(const char *path);

/* Starts a file that will replace `path`, or the file that it links to. A stream is written
 * directly. It refuses to replace an input that held some other content. */
ms_status ms_output_open(const char *path, ms_content content, ms_output **output, ms_error *error);

/* The same for a folder, which is made of parts. It replaces whatever is at `path`, and deletes all
 * that is in an old folder: the caller sees to it that nothing is lost. */
ms_status ms_output_open_folder(const char *path, ms_content content, ms_output **output,
                                ms_error *error);

bool ms_output_is_folder(const ms_output *output);

/* Starts a file that belongs to an output other than a stream, and if it is large holds a
 * descriptor until that is closed. It will lie in a folder under `name`, which may have slashes.
 * The parts of a file are only scratch. */
ms_status ms_output_add_part(ms_output *output, const char *name, ms_output **part,
                             ms_error *error);

typedef ms_status ms_part_callback(const char *name, int descriptor, void *state, ms_error *error);

/* Discards each part once the callback has had it. */
ms_status ms_output_take_parts(ms_output *output, ms_part_callback *callback, void *state,
                               ms_error *error);

/* Not buffered. A terminal gets '?' for what is not printable, but for tabs and line feeds. */
ms_status ms_output_write(ms_output *output, const void *data, size_t bytes, ms_error *error);

/* Whether the output is written directly, and so is no file of ours. */
bool ms_output_is_stream(const ms_output *output);

/* Sets room aside for a file of this size, so that one which cannot fit is refused at once. It may
 * be called again as the file grows. What is not used is given back. A stream needs none. */
ms_status ms_output_reserve(ms_output *output, int64_t bytes, ms_error *error);

/* For a library that opens files itself: a link to the unfinished file, which may have no name. It
 * is valid until the output is closed. */
const char *ms_output_link(const ms_output *output);

/* Ends the output and frees it. If `status` is MS_OK the file takes its place, now or at the end of
 * ms_write_together; otherwise it is discarded. Returns the first failure. */
ms_status ms_output_close(ms_output *output, ms_status status, ms_error *error);
