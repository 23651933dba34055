// The stream of a .matslice file, which is given the right checksums, as a forger would.
#include "fuzz.h"

#include <libdeflate.h>

namespace ms_fuzz {
namespace {

const Target matslice("matslice", [](std::string_view input) {
    constexpr size_t payload_bytes = 1020;
    std::string file;
    for (size_t at = 0; at < input.size(); at += payload_bytes) {
        const std::string_view payload = input.substr(at, payload_bytes);
        const uint32_t sum =
            libdeflate_crc32(uint32_t(at / payload_bytes), payload.data(), payload.size());
        file.append(payload).append(reinterpret_cast<const char *>(&sum), sizeof sum);
    }
    save("a.matslice", file);
    check_matrix_file("a.matslice");
    check_matrix_file("a.matslice", options_for(input));
});

} // namespace
} // namespace ms_fuzz
