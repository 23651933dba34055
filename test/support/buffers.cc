#include "support/buffers.h"

#include <algorithm>

namespace ms_test {
namespace {

constexpr int64_t guard_bytes = 256;

Device &host() {
    static const std::unique_ptr<Device> device = make_cpu_device();
    return *device;
}

Device &owner(Device &device, ms_location location) {
    return location == MS_HOST ? host() : device;
}

Bytes read_values(Device &device, const void *values, int64_t count, ms_dtype dtype) {
    Bytes bytes(count * width_of(dtype));
    device.read(bytes.data(), values, bytes.size());
    return bytes;
}

} // namespace

Buffer::Buffer(Device &device, ms_location location, const Bytes &bytes, ms_dtype dtype)
    : memory_(owner(device, location).allocate(bytes.size()), Release{&owner(device, location)}),
      bytes_(bytes.size()), dtype_(dtype), location_(location) {
    write(bytes);
}

ms_vector Buffer::vector() const {
    return {data(), static_cast<int64_t>(bytes_) / width_of(dtype_), dtype_, location_};
}

Bytes Buffer::read() const {
    return read_values(*memory_.get_deleter().device, data(), vector().count, dtype_);
}

void Buffer::write(const Bytes &bytes) {
    if (bytes.size() != bytes_)
        stop(text("cannot write ", bytes.size(), " bytes to a buffer of ", bytes_));
    memory_.get_deleter().device->write(data(), bytes.data(), bytes_);
}

void Buffer::poison_if_on_host() {
    if (memory_ && location_ == MS_HOST)
        write(Bytes(bytes_, poison));
}

Buffer index_buffer(Device &device, ms_location location, const Indices &indices, ms_dtype dtype) {
    return {device, location, pack_indices(indices, dtype), dtype};
}

std::string Placement::name() const {
    return text(location == MS_HOST ? "host" : "device", " memory at offset ", offset, ", gap ",
                gap);
}

Placement random_placement(Random &random) {
    return {random.chance(0.2) ? MS_HOST : MS_DEVICE, random.chance(0.5) ? 0 : random.below(16),
            random.chance(0.5) ? 0 : random.size(40)};
}

DenseBuffer::DenseBuffer(Device &device, Shape shape, ms_dtype dtype, Placement placement)
    : stride_(shape.cols + placement.gap), first_(guard_bytes / width_of(dtype) + placement.offset),
      end_(first_ + shape.rows * stride_ + guard_bytes / width_of(dtype)) {
    buffer_ = Buffer(device, placement.location, Bytes(end_ * width_of(dtype), poison), dtype);
    void *values = static_cast<char *>(buffer_.data()) + first_ * width_of(dtype);
    dense_ = {shape.rows,         shape.cols, dtype,
              placement.location, values,     placement.gap > 0 ? stride_ : 0};
}

DenseBuffer::DenseBuffer(Device &device, const Grid &grid, Placement placement)
    : DenseBuffer(device, {grid.rows, grid.cols}, grid.dtype, placement) {
    write(grid);
}

ms_vector DenseBuffer::vector() const {
    return {dense_.values, dense_.rows * dense_.cols, dense_.dtype, dense_.location};
}

void DenseBuffer::write(const Grid &grid) {
    Bytes bytes(end_ * width_of(dense_.dtype), poison);
    for (int64_t row = 0; row < dense_.rows; row++)
        for (int64_t col = 0; col < dense_.cols; col++)
            store(bytes.data(), dense_.dtype, first_ + row * stride_ + col, grid.bits(row, col));
    buffer_.write(bytes);
}

Grid DenseBuffer::read(Where where) const {
    const Bytes bytes = buffer_.read();
    const int width = width_of(dense_.dtype);
    for (int64_t row = 0; row <= dense_.rows; row++) {
        const int64_t from = row == 0 ? 0 : first_ + (row - 1) * stride_ + dense_.cols;
        const int64_t to = row == dense_.rows ? end_ : first_ + row * stride_;
        for (int64_t k = from * width; k < to * width; k++)
            if (bytes[k] != poison)
                stop(text("a sentinel before row ", row, " of ", dense_.rows, " x ", dense_.cols,
                          " was overwritten, ", k - first_ * width, " bytes from the first cell"),
                     where);
    }
    return unpack(&bytes[first_ * width], dense_.rows, dense_.cols, dense_.dtype, stride_);
}

CsrBuffers::CsrBuffers(Device &device, ms_location location, const Grid &grid, IndexTypes types)
    : CsrBuffers(device, location, {grid.rows, grid.cols}, grid.dtype, entries_of(grid), types) {}

CsrBuffers::CsrBuffers(Device &device, ms_location location, Shape shape, ms_dtype dtype,
                       const Entries &entries, IndexTypes types)
    : offsets(index_buffer(device, location, entries.offsets, types.offsets)),
      columns(index_buffer(device, location, entries.columns, types.columns)),
      values(device, location, entries.values, dtype) {
    csr = {shape.rows,    shape.cols,     count_of(entries.columns),
           dtype,         location,       types.offsets,
           types.columns, offsets.data(), columns.data(),
           values.data()};
}

Grid read_dense(Device &device, const ms_dense &dense) {
    const int64_t stride = std::max(dense.row_stride, dense.cols);
    const int64_t count = dense.rows == 0 ? 0 : (dense.rows - 1) * stride + dense.cols;
    const Bytes bytes =
        read_values(owner(device, dense.location), dense.values, count, dense.dtype);
    return unpack(bytes.data(), dense.rows, dense.cols, dense.dtype, stride);
}

Grid read_csr(Device &device, const ms_csr &csr, Where where) {
    Device &holder = owner(device, csr.location);
    const Indices offsets = unpack_indices(
        read_values(holder, csr.offsets, csr.rows + 1, csr.offset_type), csr.offset_type);
    const Indices columns =
        unpack_indices(read_values(holder, csr.columns, csr.nnz, csr.column_type), csr.column_type);
    const Bytes values = read_values(holder, csr.values, csr.nnz, csr.dtype);
    const auto fall = std::is_sorted_until(offsets.begin(), offsets.end());
    if (fall != offsets.end())
        stop(text("offset ", fall - offsets.begin(), " falls from ", fall[-1], " to ", *fall),
             where);
    if (offsets.front() != 0 || offsets.back() != csr.nnz)
        stop(text("the offsets run from ", offsets.front(), " to ", offsets.back(), " for ",
                  csr.nnz, " entries"),
             where);

    Grid grid(csr.rows, csr.cols, csr.dtype);
    for (int64_t row = 0; row < csr.rows; row++) {
        int64_t previous = -1;
        for (int64_t k = offsets[row]; k < offsets[row + 1]; previous = columns[k++]) {
            if (columns[k] <= previous || columns[k] >= csr.cols)
                stop(text("entry ", k - offsets[row], " of row ", row, " of ", grid.shape(),
                          " has column ", columns[k], " after ", previous),
                     where);
            grid.put(row, columns[k], load(values.data(), csr.dtype, k));
        }
    }
    return grid;
}

Grid download(ms_matrix *matrix, Where where) {
    const ms_matrix_info info = describe(matrix, where);
    const DenseBuffer out(host(), {info.rows, info.cols}, info.dtype, {MS_HOST});
    call(ms_matrix_download_dense, matrix, out.dense()).ok(where);
    return out.read(where);
}

Grid download_csr(ms_matrix *matrix, IndexTypes types, Where where) {
    const ms_matrix_info info = describe(matrix, where);
    const Entries room{Indices(info.rows + 1, -1), Indices(info.nnz, -1),
                       Bytes(info.nnz * width_of(info.dtype), poison)};
    CsrBuffers out(host(), MS_HOST, {info.rows, info.cols}, info.dtype, room, types);
    call(ms_matrix_download_csr, matrix, &out.csr).ok(where);
    return read_csr(host(), out.csr, where);
}

void check_holds(ms_matrix *matrix, const Grid &expected, Where where) {
    if (describe(matrix, where).layout != MS_CSR) {
        check_same(download(matrix, where), expected, where);
        return;
    }
    const Grid actual = download_csr(matrix, {}, where);
    check_same(actual, expected, where);
    check_pattern(actual, expected, where);
    const int64_t nnz = describe(matrix, where).nnz;
    if (nnz != expected.nnz())
        stop(text("the matrix claims ", nnz, " entries, but has ", expected.nnz()), where);
}

} // namespace ms_test
