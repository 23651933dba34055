#include "table/cast.h"

#include "axis/names.h"
#include "base/text/word_table.h"

#include <matslice/file.h>

#include <math.h>

double ms_column_real(const ms_column *column, int64_t k) {
    if (column->kind == MS_REALS)
        return ms_value_load(column->values.data, ms_real_type(column->width), k);
    const int64_t integer = ms_column_integer(column, k);
    return column->kind == MS_UNSIGNED ? (double)(uint64_t)integer : (double)integer;
}

bool ms_column_is_nan(const ms_column *column, int64_t k) {
    return column->kind == MS_REALS && isnan(ms_column_real(column, k));
}

void ms_column_print(const ms_column *column, int64_t k, ms_buffer *text) {
    if (!ms_column_has(column, k))
        return;
    if (column->categories) {
        k = ms_column_integer(column, k);
        column = column->categories;
    }
    char number[MS_VALUE_TEXT_BYTES];
    switch (column->kind) {
    case MS_STRINGS:
        ms_buffer_add(text, ms_column_string(column, k).begin,
                      ms_text_length(ms_column_string(column, k)));
        break;
    case MS_REALS:
        (void)ms_value_format(column->values.data, ms_real_type(column->width), k, number);
        ms_buffer_add_text(text, number);
        break;
    case MS_BOOLEANS:
        ms_buffer_add_text(text, ms_bit(column->values.data, k) ? "True" : "False");
        break;
    case MS_SIGNED: ms_buffer_printf(text, "%" PRId64, ms_column_integer(column, k)); break;
    case MS_UNSIGNED:
        ms_buffer_printf(text, "%" PRIu64, (uint64_t)ms_column_integer(column, k));
        break;
    }
}

/* An item that is missing gets its name among `others`, if there are any. */
static ms_status name_items(const ms_column *column, const ms_names *others, ms_names **names,
                            ms_error *error) {
    ms_buffer text = {0};
    for (int64_t k = 0; k < column->count && !text.failed; k++) {
        const int64_t before = text.bytes;
        if (!others || !ms_column_is_nan(column, k))
            ms_column_print(column, k, &text);
        if (others && text.bytes == before)
            ms_buffer_add_text(&text, ms_names_get(others, k));
        ms_buffer_add_char(&text, '\0');
    }
    if (!text.failed)
        return ms_names_of_text(text.data, text.bytes, names, error);
    ms_buffer_free(&text);
    return ms_fail_no_memory(error);
}

ms_status ms_column_to_names(const ms_column *column, ms_names **names, ms_error *error) {
    MS_REQUIRE(column, error);
    MS_REQUIRE(names, error);
    return name_items(column, NULL, names, error);
}

ms_status ms_column_of_names(const ms_names *names, ms_column **column, ms_error *error) {
    ms_column *made = NULL;
    MS_TRY(ms_column_begin(MS_STRINGS, 0, ms_names_count(names), &made, error));
    for (int64_t k = 0; k < made->count; k++) {
        ms_buffer_add_text(&made->values, ms_names_get(names, k));
        ms_column_close_string(made, k);
    }
    return ms_column_end(made, MS_OK, column, error);
}

ms_status ms_column_of_cells(const ms_names *cells, int64_t k, int64_t columns, ms_column **column,
                             ms_error *error) {
    ms_column *made = NULL;
    MS_TRY(ms_column_begin(MS_STRINGS, 0, ms_names_count(cells) / columns, &made, error));
    for (int64_t row = 0; row < made->count; row++) {
        const char *cell = ms_names_get(cells, row * columns + k);
        ms_buffer_add_text(&made->values, cell);
        ms_column_close_string(made, row);
        if (!*cell)
            ms_column_set_missing(made, row);
    }
    return ms_column_end(made, MS_OK, column, error);
}

/* The old names go under the title of the index, or else under the first of "name", "name_" and so
 * on that is free. Mere numbers are dropped. */
static ms_status keep_names(const ms_names *names, ms_table **table, ms_error *error) {
    const char *index = ms_table_index_title(*table);
    ms_buffer title = {0};
    ms_buffer_printf(&title, "%s", index[0] && index[0] != '_' ? index : "name");
    ms_column *column = NULL;
    ms_table *old = *table;
    int64_t place = 0;
    ms_status status = MS_OK;
    while (status == MS_OK && place != MS_NAME_MISSING) {
        status = title.failed ? ms_fail_no_memory(error)
                              : ms_names_place(ms_table_titles(old), title.data, &place, error);
        if (place != MS_NAME_MISSING)
            ms_buffer_printf(&title, "_");
    }
    if (status == MS_OK && !ms_names_are_numbering(names))
        status = ms_column_of_names(names, &column, error);
    if (column && (status = ms_table_put(old, title.data, column, table, error)) == MS_OK)
        ms_table_destroy(old);
    else
        *table = old;
    ms_column_destroy(column);
    ms_buffer_free(&title);
    return status;
}

