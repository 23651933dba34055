/* What the benchmark was asked to do. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>

typedef struct {
    double scale;
    bool all_on_cpu, once;
    char **patterns;
    int pattern_count;
} settings;

static inline bool is_asked_for(const settings *given, const char *group, const char *name) {
    bool asked = given->pattern_count == 0;
    for (int k = 0; k < given->pattern_count; k++)
        asked |=
            fnmatch(given->patterns[k], name, 0) == 0 || fnmatch(given->patterns[k], group, 0) == 0;
    return asked;
}
