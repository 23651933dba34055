/* A list of files as one matrix: each becomes a matrix of its own, and those are stacked. */
#include "base/arrays.h"
#include "base/options.h"
#include "base/random.h"
#include "base/threads.h"
#include "io/join/part.h"
#include "io/join/row_names.h"
#include "runtime/bounds.h"
#include "table/stack.h"

#include <stdlib.h>

typedef struct {
    const ms_file_info *whole;
    int64_t count;
    ms_file **files;
    int64_t *rows; /* of each */
    ms_column_matcher matcher;
    bool promoted; /* the value type is not the caller's choice */
} file_list;

/* Such a file has no say about the columns. */
static bool is_blank(const ms_file *file) {
    return file->info.rows == 0 && file->info.cols == 0;
}

static void close_list(void *state) {
    file_list *self = state;
    for (int64_t k = 0; k < self->count; k++)
        ms_file_close(self->files[k]);
    ms_matcher_free(&self->matcher);
    free(self->files);
    free(self->rows);
    free(self);
}

static ms_status load_list(void *state, ms_context *context, ms_matrix **matrix, ms_error *error) {
    const file_list *self = state;
    const ms_file_info *whole = self->whole;
    ms_matrix **parts = calloc((size_t)self->count, sizeof(ms_matrix *));
    if (!parts)
        return ms_fail_no_memory(error);
    ms_status status = MS_OK;
    for (int64_t k = 0, matched = 0; status == MS_OK && k < self->count; k++) {
        ms_file *file = self->files[k];
        const ms_remap remap = {
            file->name, is_blank(file) ? NULL : ms_matcher_places(&self->matcher, matched++),
            whole->cols, whole->layout,
            self->promoted && file->info.dtype == MS_I64 && whole->dtype == MS_F64};
        status = ms_part_load(file, &remap, whole->dtype, context, &parts[k], error);
    }
    if (status == MS_OK)
        status = ms_matrix_stack(parts, self->count, matrix, error);
    for (int64_t k = 0; k < self->count; k++)
        ms_matrix_destroy(parts[k]);
    free(parts);
    return status;
}

/* The caller hears of progress in files, also while one of them is being parsed. */
typedef struct {
    ms_file_observer caller;
    int64_t done, total;
} relay;

static void relay_warning(void *state, const char *message) {
    const relay *self = state;
    if (self->caller.warn)
        self->caller.warn(self->caller.state, message);
}

static bool relay_progress(void *state, int64_t done, int64_t total) {
    (void)done, (void)total;
    const relay *self = state;
    return !self->caller.progress ||
           self->caller.progress(self->caller.state, self->done, self->total);
}

/* The names go no further than the matcher, so only one file's are in memory at a time. */
static ms_status add_columns(ms_column_matcher *matcher, ms_file *file, ms_error *error) {
    ms_names *unread = ms_file_take_names(file, MS_COLUMN_NAMES), *names = NULL;
    ms_status status = ms_names_take(unread, NULL, &names, error);
    if (status == MS_OK && !is_blank(file))
        status = ms_matcher_add(matcher, file->name, file->info.cols, names, error);
    ms_names_destroy(names);
    ms_names_destroy(unread);
    return status;
}

static ms_status open_files(file_list *self, const char *const *paths, int64_t count,
                            ms_read_options options, ms_error *error) {
    const ms_observer observer = {.callbacks = options.observer};
    relay told = {options.observer, 0, count};
    options.observer = (ms_file_observer){relay_warning, relay_progress, &told};
    while (told.done < count) {
        ms_file **file = &self->files[told.done];
        MS_TRY(ms_file_open_listed(paths[told.done], &options, file, error));
        self->rows[self->count++] = (*file)->info.rows;
        MS_TRY(add_columns(&self->matcher, *file, error));
        MS_TRY(ms_report_progress(&observer, ++told.done, count, error));
    }
    return MS_OK;
}

