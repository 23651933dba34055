/* Making a column from a caller's arrays, which are checked and copied. */
#include "base/options.h"
#include "base/text/utf8.h"
#include "table/cast.h"

static ms_status check_info(const ms_column_info *info, ms_error *error) {
    const bool integers = info->kind == MS_SIGNED || info->kind == MS_UNSIGNED;
    const bool usual_width = info->width == 2 || info->width == 4 || info->width == 8;
    if (info->kind != MS_BOOLEANS && info->kind != MS_STRINGS &&
        !(integers ? usual_width || info->width == 1 : info->kind == MS_REALS && usual_width))
        return ms_fail(error, MS_ERROR_TYPE, "a column cannot have the kind %d and the width %d",
                       (int)info->kind, info->width);
    if (info->count < 0 || info->count >= MS_TOO_LARGE)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a column cannot have %" PRId64 " items",
                       info->count);
    if (info->count > 0 && (!info->values || (info->kind == MS_STRINGS && !info->offsets)))
        return ms_fail(error, MS_ERROR_ARGUMENT, "the column lacks its values or its offsets");
    return MS_OK;
}

static bool is_string(ms_text text) {
    for (size_t length = 0; text.begin < text.end; text.begin += length)
        if (!*text.begin || !(length = ms_utf8_length(text.begin, (size_t)ms_text_length(text))))
            return false;
    return true;
}

static ms_status copy_strings(const ms_column_info *info, ms_column *column, ms_error *error) {
    for (int64_t k = 0; k < info->count; k++) {
        const int64_t *bounds = &info->offsets[k];
        if (bounds[0] < 0 || bounds[1] < bounds[0])
            return ms_fail(error, MS_ERROR_ARGUMENT, "the offsets of the strings do not rise");
        const char *text = info->values;
        if (!is_string((ms_text){text + bounds[0], text + bounds[1]}))
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "string %" PRId64 " is not UTF-8, or has a null character", k);
        ms_buffer_add(&column->values, text + bounds[0], bounds[1] - bounds[0]);
        ms_column_close_string(column, k);
    }
    return MS_OK;
}

static ms_status copy_arrays(const ms_column_info *info, ms_column *column, ms_error *error) {
    if (info->kind == MS_STRINGS)
        MS_TRY(copy_strings(info, column, error));
    else if (info->count > 0)
        memcpy(column->values.data, info->values, (size_t)column->values.bytes);
    if (info->valid && ms_column_make_nullable(column))
        memcpy(column->valid.data, info->valid, (size_t)column->valid.bytes);
    return info->categories
               ? ms_column_set_categories(column, info->categories, info->ordered, error)
               : MS_OK;
}

static ms_status check_distinct(const ms_column *categories, ms_error *error) {
    ms_column *coded = NULL;
    MS_TRY(ms_column_categorize(categories, &coded, error));
    const bool distinct = coded->categories->count == categories->count;
    ms_column_destroy(coded);
    return distinct ? MS_OK
                    : ms_fail(error, MS_ERROR_ARGUMENT, "some categories are equal or missing");
}

ms_status ms_column_create(const ms_column_info *info, ms_column **column, ms_error *error) {
    MS_REQUIRE(info, error);
    MS_REQUIRE(column, error);
    ms_column_info ours;
    ms_column *made = NULL;
    MS_TRY(ms_options_read(&ours, sizeof ours, info, error));
    MS_TRY(check_info(&ours, error));
    MS_TRY(ours.categories ? check_distinct(ours.categories, error) : MS_OK);
    MS_TRY(ms_column_begin(ours.kind, ours.width, ours.count, &made, error));
    return ms_column_end(made, copy_arrays(&ours, made, error), column, error);
}
