/* The names and the tables of a .matslice file. Each is a column, with the arrays that it has in
 * memory: a title, the bits that say which items are valid, the offsets of strings, and values. */
#include "io/formats/native/native.h"
#include "table/cast.h"

/* --- Writing --- */

typedef struct {
    ms_page_writer *pages;
    ms_buffer *records;
} column_writer;

static int64_t valid_bytes(const ms_column_record *record) {
    return record->flags & MS_HAS_VALID ? ms_divide_up(record->count, 8) : 0;
}

static int64_t offsets_bytes(const ms_column_record *record) {
    return record->kind == MS_STRINGS ? ms_times(record->count + 1, sizeof(int64_t)) : 0;
}

static ms_status write_arrays(const column_writer *self, int role, int flags, const char *title,
                              const ms_column *column, ms_error *error) {
    flags |= (column->valid.data ? MS_HAS_VALID : 0) |
             (column->categories ? MS_HAS_CATEGORIES : 0) | (column->ordered ? MS_IS_ORDERED : 0);
    const bool numbers = column->kind != MS_STRINGS && column->kind != MS_BOOLEANS;
    const ms_column_record record = {
        role,          column->kind,           numbers ? column->width : 0, flags,
        column->count, (int64_t)strlen(title), column->values.bytes};
    ms_buffer_add(self->records, &record, sizeof record);
    MS_TRY(ms_pages_write(self->pages, title, record.title_bytes, error));
    MS_TRY(ms_pages_write(self->pages, column->valid.data, valid_bytes(&record), error));
    MS_TRY(ms_pages_write(self->pages, column->offsets.data, offsets_bytes(&record), error));
    return ms_pages_write(self->pages, column->values.data, record.value_bytes, error);
}

/* Takes over the column. */
static ms_status write_column(const column_writer *self, int role, int flags, const char *title,
                              ms_column *column, ms_error *error) {
    ms_column *stored = NULL;
    ms_status status = ms_column_read_once(column, &stored, error);
    if (status == MS_OK && stored->categories)
        status = write_arrays(self, MS_CATEGORIES_ROLE, 0, "", stored->categories, error);
    if (status == MS_OK)
        status = write_arrays(self, role, flags, title, stored, error);
    ms_column_destroy(stored);
    ms_column_destroy(column);
    return status;
}

ms_status ms_native_write_columns(const ms_writing *writing, ms_page_writer *pages,
                                  ms_buffer *records, ms_error *error) {
    const column_writer self = {pages, records};
    const ms_write_options *options = &writing->options;
    const ms_names *names[MS_NAMES_KINDS] = {options->row_names, options->column_names,
                                             options->labels, options->query_ids};
    ms_column *column = NULL;
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++) {
        if (!names[kind])
            continue;
        MS_TRY(ms_column_of_names(names[kind], &column, error));
        MS_TRY(write_column(
            &self, kind, kind == MS_LABELS && options->base == MS_BASE_ZERO ? MS_IS_ZERO_BASED : 0,
            kind < MS_AXES ? ms_table_index_title(writing->tables[kind]) : "", column, error));
    }
    for (int axis = 0; axis < MS_AXES; axis++) {
        const ms_names *titles = ms_table_titles(writing->tables[axis]);
        for (int64_t k = 0; k < ms_names_count(titles); k++) {
            MS_TRY(ms_table_column_at(writing->tables[axis], k, &column, error));
            MS_TRY(write_column(&self, MS_ROW_TABLE_ROLE + axis, 0, ms_names_get(titles, k), column,
                                error));
            MS_TRY(ms_report_progress(&writing->observer, 0, 0, error));
        }
    }
    return MS_OK;
}

/* --- Reading --- */

typedef struct {
    ms_column_record record;
    int64_t at; /* of its arrays, after the title */
} placed_column;

typedef struct {
    ms_native_file *file;
    placed_column own, categories;
    ms_column *read_categories; /* or NULL until they are needed */
} unread_column;

/* Bits from any place on, moved to the start of a byte. */
static ms_status read_bits(const ms_file_bytes *file, int64_t at, int64_t first, int64_t count,
                           ms_buffer *bits, ms_error *error) {
    const int64_t bytes = ms_divide_up(first % 8 + count, 8);
    if (!ms_buffer_resize(bits, bytes, 1))
        return ms_fail_no_memory(error);
    MS_TRY(ms_pages_read(file, at + first / 8, bytes, bits->data, NULL, error));
    for (int64_t k = 0; first % 8 > 0 && k < count; k++)
        ms_bit_set(bits->data, k, ms_bit(bits->data, k + first % 8));
    return MS_OK;
}

