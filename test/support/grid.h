// The oracle's matrix: every cell spelled out, and operations that are plain loops over them.
#pragma once

#include "support/calls.h"
#include "support/values.h"

namespace ms_test {

// In resolved indices: one on the device that is outside its axis.
inline constexpr int64_t nowhere = -1;

struct Grid {
    int64_t rows = 0, cols = 0;
    ms_dtype dtype = MS_F32;
    std::vector<Bits> cells;
    Bytes stored; // whether a CSR slice has an entry for the cell

    Grid() = default;
    Grid(int64_t row_count, int64_t col_count, ms_dtype type);

    // Stores the nonzero cells.
    Grid(std::initializer_list<Reals> values, ms_dtype type = MS_F32);

    Bits bits(int64_t row, int64_t col) const { return cells[row * cols + col]; }
    double value(int64_t row, int64_t col) const { return decode(bits(row, col), dtype); }
    bool has(int64_t row, int64_t col) const { return stored[row * cols + col]; }
    int64_t nnz() const;
    std::string shape() const;

    // Stores the cell, even if it is zero.
    void put(int64_t row, int64_t col, Bits cell);

    // Stores the cell unless it is zero.
    void set(int64_t row, int64_t col, double number);

    // What holding the rows as dense does to them.
    void forget_stored_zeros(int64_t first_row, int64_t end_row);
};

// Canonical CSR.
struct Entries {
    Indices offsets, columns;
    Bytes values;
};

// [[1,0,2,0,3], [0,0,0,0,0], [4,5,0,0,6], [0,7,0,8,0]]
Grid example(ms_dtype dtype = MS_F32);

Grid filled(int64_t rows, int64_t cols, ms_dtype dtype, double value);

// first, first + 1, ... end - 1
Indices span(int64_t first, int64_t end);

Entries entries_of(const Grid &grid);
Bytes pack(const Grid &grid);
Grid unpack(const void *values, int64_t rows, int64_t cols, ms_dtype dtype, int64_t row_stride);

// What `nowhere` reads: the NaN with every bit set, or 0.
Bits bad_index_cell(ms_dtype dtype);

Grid take(const Grid &grid, const Indices &rows, const Indices &cols);
Grid take_rows(const Grid &grid, int64_t first, int64_t end);
Grid cast(const Grid &grid, ms_dtype dtype);
Grid transpose(const Grid &grid);
void append_rows(Grid &grid, const Grid &more);

// The last of repeated indices wins, and no assigned zero is stored.
void assign(Grid &target, const Indices &rows, const Indices &cols, const Grid &source);

// The checks end the test at the first cell that differs.

// Bit for bit.
void check_same(const Grid &actual, const Grid &expected, Where where = Where());

// As numbers: a NaN equals any NaN, and 0 equals -0.
void check_equal(const Grid &actual, const Grid &expected, Where where = Where());

// `expected` and `slack` are f64. A cell may be off by its slack before it is cast.
void check_near(const Grid &actual, const Grid &expected, const Grid &slack, Where where = Where());

// The same cells are stored.
void check_pattern(const Grid &actual, const Grid &expected, Where where = Where());

} // namespace ms_test
