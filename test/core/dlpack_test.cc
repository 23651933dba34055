// DLPack: exports, imports, and the order of streams. The Python tests check the structs' layout
// against other libraries.
#include "support/fixture.h"
#include "support/operations.h"

extern "C" {
#include "dlpack/tensor.h"
}

#include <thread>

namespace ms_test {
namespace {

using Tensor = Handle<ms_tensor, ms_dlpack_delete>;

ms_tensor_info info_of(const ms_tensor *tensor) {
    auto info = sized<ms_tensor_info>();
    call(ms_dlpack_describe, tensor, &info).ok();
    return info;
}

void count_release(void *count) {
    ++*static_cast<int *>(count);
}

// Another library's tensor, which counts its deletions.
struct Foreign {
    Foreign(const ms_dense &dense, bool on_gpu)
        : shape{dense.rows, dense.cols}, strides{dense.row_stride, 1} {
        tensor.major = 1;
        tensor.owner = &deletions;
        tensor.deleter = [](ms_tensor *self) { count_release(self->owner); };
        tensor.array = {dense.values,
                        on_gpu ? MS_DL_CUDA : MS_DL_CPU,
                        0,
                        2,
                        ms_dl_type_of(dense.dtype),
                        shape.data(),
                        strides.data(),
                        0};
    }
    Foreign(const Foreign &) = delete;

