#include "io/formats/libsvm_labels.h"

#include "io/formats/hierarchy/vectors.h"
#include "io/text/numbers.h"
#include "table/cast.h"

#include <math.h>

bool ms_libsvm_are_labels(ms_text word) {
    ms_number number;
    while (!ms_text_is_empty(word))
        if (!ms_number_read(ms_text_take_until(&word, ','), &number))
            return false;
    return true;
}

/* As numbers, unless a row has several labels. */
static ms_status column_of(const ms_names *labels, ms_column **column, ms_error *error) {
    const int64_t count = ms_names_count(labels);
    ms_numbers numbers = {0};
    bool all_numbers = true;
    for (int64_t k = 0; all_numbers && k < count; k++) {
        const ms_text label = ms_text_of(ms_names_get(labels, k));
        ms_number number = {0};
        all_numbers = ms_text_is_empty(label) || ms_number_read(label, &number);
        ms_numbers_add(&numbers, number);
    }
    ms_item_list items = {
        {.kind = numbers.real ? 'f' : 'i', .bytes = sizeof(double)}, count, numbers.buffer, NULL};
    if (!all_numbers || numbers.buffer.failed) {
        ms_item_list_free(&items);
        return all_numbers ? ms_fail_no_memory(error) : ms_column_of_names(labels, column, error);
    }
    ms_column *made = NULL;
    MS_TRY(ms_column_of_items(&items, &made, error));
    for (int64_t k = 0; k < count; k++)
        if (!*ms_names_get(labels, k))
            ms_column_set_missing(made, k);
    return ms_column_end(made, MS_OK, column, error);
}

static const char *title_of(ms_names_kind kind) {
    return kind == MS_LABELS ? "label" : "qid";
}

ms_status ms_libsvm_tabulate_labels(ms_contents *contents, ms_error *error) {
    ms_table_builder builder = {0};
    ms_status status = MS_OK;
    for (int kind = MS_LABELS; status == MS_OK && kind <= MS_QUERY_IDS && contents->names[kind];
         kind++) {
        ms_column *column = NULL;
        status = column_of(contents->names[kind], &column, error);
        if (status == MS_OK)
            ms_table_builder_add(&builder, title_of((ms_names_kind)kind), column);
    }
    return ms_table_builder_end(&builder, NULL, status, &contents->tables[MS_ROW_NAMES], error);
}

bool ms_libsvm_read_label(const char *label, double *value) {
    ms_number number = {.is_real = true, .real = NAN};
    const bool read = !*label || ms_number_read(ms_text_of(label), &number);
    *value = number.is_real ? number.real : (double)number.integer;
    return read;
}

static bool is_same_label(const char *a, const char *b) {
    int64_t m = 0, n = 0;
    if (ms_index_read(ms_text_of(a), &m) && ms_index_read(ms_text_of(b), &n))
        return m == n;
    double x = 0, y = 0;
    return ms_libsvm_read_label(a, &x) && ms_libsvm_read_label(b, &y)
               ? x == y || (isnan(x) && isnan(y))
               : strcmp(a, b) == 0;
}

static bool differ(const ms_names *column, const ms_names *labels) {
    for (int64_t k = 0; k < ms_names_count(column); k++)
        if (!is_same_label(ms_names_get(column, k), ms_names_get(labels, k)))
            return true;
    return false;
}

static ms_status refuse(const ms_writing *writing, ms_names_kind kind, int64_t row,
                        const char *label, const char *reason, ms_error *error) {
    return ms_fail(error, MS_ERROR_FORMAT,
                   "cannot write %s: the %s of row %" PRId64 " is '%.*s', %s", writing->path,
                   title_of(kind), row, MS_SHOWN(ms_text_of(label)), reason);
}

/* Booleans become 0 and 1, and what is missing NaN. */
static ms_status labels_of(const ms_column *column, ms_names **labels, ms_error *error) {
    ms_buffer text = {0};
    for (int64_t k = 0; k < column->count; k++) {
        if (!ms_column_has(column, k))
            ms_buffer_add_text(&text, "nan");
        else if (column->kind == MS_BOOLEANS)
            ms_buffer_add_integer(&text, ms_column_integer(column, k));
        else
            ms_column_print(column, k, &text);
        ms_buffer_add_char(&text, '\0');
    }
    return ms_names_adopt(&text, labels, error);
}

/* Other readers take only digits for a query id, and need one on every line. */
static ms_status spell_as_integers(const ms_writing *writing, ms_names **ids, ms_error *error) {
    ms_buffer text = {0};
    for (int64_t row = 0; row < ms_names_count(*ids); row++) {
        const char *id = ms_names_get(*ids, row);
        int64_t integer = 0;
        if (!ms_index_read(ms_text_of(id), &integer)) {
            ms_buffer_free(&text);
            return refuse(writing, MS_QUERY_IDS, row, id, "but LIBSVM needs a whole number", error);
        }
        ms_buffer_add_integer(&text, integer);
        ms_buffer_add_char(&text, '\0');
    }
    ms_names_destroy(*ids);
    *ids = NULL;
    return ms_names_adopt(&text, ids, error);
}

/* In text that did not come from LIBSVM, a comma may be a decimal mark. */
static ms_status check_no_commas(const ms_writing *writing, const ms_names *labels,
                                 ms_error *error) {
    for (int64_t row = 0; row < ms_names_count(labels); row++) {
        const char *label = ms_names_get(labels, row);
        if (strchr(label, ',') && ms_libsvm_are_labels(ms_text_of(label)))
            return refuse(writing, MS_LABELS, row, label,
                          "which may be one number or several; make the column numbers, or give "
                          "the labels when you write",
                          error);
    }
    return MS_OK;
}

ms_status ms_libsvm_follow_table(const ms_writing *writing, ms_names_kind kind, ms_names **labels,
                                 ms_error *error) {
    const ms_table *table = writing->tables[MS_ROW_NAMES];
    int64_t place = 0;
    MS_TRY(ms_table_find(table, title_of(kind), &place, error));
    if (place < 0)
        return MS_OK;
    ms_column *column = NULL;
    ms_names *now = NULL;
    MS_TRY(ms_table_column(table, title_of(kind), &column, error));
    const ms_status status = labels_of(column, &now, error);
    ms_column_destroy(column);
    MS_TRY(status);
    const bool had_some = *labels;
    if (had_some && !differ(now, *labels)) {
        ms_names_destroy(now);
        return MS_OK;
    }
    if (ms_labels_are_zero_based(*labels))
        ms_labels_mark_zero_based(now);
    ms_names_destroy(*labels);
    *labels = now;
    if (kind == MS_QUERY_IDS)
        return spell_as_integers(writing, labels, error);
    return had_some ? MS_OK : check_no_commas(writing, now, error);
}

ms_status ms_libsvm_check_labels(const ms_writing *writing, ms_error *error) {
    for (ms_names_kind kind = MS_LABELS; kind <= MS_QUERY_IDS; kind++) {
        const ms_names *labels =
            kind == MS_LABELS ? writing->options.labels : writing->options.query_ids;
        for (int64_t row = 0; row < ms_names_count(labels); row++)
            if (!ms_libsvm_are_labels(ms_text_of(ms_names_get(labels, row))))
                return refuse(writing, kind, row, ms_names_get(labels, row),
                              "but LIBSVM has only numbers; number the classes first", error);
    }
    return MS_OK;
}
