/* Value types, and descriptions of the caller's arrays. A description owns nothing. */
#ifndef MATSLICE_ARRAYS_H
#define MATSLICE_ARRAYS_H

#include <matslice/status.h>

#include <stddef.h>
#include <stdint.h>

/* The most columns that a matrix can have. */
#define MS_MAX_COLS INT32_MAX

typedef enum {
    MS_DTYPE_DEFAULT = 0, /* in options: let the call choose */
    MS_F64,
    MS_F32,
    MS_F16,
    MS_BF16,
    MS_I64,
    MS_I32,
    MS_U16,
    MS_U8,
} ms_dtype;

typedef enum {
    MS_DENSE = 0,
    MS_CSR,
    MS_MIXED, /* only reported: a stack of dense and CSR blocks */
} ms_layout;

/* On the CPU backend both are host memory, but a plan reads only what is on the "device" anew. */
typedef enum {
    MS_HOST = 0,
    MS_DEVICE,
} ms_location;

/* Consecutive values: indices, a mask, or one factor per row or column. */
typedef struct {
    void *data;
    int64_t count;
    ms_dtype dtype;
    ms_location location;
} ms_vector;

/* Row-major values, aligned to the size of one value. */
typedef struct {
    int64_t rows, cols;
    ms_dtype dtype;
    ms_location location;
    void *values;
    int64_t row_stride; /* in values, at least cols; 0 means cols */
} ms_dense;

/* Compressed sparse rows: row r has the entries offsets[r] to offsets[r + 1] - 1. */
typedef struct {
    int64_t rows, cols, nnz;
    ms_dtype dtype;
    ms_location location;
    ms_dtype offset_type; /* MS_I32 or MS_I64 */
    ms_dtype column_type; /* MS_I32, MS_I64, or MS_U16 for at most 65,536 columns */
    void *offsets;        /* rows + 1, rising from 0 to nnz */
    void *columns;        /* nnz */
    void *values;         /* nnz */
} ms_csr;

/* Entries on the host, in any order. */
typedef struct {
    int64_t rows, cols, nnz;
    ms_dtype dtype;
    ms_dtype row_type, column_type; /* MS_I32 or MS_I64 */
    const void *row_indices;
    const void *columns;
    const void *values;
} ms_coo;

/* The bytes of one value, or 0 for what is not a value type. */
MS_API size_t ms_dtype_size(ms_dtype dtype);

/* "f64", "bf16" and so on. The string is static. */
MS_API const char *ms_dtype_name(ms_dtype dtype);

/* Takes our names and NumPy's: "f32" or "float32". Any other gives MS_ERROR_ARGUMENT. */
MS_API ms_status ms_dtype_parse(const char *name, ms_dtype *dtype, ms_error *error);

/* Fails with MS_ERROR_RANGE, naming the first, if some value of a host vector does not fit `dtype`.
 * An integer type fits the whole numbers in its range. A floating type fits all but the finite
 * numbers that would round to infinity. */
MS_API ms_status ms_vector_check_fit(const ms_vector *vector, ms_dtype dtype, ms_error *error);

/* Casts between host vectors of one length, as the `dtype` of a slice does: to a floating type it
 * rounds to nearest even; to an integer type it truncates, saturates, and turns NaN into 0. Fails
 * with MS_ERROR_SHAPE if the lengths differ. */
MS_API ms_status ms_vector_cast(const ms_vector *from, const ms_vector *to, ms_error *error);

#endif
