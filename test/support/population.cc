#include "support/population.h"

#include "support/operations.h"
#include "support/packing.h"

namespace ms_test {

Population::Population(Harness &harness, Random &random, int64_t most_rows) : harness_(harness) {
    const int64_t cols = random.one_of({3, 40, 130});
    for (int k = 0; k < 4; k++)
        subjects_.push_back(std::make_unique<Subject>(
            make(harness,
                 uneven_grid(random, random.between(most_rows / 4, most_rows), cols, MS_F32,
                             Values::counts),
                 random.one_of({Form::dense, Form::csr, random.one_of(all_forms)}))));
}

Outcome Population::step(Random &random) {
    Subject &subject = *subjects_.at(random.below(count_of(subjects_)));
    Cut cut = random_cut(random, subject.grid);
    cut.rows.prepare = cut.cols.prepare = false;
    switch (random.below(11)) {
    case 0: return fill(harness_, subject, cut, random.one_of({0.0, 3.0}));
    case 1: return copy_rows(subject, *subjects_.at(random.below(count_of(subjects_))), random);
    case 2: return add_rows(subject, random);
    case 3: return call(ms_matrix_evict, subject);
    case 4: return call(ms_matrix_prefetch, subject, nullptr);
    case 5: return transposed(subject);
    case 6: return call(ms_context_trim, harness_.context());
    case 7: return call(pack_always, subject);
    default: return sliced(subject, cut, random.one_of({MS_DENSE, MS_CSR}));
    }
}

void Population::check() {
    for (const auto &subject : subjects_)
        check_holds(*subject, subject->grid);
    for (const auto &[matrix, grid] : std::exchange(results_, {}))
        check_holds(matrix, grid);
}

void Population::run(Random &random, int64_t steps, int64_t steps_per_check) {
    for (int64_t done = 1; done <= steps; done++) {
        step(random).ok();
        if (done % steps_per_check == 0 || done == steps)
            check();
    }
}

Outcome Population::keep(Outcome outcome, Matrix &result, Grid expected) {
    if (outcome.status == MS_OK)
        results_.emplace_back(std::move(result), std::move(expected));
    return outcome;
}

Outcome Population::sliced(const Subject &subject, const Cut &cut, ms_layout layout) {
    auto options = sized<ms_slice_options>();
    options.layout = layout;
    Matrix result;
    return keep(
        call(ms_matrix_slice, subject, Selection(harness_, cut, subject), &options, result.out()),
        result, take(subject.grid, cut));
}

Outcome Population::transposed(const Subject &subject) {
    Matrix result;
    return keep(call(ms_matrix_transpose, subject, result.out()), result, transpose(subject.grid));
}

Outcome Population::copy_rows(Subject &target, const Subject &source, Random &random) {
    Indices rows(source.grid.rows);
    for (int64_t &row : rows)
        row = random.below(target.grid.rows);
    return assign(harness_, target, {list(rows, random.location())}, source);
}

Outcome Population::add_rows(Subject &table, Random &random) {
    if (describe(table).layout != MS_DENSE)
        return sliced(table, {}, MS_DENSE);
    const Indices rows = random_indices(random, table.grid.rows, 200);
    return scatter(
        harness_, table, list(rows, random.location()),
        uniform_grid(random, count_of(rows), table.grid.cols, MS_F32, 0.5, Values::counts),
        scatter_options(MS_SCATTER_ADD, random.chance(0.5)), {random.location()});
}

int64_t restart_tightly(Harness &harness, Random &random) {
    auto options = sized<ms_context_options>();
    options.budget_bytes = random.one_of({4, 24, 100}) * KiB;
    options.block_bytes = random.one_of({2, 6}) * KiB;
    options.eviction = static_cast<ms_eviction_policy>(random.below(4));
    harness.restart(options);
    return options.budget_bytes;
}

} // namespace ms_test
