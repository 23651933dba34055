// A matrix under test beside its oracle, in each of the forms that a matrix can take.
#pragma once

#include "support/selections.h"

namespace ms_test {

enum class Form {
    dense,
    csr,
    dense_stack, // up to 13 parts, some of them empty
    csr_stack,
    mixed_stack,
    dense_on_device, // borrowed, misaligned and with gaps
    dense_on_host,
    csr_on_device,
    csr_on_host,
    dense_source,
    csr_source,
    dense_by_column, // a transposed source
    csr_by_column,
    packed,
    packed_stack, // of packed and CSR parts
    packed_mixed, // of packed, CSR and dense parts
};

inline constexpr std::array plain_forms{Form::dense, Form::csr, Form::packed};
inline constexpr std::array dense_forms{Form::dense,           Form::dense_stack,
                                        Form::dense_on_device, Form::dense_on_host,
                                        Form::dense_source,    Form::dense_by_column};
inline constexpr std::array csr_forms{Form::csr,         Form::csr_stack,   Form::csr_on_device,
                                      Form::csr_on_host, Form::csr_source,  Form::csr_by_column,
                                      Form::packed,      Form::packed_stack};
inline constexpr std::array all_forms{
    Form::dense,         Form::csr,           Form::dense_stack,
    Form::csr_stack,     Form::mixed_stack,   Form::dense_on_device,
    Form::dense_on_host, Form::csr_on_device, Form::csr_on_host,
    Form::dense_source,  Form::csr_source,    Form::dense_by_column,
    Form::csr_by_column, Form::packed,        Form::packed_stack,
    Form::packed_mixed};

// A row source over a grid, which notes how it is used.
struct GridSource {
    GridSource(const Grid &grid, ms_layout layout);
    GridSource(Shape shape, ms_dtype dtype, Entries rows);
    GridSource(const GridSource &) = delete;

    Entries entries; // of dense rows, only the values
    ms_row_source source = sized<ms_row_source>();
    int64_t rows_read = 0, closes = 0;
    int64_t failing_row = nowhere; // a read that includes it fails with MS_ERROR_IO
};

struct Subject {
    Grid grid;
    std::string origin;

    // What the matrix borrows or reads. These come first, so that they outlive it.
    DenseBuffer dense;
    CsrBuffers csr;
    std::unique_ptr<GridSource> source;

    Matrix matrix;

    operator ms_matrix *() const { return matrix; }
    std::string name() const;
};

Subject make(Harness &harness, const Grid &grid, Form form);

// Restarts the harness with blocks that cut the grid into one, a few or dozens, and sometimes with
// a budget that holds only some of them.
void restart_with_random_blocks(Harness &harness, Random &random, const Grid &grid);

// Restarts the harness likewise, and makes an uneven grid of any shape and form; CSR more often.
Subject random_subject(Harness &harness, Random &random, ms_dtype dtype, Values values,
                       int64_t cells, int64_t widest = 100'000);

// The same for a CSR matrix whose rows have hundreds or thousands of entries, as counts do.
Subject long_rows(Harness &harness, Random &random, ms_dtype dtype, Values values);

Matrix stack(const std::vector<ms_matrix *> &parts, Where where = Where());

Matrix slice(Harness &harness, ms_matrix *matrix, const Cut &cut, ms_layout layout,
             Where where = Where());

// These compare a plain slice with the oracle's: one into a buffer, and one into a new matrix.
void check_slice_into(Harness &harness, const Subject &subject, const Cut &cut,
                      Placement placement = {}, Where where = Where());
void check_slice(Harness &harness, const Subject &subject, const Cut &cut, ms_layout layout,
                 Where where = Where());

} // namespace ms_test
