#include "apps/cbow/vector_file.h"
#include "io/store/output.h"
#include "io/text/numbers.h"

#include <errno.h>
#include <libgen.h>
#include <unistd.h>

ms_status ms_word_vectors_check_path(const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    if (ms_path_is_stream(path))
        return MS_OK;
    static const char *const endings[] = {".txt", ".vec", ".txt.gz", ".vec.gz", ".npy"};
    bool known = ms_path_names_binary_vectors(path);
    for (size_t k = 0; k < sizeof endings / sizeof *endings; k++)
        known |= ms_path_ends_with(path, endings[k]);
    if (!known)
        return ms_fail(
            error, MS_ERROR_ARGUMENT,
            "cannot write vectors to %s: end it in .npy, or in .txt, .vec or .bin, which "
            ".gz may follow",
            path);
    char copy[PATH_MAX];
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (access(dirname(copy), W_OK) != 0)
        return ms_fail(error, MS_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    return MS_OK;
}

static ms_status check_words(const ms_names *words, int64_t rows, ms_error *error) {
    if (ms_names_count(words) != rows)
        return ms_fail(error, MS_ERROR_SHAPE, "there are %" PRId64 " words for %" PRId64 " vectors",
                       ms_names_count(words), rows);
    for (int64_t k = 0; k < rows; k++) {
        const char *word = ms_names_get(words, k), *end = word;
        while ((unsigned char)*end > ' ')
            end++;
        if (*end || end == word)
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "word %" PRId64 " is empty, or has a blank or a control character", k);
    }
    return MS_OK;
}

static float value_at(const ms_band *band, int64_t k, int64_t j) {
    return (float)ms_value_load(band->view.values, band->dtype, k * band->cols + j);
}

static void print_text(const void *words, const ms_band *band, int64_t k, ms_buffer *text) {
    ms_buffer_add_text(text, ms_names_get(words, band->first_row + k));
    for (int64_t j = 0; j < band->cols; j++) {
        ms_buffer_add_char(text, ' ');
        ms_buffer_add_value(text, &(float){value_at(band, k, j)}, MS_F32, 0);
    }
    ms_buffer_add_char(text, '\n');
}

static void print_binary(const void *words, const ms_band *band, int64_t k, ms_buffer *bytes) {
    ms_buffer_add_text(bytes, ms_names_get(words, band->first_row + k));
    ms_buffer_add_char(bytes, ' ');
    for (int64_t j = 0; j < band->cols; j++)
        ms_buffer_add(bytes, &(float){value_at(band, k, j)}, sizeof(float));
    ms_buffer_add_char(bytes, '\n');
}

static ms_status write_word2vec(const ms_writing *writing, const ms_names *words, ms_error *error) {
    char header[48];
    const int length = snprintf(header, sizeof header, "%" PRId64 " %" PRId64 "\n",
                                writing->info.rows, writing->info.cols);
    MS_TRY(ms_sink_write(writing->sink, header, length, error));
    return ms_bands_print(writing, MS_DENSE,
                          ms_path_names_binary_vectors(writing->path) ? print_binary : print_text,
                          words, error);
}

typedef struct {
    const ms_writing *writing;
    const ms_names *words;
} vector_files;

static ms_status write_npy_and_words(void *state, ms_error *error) {
    const vector_files *files = state;
    const ms_writing *writing = files->writing;
    const ms_write_options options = {.size = sizeof options,
                                      .observer = writing->observer.callbacks};
    MS_TRY(ms_names_write(files->words, ms_word_list_beside(writing->path).text, error));
    return ms_matrix_write(writing->matrix, writing->path, &options, error);
}

ms_status ms_word_vectors_write(ms_matrix *vectors, const ms_names *words, const char *path,
                                const ms_file_observer *observer, ms_error *error) {
    MS_REQUIRE(vectors, error);
    MS_REQUIRE(words, error);
    MS_TRY(ms_word_vectors_check_path(path, error));
    ms_sink sink;
    ms_writing writing = {.path = path,
                          .matrix = vectors,
                          .info.size = sizeof writing.info,
                          .observer = {path, observer ? *observer : (ms_file_observer){0}},
                          .sink = &sink};
    MS_TRY(ms_matrix_describe(vectors, &writing.info, error));
    MS_TRY(check_words(words, writing.info.rows, error));
    if (ms_path_ends_with(path, ".npy"))
        return ms_write_together(write_npy_and_words, &(vector_files){&writing, words}, error);
    MS_TRY(ms_sink_open(path, MS_CONTENT_VECTORS, &sink, error));
    return ms_sink_close(&sink, write_word2vec(&writing, words, error), error);
}
