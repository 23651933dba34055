#include "io/formats/contents.h"

#include "base/arrays.h"
#include "base/fit.h"
#include "matrix/from_runs.h"

#include <matslice/algebra.h>
#include <matslice/slice.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

ms_status ms_refuse_complex(ms_error *error) {
    return ms_fail(error, MS_ERROR_TYPE,
                   "it holds complex values, and matslice has only real ones");
}

void ms_contents_note_unwritable(ms_contents *contents, const char *format, ...) {
    if (contents->unwritable[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(contents->unwritable, sizeof contents->unwritable, format, arguments);
    va_end(arguments);
}

ms_status ms_contents_choose(ms_contents *contents, const char *wanted, const char *usual,
                             ms_error *error) {
    ms_names *all = NULL;
    MS_TRY(ms_names_adopt(&contents->members, &all, error));
    const int64_t count = ms_names_count(all);
    const char *name = wanted ? wanted : usual ? usual : count == 1 ? ms_names_get(all, 0) : NULL;
    for (int64_t k = 0; wanted && k < count; k++) { /* a group stands for its X */
        const char *member = ms_names_get(all, k);
        if (strncmp(member, wanted, strlen(wanted)) == 0 &&
            strcmp(member + strlen(wanted), "/X") == 0)
            name = member;
    }
    bool found = false;
    ms_error list = {""};
    ms_buffer_add_name(&contents->members, ms_text_of(name ? name : ""));
    for (int64_t k = count - 1; k >= 0; k--)
        ms_error_prefix(&list, "%s%s", k > 0 ? ", " : "", ms_names_get(all, k));
    for (int64_t k = 0; k < count; k++) {
        const bool chosen = name && strcmp(ms_names_get(all, k), name) == 0;
        found |= chosen;
        if (!chosen)
            ms_buffer_add_name(&contents->members, ms_text_of(ms_names_get(all, k)));
    }
    ms_status status = contents->members.failed ? ms_fail_no_memory(error) : MS_OK;
    if (!found && count == 0)
        status = ms_fail(error, MS_ERROR_FORMAT, "it holds no %.80s", name ? name : "matrix");
    else if (!found)
        status = ms_fail(error, MS_ERROR_FORMAT, "it holds %s%.80s; write FILE:NAME for one of %s",
                         name ? "no " : "several matrices", name ? name : "", list.message);
    ms_names_destroy(all);
    return status;
}

static void free_arrays(ms_contents *contents) {
    ms_buffer_free(&contents->major);
    ms_buffer_free(&contents->minor);
    ms_buffer_free(&contents->values);
    if (contents->source.close)
        contents->source.close(contents->source.state);
    contents->source = (ms_row_source){0};
    contents->runs = (ms_run_source){0};
}

void ms_contents_free(ms_contents *contents) {
    free_arrays(contents);
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++)
        ms_names_destroy(contents->names[kind]);
    for (int axis = 0; axis < MS_AXES; axis++)
        ms_table_destroy(contents->tables[axis]);
    ms_hierarchy_release(contents->hierarchy);
    ms_buffer_free(&contents->members);
}

/* A source that casts what another one reads. */
typedef struct {
    ms_row_source inner;
    ms_dtype dtype;
    bool saturate;
} caster;

/* Of the `count` values that the inner source gave. */
static ms_status check_fit(const caster *self, const ms_row_request *given, int64_t count,
                           ms_error *error) {
    const ms_row_source *inner = &self->inner;
    const ms_value_range range = ms_range_of(self->dtype);
    const int64_t k = self->saturate || ms_always_fits(inner->dtype, self->dtype)
                          ? -1
                          : ms_first_out_of_range(given->values, count, inner->dtype, &range);
    if (k < 0)
        return MS_OK;
    const double value = ms_value_load(given->values, inner->dtype, k);
    const int64_t major =
        given->first_row +
        (inner->offsets ? ms_lower_bound(given->offsets, sizeof k, 0, given->rows, k + 1) - 1
                        : k / inner->cols);
    const int64_t minor = inner->offsets
                              ? ms_index_load(given->columns, ms_width(given->column_type), k)
                              : k % inner->cols;
    return inner->transposed ? ms_fail_out_of_range(error, value, minor, major, self->dtype)
                             : ms_fail_out_of_range(error, value, major, minor, self->dtype);
}

static int64_t count_values(const ms_row_request *request, int64_t cols) {
    return request->offsets ? request->offsets[request->rows] : request->rows * cols;
}

static ms_status fill_and_cast(void *state, ms_row_request *request, ms_error *error) {
    const caster *self = state;
    const ms_row_source *inner = &self->inner;
    ms_buffer uncast = {0};
    ms_row_request asked = *request;
    asked.values =
        ms_buffer_resize(&uncast, count_values(request, inner->cols), ms_width(inner->dtype));
    ms_status status =
        asked.values ? inner->fill(inner->state, &asked, error) : ms_fail_no_memory(error);
    const int64_t count = count_values(request, inner->cols);
    request->cost = asked.cost;
    if (status == MS_OK)
        status = check_fit(self, &asked, count, error);
    if (status == MS_ERROR_RANGE && inner->name)
        ms_error_prefix(error, "%s: ", inner->name);
    if (status == MS_OK)
        status = ms_vector_cast(&(ms_vector){uncast.data, count, inner->dtype, MS_HOST},
                                &(ms_vector){request->values, count, self->dtype, MS_HOST}, error);
    ms_buffer_free(&uncast);
    return status;
}

static void close_caster(void *state) {
    const caster *self = state;
    self->inner.close(self->inner.state);
    free(state);
}

static ms_status open_source(ms_contents *contents, ms_context *context,
                             const ms_read_options *options, ms_matrix **matrix, ms_error *error) {
    ms_row_source *source = &contents->source;
    const bool casts = options->dtype && options->dtype != source->dtype;
    MS_TRY(casts || source->transposed ? ms_contents_unpack(contents, error) : MS_OK);
    if (casts) {
        caster *outer = malloc(sizeof *outer);
        if (!outer)
            return ms_fail_no_memory(error);
        *outer = (caster){*source, options->dtype, options->saturate};
        source->dtype = options->dtype;
        source->fill = fill_and_cast;
        source->close = close_caster;
        source->state = outer;
    }
    MS_TRY(contents->runs.read
               ? ms_matrix_from_runs(context, source, &contents->runs, matrix, error)
               : ms_matrix_from_source(context, source, matrix, error));
    *source = (ms_row_source){0};
    return MS_OK;
}

/* COO and sources are transposed at no cost, which clears `*swap_axes`. A source is also cast. */
static ms_status create(ms_contents *contents, ms_context *context, const ms_read_options *options,
                        bool *swap_axes, ms_matrix **matrix, ms_error *error) {
    const int64_t rows = contents->rows, cols = contents->cols;
    const int64_t nnz = ms_values_in(contents->values.bytes, contents->dtype);
    void *major = contents->major.data, *minor = contents->minor.data,
         *values = contents->values.data;
    const ms_dtype own = contents->dtype, major_type = contents->major_type,
                   minor_type = contents->minor_type;
    switch (contents->kind) {
    case MS_READ_AS_SOURCE:
        contents->source.transposed = *swap_axes;
        *swap_axes = false;
        return open_source(contents, context, options, matrix, error);
    case MS_READ_AS_DENSE:
        return ms_matrix_from_dense(context, &(ms_dense){rows, cols, own, MS_HOST, values, 0},
                                    matrix, error);
    case MS_READ_AS_CSR:
        return ms_matrix_from_csr(
            context,
            &(ms_csr){rows, cols, nnz, own, MS_HOST, major_type, minor_type, major, minor, values},
            matrix, error);
    default: break;
    }
    const ms_coo coo =
        *swap_axes ? (ms_coo){cols, rows, nnz, own, minor_type, major_type, minor, major, values}
                   : (ms_coo){rows, cols, nnz, own, major_type, minor_type, major, minor, values};
    *swap_axes = false;
    return ms_matrix_from_coo(context, &coo, matrix, error);
}

/* Each of these replaces `*matrix`, or leaves it as it is after a failure. */
static ms_status transpose(ms_matrix **matrix, ms_error *error) {
    ms_matrix *old = *matrix;
    MS_TRY(ms_matrix_transpose(old, matrix, error));
    ms_matrix_destroy(old);
    return MS_OK;
}

static ms_status transform(ms_matrix **matrix, ms_slice_options options, ms_error *error) {
    ms_matrix *old = *matrix;
    options.size = sizeof options;
    MS_TRY(ms_matrix_slice(old, NULL, &options, matrix, error));
    ms_matrix_destroy(old);
    return MS_OK;
}

static ms_status convert(ms_matrix **matrix, const ms_read_options *options, ms_error *error) {
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_describe(*matrix, &info, error));
    if (!options->dtype || options->dtype == info.dtype)
        return MS_OK;
    MS_TRY(options->saturate ? MS_OK : ms_matrix_check_fit(*matrix, options->dtype, error));
    return transform(matrix, (ms_slice_options){.dtype = options->dtype, .layout = info.layout},
                     error);
}

