#include "table/stack.h"

#include "axis/names.h"
#include "base/text/word_table.h"
#include "table/concatenate.h"

#include <stdlib.h>

typedef struct {
    ms_column_part *parts; /* which may be unread */
    int64_t count;
} stacked_column;

static ms_status read_stacked(void *state, int64_t first, int64_t count, ms_column **column,
                              ms_error *error) {
    (void)first, (void)count;
    const stacked_column *self = state;
    ms_column_part *read = calloc((size_t)self->count, sizeof *read);
    ms_status status = read ? MS_OK : ms_fail_no_memory(error);
    for (int64_t k = 0; status == MS_OK && k < self->count; k++) {
        read[k].count = self->parts[k].count;
        if (self->parts[k].column)
            status = ms_column_read_once(self->parts[k].column, &read[k].column, error);
    }
    if (status == MS_OK)
        status = ms_columns_concatenate(read, self->count, column, error);
    ms_column_parts_free(read, self->count);
    return status;
}

static void close_stacked(void *state) {
    stacked_column *self = state;
    ms_column_parts_free(self->parts, self->count);
    free(self);
}

static ms_status find_part(const ms_table *table, const char *title, ms_column **column,
                           ms_error *error) {
    int64_t place = MS_NAME_MISSING;
    MS_TRY(table ? ms_names_place(ms_table_titles(table), title, &place, error) : MS_OK);
    return place < 0 ? MS_OK : ms_table_column_at(table, place, column, error);
}

/* Its codes depend on the categories of all the parts, so it is only read whole. */
static ms_status stack_column(const ms_table_part *parts, int64_t count, const char *title,
                              ms_column **column, ms_error *error) {
    stacked_column *self = malloc(sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    *self = (stacked_column){calloc((size_t)count, sizeof *self->parts), count};
    ms_status status = self->parts ? MS_OK : ms_fail_no_memory(error);
    int64_t rows = 0, cost = 0;
    for (int64_t k = 0; status == MS_OK && k < count; k++) {
        ms_column_part *part = &self->parts[k];
        status = find_part(parts[k].table, title, &part->column, error);
        rows += part->count = parts[k].rows;
        cost += ms_max(part->column ? ms_column_cost(part->column) : 0, part->count);
    }
    if (status == MS_OK)
        return ms_column_of_reader(
            (ms_column_reader){read_stacked, close_stacked, self, cost, true}, rows, column, error);
    close_stacked(self);
    return status;
}

/* Adds the columns of part k that no part before it has. */
static ms_status add_columns(const ms_table_part *parts, int64_t count, int64_t k,
                             ms_word_table *seen, ms_table_builder *builder, ms_error *error) {
    const ms_names *titles = ms_table_titles(parts[k].table);
    for (int64_t j = 0; j < ms_names_count(titles); j++) {
        const char *title = ms_names_get(titles, j);
        const int32_t unused = seen->words, number = ms_word_table_add(seen, ms_text_of(title), 1);
        if (number < 0)
            return ms_fail_no_memory(error);
        if (number < unused)
            continue;
        ms_column *column = NULL;
        MS_TRY(stack_column(parts, count, title, &column, error));
        ms_table_builder_add(builder, title, column);
    }
    return MS_OK;
}

ms_status ms_tables_stack(const ms_table_part *parts, int64_t count, ms_table **result,
                          ms_error *error) {
    if (count == 1)
        return ms_table_view(parts[0].table, NULL, result, error);
    ms_table_builder builder = {0};
    ms_word_table seen = {0};
    ms_status status = MS_OK;
    for (int64_t k = 0; status == MS_OK && k < count; k++)
        status = add_columns(parts, count, k, &seen, &builder, error);
    ms_word_table_free(&seen);
    return ms_table_builder_end(&builder, count > 0 ? ms_table_index_title(parts[0].table) : NULL,
                                status, result, error);
}
