// The files of a Zarr store or of 10x's folder. Each is a line with @ and its key, and then its
// bytes.
#include "fuzz.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace ms_fuzz {
namespace {

bool stays_inside(std::string_view key) {
    return !key.empty() && key.size() < 60 && key.find("..") == key.npos &&
           std::all_of(key.begin(), key.end(), [](char c) { return c >= '.' && c <= 'z'; });
}

void save_files(const std::string &folder, std::string_view input) {
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    while (!input.empty()) {
        const std::string_view file = input.substr(0, input.find("\n@"));
        input.remove_prefix(std::min(file.size() + 1, input.size()));
        const size_t end = file.find('\n');
        if (end == file.npos || end == 0 || !stays_inside(file.substr(1, end - 1)))
            continue;
        const std::filesystem::path path = folder + "/" + std::string(file.substr(1, end - 1));
        std::error_code taken; // a file may have the name of a folder that another needs
        std::filesystem::create_directories(path.parent_path(), taken);
        std::ofstream(path, std::ios::binary) << file.substr(end + 1);
    }
}

const Target zarr("zarr", [](std::string_view input) {
    save_files("a.zarr", input);
    check_matrix_file("a.zarr");
    check_matrix_file(input.size() % 4 ? "a.zarr" : "a.zarr:X/data", options_for(input));
});

const Target tenx("tenx", [](std::string_view input) {
    save_files("run", input);
    check_matrix_file("run", options_for(input));
});

} // namespace
} // namespace ms_fuzz
