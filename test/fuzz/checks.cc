#include "fuzz.h"

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <fstream>
#include <optional>
#include <utility>
#include <vector>

namespace ms_fuzz {
namespace {

// Longer axes are within the limits, but would leave time for few inputs.
constexpr int64_t most_rows = 1 << 12, most_cells = 1 << 16;

// By the C library, so that it shares no fault with ours.
std::optional<std::wstring> decode(std::string_view text) {
    static const bool utf8 = std::setlocale(LC_CTYPE, "C.UTF-8");
    require(utf8, "the locale C.UTF-8 exists");
    std::wstring codes;
    std::mbstate_t state{};
    for (wchar_t code = 0; !text.empty(); codes += code) {
        const size_t bytes = std::mbrtowc(&code, text.data(), text.size(), &state);
        if (bytes == 0 || bytes > text.size() || code > 0x10ffff)
            return std::nullopt;
        text.remove_prefix(bytes);
    }
    return codes;
}

void check_warning(void *, const char *message) {
    require(is_printable(message), "a warning is one printable line");
}

void check_entries(ms_matrix *matrix) {
    auto options = ms_slice_options();
    options.size = sizeof options;
    options.layout = MS_CSR;
    ms_matrix *sparse = nullptr;
    if (!attempt(ms_matrix_slice, matrix, nullptr, &options, &sparse))
        return; // a lazy matrix meets bad data only now

    auto info = ms_matrix_info();
    info.size = sizeof info;
    require(attempt(ms_matrix_describe, sparse, &info), "a matrix can be described");
    std::vector<int64_t> offsets(info.rows + 1), columns(info.nnz + 1), values(info.nnz + 1);
    ms_csr csr{info.rows, info.cols, info.nnz,       info.dtype,     MS_HOST,
               MS_I64,    MS_I64,    offsets.data(), columns.data(), values.data()};
    require(attempt(ms_matrix_download_csr, sparse, &csr), "a slice can be downloaded");
    for (int64_t row = 0; row < info.rows; row++)
        for (int64_t k = offsets[row], last = -1; k < offsets[row + 1]; last = columns[k++])
            require(columns[k] > last && columns[k] < info.cols, "CSR is canonical");
    ms_matrix_destroy(sparse);
}

void check_table(ms_matrix *matrix, ms_names_kind axis) {
    ms_table *table = nullptr;
    require(attempt(ms_matrix_table, matrix, axis, &table), "a matrix gives its table");
    const ms_names *titles = ms_table_titles(table);
    check_names(titles);
    for (int64_t k = 0; k < ms_names_count(titles); k++) {
        ms_column *column = nullptr;
        ms_names *items = nullptr;
        if (attempt(ms_table_column, table, ms_names_get(titles, k), &column) &&
            attempt(ms_column_to_names, column, &items))
            check_names(items);
        ms_names_destroy(items);
        ms_column_destroy(column);
    }
    ms_table_destroy(table);
}

} // namespace

void require(bool holds, const char *promise) {
    if (holds)
        return;
    (void)std::printf("broken promise: %s\n", promise); // the fuzzer closes standard error
    (void)std::fflush(stdout);
    std::abort();
}

bool is_printable(std::string_view text, std::wstring_view allowed) {
    const auto codes = decode(text);
    return codes && std::all_of(codes->begin(), codes->end(), [&](wchar_t code) {
               return (code >= ' ' && code < 0x7f) || code >= 0xa0 ||
                      allowed.find(code) != std::wstring_view::npos;
           });
}

bool succeeded(ms_status status, const ms_error &error) {
    require(status == MS_OK || (*error.message && is_printable(error.message)),
            "a failure has a message of one printable line");
    return status == MS_OK;
}

void check_names(const ms_names *names) {
    for (int64_t k = 0; k < ms_names_count(names); k++)
        require(decode(ms_names_get(names, k)).has_value(), "names are UTF-8");
}

ms_context *context() {
    static ms_context *const shared = [] {
        auto options = ms_context_options();
        options.size = sizeof options;
        options.backend = MS_BACKEND_CPU;
        options.host_budget_bytes = 64 << 20;
        options.block_bytes = 4 << 10;
        ms_context *made = nullptr;
        require(attempt(ms_context_create, &options, &made), "a context starts");
        return made;
    }();
    return shared;
}

void save(const char *path, std::string_view bytes) {
    std::ofstream file(path, std::ios::binary);
    require((file << bytes).flush().good(), "the input can be saved");
}

ms_read_options options_for(std::string_view input) {
    size_t bits = input.size() * 0x9e3779b97f4a7c15U >> 32;
    const auto take = [&](size_t choices) { return std::exchange(bits, bits / choices) % choices; };
    auto options = ms_read_options();
    options.transpose = take(2);
    options.dtype = take(2) ? static_cast<ms_dtype>(take(MS_U8 + 1)) : MS_DTYPE_DEFAULT;
    options.base = static_cast<ms_index_base>(take(3));
    options.cols = take(4) ? 0 : 7;
    options.header = static_cast<ms_choice>(take(3));
    options.row_names = static_cast<ms_choice>(take(3));
    options.separator = "\0\0\0,; \t"[take(7)];
    options.decimal = "\0\0.,"[take(4)];
    options.skip_rows = take(4) ? 0 : 1;
    options.text_columns = take(8) ? nullptr : "2";
    options.bipartite = take(8) == 0;
    return options;
}

void check_matrix_file(const char *path, ms_read_options options) {
    options.size = sizeof options;
    options.observer.warn = check_warning;
    ms_file *file = nullptr;
    if (!attempt(ms_file_open, path, &options, &file))
        return;
    auto info = ms_file_info();
    info.size = sizeof info;
    require(attempt(ms_file_describe, file, &info), "an open file can be described");

    const bool small = info.rows <= most_rows &&
                       (info.layout == MS_CSR || std::max(info.rows, 1L) * info.cols <= most_cells);
    ms_matrix *matrix = nullptr;
    if (small && attempt(ms_file_load, file, context(), &matrix)) {
        check_entries(matrix);
        check_table(matrix, MS_ROW_NAMES);
        check_table(matrix, MS_COLUMN_NAMES);
        for (const auto kind : {MS_ROW_NAMES, MS_COLUMN_NAMES, MS_LABELS, MS_QUERY_IDS}) {
            const ms_names *names = nullptr;
            if (attempt(ms_file_names, file, kind, &names))
                check_names(names);
        }
    }
    ms_matrix_destroy(matrix);
    ms_file_close(file);
}

} // namespace ms_fuzz
