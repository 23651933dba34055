/* The group `color`. */
#ifndef BENCH_COLOR_H
#define BENCH_COLOR_H

#include "settings.h"

/* Runs the cases that were asked for. Returns how many failed. */
int run_color_cases(const settings *given);

#endif
