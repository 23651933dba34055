#include "support/epochs.h"

#include <algorithm>

namespace ms_test {

ms_batches_options shuffled(int64_t batch_rows, uint64_t seed) {
    auto options = sized<ms_batches_options>();
    options.batch_rows = batch_rows;
    options.shuffle = true;
    options.seed = seed;
    return options;
}

Batches batches_of(ms_matrix *matrix, const ms_batches_options &options,
                   const ms_selection *selection, const ms_slice_options *slicing, Where where) {
    Batches batches;
    call(ms_batches_create, matrix, selection, slicing, &options, batches.out()).ok(where);
    return batches;
}

ms_batches_info describe(const Batches &batches) {
    auto info = sized<ms_batches_info>();
    call(ms_batches_describe, batches, &info).ok();
    return info;
}

Outcome take_next(const Batches &batches, Batch &batch) {
    batch.rows.resize(describe(batches).batch_rows);
    Outcome outcome = call(ms_batches_next, batches, batch.matrix.out(), batch.rows.data());
    batch.rows.resize(batch.matrix.get() ? describe(batch.matrix).rows : 0);
    return outcome;
}

std::vector<Indices> take_rest(const Batches &batches, const std::function<void(Batch &)> &visit) {
    std::vector<Indices> rows;
    for (Batch batch; take_next(batches, batch).ok(), batch.matrix.get();) {
        rows.push_back(batch.rows);
        if (visit)
            visit(batch);
    }
    return rows;
}

Indices joined(const std::vector<Indices> &parts) {
    Indices whole;
    for (const Indices &part : parts)
        whole.insert(whole.end(), part.begin(), part.end());
    return whole;
}

Indices sorted(Indices indices) {
    std::sort(indices.begin(), indices.end());
    return indices;
}

} // namespace ms_test
