/* Both of word2vec's formats are read into a batch: f32 values in `major`, words in `labels`. */
#include "apps/cbow/vector_file.h"
#include "base/threads.h"
#include "io/text/lines.h"
#include "runtime/bounds.h"

/* `rows` is -1 where no header states it. */
typedef struct {
    int64_t rows, cols;
} shape;

/* Takes "ROWS COLUMNS" off the text, if it begins so. */
static bool take_header(ms_text *text, shape *stated) {
    ms_text rest = *text, line = ms_text_take_until(&rest, '\n');
    if (!ms_index_read(ms_text_take_word(&line), &stated->rows) ||
        !ms_index_read(ms_text_take_word(&line), &stated->cols) ||
        !ms_text_is_empty(ms_text_take_word(&line)) || stated->rows < 0 || stated->cols < 1)
        return false;
    *text = rest;
    return true;
}

/* How many numbers follow the first word of the first line. */
static int64_t count_values(ms_text text) {
    ms_text line = ms_text_take_until(&text, '\n');
    (void)ms_text_take_word(&line);
    int64_t count = 0;
    for (ms_number number; ms_number_read(ms_text_take_word(&line), &number);)
        count++;
    return ms_text_is_empty(line) ? count : 0;
}

static ms_status parse_line(const void *rules, ms_text line, ms_parsed_lines *batch,
                            ms_error *error) {
    const ms_text word = ms_text_take_word(&line);
    if (ms_text_is_empty(word))
        return MS_OK;
    int64_t count = 0;
    for (ms_text field; !ms_text_is_empty(field = ms_text_take_word(&line)); count++) {
        ms_number number;
        if (!ms_number_read(field, &number))
            return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not a number", MS_SHOWN(field));
        const float value = number.is_real ? (float)number.real : (float)number.integer;
        ms_buffer_add(&batch->major, &value, sizeof value);
    }
    const int64_t cols = ((const shape *)rules)->cols;
    if (count != cols)
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' has %" PRId64 " values, not %" PRId64,
                       MS_SHOWN(word), count, cols);
    ms_buffer_add_name(&batch->labels, word);
    return MS_OK;
}

static ms_status parse_text(ms_reading *reading, shape *stated, ms_parsed_lines *batch,
                            ms_error *error) {
    MS_TRY(ms_text_decode(&reading->store.bytes, error));
    ms_text text = ms_text_in(&reading->store.bytes);
    while (text.begin < text.end && (unsigned char)*text.begin <= ' ')
        text.begin++;
    if (!take_header(&text, stated))
        *stated = (shape){-1, count_values(text)};
    if (stated->cols == 0)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it holds no word vectors: its first line is neither their number and size, "
                       "nor a word and numbers with blanks between them");
    return ms_lines_parse(&reading->store.bytes, &reading->observer, text.begin,
                          &(ms_line_format){parse_line, stated, false}, batch, error);
}

/* A line feed may follow each vector. */
static ms_status parse_binary(ms_text rest, const shape *stated, ms_parsed_lines *batch,
                              ms_error *error) {
    const int64_t row_bytes = ms_times(stated->cols, sizeof(float));
    for (int64_t row = 1; !ms_text_is_empty(rest); row++) {
        const ms_text word = ms_text_take_until(&rest, ' ');
        if (ms_text_length(rest) < row_bytes)
            return ms_fail(error, MS_ERROR_FORMAT, "it is cut short in vector %" PRId64, row);
        ms_buffer_add_name(&batch->labels, word);
        ms_buffer_add(&batch->major, rest.begin, row_bytes);
        rest.begin += row_bytes;
        rest.begin += !ms_text_is_empty(rest) && *rest.begin == '\n';
    }
    return MS_OK;
}

/* word2vec itself writes text under any name, so a binary file must also look like one. */
static ms_status parse(ms_reading *reading, shape *stated, ms_parsed_lines *batch,
                       ms_error *error) {
    MS_TRY(ms_bytes_load(reading->store.path, MS_CONTENT_VECTORS, 0, &reading->store.bytes, error));
    ms_text rest = ms_text_in(&reading->store.bytes);
    const bool binary =
        take_header(&rest, stated) && count_values(rest) != stated->cols &&
        (ms_path_names_binary_vectors(reading->store.path) ||
         ms_text_find((ms_text){rest.begin, rest.begin + ms_min(ms_text_length(rest), MS_MIB)}, 0));
    MS_TRY(binary ? parse_binary(rest, stated, batch, error)
                  : parse_text(reading, stated, batch, error));
    return batch->major.failed ? ms_fail_no_memory(error) : MS_OK;
}

static ms_status read_word2vec(ms_context *context, ms_reading *reading, ms_matrix **vectors,
                               ms_names **words, ms_error *error) {
    ms_parsed_lines batch = {0};
    shape stated = {0};
    ms_status status = parse(reading, &stated, &batch, error);
    status = ms_bytes_close(&reading->store.bytes, status, error);
    if (status == MS_OK)
        status = ms_names_adopt(&batch.labels, words, error);
    const ms_dense dense = {
        ms_names_count(*words), stated.cols, MS_F32, MS_HOST, batch.major.data, 0};
    if (status == MS_OK && stated.rows >= 0 && stated.rows != dense.rows)
        status = ms_fail(error, MS_ERROR_FORMAT,
                         "its first line promises %" PRId64 " vectors, but it has %" PRId64,
                         stated.rows, dense.rows);
    if (status == MS_OK)
        status = ms_matrix_from_dense(context, &dense, vectors, error);
    ms_parsed_lines_free(&batch);
    return ms_error_in_file(reading->store.path, status, error);
}

static ms_status read_npy(ms_context *context, const ms_reading *reading, ms_matrix **vectors,
                          ms_names **words, ms_error *error) {
    const ms_read_options options = {.size = sizeof options,
                                     .observer = reading->observer.callbacks};
    const ms_word_list_path list = ms_word_list_beside(reading->store.path);
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_read(context, reading->store.path, &options, vectors, error));
    MS_TRY(ms_matrix_describe(*vectors, &info, error));
    MS_TRY(ms_names_read(list.text, words, error));
    if (ms_names_count(*words) != info.rows)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "%s has %" PRId64 " words for the %" PRId64 " vectors of %s", list.text,
                       ms_names_count(*words), info.rows, reading->store.path);
    return MS_OK;
}

ms_status ms_word_vectors_read(ms_context *context, const char *path,
                               const ms_file_observer *observer, ms_matrix **vectors,
                               ms_names **words, ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(path, error);
    MS_REQUIRE(vectors, error);
    MS_REQUIRE(words, error);
    ms_reading reading = {.store.path = path,
                          .observer = {path, observer ? *observer : (ms_file_observer){0}}};
    ms_matrix *matrix = NULL;
    ms_names *names = NULL;
    const int limit = ms_limit_threads_for(context);
    const ms_status status = ms_path_ends_with(path, ".npy")
                                 ? read_npy(context, &reading, &matrix, &names, error)
                                 : read_word2vec(context, &reading, &matrix, &names, error);
    (void)ms_limit_threads(limit);
    if (status == MS_OK) {
        *vectors = matrix;
        *words = names;
    } else {
        ms_matrix_destroy(matrix);
        ms_names_destroy(names);
    }
    return status;
}
