// A script's arrays as the members of a zip file.
#include "fuzz.h"
#include "script.h"

#include <archive.h>
#include <archive_entry.h>

namespace ms_fuzz {
namespace {

std::string npy_of(const Array &array) {
    std::string header = "{'descr': '" + array.descr.substr(0, 16) +
                         "', 'fortran_order': " + (array.flagged ? "True" : "False") +
                         ", 'shape': (";
    for (const uint64_t length : array.shape)
        header += std::to_string(length) + ",";
    header += ")}\n";
    return std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) + '\0' + header +
           array.bytes();
}

const Target npz("npz", [](std::string_view input) {
    archive *zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_zip_set_compression_store(zip);
    require(archive_write_open_filename(zip, "a.npz") == ARCHIVE_OK, "the input can be saved");
    for (const Array &array : parse_script(input)) {
        if (!is_printable(array.name))
            continue; // libarchive would give up on the whole file
        const std::string npy = npy_of(array);
        archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, (array.name + ".npy").c_str());
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, static_cast<la_int64_t>(npy.size()));
        if (archive_write_header(zip, entry) == ARCHIVE_OK)
            archive_write_data(zip, npy.data(), npy.size());
        archive_entry_free(entry);
    }
    archive_write_free(zip);
    check_matrix_file("a.npz");
    check_matrix_file(input.size() % 4 ? "a.npz" : "a.npz:data", options_for(input));
});

} // namespace
} // namespace ms_fuzz
