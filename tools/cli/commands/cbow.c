/* matslice cbow: word vectors from a text. */
#include "cli/arguments.h"
#include "cli/engine.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "failure.h"

#include <matslice/cbow.h>
#include <matslice/word_vectors.h>

#include <math.h>
#include <string.h>

typedef struct {
    ms_cbow_options training;
    int64_t min_count;
    const char *path;
    bool verbose;
    engine_options engine;
} cbow_settings;

/* The library would take 0 for its default. */
static ms_status parse_min_count(const char *text, void *field, ms_error *error) {
    int64_t *count = field;
    TRY(parse_count(text, count, error));
    *count += *count == 0;
    return MS_OK;
}

static ms_status parse_rate(const char *text, void *field, ms_error *error) {
    optional_number rate;
    TRY(parse_number(text, &rate, error));
    *(double *)field = rate.value;
    return rate.value > 0 ? MS_OK : fail_wrong_call(error, "'%s' is not above 0", text);
}

/* As in word2vec, 0 keeps every word. */
static ms_status parse_sample(const char *text, void *field, ms_error *error) {
    optional_number share;
    TRY(parse_number(text, &share, error));
    *(double *)field = share.value == 0 ? 1 : share.value;
    return MS_OK;
}

#define FIELD(name) offsetof(cbow_settings, name)

static const option output_options[] = {
    {"output", "OUT",
     ".txt, .vec or .bin for word2vec's formats, which .gz\nmay follow; NAME.npy also makes "
     "NAME.words.txt",
     parse_text, FIELD(path), 'o'},
    {"verbose", NULL, "report the corpus, and each epoch's loss and speed", parse_flag,
     FIELD(verbose), 'v'},
    {0},
};

static const option training_options[] = {
    {"size", "N", "values in a vector, at most 1024 (100)", parse_positive,
     FIELD(training.dimensions), 0},
    {"window", "N", "the most words on either side (5)", parse_positive, FIELD(training.window), 0},
    {"negative", "N", "noise words for each word (5)", parse_positive, FIELD(training.negative), 0},
    {"sample", "X", "thin words above this share of the text; 0 for none\n(1e-3)", parse_sample,
     FIELD(training.sample), 0},
    {"min-count", "N", "leave out rarer words (5)", parse_min_count, FIELD(min_count), 0},
    {"epochs", "N", "passes over the text (5)", parse_positive, FIELD(training.epochs), 0},
    {"alpha", "X", "the first learning rate (0.05)", parse_rate, FIELD(training.alpha), 0},
    {"seed", "N", "for the random choices (0)", parse_count, FIELD(training.seed), 0},
    {"workers", "N",
     "threads or warps at once; 1 makes a run repeatable\n(as many as cost no quality)",
     parse_positive, FIELD(training.workers), 0},
    {0},
};

/* All of this is released when the command ends. */
typedef struct {
    const cbow_settings *settings;
    const char *corpus_path;
    ms_cbow_options options;
    engine run;
    progress bar;
    ms_corpus *corpus;
    ms_matrix *vectors;
} cbow_work;

static bool on_progress(void *state, const ms_cbow_progress *now) {
    cbow_work *self = state;
    const double rate = (double)now->done / now->seconds;
    const int64_t left = (int64_t)ceil((double)(now->total - now->done) / fmax(rate, 1));
    char note[sizeof self->bar.note];
    (void)snprintf(note, sizeof note, "%.3g M words/s, loss %.3f, %" PRId64 ":%02d left",
                   rate / 1e6, now->loss, left / 60, (int)(left % 60));
    progress_update(&self->bar, now->done, now->total);
    progress_note(&self->bar, note);
    if (now->epoch_ended && self->settings->verbose) {
        (void)snprintf(note, sizeof note, "epoch %d of %d: loss %.4f, %.4g M words/s, workers %d",
                       now->epoch + 1, now->epochs, now->loss, rate / 1e6, now->workers);
        progress_say(&self->bar, note);
    }
    return true;
}

static ms_status read_corpus(cbow_work *self, const char *path, ms_corpus_info *info,
                             ms_error *error) {
    const ms_corpus_options options = {.size = sizeof options,
                                       .min_count = self->settings->min_count,
                                       .observer = progress_observer(&self->bar)};
    input_begin_reading(&self->bar, path);
    TRY(progress_end(&self->bar, ms_corpus_read(path, &options, &self->corpus, error)));
    TRY(ms_corpus_describe(self->corpus, info, error));
    if (self->settings->verbose)
        say("%s words, of which %s are in the vocabulary of %s",
            format_count(info->text_words).text, format_count(info->words).text,
            format_count(ms_names_count(info->vocabulary)).text);
    return MS_OK;
}

static ms_status make_vectors(void *state, ms_error *error) {
    cbow_work *self = state;
    const char *path = self->corpus_path;
    ms_cbow_options *options = &self->options;
    ms_corpus_info info = {.size = sizeof info};
    TRY(read_corpus(self, path, &info, error));
    TRY(engine_await(&self->run, error));
    TRY(ms_path_check_writable(self->settings->path, error)); /* it may be the corpus */

    options->progress = on_progress;
    options->state = self;
    progress_begin(&self->bar, "training on", input_name(path));
    TRY(progress_end(&self->bar, ms_cbow_train(self->run.context, self->corpus, options,
                                               &self->vectors, NULL, error)));

    const char *out = self->settings->path;
    const ms_file_observer observer = progress_observer(&self->bar);
    progress_begin(&self->bar, "writing", strcmp(out, "-") == 0 ? NULL : out);
    return progress_end(
        &self->bar, ms_word_vectors_write(self->vectors, info.vocabulary, out, &observer, error));
}

static ms_status run_cbow(const void *given, char *const *operands, ms_error *error) {
    const cbow_settings *settings = given;
    ms_cbow_options options = settings->training;
    options.size = sizeof options;
    TRY(ms_cbow_check(&options, error));
    if (!settings->path)
        return fail_wrong_call(error, "say where the vectors go, as in -o vectors.txt");
    TRY(ms_word_vectors_check_path(settings->path, error));
    cbow_work self = {.settings = settings, .corpus_path = operands[0], .options = options};
    const ms_status status =
        engine_run(&self.run, &settings->engine, true, make_vectors, &self, error);
    ms_matrix_destroy(self.vectors);
    ms_corpus_destroy(self.corpus);
    return status;
}

const command cbow_command = {
    .name = "cbow",
    .summary = "train word vectors on a text",
    .usage = "CORPUS [OPTIONS] -o OUT",
    .description =
        "Trains word2vec's continuous bag of words, with negative sampling. Each line of\n"
        "CORPUS is a sentence, and blanks separate its words. It may be compressed.\n",
    .examples = "  matslice cbow corpus.txt -o vectors.txt\n"
                "  matslice cbow news.txt.gz --size 300 --sample 1e-4 -v -o vectors.bin\n",
    .least_operands = 1,
    .most_operands = 1,
    .groups = (const option_group[]){{"Training", training_options, 0},
                                     {"Output", output_options, 0},
                                     {"Device", engine_option_table, FIELD(engine)},
                                     {0}},
    .settings_size = sizeof(cbow_settings),
    .run = run_cbow,
};
