#include "table/table.h"

#include "axis/names.h"
#include "axis/selector.h"
#include "base/text/encoding.h"

#include <stdlib.h>

/* So many items are read in some tens of milliseconds. */
enum { MOST_SETTLED_COST = 1 << 21 };

struct ms_table {
    atomic_llong owners;
    int64_t rows;

    ms_names *titles;
    ms_column **columns;
    char *index_title; /* or NULL */
    atomic_bool settled;

    ms_table *base; /* of a view, which has nothing of the above but `rows` */
    ms_axis places; /* a range, or else the `items` */
    int64_t items[];
};

static const ms_table *base_of(const ms_table *table) {
    return table->base ? table->base : table;
}

static ms_table *allocate(int64_t rows, int64_t item_count) {
    ms_table *made = malloc(sizeof *made + (size_t)ms_times(item_count, sizeof *made->items));
    if (made)
        *made = (ms_table){.owners = 1, .rows = rows};
    return made;
}

static void free_columns(ms_column **columns, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        ms_column_destroy(columns[k]);
    free((void *)columns);
}

static void add_title(ms_table_builder *builder, const char *title) {
    ms_buffer *titles = &builder->titles;
    const int64_t begin = titles->bytes;
    const int32_t unused = builder->taken.words;
    ms_buffer_add_utf8(titles, ms_text_of(title));
    ms_buffer_add_char(titles, '\0');
    while (!titles->failed) {
        const int32_t number =
            ms_word_table_add(&builder->taken, ms_text_of(titles->data + begin), 1);
        titles->failed = number < 0;
        if (number == unused)
            return;
        titles->bytes--;
        ms_buffer_printf(titles, " (%" PRId32 ")", unused + 1);
        ms_buffer_add_char(titles, '\0');
    }
}

void ms_table_builder_add(ms_table_builder *builder, const char *title, ms_column *column) {
    add_title(builder, title);
    if (ms_buffer_room(&builder->columns, sizeof(ms_column *)))
        ms_buffer_add(&builder->columns, &column, sizeof(ms_column *));
    else
        ms_column_destroy(column);
}

ms_status ms_table_builder_end(ms_table_builder *builder, const char *index_title, ms_status status,
                               ms_table **table, ms_error *error) {
    const ms_table_builder built = *builder;
    ms_column **columns = (ms_column **)built.columns.data;
    const int64_t count = built.columns.bytes / (int64_t)sizeof(ms_column *);
    const bool failed = built.titles.failed || built.columns.failed;
    ms_word_table_free(&builder->taken);
    *builder = (ms_table_builder){0};
    *table = NULL;
    ms_table *made =
        status == MS_OK && count > 0 && !failed ? allocate(columns[0]->count, 0) : NULL;
    if (!made) {
        free_columns(columns, count);
        free(built.titles.data);
        return status == MS_OK && (count > 0 || failed) ? ms_fail_no_memory(error) : status;
    }
    status = ms_names_of_text(built.titles.data, built.titles.bytes, &made->titles, error);
    if (status == MS_OK)
        made->columns = columns;
    else
        free_columns(columns, count);
    if (status == MS_OK && index_title && !(made->index_title = strdup(index_title)))
        status = ms_fail_no_memory(error);
    if (status == MS_OK)
        *table = made;
    else
        ms_table_destroy(made);
    return status;
}

ms_table *ms_table_share(const ms_table *table) {
    ms_table *shared = (ms_table *)table;
    if (shared)
        atomic_fetch_add_explicit(&shared->owners, 1, memory_order_relaxed);
    return shared;
}

void ms_table_destroy(ms_table *table) {
    while (table && atomic_fetch_sub(&table->owners, 1) == 1) {
        ms_table *base = table->base;
        free_columns(table->columns, ms_names_count(table->titles));
        ms_names_destroy(table->titles);
        free(table->index_title);
        free(table);
        table = base;
    }
}

int64_t ms_table_rows(const ms_table *table) {
    return table ? table->rows : 0;
}

const ms_names *ms_table_titles(const ms_table *table) {
    return table ? base_of(table)->titles : NULL;
}

const char *ms_table_index_title(const ms_table *table) {
    return table && base_of(table)->index_title ? base_of(table)->index_title : "";
}

ms_status ms_table_check_rows(const ms_table *table, int64_t length, ms_error *error) {
    if (table && table->rows != length)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the table has %" PRId64 " rows for an axis of %" PRId64, table->rows,
                       length);
    return MS_OK;
}

ms_status ms_axis_kind_check(ms_names_kind axis, ms_error *error) {
    return (unsigned)axis < MS_AXES
               ? MS_OK
               : ms_fail(error, MS_ERROR_ARGUMENT, "an axis is MS_ROW_NAMES or MS_COLUMN_NAMES");
}

/* A column of a view. */
typedef struct {
    ms_table *view;
    int64_t k;
} viewed_column;

