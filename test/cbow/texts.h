// Corpora for the tests of word vectors.
#pragma once

#include "support/fixture.h"

extern "C" {
#include "apps/cbow/sampler.h"
}

namespace ms_test {

using Corpus = Handle<ms_corpus, ms_corpus_destroy>;

Outcome parse_corpus(const std::string &words, int64_t min_count, Corpus &corpus);
Corpus corpus_of(const std::string &words, int64_t min_count = 1);

// Words "w0", "w1" and so on with Zipf's frequencies, in lines of `line_words` on average.
std::string zipf_text(Random &random, int64_t words, int64_t vocabulary, double line_words);

// The tables that the library makes for a corpus, in a job that can draw from them.
struct Sampler {
    Sampler(const ms_corpus *corpus, const ms_cbow_options &options);
    Sampler(const Sampler &) = delete;

    std::vector<uint32_t> keep;
    std::vector<ms_alias> noise;
    ms_cbow_job job{};
};

} // namespace ms_test
