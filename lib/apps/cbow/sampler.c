#include "apps/cbow/sampler.h"

/* A worker does not see the updates that others have in flight. Those to one row all answer the
 * same error, so together they act as one step whose rate is their sum. This bounds that sum for
 * the most frequent word. English text diverges at about 20 times as much, and a vocabulary of a
 * few words at 6 times. */
static const double MOST_PENDING_RATE = 1.5;

/* Workers start together and share a learning rate, so each needs several passes in an epoch. */
enum { PASSAGES_PER_WORKER = 8 };

static double keep_chance(const ms_corpus *corpus, double sample, int64_t word) {
    const double ratio = sample * (double)corpus->words / (double)corpus->counts[word];
    return fmin(sqrt(ratio) + ratio, 1);
}

static double noise_weight(const ms_corpus *corpus, int64_t word) {
    const double root = sqrt((double)corpus->counts[word]);
    return root * sqrt(root); /* the count to the power of 3/4 */
}

static double noise_total(const ms_corpus *corpus) {
    double total = 0;
    for (int64_t word = ms_names_count(corpus->vocabulary) - 1; word >= 0; word--)
        total += noise_weight(corpus, word);
    return total;
}

static uint32_t odds_of(double chance) {
    return (uint32_t)(fmax(chance, 0) * UINT32_MAX);
}

void ms_sampler_fill_keep(const ms_corpus *corpus, double sample, uint32_t *keep) {
    for (int64_t word = 0; word < ms_names_count(corpus->vocabulary); word++)
        keep[word] = odds_of(keep_chance(corpus, sample, word));
}

/* Walker's alias method. Words are sorted, so those with more than a slot's share come first. From
 * the rarest up, each slot is topped up by the last word that still has more than it needs; a donor
 * that falls short is topped up by the one before it. */
void ms_sampler_fill_noise(const ms_corpus *corpus, double *spare, ms_alias *noise) {
    const int32_t words = (int32_t)ms_names_count(corpus->vocabulary);
    const double slots_per_weight = words / noise_total(corpus);
    int32_t donor = 0;
    for (int32_t word = 0; word < words; word++) {
        spare[word] = noise_weight(corpus, word) * slots_per_weight;
        noise[word] = (ms_alias){UINT32_MAX, word};
        donor = spare[word] >= 1 ? word : donor;
    }
    const int32_t last_donor = donor;
    for (int32_t word = words - 1; word > last_donor; word--) {
        noise[word] = (ms_alias){odds_of(spare[word]), donor};
        spare[donor] -= 1 - spare[word];
        for (; donor > 0 && spare[donor] < 1; donor--) {
            noise[donor] = (ms_alias){odds_of(spare[donor]), donor - 1};
            spare[donor - 1] -= 1 - spare[donor];
        }
    }
}

int64_t ms_sampler_safe_workers(const ms_corpus *corpus, const ms_cbow_options *options) {
    double kept = 0;
    for (int64_t word = 0; word < ms_names_count(corpus->vocabulary); word++)
        kept += (double)corpus->counts[word] * keep_chance(corpus, options->sample, word);
    const double share = (double)corpus->counts[0] * keep_chance(corpus, options->sample, 0) / kept;
    const double as_target =
        share + options->negative * noise_weight(corpus, 0) / noise_total(corpus);
    const double as_neighbor = share * (fmin(options->window, MS_PASSAGE_TOKENS) + 1);
    const double by_rate = MOST_PENDING_RATE / (options->alpha * fmax(as_target, as_neighbor));
    return ms_max((int64_t)fmin(by_rate, (double)corpus->passages / PASSAGES_PER_WORKER), 1);
}
