// Making matrices from the caller's arrays, borrowing them, and reading them back.
#include "support/fixture.h"
#include "support/operations.h"

namespace ms_test {
namespace {

using Creation = BackendTest;
ON_EVERY_BACKEND(Creation);

CsrBuffers csr_of(Harness &harness, ms_location location, Shape shape, const Indices &offsets,
                  const Indices &columns, const Reals &values, IndexTypes types = {}) {
    return {harness.device(),
            location,
            shape,
            MS_F32,
            {offsets, columns, pack_reals(values, MS_F32)},
            types};
}

TEST_P(Creation, EveryFormHoldsItsGrid) {
    for_each_seed(60, [&](Random &random) {
        const Subject subject =
            random_subject(*this, random, random.one_of(all_dtypes), Values::any_bits, 20'000);
        SCOPED_TRACE(subject.name());
        check_holds(subject, subject.grid);
        const ms_dtype other = random.one_of(all_dtypes);
        const DenseBuffer out(device(), {subject.grid.rows, subject.grid.cols}, other,
                              {MS_HOST, 1, 2});
        call(ms_matrix_download_dense, subject, out.dense()).ok();
        check_equal(out.read(), cast(subject.grid, other));
    });
}

TEST_P(Creation, CopiesFromEitherSideWithAnyIndexTypes) {
    for_each_seed(24, [&](Random &random) {
        const Shape shape = random_shape(random, 20'000);
        Grid grid = uneven_grid(random, shape.rows, shape.cols, random.one_of(all_dtypes));
        restart_with_random_blocks(*this, random, grid);
        Matrix sparse, dense;
        const IndexTypes types{random.index_type(), random.index_type()};
        call(ms_matrix_from_csr, context(),
             ptr(CsrBuffers(device(), random.location(), grid, types).csr), sparse.out())
            .ok();
        check_holds(sparse, grid);
        check_pattern(download_csr(sparse, types), grid);
        call(ms_matrix_from_dense, context(),
             DenseBuffer(device(), grid, random_placement(random)).dense(), dense.out())
            .ok();
        check_same(download(dense), grid);
    });
}

TEST_P(Creation, SortsEntriesAndSumsRepeats) {
    for (const ms_location location : {MS_HOST, MS_DEVICE}) {
        const CsrBuffers given =
            csr_of(*this, location, {1, 5}, {0, 4}, {4, 1, 3, 1}, {9, 2, 7, 5});
        const Bytes columns = given.columns.read();
        Matrix copied, borrowed;
        call(ms_matrix_from_csr, context(), &given.csr, copied.out()).ok();
        call(ms_matrix_borrow_csr, context(), &given.csr, nullptr, borrowed.out()).ok();
        check_holds(copied, Grid({{0, 7, 0, 7, 9}}));
        check_holds(slice(*this, borrowed, {all(), range(1, 4)}, MS_DENSE), Grid({{7, 0, 7}}));
        EXPECT_FALSE(describe(borrowed).borrowed);
        EXPECT_EQ(given.columns.read(), columns);

        auto options = sized<ms_borrow_options>();
        options.forbid_copy = true;
        call(ms_matrix_borrow_csr, context(), &given.csr, &options, borrowed.out())
            .fails(MS_ERROR_ARGUMENT, {"canonical"});
    }
}

TEST_P(Creation, CooInAnyOrderGivesTheSums) {
    for_each_seed(12, [&](Random &random) {
        const Shape shape = random_shape(random, 50'000);
        Grid grid(shape.rows, shape.cols, MS_I32);
        Indices rows(random.one_of({0, 30, 90'000})), cols(rows.size()), values(rows.size());
        for (size_t k = 0; k < rows.size(); k++) {
            rows[k] = random.below(shape.rows), cols[k] = random.below(shape.cols);
            values[k] = random.between(-2, 2);
            grid.put(rows[k], cols[k],
                     encode(grid.value(rows[k], cols[k]) + double(values[k]), MS_I32));
        }
        restart_with_random_blocks(*this, random, grid);
        const Bytes narrow_cols = pack_indices(cols, MS_I32), packed = pack_indices(values, MS_I32);
        const ms_coo coo{shape.rows, shape.cols,  count_of(rows),     MS_I32,       MS_I64,
                         MS_I32,     rows.data(), narrow_cols.data(), packed.data()};
        Matrix matrix;
        call(ms_matrix_from_coo, context(), &coo, matrix.out()).ok();
        check_holds(matrix, grid);
    });
}

TEST_P(Creation, RefusesBadOffsetsAndColumns) {
    for (const ms_location location : {MS_HOST, MS_DEVICE}) {
        const auto refuse = [&](const Indices &offsets, const Indices &columns, ms_status status,
                                const char *word, IndexTypes types = {MS_I32, MS_I32}) {
            const CsrBuffers given =
                csr_of(*this, location, {2, 5}, offsets, columns, {1, 2}, types);
            Matrix matrix;
            call(ms_matrix_from_csr, context(), &given.csr, matrix.out()).fails(status, {word});
            call(ms_matrix_borrow_csr, context(), &given.csr, nullptr, matrix.out())
                .fails(status, {word});
        };
        refuse({0, 2, -2147483647}, {0, 1}, MS_ERROR_ARGUMENT, "offsets");
        refuse({1, 1, 2}, {0, 1}, MS_ERROR_ARGUMENT, "offsets");
        refuse({0, 1000000, 2}, {0, 1}, MS_ERROR_ARGUMENT, "offsets");
        refuse({0, 1, 1}, {0, 1}, MS_ERROR_ARGUMENT, "offsets");
        refuse({0, 1, 2}, {0, 5}, MS_ERROR_INDEX, "column 5");
        refuse({0, 1, 2}, {-1, 0}, MS_ERROR_INDEX, "column -1");
        refuse({0, 1, 2}, {0, int64_t{1} << 32}, MS_ERROR_INDEX, "4294967296", {MS_I64, MS_I64});
    }
}

TEST_P(Creation, ReleasesTheOwnerOnceWhenTheLastUserEnds) {
    int releases = 0;
    auto options = sized<ms_borrow_options>();
    options.release = [](void *count) { ++*static_cast<int *>(count); };
    options.state = &releases;
    const CsrBuffers given(device(), MS_DEVICE, example());
    Matrix matrix;
    call(ms_matrix_borrow_csr, context(), &given.csr, &options, matrix.out()).ok();
    EXPECT_TRUE(describe(matrix).borrowed);
    EXPECT_EQ(counter(context(), MS_COUNTER_TO_DEVICE).bytes, 0);
    Matrix twice = stack({matrix, matrix});
    matrix.reset();
    check_holds(slice(*this, twice, {range(4, 8)}, MS_CSR), example());
    EXPECT_EQ(releases, 0);
    twice.reset();
    EXPECT_EQ(releases, 1);
}

TEST_P(Creation, BorrowsAStridedColumn) {
    const DenseBuffer whole(device(), example());
    const ms_dense column{4, 1, MS_F32, MS_DEVICE, static_cast<float *>(whole.dense()->values) + 4,
                          5};
    Matrix matrix;
    call(ms_matrix_borrow_dense, context(), &column, nullptr, matrix.out()).ok();
    check_holds(slice(*this, matrix, {list({2, 0, 3})}, MS_DENSE), Grid({{6}, {3}, {0}}));
}

TEST_P(Creation, NarrowMatricesStoreSixteenBitColumns) {
    const auto bytes_per_entry = [&](int64_t cols) {
        return describe(make(*this, filled(1, cols, MS_U16, 1), Form::csr)).bytes / cols;
    };
    EXPECT_EQ(bytes_per_entry(65'536), 4);
    EXPECT_EQ(bytes_per_entry(65'537), 6);
}

TEST_P(Creation, EmptyShapesWork) {
    for (const Shape shape : {Shape{0, 0}, Shape{0, 3}, Shape{3, 0}}) {
        for (const Form form : all_forms) {
            const Subject subject = make(*this, Grid(shape.rows, shape.cols, MS_F32), form);
            check_slice(*this, subject, {}, MS_DENSE);
            check_slice(*this, subject, {}, MS_CSR);
            Matrix turned;
            call(ms_matrix_transpose, subject, turned.out()).ok();
            check_holds(turned, transpose(subject.grid));
        }
    }
}

TEST_P(Creation, ASourceIsReadOnlyWhereNeededAndMayFail) {
    restart(0, 4 * KiB);
    Random random(1);
    Subject subject = make(*this, uniform_grid(random, 5000, 50, MS_F32, 0.2), Form::csr_source);
    check_slice(*this, subject, {list({4000, 7, 4000})}, MS_DENSE);
    EXPECT_EQ(subject.source->rows_read, 2);
    subject.source->failing_row = 2500;
    Matrix result;
    call(ms_matrix_slice, subject, nullptr, nullptr, result.out())
        .fails(MS_ERROR_IO, {"unplugged"});
    subject.source->failing_row = nowhere;
    check_slice(*this, subject, {}, MS_CSR);
    subject.matrix.reset();
    EXPECT_EQ(subject.source->closes, 1);
}

TEST_P(Creation, ASourceMayBeUnsorted) {
    GridSource rows({2, 5}, MS_F32,
                    {{0, 4, 5}, {4, 1, 3, 1, 0}, pack_reals({9, 2, 7, 5, 1}, MS_F32)});
    Matrix matrix;
    call(ms_matrix_from_source, context(), &rows.source, matrix.out()).ok();
    check_holds(slice(*this, matrix, {}, MS_CSR), Grid({{0, 7, 0, 7, 9}, {1, 0, 0, 0, 0}}));
    EXPECT_EQ(describe(matrix).nnz, 4);
}

TEST_P(Creation, StackingCopiesNothingAndRefusesMismatches) {
    const Subject first = make(*this, example(), Form::csr);
    call(ms_matrix_pin, first).ok();
    const int64_t before = totals(context()).current_bytes;
    EXPECT_EQ(describe(stack({first, first, first})).device_bytes, 3 * describe(first).bytes);
    EXPECT_EQ(totals(context()).current_bytes, before);

    const auto refuse = [&](const Grid &grid, ms_status status, const char *word) {
        const Subject other = make(*this, grid, Form::dense);
        const std::array<ms_matrix *, 2> parts{first, other};
        Matrix matrix;
        call(ms_matrix_stack, parts.data(), parts.size(), matrix.out()).fails(status, {word});
    };
    refuse(Grid({{1, 2}}), MS_ERROR_SHAPE, "2 columns");
    refuse(example(MS_F64), MS_ERROR_TYPE, "f64");
}

} // namespace
} // namespace ms_test
