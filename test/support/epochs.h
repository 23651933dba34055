// Taking minibatches, and noting their rows.
#pragma once

#include "support/subject.h"

#include <functional>

namespace ms_test {

using Batches = Handle<ms_batches, ms_batches_destroy>;

struct Batch {
    Matrix matrix; // NULL at the end of the epoch
    Indices rows;
};

ms_batches_options shuffled(int64_t batch_rows, uint64_t seed = 0);

Batches batches_of(ms_matrix *matrix, const ms_batches_options &options,
                   const ms_selection *selection = nullptr,
                   const ms_slice_options *slicing = nullptr, Where where = Where());

ms_batches_info describe(const Batches &batches);

Outcome take_next(const Batches &batches, Batch &batch);

// The rows of each batch that is left in the epoch.
std::vector<Indices> take_rest(const Batches &batches,
                               const std::function<void(Batch &)> &visit = {});

Indices joined(const std::vector<Indices> &parts);
Indices sorted(Indices indices);

} // namespace ms_test
