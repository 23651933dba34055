// Writes, as the library does them and as the oracle does.
#ifndef MS_TEST_OPERATIONS_H
#define MS_TEST_OPERATIONS_H

#include "support/subject.h"

namespace ms_test {

// These change the subject's grid only if the call succeeds.
Outcome assign(Rig &rig, Subject &target, const Cut &cut, const Subject &source);
Outcome fill(Rig &rig, Subject &target, const Cut &cut, double value);

ms_scatter_options scatter_options(ms_scatter_op op = MS_SCATTER_ADD, bool repeatable = false);

// In f64 for floating types, so tests use values whose results are exact.
void scatter(Grid &table, const Indices &rows, const Grid &updates,
             const ms_scatter_options &options);

Outcome scatter(Rig &rig, Subject &table, const Pick &indices, const Grid &updates,
                const ms_scatter_options &options = scatter_options(), Placement placement = {});

} // namespace ms_test

#endif
