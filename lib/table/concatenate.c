#include "table/concatenate.h"

#include "base/fit.h"
#include "table/cast.h"

#include <stdlib.h>

typedef struct {
    ms_column_kind kind; /* 0 for none yet */
    int width;
} item_type;

void ms_column_parts_free(ms_column_part *parts, int64_t count) {
    for (int64_t k = 0; parts && k < count; k++)
        ms_column_destroy(parts[k].column);
    free(parts);
}

static item_type promote(item_type a, item_type b) {
    if (a.kind == b.kind)
        return a.width > b.width ? a : b;
    if (a.kind == MS_STRINGS || b.kind == MS_STRINGS)
        return (item_type){MS_STRINGS, 0};
    if (!a.kind || a.kind == MS_BOOLEANS || b.kind == MS_BOOLEANS)
        return a.width > 0 ? a : b;
    return (item_type){a.kind == MS_REALS || b.kind == MS_REALS ? MS_REALS : MS_SIGNED, 8};
}

/* Whether every item of a part keeps its value in a type that was promoted from the part's. */
static bool holds(item_type type, const ms_column_part *part) {
    const ms_column *from = part->column;
    if (!from || from->kind == type.kind || type.kind == MS_STRINGS || from->kind == MS_REALS ||
        from->width < 8)
        return true;
    for (int64_t k = 0; k < part->count; k++) {
        const int64_t item = ms_column_has(from, k) ? ms_column_integer(from, k) : 0;
        if ((from->kind == MS_UNSIGNED && item < 0) ||
            (type.kind == MS_REALS && !ms_is_exact_as_f64(item)))
            return false;
    }
    return true;
}

/* A part without items has a say only if no other has. */
static item_type common_type(const ms_column_part *parts, int64_t count) {
    item_type common = {0}, any = {0};
    for (const ms_column_part *part = parts; part < parts + count; part++) {
        if (part->column)
            any = (item_type){part->column->kind, part->column->width};
        if (part->column && part->count > 0)
            common = promote(common, any);
    }
    for (const ms_column_part *part = parts; part < parts + count; part++)
        if (!holds(common, part))
            return (item_type){MS_STRINGS, 0};
    return common.kind ? common : any;
}

static int64_t count_items(const ms_column_part *parts, int64_t count) {
    int64_t items = 0;
    for (int64_t k = 0; k < count; k++)
        items += parts[k].count;
    return items;
}

static void cast_item(const ms_column *from, int64_t place, ms_column *to, int64_t k) {
    if (to->kind == MS_STRINGS)
        ms_column_print(from, place, &to->values);
    else if (to->kind == MS_BOOLEANS)
        ms_bit_set(to->values.data, k, ms_bit(from->values.data, place));
    else if (to->kind == MS_REALS)
        ms_value_store(to->values.data, ms_real_type(to->width), k, ms_column_real(from, place));
    else
        ms_bits_store(to->values.data, to->width, k, (uint64_t)ms_column_integer(from, place));
}

static ms_status concatenate_values(const ms_column_part *parts, int64_t count, ms_column **result,
                                    ms_error *error) {
    const item_type type = common_type(parts, count);
    ms_column *to = NULL;
    MS_TRY(ms_column_begin(type.kind, type.width, count_items(parts, count), &to, error));
    int64_t k = 0;
    for (const ms_column_part *part = parts; part < parts + count; part++) {
        if (part->column && part->column->valid.data)
            (void)ms_column_make_nullable(to);
        for (int64_t place = 0; place < part->count; place++, k++) {
            if (part->column && ms_column_has(part->column, place) &&
                !(to->kind == MS_STRINGS && ms_column_is_nan(part->column, place)))
                cast_item(part->column, place, to, k);
            else
                ms_column_set_missing(to, k);
            if (to->kind == MS_STRINGS)
                ms_column_close_string(to, k);
        }
    }
    return ms_column_end(to, MS_OK, result, error);
}

/* `unified` has a code for each of the `leading` categories, and then for those of each part in
 * turn. The order of the leading ones stands if they are all that there are, and every part agrees
 * with it. */
static ms_status recode(const ms_column_part *parts, int64_t count, int64_t leading,
                        const ms_column *unified, ms_column **result, ms_error *error) {
    const ms_column *categories = unified->categories;
    ms_column *to = NULL;
    MS_TRY(ms_column_begin(MS_SIGNED, ms_code_width(categories->count), count_items(parts, count),
                           &to, error));
    bool ordered = leading == categories->count;
    int64_t k = 0, first = leading;
    for (const ms_column_part *part = parts; part < parts + count; part++) {
        const ms_column *from = part->column;
        for (int64_t place = 0; place < part->count; place++, k++) {
            const int64_t own = from ? ms_column_integer(from, place) : -1;
            ms_bits_store(to->values.data, to->width, k,
                          (uint64_t)(own < 0 ? own : ms_column_integer(unified, first + own)));
        }
        if (!from)
            continue;
        ordered &= from->ordered;
        for (int64_t own = 0; own < from->categories->count; own++, first++)
            ordered &= own == 0 ||
                       ms_column_integer(unified, first) > ms_column_integer(unified, first - 1);
    }
    return ms_column_end(to, ms_column_set_categories(to, categories, ordered, error), result,
                         error);
}

/* `coded` has room for each part as codes. `lists` has room for the longest list of ordered
 * categories, since AnnData drops the unused ones from a subset, and then for those of each part.
 */
static ms_status concatenate_codes(const ms_column_part *parts, int64_t count,
                                   ms_column_part *coded, ms_column_part *lists, ms_column **result,
                                   ms_error *error) {
    for (int64_t k = 0; k < count; k++) {
        coded[k].count = parts[k].count;
        if (!parts[k].column)
            continue;
        MS_TRY(ms_column_categorize(parts[k].column, &coded[k].column, error));
        const ms_column *own = coded[k].column->categories;
        lists[k + 1] = (ms_column_part){.column = ms_column_share(own), .count = own->count};
        if (coded[k].column->ordered && own->count > lists[0].count) {
            ms_column_destroy(lists[0].column);
            lists[0] = (ms_column_part){.column = ms_column_share(own), .count = own->count};
        }
    }
    ms_column *all = NULL, *unified = NULL;
    ms_status status = concatenate_values(lists, count + 1, &all, error);
    if (status == MS_OK)
        status = ms_column_categorize(all, &unified, error);
    if (status == MS_OK)
        status = recode(coded, count, lists[0].count, unified, result, error);
    ms_column_destroy(all);
    ms_column_destroy(unified);
    return status;
}

ms_status ms_columns_concatenate(const ms_column_part *parts, int64_t count, ms_column **result,
                                 ms_error *error) {
    bool has_categories = false;
    for (int64_t k = 0; k < count; k++)
        has_categories |= parts[k].column && parts[k].column->categories;
    if (!has_categories)
        return concatenate_values(parts, count, result, error);
    ms_column_part *room = calloc(2 * (size_t)count + 1, sizeof *room);
    const ms_status status =
        room ? concatenate_codes(parts, count, room, room + count, result, error)
             : ms_fail_no_memory(error);
    ms_column_parts_free(room, 2 * count + 1);
    return status;
}
