#include "support/collection.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>

namespace ms_test {
namespace {

using Column = Handle<ms_column, ms_column_destroy>;
using Table = Handle<ms_table, ms_table_destroy>;

constexpr int64_t part_rows = 32, width = 400, batch_rows = 24;

// The first file's columns stay in place, so its rows are used as they are packed.
std::vector<std::string> endings() {
    return {
#ifdef MS_HAVE_DEFLATE
        ".matslice",
#endif
#ifdef MS_HAVE_HDF5
        ".h5ad",
#endif
#ifdef MS_HAVE_ZARR
        ".zarr",
#endif
    };
}

std::vector<const char *> pointers_to(const std::vector<std::string> &strings) {
    std::vector<const char *> pointers(strings.size());
    std::transform(strings.begin(), strings.end(), pointers.begin(),
                   [](const std::string &string) { return string.c_str(); });
    return pointers;
}

void put_column(Table &table, const char *title, const Indices &values) {
    auto info = sized<ms_column_info>();
    info.count = count_of(values);
    info.kind = MS_SIGNED;
    info.width = sizeof(int64_t);
    info.values = values.data();
    Column column;
    Table longer;
    call(ms_column_create, &info, column.out()).ok();
    call(ms_table_put, table, title, column, longer.out()).ok();
    table = std::move(longer);
}

Outcome get_column(ms_matrix *matrix, const char *title, Column &column) {
    Table table;
    const Outcome outcome = call(ms_matrix_table, matrix, MS_ROW_NAMES, table.out());
    return outcome.status == MS_OK ? call(ms_table_column, table, title, column.out()) : outcome;
}

} // namespace

bool Collection::is_built() {
    return !endings().empty();
}

Collection::Collection(Harness &harness, Random &random)
    : grid_(uniform_grid(random, part_rows * count_of(endings()), width, MS_F32, 0.4,
                         Values::counts)),
      folder_(testing::TempDir() + "matslice-XXXXXX") {
    if (!mkdtemp(folder_.data()))
        stop("cannot make a folder");
    for (const std::string &ending : endings()) {
        paths_.push_back(text(folder_, "/part", ending));
        write(harness, count_of(paths_) - 1);
    }
}

Collection::~Collection() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

void Collection::write(Harness &harness, int64_t part) const {
    const Indices rows = span(part * part_rows, (part + 1) * part_rows);
    Indices columns = span(0, width), kinds;
    std::rotate(columns.begin(), columns.begin() + 7 * part, columns.end());
    std::vector<std::string> genes;
    for (const int64_t column : columns)
        genes.push_back(text("gene", column));
    for (const int64_t row : rows)
        kinds.push_back(row / 40);
    const Subject subject = make(harness, take(grid_, rows, columns), Form::csr);
    Handle<ms_names, ms_names_destroy> names;
    Table table;
    call(ms_names_create, pointers_to(genes).data(), width, names.out()).ok();
    call(ms_matrix_set_names, subject, MS_COLUMN_NAMES, names).ok();
    put_column(table, "row", rows);
    put_column(table, "kind", kinds);
    call(ms_matrix_set_table, subject, MS_ROW_NAMES, table).ok();
    call(ms_matrix_write, subject, paths_.at(part).c_str(), nullptr).ok();
}

Outcome Collection::open(ms_context *context, Matrix &matrix) const {
    return call(ms_matrix_read_many, context, pointers_to(paths_).data(), count_of(paths_), nullptr,
                nullptr, matrix.out());
}

Outcome Collection::take_epoch(ms_matrix *matrix, Random &random, std::vector<Batch> &batches) {
    auto options = shuffled(batch_rows, random.next());
    Column kinds;
    Batches source;
    Outcome outcome = get_column(matrix, "kind", kinds);
    options.balance = random.chance(0.5) ? static_cast<ms_column *>(kinds) : nullptr;
    if (outcome.status == MS_OK)
        outcome = call(ms_batches_create, matrix, nullptr, nullptr, &options, source.out());
    while (outcome.status == MS_OK) {
        Batch batch;
        outcome = take_next(source, batch);
        if (!batch.matrix)
            break;
        batches.push_back(std::move(batch));
    }
    return outcome;
}

void Collection::check(const std::vector<Batch> &batches) const {
    for (const Batch &batch : batches) {
        check_equal(download(batch.matrix), take(grid_, batch.rows, span(0, width)));
        Column column;
        Indices rows(batch.rows.size());
        get_column(batch.matrix, "row", column).ok();
        call(ms_column_to_vector, column,
             ptr(ms_vector{rows.data(), count_of(rows), MS_I64, MS_HOST}))
            .ok();
        EXPECT_EQ(rows, batch.rows);
    }
}

void Collection::survey(ms_context *context, Random &random) const {
    Matrix matrix;
    std::vector<Batch> batches;
    open(context, matrix).ok();
    take_epoch(matrix, random, batches).ok();
    EXPECT_EQ(count_of(batches), (grid_.rows + batch_rows - 1) / batch_rows);
    check(batches);
}

} // namespace ms_test
