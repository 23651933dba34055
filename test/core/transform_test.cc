// Arithmetic on the way out, and the sums that feed it.
#include "support/fixture.h"
#include "support/operations.h"

#include <cmath>

namespace ms_test {
namespace {

using Transforms = BackendTest;
ON_EVERY_BACKEND(Transforms);

// Random steps, as the library and the oracle take them.
class Recipe {
public:
    Recipe(Harness &harness, Random &random, const Grid &selected, bool shifts,
           bool scales_columns) {
        const auto maybe = [&](bool wanted, int64_t count, Reals &reals, ms_vector &vector) {
            if (!wanted || count == 0 || random.chance(0.5))
                return;
            for (int64_t k = 0; k < count; k++)
                reals.push_back(double(random.between(1, 64)) / 16);
            const ms_dtype dtype = random.one_of({MS_F32, MS_F64});
            buffers_.emplace_back(harness.device(), random.location(), pack_reals(reals, dtype),
                                  dtype);
            vector = buffers_.back().vector();
        };
        options.log1p = random.chance(0.5);
        options.normalize = random.one_of({0.0, 0.0, 100.0});
        options.normalize_all_columns = random.chance(0.5);
        maybe(options.normalize == 0, selected.rows, row_scale_, options.row_scale);
        maybe(shifts, selected.cols, column_shift_, options.column_shift);
        maybe(scales_columns, selected.cols, column_scale_, options.column_scale);
    }

    // In f64.
    Grid apply(const Grid &grid, const Cut &cut) const {
        const Grid summed = take(grid, options.normalize_all_columns ? Cut{cut.rows} : cut);
        Grid result = cast(take(grid, cut), MS_F64);
        for (int64_t i = 0; i < result.rows; i++) {
            double sum = 0, factor = row_scale_.empty() ? 1 : row_scale_[i];
            for (int64_t j = 0; j < summed.cols; j++)
                sum += summed.value(i, j);
            if (options.normalize != 0 && sum != 0)
                factor = options.normalize / sum;
            for (int64_t j = 0; j < result.cols; j++) {
                double value = result.value(i, j) * factor;
                value = options.log1p ? std::log1p(value) : value;
                value += column_shift_.empty() ? 0 : column_shift_[j];
                value *= column_scale_.empty() ? 1 : column_scale_[j];
                result.cells[i * result.cols + j] = encode(value, MS_F64);
            }
        }
        return result;
    }

