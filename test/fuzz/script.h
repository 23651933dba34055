// Random bytes seldom get past a checksum, and would test the container's library instead of us. So
// the input of those targets is a script, from which they build a sound container of unsound
// arrays:
//
//     X/indptr <i4 3 0 1 2      a name, NumPy's type, the shape, and the values
//     data <f8 2x2F 1 2 3 4     F is Fortran's order, or in HDF5 chunks
//     format |S3 - csr          no axes
//
// Too few values make an array that claims more than it holds.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ms_fuzz {

struct Array {
    std::string name, descr;
    char kind = 0;
    size_t item_bytes = 0; // 1 to 16
    std::vector<uint64_t> shape;
    bool flagged = false; // with F
    std::vector<std::string> words;

    std::string bytes() const; // of the values, little-endian
};

std::vector<Array> parse_script(std::string_view script);

} // namespace ms_fuzz
