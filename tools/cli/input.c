#include "cli/input.h"

#include "cli/arguments.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "failure.h"

#include <stdlib.h>
#include <string.h>

ms_status parse_format(const char *text, void *field, ms_error *error) {
    return ms_format_parse(text, field, error);
}

ms_status parse_base(const char *text, void *field, ms_error *error) {
    int base = 0;
    TRY(parse_choice(text, (const char *const[]){"0", "1", NULL}, &base, error));
    *(ms_index_base *)field = base ? MS_BASE_ONE : MS_BASE_ZERO;
    return MS_OK;
}

ms_status parse_yes_no(const char *text, void *field, ms_error *error) {
    int no = 0;
    TRY(parse_choice(text, (const char *const[]){"yes", "no", NULL}, &no, error));
    *(ms_choice *)field = no ? MS_CHOICE_NO : MS_CHOICE_YES;
    return MS_OK;
}

static ms_status parse_separator(const char *text, void *field, ms_error *error) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    else if (strcmp(text, "space") == 0)
        text = " ";
    if (text[1])
        return fail_wrong_call(error, "'%s' is not one character, 'tab' or 'space'", text);
    *(char *)field = text[0];
    return MS_OK;
}

static ms_status parse_decimal(const char *text, void *field, ms_error *error) {
    if (strcmp(text, ".") != 0 && strcmp(text, ",") != 0)
        return fail_wrong_call(error, "'%s' is neither '.' nor ','", text);
    *(char *)field = text[0];
    return MS_OK;
}

#define FIELD(name) offsetof(ms_read_options, name)

const option read_option_table[] = {
    {"format", "FORMAT", READ_FORMATS, parse_format, FIELD(format), 0},
    {"transpose", NULL, "swap rows and columns before anything else", parse_flag, FIELD(transpose),
     0},
    {"dtype", "T", "f64, f32, f16, bf16, i64, i32, u16 or u8", parse_dtype, FIELD(dtype), 0},
    {"header", "yes|no", "CSV: the first row names the columns", parse_yes_no, FIELD(header), 0},
    {"row-names", "yes|no", "CSV: the first column names the rows", parse_yes_no, FIELD(row_names),
     0},
    {"separator", "C", "CSV: one character, 'tab' or 'space'", parse_separator, FIELD(separator),
     0},
    {"decimal", "C", "CSV: '.' or ','", parse_decimal, FIELD(decimal), 0},
    {"skip-rows", "N", "CSV: lines to ignore at the top", parse_count, FIELD(skip_rows), 0},
    {"text-columns", "A,B", "CSV: columns for the row table, by title or number", parse_text,
     FIELD(text_columns), 0},
    {"bipartite", NULL, "read lines of a user, an item and a value", parse_flag, FIELD(bipartite),
     0},
    {"base", "0|1", "LIBSVM, edges: the first column's or vertex's index", parse_base, FIELD(base),
     0},
    {"cols", "N", "LIBSVM, edges: the number of columns or vertices", parse_count, FIELD(cols), 0},
    {"row-names-from", "KEY", "name the rows by a column of their table", parse_text,
     FIELD(row_names_from), 0},
    {"column-names-from", "KEY", "the same for the columns, such as gene_ids", parse_text,
     FIELD(column_names_from), 0},
    {0},
};

static ms_status parse_join(const char *text, void *field, ms_error *error) {
    int outer = 0;
    TRY(parse_choice(text, (const char *const[]){"inner", "outer", NULL}, &outer, error));
    *(ms_join *)field = outer ? MS_JOIN_OUTER : MS_JOIN_INNER;
    return MS_OK;
}

const option join_option_table[] = {
    {"join", "inner|outer", "keep the columns that all files have, or that any has", parse_join,
     offsetof(join_options, join), 0},
    {"columns", "FILE",
     "keep the columns named there, one to a line;\nthose that a file lacks are 0", parse_text,
     offsetof(join_options, columns_path), 0},
    {0},
};

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

void input_begin_reading(progress *bar, const char *path) {
    const bool typed = strcmp(path, "-") == 0 && terminal_of(stdin).attached;
    progress_begin(bar, "reading", typed ? NULL : input_name(path));
}

/* Blank lines name no column. */
static ms_status read_columns(const char *path, ms_names **columns, ms_error *error) {
    ms_names *lines = NULL;
    TRY(ms_names_read_items(path, &lines, error));
    const char **kept = calloc((size_t)ms_names_count(lines) + 1, sizeof *kept);
    int64_t count = 0;
    for (int64_t k = 0; kept && k < ms_names_count(lines); k++)
        if (*ms_names_get(lines, k))
            kept[count++] = ms_names_get(lines, k);
    const ms_status status = !kept ? fail_no_memory(error)
                             : count > 0
                                 ? ms_names_create(kept, count, columns, error)
                                 : fail(error, MS_ERROR_FORMAT, "%s: it lists no columns", path);
    free(kept);
    ms_names_destroy(lines);
    return status;
}

static ms_status open_paths(const path_list *paths, const join_options *join,
                            const ms_read_options *options, input *opened, ms_error *error) {
    opened->listed = paths->count != 1 || paths->expanded || join->join || join->columns_path;
    if (!opened->listed)
        return ms_file_open(paths->items[0], options, &opened->file, error);
    ms_names *columns = NULL;
    TRY(join->columns_path ? read_columns(join->columns_path, &columns, error) : MS_OK);
    const ms_join_options wanted = {sizeof wanted, join->join, columns};
    const ms_status status = ms_file_open_many((const char *const *)paths->items, paths->count,
                                               options, &wanted, &opened->file, error);
    ms_names_destroy(columns);
    return status;
}

static ms_status open_operands(const input_operands *given, const ms_read_options *options,
                               input *opened, ms_error *error) {
    path_list paths = {0};
    ms_status status = MS_OK;
    for (int k = 0; status == MS_OK && k < given->count; k++)
        status = paths_add_operand(&paths, given->operands[k], error);
    if (status == MS_OK)
        status = open_paths(&paths, &given->join, options, opened, error);
    paths_free(&paths);
    return status;
}

ms_status input_open(input *opened, const input_operands *given, const ms_read_options *options,
                     ms_error *error) {
    const char *path = given->count == 1 ? given->operands[0] : "the files";
    *opened = (input){.name = input_name(path), .info.size = sizeof opened->info};
    progress bar;
    input_begin_reading(&bar, path);
    ms_read_options observed = *options;
    observed.size = sizeof observed;
    observed.observer = progress_observer(&bar);
    TRY(progress_end(&bar, open_operands(given, &observed, opened, error)));
    return ms_file_describe(opened->file, &opened->info, error);
}

bool input_is_anndata(const input *opened) {
    const ms_format format = opened->info.format;
    return format == MS_FORMAT_H5AD ||
           (format == MS_FORMAT_ZARR && (opened->info.member || opened->listed));
}

void input_close(input *opened) {
    ms_matrix_destroy(opened->matrix);
    ms_file_close(opened->file);
}
