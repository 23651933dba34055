#include "support/subject.h"

#include "support/packing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>

namespace ms_test {
namespace {

ms_status read_rows(void *state, int64_t first_row, int64_t rows, int64_t *columns, void *values,
                    ms_error *error) {
    auto &self = *static_cast<GridSource *>(state);
    if (first_row <= self.failing_row && self.failing_row < first_row + rows) {
        if (error)
            (void)std::snprintf(error->message, sizeof error->message, "the disk is unplugged");
        return MS_ERROR_IO;
    }
    const auto offset = [&](int64_t row) {
        return self.source.offsets ? self.entries.offsets.at(row) : row * self.source.cols;
    };
    const int64_t first = offset(first_row), count = offset(first_row + rows) - first;
    const int width = width_of(self.source.dtype);
    if (self.source.offsets)
        std::copy_n(self.entries.columns.begin() + first, count, columns);
    std::copy_n(self.entries.values.begin() + first * width, count * width,
                static_cast<unsigned char *>(values));
    self.rows_read += rows;
    return MS_OK;
}

const char *form_name(Form form) {
    static const char *const names[] = {"dense",
                                        "CSR",
                                        "dense stack",
                                        "CSR stack",
                                        "mixed stack",
                                        "dense borrowed on the device",
                                        "dense borrowed on the host",
                                        "CSR borrowed on the device",
                                        "CSR borrowed on the host",
                                        "dense source",
                                        "CSR source",
                                        "dense by column",
                                        "CSR by column",
                                        "packed",
                                        "packed stack",
                                        "packed in a mixed stack"};
    return names[static_cast<int>(form)];
}

Matrix copy_in(Harness &harness, const Grid &grid, ms_layout layout) {
    Matrix matrix;
    if (layout == MS_CSR) {
        const CsrBuffers buffers(harness.device(), MS_HOST, grid);
        call(ms_matrix_from_csr, harness.context(), &buffers.csr, matrix.out()).ok();
    } else {
        const DenseBuffer buffer(harness.device(), grid, {MS_HOST});
        call(ms_matrix_from_dense, harness.context(), buffer.dense(), matrix.out()).ok();
    }
    return matrix;
}

Matrix stack_parts(Harness &harness, Random &random, Grid &grid, ms_layout layout,
                   bool packs = false) {
    Indices bounds{0, grid.rows};
    for (int cuts = random.one_of({2, 7, 8, 12}); cuts > 0; cuts--)
        bounds.push_back(random.between(0, grid.rows));
    std::sort(bounds.begin(), bounds.end());

    std::vector<Matrix> parts;
    for (size_t k = 0; k + 1 < bounds.size(); k++) {
        const bool dense = layout == MS_MIXED ? k % 2 == 1 : layout == MS_DENSE;
        if (dense)
            grid.forget_stored_zeros(bounds[k], bounds[k + 1]);
        parts.push_back(
            copy_in(harness, take_rows(grid, bounds[k], bounds[k + 1]), dense ? MS_DENSE : MS_CSR));
        if (packs && k % 3 != 1)
            call(pack_always, parts.back()).ok();
    }
    return stack({parts.begin(), parts.end()});
}

void borrow_dense(Harness &harness, Random &random, Subject &subject, ms_location location) {
    Placement placement = random_placement(random);
    placement.location = location;
    subject.origin += text(" (offset ", placement.offset, ", gap ", placement.gap, ")");
    subject.dense = DenseBuffer(harness.device(), subject.grid, placement);
    call(ms_matrix_borrow_dense, harness.context(), subject.dense.dense(), nullptr,
         subject.matrix.out())
        .ok();
}

void borrow_csr(Harness &harness, Random &random, Subject &subject, ms_location location) {
    const bool narrow = subject.grid.cols <= 65'536 && random.chance(0.3);
    const IndexTypes types{random.index_type(), narrow ? MS_U16 : MS_I32};
    subject.origin += text(" (", ms_dtype_name(types.offsets), " offsets, ",
                           ms_dtype_name(types.columns), " columns)");
    subject.csr = CsrBuffers(harness.device(), location, subject.grid, types);
    call(ms_matrix_borrow_csr, harness.context(), &subject.csr.csr, nullptr, subject.matrix.out())
        .ok();
}

void open_source(Harness &harness, Subject &subject, ms_layout layout, bool transposed) {
    subject.source =
        std::make_unique<GridSource>(transposed ? transpose(subject.grid) : subject.grid, layout);
    subject.source->source.transposed = transposed;
    call(ms_matrix_from_source, harness.context(), &subject.source->source, subject.matrix.out())
        .ok();
}

} // namespace

GridSource::GridSource(const Grid &grid, ms_layout layout)
    : GridSource({grid.rows, grid.cols}, grid.dtype,
                 layout == MS_CSR ? entries_of(grid) : Entries{{}, {}, pack(grid)}) {}

GridSource::GridSource(Shape shape, ms_dtype dtype, Entries rows) : entries(std::move(rows)) {
    source.rows = shape.rows;
    source.cols = shape.cols;
    source.dtype = dtype;
    source.offsets = entries.offsets.empty() ? nullptr : entries.offsets.data();
    source.read = read_rows;
    source.close = [](void *state) { static_cast<GridSource *>(state)->closes++; };
    source.state = this;
}

std::string Subject::name() const {
    const ms_matrix_info info = describe(matrix);
    return text(grid.shape(), " ", origin, ", ", info.nnz, " values in ", info.blocks, " blocks, ",
                info.device_bytes, " of ", info.bytes, " bytes on the device");
}

Subject make(Harness &harness, const Grid &grid, Form form) {
    Subject subject{grid, form_name(form), {}, {}, {}, {}};
    SCOPED_TRACE(text("making ", grid.shape(), " ", subject.origin));
    Random random(grid.rows * 1'000'003 + grid.cols);
    if (std::find(dense_forms.begin(), dense_forms.end(), form) != dense_forms.end())
        subject.grid.forget_stored_zeros(0, grid.rows);
    switch (form) {
    case Form::dense: subject.matrix = copy_in(harness, grid, MS_DENSE); break;
    case Form::csr: subject.matrix = copy_in(harness, grid, MS_CSR); break;
    case Form::dense_stack:
        subject.matrix = stack_parts(harness, random, subject.grid, MS_DENSE);
        break;
    case Form::csr_stack:
        subject.matrix = stack_parts(harness, random, subject.grid, MS_CSR);
        break;
    case Form::mixed_stack:
        subject.matrix = stack_parts(harness, random, subject.grid, MS_MIXED);
        break;
    case Form::dense_on_device: borrow_dense(harness, random, subject, MS_DEVICE); break;
    case Form::dense_on_host: borrow_dense(harness, random, subject, MS_HOST); break;
    case Form::csr_on_device: borrow_csr(harness, random, subject, MS_DEVICE); break;
    case Form::csr_on_host: borrow_csr(harness, random, subject, MS_HOST); break;
    case Form::dense_source: open_source(harness, subject, MS_DENSE, false); break;
    case Form::csr_source: open_source(harness, subject, MS_CSR, false); break;
    case Form::dense_by_column: open_source(harness, subject, MS_DENSE, true); break;
    case Form::csr_by_column: open_source(harness, subject, MS_CSR, true); break;
    case Form::packed:
        subject.matrix = copy_in(harness, grid, MS_CSR);
        call(pack_always, subject.matrix).ok();
        break;
    case Form::packed_stack:
        subject.matrix = stack_parts(harness, random, subject.grid, MS_CSR, true);
        break;
    case Form::packed_mixed:
        subject.matrix = stack_parts(harness, random, subject.grid, MS_MIXED, true);
        break;
    }
    return subject;
}

void restart_with_random_blocks(Harness &harness, Random &random, const Grid &grid) {
    const int64_t bytes = count_of(grid.cells) * width_of(grid.dtype);
    const int64_t parts = random.one_of({0, 0, 4, 40});
    const int64_t budget_bytes = parts > 0 && random.chance(0.4) ? bytes / 3 + 16 * KiB : 0;
    harness.restart(budget_bytes, parts == 0 ? 0 : std::max(bytes / parts, KiB));
}

Subject random_subject(Harness &harness, Random &random, ms_dtype dtype, Values values,
                       int64_t cells, int64_t widest) {
    const Shape shape = random_shape(random, cells, widest);
    const Grid grid = uneven_grid(random, shape.rows, shape.cols, dtype, values);
    restart_with_random_blocks(harness, random, grid);
    return make(harness, grid,
                random.chance(0.4) ? random.one_of({Form::csr, Form::csr, Form::packed})
                                   : random.one_of(all_forms));
}

Subject long_rows(Harness &harness, Random &random, ms_dtype dtype, Values values) {
    constexpr int64_t cells = 300'000;
    const int64_t cols = random.one_of({700, 2'500, 12'000, 30'000, 70'000}) + random.below(3);
    const Grid grid = uneven_grid(random, cells / cols, cols, dtype, values, 1);
    restart_with_random_blocks(harness, random, grid);
    return make(harness, grid,
                random.chance(0.6) ? random.one_of({Form::csr, Form::packed})
                                   : random.one_of(csr_forms));
}

Matrix stack(const std::vector<ms_matrix *> &parts, Where where) {
    Matrix matrix;
    call(ms_matrix_stack, parts.data(), parts.size(), matrix.out()).ok(where);
    return matrix;
}

Matrix slice(Harness &harness, ms_matrix *matrix, const Cut &cut, ms_layout layout, Where where) {
    Selection selection(harness, cut, matrix);
    auto options = sized<ms_slice_options>();
    options.layout = layout;
    Matrix result;
    call(ms_matrix_slice, matrix, selection, &options, result.out()).ok(where);
    selection.poison_host_items();
    return result;
}

void check_slice_into(Harness &harness, const Subject &subject, const Cut &cut, Placement placement,
                      Where where) {
    SCOPED_TRACE(text(subject.name(), ": ", cut.name(), " into ", placement.name()));
    const Grid expected = take(subject.grid, cut);
    const DenseBuffer out(harness.device(), {expected.rows, expected.cols}, expected.dtype,
                          placement);
    Selection selection(harness, cut, subject);
    call(ms_matrix_slice_into, subject, selection, nullptr, out.dense()).ok(where);
    selection.poison_host_items();
    check_same(out.read(where), expected, where);
}

void check_slice(Harness &harness, const Subject &subject, const Cut &cut, ms_layout layout,
                 Where where) {
    SCOPED_TRACE(
        text(subject.name(), ": ", cut.name(), layout == MS_CSR ? " as CSR" : " as dense"));
    const Matrix result = slice(harness, subject, cut, layout, where);
    if (describe(result).layout != layout)
        stop("the result has the wrong layout", where);
    check_holds(result, take(subject.grid, cut), where);
}

} // namespace ms_test