static ms_status read_bytes(const ms_file_bytes *file, int64_t at, int64_t bytes, ms_buffer *to,
                            ms_error *error) {
    return ms_buffer_resize(to, bytes, 1) ? ms_pages_read(file, at, bytes, to->data, NULL, error)
                                          : ms_fail_no_memory(error);
}

typedef struct {
    ms_buffer valid, offsets, values;
} column_arrays;

static ms_status read_arrays(const ms_file_bytes *file, const placed_column *column, int64_t first,
                             int64_t count, column_arrays *to, ms_error *error) {
    const ms_column_record *record = &column->record;
    const int64_t offsets_at = column->at + valid_bytes(record),
                  values_at = offsets_at + offsets_bytes(record);
    if (record->flags & MS_HAS_VALID)
        MS_TRY(read_bits(file, column->at, first, count, &to->valid, error));
    if (record->kind == MS_BOOLEANS)
        return read_bits(file, values_at, first, count, &to->values, error);
    if (record->kind != MS_STRINGS)
        return read_bytes(file, values_at + first * record->width, count * record->width,
                          &to->values, error);
    MS_TRY(read_bytes(file, offsets_at + 8 * first, 8 * (count + 1), &to->offsets, error));
    int64_t *offsets = (int64_t *)to->offsets.data;
    const int64_t begin = offsets[0], end = offsets[count];
    for (int64_t k = 0; k <= count; k++) {
        if (begin < 0 || offsets[k] < begin || offsets[k] > end || end > record->value_bytes)
            return ms_fail_malformed(error, "strings");
        offsets[k] -= begin;
    }
    return read_bytes(file, values_at + begin, end - begin, &to->values, error);
}

static ms_status read_part(const ms_native_file *file, const placed_column *placed, int64_t first,
                           int64_t count, const ms_column *categories, ms_column **column,
                           ms_error *error) {
    column_arrays arrays = {0};
    ms_status status = read_arrays(&file->bytes, placed, first, count, &arrays, error);
    const ms_column_info info = {.size = sizeof info,
                                 .count = count,
                                 .kind = (ms_column_kind)placed->record.kind,
                                 .width = (int)placed->record.width,
                                 .values = arrays.values.data,
                                 .offsets = (const int64_t *)arrays.offsets.data,
                                 .valid = (const uint8_t *)arrays.valid.data,
                                 .categories = categories,
                                 .ordered = placed->record.flags & MS_IS_ORDERED};
    if (status == MS_OK && (status = ms_column_create(&info, column, error)) != MS_OK &&
        status != MS_ERROR_MEMORY)
        status = MS_ERROR_FORMAT;
    ms_buffer_free(&arrays.valid);
    ms_buffer_free(&arrays.offsets);
    ms_buffer_free(&arrays.values);
    return ms_error_in_file(file->name, status, error);
}

static ms_status read_column(void *state, int64_t first, int64_t count, ms_column **column,
                             ms_error *error) {
    unread_column *self = state;
    if (self->own.record.flags & MS_HAS_CATEGORIES && !self->read_categories)
        MS_TRY(read_part(self->file, &self->categories, 0, self->categories.record.count, NULL,
                         &self->read_categories, error));
    return read_part(self->file, &self->own, first, count, self->read_categories, column, error);
}

static ms_status read_names(void *state, int64_t first, int64_t count, ms_names **names,
                            ms_error *error) {
    ms_column *column = NULL;
    MS_TRY(read_column(state, first, count, &column, error));
    const ms_status status = ms_column_to_names(column, names, error);
    ms_column_destroy(column);
    if (status == MS_OK && ((const unread_column *)state)->own.record.flags & MS_IS_ZERO_BASED)
        ms_labels_mark_zero_based(*names);
    return status;
}

static void close_column(void *state) {
    unread_column *self = state;
    ms_column_destroy(self->read_categories);
    ms_native_release(self->file);
    free(self);
}

typedef struct {
    ms_native_file *file;
    ms_contents *contents;
    placed_column previous;
    ms_table_builder tables[MS_AXES];
    ms_buffer title, index_titles[MS_AXES];
} column_opener;

