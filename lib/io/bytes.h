/* All the bytes of a file, decompressed. */
#ifndef MS_IO_BYTES_H
#define MS_IO_BYTES_H

#include "base/error.h"
#include "io/heap.h"

/* All zeros is empty. */
typedef struct {
    const char *data;
    int64_t size;
    int64_t stored_size; /* as it was read */
    ms_heap own;         /* holds the data, or else */
    void *mapping;       /* the file is mapped */
    int64_t mapping_bytes;
} ms_bytes_in;

/* "-" is standard input. The caller frees the bytes even if this fails. */
ms_status ms_bytes_load(const char *path, ms_bytes_in *bytes, ms_error *error);

/* Replaces the bytes by the contents of a heap, which it takes over. */
ms_status ms_bytes_adopt(ms_bytes_in *bytes, ms_heap *heap, ms_error *error);

void ms_bytes_free(ms_bytes_in *bytes);

bool ms_bytes_begin_with(const ms_bytes_in *bytes, const char *magic);

/* Puts a file's name before the message of a failure. Returns `status`. */
ms_status ms_blame_file(const char *path, ms_status status, ms_error *error);

/* The error for errno. */
ms_status ms_fail_to_read(ms_error *error);

/* The error for something that was left out of the build. */
ms_status ms_fail_without(ms_error *error, const char *what, const char *package);

#endif
