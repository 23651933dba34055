/* A matrix that a .mtd file describes: text, or SystemDS's binary blocks, or HDF5. */
#include "base/arrays.h"
#include "io/formats/csv/csv.h"
#include "io/formats/formats.h"
#include "io/formats/systemds/binary.h"
#include "io/formats/systemds/libsvm.h"
#include "io/formats/systemds/metadata.h"
#include "io/formats/systemds/parts.h"
#include "io/formats/triplets.h"
#include "io/store/limits.h"

/* Each cell is compared with each of these. */
enum { MOST_MISSING_WORDS = 100 };

typedef struct {
    ms_buffer text;
    int64_t stored_bytes;
} joined_parts;

static ms_status add_part(ms_file_bytes *part, void *state, ms_error *error) {
    joined_parts *all = state;
    MS_TRY(ms_text_decode(part, error));
    all->stored_bytes += part->stored_size;
    MS_TRY(ms_check_expansion("its parts", all->stored_bytes, all->text.bytes + part->size, error));
    ms_buffer_add(&all->text, part->data, part->size);
    if (part->size > 0 && part->data[part->size - 1] != '\n')
        ms_buffer_add_char(&all->text, '\n');
    return MS_OK;
}

/* Gives the store the text of its file, or of all its parts. */
static ms_status load_text(ms_store *store, ms_error *error) {
    if (!store->is_folder)
        return ms_text_decode(&store->bytes, error);
    joined_parts all = {0};
    const ms_status status = ms_for_each_file_part(store, add_part, &all, error);
    const ms_status adopted =
        ms_bytes_adopt(&store->bytes, &all.text, status == MS_OK ? error : NULL);
    return status == MS_OK ? adopted : status;
}

static ms_status read_missing_words(json_object *metadata, ms_names **words, ms_error *error) {
    json_object *list = json_object_object_get(metadata, "naStrings");
    if (!json_object_is_type(list, json_type_array))
        return MS_OK;
    if (json_object_array_length(list) > MOST_MISSING_WORDS)
        return ms_fail(error, MS_ERROR_FORMAT, "its .mtd file is past the limit of %d naStrings",
                       MOST_MISSING_WORDS);
    ms_buffer buffer = {0};
    for (size_t k = 0; k < json_object_array_length(list); k++) {
        const char *word = json_object_get_string(json_object_array_get_idx(list, k));
        ms_buffer_add_name(&buffer, ms_text_of(word ? word : "null"));
    }
    return ms_names_adopt(&buffer, words, error);
}

static ms_status read_csv(ms_reading *reading, json_object *metadata, ms_contents *contents,
                          ms_error *error) {
    ms_read_options *options = &reading->options;
    if (!options->header)
        options->header = strcasecmp(ms_metadata_text(metadata, "header", ""), "true") == 0
                              ? MS_CHOICE_YES
                              : MS_CHOICE_NO;
    if (!options->separator)
        options->separator = *ms_metadata_text(metadata, "sep", ",");
    ms_names *words = NULL;
    ms_dialect dialect = {.stated_cols = ms_max(ms_metadata_count(metadata, "cols"), 0),
                          .stated_rows = ms_metadata_count(metadata, "rows"),
                          .fills_empty = true,
                          .fill =
                              json_object_get_double(json_object_object_get(metadata, "default"))};
    MS_TRY(read_missing_words(metadata, &words, error));
    dialect.missing_words = words;
    const ms_status status = ms_csv_read_as(reading, &dialect, contents, error);
    ms_names_destroy(words);
    return status;
}

