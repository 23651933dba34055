// Random sequences of operations under tiny budgets, and with failures, against the oracle.
#include "support/fixture.h"
#include "support/operations.h"

namespace ms_test {
namespace {

// A few matrices of one width, and operations that turn them into one another.
class Population {
public:
    Population(Rig &rig, Random &random, int64_t most_rows) : rig_(rig) {
        const int64_t cols = random.one_of({3, 40, 130});
        for (int k = 0; k < 4; k++)
            subjects_.push_back(std::make_unique<Subject>(
                make(rig,
                     uneven_grid(random, random.between(most_rows / 4, most_rows), cols, MS_F32,
                                 Values::counts),
                     random.one_of({Form::dense, Form::csr, random.one_of(all_forms)}))));
    }

    // The oracle follows only if the operation succeeds.
    Outcome step(Random &random) {
        Subject &subject = *subjects_.at(random.below(count_of(subjects_)));
        Cut cut = random_cut(random, subject.grid);
        cut.rows.prepare = cut.cols.prepare = false;
        switch (random.below(10)) {
        case 0: return fill(rig_, subject, cut, random.one_of({0.0, 3.0}));
        case 1: return copy_rows(subject, *subjects_.at(random.below(count_of(subjects_))), random);
        case 2: return add_rows(subject, random);
        case 3: return call(ms_matrix_evict, subject);
        case 4: return call(ms_matrix_prefetch, subject, nullptr);
        case 5: return transposed(subject);
        case 6: return call(ms_context_trim, rig_.context());
        default: return sliced(subject, cut, random.one_of({MS_DENSE, MS_CSR}));
        }
    }

    // Results are checked late, so that they too are evicted, and checks meet no failure.
    void check() {
        for (const auto &subject : subjects_)
            check_holds(*subject, subject->grid);
        for (const auto &[matrix, grid] : std::exchange(results_, {}))
            check_holds(matrix, grid);
    }

private:
    Outcome keep(Outcome outcome, Matrix &result, Grid expected) {
        if (outcome.status == MS_OK)
            results_.emplace_back(std::move(result), std::move(expected));
        return outcome;
    }

    Outcome sliced(const Subject &subject, const Cut &cut, ms_layout layout) {
        auto options = sized<ms_slice_options>();
        options.layout = layout;
        Matrix result;
        return keep(
            call(ms_matrix_slice, subject, Selection(rig_, cut, subject), &options, result.out()),
            result, take(subject.grid, cut));
    }

    Outcome transposed(const Subject &subject) {
        Matrix result;
        return keep(call(ms_matrix_transpose, subject, result.out()), result,
                    transpose(subject.grid));
    }

    Outcome copy_rows(Subject &target, const Subject &source, Random &random) {
        Indices rows(source.grid.rows);
        for (int64_t &row : rows)
            row = random.below(target.grid.rows);
        return assign(rig_, target, {list(rows, random.location())}, source);
    }

    Outcome add_rows(Subject &table, Random &random) {
        if (describe(table).layout != MS_DENSE)
            return sliced(table, {}, MS_DENSE);
        const Indices rows = random_indices(random, table.grid.rows, 200);
        return scatter(
            rig_, table, list(rows, random.location()),
            uniform_grid(random, count_of(rows), table.grid.cols, MS_F32, 0.5, Values::counts),
            scatter_options(MS_SCATTER_ADD, random.chance(0.5)), {random.location()});
    }

    Rig &rig_;
    std::vector<std::unique_ptr<Subject>> subjects_;
    std::vector<std::pair<Matrix, Grid>> results_;
};

int64_t restart_tightly(Rig &rig, Random &random) {
    auto options = sized<ms_context_options>();
    options.budget_bytes = random.one_of({4, 24, 100}) * KiB;
    options.block_bytes = random.one_of({2, 6}) * KiB;
    options.eviction = static_cast<ms_eviction_policy>(random.below(4));
    rig.restart(options);
    return options.budget_bytes;
}

using Sequences = BackendTest;
ON_EVERY_BACKEND(Sequences);

TEST_P(Sequences, TinyBudgetsChangeNoResult) {
    for_each_seed(24, [&](Random &random) {
        const int64_t budget_bytes = restart_tightly(*this, random);
        {
            Population population(*this, random, 100);
            for (int step = 1; step <= 30; step++) {
                population.step(random).ok();
                if (step % 10 == 0)
                    population.check();
            }
        }
        call(ms_context_trim, context()).ok();
        EXPECT_LE(totals(context()).peak_bytes, budget_bytes);
        EXPECT_EQ(totals(context()).current_bytes, 0);
    });
}

using Failures = BackendTest;
ON_BACKENDS(Failures, Backend::simulated);

TEST_P(Failures, OfTheNthAllocationOrCopyLeaveEveryMatrixIntact) {
    int64_t refusals = 0;
    for_each_seed(60, [&](Random &seed) {
        const auto countdown = seed.one_of({&Mishaps::failing_allocation, &Mishaps::failing_copy});
        for (int64_t n = 1;; n++) {
            SCOPED_TRACE(text("failure ", n));
            Random random = seed;
            restart_tightly(*this, random);
            Population population(*this, random, 24);
            for (int step = 0; step < 3; step++)
                population.step(random).ok();
            device().mishaps().*countdown = n;
            refusals += population.step(random).status != MS_OK;
            const bool struck = std::exchange(device().mishaps(), {}).struck;
            population.check();
            population.step(random).ok();
            population.check();
            if (!struck)
                break;
        }
    });
    EXPECT_GT(refusals, 0);
}

TEST_P(Failures, ToLockPagesFallBackToStaging) {
    restart(64 * KiB, 4 * KiB);
    device().mishaps().refuse_page_locks = true;
    Random random(1);
    const Subject subject = make(*this, uniform_grid(random, 900, 100, MS_F32, 0.5), Form::csr);
    check_slice_into(*this, subject, {});
    check_slice_into(*this, subject, {list(random_indices(random, 900, 300), MS_DEVICE)});
}

TEST_P(Failures, FromAnotherUserOfTheCardAreMetByEviction) {
    restart(MiB, 8 * KiB);
    Subject first = make(*this, filled(64, 256, MS_F32, 1), Form::dense);
    const Subject second = make(*this, filled(64, 256, MS_F32, 2), Form::dense);
    fill(*this, first, {all(), single(0)}, 5).ok();
    device().mishaps().capacity_bytes = 80 * KiB;
    call(ms_matrix_pin, second).ok();
    EXPECT_EQ(counter(context(), MS_COUNTER_PRESSURE_EVICTIONS).bytes, 48 * KiB);
    call(ms_matrix_pin, first).fails(MS_ERROR_MEMORY, {"another user"});
    check_holds(first, first.grid);
}

} // namespace
} // namespace ms_test
