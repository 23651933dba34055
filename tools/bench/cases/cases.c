#include "bench/cases/cases.h"

#include <math.h>

enum {
    MILLION = 1000000,
    PRODUCT_COLS = 128,
    SHORT_AXIS = 4096, /* axes up to this length are not scaled: their length is the point */
};

/* clang-format off */
#define SPARSE(height, width, type, count, power)                                                  \
    .matrix = {.rows = (height), .cols = (width), .dtype = (type), .draws = (count), .skew = (power)}
#define DENSE(height, width, type) .matrix = {.rows = (height), .cols = (width), .dtype = (type)}

#define A SPARSE(200000, 20000, MS_F32, 200000000, 1)
#define B SPARSE(100000, 10000, MS_F64, 10000000, 1)
#define G SPARSE(4000000, 4000000, MS_F32, 64000000, 3)
#define W SPARSE(16, 50000000, MS_F32, 16000000, 1)
#define C .matrix = {.rows = 200000, .cols = 60000, .dtype = MS_F32, .counts = true}
#define SHORT_A(type) SPARSE(20000, 20000, type, 20000000, 1)
#define SMALL_G SPARSE(400000, 400000, MS_F32, 6400000, 3)

#define STEP(from, to, by) {.kind = AXIS_RANGE, .start = (from), .stop = (to), .step = (by)}
#define ROWS(from, to) .rows = STEP(from, to, 1)
#define COLS(from, to) .cols = STEP(from, to, 1)
#define SHUFFLED(n) {.kind = AXIS_SHUFFLED, .count = (n)}
#define UNIFORM(n) .rows = {.kind = AXIS_UNIFORM, .count = (n)}
#define ZIPF(n) .rows = {.kind = AXIS_ZIPF, .count = (n)}
#define ROW_ONE(n) .rows = {.kind = AXIS_SAME, .start = 1, .count = (n)}
#define BATCH ROWS(70001, 74097)
#define ODD_BLOCK ROWS(1001, 21002), COLS(3003, 8004)

#define PEERS (WITH_ARRAYS | WITH_TORCH)
#define CASE(group_name, case_name, ...) {.group = (group_name), .name = (case_name), __VA_ARGS__}

#define CSR(name, bound, others, ...)                                                              \
    CASE("csr", name, .must = (bound), .with = WITH_PER_ROW | PEERS | (others), __VA_ARGS__)

#define VERSUS_CUPY(name, bound, ...)                                                              \
    CASE("select", name, .baseline = VERSUS_ARRAYS, .must = (bound), .with = WITH_ARRAYS,          \
         __VA_ARGS__)

#define COUNTS(name, height, ...)                                                                  \
    CASE("counts", name "-" #height, C, .rows = SHUFFLED(height), .baseline = VERSUS_ROW_FLOOR,    \
         __VA_ARGS__)
#define LOGGED(height, bound) COUNTS("counts", height, .operation = OP_LOG, .must = (bound))
#define LOGGED_PART(name, height, bound, how, width)                                               \
    COUNTS("counts-" name, height, .operation = OP_LOG, .must = (bound), .prepared = true,         \
           .cols = {.kind = (how), .count = (width)})
#define PACKED(name, height, bound, ...)                                                           \
    CASE("packed", name, C, .rows = SHUFFLED(height), .packed = true, .operation = OP_LOG,         \
         .must = (bound), __VA_ARGS__)
#define PACKED_LISTED(height, bound)                                                               \
    PACKED("packed-listed-" #height, height, bound, .baseline = VERSUS_ROW_FLOOR,                  \
           .prepared = true, .cols = {.kind = AXIS_LISTED, .count = 2000})
#define LISTED(height, bound) LOGGED_PART("listed", height, bound, AXIS_LISTED, 2000)
#define UNSORTED(height) LOGGED_PART("unsorted", height, 0, AXIS_UNSORTED, 2000)
#define MASKED(height) LOGGED_PART("mask", height, 0, AXIS_MASK, 20000)

#define GATHER(name, ...)                                                                          \
    CASE("gather", name "-gather", .baseline = VERSUS_TORCH, .must = 1, .with = WITH_TORCH,        \
         __VA_ARGS__)

#define SCATTER(name, bound, repeatable_bound, peers, ...)                                         \
    CASE("scatter", name, .operation = OP_SCATTER_ADD, .baseline = VERSUS_GATHER,                  \
         .must = (bound), .with = (peers), __VA_ARGS__),                                           \
    CASE("scatter", name "-repeatable", .operation = OP_SCATTER_ADD, .baseline = VERSUS_GATHER,    \
         .must = (repeatable_bound), .with = WITH_TORCH, .repeatable = true, __VA_ARGS__)