ms_status ms_names_from_table(const char *title, ms_names **names, ms_table **table,
                              ms_error *error) {
    if (title[0] && strcmp(title, ms_table_index_title(*table)) == 0)
        return MS_OK;
    ms_column *column = NULL;
    ms_names *old = *names, *read = NULL;
    MS_TRY(ms_table_column(*table, title, &column, error));
    ms_status status = ms_names_take(old, NULL, &read, error);
    if (status == MS_OK)
        status = keep_names(read, table, error);
    if (status == MS_OK)
        status = name_items(column, read, names, error);
    if (status == MS_OK)
        ms_names_destroy(old);
    ms_names_destroy(read);
    ms_column_destroy(column);
    return status;
}

ms_status ms_column_to_vector(const ms_column *column, const ms_vector *vector, ms_error *error) {
    MS_REQUIRE(column, error);
    MS_REQUIRE(vector, error);
    MS_TRY(ms_dtype_check(vector->dtype, error));
    if (column->kind == MS_STRINGS)
        return ms_fail(error, MS_ERROR_TYPE, "the column holds strings, which are no numbers");
    if (vector->location != MS_HOST || (!vector->data && vector->count > 0))
        return ms_fail(error, MS_ERROR_ARGUMENT, "a column is cast to a vector on the host");
    if (vector->count != column->count)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the column has %" PRId64 " items, but the vector has %" PRId64,
                       column->count, vector->count);
    const double missing = ms_is_floating(vector->dtype) ? NAN : -1;
    for (int64_t k = 0; k < column->count; k++) {
        const double item = ms_column_has(column, k) ? ms_column_real(column, k) : NAN;
        const double real = isnan(item) ? missing : item;
        if (isnan(item) && (vector->dtype == MS_U8 || vector->dtype == MS_U16))
            return ms_fail(error, MS_ERROR_RANGE,
                           "item %" PRId64 " is missing, which %s cannot tell from 0", k,
                           ms_dtype_name(vector->dtype));
        const bool rounded = column->kind != MS_REALS && fabs(real) >= 0x1p53;
        if (rounded && vector->dtype == MS_I64 && (real > 0) == (ms_column_integer(column, k) > 0))
            ((int64_t *)vector->data)[k] = ms_column_integer(column, k);
        else
            ms_value_store(vector->data, vector->dtype, k, real);
    }
    return MS_OK;
}

/* Returns the item's code, which is -1 if it is missing and -2 if there is no room for it. */
static int32_t find_code(const ms_column *column, int64_t k, ms_word_table *seen) {
    union {
        double real;
        int64_t integer;
    } number = {0};
    ms_text item = {(const char *)&number, (const char *)(&number + 1)};
    if (column->kind == MS_STRINGS)
        item = ms_column_string(column, k);
    else if (column->kind == MS_REALS)
        number.real = ms_column_real(column, k) + 0.0; /* which makes the two zeros one */
    else
        number.integer = ms_column_integer(column, k);
    if (!ms_column_has(column, k) || (column->kind == MS_REALS && isnan(number.real)))
        return -1;
    const int32_t code = ms_word_table_add(seen, item, 1);
    return code < 0 ? -2 : code;
}

/* `firsts` gets the place at which each code is first used. */
static bool find_codes(const ms_column *column, ms_buffer *codes, ms_buffer *firsts) {
    ms_word_table seen = {0};
    int32_t code = 0;
    for (int64_t k = 0; k < column->count && code >= -1; k++) {
        const int32_t unused = seen.words;
        code = find_code(column, k, &seen);
        ms_buffer_add(codes, &code, sizeof code);
        if (code == unused)
            ms_buffer_add(firsts, &k, sizeof k);
    }
    ms_word_table_free(&seen);
    return code >= -1 && !codes->failed && !firsts->failed;
}

static ms_status encode(const ms_column *column, const int32_t *codes, const ms_buffer *firsts,
                        ms_column **result, ms_error *error) {
    const ms_axis places = {.count = firsts->bytes / (int64_t)sizeof(int64_t),
                            .list = firsts->data,
                            .list_width = sizeof(int64_t)};
    ms_column *made = NULL, *categories = NULL;
    MS_TRY(ms_column_begin(MS_SIGNED, ms_code_width(places.count), column->count, &made, error));
    for (int64_t k = 0; k < column->count; k++)
        ms_bits_store(made->values.data, made->width, k, (uint64_t)(int64_t)codes[k]);
    ms_status status = ms_column_take(column, &places, &categories, error);
    if (status == MS_OK) {
        ms_buffer_free(&categories->valid);
        status = ms_column_set_categories(made, categories, false, error);
    }
    ms_column_destroy(categories);
    return ms_column_end(made, status, result, error);
}

ms_status ms_column_categorize(const ms_column *column, ms_column **result, ms_error *error) {
    if (column->categories)
        return ms_column_take(column, NULL, result, error);
    ms_buffer codes = {0}, firsts = {0};
    const ms_status status =
        find_codes(column, &codes, &firsts)
            ? encode(column, (const int32_t *)codes.data, &firsts, result, error)
            : ms_fail_no_memory(error);
    ms_buffer_free(&codes);
    ms_buffer_free(&firsts);
    return status;
}
