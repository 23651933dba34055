// What the fuzz targets share. A target takes any bytes, and aborts if a promise is broken.
#pragma once

#include <matslice/matslice.h>

#include <string>
#include <string_view>

namespace ms_fuzz {

// A static one of these makes a target known. Its seeds are in seeds/NAME.
struct Target {
    Target(const char *name, void (*run)(std::string_view input));
};

void require(bool holds, const char *promise);

// Whether the call succeeded. If not, its message must be one line of printable UTF-8.
bool succeeded(ms_status status, const ms_error &error);

template <class Function, class... Arguments>
bool attempt(Function function, Arguments... arguments) {
    ms_error error{};
    return succeeded(function(arguments..., &error), error);
}

// Valid UTF-8, with no control characters but those that are allowed.
bool is_printable(std::string_view text, std::wstring_view allowed = L"");
void check_names(const ms_names *names);

// On the CPU, with small blocks and a small budget.
ms_context *context();

// The program runs in an empty folder of its own.
void save(const char *path, std::string_view bytes);

// Reads the file in every way that a caller can.
void check_matrix_file(const char *path, ms_read_options options = {});

// Options that follow from the input's length, so that a seed is an ordinary file.
ms_read_options options_for(std::string_view input);

} // namespace ms_fuzz