#define TABLE(name, prototype_us, bound, repeatable_bound, ...)                                    \
    GATHER(name, __VA_ARGS__),                                                                     \
    CASE("gather", name "-gather-h200", .baseline = VERSUS_PROTOTYPE, .must = 1.1,                 \
         .stated_us = (prototype_us), __VA_ARGS__),                                                \
    SCATTER(name, bound, repeatable_bound, PEERS, __VA_ARGS__)

#define HOT(hot_rows, width)                                                                       \
    CASE("sweep", "hot-" #hot_rows "-width-" #width, DENSE(10000, width, MS_F32),                  \
         .rows = {.kind = AXIS_HOT, .count = MILLION, .hot = (hot_rows)},                          \
         .operation = OP_SCATTER_ADD, .baseline = VERSUS_TORCH, .must = 1, .with = WITH_TORCH)
#define SORTED(width)                                                                              \
    CASE("sweep", "sorted-width-" #width, DENSE(10000, width, MS_F32),                             \
         .rows = {.kind = AXIS_SORTED, .count = MILLION},                                          \
         .operation = OP_SCATTER_ADD, .baseline = VERSUS_TORCH, .must = 1, .with = WITH_TORCH)
#define SWEEP(width) HOT(1, width), HOT(2, width), HOT(16, width), HOT(256, width), HOT(4096, width)

#define CPU(name, bound, ...)                                                                      \
    CASE("cpu", "cpu-" name, .two_cores = true, .baseline = VERSUS_ARRAYS, .must = (bound),        \
         .with = WITH_ARRAYS, __VA_ARGS__)

