/* What the reader and the writer of word vectors agree on. */
#pragma once

#include "io/formats/bands.h"

#include <matslice/word_vectors.h>

#include <limits.h>
#include <stdio.h>

typedef struct {
    char text[PATH_MAX + 16];
} ms_word_list_path;

/* `path` ends in ".npy". */
static inline ms_word_list_path ms_word_list_beside(const char *path) {
    ms_word_list_path list;
    (void)snprintf(list.text, sizeof list.text, "%.*s.words.txt",
                   (int)(strlen(path) - strlen(".npy")), path);
    return list;
}

static inline bool ms_path_names_binary_vectors(const char *path) {
    return ms_path_ends_with(path, ".bin") || ms_path_ends_with(path, ".bin.gz");
}
