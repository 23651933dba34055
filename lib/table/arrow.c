/* Exports to Arrow. A consumer may move a child out of its parent, so each struct owns what it
 * points to. */
#include "table/table.h"

#include <matslice/arrow.h>

#include <errno.h>
#include <stdlib.h>

typedef struct ArrowSchema arrow_schema;
typedef struct ArrowArray arrow_array;
typedef struct ArrowArrayStream arrow_stream;

/* A column or a table has a dictionary or children, and never both. */
typedef struct {
    char *name;
    int64_t count;
    arrow_schema **pointers, inner[];
} schema_holder;

typedef struct {
    ms_column *column;
    const void *buffers[3];
    int64_t count;
    arrow_array **pointers, inner[];
} array_holder;

static void release_schema(arrow_schema *schema) {
    schema_holder *holder = schema->private_data;
    for (int64_t k = 0; k < holder->count; k++)
        if (holder->inner[k].release)
            holder->inner[k].release(&holder->inner[k]);
    free(holder->name);
    free(holder);
    schema->release = NULL;
}

static void release_array(arrow_array *array) {
    array_holder *holder = array->private_data;
    for (int64_t k = 0; k < holder->count; k++)
        if (holder->inner[k].release)
            holder->inner[k].release(&holder->inner[k]);
    ms_column_destroy(holder->column);
    free(holder);
    array->release = NULL;
}

/* These two give a struct its holder, with room for so many inner structs, or return NULL. */
static schema_holder *begin_schema(const char *format, const char *name, int64_t count,
                                   arrow_schema *schema) {
    schema_holder *holder =
        calloc(1, sizeof *holder + (size_t)count * (sizeof(arrow_schema) + sizeof(void *)));
    if (!holder || !(holder->name = strdup(name))) {
        free(holder);
        return NULL;
    }
    holder->count = count;
    holder->pointers = (arrow_schema **)(holder->inner + count);
    for (int64_t k = 0; k < count; k++)
        holder->pointers[k] = &holder->inner[k];
    *schema = (arrow_schema){
        .format = format, .name = holder->name, .release = release_schema, .private_data = holder};
    return holder;
}

static array_holder *begin_array(int64_t length, int64_t count, arrow_array *array) {
    array_holder *holder =
        calloc(1, sizeof *holder + (size_t)count * (sizeof(arrow_array) + sizeof(void *)));
    if (!holder)
        return NULL;
    holder->count = count;
    holder->pointers = (arrow_array **)(holder->inner + count);
    for (int64_t k = 0; k < count; k++)
        holder->pointers[k] = &holder->inner[k];
    *array = (arrow_array){.length = length,
                           .n_buffers = 1,
                           .buffers = holder->buffers,
                           .release = release_array,
                           .private_data = holder};
    return holder;
}

static const char *format_of(const ms_column *column) {
    static const char *const signed_formats[] = {"c", "s", "i", "l"};
    static const char *const unsigned_formats[] = {"C", "S", "I", "L"};
    static const char *const real_formats[] = {"", "e", "f", "g"};
    const int size = (column->width > 1) + (column->width > 2) + (column->width > 4);
    switch (column->kind) {
    case MS_BOOLEANS: return "b";
    case MS_STRINGS: return "U";
    case MS_SIGNED: return signed_formats[size];
    case MS_UNSIGNED: return unsigned_formats[size];
    default: return real_formats[size];
    }
}

static int64_t count_missing(const ms_column *column) {
    int64_t missing = 0;
    for (int64_t k = 0; column->valid.data && k < column->count; k++)
        missing += !ms_bit(column->valid.data, k);
    return missing;
}

/* These two go on from a column to its categories. If they fail, the struct may need releasing. */
static bool export_schema(const ms_column *column, const char *name, arrow_schema *schema) {
    for (; column; column = column->categories, schema = schema->dictionary, name = "") {
        schema_holder *holder = begin_schema(format_of(column), name, !!column->categories, schema);
        if (!holder)
            return false;
        schema->flags = ARROW_FLAG_NULLABLE | (column->ordered ? ARROW_FLAG_DICTIONARY_ORDERED : 0);
        schema->dictionary = column->categories ? holder->inner : NULL;
    }
    return true;
}

