// What is read besides matrices: names, words, statistics and selections.
#include "fuzz.h"

extern "C" {
#include "cli/selection/region.h"
}

#include <cstring>

namespace ms_fuzz {
namespace {

const Target names("names", [](std::string_view input) {
    save("names.txt", input);
    ms_names *list = nullptr;
    if (!attempt(ms_names_read, "names.txt", &list))
        return;
    check_names(list);
    const char *first = ms_names_get(list, 0);
    int64_t place = -1;
    if (first && attempt(ms_names_find, list, &first, 1, &place))
        require(place == 0, "a name is found in its place");
    ms_names_destroy(list);
});

const Target corpus("corpus", [](std::string_view input) {
    save("corpus.txt", input);
    auto options = ms_corpus_options();
    options.size = sizeof options;
    options.min_count = static_cast<int64_t>(1 + input.size() % 2);
    ms_corpus *read = nullptr;
    if (!attempt(ms_corpus_read, "corpus.txt", &options, &read))
        return;
    auto info = ms_corpus_info();
    info.size = sizeof info;
    require(attempt(ms_corpus_describe, read, &info), "a corpus can be described");
    check_names(info.vocabulary);
    for (int64_t k = 0; k < ms_names_count(info.vocabulary); k++)
        info.words -= info.counts[k];
    require(info.words == 0, "the counts add up");
    ms_corpus_destroy(read);
});

const Target vectors("vectors", [](std::string_view input) {
    for (const char *path : {"vectors.txt", "vectors.bin"}) {
        save(path, input);
        ms_matrix *matrix = nullptr;
        ms_names *words = nullptr;
        if (!attempt(ms_word_vectors_read, context(), path, nullptr, &matrix, &words))
            continue;
        check_names(words);
        const int64_t row = 0;
        ms_neighbor nearest{};
        if (ms_names_count(words) > 1)
            require(attempt(ms_word_vectors_neighbors, matrix, &row, 1, 1, &nearest) &&
                        nearest.row > 0,
                    "a word has a neighbour");
        ms_names_destroy(words);
        ms_matrix_destroy(matrix);
    }
});

// JSON has no word for what is not finite. Each value ends its line, and a string does with a
// quote.
bool has_only_numbers(const char *json) {
    return !std::strstr(json, "Infinity\n") && !std::strstr(json, "Infinity,\n") &&
           !std::strstr(json, "NaN\n") && !std::strstr(json, "NaN,\n");
}

void check_statistics(std::string_view input) {
    save("stats.txt", input);
    ms_stats *parts[2] = {}, *sum = nullptr;
    if (!attempt(ms_stats_read, "stats.txt", &parts[0]))
        return;
    parts[1] = parts[0];
    require(attempt(ms_stats_merge, parts, 2, &sum), "statistics can be merged");
    for (const auto style : {MS_STATS_TABLE, MS_STATS_REPORT, MS_STATS_JSON}) {
        char *texts[2] = {};
        attempt(ms_stats_render, parts[0], style, &texts[0]);
        attempt(ms_stats_compare, parts[0], sum, style, &texts[1]);
        for (char *text : texts) {
            require(!text || is_printable(text, L"\n"), "statistics are printable");
            require(!text || style != MS_STATS_JSON || has_only_numbers(text), "a dump is JSON");
            ms_stats_text_destroy(text);
        }
    }
    ms_stats_destroy(sum);
    ms_stats_destroy(parts[0]);
}

// One reader, whose two halves have their own seeds.
const Target dump("dump", check_statistics);
const Target systemds("systemds", check_statistics);

const input &named_table() {
    static const input table = [] {
        save("table.csv", ",a,b,7,kind,n\nx,1,2,3,a,1\ny,4,5,6,b,2\nx,7,8,9,c,3\n2,0,0,0,a,4\n");
        input opened{};
        auto options = ms_read_options();
        options.text_columns = "kind,n";
        const char *const path = "table.csv";
        const input_operands given{&path, 1, {}};
        require(attempt(input_open, &opened, &given, &options) &&
                    attempt(ms_file_load, opened.file, context(), &opened.matrix),
                "the table can be read");
        return opened;
    }();
    return table;
}

// The program makes its messages printable as it shows them, so these may hold any bytes.
void check_selection(const std::string &text, size_t variant, const char *readable) {
    const selection_options options{variant % 2 == 1, variant % 8 >= 6};
    selection_terms terms{};
    region selected{};
    ms_error error{};
    const auto stays_here = [&](const term &part) {
        return part.kind != TERM_FILE || std::strcmp(part.strings[0], readable) == 0;
    };
    if (selection_parse(text.c_str(), &terms, &error) == MS_OK && stays_here(terms.rows) &&
        stays_here(terms.cols) &&
        region_resolve(&terms, &named_table(), &options, &selected, &error) == MS_OK) {
        const ms_selection selection = region_selection(&selected);
        ms_matrix *slice = nullptr;
        require(attempt(ms_matrix_slice, named_table().matrix, &selection, nullptr, &slice),
                "a resolved selection lies inside the matrix");
        auto info = ms_matrix_info();
        info.size = sizeof info;
        require(attempt(ms_matrix_describe, slice, &info) && info.rows == selected.rows.count &&
                    info.cols == selected.cols.count,
                "the program and the library count alike");
        ms_matrix_destroy(slice);
    }
    region_free(&selected);
    selection_terms_free(&terms);
}

const Target selection("selection", [](std::string_view input) {
    const std::string text(input);
    check_selection(text, 0, "absent");
    check_selection(text, 1, "absent");
    term list{};
    ms_error error{};
    list_operand_parse(text.c_str(), &list, &error);
    term_free(&list);
});

const Target list("list", [](std::string_view input) {
    const std::string path = input.substr(0, 1) == "\x93" ? "list.npy" : "list.txt";
    save(path.c_str(), input);
    check_selection("@" + path, input.size(), path.c_str());
    check_selection(":,@" + path, input.size(), path.c_str());
});

} // namespace
} // namespace ms_fuzz