#define SHAPE(name, ...) CASE("shapes", name, __VA_ARGS__)
#define DENSITY(name, draws) SHAPE("density-" name, SPARSE(8192, 10000, MS_F32, draws, 1))
#define WINDOW(width) SHAPE("window-" #width, A, COLS(9001, 9001 + (width)))
#define GATHER_WIDTH(width, count)                                                                 \
    SHAPE("gather-width-" #width, DENSE(count, width, MS_F32), UNIFORM(count))

const bench_case bench_cases[] = {
    CSR("batch-4096", 1.25, WITH_CUSPARSE, A, BATCH),
    CSR("batch-128", 1.7, WITH_CUSPARSE, A, ROWS(70001, 70129)),
    CSR("window-256", 1.75, 0, A, COLS(9001, 9257)),
    CSR("block-odd", 1.3, 0, A, ODD_BLOCK),
    CSR("column", 7, 0, A, COLS(12345, 12346)),
    CSR("tiny", 2.3, 0, A, ROWS(500, 532), COLS(700, 732)),
    CSR("f64-block", 1.2, 0, B, ROWS(20000, 40000), COLS(2000, 6000)),
    CSR("graph-hub", 1.25, 0, G, ROWS(0, 8192), COLS(0, 8192)),
    CSR("graph-tail", 1.1, 0, G, ROWS(2000000, 2008192), COLS(0, 8192)),
    CSR("wide", 1.3, 0, W, ROWS(4, 12), COLS(10000000, 20000000)),

    CASE("select", "dense-block-odd", DENSE(30000, 20000, MS_F32), ODD_BLOCK, .must = 1.15,
         .with = PEERS),
    CASE("select", "shuffled-4096", A, .rows = SHUFFLED(4096), .must = 1.3, .with = PEERS),
    VERSUS_CUPY("rows-x-cols", 0.07, A, .rows = SHUFFLED(4096), .cols = SHUFFLED(2000)),
    VERSUS_CUPY("rows-x-cols-prepared", 0.07, A, .rows = SHUFFLED(4096), .cols = SHUFFLED(2000),
                .prepared = true),
    VERSUS_CUPY("step-2-3", 0.04, A, .rows = STEP(0, 40000, 2), .cols = STEP(0, 20000, 3)),
    VERSUS_CUPY("csr-out-block", 0.1, A, ROWS(1001, 101001), COLS(3003, 13003),
                .operation = OP_SLICE_CSR),
    VERSUS_CUPY("csr-out-rows", 0.3, A, .rows = SHUFFLED(4096), .operation = OP_SLICE_CSR),
    VERSUS_CUPY("normalised-batch", 0.025, A, .rows = SHUFFLED(4096), .operation = OP_NORMALISE),
    VERSUS_CUPY("batch-matmul", 0.33, A, BATCH, .operation = OP_MULTIPLY),

    LOGGED(4096, 1.25), LOGGED(1024, 0), LOGGED(512, 0), LOGGED(128, 2), LOGGED(64, 0),
    LISTED(4096, 1.7), LISTED(1024, 0), LISTED(512, 0), LISTED(128, 3), LISTED(64, 0),
    UNSORTED(4096), UNSORTED(128),
    MASKED(4096), MASKED(128),
    COUNTS("counts-plain", 4096, .operation = OP_SLICE),

    PACKED("packed-4096", 4096, 1.25, .baseline = VERSUS_ROW_FLOOR),
    PACKED("packed-128", 128, 0, .baseline = VERSUS_ROW_FLOOR),
    PACKED_LISTED(4096, 2.5), PACKED_LISTED(128, 4),
    PACKED("packed-host", 4096, 1.3, .baseline = VERSUS_UPLOAD),

    CASE("host", "shuffled-host", A, .rows = SHUFFLED(4096), .baseline = VERSUS_UPLOAD, .must = 1.6),
    CASE("host", "batch-host", A, BATCH, .baseline = VERSUS_UPLOAD, .must = 1.3),

    CASE("overhead", "enqueue", A, BATCH, .baseline = VERSUS_LIMIT, .stated_us = 8, .must = 1),
    CASE("overhead", "device-timing", A, BATCH, .baseline = VERSUS_UNTIMED, .must = 1.02),

    TABLE("same-row", 7.3, 1.3, 10, DENSE(10000, 2, MS_F32), ROW_ONE(MILLION)),
    TABLE("hash-grid", 9.2, 2.2, 10, DENSE(10000, 2, MS_F32), UNIFORM(MILLION)),
    TABLE("hash-grid-16M", 128, 1.5, 6, DENSE(1 << 19, 2, MS_F32), UNIFORM(1 << 24)),
    TABLE("embed-uniform", 272, 1.4, 1.55, DENSE(MILLION, 128, MS_F32), UNIFORM(MILLION)),
    TABLE("embed-zipf", 202, 1.35, 1.5, DENSE(MILLION, 128, MS_F32), ZIPF(MILLION)),
    GATHER("embed-zipf-bf16", DENSE(MILLION, 128, MS_BF16), ZIPF(MILLION)),
    SCATTER("embed-zipf-bf16", 1.8, 2, WITH_TORCH, DENSE(MILLION, 128, MS_BF16), ZIPF(MILLION)),

    SORTED(2), SORTED(128),
    SWEEP(1), SWEEP(2), SWEEP(3), SWEEP(8), SWEEP(33), SWEEP(128),

    CPU("batch-1024", 0.5, SHORT_A(MS_F32), ROWS(7001, 8025)),
    CPU("batch-128", 0.5, SHORT_A(MS_F32), ROWS(7001, 7129)),
    CPU("window-256", 0.5, SHORT_A(MS_F32), COLS(9001, 9257)),
    CPU("block-odd", 0.5, SHORT_A(MS_F32), ROWS(1001, 5002), COLS(3003, 8004)),
    CPU("column", 0.5, SHORT_A(MS_F32), COLS(12345, 12346)),
    CPU("tiny", 0.5, SHORT_A(MS_F32), ROWS(500, 532), COLS(700, 732)),
    CPU("graph-hub", 0.5, SMALL_G, ROWS(0, 4096), COLS(0, 4096)),
    CPU("graph-tail", 0.5, SMALL_G, ROWS(200000, 204096), COLS(0, 4096)),
    CPU("counters", 1, DENSE(10000, 1, MS_F32), UNIFORM(MILLION), .operation = OP_SCATTER_ADD),
    CPU("same-row", 1, DENSE(10000, 2, MS_F32), ROW_ONE(MILLION), .operation = OP_SCATTER_ADD),
    CPU("hash-grid", 1, DENSE(10000, 2, MS_F32), UNIFORM(MILLION), .operation = OP_SCATTER_ADD),
    CPU("embed-uniform", 1, DENSE(100000, 128, MS_F32), UNIFORM(20000), .operation = OP_SCATTER_ADD),
    CPU("embed-zipf", 1, DENSE(100000, 128, MS_F32), ZIPF(20000), .operation = OP_SCATTER_ADD),

    SHAPE("out-offset-1", A, BATCH, .out_offset = 1),
    SHAPE("out-padding-1", A, BATCH, .out_padding = 1),
    SHAPE("out-padding-96", A, BATCH, .out_padding = 96),
    SHAPE("window-padded", A, COLS(9001, 9257), .out_offset = 3, .out_padding = 5),
    SHAPE("batch-1024", A, ROWS(70001, 71025)),
    SHAPE("batch-32768", A, ROWS(70001, 102769)),
    SHAPE("rows-reversed", A, .rows = STEP(70001, 74097, -1)),
    SHAPE("cols-reversed", A, BATCH, .cols = STEP(0, 20000, -1)),
    WINDOW(7), WINDOW(33), WINDOW(1001),
    SHAPE("f64-batch", SHORT_A(MS_F64), ROWS(7001, 11097)),
    SHAPE("f16-batch", SHORT_A(MS_F16), ROWS(7001, 15193)),
    SHAPE("f16-odd", SHORT_A(MS_F16), COLS(3003, 12004), .out_offset = 1),
    SHAPE("u8-batch", SHORT_A(MS_U8), ROWS(1001, 17385)),
    SHAPE("u8-odd", SHORT_A(MS_U8), COLS(3003, 18004), .out_offset = 1, .out_padding = 2),
    DENSITY("0.0001", 8192), DENSITY("0.005", 410000), DENSITY("0.3", 29200000),
    DENSITY("0.9", 188600000),
    SHAPE("cols-3", SPARSE(20000000, 3, MS_F32, 6000000, 1)),
    SHAPE("cols-16", SPARSE(4000000, 16, MS_F32, 20000000, 1)),
    SHAPE("cols-60", SPARSE(1000000, 60, MS_F32, 30000000, 1)),
    SHAPE("cols-100", SPARSE(800000, 100, MS_F32, 4000000, 1)),
    SHAPE("cols-100001", SPARSE(800, 100001, MS_F32, 4000000, 1)),
    SHAPE("skewed-whole", SPARSE(10000, 10000, MS_F32, 10000000, 3)),
    SHAPE("dense-f64-odd", DENSE(8000, 8001, MS_F64), COLS(1001, 6002), .out_offset = 1),
    SHAPE("dense-f16-odd", DENSE(16000, 16000, MS_F16), COLS(3003, 13004), .out_offset = 1),
    SHAPE("dense-u8-odd", DENSE(20000, 20000, MS_U8), COLS(3003, 18004), .out_offset = 1),
    SHAPE("dense-u8-padded", DENSE(20000, 20000, MS_U8), COLS(1, 16385), .out_padding = 3),
    SHAPE("dense-window-33", DENSE(1000000, 128, MS_F32), COLS(5, 38)),
    GATHER_WIDTH(1, 16000000), GATHER_WIDTH(2, 16000000), GATHER_WIDTH(3, 16000000),
    GATHER_WIDTH(8, 8000000), GATHER_WIDTH(33, 2000000), GATHER_WIDTH(128, 500000),
    GATHER_WIDTH(1001, 64000), GATHER_WIDTH(4096, 16000),
};
/* clang-format on */

const size_t bench_case_count = sizeof bench_cases / sizeof *bench_cases;

static int64_t times(int64_t count, double scale) {
    return (int64_t)ceil((double)count * scale);
}

/* Shrinks an axis and what is taken of it. Returns the factor that applied to its length. */
static double scale_axis(int64_t *length, axis_recipe *axis, double scale) {
    const int64_t full_length = *length;
    axis->count = times(axis->count, scale);
    if (full_length > SHORT_AXIS) {
        *length = times(full_length, scale);
        axis->start = smaller(times(axis->start, scale), *length - 1);
        axis->stop = larger(times(axis->stop, scale), axis->start + 1);
        axis->hot = smaller(axis->hot, *length);
    }
    return (double)*length / (double)full_length;
}

bench_case case_scaled(const bench_case *full, double scale) {
    bench_case spec = *full;
    const double kept = scale_axis(&spec.matrix.rows, &spec.rows, scale) *
                        scale_axis(&spec.matrix.cols, &spec.cols, scale);
    spec.matrix.draws = times(spec.matrix.draws, kept);
    return spec;
}

matrix_recipe case_operand(const bench_case *spec) {
    matrix_recipe operand = {.dtype = spec->matrix.dtype, .seed = 1};
    if (spec->operation == OP_MULTIPLY) {
        operand.rows = spec->matrix.cols;
        operand.cols = PRODUCT_COLS;
    } else if (spec->operation == OP_SCATTER_ADD) {
        operand.rows = spec->rows.count;
        operand.cols = spec->matrix.cols;
    }
    return operand;
}

bool case_faces_peer(const bench_case *spec) {
    return spec->baseline == VERSUS_ARRAYS || spec->baseline == VERSUS_TORCH;
}

bool recipes_equal(const matrix_recipe *a, const matrix_recipe *b) {
    return a->rows == b->rows && a->cols == b->cols && a->dtype == b->dtype &&
           a->draws == b->draws && a->skew == b->skew && a->seed == b->seed &&
           a->counts == b->counts;
}
