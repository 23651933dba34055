// Lists of names, and how they follow a matrix.
#include "support/fixture.h"
#include "support/subject.h"

extern "C" {
#include "axis/names.h"
}

namespace ms_test {
namespace {

using Names = Handle<ms_names, ms_names_destroy>;
using Strings = std::vector<std::string>;

Names names_of(const Strings &strings) {
    std::vector<const char *> pointers;
    for (const std::string &string : strings)
        pointers.push_back(string.c_str());
    Names names;
    call(ms_names_create, pointers.data(), pointers.size(), names.out()).ok();
    return names;
}

Strings numbered(const char *prefix, const Indices &numbers) {
    Strings strings;
    for (const int64_t number : numbers)
        strings.push_back(text(prefix, number));
    return strings;
}

Strings names_in(ms_matrix *matrix, ms_names_kind kind) {
    Names names;
    call(ms_matrix_names, matrix, kind, names.out()).ok();
    Strings strings;
    for (int64_t k = 0; k < ms_names_count(names); k++)
        strings.emplace_back(ms_names_get(names, k));
    return strings;
}

void name(ms_matrix *matrix, ms_names_kind kind, const Strings &strings) {
    call(ms_matrix_set_names, matrix, kind, names_of(strings)).ok();
}

// An unread list of "r0", "r1", ..., which notes how it is used.
struct Reader {
    int64_t names_read = 0, closes = 0;

    Names open(int64_t count) {
        const auto read = [](void *state, int64_t first, int64_t wanted, ms_names **names,
                             ms_error *) {
            static_cast<Reader *>(state)->names_read += wanted;
            *names = names_of(numbered("r", span(first, first + wanted))).release();
            return MS_OK;
        };
        Names names;
        call(ms_names_of_reader,
             ms_names_reader{read, [](void *state) { static_cast<Reader *>(state)->closes++; },
                             this},
             count, names.out())
            .ok();
        return names;
    }
};

using Naming = BackendTest;
ON_EVERY_BACKEND(Naming);

TEST_P(Naming, NamesFollowAnySlicesOfSlices) {
    for_each_seed(60, [&](Random &random) {
        Reader reader;
        Indices rows = span(0, 300), cols = span(0, 40);
        Matrix matrix = slice(*this, make(*this, Grid(300, 40, MS_U8), Form::csr), {}, MS_CSR);
        call(ms_matrix_set_names, matrix, MS_ROW_NAMES, reader.open(300)).ok();
        name(matrix, MS_COLUMN_NAMES, numbered("c", cols));
        const auto narrow = [](Indices &all, const Indexer &indexer) {
            Indices kept;
            for (const int64_t place : indexer.resolve(count_of(all)))
                kept.push_back(all[place]);
            all = kept;
        };
        for (int step = 0; step < 3 && !rows.empty() && !cols.empty(); step++) {
            Cut cut{random_indexer(random, count_of(rows), 200),
                    random_indexer(random, count_of(cols), 50)};
            cut.rows.location = cut.cols.location = MS_HOST;
            matrix = slice(*this, matrix, cut, random.one_of({MS_DENSE, MS_CSR}));
            narrow(rows, cut.rows);
            narrow(cols, cut.cols);
            EXPECT_EQ(reader.closes, 1);
            EXPECT_EQ(names_in(matrix, MS_ROW_NAMES), numbered("r", rows));
            EXPECT_EQ(names_in(matrix, MS_COLUMN_NAMES), numbered("c", cols));
        }
    });
}

TEST_P(Naming, AFewRowsReadAFewNamesAndManyReadThemOnce) {
    Reader reader;
    const Subject subject = make(*this, Grid(8000, 1, MS_U8), Form::dense);
    call(ms_matrix_set_names, subject, MS_ROW_NAMES, reader.open(8000)).ok();
    EXPECT_EQ(names_in(slice(*this, subject, {list({4003, 4000})}, MS_DENSE), MS_ROW_NAMES),
              (Strings{"r4003", "r4000"}));
    EXPECT_EQ(reader.names_read, 4);
    for (int round = 0; round < 50; round++)
        slice(*this, subject, {range(100, 300)}, MS_DENSE);
    EXPECT_LE(reader.names_read, 9000);
    EXPECT_EQ(reader.closes, 1);
}

TEST_P(Naming, AStackAlignsColumnsOrRefuses) {
    for (const Form form : all_forms) {
        const Subject first = make(*this, Grid({{1, 2, 3}}), Form::dense),
                      second = make(*this, Grid({{30, 10, 20}}), form);
        name(first, MS_COLUMN_NAMES, {"a", "b", "c"});
        name(second, MS_COLUMN_NAMES, {"c", "a", "b"});
        const Matrix both = stack({first, second});
        check_same(download(both), Grid({{1, 2, 3}, {10, 20, 30}}));
        EXPECT_EQ(names_in(both, MS_COLUMN_NAMES), (Strings{"a", "b", "c"}));

        Matrix refused;
        ms_matrix *const parts[] = {first, second};
        name(second, MS_COLUMN_NAMES, {"c", "a", "x"});
        call(ms_matrix_stack, parts, 2, refused.out())
            .fails(MS_ERROR_SHAPE, {"part 1", "'b' is missing"});
        name(second, MS_COLUMN_NAMES, {"c", "a", "a"});
        call(ms_matrix_stack, parts, 2, refused.out()).fails(MS_ERROR_SHAPE, {"'a' is repeated"});
    }
}

} // namespace
} // namespace ms_test
