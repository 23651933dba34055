/* stats.h. */
#include "core.h"

HANDLE(stats, ms_stats_destroy);

static FUNCTION(context_stats) {
    ms_context *context;
    ms_stats *stats = NULL;
    PARSE("O&", to_context, &context);
    TRY(ms_context_stats, context, &stats);
    return wrap_stats(stats, NULL);
}

static FUNCTION(context_write_trace) {
    ms_context *context;
    const char *path;
    PARSE("O&y", to_context, &context, &path);
    TRY(ms_context_write_trace, context, path);
    Py_RETURN_NONE;
}

static FUNCTION(stats_read) {
    const char *path;
    ms_stats *stats = NULL;
    PARSE("y", &path);
    TRY(ms_stats_read, path, &stats);
    return wrap_stats(stats, NULL);
}

static FUNCTION(stats_parse) {
    const char *text;
    ms_stats *stats = NULL;
    PARSE("s", &text);
    TRY(ms_stats_parse, text, &stats);
    return wrap_stats(stats, NULL);
}

/* Its arguments are the parts. */
static FUNCTION(stats_merge) {
    const ms_stats **parts = to_pointers(args, to_stats);
    ms_stats *stats = NULL;
    library_call call;
    const bool made = parts && CALL(&call, ms_stats_merge, parts, PyTuple_Size(args), &stats);
    PyMem_Free(parts);
    return made ? wrap_stats(stats, NULL) : NULL;
}

static FUNCTION(stats_write) {
    const ms_stats *stats;
    const char *path;
    PARSE("O&y", to_stats, &stats, &path);
    TRY(ms_stats_write, stats, path);
    Py_RETURN_NONE;
}

static FUNCTION(stats_describe) {
    const ms_stats *stats;
    ms_stats_info info = {.size = sizeof info};
    PARSE("O&", to_stats, &stats);
    TRY(ms_stats_describe, stats, &info);
    return Py_BuildValue("NNNdddLLLLLLL", from_text(info.producer), from_text(info.backend),
                         from_text(info.device), info.startup_seconds, info.elapsed_seconds,
                         info.peak_bytes_per_second, info.current_bytes, info.peak_bytes,
                         info.budget_bytes, info.demand_bytes, info.operation_count,
                         info.dumps_skipped, info.contexts);
}

static PyObject *from_entry(const ms_stats_entry *entry) {
    return Py_BuildValue("NLLddd", from_text(entry->name), entry->count, entry->bytes,
                         entry->seconds, entry->estimated_seconds, entry->host_seconds);
}

static FUNCTION(stats_counter) {
    const ms_stats *stats;
    ms_counter counter;
    ms_stats_entry entry = {.size = sizeof entry};
    PARSE("O&i", to_stats, &stats, &counter);
    TRY(ms_stats_counter, stats, counter, &entry);
    return from_entry(&entry);
}

static FUNCTION(stats_operation) {
    const ms_stats *stats;
    int64_t index;
    ms_stats_entry entry = {.size = sizeof entry};
    PARSE("O&L", to_stats, &stats, &index);
    TRY(ms_stats_operation, stats, index, &entry);
    return from_entry(&entry);
}

/* Compares if it is given a second snapshot. */
static FUNCTION(stats_render) {
    const ms_stats *stats, *after = NULL;
    ms_stats_style style;
    char *text = NULL;
    PARSE("O&i|O&", to_stats, &stats, &style, to_stats, &after);
    if (after)
        TRY(ms_stats_compare, stats, after, style, &text);
    else
        TRY(ms_stats_render, stats, style, &text);
    PyObject *result = from_text(text);
    ms_stats_text_destroy(text);
    return result;
}

PyMethodDef stats_functions[] = {
    ENTRY(context_stats),
    ENTRY(context_write_trace),
    ENTRY(stats_read),
    ENTRY(stats_parse),
    ENTRY(stats_merge),
    ENTRY(stats_write),
    ENTRY(stats_describe),
    ENTRY(stats_counter),
    ENTRY(stats_operation),
    ENTRY(stats_render),
    {0},
};
