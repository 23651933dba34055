/* The folder of 10x Genomics: matrix.mtx, features.tsv or genes.tsv, and barcodes.tsv. Each may be
 * compressed. As GEO has them, the names may share a prefix, and a folder may hold several sets. */
#include "io/formats/formats.h"
#include "io/text/fields.h"
#include "table/cast.h"

#include <stdio.h>
#include <unistd.h>

#define MATRIX "matrix.mtx"

static ms_status note_matrix(const char *entry, int64_t bytes, void *members, ms_error *error) {
    (void)bytes, (void)error;
    if (*entry != '.' &&
        (ms_path_ends_with(entry, MATRIX) || ms_path_ends_with(entry, MATRIX ".gz")))
        ms_buffer_add_name(members, ms_text_of(entry));
    return MS_OK;
}

bool ms_tenx_folder_probe(const ms_store *store) {
    ms_buffer members = {0};
    const bool found = store->is_folder &&
                       ms_store_for_each(store, note_matrix, &members, NULL) == MS_OK &&
                       members.bytes > 0;
    ms_buffer_free(&members);
    return found;
}

typedef struct {
    char text[2 * NAME_MAX];
} entry_name;

/* The file of one of these kinds that goes with the matrix. The name is empty if there is none. */
static entry_name find_list(const ms_store *store, const char *matrix, const char *const *kinds) {
    const int prefix =
        (int)(strlen(matrix) - strlen(ms_path_ends_with(matrix, ".gz") ? MATRIX ".gz" : MATRIX));
    for (; *kinds; kinds++) {
        for (int compressed = 0; compressed < 2; compressed++) {
            entry_name name;
            char path[PATH_MAX + sizeof name.text];
            (void)snprintf(name.text, sizeof name.text, "%.*s%s.tsv%s", prefix, matrix, *kinds,
                           compressed ? ".gz" : "");
            (void)snprintf(path, sizeof path, "%s/%s", store->path, name.text);
            if (access(path, F_OK) == 0)
                return name;
        }
    }
    return (entry_name){""};
}

/* The caller closes `part` even if this fails. */
static ms_status load_text(const ms_store *store, const char *name, ms_file_bytes *part,
                           ms_contents *contents, ms_error *error) {
    MS_TRY(ms_store_read(store, name, part, error));
    contents->stamp += ms_disk_file_stamp(&part->file);
    MS_TRY(ms_bytes_copy_if_small(part, error));
    return ms_text_decode(part, error);
}

/* Takes up to `most` fields of each line that is not blank, as many as the first has. */
static ms_status split_lines(ms_text rest, int64_t most, int64_t *columns, ms_names **cells,
                             ms_error *error) {
    ms_buffer text = {0};
    *columns = 0;
    while (!ms_text_is_empty(rest)) {
        const ms_text line = ms_text_take_until(&rest, '\n');
        if (ms_text_is_empty(ms_text_trim(line)))
            continue;
        ms_fields fields = ms_fields_of(line, '\t');
        int64_t count = 0;
        for (; count < (*columns ? *columns : most) && ms_fields_next(&fields); count++)
            ms_fields_add_text(&fields, &text);
        for (*columns = *columns ? *columns : count; count < *columns; count++)
            ms_buffer_add_char(&text, 0);
    }
    *columns = ms_max(*columns, 1);
    return ms_names_adopt(&text, cells, error);
}

/* A feature has an id, a symbol and a type, and then perhaps a place in the genome. Its name is
 * the symbol, as in 10x's HDF5. */
static ms_status describe_axis(ms_text text, ms_names_kind axis, ms_contents *contents,
                               ms_error *error) {
    static const char *const titles[] = {"gene_ids",   NULL,    "feature_types",
                                         "chromosome", "start", "end"};
    const int64_t length = ms_contents_length(contents, axis);
    int64_t columns = 0;
    ms_names *cells = NULL;
    MS_TRY(split_lines(text, axis == MS_ROW_NAMES ? sizeof titles / sizeof *titles : 1, &columns,
                       &cells, error));
    const ms_axis names = {columns > 1, columns, length, .length = ms_names_count(cells)};
    ms_status status =
        names.length / columns == length
            ? ms_names_take(cells, &names, &contents->names[axis], error)
            : ms_fail(error, MS_ERROR_FORMAT,
                      "it has %" PRId64 " lines, but the matrix has %" PRId64 " %s",
                      names.length / columns, length, axis == MS_ROW_NAMES ? "rows" : "columns");
    ms_table_builder builder = {0};
    for (int64_t k = 0; status == MS_OK && columns > 1 && k < columns; k++) {
        ms_column *column = NULL;
        if (titles[k] && (status = ms_column_of_cells(cells, k, columns, &column, error)) == MS_OK)
            ms_table_builder_add(&builder, titles[k], column);
    }
    ms_names_destroy(cells);
    return ms_table_builder_end(&builder, NULL, status, &contents->tables[axis], error);
}

static ms_status read_axis(const ms_reading *reading, ms_names_kind axis, ms_contents *contents,
                           ms_error *error) {
    static const char *const kinds[MS_AXES][3] = {{"features", "genes"}, {"barcodes"}};
    const entry_name name = find_list(&reading->store, contents->members.data, kinds[axis]);
    if (!name.text[0]) {
        ms_warn(&reading->observer, "it has no %s.tsv, so those have no names", kinds[axis][0]);
        return MS_OK;
    }
    ms_file_bytes part = {0};
    ms_status status = load_text(&reading->store, name.text, &part, contents, error);
    if (status == MS_OK)
        status = describe_axis(ms_text_in(&part), axis, contents, error);
    return ms_error_in_file(name.text, ms_bytes_close(&part, status, error), error);
}

ms_status ms_tenx_folder_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    MS_TRY(ms_store_for_each(&reading->store, note_matrix, &contents->members, error));
    MS_TRY(ms_contents_choose(contents, reading->member, NULL, error));
    const char *matrix = contents->members.data;
    ms_reading part = {.options = reading->options, .observer = reading->observer};
    ms_status status = load_text(&reading->store, matrix, &part.store.bytes, contents, error);
    if (status == MS_OK)
        status = ms_mtx_read(&part, contents, error);
    contents->preamble = (ms_text){0};
    contents->cells_are_columns = true;
    MS_TRY(ms_error_in_file(matrix, ms_bytes_close(&part.store.bytes, status, error), error));
    MS_TRY(read_axis(reading, MS_ROW_NAMES, contents, error));
    return read_axis(reading, MS_COLUMN_NAMES, contents, error);
}
