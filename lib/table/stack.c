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
    int64_t place = 0;
    MS_TRY(ms_table_find(table, title, &place, error));
    return place < 0 ? MS_OK : ms_table_column_at(table, place, column, error);
}

/* Its codes depend on the categories of all the parts, so it is only read whole. */
static ms_status stack_column(const ms_table_part *parts, int64_t count, const char *title,
                              ms_column **column, ms_error *error) {
    stacked_column *self = malloc(sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    *self = (stacked_column){calloc((size_t)count + 1, sizeof *self->parts), count};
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

/* Tables, and how a column of the result is made from theirs. */
typedef struct combination {
    const ms_table_part *parts;
    int64_t count;
    /* `first` is the first part that has the title. */
    ms_status (*make)(const struct combination *self, const ms_table_part *first, const char *title,
                      ms_column **column, ms_error *error);
    int64_t rows;          /* of a merge */
    ms_table_part *chosen; /* its scratch, with room for each part */
    int64_t *sources;      /* and for each row */
} combination;

static ms_status make_stacked(const combination *self, const ms_table_part *first,
                              const char *title, ms_column **column, ms_error *error) {
    (void)first;
    return stack_column(self->parts, self->count, title, column, error);
}

/* Sets `chosen` to the parts that give some row its item of a column, and `sources` to the row of
 * their stack for each, or -1. */
static ms_status choose_parts(const combination *self, const char *title, int64_t *count,
                              ms_error *error) {
    int64_t first = 0, missing = self->rows;
    for (int64_t j = 0; j < self->rows; j++)
        self->sources[j] = -1;
    for (int64_t k = 0; k < self->count && (missing > 0 || *count == 0); k++) {
        const ms_table_part *part = &self->parts[k];
        const int64_t before = missing;
        int64_t own = 0;
        MS_TRY(ms_table_find(part->table, title, &own, error));
        for (int64_t j = 0; own >= 0 && j < part->rows; j++) {
            const int64_t place = part->places ? part->places[j] : j;
            if (place >= 0 && place < self->rows && self->sources[place] < 0) {
                self->sources[place] = first + j;
                missing--;
            }
        }
        if (missing < before || (own >= 0 && *count == 0)) {
            self->chosen[(*count)++] = *part;
            first += part->rows;
        }
    }
    return MS_OK;
}

/* Takes over the column. */
static ms_status view_column(ms_column *whole, const ms_axis *places, ms_column **column,
                             ms_error *error) {
    ms_table_builder builder = {0};
    ms_table *table = NULL, *view = NULL;
    ms_table_builder_add(&builder, "", whole);
    ms_status status = ms_table_builder_end(&builder, NULL, MS_OK, &table, error);
    if (status == MS_OK)
        status = ms_table_view(table, places, &view, error);
    if (status == MS_OK)
        status = ms_table_column_at(view, 0, column, error);
    ms_table_destroy(view);
    ms_table_destroy(table);
    return status;
}

static ms_status make_merged(const combination *self, const ms_table_part *first, const char *title,
                             ms_column **column, ms_error *error) {
    if (!first->places && first->rows == self->rows)
        return find_part(first->table, title, column, error);
    int64_t count = 0;
    MS_TRY(choose_parts(self, title, &count, error));
    ms_column *stacked = NULL;
    MS_TRY(stack_column(self->chosen, count, title, &stacked, error));
    const ms_axis places = {
        .count = self->rows, .list = self->sources, .list_width = sizeof *self->sources};
    return view_column(stacked, &places, column, error);
}

/* Adds the columns of a part that no part before it has. */
static ms_status add_columns(const combination *self, const ms_table_part *part,
                             ms_table_builder *builder, ms_error *error) {
    const ms_names *titles = ms_table_titles(part->table);
    for (int64_t j = 0; j < ms_names_count(titles); j++) {
        const char *title = ms_names_get(titles, j);
        if (ms_word_table_find(&builder->taken, ms_text_of(title)) >= 0)
            continue;
        ms_column *column = NULL;
        MS_TRY(self->make(self, part, title, &column, error));
        ms_table_builder_add(builder, title, column);
    }
    return MS_OK;
}

static ms_status combine(const combination *self, const ms_table *leader, ms_table **result,
                         ms_error *error) {
    ms_table_builder builder = {0};
    ms_status status = MS_OK;
    for (int64_t k = 0; status == MS_OK && k < self->count; k++)
        status = add_columns(self, &self->parts[k], &builder, error);
    return ms_table_builder_end(&builder, ms_table_index_title(leader), status, result, error);
}

ms_status ms_tables_stack(const ms_table_part *parts, int64_t count, ms_table **result,
                          ms_error *error) {
    if (count == 1)
        return ms_table_view(parts[0].table, NULL, result, error);
    return combine(&(combination){parts, count, .make = make_stacked},
                   count > 0 ? parts[0].table : NULL, result, error);
}

ms_status ms_tables_merge(const ms_table_part *parts, int64_t count, int64_t rows,
                          ms_table **result, ms_error *error) {
    const ms_table *leader = NULL;
    for (int64_t k = 0; k < count && !leader; k++)
        leader = parts[k].table;
    *result = NULL;
    if (!leader)
        return MS_OK;
    ms_table_part *chosen = calloc((size_t)count, sizeof *chosen);
    int64_t *sources = malloc((size_t)ms_times(rows + 1, sizeof *sources));
    const ms_status status =
        chosen && sources
            ? combine(&(combination){parts, count, make_merged, rows, chosen, sources}, leader,
                      result, error)
            : ms_fail_no_memory(error);
    free(chosen);
    free(sources);
    return status;
}
