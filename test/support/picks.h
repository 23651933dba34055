// Selections, as the oracle resolves them and as the library takes them.
#ifndef MS_TEST_PICKS_H
#define MS_TEST_PICKS_H

#include "support/rig.h"

namespace ms_test {

// The choice along one axis. By default everything.
struct Pick {
    ms_selector_kind kind = MS_SELECT_ALL;
    int64_t start = 0, stop = 0, step = 1;
    Indices items{};
    ms_dtype item_type = MS_I64;
    ms_location location = MS_HOST;
    bool prepare = false;

    Pick prepared() const;

    // An index outside the axis becomes `nowhere`.
    Indices resolve(int64_t length) const;

    std::string name() const;
};

Pick all();
Pick range(int64_t start, int64_t stop, int64_t step = 1);
Pick single(int64_t index);
Pick list(const Indices &indices, ms_location location = MS_HOST, ms_dtype dtype = MS_I64);
Pick mask(const Indices &flags, ms_location location = MS_HOST);

// A range with step 1.
Pick random_window(Random &random, int64_t length);

// At most `longest` indices: sorted, shuffled or crowded, with repeats and negatives.
Indices random_indices(Random &random, int64_t length, int64_t longest);

// One of each way to choose, with random contents. Lists have at most `longest` indices.
std::vector<Pick> every_pick(Random &random, int64_t length, int64_t longest);

// Any of them, sometimes prepared.
Pick random_pick(Random &random, int64_t length, int64_t longest);

struct Cut {
    Pick rows{}, cols{};

    std::string name() const { return text("[", rows.name(), ", ", cols.name(), "]"); }
};

// The result has at most about four times the grid's cells.
Cut random_cut(Random &random, const Grid &grid);

Grid take(const Grid &grid, const Cut &cut);

// A pick with its items in the caller's memory.
struct Selector {
    Selector(Rig &rig, const Pick &pick, int64_t length);

    Buffer items;
    Prepared prepared;
    ms_selector selector{};
};

class Selection {
public:
    Selection(Rig &rig, const Cut &cut, ms_matrix *matrix);

    operator const ms_selection *() const { return &selection_; }
    void spoil_host_items();

    Selector rows, cols;

private:
    ms_selection selection_;
};

} // namespace ms_test

#endif
