/* The group `color`. */
#pragma once

#include "bench/settings.h"

/* Runs the cases that were asked for. Returns how many failed. */
int run_color_cases(const settings *given);
