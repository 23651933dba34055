/* Matrix Market. */
#include "base/arrays.h"
#include "io/formats/formats.h"
#include "io/formats/triplets.h"

#include <matslice/algebra.h>

typedef enum { GENERAL, SYMMETRIC, SKEW } symmetry;

typedef struct {
    ms_triplet_rules rules;
    bool array;
    symmetry mirror;
    int64_t count; /* of the entries or values that follow */
    ms_text comments;
} header;

static ms_status refuse_word(ms_text word, const char *choices, ms_error *error) {
    return ms_fail(error, MS_ERROR_FORMAT, "the banner has '%.*s' where it needs %s",
                   MS_SHOWN(word), choices);
}

static ms_status parse_banner(ms_text line, header *head, ms_error *error) {
    const ms_text mark = ms_text_take_word(&line), object = ms_text_take_word(&line);
    const ms_text layout = ms_text_take_word(&line), field = ms_text_take_word(&line);
    const ms_text mirror = ms_text_take_word(&line);
    if (!ms_text_is(mark, "%%MatrixMarket") && !ms_text_is(mark, "%MatrixMarket"))
        return ms_fail(error, MS_ERROR_FORMAT,
                       "the %%%%MatrixMarket banner is missing; --format names another format");
    if (!ms_text_is(object, "matrix"))
        return refuse_word(object, "matrix", error);
    head->array = ms_text_is(layout, "array");
    if (!head->array && !ms_text_is(layout, "coordinate"))
        return refuse_word(layout, "coordinate or array", error);
    if (ms_text_is(field, "complex"))
        return ms_refuse_complex(error);
    head->rules.pattern = ms_text_is(field, "pattern") && !head->array;
    head->rules.integer = ms_text_is(field, "integer") || ms_text_is(field, "unsigned-integer");
    head->rules.real =
        head->rules.pattern || ms_text_is(field, "real") || ms_text_is(field, "double");
    if (!head->rules.real && !head->rules.integer)
        return refuse_word(field, head->array ? "real or integer" : "real, integer or pattern",
                           error);
    if (ms_text_is(mirror, "symmetric") || ms_text_is(mirror, "hermitian"))
        head->mirror = SYMMETRIC;
    else if (ms_text_is(mirror, "skew-symmetric"))
        head->mirror = SKEW;
    else if (!ms_text_is(mirror, "general") && !ms_text_is_empty(mirror))
        return refuse_word(mirror, "general, symmetric or skew-symmetric", error);
    return MS_OK;
}

static ms_status parse_sizes(ms_text line, header *head, ms_error *error) {
    const ms_text shown = line;
    int64_t *sizes[] = {&head->rules.rows, &head->rules.cols, &head->count};
    line = ms_text_take_until(&line, '%');
    bool good = true;
    for (int k = 0; k < (head->array ? 2 : 3); k++)
        good = good && ms_index_read(ms_text_take_word(&line), sizes[k]) && *sizes[k] >= 0;
    if (!good || !ms_text_is_empty(ms_text_trim(line)))
        return ms_fail(error, MS_ERROR_FORMAT, "'%.*s' is not the numbers of rows%s",
                       MS_SHOWN(shown), head->array ? " and columns" : ", columns and entries");
    const int64_t rows = head->rules.rows, cols = head->rules.cols;
    MS_TRY(ms_shape_check(rows, cols, error));
    if (head->mirror != GENERAL && rows != cols)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "a matrix of %" PRId64 " x %" PRId64 " cannot be symmetric", rows, cols);
    if (head->array)
        head->count = head->mirror == GENERAL
                          ? ms_times(rows, cols)
                          : rows * (head->mirror == SKEW ? rows - 1 : rows + 1) / 2;
    return MS_OK;
}

static ms_status parse_header(const ms_file_bytes *bytes, ms_text *rest, header *head,
                              ms_error *error) {
    bool bannered = false;
    while (!ms_text_is_empty(*rest)) {
        const char *begin = rest->begin;
        const ms_text line = ms_text_trim(ms_text_take_until(rest, '\n'));
        if (ms_text_is_empty(line) || (bannered && *line.begin == '%'))
            continue;
        if (bannered) {
            head->comments.end = begin;
            return ms_error_on_line(bytes, line.begin, parse_sizes(line, head, error), error);
        }
        MS_TRY(ms_error_on_line(bytes, line.begin, parse_banner(line, head, error), error));
        bannered = true;
        head->comments.begin = rest->begin;
    }
    return ms_fail(error, MS_ERROR_FORMAT,
                   bannered ? "it ends before the line with its size" : "it is empty");
}

static ms_status parse_values(const void *rules, ms_text line, ms_parsed_lines *parsed,
                              ms_error *error) {
    ms_text word = ms_text_take_word(&line);
    for (; !ms_text_is_empty(word) && *word.begin != '%'; word = ms_text_take_word(&line))
        MS_TRY(ms_triplet_value(rules, word, parsed, error));
    ms_parsed_lines_skip(parsed, word);
    return MS_OK;
}

static ms_status check_negatable(const ms_contents *contents, int64_t count, ms_error *error) {
    for (int64_t k = 0; contents->dtype == MS_I64 && k < count; k++)
        if (((const int64_t *)contents->values.data)[k] == INT64_MIN)
            return ms_fail(error, MS_ERROR_RANGE,
                           "the mirror image of %" PRId64 " does not fit i64", INT64_MIN);
    return MS_OK;
}