/* Repeated entries have been summed, but true and true are true. */
static const ms_slice_options as_booleans = {
    .dtype = MS_U8, .layout = MS_CSR, .clip_high = 1, .clip = true};

ms_status ms_contents_load(ms_contents *contents, ms_context *context,
                           const ms_read_options *options, ms_matrix **matrix, ms_error *error) {
    bool swap_axes = contents->transposed != options->transpose;
    ms_matrix *made = NULL;
    ms_status status = create(contents, context, options, &swap_axes, &made, error);
    free_arrays(contents);
    if (status == MS_OK && contents->boolean &&
        (contents->kind == MS_READ_AS_COO || contents->kind == MS_READ_AS_CSR))
        status = transform(&made, as_booleans, error);
    if (status == MS_OK &&
        swap_axes) /* first, so that a message names a cell as the user sees it */
        status = transpose(&made, error);
    if (status == MS_OK)
        status = convert(&made, options, error);
    if (status == MS_OK)
        *matrix = made;
    else
        ms_matrix_destroy(made);
    return status == MS_ERROR_ARGUMENT ? MS_ERROR_FORMAT : status; /* the arrays were the file's */
}

void ms_contents_take_lines(ms_contents *contents, ms_parsed_lines *parsed) {
    contents->dtype = parsed->values.real ? MS_F64 : MS_I64;
    if (parsed->comment)
        ms_contents_note_unwritable(contents, "comments or other text among its values");
    if (parsed->values.rounded)
        ms_contents_note_unwritable(contents, "the last digits of its large integers");
    contents->major = parsed->major;
    contents->minor = parsed->minor;
    contents->values = parsed->values.buffer;
    parsed->major = parsed->minor = parsed->values.buffer = (ms_buffer){0};
}

