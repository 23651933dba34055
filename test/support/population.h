// A few matrices of one width, and random operations that turn them into one another.
#pragma once

#include "support/subject.h"

namespace ms_test {

class Population {
public:
    Population(Harness &harness, Random &random, int64_t most_rows);

    // The oracle follows only if the operation succeeds.
    Outcome step(Random &random);

    // Results are checked late, so that they too are evicted, and checks meet no failure.
    void check();

    // Steps that must succeed, with a check after every so many.
    void run(Random &random, int64_t steps, int64_t steps_per_check = 10);

private:
    Outcome keep(Outcome outcome, Matrix &result, Grid expected);
    Outcome sliced(const Subject &subject, const Cut &cut, ms_layout layout);
    Outcome transposed(const Subject &subject);
    Outcome copy_rows(Subject &target, const Subject &source, Random &random);
    Outcome add_rows(Subject &table, Random &random);

    Harness &harness_;
    std::vector<std::unique_ptr<Subject>> subjects_;
    std::vector<std::pair<Matrix, Grid>> results_;
};

// Restarts the harness with a budget of a few blocks, which it returns, and any policy.
int64_t restart_tightly(Harness &harness, Random &random);

} // namespace ms_test