/* The file has the lower triangle, column by column. */
static void mirror_array(ms_contents *contents, symmetry mirror) {
    const int64_t size = contents->rows;
    ms_buffer triangle = contents->values;
    const uint64_t *next = (const uint64_t *)triangle.data;
    contents->values = (ms_buffer){0};
    contents->transposed = false;
    uint64_t *cells = ms_buffer_resize(&contents->values, size * size, sizeof *cells);
    for (int64_t column = 0; cells && column < size; column++) {
        cells[column * size + column] = mirror == SKEW ? 0 : *next++;
        for (int64_t row = column + 1; row < size; row++) {
            cells[row * size + column] = *next;
            cells[column * size + row] =
                mirror == SKEW ? ms_bits_negated(*next, contents->dtype) : *next;
            next++;
        }
    }
    ms_buffer_free(&triangle);
}

static ms_status read_array(const ms_reading *reading, const char *begin, const header *head,
                            ms_contents *contents, ms_error *error) {
    ms_parsed_lines parsed = {.values.real = head->rules.real};
    const ms_status status =
        ms_lines_parse(&reading->store.bytes, &reading->observer, begin,
                       &(ms_line_format){parse_values, &head->rules, false}, &parsed, error);
    contents->kind = MS_READ_AS_DENSE;
    contents->rows = head->rules.cols;
    contents->cols = head->rules.rows;
    contents->transposed = true;
    ms_contents_take_lines(contents, &parsed);
    ms_parsed_lines_free(&parsed);
    return status;
}

static bool is_banner(ms_text line) {
    const ms_text first = ms_text_take_word(&line);
    return ms_text_is(first, "%%MatrixMarket") || ms_text_is(first, "%MatrixMarket");
}

bool ms_mtx_probe(const ms_store *store) {
    return ms_lines_begin_like(&store->bytes, is_banner);
}

ms_status ms_mtx_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    ms_text rest = ms_text_in(&reading->store.bytes);
    header head = {0};
    MS_TRY(parse_header(&reading->store.bytes, &rest, &head, error));
    head.rules.empty_marker = head.count == 0;
    if (reading->options.dtype == MS_I64) /* so that large integers do not pass through f64 */
        head.rules.real = false;
    MS_TRY(head.array ? read_array(reading, rest.begin, &head, contents, error)
                      : ms_triplets_read(reading, rest.begin, &head.rules, contents, error));
    const int64_t count = ms_values_in(contents->values.bytes, contents->dtype);
    if (count != head.count)
        return ms_error_on_line(&reading->store.bytes, rest.end - 1,
                                ms_fail(error, MS_ERROR_FORMAT,
                                        "it ends after %" PRId64
                                        " %s, but its header says %" PRId64,
                                        count, head.array ? "values" : "entries", head.count),
                                error);
    if (head.rules.integer && contents->dtype == MS_F64)
        ms_warn(&reading->observer,
                "its banner says integer, but it has fractions, so it is read as real");
    MS_TRY(head.mirror == SKEW ? check_negatable(contents, count, error) : MS_OK);
    contents->preamble = head.comments;
    if (head.mirror != GENERAL && head.array)
        mirror_array(contents, head.mirror);
    else if (head.mirror != GENERAL)
        ms_triplets_mirror(contents, head.mirror == SKEW);
    return MS_OK;
}

static void print_values(const void *style, const ms_band *band, int64_t k, ms_buffer *text) {
    (void)style;
    for (int64_t j = 0; j < band->cols; j++) {
        ms_buffer_add_value(text, band->view.values, band->dtype, k * band->cols + j);
        ms_buffer_add_char(text, '\n');
    }
}

static ms_status write_array(const ms_writing *writing, ms_error *error) {
    ms_writing transposed = *writing;
    MS_TRY(ms_matrix_transpose(writing->matrix, &transposed.matrix, error));
    ms_status status = ms_matrix_describe(transposed.matrix, &transposed.info, error);
    if (status == MS_OK)
        status = ms_bands_print(&transposed, MS_DENSE, print_values, NULL, error);
    ms_matrix_destroy(transposed.matrix);
    return status;
}

ms_status ms_mtx_write(const ms_writing *writing, ms_error *error) {
    const ms_matrix_info *info = &writing->info;
    const bool array = info->layout == MS_DENSE && !writing->options.systemds;
    int64_t sizes[] = {info->rows, info->cols, 0};
    MS_TRY(array ? MS_OK : ms_bands_count(writing, &sizes[2], error));
    ms_buffer head = {0};
    ms_buffer_add_text(&head, array ? "%%MatrixMarket matrix array "
                                    : "%%MatrixMarket matrix coordinate ");
    ms_buffer_add_text(&head, ms_is_floating(info->dtype) ? "real general\n" : "integer general\n");
    ms_buffer_add_text(&head, writing->kept.preamble);
    for (int k = 0, last = array ? 1 : 2; k <= last; k++) {
        ms_buffer_add_integer(&head, sizes[k]);
        ms_buffer_add_char(&head, k < last ? ' ' : '\n');
    }
    MS_TRY(ms_sink_drain(writing->sink, &head, error));
    return array ? write_array(writing, error) : ms_ijv_write(writing, error);
}