void ms_contents_take_rows(ms_contents *contents, ms_parsed_lines *parsed) {
    int64_t *offsets = (int64_t *)parsed->major.data;
    contents->kind = MS_READ_AS_CSR;
    contents->rows = parsed->major.bytes / (int64_t)sizeof *offsets - 1;
    contents->major_type = MS_I64;
    contents->minor_type = MS_I32;
    for (int64_t row = 0; row < contents->rows; row++)
        offsets[row + 1] += offsets[row];
    ms_contents_take_lines(contents, parsed);
}

ms_status ms_contents_allocate(ms_contents *contents, ms_layout layout, int64_t rows, int64_t cols,
                               int64_t nnz, ms_error *error) {
    const bool sparse = layout == MS_CSR;
    contents->kind = sparse ? MS_READ_AS_CSR : MS_READ_AS_DENSE;
    contents->rows = rows;
    contents->cols = cols;
    contents->major_type = MS_I64;
    contents->minor_type = MS_I32;
    if (!ms_buffer_resize(&contents->values, sparse ? nnz : ms_times(rows, cols),
                          ms_width(contents->dtype)) ||
        (sparse && (!ms_buffer_resize(&contents->major, rows + 1, sizeof(int64_t)) ||
                    !ms_buffer_resize(&contents->minor, nnz, sizeof(int32_t)))))
        return ms_fail_no_memory(error);
    return MS_OK;
}

ms_status ms_contents_download(ms_matrix *matrix, ms_contents *to, ms_error *error) {
    ms_matrix_info info = {.size = sizeof info};
    MS_TRY(ms_matrix_describe(matrix, &info, error));
    to->dtype = info.dtype;
    MS_TRY(ms_contents_allocate(to, info.layout, info.rows, info.cols, info.nnz, error));
    if (info.layout == MS_DENSE)
        return ms_matrix_download_dense(
            matrix, &(ms_dense){info.rows, info.cols, info.dtype, MS_HOST, to->values.data, 0},
            error);
    ms_csr csr = {info.rows, info.cols, info.nnz,       info.dtype,     MS_HOST,
                  MS_I64,    MS_I32,    to->major.data, to->minor.data, to->values.data};
    MS_TRY(ms_matrix_download_csr(matrix, &csr, error));
    to->minor.bytes = csr.nnz * (int64_t)sizeof(int32_t); /* `info` may have counted repeats */
    to->values.bytes = csr.nnz * ms_width(info.dtype);
    return MS_OK;
}
