/* matslice neighbors: the words whose vectors are nearest to those of others. */
#include "cli/arguments.h"
#include "cli/engine.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "failure.h"

#include <matslice/word_vectors.h>

#include <limits.h>
#include <stdlib.h>

enum { USUAL_COUNT = 10 };

typedef struct {
    int count;
    engine_options engine;
} neighbors_settings;

static const option neighbors_options[] = {
    {"count", "N", "how many for each word (10)", parse_positive,
     offsetof(neighbors_settings, count), 'n'},
    {0},
};

/* All of this is released when the command ends. */
typedef struct {
    char *const *operands;
    int64_t count;
    engine run;
    ms_matrix *vectors;
    ms_names *words;
    int64_t *rows;
    ms_neighbor *neighbors;
} search;

static void show_neighbors(const char *word, const ms_names *words, const ms_neighbor *neighbors,
                           int64_t count) {
    show_text(stdout, word, INT_MAX);
    for (int64_t k = 0; k < count; k++) {
        printf("\n%7.3f  ", neighbors[k].cosine);
        show_text(stdout, ms_names_get(words, neighbors[k].row), INT_MAX);
    }
    (void)putchar('\n');
}

/* A word from a file may hold a tab, a line feed or an escape. */
static void list_word(const char *word) {
    for (; *word; word++)
        (void)putchar((unsigned char)*word < ' ' ? '?' : *word);
    (void)putchar('\t');
}

static void list_neighbors(const char *word, const ms_names *words, const ms_neighbor *neighbors,
                           int64_t count) {
    for (int64_t k = 0; k < count; k++) {
        list_word(word);
        list_word(ms_names_get(words, neighbors[k].row));
        printf("%.6f\n", neighbors[k].cosine);
    }
}

static ms_status find(void *state, ms_error *error) {
    search *self = state;
    const char *path = self->operands[0], *const *wanted = (const char *const *)self->operands + 1;
    TRY(engine_await(&self->run, error));
    progress bar;
    const ms_file_observer observer = progress_observer(&bar);
    progress_begin(&bar, "reading", input_name(path));
    TRY(progress_end(&bar, ms_word_vectors_read(self->run.context, path, &observer, &self->vectors,
                                                &self->words, error)));
    TRY(engine_check_outputs(&self->run, error));
    int64_t queries = 1;
    while (wanted[queries])
        queries++;
    self->rows = calloc((size_t)queries, sizeof *self->rows);
    if (!self->rows)
        return fail_no_memory(error);
    const ms_status status = ms_names_find(self->words, wanted, queries, self->rows, error);
    if (status != MS_OK)
        return fail(error, status, "of the words in %s, %s", input_name(path), error->message);

    const int64_t count =
        self->count < ms_names_count(self->words) ? self->count : ms_names_count(self->words) - 1;
    self->neighbors = calloc((size_t)(queries * count) + 1, sizeof *self->neighbors);
    if (!self->neighbors)
        return fail_no_memory(error);
    TRY(ms_word_vectors_neighbors(self->vectors, self->rows, queries, count, self->neighbors,
                                  error));
    const bool shown = terminal_of(stdout).attached;
    for (int64_t k = 0; k < queries; k++)
        (shown ? show_neighbors : list_neighbors)(wanted[k], self->words,
                                                  self->neighbors + k * count, count);
    return MS_OK;
}

static ms_status run_neighbors(const void *given, char *const *operands, ms_error *error) {
    const neighbors_settings *settings = given;
    search self = {.operands = operands, .count = settings->count ? settings->count : USUAL_COUNT};
    const ms_status status = engine_run(&self.run, &settings->engine, false, find, &self, error);
    free(self.neighbors);
    free(self.rows);
    ms_names_destroy(self.words);
    ms_matrix_destroy(self.vectors);
    return status;
}

const command neighbors_command = {
    .name = "neighbors",
    .summary = "list the words nearest to others",
    .usage = "VECTORS WORD... [OPTIONS]",
    .description =
        "Ranks the other words by the cosine of their vectors. VECTORS is what 'matslice\n"
        "cbow', word2vec, fastText or GloVe wrote. A pipe gets a line for each neighbour:\n"
        "the word, the neighbour and the cosine, with tabs between them.\n",
    .examples = "  matslice neighbors vectors.txt king river\n"
                "  matslice neighbors vectors.bin piano -n 40 | cut -f 2\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .groups = (const option_group[]){{"Searching", neighbors_options, 0},
                                     {"Device", engine_option_table,
                                      offsetof(neighbors_settings, engine)},
                                     {0}},
    .settings_size = sizeof(neighbors_settings),
    .run = run_neighbors,
};