static ms_status read_viewed(void *state, int64_t first, int64_t count, ms_column **column,
                             ms_error *error) {
    const viewed_column *self = state;
    const ms_axis places = ms_axis_part(&self->view->places, first, count);
    return ms_column_take(self->view->base->columns[self->k], &places, column, error);
}

static void close_viewed(void *state) {
    ms_table_destroy(((viewed_column *)state)->view);
    free(state);
}

ms_status ms_table_column_at(const ms_table *table, int64_t k, ms_column **column,
                             ms_error *error) {
    if (!table->base) {
        *column = ms_column_share(table->columns[k]);
        return MS_OK;
    }
    viewed_column *state = malloc(sizeof *state);
    if (!state)
        return ms_fail_no_memory(error);
    *state = (viewed_column){ms_table_share(table), k};
    const int64_t cost = table->rows + ms_column_cost(table->base->columns[k]);
    return ms_column_of_reader((ms_column_reader){read_viewed, close_viewed, state, cost, false},
                               table->rows, column, error);
}

static ms_status fail_unknown(const ms_names *titles, const char *title, ms_error *error) {
    enum { MOST_SHOWN = 12 };
    const int64_t count = ms_names_count(titles);
    ms_error_set(error, "%s", count > MOST_SHOWN ? ", ..." : count > 0 ? "" : "none");
    for (int64_t k = ms_min(count, MOST_SHOWN) - 1; k >= 0; k--)
        ms_error_prefix(error, "%s%.24s", k > 0 ? ", " : "", ms_names_get(titles, k));
    ms_error_prefix(error, "the table has no column '%.80s': it has ", title);
    return MS_ERROR_INDEX;
}

ms_status ms_table_find(const ms_table *table, const char *title, int64_t *place, ms_error *error) {
    *place = MS_NAME_MISSING;
    return table ? ms_names_place(ms_table_titles(table), title, place, error) : MS_OK;
}

ms_status ms_table_column(const ms_table *table, const char *title, ms_column **column,
                          ms_error *error) {
    MS_REQUIRE(title, error);
    MS_REQUIRE(column, error);
    int64_t k = 0;
    MS_TRY(ms_table_find(table, title, &k, error));
    if (k < 0 || !table)
        return fail_unknown(ms_table_titles(table), title, error);
    return ms_column_take(base_of(table)->columns[k], table->base ? &table->places : NULL, column,
                          error);
}

ms_status ms_table_put(const ms_table *table, const char *title, const ms_column *column,
                       ms_table **result, ms_error *error) {
    MS_REQUIRE(title, error);
    MS_REQUIRE(result, error);
    if (table && column && column->count != table->rows)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the column '%.80s' has %" PRId64 " items, but the table has %" PRId64
                       " rows",
                       title, column->count, table->rows);
    const ms_names *titles = ms_table_titles(table);
    ms_table_builder builder = {0};
    int64_t place = 0;
    ms_status status = ms_table_find(table, title, &place, error);
    for (int64_t k = 0; table && status == MS_OK && k < ms_names_count(titles); k++) {
        ms_column *kept = k == place ? ms_column_share(column) : NULL;
        if (k != place)
            status = ms_table_column_at(table, k, &kept, error);
        if (kept)
            ms_table_builder_add(&builder, ms_names_get(titles, k), kept);
    }
    if (place < 0 && column)
        ms_table_builder_add(&builder, title, ms_column_share(column));
    return ms_table_builder_end(&builder, ms_table_index_title(table), status, result, error);
}

ms_status ms_table_view(const ms_table *table, const ms_axis *places, ms_table **view,
                        ms_error *error) {
    if (!table || !places || (ms_axis_is_run(places) && places->count == table->rows)) {
        *view = ms_table_share(table);
        return MS_OK;
    }
    const ms_axis inner = table->base ? table->places : ms_axis_range(0, table->rows, table->rows);
    ms_table *made = allocate(places->count, places->list || inner.list ? places->count : 0);
    if (!made)
        return ms_fail_no_memory(error);
    made->base = ms_table_share(base_of(table));
    made->places = ms_axis_compose(&inner, places, 0, made->items);
    *view = made;
    return MS_OK;
}

void ms_table_settle(const ms_table *table) {
    ms_table *base = table ? (ms_table *)base_of(table) : NULL;
    if (!base || base->settled)
        return;
    const int64_t count = ms_names_count(base->titles);
    int64_t cost = 0;
    for (int64_t k = 0; k < count && cost <= MOST_SETTLED_COST; k++)
        cost += ms_column_cost(base->columns[k]);
    for (int64_t k = 0; k < count && cost <= MOST_SETTLED_COST; k++) {
        ms_column *read = NULL;
        (void)ms_column_take(base->columns[k], NULL, &read, NULL);
        ms_column_destroy(read);
    }
    base->settled = true;
}
