// Sharing CUDA with the host program: its streams, captures, errors and current context.
#include "support/fixture.h"
#include "support/operations.h"

extern "C" {
#include "cuda/cuda.h"
}

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <chrono>
#include <future>
#include <thread>

// A function of the driver, which the tests do not link.
#define DRIVER(name) from_driver<decltype(name)>(#name)

namespace ms_test {
namespace {

using Cuda = BackendTest;
ON_BACKENDS(Cuda, Backend::cuda);

template <class Function>
Function *from_driver(const char *name) {
    void *function = nullptr;
    cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, nullptr);
    if (!function)
        stop(text("the driver has no ", name));
    return reinterpret_cast<Function *>(function);
}

template <class Function>
auto on_new_thread(Function function) {
    return std::async(std::launch::async, function).get();
}

void stall(void *stream) {
    const auto sleep = [](void *) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    ASSERT_EQ(cudaLaunchHostFunc(static_cast<cudaStream_t>(stream), sleep, nullptr), cudaSuccess);
}

// Its kernels are loaded already, since loading one may wait for the whole device.
Subject resident_ones(Harness &harness) {
    Subject subject = make(harness, filled(4, 4, MS_F32, 0), Form::dense);
    fill(harness, subject, {}, 1).ok();
    check_holds(subject, subject.grid);
    return subject;
}

Context new_context() {
    auto options = sized<ms_context_options>();
    options.backend = MS_BACKEND_CUDA;
    Context context;
    call(ms_context_create, &options, context.out()).ok();
    return context;
}

// Through both cuBLAS and cuSPARSE.
void square_a_number(ms_context *context) {
    float three = 3;
    Matrix dense, sparse, square;
    auto as_csr = sized<ms_slice_options>();
    as_csr.layout = MS_CSR;
    call(ms_matrix_from_dense, context, ptr(ms_dense{1, 1, MS_F32, MS_HOST, &three, 0}),
         dense.out())
        .ok();
    call(ms_matrix_slice, dense, nullptr, &as_csr, sparse.out()).ok();
    for (ms_matrix *left : {dense.get(), sparse.get()}) {
        call(ms_matrix_matmul, left, dense, nullptr, square.out()).ok();
        check_holds(square, filled(1, 1, MS_F32, 9));
    }
}

TEST(Kernels, RunOnTheirOwnGenerationAndAfterTheLast) {
    for (const int capability : {80, 86, 89, 90, 100, 120})
        EXPECT_TRUE(ms_cuda_kernels_run_on("80,90", capability)) << capability;
    EXPECT_FALSE(ms_cuda_kernels_run_on("80,90", 75));
    EXPECT_FALSE(ms_cuda_kernels_run_on("86,100", 80));
    EXPECT_FALSE(ms_cuda_kernels_run_on("86,100", 90));
    EXPECT_FALSE(ms_cuda_kernels_run_on("90", 89));
}

TEST_P(Cuda, AThreadWithNoContextIsLeftWithNone) {
    const auto get_current = DRIVER(cuCtxGetCurrent);
    EXPECT_EQ(on_new_thread([&] {
                  square_a_number(new_context());
                  CUcontext current = nullptr;
                  get_current(&current);
                  return current;
              }),
              nullptr);
}

TEST_P(Cuda, ThePerThreadStreamKeepsOneOrderAcrossThreads) {
    Subject subject = resident_ones(*this);
    call(ms_context_set_stream, context(), cudaStreamPerThread).ok();
    stall(cudaStreamPerThread);
    fill(*this, subject, {}, 7).ok();
    check_same(on_new_thread([&] { return download(subject); }), subject.grid);
}

TEST_P(Cuda, MovingToACapturingStreamKeepsTheOrder) {
    Subject subject = resident_ones(*this);
    stall(device().stream());
    fill(*this, subject, {}, 7).ok();
    device().select_stream(1);
    device().begin_capture();
    call(ms_context_set_stream, context(), device().stream()).ok();
    EXPECT_EQ(device().end_capture(), 0);
    check_holds(subject, subject.grid);
}

TEST_P(Cuda, AContextStartsAndEndsDuringAnothersCapture) {
    device().begin_capture();
    on_new_thread([] { new_context(); });
    EXPECT_EQ(device().end_capture(), 0);
}

TEST_P(Cuda, ProductsStartDuringAnothersCapture) {
    const Context other = new_context();
    device().begin_capture();
    on_new_thread([&] { square_a_number(other); });
    EXPECT_EQ(device().end_capture(), 0);
}

TEST_P(Cuda, AContextThatHasMultipliedEndsDuringAnothersCapture) {
    Context other = new_context();
    square_a_number(other);
    device().begin_capture();
    other.reset();
    EXPECT_EQ(device().end_capture(), 0);
}

// Linked statically, the library shares its runtime with the program.
TEST_P(Cuda, AnErrorThatTheProgramLeftFailsNoCall) {
    const Subject tall = make(*this, filled(20'000, 2, MS_F32, 1), Form::csr);
    const auto leave_error = [] { ASSERT_NE(cudaSetDevice(-1), cudaSuccess); };
    Matrix turned;
    leave_error();
    call(ms_matrix_transpose, tall, turned.out()).ok();
    check_holds(turned, transpose(tall.grid));
    leave_error();
    check_slice(*this, tall, {range(1, MS_OPEN)}, MS_CSR);
}

TEST_P(Cuda, AWideSparseProductIsMadeInStrips) {
    Random random(1);
    const Grid right = uniform_grid(random, 2, (1 << 20) + 3, MS_F32, 0.8, Values::counts);
    const Subject swap = make(*this, Grid({{0, 1}, {1, 0}}), Form::csr);
    for (const bool turned : {false, true}) {
        const ms_matmul_options options{sizeof options, ms_select_all(), false, turned};
        const Subject operand = make(*this, turned ? transpose(right) : right, Form::dense);
        Matrix result;
        call(ms_matrix_matmul, swap, operand, &options, result.out()).ok();
        check_equal(download(result), take(right, {list({1, 0})}));
    }
}

// The context's stream is one of a green context, which has only a few of the multiprocessors.
class FewProcessors : public BackendTest {
protected:
    void SetUp() override {
        BackendTest::SetUp();
        if (!started())
            return;
        CUdevResource whole{}, part{};
        CUdevResourceDesc description = nullptr;
        unsigned parts = 1;
        ASSERT_EQ(DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM), 0);
        ASSERT_EQ(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, 8), 0);
        ASSERT_EQ(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1), 0);
        ASSERT_EQ(DRIVER(cuGreenCtxCreate)(&green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM),
                  0);
        ASSERT_EQ(DRIVER(cuGreenCtxStreamCreate)(&stream_, green_, CU_STREAM_NON_BLOCKING, 0), 0);
        call(ms_context_set_stream, context(), stream_).ok();
    }

