/* corpus.h, cbow.h and word_vectors.h. */
#include "core.h"

HANDLE(corpus, ms_corpus_destroy);

static FUNCTION(corpus_read) {
    const char *path;
    ms_corpus_options o = {.size = sizeof o};
    ms_corpus *corpus = NULL;
    PARSE("yLO&", &path, &o.min_count, to_observer, &o.observer);
    TRY(ms_corpus_read, path, &o, &corpus);
    return wrap_corpus(corpus, NULL);
}

static FUNCTION(corpus_parse) {
    const char *text;
    Py_ssize_t bytes;
    ms_corpus_options o = {.size = sizeof o};
    ms_corpus *corpus = NULL;
    PARSE("y#LO&", &text, &bytes, &o.min_count, to_observer, &o.observer);
    TRY(ms_corpus_parse, text, (size_t)bytes, &o, &corpus);
    return wrap_corpus(corpus, NULL);
}

/* With copies, so that the vocabulary need not keep the corpus. */
static FUNCTION(corpus_describe) {
    const ms_corpus *corpus;
    ms_corpus_info info = {.size = sizeof info};
    ms_names *words = NULL;
    const ms_selector all = ms_select_all();
    PARSE("O&", to_corpus, &corpus);
    TRY(ms_corpus_describe, corpus, &info);
    TRY(ms_names_select, info.vocabulary, &all, &words);
    const Py_ssize_t bytes = ms_names_count(words) * (Py_ssize_t)sizeof *info.counts;
    return Py_BuildValue("LLNy#", info.text_words, info.words, wrap_names(words, NULL), info.counts,
                         bytes);
}

static bool report(void *function, const ms_cbow_progress *now) {
    return call_back(function, NULL, NULL, "(iiiiLLdd)", now->epoch, now->epochs, now->epoch_ended,
                     now->workers, now->done, now->total, now->seconds, now->loss);
}

static int to_cbow_options(PyObject *fields, void *options) {
    ms_cbow_options *o = options;
    *o = (ms_cbow_options){.size = sizeof *o, .progress = report};
    return PyArg_ParseTuple(fields, "iiiiddKi", &o->dimensions, &o->window, &o->negative,
                            &o->epochs, &o->sample, &o->alpha, &o->seed, &o->workers);
}

static FUNCTION(cbow_check) {
    ms_cbow_options options;
    PARSE("O&", to_cbow_options, &options);
    TRY(ms_cbow_check, &options);
    Py_RETURN_NONE;
}

static FUNCTION(cbow_train) {
    ms_context *context;
    const ms_corpus *corpus;
    ms_cbow_options options;
    ms_matrix *vectors = NULL, *weights = NULL;
    PARSE("O&O&O&O", to_context, &context, to_corpus, &corpus, to_cbow_options, &options,
          &options.state);
    TRY(ms_cbow_train, context, corpus, &options, &vectors, &weights);
    return Py_BuildValue("NN", wrap_matrix(vectors, NULL), wrap_matrix(weights, NULL));
}

static FUNCTION(word_vectors_check_path) {
    const char *path;
    PARSE("y", &path);
    TRY(ms_word_vectors_check_path, path);
    Py_RETURN_NONE;
}

static FUNCTION(word_vectors_write) {
    ms_matrix *vectors;
    const ms_names *words;
    const char *path;
    ms_file_observer observer;
    PARSE("O&O&yO&", to_matrix, &vectors, to_names, &words, &path, to_observer, &observer);
    TRY(ms_word_vectors_write, vectors, words, path, &observer);
    Py_RETURN_NONE;
}

static FUNCTION(word_vectors_read) {
    ms_context *context;
    const char *path;
    ms_file_observer observer;
    ms_matrix *vectors = NULL;
    ms_names *words = NULL;
    PARSE("O&yO&", to_context, &context, &path, to_observer, &observer);
    TRY(ms_word_vectors_read, context, path, &observer, &vectors, &words);
    return Py_BuildValue("NN", wrap_matrix(vectors, NULL), wrap_names(words, NULL));
}

/* `neighbors` is an array of any type with the room of `count` ms_neighbor for each row. */
static FUNCTION(word_vectors_neighbors) {
    ms_matrix *vectors;
    ms_vector rows, neighbors;
    int64_t count;
    PARSE("O&O&LO&", to_matrix, &vectors, to_vector, &rows, &count, to_vector, &neighbors);
    TRY(ms_word_vectors_neighbors, vectors, rows.data, rows.count, count, neighbors.data);
    Py_RETURN_NONE;
}

PyMethodDef cbow_functions[] = {
    ENTRY(corpus_read),
    ENTRY(corpus_parse),
    ENTRY(corpus_describe),
    ENTRY(cbow_check),
    ENTRY(cbow_train),
    ENTRY(word_vectors_check_path),
    ENTRY(word_vectors_write),
    ENTRY(word_vectors_read),
    ENTRY(word_vectors_neighbors),
    {0},
};
