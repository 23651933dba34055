// Columns that a C program makes and reads.
#include "support/fixture.h"

#include <matslice/table.h>

#include <cmath>

namespace ms_test {
namespace {

using Column = Handle<ms_column, ms_column_destroy>;

template <typename Item>
ms_column_info describe(ms_column_kind kind, const std::vector<Item> &items,
                        const ms_column *categories = nullptr) {
    ms_column_info info{};
    info.size = sizeof info;
    info.count = static_cast<int64_t>(items.size());
    info.kind = kind;
    info.width = sizeof(Item);
    info.values = items.data();
    info.categories = categories;
    return info;
}

TEST(Columns, CategoriesMustDiffer) {
    const std::vector<int32_t> repeated = {7, 7}, codes = {0, 1};
    const ms_column_info of_categories = describe(MS_SIGNED, repeated);
    Column categories, refused;
    call(ms_column_create, &of_categories, categories.out()).ok();
    const ms_column_info of_codes = describe(MS_SIGNED, codes, categories);
    call(ms_column_create, &of_codes, refused.out()).fails(MS_ERROR_ARGUMENT, {"equal"});
}

TEST(Columns, WhatIsMissingNeverBecomesZero) {
    const std::vector<double> reals = {2, NAN};
    const ms_column_info info = describe(MS_REALS, reals);
    Column column;
    call(ms_column_create, &info, column.out()).ok();
    std::vector<int64_t> cast(2);
    const ms_vector wide = {cast.data(), 2, MS_I64, MS_HOST},
                    narrow = {cast.data(), 2, MS_U8, MS_HOST};
    call(ms_column_to_vector, column, &wide).ok();
    EXPECT_EQ(cast, (std::vector<int64_t>{2, -1}));
    call(ms_column_to_vector, column, &narrow).fails(MS_ERROR_RANGE, {"item 1 is missing"});
}

} // namespace
} // namespace ms_test
