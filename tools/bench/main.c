/* Runs the cases and prints one line of JSON for each. bench.py adds the peers and makes the
 * table. */
#include "bench/color.h"
#include "bench/measure.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: matslice-bench [--scale SHARE] [--cpu] [--once] [CASE|GROUP]...\n"
    "  --scale  shrink the long axes of every case\n"
    "  --cpu    run the GPU's cases on the CPU\n"
    "  --once   only check each case, for a profiler to watch\n";

/* Cases that share a matrix run together, since making it takes longer than they do. */
typedef struct {
    const bench_case *loaded_for;
    host_matrix data;
    ms_matrix *matrix;
} subject;

static void print_axis(const char *name, const axis_recipe *recipe, const axis *along) {
    static const char *const kinds[] = {"range",  "range", "shuffled", "uniform", "zipf",    "hot",
                                        "sorted", "same",  "mask",     "listed",  "unsorted"};
    printf("\"%s\": {\"kind\": \"%s\", \"start\": %" PRId64 ", \"step\": %" PRId64
           ", \"count\": %" PRId64 ", \"hot\": %" PRId64 "}, ",
           name, kinds[recipe->kind], along->list ? recipe->start : along->start, along->step,
           along->count, recipe->hot);
}

static void print_record(const trial *self, const char *device, const timings *times) {
    static const char *const operations[] = {"slice",    "slice_csr", "normalise",
                                             "multiply", "scatter",   "log"};
    static const char *const baselines[] = {"floor", "floor",   "upload", "gather", "prototype",
                                            "limit", "untimed", "arrays", "torch"};
    const bench_case *spec = self->spec;
    const matrix_recipe *matrix = &spec->matrix;
    printf("{\"case\": \"%s\", \"group\": \"%s\", \"device\": \"%s\", \"baseline\": \"%s\", "
           "\"must\": %g, ",
           spec->name, spec->group, device, baselines[spec->baseline], spec->must);
    printf("\"time_us\": %.3f, \"device_us\": %.3f, \"wall_us\": %.3f, \"baseline_us\": %.3f, "
           "\"per_row_us\": %.3f, \"cusparse_us\": %.3f, \"launch_us\": %.3f, ",
           times->time_us, times->device_us, times->wall_us, times->baseline_us, times->per_row_us,
           times->cusparse_us, times->launch_us);
    printf("\"recipe\": {\"shape\": [%" PRId64 ", %" PRId64
           "], \"dtype\": \"%s\", \"draws\": %" PRId64 ", \"skew\": %d, ",
           matrix->rows, matrix->cols, ms_dtype_name(matrix->dtype), matrix->draws, matrix->skew);
    print_axis("rows", &spec->rows, &self->host.rows);
    print_axis("cols", &spec->cols, &self->host.cols);
    printf("\"out_offset\": %" PRId64 ", \"out_padding\": %" PRId64 ", ", spec->out_offset,
           spec->out_padding);
    printf("\"operation\": \"%s\", \"operand_cols\": %" PRId64
           ", \"repeatable\": %d, \"gpu\": %d, \"arrays\": %d, \"torch\": %d}}\n",
           operations[spec->operation], self->operand.cols, spec->repeatable,
           self->on->backend == MS_BACKEND_CUDA, !!(spec->with & WITH_ARRAYS),
           !!(spec->with & WITH_TORCH));
    (void)fflush(stdout);
}

static const machine *machine_for(const bench_case *spec, const settings *given) {
    return spec->two_cores || given->all_on_cpu ? cpu_machine() : gpu_machine();
}

/* A scatter changes its table, so the next case needs a new one. */
static bool can_reuse(const bench_case *last, const bench_case *next) {
    return last && last->two_cores == next->two_cores && last->packed == next->packed &&
           last->operation != OP_SCATTER_ADD &&
           (last->baseline == VERSUS_UPLOAD) == (next->baseline == VERSUS_UPLOAD);
}

static ms_status run_case(const bench_case *spec, const settings *given, subject *shared,
                          ms_error *error) {
    const machine *on = machine_for(spec, given);
    if (!can_reuse(shared->loaded_for, spec)) {
        ms_matrix_destroy(shared->matrix);
        shared->matrix = NULL;
        shared->loaded_for = NULL;
        TRY(load_matrix(on, &shared->data, spec, false, &shared->matrix, error));
    }
    shared->loaded_for = spec;
    ms_device_info info = {.size = sizeof info};
    TRY(ms_context_describe(ms_matrix_context(shared->matrix), &info, error));
    trial self;
    timings times;
    ms_status status = trial_begin(&self, spec, on, &shared->data, shared->matrix, error);
    if (status == MS_OK)
        status = trial_check(&self, error);
    if (status == MS_OK && !given->once)
        status = measure(&self, &times, error);
    if (status == MS_OK && !given->once)
        print_record(&self, info.name, &times);
    trial_end(&self);
    return status;
}

/* Runs every case on the first one's matrix, and takes their names away. Returns how many
 * failed. */
static int run_family(bench_case *cases, size_t count, const settings *given) {
    subject shared = {.data = host_matrix_generate(&cases->matrix)};
    int failures = 0;
    for (bench_case *spec = cases; spec < cases + count; spec++) {
        if (!spec->name || !recipes_equal(&spec->matrix, &cases->matrix))
            continue;
        ms_error error;
        if (run_case(spec, given, &shared, &error) != MS_OK) {
            (void)fprintf(stderr, "matslice-bench: %s: %s\n", spec->name, error.message);
            failures++;
        }
        spec->name = NULL;
    }
    ms_matrix_destroy(shared.matrix);
    host_matrix_free(&shared.data);
    return failures;
}

static bool parse(int count, char **words, settings *given) {
    static const struct option options[] = {{"scale", required_argument, NULL, 's'},
                                            {"cpu", no_argument, NULL, 'c'},
                                            {"once", no_argument, NULL, 'o'},
                                            {0}};
    *given = (settings){.scale = 1};
    for (int flag = 0; (flag = getopt_long(count, words, "", options, NULL)) != -1;) {
        if (flag == '?')
            return false;
        given->scale = flag == 's' ? strtod(optarg, NULL) : given->scale;
        given->all_on_cpu |= flag == 'c';
        given->once |= flag == 'o';
    }
    given->patterns = words + optind;
    given->pattern_count = count - optind;
    return given->scale > 0 && given->scale <= 1;
}

int main(int count, char **words) {
    settings given;
    if (!parse(count, words, &given)) {
        (void)fputs(usage, stderr);
        return 2;
    }
    const size_t known = bench_case_count + RANDOM_CASES;
    bench_case *cases = host_array((int64_t)known, sizeof *cases);
    size_t chosen = 0;
    for (size_t k = 0; k < known; k++) {
        const bench_case spec =
            k < bench_case_count ? bench_cases[k] : random_case((int)(k - bench_case_count));
        if (is_asked_for(&given, spec.group, spec.name) && machine_for(&spec, &given))
            cases[chosen++] = case_scaled(&spec, given.scale);
    }
    int failures = 0;
    for (size_t k = 0; k < chosen; k++)
        if (cases[k].name)
            failures += run_family(cases + k, chosen - k, &given);
    free(cases);
    return failures + run_color_cases(&given) > 0;
}