static bool record_is_sound(const column_opener *self, const ms_column_record *record) {
    const int64_t length = ms_pages_length(self->file->bytes.size), role = record->role;
    if ((uint64_t)role > MS_CATEGORIES_ROLE || (uint64_t)record->width > 8 ||
        (uint64_t)record->kind > CHAR_MAX || (uint64_t)record->count > 8 * (uint64_t)length ||
        (uint64_t)record->title_bytes > (uint64_t)length ||
        (uint64_t)record->value_bytes > (uint64_t)length)
        return false;
    const bool of_columns = role == MS_COLUMN_NAMES || role == MS_COLUMN_TABLE_ROLE;
    const bool has_categories = record->flags & MS_HAS_CATEGORIES;
    const int64_t value_bytes = record->kind == MS_STRINGS ? record->value_bytes
                                : record->kind == MS_BOOLEANS
                                    ? ms_divide_up(record->count, 8)
                                    : record->count * ms_max(record->width, 1);
    return record->value_bytes == value_bytes &&
           has_categories == (self->previous.record.role == MS_CATEGORIES_ROLE) &&
           (role >= MS_NAMES_KINDS || !self->contents->names[role]) &&
           (role == MS_CATEGORIES_ROLE
                ? !has_categories
                : record->count == (of_columns ? self->contents->cols : self->contents->rows));
}

static ms_status add_column(column_opener *self, const placed_column *placed, ms_error *error) {
    const ms_column_record *record = &placed->record;
    unread_column *unread = malloc(sizeof *unread);
    if (!unread)
        return ms_fail_no_memory(error);
    *unread = (unread_column){ms_native_share(self->file), *placed, self->previous, NULL};
    if (record->role >= MS_NAMES_KINDS) {
        const ms_column_reader reader = {read_column, close_column, unread, .cost = record->count};
        ms_column *column = NULL;
        MS_TRY(ms_column_of_reader(reader, record->count, &column, error));
        ms_table_builder_add(&self->tables[record->role - MS_ROW_TABLE_ROLE], self->title.data,
                             column);
        return MS_OK;
    }
    ms_names **names = &self->contents->names[record->role];
    MS_TRY(ms_names_of_reader((ms_names_reader){read_names, close_column, unread}, record->count,
                              names, error));
    if (record->role < MS_AXES)
        ms_buffer_add(&self->index_titles[record->role], self->title.data, self->title.bytes);
    return MS_OK;
}

static ms_status read_title(column_opener *self, int64_t at, int64_t bytes, ms_error *error) {
    ms_buffer raw = {0};
    const ms_status status = read_bytes(&self->file->bytes, at, bytes, &raw, error);
    self->title.bytes = 0;
    if (status == MS_OK)
        ms_buffer_add_name(&self->title, (ms_text){raw.data, raw.data + bytes});
    ms_buffer_free(&raw);
    return self->title.failed ? ms_fail_no_memory(error) : status;
}

static ms_status open_column(column_opener *self, int64_t record_at, int64_t *at, ms_error *error) {
    placed_column placed;
    const ms_column_record *record = &placed.record;
    MS_TRY(
        ms_pages_read(&self->file->bytes, record_at, sizeof *record, &placed.record, NULL, error));
    if (*at > record_at || !record_is_sound(self, record))
        return ms_fail_malformed(error, "names or tables");
    MS_TRY(read_title(self, *at, record->title_bytes, error));
    placed.at = *at + record->title_bytes;
    *at = placed.at + valid_bytes(record) + offsets_bytes(record) + record->value_bytes;
    MS_TRY(record->role == MS_CATEGORIES_ROLE ? MS_OK : add_column(self, &placed, error));
    self->previous = placed;
    return MS_OK;
}

ms_status ms_native_open_columns(ms_native_file *file, int64_t records_at, int64_t count,
                                 int64_t *at, ms_contents *contents, ms_error *error) {
    column_opener self = {.file = file, .contents = contents};
    ms_status status = MS_OK;
    for (int64_t k = 0; k < count && status == MS_OK; k++)
        status = open_column(&self, records_at + k * (int64_t)sizeof(ms_column_record), at, error);
    for (int axis = 0; axis < MS_AXES; axis++) {
        status = ms_table_builder_end(&self.tables[axis], self.index_titles[axis].data, status,
                                      &contents->tables[axis], error);
        ms_buffer_free(&self.index_titles[axis]);
    }
    ms_buffer_free(&self.title);
    return status;
}
