/* Text to train on: parsed once, into a vocabulary and the numbers of its words.
 *
 * A line is a sentence. White space and ASCII controls separate words, and nothing else is done to
 * them: case and punctuation stay. A corpus needs no context, so one can start meanwhile. It never
 * changes, and takes about 4 bytes of host memory for each word and line, outside every budget. */
#ifndef MATSLICE_CORPUS_H
#define MATSLICE_CORPUS_H

#include <matslice/file.h>

typedef struct ms_corpus ms_corpus;

typedef struct {
    size_t size;
    int64_t min_count; /* --min-count: rarer words are taken out of the text; by default 5 */
    ms_file_observer observer;
} ms_corpus_options;

/* Its pointers are valid as long as the corpus. */
typedef struct {
    size_t size;                /* set by the caller */
    int64_t text_words;         /* all that were read */
    int64_t words;              /* those of them that are in the vocabulary */
    const ms_names *vocabulary; /* the most frequent first; ties in the order of their bytes */
    const int64_t *counts;      /* one for each of those */
} ms_corpus_info;

/* Reads a text file, which may be compressed. "-" is standard input. The caller owns the result.
 * Fails with MS_ERROR_FORMAT if the vocabulary has fewer than two words. */
MS_API ms_status ms_corpus_read(const char *path, const ms_corpus_options *options,
                                ms_corpus **corpus, ms_error *error);

/* The same for UTF-8 text in memory, which is the caller's again on return. */
MS_API ms_status ms_corpus_parse(const char *text, size_t bytes, const ms_corpus_options *options,
                                 ms_corpus **corpus, ms_error *error);

/* The vocabulary ends with it. */
MS_API void ms_corpus_destroy(ms_corpus *corpus);

/* The counts, and the vocabulary. */
MS_API ms_status ms_corpus_describe(const ms_corpus *corpus, ms_corpus_info *info, ms_error *error);

#endif
