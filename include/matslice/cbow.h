/* Training word vectors: word2vec's continuous bag of words, with negative sampling. docs/cbow.md
 * states the method. */
#ifndef MATSLICE_CBOW_H
#define MATSLICE_CBOW_H

#include <matslice/corpus.h>

#define MS_CBOW_MAX_DIMENSIONS 1024
#define MS_CBOW_MAX_NEGATIVES 1000000

typedef struct {
    size_t size;         /* set by the library */
    int epoch, epochs;   /* the first counts from 0 */
    bool epoch_ended;    /* so `loss` is that of the whole epoch */
    int workers;         /* the most that train at once */
    int64_t done, total; /* words over all epochs, counted before subsampling */
    double seconds;      /* since the call began */
    double loss;         /* the mean over the words predicted in this epoch; NaN if none was */
} ms_cbow_progress;

/* The defaults are word2vec's. Messages name the options as the command line does. */
typedef struct {
    size_t size;
    int dimensions; /* --size: of a vector; by default 100 */
    int window;     /* --window: the most words on either side; by default 5 */
    int negative;   /* --negative: noise words for each word; by default 5 */
    int epochs;     /* --epochs: by default 5 */
    double sample;  /* --sample: words above this share are thinned; by default 1e-3; 1 for none */
    double alpha;   /* --alpha: the first learning rate; by default 0.05 */
    uint64_t seed;  /* --seed */
    /* --workers: how many threads, or warps of a GPU, train at once, if the device has so many. By
     * default as many as cost no quality. With 1, every run on a device gives the same bits. */
    int workers;
    /* May be NULL. It is called on the calling thread, several times a second and at the end of
     * each epoch, and may use the context. Returning false fails the call with MS_ERROR_STATE. */
    bool (*progress)(void *state, const ms_cbow_progress *progress);
    void *state;
} ms_cbow_options;

/* Refuses what ms_cbow_train would, so that a program can say so before it reads a corpus. */
MS_API ms_status ms_cbow_check(const ms_cbow_options *options, ms_error *error);

/* Trains two new dense f32 matrices with a row for each word of the vocabulary: the word vectors,
 * and the weights of the output layer. `weights` may be NULL. Both must fit the budget together;
 * the corpus need not. Waits, but leaves the context to other threads between its steps.
 *
 * Fails with MS_ERROR_FORMAT if no word has a neighbour to learn from, and with MS_ERROR_DIVERGED
 * if the learning rate or the number of workers was too high. */
MS_API ms_status ms_cbow_train(ms_context *context, const ms_corpus *corpus,
                               const ms_cbow_options *options, ms_matrix **vectors,
                               ms_matrix **weights, ms_error *error);

#endif
