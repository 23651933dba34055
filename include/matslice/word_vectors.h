/* Word vectors: a matrix with a row for each word, and the list of those words.
 *
 *   .txt, .vec   word2vec's text: "ROWS COLUMNS", then a line for each word; "-" means this too
 *   .bin         word2vec's binary form
 *   NAME.npy     the matrix, and beside it NAME.words.txt with a word on each line
 *
 * A final ".gz" compresses the first two. */
#ifndef MATSLICE_WORD_VECTORS_H
#define MATSLICE_WORD_VECTORS_H

#include <matslice/file.h>

/* Fails if the path names none of the formats, or its folder takes no files, so that a program can
 * say so before it trains. */
MS_API ms_status ms_word_vectors_check_path(const char *path, ms_error *error);

/* word2vec's formats hold f32, and words with no blanks or control characters. The files appear
 * whole or not at all. `observer` may be NULL, here and below. Waits. Fails with MS_ERROR_SHAPE for
 * words of the wrong count, and with MS_ERROR_IO. */
MS_API ms_status ms_word_vectors_write(ms_matrix *vectors, const ms_names *words, const char *path,
                                       const ms_file_observer *observer, ms_error *error);

/* Text may have any name, and may lack its first line, as GloVe's does. The caller owns both
 * results. Fails with MS_ERROR_IO or MS_ERROR_FORMAT. */
MS_API ms_status ms_word_vectors_read(ms_context *context, const char *path,
                                      const ms_file_observer *observer, ms_matrix **vectors,
                                      ms_names **words, ms_error *error);

typedef struct {
    int64_t row;
    double cosine; /* 0 with a vector that is all zeros or not finite */
} ms_neighbor;

/* Finds the `count` other rows that are nearest in angle to each of `rows`, the nearest first and
 * ties in order. Those of rows[k] go to neighbors[k * count] and on. `count` is less than the
 * matrix's rows. It reads the matrix once, and computes on the host. Waits. Fails with
 * MS_ERROR_INDEX for a row outside the matrix. */
MS_API ms_status ms_word_vectors_neighbors(ms_matrix *vectors, const int64_t *rows,
                                           int64_t row_count, int64_t count, ms_neighbor *neighbors,
                                           ms_error *error);

#endif