/* A LIBSVM file seems to count from 1 if it happens to have nothing in column 0, and its columns
 * would then be one off. */
static ms_status check_bases(const file_list *self, ms_error *error) {
    const char *counting_from[2] = {0};
    for (int64_t k = self->count - 1; k >= 0; k--) {
        const ms_file *file = self->files[k];
        const ms_names *labels = file->contents.names[MS_LABELS];
        if (labels && file->contents.values.bytes > 0)
            counting_from[!ms_labels_are_zero_based(labels)] = file->name;
    }
    if (counting_from[0] && counting_from[1])
        return ms_fail(
            error, MS_ERROR_FORMAT,
            "%s: it seems to count its columns from 1, but %s counts from 0: give --base",
            counting_from[1], counting_from[0]);
    return MS_OK;
}

/* The narrowest type that holds every value of both, as in NumPy. Only i64 has none to share with
 * the floating types. */
static ms_dtype promote(ms_dtype a, ms_dtype b) {
    if (a == b || a == MS_U8 || b == MS_U8)
        return a == MS_U8 ? b : a;
    if (!ms_is_floating(a) && !ms_is_floating(b))
        return ms_width(a) > ms_width(b) ? a : b;
    return ms_fits_f32(a) && ms_fits_f32(b) ? MS_F32 : MS_F64;
}

/* All but the columns. A file without rows has no values to promote. */
static void describe(const file_list *self, ms_file_info *whole) {
    const ms_file_info *first = &self->files[0]->info;
    *whole = (ms_file_info){.format = first->format,
                            .dtype = first->dtype,
                            .boolean = first->boolean,
                            .file_count = self->count,
                            .file_rows = self->rows};
    for (int64_t k = 0; k < self->count; k++) {
        const ms_file_info *info = &self->files[k]->info;
        if (info->rows > 0) {
            whole->dtype = whole->rows > 0 ? promote(whole->dtype, info->dtype) : info->dtype;
            whole->boolean = info->boolean && (whole->boolean || whole->rows == 0);
        }
        whole->format = info->format == whole->format ? info->format : MS_FORMAT_AUTO;
        whole->layout = info->layout == MS_CSR ? MS_CSR : whole->layout;
        whole->rows = ms_min(whole->rows + info->rows, MS_TOO_LARGE);
        whole->lazy |= info->lazy;
        whole->stamp = ms_draw(whole->stamp ^ info->stamp, 1);
    }
}

/* The whole has the kinds of names that every file with rows has. */
static ms_status chain_names(const file_list *self, ms_names_kind kind, ms_names **names,
                             ms_error *error) {
    ms_names **lists = calloc((size_t)self->count, sizeof(ms_names *));
    if (!lists)
        return ms_fail_no_memory(error);
    int64_t count = 0;
    bool complete = true;
    for (int64_t k = 0; k < self->count; k++) {
        lists[count] = ms_file_take_names(self->files[k], kind);
        complete &= lists[count] || self->rows[k] == 0;
        count += lists[count] != NULL;
    }
    const ms_status status =
        complete && count > 0 ? ms_names_chain(lists, count, names, error) : MS_OK;
    for (int64_t k = 0; k < count; k++)
        ms_names_destroy(lists[k]);
    free(lists);
    return status;
}

static ms_table_part table_of(const ms_file *file, ms_names_kind axis) {
    ms_table_part part = {.rows = axis == MS_ROW_NAMES ? file->info.rows : file->info.cols};
    (void)ms_file_table(file, axis, &part.table, NULL);
    return part;
}