static ms_status read_text(ms_reading *reading, json_object *metadata, ms_contents *contents,
                           ms_error *error) {
    const char *type = ms_metadata_text(metadata, "value_type", "double");
    const ms_triplet_rules rules = {.rows = ms_metadata_count(metadata, "rows"),
                                    .cols = ms_metadata_cols(metadata, contents->format),
                                    .real = strncasecmp(type, "int", 3) != 0 &&
                                            reading->options.dtype != MS_I64,
                                    .empty_marker = true};
    MS_TRY(load_text(&reading->store, error));
    if (contents->format == MS_FORMAT_IJV && !reading->options.format &&
        ms_mtx_probe(&reading->store))
        contents->format = MS_FORMAT_MTX;
    if (!reading->options.cols)
        reading->options.cols = ms_max(rules.cols, 0);
    if (contents->format == MS_FORMAT_IJV) {
        MS_TRY(ms_triplets_read(reading, reading->store.bytes.data, &rules, contents, error));
        MS_TRY(ms_check_stated_entries(ms_values_in(contents->values.bytes, contents->dtype),
                                       ms_metadata_count(metadata, "nnz"), error));
    } else if (contents->format == MS_FORMAT_CSV || contents->format == MS_FORMAT_TSV) {
        MS_TRY(read_csv(reading, metadata, contents, error));
    } else if (contents->format == MS_FORMAT_LIBSVM) {
        MS_TRY(ms_systemds_libsvm_read(reading, contents, error));
    } else {
        MS_TRY(ms_format_descriptor_of(contents->format)->open(reading, contents, error));
    }
    if (rules.real && contents->dtype == MS_I64 && json_object_object_get(metadata, "value_type")) {
        ms_numbers_make_real(&(ms_numbers){.buffer = contents->values});
        contents->dtype = MS_F64;
    }
    return MS_OK;
}

/* MS_FORMAT_AUTO for one that we cannot read. */
static ms_format format_named(const char *name) {
    static const struct {
        const char *name;
        ms_format format;
    } theirs[] = {{"text", MS_FORMAT_IJV},
                  {"mm", MS_FORMAT_MTX},
                  {"binary", MS_FORMAT_SYSTEMDS},
                  {"hdf5", MS_FORMAT_10X}};
    ms_format format = MS_FORMAT_AUTO;
    for (size_t k = 0; k < sizeof theirs / sizeof *theirs; k++)
        if (strcasecmp(name, theirs[k].name) == 0)
            return theirs[k].format;
    return ms_format_parse(name, &format, NULL) == MS_OK && format &&
                   ms_format_descriptor_of(format)->text
               ? format
               : MS_FORMAT_AUTO;
}

static ms_status read_described(ms_reading *reading, json_object *metadata, ms_contents *contents,
                                ms_error *error) {
    const char *format = ms_metadata_text(metadata, "format", "text"),
               *kind = ms_metadata_text(metadata, "data_type", "matrix");
    contents->format = reading->options.format ? reading->options.format : format_named(format);
    const ms_blocked_shape stated = {
        ms_metadata_count(metadata, "rows"), ms_metadata_cols(metadata, contents->format),
        ms_metadata_count(metadata, "nnz"), ms_metadata_count(metadata, "rows_in_block"),
        ms_metadata_count(metadata, "cols_in_block")};
    if (!contents->format || strcasecmp(kind, "scalar") == 0)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "its .mtd file describes a %.20s in the format '%.20s'; matslice reads "
                       "matrices in text, csv, mm, libsvm, binary and hdf5",
                       kind, format);
    MS_TRY(ms_shape_check(ms_max(stated.rows, 0), ms_max(stated.cols, 0), error));
    if (contents->format == MS_FORMAT_SYSTEMDS)
        return ms_blocks_read(reading, stated, contents, error);
    const ms_format_descriptor *entry = ms_format_descriptor_of(contents->format);
    if (entry->text)
        MS_TRY(read_text(reading, metadata, contents, error));
    else
        MS_TRY(ms_format_open(contents->format, reading, contents, error));
    const int64_t rows = contents->transposed ? contents->cols : contents->rows,
                  cols = contents->transposed ? contents->rows : contents->cols;
    if ((stated.rows >= 0 && stated.rows != rows) || (stated.cols >= 0 && stated.cols != cols))
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it is %" PRId64 " x %" PRId64 ", but its .mtd file says %" PRId64
                       " x %" PRId64,
                       rows, cols, stated.rows, stated.cols);
    return MS_OK;
}

ms_status ms_systemds_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    json_object *metadata = NULL;
    ms_status status = ms_metadata_load(reading->store.path, &metadata, error);
    if (status == MS_OK)
        status = read_described(reading, metadata, contents, error);
    json_object_put(metadata);
    return status;
}
