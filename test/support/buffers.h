// The caller's arrays, on the host or the device.
#pragma once

#include "support/devices/device.h"
#include "support/random.h"

namespace ms_test {

// What memory holds before anything is written to it.
inline constexpr unsigned char poison = 0xa5;

// Values with nothing around them, so that a sanitizer sees a read past either end.
class Buffer {
public:
    Buffer() = default;
    Buffer(Device &device, ms_location location, const Bytes &bytes, ms_dtype dtype = MS_U8);

    void *data() const { return memory_.get(); }
    ms_vector vector() const;
    Bytes read() const;
    void write(const Bytes &bytes);

    // Poisons memory on the host, which the library must be done with once a call returns.
    void poison_if_on_host();

private:
    struct Release {
        Device *device;
        void operator()(void *memory) const { device->release(memory); }
    };

    std::unique_ptr<void, Release> memory_;
    size_t bytes_ = 0;
    ms_dtype dtype_ = MS_U8;
    ms_location location_ = MS_HOST;
};

Buffer index_buffer(Device &device, ms_location location, const Indices &indices,
                    ms_dtype dtype = MS_I64);

struct Placement {
    ms_location location = MS_DEVICE;
    int64_t offset = 0; // values past an address aligned to 256 bytes
    int64_t gap = 0;    // values between rows

    std::string name() const;
};

Placement random_placement(Random &random);

// Dense cells, with sentinels before, after and between the rows.
class DenseBuffer {
public:
    DenseBuffer() = default;

    // Poisoned, for an output.
    DenseBuffer(Device &device, Shape shape, ms_dtype dtype, Placement placement = {});

    DenseBuffer(Device &device, const Grid &grid, Placement placement = {});

    const ms_dense *dense() const { return &dense_; }
    ms_vector vector() const; // of a buffer without gaps
    void write(const Grid &grid);
    void poison_if_on_host() { buffer_.poison_if_on_host(); }

    // Ends the test if a sentinel was overwritten.
    Grid read(Where where = Where()) const;

private:
    Buffer buffer_;
    ms_dense dense_{};
    int64_t stride_ = 0, first_ = 0, end_ = 0; // in values
};

struct IndexTypes {
    ms_dtype offsets = MS_I64, columns = MS_I32;
};

struct CsrBuffers {
    CsrBuffers() = default;
    CsrBuffers(Device &device, ms_location location, const Grid &grid, IndexTypes types = {});

    // The entries are taken as they are, right or wrong.
    CsrBuffers(Device &device, ms_location location, Shape shape, ms_dtype dtype,
               const Entries &entries, IndexTypes types = {});

    Buffer offsets, columns, values;
    ms_csr csr{};
};

// These read arrays of the library's. The second ends the test unless they are canonical.
Grid read_dense(Device &device, const ms_dense &dense);
Grid read_csr(Device &device, const ms_csr &csr, Where where = Where());

Grid download(ms_matrix *matrix, Where where = Where());
Grid download_csr(ms_matrix *matrix, IndexTypes types = {}, Where where = Where());

// The matrix has the grid's shape, type and bits, and if it is CSR the same entries.
void check_holds(ms_matrix *matrix, const Grid &expected, Where where = Where());

} // namespace ms_test
