/* batches.h. */
#include "core.h"

HANDLE(batches, ms_batches_destroy);

/* The result holds the last argument, which is for a prepared selector. */
static FUNCTION(batches_create) {
    ms_matrix *matrix;
    ms_selection selection;
    ms_slice_options slicing;
    ms_batches_options options = {.size = sizeof options};
    PyObject *keep;
    ms_batches *batches = NULL;
    PARSE("O&O&O&O&(LO&KLLO&LO&O&O&O&)O", to_matrix, &matrix, to_selector, &selection.rows,
          to_selector, &selection.cols, to_slice_options, &slicing, &options.batch_rows, to_flag,
          &options.shuffle, &options.seed, &options.rank, &options.world_size, to_flag,
          &options.drop_last, &options.window_rows, to_flag, &options.no_prefetch, to_vector,
          &options.weights, to_column, &options.balance, to_matrix, &options.order_of, &keep);
    TRY(ms_batches_create, matrix, &selection, &slicing, &options, &batches);
    return wrap_batches(batches, keep);
}

static FUNCTION(batches_describe) {
    ms_batches *batches;
    ms_batches_info info = {.size = sizeof info};
    PARSE("O&", to_batches, &batches);
    TRY(ms_batches_describe, batches, &info);
    return Py_BuildValue("LLLiiLNN", info.count, info.batch_rows, info.cols, info.dtype,
                         info.layout, info.order_hash, PyBool_FromLong(info.prefetching),
                         PyBool_FromLong(info.changes_unseen));
}

static FUNCTION(batches_seek) {
    ms_batches *batches;
    int64_t epoch, batch;
    PARSE("O&LL", to_batches, &batches, &epoch, &batch);
    TRY(ms_batches_seek, batches, epoch, batch);
    Py_RETURN_NONE;
}

static FUNCTION(batches_next) {
    ms_batches *batches;
    ms_matrix *batch = NULL;
    void *rows;
    PARSE("O&O&", to_batches, &batches, to_address, &rows);
    TRY(ms_batches_next, batches, &batch, rows);
    return wrap_matrix(batch, NULL);
}

static FUNCTION(batches_next_into) {
    ms_batches *batches;
    ms_dense out;
    void *rows;
    int64_t count = 0;
    PARSE("O&O&O&", to_batches, &batches, to_address, &rows, to_dense, &out);
    TRY(ms_batches_next_into, batches, &out, rows, &count);
    return PyLong_FromLongLong(count);
}

static FUNCTION(batches_next_top_k) {
    ms_batches *batches;
    ms_top_k_options options;
    ms_tokens out;
    void *rows;
    int64_t count = 0;
    PARSE("O&O&O&O&", to_batches, &batches, to_address, &rows, to_top_k_options, &options,
          to_tokens, &out);
    TRY(ms_batches_next_top_k, batches, &options, &out, rows, &count);
    return PyLong_FromLongLong(count);
}

static FUNCTION(batches_list) {
    ms_batches *batches;
    int64_t epoch, first, batch_count, count = 0;
    void *rows;
    PARSE("O&LLLO&", to_batches, &batches, &epoch, &first, &batch_count, to_address, &rows);
    TRY(ms_batches_list, batches, epoch, first, batch_count, rows, &count);
    return PyLong_FromLongLong(count);
}

PyMethodDef batches_functions[] = {
    ENTRY(batches_create),    ENTRY(batches_describe),   ENTRY(batches_seek), ENTRY(batches_next),
    ENTRY(batches_next_into), ENTRY(batches_next_top_k), ENTRY(batches_list), {0},
};
