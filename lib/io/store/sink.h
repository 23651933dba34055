/* Where a writer's bytes go: an output file, through gzip if its name asks for that. */
#pragma once

#include "io/store/bytes.h"
#include "io/store/output.h"

typedef struct {
    ms_output *output;
    void *compressor; /* or NULL */
} ms_sink;

bool ms_path_ends_with(const char *path, const char *ending);

ms_status ms_sink_open(const char *path, ms_content content, ms_sink *sink, ms_error *error);

/* As ms_output_reserve, for what will be written at the least; nothing if that is compressed. */
ms_status ms_sink_reserve(ms_sink *sink, int64_t bytes, ms_error *error);

ms_status ms_sink_write(ms_sink *sink, const void *data, int64_t bytes, ms_error *error);

/* Writes a buffer and frees it. */
ms_status ms_sink_drain(ms_sink *sink, ms_buffer *buffer, ms_error *error);

/* As ms_output_close. */
ms_status ms_sink_close(ms_sink *sink, ms_status status, ms_error *error);
