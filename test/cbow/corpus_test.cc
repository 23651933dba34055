// Parsing a corpus, and drawing from it.
#include "cbow/texts.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>

namespace ms_test {
namespace {

using Words = std::vector<std::string>;
using testing::ElementsAre;

Words vocabulary_of(const ms_corpus *corpus) {
    Words words;
    for (int64_t k = 0; k < ms_names_count(corpus->vocabulary); k++)
        words.emplace_back(ms_names_get(corpus->vocabulary, k));
    return words;
}

// What windows may span, with a blank after each word; sorted, since passages are shuffled.
Words sentences_of(const ms_corpus *corpus) {
    Words sentences(1);
    for (int64_t k = 0; k < corpus->passages * MS_PASSAGE_TOKENS; k++) {
        const int32_t token = corpus->tokens[k];
        if (token != MS_BREAK)
            sentences.back().append(ms_names_get(corpus->vocabulary, token)).push_back(' ');
        if ((token == MS_BREAK || (k + 1) % MS_PASSAGE_TOKENS == 0) && !sentences.back().empty())
            sentences.emplace_back();
    }
    sentences.pop_back();
    std::sort(sentences.begin(), sentences.end());
    return sentences;
}

TEST(Corpora, RankWordsByCountAndDropRareOnes) {
    const Corpus corpus = corpus_of("b  a\trare c\r\n\r\nné c\fb a\nodd\nc né", 2);
    auto info = sized<ms_corpus_info>();
    call(ms_corpus_describe, corpus, &info).ok();
    EXPECT_EQ(info.text_words, 11);
    EXPECT_EQ(info.words, 9);
    EXPECT_THAT(vocabulary_of(corpus), ElementsAre("c", "a", "b", "né"));
    EXPECT_THAT(Indices(info.counts, info.counts + 4), ElementsAre(3, 2, 2, 2));
    EXPECT_THAT(sentences_of(corpus), ElementsAre("b a c ", "c né ", "né c b a "));
}

TEST(Corpora, CountTwoEncodingsOfAWordAsOne) {
    EXPECT_THAT(vocabulary_of(corpus_of("a caf\xe9 café b")), ElementsAre("café", "a", "b"));
}

TEST(Corpora, SplitAtUnicodeSpacesButNotInsideOtherLetters) {
    EXPECT_THAT(sentences_of(corpus_of("a\u00a0à\u2009†\u3000日本\ufeffx…y £\xc2")),
                ElementsAre("a à † 日本 x…y Â£Â "));
}

TEST(Corpora, KeepEveryLineWholeAcrossThreadsAndPassages) {
    Random random(1);
    std::string words;
    Words lines;
    for (const int64_t length : {1024, 1023, 1, 1024, 1024})
        lines.push_back(zipf_text(random, length, 50, INFINITY));
    for (int k = 0; k < 30'000; k++)
        lines.push_back(zipf_text(random, random.size(k % 50 ? 60 : 1024), 50'000, INFINITY));
    for (const std::string &line : lines)
        words += line + '\n';
    ASSERT_GT(words.size(), 2 * MiB);
    std::sort(lines.begin(), lines.end());
    EXPECT_TRUE(sentences_of(corpus_of(words)) == lines);
}

TEST(Corpora, CutAnEndlessLineOnlyBetweenWords) {
    Random random(1);
    const std::string words = zipf_text(random, 900'000, 5'000, INFINITY);
    ASSERT_GT(words.size(), 3 * MiB);
    std::map<std::string, int64_t> counts;
    std::istringstream stream(words);
    for (std::string word; stream >> word;)
        counts[word]++;
    const Corpus corpus = corpus_of(words);
    const Words vocabulary = vocabulary_of(corpus);
    Indices laid_out(vocabulary.size());
    for (int64_t k = 0; k < corpus.get()->passages * MS_PASSAGE_TOKENS; k++)
        if (corpus.get()->tokens[k] != MS_BREAK)
            laid_out[corpus.get()->tokens[k]]++;
    ASSERT_EQ(vocabulary.size(), counts.size());
    for (size_t k = 0; k < vocabulary.size(); k++) {
        ASSERT_EQ(corpus.get()->counts[k], counts[vocabulary[k]]);
        ASSERT_EQ(laid_out[k], counts[vocabulary[k]]);
    }
    EXPECT_LE(corpus.get()->passages, 900'000 / MS_PASSAGE_TOKENS + 4);
}

TEST(Corpora, NeedTwoWords) {
    Corpus corpus;
    parse_corpus("", 1, corpus).fails(MS_ERROR_FORMAT, {"empty"});
    parse_corpus(" \r\n\n", 1, corpus).fails(MS_ERROR_FORMAT, {"empty"});
    parse_corpus("a a\na", 1, corpus).fails(MS_ERROR_FORMAT, {"one word 'a'"});
    parse_corpus("a a b", 2, corpus).fails(MS_ERROR_FORMAT, {"only one word", "--min-count"});
    parse_corpus("a a b", 0, corpus).fails(MS_ERROR_FORMAT, {"no word occurs 5 times"});
    parse_corpus("a b", -1, corpus).fails(MS_ERROR_ARGUMENT, {"--min-count"});
    EXPECT_EQ(corpus.get(), nullptr);
}

// Every backend makes these same draws: see Training.MatchesWord2vecInDoublePrecision.
class Sampling : public testing::Test {
protected:
    static constexpr int turns = 1000, draws = turns * MS_PASSAGE_TOKENS;

    static ms_cbow_options options() {
        ms_cbow_options result{};
        result.window = 7;
        result.epochs = turns;
        result.sample = 2e-3;
        return result;
    }

    static Reals noise_chances(const ms_corpus *corpus) {
        Reals chances(corpus->counts, corpus->counts + ms_names_count(corpus->vocabulary));
        for (double &chance : chances)
            chance = std::pow(chance, 0.75);
        const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
        for (double &chance : chances)
            chance /= total;
        return chances;
    }

    // Pearson's statistic has to lie within five deviations of its mean.
    template <class Draw>
    void check_draws(const Reals &chances, Draw draw) {
        Reals seen(chances.size());
        for (int k = 0; k < turns; k++) {
            const ms_cbow_pass turn = ms_cbow_pass_of(&sampler.job, k);
            for (int n = 0; n < MS_PASSAGE_TOKENS; n++)
                seen.at(draw(&turn, n))++;
        }
        double statistic = 0;
        for (size_t k = 0; k < seen.size(); k++)
            statistic += std::pow(seen[k] - draws * chances[k], 2) / (draws * chances[k]);
        const auto freedom = double(seen.size() - 1);
        EXPECT_NEAR(statistic, freedom, 5 * std::sqrt(2 * freedom) + 5);
    }

    Random random{1};
    Corpus corpus = corpus_of(zipf_text(random, 50'000, 800, 20));
    Sampler sampler{corpus, options()};
};

TEST_F(Sampling, DrawsNoiseByCountToTheThreeQuarters) {
    check_draws(noise_chances(corpus), [&](const ms_cbow_pass *turn, int n) {
        return ms_cbow_noise(&sampler.job, turn, n);
    });
}

TEST_F(Sampling, ShortensTheWindowUniformly) {
    check_draws(Reals(7, 1.0 / 7), [&](const ms_cbow_pass *turn, int k) {
        return ms_cbow_radius(&sampler.job, turn, k) - 1;
    });
}

TEST_F(Sampling, ThinsFrequentWordsAsWord2vecDoes) {
    for (const int32_t word : {0, 5, 20}) {
        const double limit = options().sample * 50'000, count = double(corpus.get()->counts[word]);
        const double chance = (std::sqrt(count / limit) + 1) * limit / count;
        ASSERT_LT(chance, 1);
        check_draws({1 - chance, chance}, [&](const ms_cbow_pass *turn, int place) {
            return ms_cbow_keeps(&sampler.job, turn, place, word);
        });
    }
    EXPECT_EQ(sampler.keep.back(), UINT32_MAX);
}

TEST_F(Sampling, AliasTablesHoldExactlyTheRightChances) {
    for_each_seed(60, [](Random &seed) {
        const Corpus other =
            corpus_of("a b " + zipf_text(seed, seed.size(5000), seed.size(100'000), 10));
        const Sampler tables(other, options());
        const Reals expected = noise_chances(other);
        Reals slots(expected.size());
        for (size_t k = 0; k < slots.size(); k++) {
            slots[k] += tables.noise[k].own / 0x1p32;
            slots.at(tables.noise[k].other) += 1 - tables.noise[k].own / 0x1p32;
        }
        for (size_t k = 0; k < slots.size(); k++)
            ASSERT_NEAR(slots[k] / double(slots.size()), expected[k], 1e-9);
    });
}

} // namespace
} // namespace ms_test
