// Sizes past 2^31. They take tens of gigabytes, so MATSLICE_LARGE_TESTS=1 asks for them.
#include "support/fixture.h"
#include "support/operations.h"

#include <algorithm>

namespace ms_test {
namespace {

class Large : public BackendTest {
protected:
    void SetUp() override {
        if (!environment_flag("MATSLICE_LARGE_TESTS"))
            GTEST_SKIP() << "MATSLICE_LARGE_TESTS is not set";
        BackendTest::SetUp();
    }
};
ON_BACKENDS(Large, Backend::cpu, Backend::cuda);

TEST_P(Large, ThreeBillionEntriesTakeFourBytesEach) {
    const int64_t parts = 30, part_rows = 3125, row_entries = 32'000, cols = 64'000;
    std::vector<uint16_t> columns(part_rows * row_entries), values(columns.size());
    Indices offsets = span(0, part_rows + 1);
    for (int64_t &offset : offsets)
        offset *= row_entries;
    for (size_t k = 0; k < columns.size(); k++)
        columns[k] = uint16_t(k % row_entries * 2);
    std::vector<Matrix> blocks(parts);
    for (int64_t part = 0; part < parts; part++) {
        for (int64_t row = 0; row < part_rows; row++)
            std::fill_n(&values[row * row_entries], row_entries,
                        (part * part_rows + row) % 65'521 + 1);
        const ms_csr csr{part_rows, cols,   count_of(values), MS_U16,         MS_HOST,
                         MS_I64,    MS_U16, offsets.data(),   columns.data(), values.data()};
        call(ms_matrix_from_csr, context(), &csr, blocks[part].out()).ok();
    }
    const Matrix matrix = stack({blocks.begin(), blocks.end()});
    call(ms_matrix_pin, matrix).ok();
    const ms_matrix_info info = describe(matrix);
    EXPECT_EQ(info.nnz, 3'000'000'000);
    EXPECT_NEAR(double(info.device_bytes) / double(info.nnz), 4, 0.001);
    const Grid expected({{0, 28'229, 0}, {0, 1, 0}, {0, 4480, 0}}, MS_U16);
    for (const ms_layout layout : {MS_DENSE, MS_CSR})
        check_holds(
            slice(*this, matrix, {list({-1, 0, 70'000}, MS_DEVICE), range(-3, MS_OPEN)}, layout),
            expected);
}

TEST_P(Large, ACsrResultPassesTwoBillionEntries) {
    const Subject ones = make(*this, filled(1, 50'000, MS_U8, 1), Form::csr);
    const Matrix result = slice(*this, ones, {list(Indices(50'000))}, MS_CSR);
    EXPECT_EQ(describe(result).nnz, 2'500'000'000);
    check_holds(slice(*this, result, {range(-2, MS_OPEN)}, MS_CSR), filled(2, 50'000, MS_U8, 1));
}

TEST_P(Large, ASparseProductHasFortyMillionColumns) {
    const int64_t cols = 40'000'000;
    Matrix result;
    call(ms_matrix_matmul, make(*this, filled(3, 1, MS_F32, 2), Form::csr),
         make(*this, filled(1, cols, MS_F32, 3), Form::dense), nullptr, result.out())
        .ok();
    check_holds(slice(*this, result, {single(-1), range(0, MS_OPEN, cols - 1)}, MS_DENSE),
                filled(1, 2, MS_F32, 6));
}

TEST_P(Large, ADenseResultPassesTwoBillionCells) {
    const int64_t rows = 70'000, cols = 32'768;
    Bytes cells(rows * cols);
    for (int64_t row = 0; row < rows; row++)
        std::fill_n(&cells[row * cols], cols, row % 251);
    Matrix matrix;
    call(ms_matrix_borrow_dense, context(),
         ptr(ms_dense{rows, cols, MS_U8, MS_HOST, cells.data(), 0}), nullptr, matrix.out())
        .ok();
    const Matrix reversed = slice(*this, matrix, {range(MS_OPEN, MS_OPEN, -1)}, MS_DENSE);
    check_holds(slice(*this, reversed, {single(0)}, MS_DENSE), filled(1, cols, MS_U8, 221));
    check_holds(slice(*this, reversed, {range(-2, MS_OPEN), single(-1)}, MS_DENSE),
                Grid({{1}, {0}}, MS_U8));
}

} // namespace
} // namespace ms_test