    void TearDown() override {
        BackendTest::TearDown();
        if (stream_)
            cudaStreamDestroy(stream_);
        if (green_)
            DRIVER(cuGreenCtxDestroy)(green_);
    }

private:
    CUgreenCtx green_ = nullptr;
    CUstream stream_ = nullptr;
};
ON_BACKENDS(FewProcessors, Backend::cuda);

TEST_P(FewProcessors, AScatterSortsItsUpdates) {
    Random random(1);
    Subject table = make(*this, filled(1000, 1, MS_F32, 0), Form::dense);
    Indices rows(300'000);
    for (int64_t &row : rows)
        row = random.below(table.grid.rows);
    scatter(*this, table, list(rows), filled(count_of(rows), 1, MS_F32, 1),
            scatter_options(MS_SCATTER_ADD, true), {MS_HOST})
        .ok();
    check_holds(table, table.grid);
}

TEST_P(FewProcessors, AGraphIsColored) {
    const int64_t vertices = 300'000;
    Entries path{span(0, vertices + 1), span(1, vertices), Bytes(vertices - 1, 1)};
    path.offsets.back() = vertices - 1;
    const CsrBuffers arrays(device(), MS_HOST, {vertices, vertices}, MS_U8, path);
    Matrix matrix;
    Handle<ms_coloring, ms_coloring_destroy> coloring;
    auto info = sized<ms_coloring_info>();
    int64_t conflicts = -1;
    call(ms_matrix_from_csr, context(), &arrays.csr, matrix.out()).ok();
    call(ms_matrix_color, matrix, nullptr, coloring.out()).ok();
    call(ms_coloring_describe, coloring, &info).ok();
    call(ms_matrix_count_conflicts, matrix, &info.colors, &conflicts).ok();
    EXPECT_EQ(conflicts, 0);
}

} // namespace
} // namespace ms_test
