// Training word vectors.
#include "cbow/texts.h"

#include <numeric>

namespace ms_test {
namespace {

using Table = std::vector<Reals>;

Table table_of(ms_matrix *matrix) {
    const Grid grid = download(matrix);
    Table table(grid.rows, Reals(grid.cols));
    for (int64_t i = 0; i < grid.rows; i++)
        for (int64_t j = 0; j < grid.cols; j++)
            table[i][j] = grid.value(i, j);
    return table;
}

double dot(const Reals &a, const Reals &b) {
    return std::inner_product(a.data(), a.data() + a.size(), b.data(), 0.0);
}

void add(Reals &to, const Reals &from, double factor) {
    std::transform(to.data(), to.data() + to.size(), from.data(), to.data(),
                   [factor](double a, double b) { return a + factor * b; });
}

// word2vec's loop in double precision. It takes only the random choices from the library.
struct Reference {
    Reference(const ms_corpus *corpus, const ms_cbow_options &given)
        : options(given), sampler(corpus, given),
          vectors(sampler.job.words, Reals(given.dimensions)), weights(vectors) {
        for (int64_t k = 0; k < int64_t{sampler.job.words} * given.dimensions; k++)
            vectors[k / given.dimensions][k % given.dimensions] =
                ms_cbow_first_value(&sampler.job, k);
        for (int64_t epoch = 0; epoch < given.epochs; epoch++) {
            loss = predictions = 0;
            for (int64_t k = 0; k < corpus->passages; k++)
                learn_passage(corpus->tokens + k * MS_PASSAGE_TOKENS, epoch * corpus->passages + k);
            losses.push_back(loss / predictions);
        }
    }

    void learn_passage(const int32_t *tokens, int64_t number) {
        const ms_cbow_pass turn = ms_cbow_pass_of(&sampler.job, number);
        const double rate = options.alpha * (1 - double(number) / double(sampler.job.passes));
        Indices kept;
        for (int place = 0; place < MS_PASSAGE_TOKENS; place++)
            if (ms_cbow_keeps(&sampler.job, &turn, place, tokens[place]))
                kept.push_back(tokens[place]);
        for (int k = 0; k < count_of(kept); k++) {
            if (kept[k] == MS_BREAK)
                continue;
            Indices context, targets{kept[k]};
            for (const int side : {-1, 1})
                for (int at = k + side;
                     std::abs(at - k) <= ms_cbow_radius(&sampler.job, &turn, k) && at >= 0 &&
                     at < count_of(kept) && kept[at] != MS_BREAK;
                     at += side)
                    context.push_back(kept[at]);
            for (int n = k * options.negative; n < (k + 1) * options.negative; n++)
                if (const int64_t word = ms_cbow_noise(&sampler.job, &turn, n); word != kept[k])
                    targets.push_back(word);
            if (!context.empty())
                update(context, targets, rate);
        }
    }

    void update(const Indices &context, const Indices &targets, double rate) {
        Reals mean(options.dimensions), change(options.dimensions);
        for (const int64_t word : context)
            add(mean, vectors[word], 1 / double(context.size()));
        for (const int64_t word : targets) {
            const double label = word == targets[0];
            const double chance = 1 / (1 + std::exp(-dot(mean, weights[word])));
            add(change, weights[word], rate * (label - chance));
            add(weights[word], mean, rate * (label - chance));
            loss -= std::log(label == 1 ? chance : 1 - chance);
        }
        for (const int64_t word : context)
            add(vectors[word], change, 1);
        predictions++;
    }

    ms_cbow_options options;
    Sampler sampler;
    Table vectors, weights;
    Reals losses;
    double loss = 0, predictions = 0;
};

// Each value is within 1e-4 of the largest in the table.
void check_close(const Table &actual, const Table &expected) {
    double largest = 0;
    for (const Reals &row : expected)
        for (const double value : row)
            largest = std::max(largest, std::abs(value));
    ASSERT_GT(largest, 0);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t i = 0; i < actual.size(); i++)
        for (size_t j = 0; j < expected[i].size(); j++)
            ASSERT_NEAR(actual[i].at(j), expected[i][j], 1e-4 * largest) << i << ", " << j;
}

ms_cbow_options plain_options(int dimensions, int epochs, int workers) {
    auto options = sized<ms_cbow_options>();
    options.dimensions = dimensions;
    options.window = options.negative = 5;
    options.epochs = epochs;
    options.sample = 1;
    options.alpha = 0.05;
    options.workers = workers;
    return options;
}

class Training : public BackendTest {
protected:
    Outcome train(const ms_corpus *corpus, ms_cbow_options options) {
        reports.clear();
        options.state = this;
        options.progress = [](void *state, const ms_cbow_progress *progress) {
            auto &self = *static_cast<Training *>(state);
            self.reports.push_back(*progress);
            return self.carry_on();
        };
        return call(ms_cbow_train, context(), corpus, &options, vectors.out(), weights.out());
    }