    std::array<int64_t, 2> shape, strides;
    ms_tensor tensor{};
    int deletions = 0;
};

class Exports : public BackendTest {
protected:
    Tensor exported(ms_matrix *matrix, ms_export_options options = sized<ms_export_options>()) {
        Tensor tensor;
        call(ms_dlpack_export, matrix, &options, tensor.out()).ok();
        return tensor;
    }
    Tensor exported_to_other_stream(ms_matrix *matrix) {
        auto options = sized<ms_export_options>();
        device().select_stream(1);
        options.stream = device().stream();
        return exported(matrix, options);
    }
    Grid read(const ms_tensor *tensor) { return read_dense(device(), info_of(tensor).dense); }
    bool has_device() const { return backend() != Backend::cpu; }
};
ON_EVERY_BACKEND(Exports);

TEST_P(Exports, EveryDenseFormBecomesOneTensorThatOutlivesTheMatrix) {
    Random random(1);
    restart(0, 2 * KiB);
    for (const Form form : dense_forms) {
        for (const ms_dtype dtype : {MS_F64, MS_BF16, MS_I32, MS_U8}) {
            Subject subject = make(*this, uneven_grid(random, 40, 60, dtype), form);
            auto options = sized<ms_export_options>();
            options.copy = form == Form::dense_on_host && has_device();
            const Tensor tensor = exported(subject, options);
            EXPECT_EQ(tensor.get()->array.device_kind, has_device() ? MS_DL_CUDA : MS_DL_CPU);
            EXPECT_EQ(tensor.get()->flags, options.copy ? MS_DL_COPIED : 0);
            check_holds(subject, subject.grid);
            subject.matrix.reset();
            check_same(read(tensor), subject.grid);
        }
    }
}

TEST_P(Exports, EveryCsrFormBecomesThreeTensorsThatShareALease) {
    Random random(1);
    restart(0, 2 * KiB);
    for (const Form form : csr_forms) {
        for (const int64_t rows : {0, 40}) {
            const Grid grid = take_rows(uneven_grid(random, 40, 60, MS_F32), 0, rows);
            const Subject subject = make(*this, grid, form);
            int releases = 0;
            const ms_dtype type = rows ? MS_I32 : MS_I64;
            const ms_export_options options{sizeof options, nullptr,       false,    false,
                                            type,           count_release, &releases};
            ms_csr_tensors tensors{};
            call(ms_dlpack_export_csr, subject, &options, &tensors).ok();
            const ms_dense values = info_of(tensors.values).dense;
            const ms_dense columns = info_of(tensors.columns).dense;
            const ms_dense offsets = info_of(tensors.offsets).dense;
            EXPECT_EQ(columns.dtype, type);
            ms_dlpack_delete(tensors.columns);
            ms_dlpack_delete(tensors.offsets);
            check_same(read_csr(device(), {offsets.cols - 1, grid.cols, values.cols, values.dtype,
                                           MS_DEVICE, offsets.dtype, columns.dtype, offsets.values,
                                           columns.values, values.values}),
                       grid);
            EXPECT_EQ(releases, 0);
            ms_dlpack_delete(tensors.values);
            EXPECT_EQ(releases, 1);
            EXPECT_EQ(describe(subject).pinned_bytes, 0);
        }
    }
}

TEST_P(Exports, AnEmptyTensorHasNoAddress) {
    for (const Grid &grid : {Grid(0, 3, MS_F32), Grid(3, 0, MS_F32)})
        EXPECT_EQ(exported(make(*this, grid, Form::dense)).get()->array.data, nullptr);
}

TEST_P(Exports, TheWrongLayoutIsRefused) {
    const Subject dense = make(*this, example(), Form::dense),
                  csr = make(*this, example(), Form::csr);
    Tensor tensor;
    ms_csr_tensors tensors{};
    call(ms_dlpack_export, csr, nullptr, tensor.out()).fails(MS_ERROR_TYPE, {"not dense"});
    call(ms_dlpack_export_csr, dense, nullptr, &tensors).fails(MS_ERROR_TYPE, {"not CSR"});
}

TEST_P(Exports, JoiningKeepsPinsAndRespectsLeases) {
    restart(0, 1 * KiB);
    const Subject subject = make(*this, filled(8, 256, MS_F32, 3), Form::dense);
    call(ms_matrix_pin, subject).ok();
    auto writable = sized<ms_lease_options>();
    writable.writable = true;
    Lease lease;
    Tensor tensor;
    call(ms_matrix_lease, subject, &writable, lease.out()).ok();
    call(ms_dlpack_export, subject, nullptr, tensor.out()).fails(MS_ERROR_STATE, {"joined"});
    lease.reset();
    exported(subject);
    EXPECT_EQ(describe(subject).blocks, 1);
    EXPECT_EQ(describe(subject).pinned_bytes, 8 * KiB);
    call(ms_matrix_unpin, subject).ok();
    EXPECT_EQ(describe(subject).pinned_bytes, 0);
    check_holds(subject, subject.grid);
}

TEST_P(Exports, TheConsumersStreamWaitsForOurs) {
    const Subject subject = make(*this, example(), Form::csr);
    slice(*this, subject, {list({3, 2, 1, 0})}, MS_DENSE); // what the next result's memory holds
    synchronize().ok();
    device().stall();
    const Matrix result = slice(*this, subject, {}, MS_DENSE);
    check_same(read(exported_to_other_stream(result)), example());
}

TEST_P(Exports, OurStreamWaitsForTheConsumersWhenTheTensorIsDeleted) {
    const Subject subject = make(*this, example(), Form::dense);
    const Matrix sharer = stack({subject});
    const DenseBuffer sevens(device(), filled(4, 5, MS_F32, 7));
    sevens.read();
    Tensor tensor = exported_to_other_stream(subject);
    device().stall();
    device().copy(info_of(tensor).dense.values, sevens.dense()->values, 20 * sizeof(float));
    std::thread([&] { tensor.reset(); }).join();
    call(ms_matrix_evict, subject).ok();
    check_holds(subject, filled(4, 5, MS_F32, 7));
    check_holds(sharer, example());
}

TEST_P(Exports, AMarkedMatrixIsStillOrderedAfterALaterWrite) {
    const Subject subject = make(*this, example(), Form::dense);
    const Matrix result = slice(*this, subject, {}, MS_DENSE);
    const float seven = 7;
    call(ms_matrix_fill, result, nullptr, &seven, MS_F32).ok();
    call(ms_matrix_assign, result, nullptr, subject).ok();
    call(ms_matrix_mark_ready, result).ok();
    device().stall();
    call(ms_matrix_fill, result, nullptr, &seven, MS_F32).ok();
    check_same(read(exported_to_other_stream(result)), filled(4, 5, MS_F32, 7));
}

TEST_P(Exports, TheLastTensorEndsTheContext) {
    Context own;
    device().create_context(sized<ms_context_options>(), own.out()).ok();
    const DenseBuffer values(device(), example(), {MS_HOST});
    Matrix matrix;
    call(ms_matrix_from_dense, own, values.dense(), matrix.out()).ok();
    const Tensor tensor = exported_to_other_stream(matrix);
    matrix.reset();
    own.reset();
    check_same(read(tensor), example());
}

TEST_P(Exports, ADeleterMayRunInsideACallback) {
    const Subject subject = make(*this, example(), Form::dense);
    Tensor tensor = exported(subject);
    auto source = sized<ms_row_source>();
    source.rows = source.cols = 1;
    source.dtype = MS_U8;
    source.state = &tensor;
    source.read = [](void *state, int64_t, int64_t, int64_t *, void *values, ms_error *) {
        static_cast<Tensor *>(state)->reset();
        *static_cast<unsigned char *>(values) = 9;
        return MS_OK;
    };
    Matrix lazy;
    call(ms_matrix_from_source, context(), &source, lazy.out()).ok();
    check_holds(lazy, filled(1, 1, MS_U8, 9));
    EXPECT_EQ(describe(subject).pinned_bytes, 0);
}

TEST_P(Exports, DeletersRaceWithCalls) {
    const Subject subject = make(*this, example(), Form::dense);
    std::vector<Tensor> tensors(2000);
    for (Tensor &tensor : tensors)
        tensor = exported(subject);
    std::thread deleter([&] { tensors.clear(); });
    for (int round = 0; round < 2000; round++)
        exported(subject);
    deleter.join();
    EXPECT_EQ(describe(subject).pinned_bytes, 0);
}

TEST_P(Exports, ComeBackAsImportsThroughEitherKind) {
    Subject subject = make(*this, example(), Form::dense);
    ms_legacy_tensor *legacy = nullptr;
    ms_tensor *tensor = nullptr;
    Matrix again;
    call(ms_dlpack_to_legacy, exported(subject).release(), &legacy).ok();
    call(ms_dlpack_from_legacy, legacy, &tensor).ok();
    call(ms_dlpack_import, context(), tensor, again.out()).ok();
    fill(*this, subject, {}, 4).ok();
    check_holds(again, filled(4, 5, MS_F32, 4));
    again.reset();
    EXPECT_EQ(describe(subject).pinned_bytes, 0);

    auto options = sized<ms_export_options>();
    options.read_only = true;
    call(ms_dlpack_to_legacy, exported(subject, options), &legacy)
        .fails(MS_ERROR_ARGUMENT, {"read-only"});
}

TEST_P(Exports, CsrComesBackAsAnImport) {
    const Subject subject = make(*this, example(), Form::csr);
    for (const ms_dtype type : {MS_I32, MS_I64}) {
        auto options = sized<ms_export_options>();
        options.index_type = type;
        ms_csr_tensors tensors{};
        Matrix again;
        call(ms_dlpack_export_csr, subject, &options, &tensors).ok();
        const ms_csr_tensors swapped{tensors.values, tensors.offsets, tensors.columns};
        call(ms_dlpack_import_csr, context(), &swapped, 5, again.out()).fails(MS_ERROR_SHAPE);
        call(ms_dlpack_import_csr, context(), &tensors, 5, again.out()).ok();
        EXPECT_EQ(describe(again).borrowed, type == MS_I32);
        check_holds(again, example());
    }
    EXPECT_EQ(describe(subject).pinned_bytes, 0);
}

using ExportsFromDevices = Exports;
ON_DEVICES(ExportsFromDevices);

TEST_P(ExportsFromDevices, AreRefusedDuringACaptureButMayEndInOne) {
    Subject subject = make(*this, example(), Form::dense);
    Tensor tensor = exported(subject), refused;
    synchronize().ok();
    device().begin_capture();
    call(ms_dlpack_export, subject, nullptr, refused.out()).fails(MS_ERROR_STATE, {"capturing"});
    subject.matrix.reset();
    tensor.reset();
    EXPECT_EQ(device().end_capture(), 0);
    call(ms_context_trim, context()).ok();
    synchronize().ok();
    call(ms_context_trim, context()).ok();
    EXPECT_EQ(totals(context()).current_bytes, 0);
}

TEST_P(ExportsFromDevices, AreRefusedToAStreamThatIsCapturing) {
    const Subject subject = make(*this, example(), Form::dense);
    call(ms_context_set_stream, context(), nullptr).ok();
    exported(subject);
    auto options = sized<ms_export_options>();
    options.stream = device().stream();
    Tensor tensor;
    device().begin_capture();
    call(ms_dlpack_export, subject, &options, tensor.out()).fails(MS_ERROR_STATE, {"capturing"});
    call(ms_context_follow_stream, context(), options.stream).fails(MS_ERROR_STATE, {"capturing"});
    EXPECT_EQ(device().end_capture(), 0);
    EXPECT_EQ(describe(subject).pinned_bytes, 0);
}

TEST_P(ExportsFromDevices, MustFitTheBudget) {
    restart(64 * KiB, 8 * KiB);
    const Subject subject = make(*this, filled(100, 256, MS_F32, 1), Form::dense);
    Tensor tensor;
    call(ms_dlpack_export, subject, nullptr, tensor.out()).fails(MS_ERROR_MEMORY, {"64"});
    check_holds(subject, subject.grid);
}

using SimulatedExports = Exports;
ON_BACKENDS(SimulatedExports, Backend::simulated);

TEST_P(SimulatedExports, WaitForTheMarkAloneWhileTheMatrixIsUntouched) {
    const Subject subject = make(*this, example(), Form::dense);
    const Matrix first = slice(*this, subject, {}, MS_DENSE);
    call(ms_matrix_mark_ready, first).ok();
    const Matrix second = slice(*this, subject, {}, MS_DENSE);
    call(ms_matrix_mark_ready, second).ok();
    exported_to_other_stream(first);
    EXPECT_EQ(device().faults().fences_awaited, 1);
    slice(*this, second, {}, MS_DENSE);
    exported_to_other_stream(second);
    EXPECT_EQ(device().faults().fences_awaited, 1);
}

TEST_P(SimulatedExports, LoseNothingWhenAnAllocationFails) {
    restart(0, 1 * KiB);
    Random random(1);
    for (int64_t nth = 1;; nth++) {
        const Subject subject = make(*this, uniform_grid(random, 8, 256, MS_F32, 0.5), Form::csr);
        call(ms_context_trim, context()).ok();
        device().faults() = {nth};
        ms_csr_tensors tensors{};
        const Outcome outcome = call(ms_dlpack_export_csr, subject, nullptr, &tensors);
        const bool injected = std::exchange(device().faults(), {}).injected;
        for (ms_tensor *tensor : {tensors.values, tensors.columns, tensors.offsets})
            ms_dlpack_delete(tensor);
        EXPECT_EQ(describe(subject).pinned_bytes, 0);
        check_holds(subject, subject.grid);
        if (!injected)
            return outcome.ok();
    }
}

using Imports = Exports;
ON_EVERY_BACKEND(Imports);

TEST_P(Imports, WriteThroughUnlessReadOnlyAndAreDeletedOnce) {
    for (const bool read_only : {false, true}) {
        const DenseBuffer buffer(device(), example(), {MS_DEVICE, 1, 3});
        Foreign foreign(*buffer.dense(), has_device());
        foreign.tensor.array.data = static_cast<char *>(foreign.tensor.array.data) - 4;
        foreign.tensor.array.byte_offset = 4;
        foreign.tensor.flags = read_only ? MS_DL_READ_ONLY : 0;
        Matrix matrix;
        call(ms_dlpack_import, context(), &foreign.tensor, matrix.out()).ok();
        check_holds(matrix, example());
        EXPECT_EQ(foreign.deletions, 0);
        const float two = 2;
        call(ms_matrix_fill, matrix, nullptr, &two, MS_F32).ok();
        check_holds(matrix, filled(4, 5, MS_F32, 2));
        matrix.reset();
        EXPECT_EQ(foreign.deletions, 1);
        check_same(buffer.read(), read_only ? example() : filled(4, 5, MS_F32, 2));
    }
}

using ImportsToDevices = Exports;
ON_DEVICES(ImportsToDevices);

TEST_P(ImportsToDevices, TakeManagedMemoryWhateverGpuItNames) {
    const DenseBuffer buffer(device(), example(), {MS_DEVICE, 0, 1});
    Foreign foreign(*buffer.dense(), true);
    foreign.tensor.array.device_kind = MS_DL_CUDA_MANAGED;
    foreign.tensor.array.device = 7;
    Matrix matrix;
    call(ms_dlpack_import, context(), &foreign.tensor, matrix.out()).ok();
    check_holds(matrix, example());
}

TEST_P(Imports, RefuseWhatTheyCannotUseAndLeaveItTheCallers) {
    const DenseBuffer buffer(device(), example(), {MS_HOST});
    const auto refuses = [&](ms_status status, const char *word, auto spoil) {
        Foreign foreign(*buffer.dense(), false);
        foreign.strides = {5, 1};
        spoil(foreign);
        Matrix matrix;
        call(ms_dlpack_import, context(), &foreign.tensor, matrix.out()).fails(status, {word});
        EXPECT_EQ(foreign.deletions, 0);
    };
    refuses(MS_ERROR_UNSUPPORTED, "DLPack 2", [](Foreign &f) { f.tensor.major = 2; });
    refuses(MS_ERROR_UNSUPPORTED, "row-major", [](Foreign &f) { f.strides = {1, 4}; });
    refuses(MS_ERROR_UNSUPPORTED, "row-major", [](Foreign &f) { f.strides = {0, 1}; });
    refuses(MS_ERROR_SHAPE, "3 dimensions", [](Foreign &f) { f.tensor.array.dimensions = 3; });
    refuses(MS_ERROR_TYPE, "complex64", [](Foreign &f) { f.tensor.array.type = {5, 64, 1}; });
    refuses(MS_ERROR_TYPE, "vectors", [](Foreign &f) { f.tensor.array.type.lanes = 4; });
    refuses(MS_ERROR_DEVICE, "kind 10", [](Foreign &f) { f.tensor.array.device_kind = 10; });
    refuses(MS_ERROR_DEVICE, has_device() ? "GPU 7" : "a GPU", [](Foreign &f) {
        f.tensor.array.device_kind = MS_DL_CUDA;
        f.tensor.array.device = 7;
    });
}

} // namespace
} // namespace ms_test