    ms_slice_options options = sized<ms_slice_options>();

private:
    Reals row_scale_, column_shift_, column_scale_;
    std::vector<Buffer> buffers_;
};

Grid slack_of(Grid grid, double share, double least = 0) {
    for (Bits &cell : grid.cells)
        cell = encode(share * std::abs(decode(cell, MS_F64)) + least, MS_F64);
    return grid;
}

TEST_P(Transforms, FusedStepsMatchTheOracle) {
    for_each_seed(120, [&](Random &random) {
        const Subject subject =
            random_subject(*this, random, random.one_of(all_dtypes), Values::counts, 15'000);
        const Cut cut = random_cut(random, subject.grid);
        SCOPED_TRACE(text(subject.name(), cut.name()));
        const ms_layout layout = random.one_of({MS_DENSE, MS_DENSE, MS_CSR});
        Recipe recipe(*this, random, take(subject.grid, cut), layout == MS_DENSE, true);
        recipe.options.dtype = random.one_of(all_dtypes);
        recipe.options.layout = layout;
        const Grid expected = recipe.apply(subject.grid, cut);
        const bool wide = recipe.options.dtype == MS_F64 || subject.grid.dtype == MS_F64;
        const Grid slack = slack_of(expected, wide ? 1e-14 : 1e-6);
        const Selection selection(*this, cut, subject);
        if (layout == MS_CSR) {
            Matrix result;
            call(ms_matrix_slice, subject, selection, &recipe.options, result.out()).ok();
            check_pattern(download_csr(result), expected);
            check_near(download(result), expected, slack);
            return;
        }
        const DenseBuffer out(device(), {expected.rows, expected.cols}, recipe.options.dtype,
                              random_placement(random));
        call(ms_matrix_slice_into, subject, selection, &recipe.options, out.dense()).ok();
        check_near(out.read(), expected, slack);
    });
}

TEST_P(Transforms, CastsRoundAndSaturateAsOnTheHost) {
    Random random(1);
    for (const ms_dtype from : all_dtypes) {
        const Subject subject =
            make(*this, uniform_grid(random, 9, 333, from, 0.7), random.one_of(plain_forms));
        for (const ms_dtype to : all_dtypes) {
            SCOPED_TRACE(text(subject.name(), " to ", ms_dtype_name(to)));
            const DenseBuffer out(device(), {9, 333}, to);
            call(ms_matrix_slice_into, subject, nullptr, nullptr, out.dense()).ok();
            check_equal(out.read(), cast(subject.grid, to));
        }
    }
}

TEST_P(Transforms, ArithmeticOnIntegersGivesFloats) {
    auto options = sized<ms_slice_options>();
    options.log1p = true;
    for (const auto &[from, to] : {std::pair{MS_U16, MS_F32}, {MS_I32, MS_F64}, {MS_F16, MS_F16}}) {
        Matrix result;
        call(ms_matrix_slice, make(*this, example(from), Form::csr), nullptr, &options,
             result.out())
            .ok();
        EXPECT_EQ(describe(result).dtype, to);
    }
}

TEST_P(Transforms, RefusesContradictions) {
    const Subject m = make(*this, example(), Form::csr);
    const Buffer five(device(), MS_HOST, pack_reals(Reals(5), MS_F32), MS_F32);
    Matrix result;
    auto options = sized<ms_slice_options>();
    options.row_scale = five.vector();
    call(ms_matrix_slice, m, nullptr, &options, result.out())
        .fails(MS_ERROR_SHAPE, {"row_scale", "5", "4"});
    options = sized<ms_slice_options>();
    options.column_shift = five.vector();
    options.layout = MS_CSR;
    call(ms_matrix_slice, m, nullptr, &options, result.out()).fails(MS_ERROR_ARGUMENT, {"CSR"});
}

Grid reduce(const Grid &values, ms_reduction reduction) {
    const Grid lines = reduction == MS_ROW_SUM ? values : transpose(values);
    Grid result(lines.rows, 1, MS_F64);
    for (int64_t k = 0; k < lines.rows; k++) {
        double sum = 0, squares = 0;
        for (int64_t j = 0; j < lines.cols; j++)
            sum += lines.value(k, j);
        const double mean = sum / double(lines.cols);
        for (int64_t j = 0; j < lines.cols; j++)
            squares += std::pow(lines.value(k, j) - mean, 2);
        const std::array answers{sum, sum, mean, squares / double(lines.cols)};
        result.set(k, 0, answers.at(reduction));
    }
    return result;
}

TEST_P(Transforms, ReductionsMatchTheOracle) {
    for_each_seed(60, [&](Random &random) {
        const Subject subject =
            random_subject(*this, random, random.one_of(all_dtypes), Values::counts, 15'000);
        const Cut cut = random_cut(random, subject.grid);
        const Grid selected = take(subject.grid, cut);
        const auto reduction = static_cast<ms_reduction>(random.below(selected.rows > 0 ? 4 : 2));
        SCOPED_TRACE(text(subject.name(), cut.name(), " reduction ", reduction));
        const Recipe recipe(*this, random, selected, false, false);
        const Grid expected = reduce(recipe.apply(subject.grid, cut), reduction);
        const DenseBuffer out(device(), {expected.rows, 1}, MS_F64, {random.location()});
        call(ms_matrix_reduce, subject, Selection(*this, cut, subject), &recipe.options, reduction,
             ptr(out.vector()))
            .ok();
        check_near(out.read(), expected, slack_of(expected, 1e-11, 1e-20));
    });
}

TEST_P(Transforms, VarianceSurvivesALargeMean) {
    const Subject m =
        make(*this, Grid({{1e9 + 1}, {1e9 + 2}, {1e9 + 3}, {1e9 + 6}}, MS_F64), Form::csr);
    const DenseBuffer out(device(), {1, 1}, MS_F32, {MS_HOST});
    call(ms_matrix_reduce, m, nullptr, nullptr, MS_COLUMN_VARIANCE, ptr(out.vector())).ok();
    check_equal(out.read(), Grid({{3.5}}));
}

} // namespace
} // namespace ms_test
