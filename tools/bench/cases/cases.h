/* What the benchmark measures, as data. */
#pragma once

#include "bench/support.h"

/* A random matrix. Equal recipes give equal matrices, whatever the number of threads. */
typedef struct {
    int64_t rows, cols;
    ms_dtype dtype;
    int64_t draws; /* of coordinates floor(n * u^skew), with repeats dropped; 0 means dense */
    int skew;
    uint64_t seed;
    bool counts; /* the matrix C of counts.h, for which only the shape matters */
} matrix_recipe;

typedef enum {
    AXIS_ALL = 0,
    AXIS_RANGE,    /* from `start` up to `stop`; a negative step walks that span from its end */
    AXIS_SHUFFLED, /* `count` different indices in random order */
    AXIS_UNIFORM,  /* `count` indices, each drawn from the whole axis */
    AXIS_ZIPF,     /* ... as floor(length^u) - 1 */
    AXIS_HOT,      /* ... from `hot` indices that were chosen at random */
    AXIS_SORTED,   /* ... evenly spread over the axis, in order */
    AXIS_SAME,     /* `count` times `start` */
    AXIS_MASK,     /* a mask that keeps `count` indices, chosen at random */
    AXIS_LISTED,   /* `count` of the heaviest columns of C, in order */
    AXIS_UNSORTED, /* ... in random order */
} axis_kind;

/* Lists have 32-bit indices and live on the device, for matslice and for the peers. */
typedef struct {
    axis_kind kind;
    int64_t start, stop, step;
    int64_t count, hot;
} axis_recipe;

typedef enum {
    OP_SLICE = 0,   /* to dense */
    OP_SLICE_CSR,   /* to CSR */
    OP_NORMALISE,   /* to dense f16, through a row scale, log1p, and a column shift and scale */
    OP_MULTIPLY,    /* the rows times a dense matrix */
    OP_SCATTER_ADD, /* into the rows */
    OP_LOG,         /* to dense f16, through log1p, with whole rows scaled to LOGGED_ROW_SUM */
} operation;

enum { LOGGED_ROW_SUM = 10000 };

typedef enum {
    /* CSR: a memset over the output's bytes plus, for each entry kept, its value's bytes and 4.
     * Dense: a copy of the output. */
    VERSUS_FLOOR = 0,
    VERSUS_ROW_FLOOR, /* a memset over the output plus 6 bytes for each entry of the picked rows */
    VERSUS_UPLOAD,    /* the entries kept, from pinned memory; the matrix stays on the host */
    VERSUS_GATHER,    /* our own gather of the same rows */
    VERSUS_PROTOTYPE, /* `stated_us`, which a prototype took on an H200 */
    VERSUS_LIMIT,     /* `stated_us`, for the host's time to enqueue the slice */
    VERSUS_UNTIMED,   /* the same slices, back to back, without the context's `time_device` */
    /* Wall time against a peer that bench.py runs. Both sides allocate their result. */
    VERSUS_ARRAYS, /* CuPy, or on the CPU SciPy and NumPy */
    VERSUS_TORCH,
} baseline_kind;

/* What else is timed, for comparison only. */
enum { WITH_PER_ROW = 1, WITH_CUSPARSE = 2, WITH_ARRAYS = 4, WITH_TORCH = 8 };

typedef struct {
    const char *group, *name;
    matrix_recipe matrix;
    axis_recipe rows, cols;
    operation operation;
    baseline_kind baseline;
    double must; /* the most that our time over the baseline's may be; 0 sets no bound */
    double stated_us;
    unsigned with;
    bool prepared;       /* the column selector is prepared beforehand */
    bool packed;         /* the matrix is */
    bool repeatable;     /* of a scatter */
    bool two_cores;      /* on the CPU backend with two threads, even where there is a GPU */
    int64_t out_offset;  /* values by which the output misses a 256-byte boundary */
    int64_t out_padding; /* values between its rows */
} bench_case;

extern const bench_case bench_cases[];
extern const size_t bench_case_count;

/* The same on every call. */
enum { RANDOM_CASES = 100 };
bench_case random_case(int number);

/* The case with its long axes, and what it takes of them, shrunk by `scale`. */
bench_case case_scaled(const bench_case *full, double scale);

/* The right side of a product or the updates of a scatter; else a recipe of no rows. */
matrix_recipe case_operand(const bench_case *spec);

bool case_faces_peer(const bench_case *spec);
bool recipes_equal(const matrix_recipe *a, const matrix_recipe *b);