    Reals losses() const {
        Reals result;
        for (const ms_cbow_progress &report : reports)
            if (report.epoch_ended)
                result.push_back(report.loss);
        return result;
    }

    void check_against_reference(const Corpus &corpus, const ms_cbow_options &options) {
        const Reference expected(corpus, options);
        train(corpus, options).ok();
        check_close(table_of(vectors), expected.vectors);
        check_close(table_of(weights), expected.weights);
        check_close({losses()}, {expected.losses});
    }

    // A failed run hands out nothing, and keeps nothing.
    void check_nothing_is_left() {
        EXPECT_FALSE(vectors.get() || weights.get());
        call(ms_context_trim, context()).ok();
        EXPECT_EQ(totals(context()).current_bytes, 0);
    }

    void TearDown() override {
        vectors.reset();
        weights.reset();
        BackendTest::TearDown();
    }

    Matrix vectors, weights;
    std::vector<ms_cbow_progress> reports;
    std::function<bool()> carry_on = [] { return true; };
};
ON_EVERY_BACKEND(Training);

// The weights start at zero, so the first word moves only them. The second then moves a vector.
TEST_P(Training, MakesOneUpdateAsInDoublePrecision) {
    auto options = plain_options(8, 1, 0);
    options.alpha = 0.5;
    check_against_reference(corpus_of("a b"), options);
}

TEST_P(Training, MatchesWord2vecInDoublePrecision) {
    for_each_seed(36, [&](Random &random) {
        auto options = plain_options(int(random.size(40)), int(random.between(1, 2)), 1);
        options.window = random.chance(0.1) ? INT32_MAX : int(random.size(20));
        options.negative = int(random.size(random.chance(0.1) ? 400 : 20));
        options.sample = random.one_of({1.0, 0.02});
        options.alpha = 0.1 / std::max(options.negative, 4);
        options.seed = random.next();
        SCOPED_TRACE(text("size ", options.dimensions, ", window ", options.window, ", negative ",
                          options.negative));
        const int64_t words = options.negative > 20 || options.window > 20 ? 200 : 2200;
        check_against_reference(
            corpus_of("a b c d\n" + zipf_text(random, words, random.one_of({3, 40, 2000}),
                                              random.one_of({3.0, 30.0, 1e9}))),
            options);
    });
}

TEST_P(Training, TakesEverySizeOfVector) {
    Random random(1);
    const Corpus corpus = corpus_of(zipf_text(random, 100, 30, 40));
    for (const int size :
         {1, 4, 100, 127, 128, 129, 132, 256, 257, 300, 512, 513, 516, 1023, 1024}) {
        SCOPED_TRACE(size);
        auto options = plain_options(size, 2, 1);
        options.window = 8;
        options.alpha = 0.2;
        check_against_reference(corpus, options);
    }
}

// Each line draws on one of ten topics, and a third of its words belong to none.
TEST_P(Training, RecoversPlantedTopicsFromShortLines) {
    Random random(1);
    std::string words;
    for (int64_t line = 0; line < scaled(20'000, 6'000); line++) {
        const char topic = char('a' + random.below(10));
        for (int k = 0; k < 6; k++)
            words += (random.chance(0.33) ? 'z' : topic) + std::to_string(random.below(30)) + ' ';
        words += '\n';
    }
    const Corpus corpus = corpus_of(words);
    train(corpus, plain_options(16, 4, 0)).ok();
    EXPECT_LT(losses().back(), losses().front());

    const auto topic_of = [&](int64_t row) { return *ms_names_get(corpus.get()->vocabulary, row); };
    const Indices rows = span(0, 330);
    std::vector<ms_neighbor> nearest(rows.size() * 29);
    call(ms_word_vectors_neighbors, vectors, rows.data(), count_of(rows), 29, nearest.data()).ok();
    for (int64_t k = 0; k < count_of(nearest); k++)
        ASSERT_TRUE(topic_of(k / 29) == 'z' || topic_of(nearest[k].row) == topic_of(k / 29));
}

TEST_P(Training, VisitsEveryPassageOnceWithManyWorkers) {
    Random random(1);
    const Corpus corpus = corpus_of(zipf_text(random, scaled(60'000, 6'000), 5000, 9));
    auto options = plain_options(4, 1, 1);
    options.alpha = 1e-6; // so that no update depends on another
    train(corpus, options).ok();
    const double loss = losses().at(0);
    const Table alone = table_of(weights);
    options.workers = 1000;
    train(corpus, options).ok();
    EXPECT_NEAR(losses().at(0), loss, 1e-5);
    if (backend() == Backend::cuda) // threads may lose an update
        check_close(table_of(weights), alone);
}

TEST_P(Training, GivesOrdinaryMatricesAndReportsItsProgress) {
    Random random(1);
    const Corpus corpus = corpus_of(zipf_text(random, 70'000, 100, 20));
    carry_on = [&] { return synchronize().status == MS_OK; };
    train(corpus, plain_options(12, 2, 1)).ok();
    ASSERT_GT(reports.size(), 2);
    for (size_t k = 1; k < reports.size(); k++)
        EXPECT_GT(reports[k].done, reports[k - 1].done);
    EXPECT_EQ(reports.back().done, 140'000);
    EXPECT_EQ(reports.back().total, 140'000);
    EXPECT_EQ(losses().size(), 2);

    const ms_selection selection{ms_select_range(10, 20, 1), {}};
    for (ms_matrix *table : {vectors.get(), weights.get()}) {
        EXPECT_EQ(describe(table).device_bytes, describe(table).bytes);
        EXPECT_EQ(describe(table).pinned_bytes, 0);
        const Grid whole = download(table);
        call(ms_matrix_evict, table).ok();
        Matrix part;
        call(ms_matrix_slice, table, &selection, nullptr, part.out()).ok();
        check_holds(part, take_rows(whole, 10, 20));
    }
}

TEST_P(Training, StopsWhenItIsTold) {
    carry_on = [] { return false; };
    train(corpus_of("a b"), plain_options(4, 3, 0)).fails(MS_ERROR_STATE, {"stopped"});
    EXPECT_EQ(reports.size(), 1);
    check_nothing_is_left();
}

TEST_P(Training, RefusesARunThatDivergesOrLearnsNothing) {
    Random random(1);
    auto options = plain_options(16, 1, 0);
    train(corpus_of("a\nb\na\n"), options).fails(MS_ERROR_FORMAT, {"no line kept two words"});
    for (const double alpha : {3.0, 1e30}) {
        options.alpha = alpha;
        for (const int64_t words : {30, 5000})
            train(corpus_of(zipf_text(random, words, 10, 20)), options)
                .fails(MS_ERROR_DIVERGED, {"diverged", "--alpha"});
    }
    check_nothing_is_left();
}

TEST_P(Training, RefusesOptionsOutOfRange) {
    const auto refuses = [&](auto field, auto value, const char *name) {
        auto options = plain_options(4, 1, 0);
        options.*field = value;
        train(corpus_of("a b"), options).fails(MS_ERROR_ARGUMENT, {name});
    };
    refuses(&ms_cbow_options::dimensions, 1025, "--size");
    refuses(&ms_cbow_options::negative, INT32_MAX, "--negative");
    refuses(&ms_cbow_options::window, -1, "--window");
    refuses(&ms_cbow_options::sample, 2.0, "--sample");
    refuses(&ms_cbow_options::alpha, NAN, "--alpha");
}

class TrainingOnABudget : public Training {};
ON_DEVICES(TrainingOnABudget);

TEST_P(TrainingOnABudget, StreamsALargeCorpusToTheSameBits) {
    Random random(1);
    const Corpus corpus = corpus_of(zipf_text(random, 20'000, 200, 15));
    const int64_t corpus_bytes = corpus.get()->passages * MS_PASSAGE_BYTES;
    const auto options = plain_options(8, 2, 1);
    train(corpus, options).ok();
    const Grid expected = download(vectors);
    EXPECT_LT(counter(context(), MS_COUNTER_TO_DEVICE).bytes, 2 * corpus_bytes);
    for (const int64_t budget : {72 * KiB, 24 * KiB + 512}) {
        ASSERT_LT(budget, corpus_bytes);
        restart(budget, 0);
        train(corpus, options).ok();
        check_holds(vectors, expected);
        EXPECT_GE(counter(context(), MS_COUNTER_COPIED).bytes, 2 * corpus_bytes);
        EXPECT_GE(totals(context()).peak_bytes, 2 * describe(vectors).bytes);
        EXPECT_LE(totals(context()).peak_bytes, budget);
    }
}

TEST_P(TrainingOnABudget, NeedsRoomForBothTables) {
    restart(12 * KiB, 0);
    train(corpus_of("a b"), plain_options(1024, 1, 0))
        .fails(MS_ERROR_MEMORY, {"2 x 1024", "budget"});
    check_nothing_is_left();
}

class FailingTraining : public Training {};
ON_BACKENDS(FailingTraining, Backend::simulated);

TEST_P(FailingTraining, LeaksNothingAtTheNthAllocationOrCopy) {
    Random random(1);
    const Corpus corpus = corpus_of(zipf_text(random, 6000, 50, 15));
    int64_t refusals = 0;
    for (const auto countdown :
         {&InjectedFaults::failing_allocation, &InjectedFaults::failing_copy})
        for (int64_t n = 1, injected = true; injected; n++) {
            restart(24 * KiB, 0);
            device().faults().*countdown = n;
            const bool failed = train(corpus, plain_options(4, 2, 1)).status != MS_OK;
            injected = std::exchange(device().faults(), {}).injected;
            refusals += failed;
            if (failed)
                check_nothing_is_left();
        }
    EXPECT_GT(refusals, 10);
}

} // namespace
} // namespace ms_test