/* `parts` has room for every file. */
static ms_status join_tables(const file_list *self, ms_table_part *parts, ms_table **tables,
                             ms_error *error) {
    for (int64_t k = 0; k < self->count; k++)
        parts[k] = table_of(self->files[k], MS_ROW_NAMES);
    MS_TRY(ms_tables_stack(parts, self->count, &tables[MS_ROW_NAMES], error));
    int64_t matched = 0;
    for (int64_t k = 0; k < self->count; k++) {
        if (is_blank(self->files[k]))
            continue;
        const ms_column_places *places = ms_matcher_places(&self->matcher, matched);
        parts[matched] = table_of(self->files[k], MS_COLUMN_NAMES);
        parts[matched++].places = places ? places->places : NULL;
    }
    return ms_tables_merge(parts, matched, self->whole->cols, &tables[MS_COLUMN_NAMES], error);
}

static ms_status open_list(ms_file *whole, const char *const *paths, int64_t count,
                           const ms_read_options *options, const ms_join_options *join,
                           ms_error *error) {
    file_list *self = calloc(1, sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    whole->list = (ms_file_list){load_list, close_list, self};
    *self = (file_list){.whole = &whole->info,
                        .files = calloc((size_t)count, sizeof(ms_file *)),
                        .rows = calloc((size_t)count, sizeof(int64_t)),
                        .promoted = !options->dtype};
    if (!self->files || !self->rows || !(whole->name = strdup("the list of files")))
        return ms_fail_no_memory(error);
    if (join->columns)
        MS_TRY(ms_matcher_prescribe(&self->matcher, join->columns, error));
    MS_TRY(open_files(self, paths, count, *options, error));
    MS_TRY(check_bases(self, error));
    describe(self, &whole->info);
    ms_names **names = whole->contents.names;
    MS_TRY(ms_matcher_match(&self->matcher, join->join, options->observer, &whole->info.cols,
                            &names[MS_COLUMN_NAMES], error));
    MS_TRY(ms_shape_check(whole->info.rows, whole->info.cols, error));
    for (ms_names_kind kind = MS_ROW_NAMES; kind <= MS_QUERY_IDS; kind++)
        if (kind != MS_COLUMN_NAMES)
            MS_TRY(chain_names(self, kind, &names[kind], error));
    ms_table_part *parts = calloc((size_t)count, sizeof *parts);
    const ms_status status =
        parts ? join_tables(self, parts, whole->contents.tables, error) : ms_fail_no_memory(error);
    free(parts);
    return status;
}

static ms_status check_join(const ms_join_options *join, ms_error *error) {
    if ((unsigned)join->join > MS_JOIN_OUTER)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a join", (int)join->join);
    if (join->join != MS_JOIN_SAME && join->columns)
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "--join and --columns each choose the columns: give only one");
    return MS_OK;
}

ms_status ms_file_open_many(const char *const *paths, int64_t count, const ms_read_options *options,
                            const ms_join_options *join, ms_file **file, ms_error *error) {
    MS_REQUIRE(file, error);
    if (count < 1)
        return ms_fail(error, MS_ERROR_ARGUMENT, "the list of files is empty");
    for (int64_t k = 0; k < count; k++)
        MS_REQUIRE(paths && paths[k], error);
    ms_read_options reading;
    ms_join_options joining;
    MS_TRY(ms_read_options_take(&reading, options, error));
    MS_TRY(ms_options_read(&joining, sizeof joining, join, error));
    MS_TRY(check_join(&joining, error));
    ms_file *whole = calloc(1, sizeof *whole);
    if (!whole)
        return ms_fail_no_memory(error);
    const ms_status status = open_list(whole, paths, count, &reading, &joining, error);
    if (status == MS_OK)
        *file = whole;
    else
        ms_file_close(whole);
    return status;
}

ms_status ms_matrix_read_many(ms_context *context, const char *const *paths, int64_t count,
                              const ms_read_options *options, const ms_join_options *join,
                              ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(context, error);
    ms_file *file = NULL;
    const int limit = ms_limit_threads_for(context);
    ms_status status = ms_file_open_many(paths, count, options, join, &file, error);
    (void)ms_limit_threads(limit);
    if (status == MS_OK)
        status = ms_file_load(file, context, matrix, error);
    ms_file_close(file);
    return status;
}
