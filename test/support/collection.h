// One matrix in several files: one of each format that holds tables, with its columns in an order
// of its own. Using it takes the reading threads, packed rows, names and tables all at once.
#pragma once

#include "support/epochs.h"

namespace ms_test {

class Collection {
public:
    // False in a build that has none of those formats.
    static bool is_built();

    // The files end with the object.
    Collection(Harness &harness, Random &random);
    Collection(const Collection &) = delete;
    ~Collection();

    Outcome open(ms_context *context, Matrix &matrix) const;

    // Adds the batches of a shuffled or a balanced epoch, up to the first call that fails.
    static Outcome take_epoch(ms_matrix *matrix, Random &random, std::vector<Batch> &batches);

    // Their cells, and their rows of the table.
    void check(const std::vector<Batch> &batches) const;

    // All three, where nothing may fail.
    void survey(ms_context *context, Random &random) const;

private:
    void write(Harness &harness, int64_t part) const;

    Grid grid_;
    std::string folder_;
    std::vector<std::string> paths_;
};

} // namespace ms_test
