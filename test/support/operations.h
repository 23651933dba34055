// Writes, as the library does them and as the oracle does.
#pragma once

#include "support/subject.h"

namespace ms_test {

// These change the subject's grid only if the call succeeds.
Outcome assign(Harness &harness, Subject &target, const Cut &cut, const Subject &source);
Outcome fill(Harness &harness, Subject &target, const Cut &cut, double value);

ms_scatter_options scatter_options(ms_scatter_op op = MS_SCATTER_ADD, bool repeatable = false);

// In f64 for floating types, so tests use values whose results are exact.
void scatter(Grid &table, const Indices &rows, const Grid &updates,
             const ms_scatter_options &options);

Outcome scatter(Harness &harness, Subject &table, const Indexer &indices, const Grid &updates,
                const ms_scatter_options &options = scatter_options(), Placement placement = {});

} // namespace ms_test
