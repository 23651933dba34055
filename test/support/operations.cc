#include "support/operations.h"

#include <cmath>
#include <map>

namespace ms_test {
namespace {

Outcome note_assignment(Outcome outcome, Grid &target, const Cut &cut, const Grid &source) {
    if (outcome.status == MS_OK)
        assign(target, cut.rows.resolve(target.rows), cut.cols.resolve(target.cols), source);
    return outcome;
}

double combine(ms_scatter_op op, double a, double b) {
    switch (op) {
    case MS_SCATTER_ADD: return a + b;
    case MS_SCATTER_SUBTRACT: return a - b;
    case MS_SCATTER_MULTIPLY: return a * b;
    case MS_SCATTER_DIVIDE: return a / b;
    case MS_SCATTER_MIN: return std::isnan(a + b) ? a + b : std::min(a, b);
    case MS_SCATTER_MAX: return std::isnan(a + b) ? a + b : std::max(a, b);
    default: return b;
    }
}

// For integers, and for any value that is only moved.
Bits combine(ms_scatter_op op, Bits a, Bits b, ms_dtype dtype) {
    const bool less =
        dtype == MS_I64 ? int64_t(a) < int64_t(b) : decode(a, dtype) < decode(b, dtype);
    switch (op) {
    case MS_SCATTER_ADD: return truncate(a + b, dtype);
    case MS_SCATTER_SUBTRACT: return truncate(a - b, dtype);
    case MS_SCATTER_MULTIPLY: return truncate(a * b, dtype);
    case MS_SCATTER_MIN: return less ? a : b;
    case MS_SCATTER_MAX: return less ? b : a;
    default: return b;
    }
}

} // namespace

Outcome assign(Harness &harness, Subject &target, const Cut &cut, const Subject &source) {
    return note_assignment(call(ms_matrix_assign, target, Selection(harness, cut, target), source),
                           target.grid, cut, source.grid);
}

Outcome fill(Harness &harness, Subject &target, const Cut &cut, double value) {
    const Grid shape = take(target.grid, cut);
    return note_assignment(
        call(ms_matrix_fill, target, Selection(harness, cut, target), &value, MS_F64), target.grid,
        cut, filled(shape.rows, shape.cols, MS_F64, value));
}

ms_scatter_options scatter_options(ms_scatter_op op, bool repeatable) {
    auto options = sized<ms_scatter_options>();
    options.op = op;
    options.repeatable = repeatable;
    return options;
}

void scatter(Grid &table, const Indices &rows, const Grid &updates,
             const ms_scatter_options &options) {
    const bool moves = options.op == MS_SCATTER_SET && !options.scaled;
    std::map<int64_t, Reals> reals; // so that a row is rounded once
    for (int64_t k = 0; k < updates.rows; k++) {
        if (rows[k] == nowhere)
            continue;
        Bits *row = &table.cells[rows[k] * table.cols];
        Reals *wide = is_floating(table.dtype) && !moves ? &reals[rows[k]] : nullptr;
        for (int64_t j = 0; j < table.cols; j++) {
            if (!wide) {
                row[j] = combine(options.op, row[j], updates.bits(k, j), table.dtype);
                continue;
            }
            if (count_of(*wide) == j)
                wide->push_back(decode(row[j], table.dtype));
            (*wide)[j] = combine(options.op, (*wide)[j],
                                 updates.value(k, j) * (options.scaled ? options.factor : 1));
        }
    }
    for (const auto &[row, values] : reals)
        for (int64_t j = 0; j < table.cols; j++)
            table.set(row, j, values[j]);
    table.forget_stored_zeros(0, table.rows);
}

Outcome scatter(Harness &harness, Subject &table, const Indexer &indices, const Grid &updates,
                const ms_scatter_options &options, Placement placement) {
    Buffer items =
        index_buffer(harness.device(), indices.location, indices.items, indices.item_type);
    DenseBuffer values(harness.device(), updates, placement);
    Outcome outcome = call(ms_matrix_scatter, table, ptr(items.vector()), values.dense(), &options);
    items.poison_if_on_host();
    values.poison_if_on_host();
    if (outcome.status == MS_OK)
        scatter(table.grid, indices.resolve(table.grid.rows), updates, options);
    return outcome;
}

} // namespace ms_test