static bool export_array(const ms_column *column, arrow_array *array) {
    for (; column; column = column->categories, array = array->dictionary) {
        array_holder *holder = begin_array(column->count, !!column->categories, array);
        if (!holder)
            return false;
        holder->column = ms_column_share(column);
        holder->buffers[0] = column->valid.data;
        if (column->kind == MS_STRINGS)
            holder->buffers[array->n_buffers++] = column->offsets.data;
        holder->buffers[array->n_buffers++] = column->values.data;
        array->null_count = count_missing(column);
        array->dictionary = column->categories ? holder->inner : NULL;
    }
    return true;
}

ms_status ms_column_export(const ms_column *column, arrow_schema *schema, arrow_array *array,
                           ms_error *error) {
    MS_REQUIRE(column, error);
    MS_REQUIRE(schema, error);
    MS_REQUIRE(array, error);
    schema->release = NULL;
    array->release = NULL;
    if (export_schema(column, "", schema) && export_array(column, array))
        return MS_OK;
    if (schema->release)
        schema->release(schema);
    if (array->release)
        array->release(array);
    return ms_fail_no_memory(error);
}

typedef struct {
    ms_table *table;
    bool ended;
    int64_t count;
    ms_column *columns[];
} stream_holder;

static int get_schema(arrow_stream *stream, arrow_schema *schema) {
    const stream_holder *self = stream->private_data;
    const ms_names *titles = ms_table_titles(self->table);
    schema_holder *holder = begin_schema("+s", "", self->count, schema);
    if (!holder)
        return ENOMEM;
    schema->n_children = self->count;
    schema->children = holder->pointers;
    for (int64_t k = 0; k < self->count; k++) {
        if (!export_schema(self->columns[k], ms_names_get(titles, k), &holder->inner[k])) {
            release_schema(schema);
            return ENOMEM;
        }
    }
    return 0;
}

static int get_next(arrow_stream *stream, arrow_array *array) {
    stream_holder *self = stream->private_data;
    *array = (arrow_array){0};
    if (self->ended)
        return 0;
    array_holder *holder = begin_array(ms_table_rows(self->table), self->count, array);
    if (!holder)
        return ENOMEM;
    array->n_children = self->count;
    array->children = holder->pointers;
    for (int64_t k = 0; k < self->count; k++) {
        if (!export_array(self->columns[k], &holder->inner[k])) {
            release_array(array);
            return ENOMEM;
        }
    }
    self->ended = true;
    return 0;
}

static const char *get_last_error(arrow_stream *stream) {
    (void)stream;
    return "the host is out of memory";
}

static void release_stream(arrow_stream *stream) {
    stream_holder *self = stream->private_data;
    for (int64_t k = 0; k < self->count; k++)
        ms_column_destroy(self->columns[k]);
    ms_table_destroy(self->table);
    free(self);
    stream->release = NULL;
}

ms_status ms_table_export(const ms_table *table, arrow_stream *stream, ms_error *error) {
    MS_REQUIRE(stream, error);
    const ms_names *titles = ms_table_titles(table);
    const int64_t count = ms_names_count(titles);
    stream_holder *self = calloc(1, sizeof *self + (size_t)count * sizeof(ms_column *));
    if (!self)
        return ms_fail_no_memory(error);
    self->table = ms_table_share(table);
    self->count = count;
    *stream = (arrow_stream){get_schema, get_next, get_last_error, release_stream, self};
    ms_status status = MS_OK;
    for (int64_t k = 0; status == MS_OK && k < count; k++)
        status = ms_table_column(table, ms_names_get(titles, k), &self->columns[k], error);
    if (status != MS_OK)
        release_stream(stream);
    return status;
}
