/* What follows from the counts of words: the odds of subsampling and of noise, and how many workers
 * can train at once. */
#pragma once

#include "apps/cbow/corpus_data.h"

#include <matslice/cbow.h>

/* These fill a table of ms_cbow_job. The second needs a `spare` number for each word. */
void ms_sampler_fill_keep(const ms_corpus *corpus, double sample, uint32_t *keep);
void ms_sampler_fill_noise(const ms_corpus *corpus, double *spare, ms_alias *noise);

/* The most workers that leave quality as it is with one. The options have their defaults. */
int64_t ms_sampler_safe_workers(const ms_corpus *corpus, const ms_cbow_options *options);
