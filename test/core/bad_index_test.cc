// An index on the device that is outside its axis.
#include "support/fixture.h"
#include "support/subject.h"

#include <cmath>

namespace ms_test {
namespace {

using BadIndices = BackendTest;
ON_DEVICES(BadIndices);

constexpr int64_t outside = 7'000'000;

Indexer with_bad_indices(Random &random, int64_t length, int64_t longest) {
    Indices indices = random_indices(random, length, longest);
    indices.push_back(outside);
    for (int64_t &index : indices)
        index = random.chance(0.1) ? outside : index;
    random.shuffle(indices);
    return list(indices, MS_DEVICE, random.index_type());
}

// The shapes, densities and placements vary so that every kernel gets its turn.
TEST_P(BadIndices, ReadNaNAndAreReportedOnce) {
    for_each_seed(240, [&](Random &random) {
        const Grid grid =
            uniform_grid(random, random.size(300), random.size(3000), random.one_of(all_dtypes),
                         random.one_of({0.002, 0.05, 0.9}));
        restart(0, random.one_of({int64_t{0}, 64 * KiB}));
        const Subject subject = make(*this, grid,
                                     random.one_of({Form::dense, Form::csr, Form::csr,
                                                    Form::mixed_stack, Form::dense_on_device}));
        Cut cut{with_bad_indices(random, grid.rows, 400),
                random.chance(0.5) ? random_window(random, grid.cols)
                                   : random_indexer(random, grid.cols, 500)};
        if (random.chance(0.3) || cut.cols.resolve(grid.cols).empty())
            cut = {random.chance(0.5) ? cut.rows : all(), with_bad_indices(random, grid.cols, 500)};
        check_slice_into(*this, subject, cut,
                         {MS_DEVICE, random.below(5), random.one_of({0, 0, 3})});
        // The kernel has run, since its result was read, though the context has not waited.
        call(ms_matrix_prefetch, subject, nullptr).fails(MS_ERROR_INDEX, {"7000000"});
        call(ms_matrix_prefetch, subject, nullptr).ok();
        synchronize().ok();
    });
}

TEST_P(BadIndices, ReadNaNThroughATransformAndInALookup) {
    const Subject subject = make(*this, example(MS_U8), Form::csr);
    const DenseBuffer out(device(), {2, 5}, MS_F16);
    auto options = sized<ms_slice_options>();
    options.log1p = true;
    call(ms_matrix_slice_into, subject, Selection(*this, {list({1, outside}, MS_DEVICE)}, subject),
         &options, out.dense())
        .ok();
    check_equal(out.read(), Grid({{0, 0, 0, 0, 0}, {NAN, NAN, NAN, NAN, NAN}}, MS_F16));
    synchronize().fails(MS_ERROR_INDEX);

    const Subject reals = make(*this, example(), Form::csr);
    const Buffer rows = index_buffer(device(), MS_DEVICE, {0, outside, 2, 1}),
                 cols = index_buffer(device(), MS_DEVICE, {2, 0, outside, 0});
    const DenseBuffer values(device(), {1, 4}, MS_F32);
    call(ms_matrix_lookup, reals, ptr(rows.vector()), ptr(cols.vector()), ptr(values.vector()))
        .ok();
    check_equal(values.read(), Grid({{2, NAN, NAN, 0}}));
    synchronize().fails(MS_ERROR_INDEX);
}

TEST_P(BadIndices, OneAfterAReportIsReportedToo) {
    const Subject subject = make(*this, example(), Form::csr);
    for (const int64_t index : {77, 88, 99}) {
        check_slice_into(*this, subject, {list({2, index}, MS_DEVICE)});
        call(ms_matrix_prefetch, subject, nullptr).fails(MS_ERROR_INDEX, {text(index).c_str()});
    }
}

TEST_P(BadIndices, OneThatNobodySawIsPrintedWhenTheContextEnds) {
    check_slice_into(*this, make(*this, example(), Form::csr), {list({2, 77}, MS_DEVICE)});
    testing::internal::CaptureStderr();
    audit();
    EXPECT_NE(testing::internal::GetCapturedStderr().find("index 77"), std::string::npos);
}

using BadIndicesOnTheHost = BackendTest;
ON_EVERY_BACKEND(BadIndicesOnTheHost);

// Rows in a source are fetched by the host, which therefore sees the list, as the CPU always does.
TEST_P(BadIndicesOnTheHost, FailTheCallItself) {
    const Subject subject =
        make(*this, example(), backend() == Backend::cpu ? Form::csr : Form::csr_source);
    Matrix result;
    for (const int64_t index : {4, -5})
        call(ms_matrix_slice, subject, Selection(*this, {list({-4, 3, index}, MS_DEVICE)}, subject),
             nullptr, result.out())
            .fails(MS_ERROR_INDEX, {text("row ", index).c_str()});
    synchronize().ok();
}

} // namespace
} // namespace ms_test
